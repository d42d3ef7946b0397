//! `--itrace`: which events are made of the sampled operations.

use std::num::NonZeroU64;
use std::str::FromStr;

use super::packets::{Class, Operation, Outcome};

/// An event that has a sample for each operation that passes a test.
pub struct DecodedEvent {
    pub name: &'static str,
    /// Any of these in `--itrace` asks for it.
    letters: &'static str,
    pub includes: fn(&Operation) -> bool,
}

const fn event(
    name: &'static str,
    letters: &'static str,
    includes: fn(&Operation) -> bool,
) -> DecodedEvent {
    DecodedEvent { name, letters, includes }
}

/// In perf's order.
static EVENTS: [DecodedEvent; 10] = [
    event("l1d-miss", "f", |it| it.had(Outcome::L1Miss)),
    event("l1d-access", "f", |it| it.had(Outcome::L1Access)),
    event("llc-miss", "m", |it| it.had(Outcome::LastLevelMiss)),
    event("llc-access", "m", |it| it.had(Outcome::LastLevelAccess)),
    event("tlb-miss", "t", |it| it.had(Outcome::TlbMiss)),
    event("tlb-access", "t", |it| it.had(Outcome::TlbAccess)),
    event("branch", "bcr", |it| it.class == Class::Branch),
    event("remote-access", "a", |it| it.had(Outcome::RemoteAccess)),
    event("memory", "M", Operation::accesses_memory),
    event("instructions", "i", |_| true),
];

/// The letters that ask for every event.
pub const ALL_EVENTS: &str = "fmtbaMi";

impl DecodedEvent {
    /// As in perf, the address of these events is a branch's target, and not that of any data.
    pub fn has_branch_targets(&self) -> bool {
        self.letters.starts_with(['b', 'i'])
    }
}

/// The value of `--itrace`, such as `M` or `i100i`.
#[derive(Clone, Debug)]
pub struct Itrace {
    letters: String,
    /// One operation in so many is kept.
    pub period: NonZeroU64,
}

impl Default for Itrace {
    fn default() -> Self {
        Self { letters: ALL_EVENTS.into(), period: NonZeroU64::MIN }
    }
}

impl Itrace {
    pub(super) fn events(&self) -> impl Iterator<Item = &'static DecodedEvent> {
        EVENTS.iter().filter(|event| event.letters.contains(|it| self.letters.contains(it)))
    }
}

impl FromStr for Itrace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut itrace = Self { letters: String::new(), ..Self::default() };
        // perf's manual has an example with two equals signs.
        let mut rest = text.trim_start_matches('=').chars();
        while let Some(letter) = rest.next() {
            match letter {
                'i' => {
                    let after;
                    (itrace.period, after) = period(rest.as_str())?;
                    rest = after.chars();
                }
                'f' | 'm' | 't' | 'b' | 'c' | 'r' | 'a' | 'M' => {}
                // These are for other kinds of trace, and perf ignores them for SPE too.
                'y' | 'x' | 'w' | 'p' | 'o' | 'I' | 'e' | 'd' | 'q' | 'A' | 'Z' | 'T' => {}
                ' ' | ',' => {}
                'g' | 'G' | 'l' | 'L' => {
                    return Err("Arm SPE records neither call chains nor branch stacks".into());
                }
                's' => return Err("to skip the start of a recording, give --time".into()),
                _ => return Err(format!("`{letter}` is not an event; give some of {ALL_EVENTS}")),
            }
            itrace.letters.push(letter);
        }
        if itrace.events().next().is_none() {
            return Err(format!("it names no event of Arm SPE; give some of {ALL_EVENTS}"));
        }
        Ok(itrace)
    }
}

/// Reads the period that may follow an `i`, such as `100i`. Returns the rest of `text` too.
fn period(text: &str) -> Result<(NonZeroU64, &str), &'static str> {
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    if digits.is_empty() {
        return Ok((NonZeroU64::MIN, text));
    }
    let count = digits.parse().map_err(|_| "the period is too large")?;
    let rest = unit.strip_prefix('i').ok_or("a period counts operations, as in i100i")?;
    Ok((NonZeroU64::new(count).unwrap_or(NonZeroU64::MIN), rest))
}
