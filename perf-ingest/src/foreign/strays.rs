//! The lines of a text that its reader does not understand. They are left out, and reported.

use super::builder::Builder;

const QUOTED_LINES: usize = 3;
const QUOTED_CHARACTERS: usize = 80;

#[derive(Default)]
pub struct StrayLines {
    count: u64,
    quotes: Vec<String>,
}

impl StrayLines {
    pub fn add(&mut self, number: u64, line: &str) {
        self.count += 1;
        if self.quotes.len() < QUOTED_LINES {
            let start: String = line.trim().chars().take(QUOTED_CHARACTERS).collect();
            self.quotes.push(format!("line {number} `{start}`"));
        }
    }

    /// Adds a line to the trust summary, if there are any stray lines.
    pub fn report(&self, remedy: &str, builder: &mut Builder) {
        let count = match self.count {
            0 => return,
            1 => "1 line is".to_owned(),
            count => format!("{count} lines are"),
        };
        let quotes = self.quotes.join(", ");
        let text = format!("{count} not understood and left out: {quotes}; {remedy}");
        builder.note("damaged", true, text);
    }
}
