//! The limit on the length of a demangled name.

use std::fmt::{self, Write};

/// Substitutions let a short name expand exponentially. Real ones stay far below this.
pub const LONGEST_NAME: usize = 1 << 16;

/// A string that refuses to grow past [`LONGEST_NAME`].
#[derive(Default)]
pub struct BoundedString(pub String);

impl Write for BoundedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}
