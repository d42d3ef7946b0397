//! Undoes what mail and web pages do to the text of `perf script`: they quote its lines, keep its
//! padding with no-break spaces, or drop its indentation.

use std::borrow::Cow;

use super::heading::{Anchor, Heading};
use super::words::{ADDRESS_WIDTH, hex, words};
use crate::foreign::folded::has_count;

const NO_BREAK_SPACE: char = '\u{a0}';

/// What has happened to a text, and the state that mending it needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mender {
    /// Whether the lines start with `>`.
    is_quoted: bool,
    /// Whether frames have lost their indentation. Empty lines then tell where samples start.
    pub lacks_indentation: bool,
    /// Whether each sample starts with a heading, which `-F ip,sym` leaves empty.
    has_headings: bool,
    /// Whether each line is a sample that starts with its address, and has lost the padding of
    /// that.
    lacks_address_padding: bool,
    is_in_sample: bool,
}

impl Mender {
    /// The mender for the file that starts with `text`.
    pub fn of(text: &str) -> Self {
        let filled = || text.lines().filter(|line| !line.trim().is_empty());
        let quoted = filled().filter(|line| line.starts_with('>')).count();
        let mut mender = Self { is_quoted: 2 * quoted > filled().count(), ..Self::default() };
        let lines = Vec::from_iter(text.lines().map(|line| mender.mend(line.trim_end())));
        let (mut frames, mut unindented, mut samples, mut headings) = (0, 0, 0, 0);
        for sample in lines.split(|line| line.is_empty() || line.starts_with('#')) {
            let Some((first, others)) = sample.split_first() else { continue };
            samples += 1;
            headings += usize::from(!starts_with_long_address(first));
            for frame in others.iter().filter(|line| address(line).is_some()) {
                frames += 1;
                unindented += usize::from(!frame.starts_with([' ', '\t']));
            }
        }
        // Samples without stacks have no empty lines between them.
        let has_stacks = lines.iter().any(|line| line.is_empty())
            && lines.iter().any(|line| starts_with_long_address(line));
        let is_bare_sample = |line: &Cow<str>| {
            !line.starts_with([' ', '\t']) && starts_with_long_address(line) && !has_count(line)
        };
        Self {
            lacks_address_padding: !lines.is_empty() && lines.iter().all(is_bare_sample),
            lacks_indentation: has_stacks && frames > 0 && unindented == frames,
            has_headings: 2 * headings > samples,
            is_in_sample: false,
            ..mender
        }
    }

    /// The next line, as perf printed it.
    pub fn mend<'a>(&mut self, mut line: &'a str) -> Cow<'a, str> {
        while self.is_quoted && line.starts_with('>') {
            line = line[1..].strip_prefix(' ').unwrap_or(&line[1..]);
        }
        let mut line = Cow::from(line);
        if !line.is_ascii() && line.contains(NO_BREAK_SPACE) {
            line = line.replace(NO_BREAK_SPACE, " ").into();
        }
        if self.lacks_address_padding
            && let Some(digits) = address(&line)
        {
            line =
                format!("{}{line}", " ".repeat(ADDRESS_WIDTH.saturating_sub(digits.len()))).into();
        } else if self.lacks_indentation {
            let is_in_sample = !line.is_empty() && !line.starts_with('#');
            let follows_heading = std::mem::replace(&mut self.is_in_sample, is_in_sample);
            if (follows_heading || !self.has_headings) && address(&line).is_some() {
                line.to_mut().insert(0, '\t');
            }
        }
        line
    }
}

/// The first word, if that can be an address and not a thread's name, such as `dd`.
fn address(line: &str) -> Option<&str> {
    let first = words(line).next().filter(|first| hex(first.text).is_some())?;
    (Heading::parse(line).anchor != Anchor::Time).then_some(first.text)
}

fn starts_with_long_address(line: &str) -> bool {
    address(line).is_some_and(|digits| digits.len() >= 4 && digits.contains(char::is_numeric))
}
