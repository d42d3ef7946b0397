//! The line that starts a sample: `comm pid/tid [cpu] time: period event: payload address …`.
//!
//! Any field may be missing, and a thread's name may hold anything. So the line is read outwards
//! from its [`Anchor`].

use super::words::{Word, decimal, hex, words};

const MAX_COMM: usize = 15;
/// A thread id is padded to 5 or 7 characters, and follows a space.
const TID_WIDTH: usize = 6;
/// A period is padded to 10.
const PERIOD_WIDTH: usize = 10;
/// No more words than this come before the event.
const MAX_LEADING_WORDS: usize = 16;
/// What `-F` can add after the sampled address, or after the stack.
const TRAILERS: [&str; 6] = ["=>", "ilen:", "insn:", "IPC:", "ABI:", "retire_lat:"];

/// The most reliably recognised field that the headings of a text have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    #[default]
    None,
    Event,
    Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heading<'a> {
    pub anchor: Anchor,
    pub comm: &'a str,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub cpu: Option<i32>,
    /// In nanoseconds.
    pub time: Option<u64>,
    pub period: Option<u64>,
    pub event: Option<&'a str>,
    /// A tracepoint's text, or a side-band record.
    pub payload: &'a str,
    /// The sampled address and its names, if they are on this line.
    pub frame: Option<&'a str>,
}

impl<'a> Heading<'a> {
    /// Parsing cannot fail, as a line with no other field is taken for a thread's name.
    pub fn parse(line: &'a str) -> Self {
        let leading: Vec<Word> = words(line).take(MAX_LEADING_WORDS).collect();
        let mut heading = Self::default();
        let follows_cpu = |at: usize| at > 0 && cpu(leading[at - 1].text).is_some();
        let time =
            (0..leading.len()).find_map(|at| Some((at, time(leading[at].text, follows_cpu(at))?)));
        let (thread, rest) = if let Some((at, time)) = time {
            (heading.anchor, heading.time) = (Anchor::Time, Some(time));
            (&leading[..at], heading.take_period_and_event(&leading[at..]))
        } else {
            let at = (0..leading.len()).find(|&at| ends_thread(&leading, at));
            let (thread, later) = leading.split_at(at.unwrap_or(leading.len()));
            let mut rest = thread.last().map_or(0, Word::end);
            if let Some(word) = later.first().filter(|word| is_event(word)) {
                (heading.anchor, heading.event) = (Anchor::Event, word.text.strip_suffix(':'));
                rest = word.end();
            }
            (heading.take_last_period(thread), rest)
        };
        heading.take_thread(line, thread);
        (heading.payload, heading.frame) = split_rest(&line[rest..]);
        heading
    }

    /// The payload, unless it is only what `-F` adds to a sample of memory accesses.
    pub fn trace(&self) -> Option<&'a str> {
        let is_data = words(self.payload).next().is_none_or(|first| {
            hex(first.text).is_some()
                && (self.period.is_some() || first.end() == self.payload.len())
        });
        (!is_data).then_some(self.payload)
    }

    /// `words` start with the time. Returns the offset of what follows the event.
    fn take_period_and_event(&mut self, words: &[Word<'a>]) -> usize {
        let mut last = 0;
        if let Some(word) = words.get(1)
            && (!word.is_padded_address() || words.get(2).is_some_and(is_event))
            && let Some(period) = decimal(word.text)
        {
            (self.period, last) = (Some(period), 1);
        }
        if let Some(word) = words.get(last + 1).filter(|word| is_event(word)) {
            (self.event, last) = (word.text.strip_suffix(':'), last + 1);
        }
        words[last].end()
    }

    /// Takes the period off the end of `words`, in a heading without a time. The period then
    /// directly follows the thread's fields.
    fn take_last_period<'w>(&mut self, words: &'w [Word<'a>]) -> &'w [Word<'a>] {
        let Some((last, others)) = words.split_last() else { return words };
        let follows_thread = others.last().is_some_and(|word| {
            cpu(word.text).is_some() || ids(word.text).is_some_and(|_| word.width >= TID_WIDTH)
        });
        self.period = decimal(last.text).filter(|_| follows_thread || last.width >= PERIOD_WIDTH);
        if self.period.is_some() { others } else { words }
    }

    /// Reads the thread's name, ids and processor. It reads from the right, as only the name has no
    /// fixed shape.
    fn take_thread(&mut self, line: &'a str, mut words: &[Word]) {
        if let [others @ .., date, clock] = words
            && date.text.matches('-').count() == 2
            && clock.text.matches(':').count() == 2
        {
            words = others;
        }
        if let [.., before, misc] = words
            && misc.text.bytes().all(|flag| b"KUHGgMESp".contains(&flag))
            && (cpu(before.text).is_some() || ids(before.text).is_some())
        {
            words.split_off_last();
        }
        self.cpu = words.last().and_then(|word| cpu(word.text));
        if self.cpu.is_some() {
            words.split_off_last();
        }
        if let Some((last, others)) = words.split_last()
            && let Some((pid, tid)) = ids(last.text)
        {
            // In `pool 1   286.632605:` the 1 is part of the name, or it too would be padded.
            let is_in_name = last.width == last.text.len() + 1
                && last.width < TID_WIDTH
                && self.cpu.is_none()
                && !others.is_empty()
                && line[last.end()..].starts_with("  ")
                && pid.is_none();
            if !is_in_name {
                (self.pid, self.tid, words) = (pid, Some(tid), others);
            }
        }
        if let (Some(first), Some(last)) = (words.first(), words.last()) {
            self.comm = &line[first.start..last.end()];
        }
    }
}

/// Whether the word at `at` is the event or the address, in a line without a time.
fn ends_thread(words: &[Word], at: usize) -> bool {
    let (word, before) = (&words[at], at.checked_sub(1).map(|before| &words[before]));
    let next = words.get(at + 1);
    if !is_event(word) {
        // The padding after `pid/tid` can make a period look as wide as an address.
        let is_period = next.is_some_and(|next| is_event(next) || next.is_padded_address())
            && before.is_some_and(|before| before.text.contains('/'));
        return word.is_padded_address() && !is_period;
    }
    // A name can look like an event, as `tmux: server` does.
    word.end() - words[0].start > MAX_COMM
        || before.is_some_and(|before| ids(before.text).is_some() || cpu(before.text).is_some())
        || next.is_none_or(Word::is_padded_address)
}

fn is_event(word: &Word) -> bool {
    word.text.len() > 1 && word.text.ends_with(':') && !word.text.starts_with("PERF_RECORD_")
}

/// Older versions of simpleperf's `report_sample.py` do not pad the microseconds, so their `5.42:`
/// is 5.000042. Only after a processor's number is such a word certain not to be part of a name.
fn time(text: &str, follows_cpu: bool) -> Option<u64> {
    let (seconds, fraction) = text.strip_suffix(':')?.split_once('.')?;
    let scale = match fraction.len() {
        1..=5 if follows_cpu => 1000,
        6 => 1000,
        9 => 1,
        _ => return None,
    };
    decimal(seconds)?.checked_mul(1_000_000_000)?.checked_add(decimal(fraction)? * scale)
}

fn cpu(text: &str) -> Option<i32> {
    text.strip_prefix('[')?.strip_suffix(']').filter(|digits| digits.len() >= 3)?.parse().ok()
}

/// `tid`, or `pid/tid`.
fn ids(text: &str) -> Option<(Option<i32>, i32)> {
    match text.split_once('/') {
        Some((pid, tid)) => Some((Some(pid.parse().ok()?), tid.parse().ok()?)),
        None => Some((None, text.parse().ok()?)),
    }
}

/// Whether a word starts what follows the sampled address: code, registers or branches.
pub fn starts_trailer(word: &str) -> bool {
    TRAILERS.iter().any(|trailer| word.starts_with(trailer))
        || word.strip_prefix("0x").is_some_and(|rest| {
            rest.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()).starts_with(['/', '('])
        })
}

/// The payload and the sampled frame. A data address, its names and weights come before the
/// sampled address and look like it, so that is the last one that has a name after it.
fn split_rest(rest: &str) -> (&str, Option<&str>) {
    let (mut named, mut addresses, mut end) = (None, 0, rest.len());
    let mut previous: Option<Word> = None;
    for word in words(rest) {
        let branches = || word.text.starts_with("0x") && rest[word.start..].contains(")/0x");
        if addresses > 0 && (starts_trailer(word.text) || branches()) {
            end = word.start;
            break;
        }
        if word.is_padded_address() {
            addresses += 1;
        } else if previous.is_some_and(|word| word.is_padded_address())
            && !word.text.starts_with('|')
        {
            named = previous;
        }
        previous = Some(word);
    }
    let rest = rest[..end].trim_end();
    // Pasting may have eaten the padding.
    let first = words(rest).next().filter(|first| {
        let is_alone = first.end() == rest.len() && first.is_padded_address();
        is_alone || hex(first.text).is_some() && rest.ends_with(')') && addresses == 0
    });
    match named.or(first) {
        Some(word) => (rest[..word.start].trim(), Some(&rest[word.start..])),
        None => (rest.trim(), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fields from the name to the frame, with nothing for those that are missing.
    fn fields(line: &str) -> String {
        fn text(field: Option<impl ToString>) -> String {
            field.map(|field| field.to_string()).unwrap_or_default()
        }
        let Heading { comm, pid, tid, cpu, time, period, event, payload, frame, .. } =
            Heading::parse(line);
        let numbers = [text(pid), text(tid), text(cpu), text(time), text(period)].join("|");
        format!("{comm}|{numbers}|{}|{payload}|{}", text(event), text(frame))
    }

    #[test]
    fn fields_are_found_around_the_time() {
        for (line, expected) in [
            (
                "pool 1 [io]   126 [000]     2.000005:    20 cpu-clock:",
                "pool 1 [io]||126|0|2000005000|20|cpu-clock||",
            ),
            (
                "swapper     0 [001] 1.000000001: cycles:ppp:",
                "swapper||0|1|1000000001||cycles:ppp||",
            ),
            ("GC Thread 2 12/13    1.000000: cycles:", "GC Thread 2|12|13||1000000000||cycles||"),
            ("pool 1     1.000000:", "pool 1||||1000000000||||"),
            ("  :-1    -1 [002] K  1.000000: 5 a/b=1/u:", ":-1||-1|2|1000000000|5|a/b=1/u||"),
            ("dd     7 2024-01-02 03:04:05.000006     1.000000: x:", "dd||7||1000000000||x||"),
            ("dd 7 1.000000: 9 x: 4f0 f+0x1 (/a b)", "dd||7||1000000000|9|x||4f0 f+0x1 (/a b)"),
            ("dd     7 1.000000:           401000 f", "dd||7||1000000000||||401000 f"),
            ("dd     7 1.000000: s:w: a=b c => d", "dd||7||1000000000||s:w|a=b c => d|"),
            (
                "dd     7 1.000000: s:w: a=b ffffffff81000000 f",
                "dd||7||1000000000||s:w|a=b|ffffffff81000000 f",
            ),
            (
                "dd     7 1.000000: PERF_RECORD_COMM: a:7/7",
                "dd||7||1000000000|||PERF_RECORD_COMM: a:7/7|",
            ),
        ] {
            assert_eq!(fields(line), expected, "{line}");
        }
    }

    #[test]
    fn without_a_time_widths_tell_the_numbers_apart() {
        for (line, expected) in [
            ("java 25607 cycles:", "java||25607||||cycles||"),
            ("tmux: server   123       5000 cycles:", "tmux: server||123|||5000|cycles||"),
            ("          pool 1    2000000            401000 f", "pool 1|||||2000000|||401000 f"),
            (
                "              dd       7/7                1            401000 f",
                "dd|7|7|||1|||401000 f",
            ),
            ("           401000 Builtin: push", "||||||||401000 Builtin: push"),
            ("pool 1 [io]", "pool 1 [io]||||||||"),
        ] {
            assert_eq!(fields(line), expected, "{line}");
        }
    }

    #[test]
    fn the_sampled_address_is_found_among_others() {
        let frame = |rest| split_rest(rest).1;
        let expected = Some("401000 f (/a)");
        assert_eq!(frame("           601000 table (/a)           401000 f (/a)"), expected);
        assert_eq!(frame("           401000 f (/a) =>           402000 g (/a)"), expected);
        assert_eq!(frame("           401000 f (/a) ilen: 4 insn: 48 83"), expected);
        assert_eq!(frame("           401000 f (/a) 0x1 (/a)/0x2 (/a)/P/-/-/1"), expected);
        assert_eq!(frame("           601000      10268100142 |OP LOAD|              168"), None);
    }
}
