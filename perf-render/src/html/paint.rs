//! The colours of bars: by object, by state or, in a diff, by the table's verdict.

use super::bars::Bar;
use super::data::{Stacks, TrendCode};
use super::palette::{FAINT, FASTER, NEUTRAL, SLOWER, STANDARD_ERRORS, STATES};

pub fn bar_colour(stacks: &Stacks<'_>, bar: &Bar) -> String {
    let Some(function) = bar.function else { return FAINT.into() };
    if stacks.is_diff() {
        let [old, new] = bar.costs_for_each_run(stacks);
        let variance = |cost: f64, samples: u64| cost * cost / samples.max(1) as f64;
        let error = variance(old, bar.baseline.samples) + variance(new, bar.weight.samples);
        let is_beyond = |moved: f64| usize::from(moved > STANDARD_ERRORS * error.sqrt());
        // The table's verdict decides the hue, so the two never disagree.
        return match stacks.verdict(function).trend {
            TrendCode::Slower => SLOWER[is_beyond(new - old)],
            TrendCode::Faster => FASTER[is_beyond(old - new)],
            TrendCode::None | TrendCode::Noise => NEUTRAL,
        }
        .into();
    }
    if stacks.has_states() {
        return main_state(bar.states).map_or(NEUTRAL, |state| STATES[state].1).into();
    }
    stacks.objects.colour(&stacks.frames.functions, function)
}

/// Whether a bar's label is bold. Bold type marks the program's own code when the colours are taken
/// by states or verdicts.
pub fn is_set_in_bold(stacks: &Stacks<'_>, bar: &Bar) -> bool {
    let code = bar.function.and_then(|function| stacks.frames.functions.code(function));
    code.is_some_and(|code| code.is_own) && (stacks.is_diff() || stacks.has_states())
}

/// The state whose colour a bar gets. A wait for a lock is a sleep and then a wait for a processor,
/// so running is compared with the sum of all waits. If the waits are longer, the bar gets the
/// colour of the longest one.
fn main_state(times: [u64; STATES.len()]) -> Option<usize> {
    let (running, waiting) = (times[0], times[1..].iter().sum::<u64>());
    match waiting > running {
        true => (1..times.len()).max_by_key(|&state| times[state]),
        false => (running > 0).then_some(0),
    }
}
