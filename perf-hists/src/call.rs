//! The command line of one stage.

use std::ffi::{OsStr, OsString};
use std::fmt;

use clap::Parser;
use hists_core::{Result, stage};

use crate::stages::Stage;

/// An option by its long name, with its value unless it is a flag.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: &'static str,
    pub value: Option<OsString>,
}

impl Setting {
    /// As it is typed.
    pub fn word(&self) -> OsString {
        let mut word = OsString::from(format!("--{}", self.name));
        word.extend(self.value.iter().flat_map(|value| [OsStr::new("="), value]));
        word
    }
}

#[derive(Clone)]
pub struct Call {
    pub stage: Stage,
    /// In the order given, as a later one overrides an earlier one.
    pub settings: Vec<Setting>,
    pub operands: Vec<OsString>,
    /// The verb whose help an error points to.
    verb: &'static str,
}

impl Call {
    pub fn new(stage: Stage, verb: &'static str) -> Self {
        Self { stage, settings: Vec::new(), operands: Vec::new(), verb }
    }

    pub fn has(&self, name: &str) -> bool {
        self.settings.iter().any(|setting| setting.name == name)
    }

    /// Each value that the option was given.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.settings.iter().filter(move |setting| setting.name == name);
        named.filter_map(|setting| setting.value.as_ref()?.to_str())
    }

    /// The value that counts, of an option that takes one.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// Turns a flag on.
    pub fn flag(&mut self, name: &'static str) {
        self.remove(name);
        self.settings.push(Setting { name, value: None });
    }

    /// Gives an option this value alone.
    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.remove(name);
        self.add(name, value);
    }

    /// Gives an option one more value.
    pub fn add(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.settings.push(Setting { name, value: Some(value.into()) });
    }

    pub fn remove(&mut self, name: &str) {
        self.settings.retain(|setting| setting.name != name);
    }

    /// The stage's name, its options, and its operands.
    pub fn words(&self) -> Vec<OsString> {
        let is_option = |word: &OsString| word != "-" && word.as_encoded_bytes().starts_with(b"-");
        let mut words = vec![self.stage.name().into()];
        words.extend(self.settings.iter().map(Setting::word));
        words.extend(self.operands.iter().any(is_option).then(|| "--".into()));
        words.extend(self.operands.iter().cloned());
        words
    }

    /// What the stage makes of these words.
    pub fn parse<Options: Parser>(&self) -> Result<Options> {
        let matches =
            Options::command().args_override_self(true).try_get_matches_from(self.words());
        matches
            .and_then(|matches| Options::from_arg_matches(&matches))
            .map_err(|error| stage::usage_error(&error, &format!("perf-hists {}", self.verb)))
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words().fmt(formatter)
    }
}
