//! The colours of bars: by object, by state or, in a diff, by the table's verdict.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hists_core::model::StrId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use serde_json::{Value, json};

use super::bars::Bar;
use super::data::{FunctionId, Functions, Origin, Stacks, Trend};

/// The values of the key `state`, and their colours.
pub const STATES: [(&str, &str); 4] = [
    ("running", "#f5a95c"),
    ("runnable", "#ead54f"),
    ("sleeping", "#93bfee"),
    ("blocked", "#bda2f2"),
];

/// Hues for the objects that cost the most, and for every other one the last.
const OBJECT_HUES: [u16; 6] = [44, 205, 172, 255, 75, 345];
const KERNEL_HUE: u16 = 16;
const JIT_HUE: u16 = 112;
/// For a function, and for a path of it that moved by itself.
const SLOWER: [&str; 2] = ["#f7cbc7", "#ef7f76"];
const FASTER: [&str; 2] = ["#c8dcf8", "#78aaf0"];
const NEUTRAL: &str = "#d3d5dc";
const FAINT: &str = "#ececf0";

/// A path has moved by itself from this many standard errors. Two would be one bar in twenty by
/// chance.
const STANDARD_ERRORS: f64 = 3.0;
/// A bar has the colour of a state that holds this part of it.
const ONE_STATE: f64 = 0.9;

/// A colour, and what it means.
#[derive(Serialize)]
pub struct Swatch {
    pub name: String,
    pub colour: String,
}

fn swatch((name, colour): (&str, &str)) -> Swatch {
    Swatch { name: name.into(), colour: colour.into() }
}

/// What the page needs to colour bars as [`bar_colour`] does.
pub fn palette() -> Value {
    json!({
        "neutral": NEUTRAL,
        "slower": SLOWER,
        "faster": FASTER,
        "states": STATES.map(swatch),
        "standardErrors": STANDARD_ERRORS,
        "oneState": ONE_STATE,
    })
}

pub fn legend_of_verdicts() -> Vec<Swatch> {
    let meanings = [
        ("slower on this path", SLOWER[1]),
        ("slower function", SLOWER[0]),
        ("noise", NEUTRAL),
        ("faster function", FASTER[0]),
        ("faster on this path", FASTER[1]),
    ];
    meanings.map(swatch).into()
}

pub fn legend_of_states(occurs: impl Fn(usize) -> bool) -> Vec<Swatch> {
    let states = (0..STATES.len()).filter(|&state| occurs(state)).map(|state| STATES[state]);
    states.chain([("mixed", NEUTRAL)]).map(swatch).collect()
}

pub fn bar_colour(stacks: &Stacks<'_>, bar: &Bar) -> String {
    let Some(function) = bar.function else { return FAINT.into() };
    if stacks.is_diff() {
        let [old, new] = bar.costs_for_each_run(stacks);
        let variance = |cost: f64, samples: u64| cost * cost / samples.max(1) as f64;
        let error = variance(old, bar.baseline.samples) + variance(new, bar.weight.samples);
        let is_beyond = |moved: f64| usize::from(moved > STANDARD_ERRORS * error.sqrt());
        // The table's verdict decides the hue, so the two never disagree.
        return match stacks.verdict(function).trend {
            Trend::Slower => SLOWER[is_beyond(new - old)],
            Trend::Faster => FASTER[is_beyond(old - new)],
            Trend::None | Trend::Noise => NEUTRAL,
        }
        .into();
    }
    if stacks.has_states() {
        let holds = |&period: &u64| period as f64 >= ONE_STATE * bar.weight.period as f64;
        return bar.states.iter().position(holds).map_or(NEUTRAL, |state| STATES[state].1).into();
    }
    stacks.objects.colour(&stacks.frames.functions, function)
}

/// The objects that the legend names, with their hues.
pub struct ObjectHues {
    named: Vec<(StrId, u16)>,
    has_others: bool,
}

impl ObjectHues {
    /// `costs` gives the Self of functions, in any number of pieces.
    pub fn new(functions: &Functions<'_>, costs: impl Iterator<Item = (FunctionId, u64)>) -> Self {
        let mut of_object: FxHashMap<(StrId, Origin), u128> = FxHashMap::default();
        for (function, period) in functions.ids().map(|function| (function, 0)).chain(costs) {
            if let Some(code) = functions.code(function) {
                *of_object.entry((code.object, code.origin)).or_default() += u128::from(period);
            }
        }
        let mut objects: Vec<_> = of_object.into_iter().collect();
        objects.sort_by_key(|&((object, origin), cost)| {
            (Reverse(cost), functions.object_name(object), origin)
        });
        let mut hues = Self { named: Vec::new(), has_others: false };
        let mut unused = OBJECT_HUES[..OBJECT_HUES.len() - 1].iter().copied();
        for ((object, origin), _) in objects {
            let hue = match hue_of_origin(origin) {
                Some(hue) => hues.named.iter().all(|&(_, taken)| taken != hue).then_some(hue),
                None => unused.next(),
            };
            hues.named.extend(hue.map(|hue| (object, hue)));
            hues.has_others |= hue.is_none() && origin == Origin::User;
        }
        hues
    }

    pub fn colour(&self, functions: &Functions<'_>, function: FunctionId) -> String {
        let Some(code) = functions.code(function) else { return NEUTRAL.into() };
        let named = || self.named.iter().find(|&&(object, _)| object == code.object);
        let hue = hue_of_origin(code.origin).or_else(|| Some(named()?.1));
        // Neighbours differ a little, and a function looks the same everywhere.
        let shade = FxBuildHasher.hash_one(functions.name(function)) % 4;
        hsl(hue.unwrap_or(OBJECT_HUES[OBJECT_HUES.len() - 1]), 70 + 3 * shade)
    }

    pub fn legend(&self, functions: &Functions<'_>) -> Vec<Swatch> {
        let named = self.named.iter().map(|&(object, hue)| (functions.object_name(object), hue));
        let others = self.has_others.then_some(("other", OBJECT_HUES[OBJECT_HUES.len() - 1]));
        named.chain(others).map(|(name, hue)| swatch((name, &hsl(hue, 74)))).collect()
    }
}

/// Modules share the kernel's hue, and all generated code has one.
fn hue_of_origin(origin: Origin) -> Option<u16> {
    match origin {
        Origin::Kernel => Some(KERNEL_HUE),
        Origin::Jit => Some(JIT_HUE),
        Origin::User => None,
    }
}

fn hsl(hue: u16, lightness: u64) -> String {
    format!("hsl({hue},68%,{lightness}%)")
}
