//! From typed options back to a command line.
//!
//! Every command that is printed for a user is a [`CommandLine`]: the stages of `--pipeline`, the
//! browser's current view, and the command in an HTML report. A stage lists the fields of its
//! options once, in [`command_line!`](crate::command_line), and clap's declaration supplies each
//! option's name and default.
//!
//! ```
//! use clap::Parser;
//!
//! #[derive(Parser)]
//! #[command(name = "perf-head")]
//! struct Options {
//!     #[arg(short = 'n', long, default_value_t = 10)]
//!     max_lines: u32,
//!     #[arg(short, long)]
//!     title: Option<String>,
//! }
//!
//! let options = Options::parse_from(["perf-head", "-n10", "-t", "my app"]);
//! let line = hists_core::command_line!(Options, &options; max_lines, title;);
//! assert_eq!(line.to_string(), "perf-head --title='my app'");
//! ```

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Deref;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::{Command, ValueEnum};

use super::shell;
use crate::names::NamePattern;
use crate::stream::Form;

/// A command, which is displayed with the quotes that bash needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// The words before the options, such as the program's name and a verb.
    pub start: Vec<OsString>,
    /// Each option's long name without dashes, and its value unless it is a flag.
    pub options: Vec<(String, Option<OsString>)>,
    /// The words after the options, including any `--` that they need.
    pub end: Vec<OsString>,
}

/// Builds the [`CommandLine`] that clap would parse into the given options.
///
/// The arguments are the type and a reference to the options, then the fields in the order in
/// which to print them, and last the fields that are no options. A field that is in neither list
/// does not compile. A field whose type is no [`OptionValue`] is converted in place, as in
/// `format = choice(format)`, where the expression sees a reference to the field.
#[macro_export]
macro_rules! command_line {
    ($type:ident, $options:expr; $($field:ident $(= $value:expr)?),*; $($skipped:ident),*) => {{
        let $type { $($field,)* $($skipped: _,)* } = $options;
        $($(let $field = &$value;)?)*
        $crate::stage::command_line::CommandLine::from_fields(
            &<$type as ::clap::CommandFactory>::command(),
            &[$((stringify!($field), $field)),*],
        )
    }};
}

impl CommandLine {
    /// A command that begins with these words.
    pub fn new(start: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { start: start.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The command line for fields of `command`'s options, without those that have their default.
    /// Use it through [`command_line!`](crate::command_line).
    ///
    /// # Panics
    ///
    /// If `command` has no argument for a field.
    pub fn from_fields(command: &Command, fields: &[(&str, &dyn OptionValue)]) -> Self {
        let mut line = Self::new([command.get_name()]);
        for &(id, field) in fields {
            let argument = command.get_arguments().find(|argument| argument.get_id() == id);
            let argument = argument.expect("clap declares each field");
            let mut occurrences = field.occurrences();
            let defaults = argument.get_default_values().iter().map(|it| Some(it.as_os_str()));
            if occurrences.iter().map(Option::as_deref).eq(defaults) {
                continue;
            }
            if argument.get_value_delimiter().is_some() && occurrences.len() > 1 {
                let values = Vec::from_iter(occurrences.into_iter().flatten());
                occurrences = vec![Some(values.join(OsStr::new(",")))];
            }
            match argument.get_long() {
                Some(name) => {
                    line.options.extend(occurrences.into_iter().map(|it| (name.to_owned(), it)))
                }
                None => line.end.extend(occurrences.into_iter().flatten()),
            }
        }
        if line.end.iter().any(|operand| looks_like_option(operand)) {
            line.end.insert(0, "--".into());
        }
        line
    }

    /// Adds an option with a value.
    pub fn add(&mut self, name: &str, value: impl Into<OsString>) {
        self.options.push((name.to_owned(), Some(value.into())));
    }

    /// Adds a flag, if `is_set`.
    pub fn flag(&mut self, name: &str, is_set: bool) {
        self.options.extend(is_set.then(|| (name.to_owned(), None)));
    }

    /// Removes an option, and returns its last value.
    pub fn take(&mut self, name: &str) -> Option<OsString> {
        self.options.extract_if(.., |(known, _)| known == name).last()?.1
    }

    /// One word for each option.
    pub fn option_words(&self) -> impl Iterator<Item = OsString> {
        self.options.iter().map(|(name, value)| option_word(name, value.as_deref()))
    }

    /// All the words, unquoted.
    pub fn words(&self) -> Vec<OsString> {
        [self.start.clone(), self.option_words().collect(), self.end.clone()].concat()
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&shell::command(self.words()))
    }
}

/// An option as one word: `--name` or `--name=value`.
pub fn option_word(name: &str, value: Option<&OsStr>) -> OsString {
    let mut word = OsString::from(format!("--{name}"));
    word.extend(value.into_iter().flat_map(|value| [OsStr::new("="), value]));
    word
}

/// A path as a word that options may follow: `-a.data` becomes `./-a.data`.
pub fn path_operand(path: &std::path::Path) -> OsString {
    PathBuf::from(if looks_like_option(path.as_os_str()) { "." } else { "" }).join(path).into()
}

fn looks_like_option(word: &OsStr) -> bool {
    word != "-" && word.as_encoded_bytes().starts_with(b"-")
}

/// The type of a field in a stage's options.
pub trait OptionValue {
    /// One item for each time that the option is written, with its value unless it is a flag.
    fn occurrences(&self) -> Vec<Option<OsString>>;
}

impl OptionValue for bool {
    fn occurrences(&self) -> Vec<Option<OsString>> {
        Vec::from_iter(self.then_some(None))
    }
}

impl OptionValue for Form {
    /// The plain form is that of a bare `--json`.
    fn occurrences(&self) -> Vec<Option<OsString>> {
        vec![(*self != Self::Json).then(|| choice(self).into())]
    }
}

impl<T: OptionValue> OptionValue for Vec<T> {
    fn occurrences(&self) -> Vec<Option<OsString>> {
        self.iter().flat_map(T::occurrences).collect()
    }
}

impl<T: OptionValue> OptionValue for Option<T> {
    /// `Some(None)` is clap's type for an option that was given without its optional value.
    fn occurrences(&self) -> Vec<Option<OsString>> {
        match self.as_ref().map(T::occurrences) {
            Some(values) if values.is_empty() => vec![None],
            values => values.unwrap_or_default(),
        }
    }
}

macro_rules! single_values {
    ($($($type:ty),+ => $text:expr;)*) => {$($(
        impl OptionValue for $type {
            fn occurrences(&self) -> Vec<Option<OsString>> {
                vec![Some($text(self).into())]
            }
        }
    )+)*};
}

single_values! {
    String, PathBuf, OsString => Clone::clone;
    u16, u32, i32, usize, f64, NonZeroU32, NonZeroUsize, NamePattern => ToString::to_string;
    Duration => in_largest_exact_unit;
}

fn in_largest_exact_unit(duration: &Duration) -> String {
    let nanoseconds = duration.as_nanos();
    let units = [(1_000_000_000, "s"), (1_000_000, "ms"), (1_000, "us")];
    let exact = units.into_iter().find(|&(size, _)| nanoseconds.is_multiple_of(size));
    let (size, unit) = exact.unwrap_or((1, "ns"));
    format!("{}{unit}", nanoseconds / size)
}

/// The word that selects this variant of an enum.
pub fn choice(variant: &impl ValueEnum) -> String {
    variant.to_possible_value().map_or_else(String::new, |value| value.get_name().to_owned())
}

/// A parsed value that remembers its text, for a syntax that is easier to read than to write.
#[derive(Clone, Debug)]
pub struct WithText<T> {
    value: T,
    text: String,
}

impl<T: FromStr> FromStr for WithText<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        Ok(Self { value: text.parse()?, text: text.to_owned() })
    }
}

impl<T> WithText<T> {
    /// The text that the value was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl<T> Deref for WithText<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> OptionValue for WithText<T> {
    fn occurrences(&self) -> Vec<Option<OsString>> {
        self.text.occurrences()
    }
}
