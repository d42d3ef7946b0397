//! Text styles, and the shortening of names to fit a column.

use std::borrow::Cow;
use std::sync::LazyLock;

use ratatui::style::{Color, Modifier, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::{may_colour, printable};

static COLOURED: LazyLock<bool> = LazyLock::new(may_colour);

/// Text in `colour`, or plain text if `NO_COLOR` is set.
pub fn tint(colour: Color) -> Style {
    if *COLOURED { Style::new().fg(colour) } else { Style::new() }
}

/// The style of a percentage. As in perf, it is red from 5 and green from 0.5.
pub fn heat(percent: f64) -> Style {
    match percent.abs() {
        5.0.. => tint(Color::Red).add_modifier(Modifier::BOLD),
        0.5.. => tint(Color::Green),
        _ => Style::new(),
    }
}

/// Makes `text` [`printable`] and at most `width` cells wide. The middle is cut out, because the
/// end of a C++ or Rust name is what distinguishes it from its neighbours.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    let text = printable(text);
    if text.width() <= width {
        return text;
    }
    let Some(room) = width.checked_sub(1) else { return "".into() };
    let head = bytes_within(text.chars(), room * 2 / 5);
    let tail = bytes_within(text[head..].chars().rev(), room.saturating_sub(text[..head].width()));
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// The length in bytes of as many `characters` as fit into `width` cells.
fn bytes_within(characters: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_ends() {
        assert_eq!(shorten("std::vector<int, alloc<int>>::push", 16), "std::v…t>>::push");
        assert_eq!(shorten("main", 4), "main");
        assert_eq!(shorten("a\x1bb", 20), r"a\u{1b}b");
    }

    #[test]
    fn wide_characters_never_overflow() {
        for width in 0..30 {
            assert!(shorten("関数の名前がとても長い::é", width).width() <= width);
        }
    }
}
