//! The frames of bpftrace and bcc, from their lines to locations.
//!
//! Neither tool marks the kernel's frames. But the kernel is entered through a few well-known
//! functions, and all that is called from one of those is the kernel's too.

use hists_core::model::{Level, LocationId, ObjectId};
use rustc_hash::FxHashMap;

use crate::foreign::builder::{Builder, Frame, SourcePosition};

/// How the names of the kernel's outermost functions start, on x86 and aarch64.
const KERNEL_ENTRIES: [&str; 17] = [
    "entry_SYS",
    "entry_INT80",
    "do_syscall_64",
    "system_call_fastpath",
    "asm_sysvec_",
    "asm_exc_",
    "asm_common_interrupt",
    "apic_timer_interrupt",
    "ret_from_fork",
    "ret_from_intr",
    "secondary_startup_64",
    "common_startup_64",
    "start_secondary",
    "cpu_startup_entry",
    "el0t_64_",
    "__primary_switched",
    "__secondary_switched",
];
const FIRST_KERNEL_ADDRESS: u64 = 0xff00_0000_0000_0000;

/// The position of a frame's text among the distinct ones.
#[derive(Clone, Copy)]
pub struct FrameId(usize);

struct KnownFrame {
    text: Box<str>,
    is_surely_kernel: bool,
    /// Its location in a program and in the kernel, each made when it is first needed.
    locations: [Option<LocationId>; 2],
}

#[derive(Default)]
pub struct Frames {
    ids: FxHashMap<Box<str>, FrameId>,
    known: Vec<KnownFrame>,
}

impl Frames {
    /// `text` has no indentation.
    pub fn intern(&mut self, text: &str) -> FrameId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let FrameText { function, address, .. } = FrameText::parse(text);
        let is_surely_kernel = address.is_some_and(|address| address >= FIRST_KERNEL_ADDRESS)
            || KERNEL_ENTRIES.iter().any(|start| function.starts_with(start));
        self.known.push(KnownFrame { text: text.into(), is_surely_kernel, locations: [None; 2] });
        *self.ids.entry(text.into()).or_insert(FrameId(self.known.len() - 1))
    }

    /// How many of the innermost frames of `stack` are known to be the kernel's.
    pub fn kernel_depth(&self, stack: &[FrameId]) -> usize {
        stack.iter().rposition(|id| self.known[id.0].is_surely_kernel).map_or(0, |at| at + 1)
    }

    /// Adds the locations of `stack`, whose first `kernel_depth` frames are the kernel's.
    pub fn locate(
        &mut self,
        stack: &[FrameId],
        kernel_depth: usize,
        locations: &mut Vec<LocationId>,
        builder: &mut Builder,
    ) {
        locations.extend(stack.iter().enumerate().map(|(depth, id)| {
            let (known, in_kernel) = (&mut self.known[id.0], depth < kernel_depth);
            let level = if in_kernel { Level::Kernel } else { Level::User };
            *known.locations[usize::from(in_kernel)]
                .get_or_insert_with(|| FrameText::parse(&known.text).location(level, builder))
        }));
    }
}

/// `[address] function[+offset][@file:line] [(object)]`.
#[derive(Debug, Default, PartialEq, Eq)]
struct FrameText<'a> {
    address: Option<u64>,
    /// Empty if it is unknown.
    function: &'a str,
    offset: u64,
    object: Option<&'a str>,
    source: Option<(&'a str, u32)>,
    inlined: bool,
}

impl<'a> FrameText<'a> {
    fn parse(text: &'a str) -> Self {
        // Under Python 3, some versions of bcc print `b'name'`.
        let text = text.strip_prefix("b'").and_then(|it| it.strip_suffix('\'')).unwrap_or(text);
        let (first, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let address = address(first);
        let text = if address.is_some() { rest.trim_start() } else { text };
        let (text, inlined) =
            text.strip_prefix("[inlined] ").map_or((text, false), |it| (it, true));
        let (text, object) = split_object(text);
        let with_source = text.split_once('@').and_then(|(name, place)| {
            let (path, line) = place.rsplit_once(':')?;
            Some((name, Some((path, line.parse().ok()?))))
        });
        let (text, source) = with_source.unwrap_or((text, None));
        let with_offset = text.rsplit_once('+').and_then(|(name, it)| Some((name, number(it)?)));
        let (function, offset) = with_offset.unwrap_or((text, 0));
        match function.strip_prefix("0x").and_then(|_| number(function)) {
            Some(address) => Self { address: Some(address), object, ..Self::default() },
            None if function == "[unknown]" => Self { address, object, ..Self::default() },
            None => Self { address, function, offset, object, source, inlined },
        }
    }

    fn location(self, level: Level, builder: &mut Builder) -> LocationId {
        let object = self.object.map_or(ObjectId::UNKNOWN, |path| {
            builder.named_object(path.rsplit('/').next().unwrap_or(path), path)
        });
        builder.location(Frame {
            function: &builder.demangled(self.function),
            object,
            address: if self.function.is_empty() { self.address.unwrap_or(0) } else { self.offset },
            level,
            inlined: self.inlined,
            source: self.source.map(|(path, line)| SourcePosition { path, line, first_line: 0 }),
            ..Frame::default()
        })
    }
}

/// Parses a word as an address. A word such as `add` or `face` is taken for a name, although it
/// could be a hexadecimal number.
fn address(word: &str) -> Option<u64> {
    let is_number = word.len() >= 4 && word.contains(|digit: char| digit.is_ascii_digit());
    let digits = word.strip_prefix("0x").or(is_number.then_some(word))?;
    u64::from_str_radix(digits, 16).ok()
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// bpftrace prints `(/path)` as perf does, and bcc `[name]`.
fn split_object(text: &str) -> (&str, Option<&str>) {
    let in_parentheses = text.strip_suffix(')').and_then(|open| {
        let at = open.rfind("(/").max(open.rfind("(["))?;
        Some((&open[..at], &open[at + 1..]))
    });
    let in_brackets = || text.strip_suffix(']')?.rsplit_once(" [").filter(|it| !it.1.contains(' '));
    match in_parentheses.or_else(in_brackets) {
        Some((name, "[unknown]" | "unknown")) => (name.trim_end(), None),
        Some((name, object)) => (name.trim_end(), Some(object)),
        None => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_what_is_printed_around_it() {
        for (text, function, offset, object) in [
            ("parse+12", "parse", 12, None),
            ("b'parse'", "parse", 0, None),
            ("add", "add", 0, None),
            ("A::operator+(int, int)+3", "A::operator+(int, int)", 3, None),
            ("A::operator[](int)", "A::operator[](int)", 0, None),
            ("401126 parse+4 (/opt/a b)", "parse", 4, Some("/opt/a b")),
            ("parse+0x1f [libc.so.6]", "parse", 31, Some("libc.so.6")),
            ("0x0000000000401126\tparse+0x1f [app]", "parse", 31, Some("app")),
            ("parse+4@/src/a.c:7", "parse", 4, None),
            ("7f10aa 0x7f10aa ([unknown])", "", 0, None),
            ("0x7f10aa", "", 0, None),
            ("[unknown]", "", 0, None),
        ] {
            let frame = FrameText::parse(text);
            assert_eq!((frame.function, frame.offset, frame.object), (function, offset, object));
        }
    }
}
