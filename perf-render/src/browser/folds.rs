//! Remembers which lines are open. Lines are identified by their names, so the state survives ticks
//! and zooms.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A hash of the names on a line and on its ancestors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LineId(u64);

impl LineId {
    pub fn child(self, names: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one((self, names)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfold {
    Closed,
    Open,
    /// Open, together with every descendant that has a significant cost.
    Deep,
}

/// A line's state, and the sequence number of the user's choice. The later choice wins.
#[derive(Clone, Copy, Debug)]
pub struct Fold {
    pub unfold: Unfold,
    chosen: u32,
}

impl Fold {
    /// The state of a line that the user has not touched.
    pub fn initial(open: bool) -> Self {
        Self { unfold: if open { Unfold::Open } else { Unfold::Closed }, chosen: 0 }
    }
}

#[derive(Default)]
pub struct Folds {
    /// The last choice for all lines.
    pub all: Option<Fold>,
    lines: FxHashMap<LineId, Fold>,
    choices: u32,
}

impl Folds {
    /// The line's own state if the user chose it more recently than `inherited`, otherwise
    /// `inherited`.
    pub fn of(&self, id: LineId, inherited: Fold) -> Fold {
        self.lines
            .get(&id)
            .copied()
            .filter(|own| own.chosen > inherited.chosen)
            .unwrap_or(inherited)
    }

    pub fn choose(&mut self, id: LineId, unfold: Unfold) -> Fold {
        self.choices += 1;
        let fold = Fold { unfold, chosen: self.choices };
        self.lines.insert(id, fold);
        fold
    }

    pub fn choose_all(&mut self, unfold: Unfold) {
        *self = Self { all: Some(Fold { unfold, chosen: 0 }), ..Self::default() };
    }
}
