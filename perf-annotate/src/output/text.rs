//! A listing to read.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::layout::{Layout, Piece, Role, Settings, WARM, plain};
use crate::listing::Listing;

/// Prints each listing's summary, hottest lines and instructions.
pub fn write(
    out: &mut impl Write,
    listings: &[Listing],
    settings: Settings,
    coloured: bool,
) -> io::Result<()> {
    let mut print = |pieces: &[Piece]| {
        if !coloured {
            return writeln!(out, "{}", plain(pieces).trim_end());
        }
        for Piece { text, role } in pieces {
            let style = style(*role);
            write!(out, "{style}{text}{style:#}")?;
        }
        writeln!(out)
    };
    let heading = |text: &str| [Piece { text: text.to_owned(), role: Role::Strong }];
    for listing in listings {
        let layout = Layout::new(listing, settings);
        layout.summary(listing).iter().try_for_each(|line| print(line))?;
        print(&[])?;
        if let hot_lines @ [_, ..] = layout.hot_lines(listing).as_slice() {
            print(&heading("Hottest lines"))?;
            hot_lines.iter().try_for_each(|(_, line)| print(line))?;
            print(&[])?;
        }
        print(&heading(&layout.titles()))?;
        for &line in &layout.lines {
            let gap = Piece { text: " ".to_owned(), role: Role::Plain };
            print(
                &[layout.numbers(listing, line), vec![gap], layout.text(listing, line)].concat(),
            )?;
        }
        print(&[])?;
    }
    Ok(())
}

fn style(role: Role) -> Style {
    match role {
        Role::Heat(5.0..) => AnsiColor::Red.on_default().bold(),
        Role::Heat(WARM..) => AnsiColor::Green.on_default(),
        Role::Plain | Role::Heat(_) => Style::new(),
        Role::Faint => Style::new().dimmed(),
        Role::Strong => Style::new().bold(),
        Role::Source => AnsiColor::Cyan.on_default(),
        Role::Jump => AnsiColor::Magenta.on_default(),
        Role::Note => AnsiColor::Yellow.on_default(),
    }
}
