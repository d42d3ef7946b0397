//! Patterns that match a function by its full name or by a short name.
//!
//! How much a short name shows depends on the other functions in its profile, and so on the options
//! of the command that printed it. A pattern is therefore never tested against a short name.
//! Instead, each `…` in the pattern matches any arguments of the full name.

use std::fmt;
use std::str::FromStr;

use regex::Regex;

use super::ELLIPSIS;

/// How deeply the arguments that an ellipsis matches may nest.
const DEEPEST_NESTING: usize = 32;

/// A regular expression in which `…` stands for template or generic arguments.
///
/// ```
/// let pattern: hists_core::names::NamePattern = "^vector<…>::size$".parse().unwrap();
/// assert!(pattern.is_match("vector<pair<a, b> >::size"));
/// assert!(!pattern.is_match("vector<a>::iterator<b>::size"));
/// ```
#[derive(Clone, Debug)]
pub struct NamePattern {
    text: String,
    regex: Regex,
}

impl NamePattern {
    /// The pattern for the full names that `name` is short for. `None` if it is no short name.
    pub fn of_short_name(name: &str) -> Option<Self> {
        name.contains(ELLIPSIS).then(|| format!("^{}$", regex::escape(name)).parse().ok())?
    }

    /// The pattern for the full names whose short name may contain `text`. `None` if `text` has no
    /// ellipsis, so that a full name would contain it too.
    pub fn of_part(text: &str) -> Option<Self> {
        text.contains(ELLIPSIS).then(|| regex::escape(text).parse().ok())?
    }

    /// Whether a full name matches.
    pub fn is_match(&self, name: &str) -> bool {
        self.regex.is_match(name)
    }
}

/// The test of `--symbol-filter`: whether a full name, or its short name, contains `text`.
pub fn containing(text: &str) -> impl Fn(&str) -> bool {
    let abbreviated = NamePattern::of_part(text);
    move |name| name.contains(text) || abbreviated.as_ref().is_some_and(|it| it.is_match(name))
}

/// The regular expression that takes the place of an ellipsis: any text whose angle brackets are
/// balanced, apart from those of arrows and operators. JavaScript reads it the same way.
pub fn elided_arguments_regex() -> String {
    let plain = r"[^<>]|->|operator[<>=]+|\)[<>=]+\(";
    let nest = |inner: String, _| format!("(?:{plain}|<{inner}>)*");
    format!("(?:{})", (0..DEEPEST_NESTING).fold("[^<>]*".to_owned(), nest))
}

impl FromStr for NamePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Regex::new(&text.replace(ELLIPSIS, &elided_arguments_regex())) {
            Ok(regex) => Ok(Self { text: text.to_owned(), regex }),
            Err(error) => Err(regex_error(&error)),
        }
    }
}

/// The line of a regular expression's error that names its cause.
pub fn regex_error(error: &regex::Error) -> String {
    let explanation = error.to_string();
    explanation.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

impl fmt::Display for NamePattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
