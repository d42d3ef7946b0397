//! The value of `--call-graph`, and of an event's term of that name.

use std::fmt;
use std::str::FromStr;

/// The most of a stack that the kernel copies.
pub const LARGEST_STACK_COPY: u32 = 65528;
/// What perf copies for a plain `--call-graph dwarf`.
const PERFS_STACK_COPY: u32 = 8192;

/// How the stack of a sample is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallGraph {
    /// No stack is taken.
    None,
    /// The kernel follows frame pointers, to this depth or to its own limit.
    FramePointers(Option<u16>),
    /// The kernel copies this many bytes of the stack, which are unwound later.
    Copy(u32),
}

impl FromStr for CallGraph {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let method = match text.split_once(',') {
            None if matches!(text, "none" | "no") => Some(Self::None),
            None if text == "fp" => Some(Self::FramePointers(None)),
            None if text == "dwarf" => Some(Self::Copy(PERFS_STACK_COPY)),
            Some(("fp", depth)) => depth.parse().ok().map(|depth| Self::FramePointers(Some(depth))),
            Some(("dwarf", bytes)) => (bytes.parse().ok())
                .filter(|bytes| (1..=LARGEST_STACK_COPY).contains(bytes))
                .map(|bytes: u32| Self::Copy(bytes.next_multiple_of(8))),
            _ => None,
        };
        method.ok_or(format!("give fp, none, or dwarf with up to {LARGEST_STACK_COPY} bytes"))
    }
}

impl fmt::Display for CallGraph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(out, "none"),
            Self::FramePointers(None) => write!(out, "fp"),
            Self::FramePointers(Some(depth)) => write!(out, "fp,{depth}"),
            Self::Copy(bytes) => write!(out, "dwarf,{bytes}"),
        }
    }
}
