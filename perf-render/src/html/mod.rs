//! Pictures: a flame graph as SVG, and a whole report as one HTML file.
//!
//! Both stand alone. Each holds the rows and their stacks (`data`), and the program in
//! `perf-render/page` that adds them up in the reader's browser (`program`). An SVG file also has
//! a graph that is drawn in advance, for viewers that run no script (`still`).
//!
//! A name reaches a picture only through [`Markup`] or as JSON, so it always stays text.

mod bars;
mod caption;
mod data;
pub mod page;
mod paint;
mod palette;
mod program;
mod still;
pub mod svg;

use std::fmt::{self, Write};

use hists_core::text::printable;

/// Prints its text as the content of an element, in XML and HTML alike.
struct Markup<'a>(&'a str);

impl fmt::Display for Markup<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|character| match character {
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '&' => out.write_str("&amp;"),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => write!(out, "{}", character.escape_default()),
            _ => out.write_char(character),
        })
    }
}
