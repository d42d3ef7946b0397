//! The regular expressions that options take.

use regex::Regex;

/// Compiles a regular expression. An error is reduced to the one line that names its cause.
pub fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        let explanation = error.to_string();
        explanation.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}
