//! Regular expressions, as options take them.

use regex::Regex;

/// A regular expression, or the one line of its error that names the cause.
pub fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        let explanation = error.to_string();
        explanation.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}
