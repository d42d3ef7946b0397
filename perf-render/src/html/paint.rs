//! The colours of bars: by object, by state or, in a diff, by the table's verdict.

use super::bars::Bar;
use super::data::{Stacks, TrendCode};
use super::palette::{FAINT, FASTER, NEUTRAL, ONE_STATE, SLOWER, STANDARD_ERRORS, STATES};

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
        let holds = |&period: &u64| period as f64 >= ONE_STATE * bar.weight.period as f64;
        return bar.states.iter().position(holds).map_or(NEUTRAL, |state| STATES[state].1).into();
    }
    stacks.objects.colour(&stacks.frames.functions, function)
}
