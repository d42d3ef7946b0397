//! The outputs for a web browser: a flame graph as SVG, and a whole report as one HTML file.
//!
//! Both are self-contained. Each embeds the rows and their stacks (`data`), and the script from
//! `perf-render/page` that adds them up (`program`). An SVG file also has a graph that is drawn in
//! advance, for viewers that run no script (`static_graph`).
//!
//! Names reach the file only through [`Markup`] or as JSON, so a name can never become markup.

mod bars;
mod caption;
mod data;
mod label;
pub mod page;
mod page_data;
mod paint;
mod palette;
mod program;
mod static_graph;
pub mod svg;

use std::fmt::{self, Write};

use hists_core::text::printable;

/// Displays text escaped as the content of an XML or HTML element.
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
