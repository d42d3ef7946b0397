//! Colours functions by their object.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hists_core::model::StrId;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::functions::{FunctionId, Functions, Origin};
use crate::html::palette::{NEUTRAL, Swatch, swatch};

/// Hues for the costliest objects. All other objects share the last hue.
const OBJECT_HUES: [u16; 6] = [44, 205, 172, 255, 75, 345];
const KERNEL_HUE: u16 = 16;
const JIT_HUE: u16 = 112;

/// The objects that the legend names, with their hues.
pub struct ObjectHues {
    named: Vec<(StrId, u16)>,
    has_others: bool,
}

impl ObjectHues {
    /// `costs` gives each function's Self. A function may occur several times.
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
        // The shade comes from the name, so neighbours differ and a function always looks the same.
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
