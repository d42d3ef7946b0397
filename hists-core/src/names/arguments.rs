//! Finds the template and generic arguments in a demangled name.
//!
//! Not every `<` starts arguments. These do not:
//!
//! | Example | What it is |
//! |---|---|
//! | `operator<<`, `operator->`, `fn() -> T` | an operator or an arrow |
//! | `<Vec<T> as Drop>::drop`, `slice::<impl [T]>::sort` | Rust's way to name the type of a method |
//! | `Cart.<init>`, `py::<module>` | a function that has no name in its source |
//!
//! Go and .NET put arguments in square brackets: `Map[go.shape.int]`, ``List`1[System.Int32]``.

use std::ops::Range;

use super::ELLIPSIS;

/// The operators that have an angle bracket or a comma. Each comes before its own prefixes.
const OPERATORS: [&str; 12] =
    ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", ","];

/// The outline of a name, or of some of its arguments.
#[derive(Default)]
pub(super) struct Outline {
    /// What is between the brackets of each argument list that is within no other.
    pub lists: Vec<Range<usize>>,
    /// The commas that are within no brackets.
    pub commas: Vec<usize>,
}

impl Outline {
    /// The outline of `name[within]`, in positions of `name`.
    pub fn of(name: &str, within: Range<usize>) -> Self {
        let mut outline = Self::default();
        let mut open: Vec<(u8, usize)> = Vec::new();
        let mut at = within.start;
        while at < within.end {
            let (before, byte) = (&name.as_bytes()[..at], name.as_bytes()[at]);
            match byte {
                b'<' | b'>' | b'-' | b',' if before.ends_with(b"operator") => {
                    let operator = OPERATORS.iter().find(|it| name[at..].starts_with(**it));
                    at += operator.map_or(0, |operator| operator.len() - 1);
                }
                b'<' | b'(' | b'[' | b'{' => open.push((byte, at)),
                b'>' if before.ends_with(b"-") => {}
                b'>' => {
                    let start = open.pop_if(|(bracket, _)| *bracket == b'<');
                    start.into_iter().for_each(|(_, start)| outline.close(name, start, at));
                }
                b')' | b']' | b'}' => {
                    // A `<` that is still open within other brackets was a comparison.
                    while open.pop_if(|(bracket, _)| *bracket == b'<').is_some() {}
                    open.pop().into_iter().for_each(|(_, start)| outline.close(name, start, at));
                }
                b',' if open.is_empty() => outline.commas.push(at),
                _ => {}
            }
            at += 1;
        }
        outline
    }

    /// Notes the brackets at `start` and `end`, if they hold arguments.
    fn close(&mut self, name: &str, start: usize, end: usize) {
        let (before, inside) = (&name[..start], &name[start + 1..end]);
        let holds_arguments = match name.as_bytes()[start] {
            b'<' => are_in_angle_brackets(before, inside),
            b'[' => {
                let has_arity = before.trim_end_matches(char::is_numeric).ends_with('`');
                has_arity || inside.starts_with("go.shape.")
            }
            _ => false,
        };
        if holds_arguments && !inside.is_empty() {
            while self.lists.pop_if(|inner| inner.start > start).is_some() {}
            self.lists.push(start + 1..end);
        }
    }
}

/// Whether the text `inside` angle brackets is arguments, given the text `before` them.
fn are_in_angle_brackets(before: &str, inside: &str) -> bool {
    if before.ends_with("::") {
        let is_word = inside.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
        return !is_word && !inside.starts_with("impl ");
    }
    let is_operator =
        before.trim_end_matches(|it| " <>=!+-*/%&|^~()[],".contains(it)).ends_with("operator");
    is_operator || before.ends_with(|it: char| it.is_alphanumeric() || "_]}".contains(it))
}

/// `name` with an ellipsis in place of each of the `elided` ranges, which are in order.
pub(super) fn elide(name: &str, elided: &[Range<usize>]) -> String {
    let (mut text, mut from) = (String::new(), 0);
    for range in elided {
        text.push_str(&name[from..range.start]);
        text.push(ELLIPSIS);
        from = range.end;
    }
    text + &name[from..]
}

/// The shortest form of `name`, which other functions may share.
///
/// ```
/// use hists_core::names::without_arguments;
/// assert_eq!(without_arguments("std::map<int, pair<a, b> >::find"), "std::map<…>::find");
/// ```
pub fn without_arguments(name: &str) -> String {
    elide(name, &Outline::of(name, 0..name.len()).lists)
}

/// Whether the byte at `position` of `text` is within a list of arguments.
pub fn is_within_arguments(text: &str, position: usize) -> bool {
    Outline::of(text, 0..text.len()).lists.iter().any(|list| list.contains(&position))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_arguments_give_way() {
        for (full, short) in [
            ("a<b<c>, d>::f<é>", "a<…>::f<…>"),
            ("std::operator<< <char, t<char> >", "std::operator<< <…>"),
            ("std::operator<<<char>", "std::operator<<<…>"),
            ("Cart<int>::operator->", "Cart<…>::operator->"),
            ("Cart<int>::operator< <long>", "Cart<…>::operator< <…>"),
            ("less<void>::operator()<a, b>", "less<…>::operator()<…>"),
            ("f<&A::operator>, 2>::g", "f<…>::g"),
            ("when<((1)<(2)), int>::get", "when<…>::get"),
            ("name[abi:cxx11]<int>", "name[abi:cxx11]<…>"),
            ("main::{lambda(v<int>&)#1}::operator()", "main::{lambda(v<…>&)#1}::operator()"),
            ("<vec::Vec<T,A> as ops::Drop>::drop", "<vec::Vec<…> as ops::Drop>::drop"),
            ("core::slice::<impl [T]>::sort", "core::slice::<impl [T]>::sort"),
            ("ptr::drop_in_place::<Box<dyn Fn() -> u8>>", "ptr::drop_in_place::<…>"),
            ("slices.Sort[go.shape.[]int,go.shape.int]", "slices.Sort[…]"),
            ("List`1[System.Int32]::Add", "List`1[…]::Add"),
        ] {
            assert_eq!(without_arguments(full), short);
        }
        for name in
            ["py::<module>:<string>", "Cart.<init>", "JS: <anonymous>", "f<>", "cut<a", ">)"]
        {
            assert_eq!(without_arguments(name), name);
        }
    }
}
