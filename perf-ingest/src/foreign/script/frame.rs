//! A frame's text, `address function+0x1f (object)`, and the source line that may follow it.

use super::words::{decimal, hex};
use crate::foreign::builder::SourcePosition;

const INLINED: &str = " (inlined)";

#[derive(Clone, Copy, Default)]
pub struct FrameText<'a> {
    /// Virtual or, in the stacks of some versions, an offset in the file.
    pub address: u64,
    /// Empty if it is unknown.
    pub function: &'a str,
    pub offset_in_function: u64,
    /// The object's path. An inlined frame has none.
    pub object: Option<&'a str>,
    pub offset_in_object: Option<u64>,
    pub inlined: bool,
    pub source: Option<SourcePosition<'a>>,
}

impl<'a> FrameText<'a> {
    /// `text` is the frame, and perhaps a line end and its source line.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (text, inlined) = text.strip_suffix(INLINED).map_or((text, false), |text| (text, true));
        let (text, source_line) = text.split_once('\n').unwrap_or((text, ""));
        let (address, names) = text.split_at(text.find([' ', '\t']).unwrap_or(text.len()));
        let (function, object) = if inlined { (names, None) } else { split_object(names) };
        let (function, offset_in_function) = split_offset(function.trim());
        let object = object.map(split_offset);
        Some(Self {
            address: hex(address)?,
            function: if function == "[unknown]" { "" } else { function },
            offset_in_function: offset_in_function.unwrap_or(0),
            object: object.map(|(path, _)| path),
            offset_in_object: object.and_then(|(_, offset)| offset),
            inlined,
            source: source(source_line),
        })
    }
}

/// Both a function and a path may hold spaces and parentheses, but nearly every object starts
/// with `/` or `[`.
fn split_object(names: &str) -> (&str, Option<&str>) {
    let Some(open) = names.strip_suffix(')') else { return (names, None) };
    let is_one_word = |&at: &usize| !open[at + 2..].contains([' ', '(', ')', '*']);
    let start = open.rfind(" (/").max(open.rfind(" (["));
    let start =
        open.rfind(" (").filter(is_one_word).filter(|&at| &open[at..] != " (deleted").or(start);
    start.map_or((names, None), |at| (&open[..at], Some(&open[at + 2..])))
}

fn split_offset(text: &str) -> (&str, Option<u64>) {
    let split = text.rsplit_once("+0x").and_then(|(name, digits)| Some((name, Some(hex(digits)?))));
    split.unwrap_or((text, None))
}

/// `text` has no indentation. Where perf knows no line, it prints `object[4f0]` or `function+12`.
fn source(text: &str) -> Option<SourcePosition<'_>> {
    let place = text.split(" (discriminator ").next()?;
    if let Some((path, line)) = place.rsplit_once(':')
        && let Some(line) = if line == "?" { Some(0) } else { decimal(line) }
    {
        let path = if path == "??" { "" } else { path };
        return Some(SourcePosition { path, line: line.try_into().ok()?, first_line: 0 });
    }
    let address = place.strip_suffix(']').and_then(|rest| hex(rest.rsplit_once('[')?.1));
    address.or_else(|| decimal(place.rsplit_once('+')?.1)).map(|_| SourcePosition::default())
}

/// Whether `text`, which has no indentation, can be the source line of the frame above it.
pub fn is_source_line(text: &str) -> bool {
    source(text.strip_suffix(INLINED).unwrap_or(text)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_spaces_and_parentheses() {
        for (text, function, object) in [
            (
                "4f0 void f<int>(int (*)(int), int)+0x3d (/a b/c)",
                "void f<int>(int (*)(int), int)",
                Some("/a b/c"),
            ),
            ("4f0 f (/usr/lib/libc.so (deleted))", "f", Some("/usr/lib/libc.so (deleted)")),
            ("4f0 f (/opt/app (x86)/c)", "f", Some("/opt/app (x86)/c")),
            (
                "4f0 JS:*run (/srv/a.js:3) (/tmp/perf-7.map)",
                "JS:*run (/srv/a.js:3)",
                Some("/tmp/perf-7.map"),
            ),
            ("4f0 Lio/A;::b(I)V+0x1 (jitted-7-1.so)", "Lio/A;::b(I)V", Some("jitted-7-1.so")),
            ("4f0 (anonymous namespace)::f(int)", "(anonymous namespace)::f(int)", None),
            ("4f0  (/tmp/perf-7.map)", "", Some("/tmp/perf-7.map")),
            ("4f0 [unknown] ()", "", Some("")),
            ("4f0 f (/a+0x4f0)", "f", Some("/a")),
            ("4f0", "", None),
        ] {
            let frame = FrameText::parse(text).unwrap();
            assert_eq!((frame.address, frame.function, frame.object), (0x4f0, function, object));
        }
    }

    #[test]
    fn a_source_line_takes_over_the_inline_mark() {
        let frame = FrameText::parse("4f0 tiny+0x33\n/src/a b.c:5 (inlined)").unwrap();
        let SourcePosition { path, line, .. } = frame.source.unwrap();
        assert_eq!((frame.function, frame.inlined, path, line), ("tiny", true, "/src/a b.c", 5));
    }
}
