//! Cuts a print format into C's tokens.

use crate::format::IntegerType;

/// Longer marks come first, so that `<<` is not read as two `<`.
const PUNCTUATION: [&str; 31] = [
    "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "(", ")", "[", "]", "{", "}", ",", "?",
    ":", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", ".",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(u64, IntegerType),
    /// Adjacent string literals are joined, as in C.
    String(String),
    Punctuation(&'static str),
}

/// `None` if something is no token of an expression, such as a statement's `;`.
pub fn tokens(text: &str, long_size: u8) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (word, after_word) = rest.split_at(word.unwrap_or(rest.len()));
        let (token, after) = match first {
            '0'..='9' => (number(word, long_size)?, after_word),
            '"' => {
                let (text, after) = quoted(&rest[1..], '"')?;
                match tokens.pop_if(|last| matches!(last, Token::String(_))) {
                    Some(Token::String(before)) => (Token::String(before + &text), after),
                    _ => (Token::String(text), after),
                }
            }
            '\'' => {
                let (text, after) = quoted(&rest[1..], '\'')?;
                (Token::Number(text.chars().next()?.into(), IntegerType::INT), after)
            }
            _ if !word.is_empty() => (Token::Name(word), after_word),
            _ => {
                let mark = PUNCTUATION.into_iter().find(|mark| rest.starts_with(mark))?;
                (Token::Punctuation(mark), &rest[mark.len()..])
            }
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Some(tokens)
}

fn number(word: &str, long_size: u8) -> Option<Token<'static>> {
    let word = word.to_ascii_lowercase();
    let digits = word.trim_end_matches(['u', 'l']);
    let suffix = &word[digits.len()..];
    let (value, is_decimal) = match digits.strip_prefix("0x") {
        Some(hex) => (u64::from_str_radix(hex, 16).ok()?, false),
        None if digits.starts_with('0') => (u64::from_str_radix(digits, 8).ok()?, false),
        None => (digits.parse().ok()?, true),
    };
    // A literal has the first type that holds it.
    let least = [4, long_size, 8].get(suffix.matches('l').count()).copied()?;
    let types = [(least, true), (least, false), (8, true), (8, false)];
    let allowed = |&(size, is_signed): &(u8, bool)| match suffix.contains('u') {
        true => !is_signed,
        false => is_signed || !is_decimal || size == 8,
    };
    let mut types = types.into_iter().filter(allowed);
    let (size, is_signed) = types.find(|&(size, is_signed)| {
        value.checked_shr(8 * u32::from(size) - u32::from(is_signed)).unwrap_or(0) == 0
    })?;
    Some(Token::Number(value, IntegerType { size, is_signed }))
}

/// The text up to the closing `quote`, and what follows that.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut value, mut rest) = (String::new(), text.chars());
    loop {
        match rest.next()? {
            '\\' => value.push(match rest.next()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                '0' => '\0',
                other => other,
            }),
            end if end == quote => return Some((value, rest.as_str())),
            other => value.push(other),
        }
    }
}
