//! Quoting for bash.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

/// Bytes, as a path need not be text.
pub type Shell = Vec<u8>;

/// Words as they would be typed.
pub fn command(words: &[OsString]) -> Shell {
    words.iter().map(|word| quoted(word.as_bytes())).collect::<Vec<_>>().join(&b' ')
}

pub fn quoted(word: &[u8]) -> Shell {
    // shlex would also quote `=` and `,`, which mean nothing in an argument.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=,./:+%@".contains(byte);
    let equals =
        word.iter().position(|&byte| byte == b'=').filter(|&at| word[..at].iter().all(is_plain));
    let (name, value) = word.split_at(equals.map_or(0, |at| at + 1));
    if !word.is_empty() && value.iter().all(is_plain) {
        return word.to_vec();
    }
    [name, &shlex::bytes::try_quote(value).expect("an argument holds no NUL")].concat()
}
