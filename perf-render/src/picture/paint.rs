//! The colours of bars: by object or, in a diff, by change.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hists_core::model::{StrId, Tables};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::stacks::{Bar, Frame, Origin, Weight};

/// Hues for the objects that take the most room, and for every other one the last.
const OBJECT_HUES: [u16; 6] = [44, 205, 172, 255, 75, 345];
const KERNEL_HUE: u16 = 16;
const JIT_HUE: u16 = 112;
const SLOWER_HUE: u16 = 4;
const FASTER_HUE: u16 = 215;
const NEUTRAL: &str = "#d9dbe1";
const FAINT: &str = "#ececf0";

/// A change counts from this many standard errors. Two would colour one bar in twenty by chance.
const STANDARD_ERRORS: f64 = 3.0;

/// How many runs each side of a diff has.
#[derive(Clone, Copy)]
pub struct Runs {
    pub old: usize,
    pub new: usize,
}

/// How a bar's cost for each run compares with the baseline's.
pub struct Change {
    /// In percent. It is infinite if the baseline lacks the bar.
    pub percent: f64,
    /// Whether sampling error could explain it.
    pub noise: bool,
}

impl Runs {
    pub fn change(self, weight: Weight) -> Change {
        let old = weight.old_period as f64 / self.old as f64;
        let new = weight.period as f64 / self.new as f64;
        let variance = |cost: f64, samples: u64| cost * cost / samples.max(1) as f64;
        let error = (variance(old, weight.old_samples) + variance(new, weight.samples)).sqrt();
        Change {
            percent: 100.0 * (new - old) / old,
            noise: (new - old).abs() <= STANDARD_ERRORS * error,
        }
    }
}

pub enum Paint {
    /// By object. These have a hue of their own.
    Objects(Vec<StrId>),
    Change(Runs),
}

impl Paint {
    pub fn by_object(tables: &Tables, bars: &[Bar]) -> Self {
        let mut room: FxHashMap<StrId, u128> = FxHashMap::default();
        for bar in bars {
            if let Frame::Code { object, origin: Origin::User, .. } = bar.frame {
                *room.entry(object).or_default() += u128::from(bar.weight.period);
            }
        }
        let mut objects: Vec<StrId> = room.keys().copied().collect();
        objects.sort_by_key(|object| (Reverse(room[object]), &tables.strings[*object]));
        objects.truncate(OBJECT_HUES.len() - 1);
        Self::Objects(objects)
    }

    pub fn colour(&self, bar: &Bar, name: &str) -> String {
        match (self, bar.frame) {
            (_, Frame::Rest) => FAINT.into(),
            (Self::Change(runs), _) => change_colour(&runs.change(bar.weight)),
            (Self::Objects(objects), Frame::Code { object, origin, .. }) => {
                // Neighbours differ a little, and a function looks the same everywhere.
                hsl(hue(objects, object, origin), 68 + FxBuildHasher.hash_one(name) % 12)
            }
            _ => NEUTRAL.into(),
        }
    }

    /// The colours that `bars` have, and what they mean.
    pub fn legend(&self, tables: &Tables, bars: &[Bar]) -> Vec<(String, String)> {
        let Self::Objects(objects) = self else {
            let example = |percent, noise| change_colour(&Change { percent, noise });
            return vec![
                (example(50.0, false), "more cost for each run".into()),
                (example(-50.0, false), "less".into()),
                (example(0.0, true), "within sampling error".into()),
            ];
        };
        let name = |object: StrId| match object {
            StrId::EMPTY => "[unknown]",
            _ => &tables.strings[object],
        };
        let named = OBJECT_HUES.into_iter().zip(objects.iter().map(|&object| name(object)));
        let others = [(KERNEL_HUE, "kernel"), (JIT_HUE, "JIT"), (OBJECT_HUES[5], "other")];
        let has = |wanted: u16, bar: &Bar| match bar.frame {
            Frame::Code { object, origin, .. } => hue(objects, object, origin) == wanted,
            _ => false,
        };
        let used = named.chain(others).filter(|&(hue, _)| bars.iter().any(|bar| has(hue, bar)));
        used.map(|(hue, meaning)| (hsl(hue, 72), meaning.to_owned())).collect()
    }
}

fn hue(objects: &[StrId], object: StrId, origin: Origin) -> u16 {
    let rank = objects.iter().position(|&known| known == object);
    match origin {
        Origin::Kernel => KERNEL_HUE,
        Origin::Jit => JIT_HUE,
        Origin::User => OBJECT_HUES[rank.unwrap_or(OBJECT_HUES.len() - 1)],
    }
}

fn change_colour(change: &Change) -> String {
    let lightness = 88 - (change.percent.abs().min(100.0).sqrt() * 2.6) as u64;
    match (change.noise, change.percent > 0.0) {
        (true, _) => NEUTRAL.into(),
        (false, true) => hsl(SLOWER_HUE, lightness),
        (false, false) => hsl(FASTER_HUE, lightness),
    }
}

fn hsl(hue: u16, lightness: u64) -> String {
    format!("hsl({hue},74%,{lightness}%)")
}
