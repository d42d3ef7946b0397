//! Colours functions by their object. The program's own code is vivid, and the code of libraries is
//! muted, even where it was compiled into the same object.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hists_core::model::{Id, StrId};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::functions::{FunctionId, Functions, Origin};
use crate::html::palette::{NEUTRAL, Swatch, swatch};

/// Hues for the costliest objects, and the hue that all others share.
const OBJECT_HUES: [u16; 5] = [44, 205, 172, 255, 75];
const OTHER_HUE: u16 = 345;
const KERNEL_HUE: u16 = 16;
const JIT_HUE: u16 = 112;
/// Saturations, in percent.
const VIVID: u8 = 68;
const MUTED: u8 = 20;

/// The objects that the legend names, with their hues.
pub struct ObjectHues {
    named: Vec<(StrId, u16)>,
    has_others: bool,
    /// The objects that have any of the program's own code.
    own: FxHashSet<StrId>,
}

impl ObjectHues {
    /// `costs` gives each function's Self. A function may occur several times.
    pub fn new(functions: &Functions<'_>, costs: impl Iterator<Item = (FunctionId, u64)>) -> Self {
        let mut of_object: FxHashMap<(StrId, Origin), u128> = FxHashMap::default();
        let mut of_function = vec![0; functions.ids().count()];
        costs.for_each(|(function, period)| of_function[function.index()] += u128::from(period));
        for (function, period) in functions.ids().zip(of_function) {
            if let Some(code) = functions.code(function) {
                *of_object.entry((code.object, code.origin)).or_default() += period;
            }
        }
        let mut objects: Vec<_> = of_object.into_iter().collect();
        objects.sort_by_key(|&((object, origin), cost)| {
            (Reverse(cost), functions.object_name(object), origin)
        });
        let codes = functions.ids().filter_map(|function| functions.code(function));
        let own = codes.filter(|code| code.is_own).map(|code| code.object).collect();
        let mut hues = Self { named: Vec::new(), has_others: false, own };
        let mut unused = OBJECT_HUES.into_iter();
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
        self.hsl(hue.unwrap_or(OTHER_HUE), code.is_own, 70 + 3 * shade)
    }

    pub fn legend(&self, functions: &Functions<'_>) -> Vec<Swatch> {
        let named = (self.named.iter())
            .map(|&(object, hue)| (functions.object_name(object), hue, self.own.contains(&object)));
        let others = self.has_others.then_some(("other", OTHER_HUE, false));
        let swatch = |(name, hue, is_own)| swatch((name, &self.hsl(hue, is_own, 74)));
        named.chain(others).map(swatch).collect()
    }

    /// Whether some bars are muted, and others not.
    pub fn mutes_libraries(&self, functions: &Functions<'_>) -> bool {
        let mut codes = functions.ids().filter_map(|function| functions.code(function));
        !self.own.is_empty() && codes.any(|code| !code.is_own)
    }

    /// A profile that has no code of its own has nothing to set apart.
    fn hsl(&self, hue: u16, is_own: bool, lightness: u64) -> String {
        let saturation = if is_own || self.own.is_empty() { VIVID } else { MUTED };
        format!("hsl({hue},{saturation}%,{lightness}%)")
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
