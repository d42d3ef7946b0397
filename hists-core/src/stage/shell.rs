//! Quoting for the commands that are printed for a user to paste into bash.
//!
//! A name from a profile, or a path, may hold any byte. Quoted text is therefore always printable,
//! so that it can be shown as it is, and the shell turns it back into the very same bytes.

use std::ffi::OsStr;

use crate::text::printable;

/// A command line of these words.
///
/// ```
/// let words = ["perf-hists", "--comms=my app", "it's\n"];
/// assert_eq!(hists_core::stage::shell::command(words), r"perf-hists --comms='my app' $'it\'s\n'");
/// ```
pub fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    Vec::from_iter(words.into_iter().map(quoted)).join(" ")
}

/// One word of a command line. In `--option=value`, only the value is quoted.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().as_encoded_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=,./:+%@".contains(byte);
    let plain_length = word.iter().take_while(|byte| is_plain(byte)).count();
    if plain_length == word.len() && !word.is_empty() {
        return word.escape_ascii().to_string();
    }
    let equals = word[..plain_length].iter().position(|&byte| byte == b'=');
    let (option, value) = word.split_at(equals.map_or(0, |at| at + 1));
    let option = option.escape_ascii();
    match str::from_utf8(value) {
        Ok(text) if printable(text) == text => format!("{option}'{}'", text.replace('\'', r"'\''")),
        // Between `$'` and `'`, bash reads the same escapes as Rust writes for bytes.
        _ => format!("{option}$'{}'", value.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_reads_back_every_byte() {
        let mut words = Vec::from_iter((1..=u8::MAX).map(|byte| vec![b'a', byte, b'1']));
        let texts = ["", "~", "#x", "a=~", "--x=$(id) `id` !!", "it's \"\\", "é\u{202e}", "{a,b}"];
        words.extend(texts.map(Vec::from));
        let line = command(words.iter().map(|word| OsStr::from_bytes(word)));
        assert_eq!(printable(&line), line);
        let script = format!(r"printf '%s\0' {line}");
        let printed = Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(printed, [words.join(&0), vec![0]].concat());
    }
}
