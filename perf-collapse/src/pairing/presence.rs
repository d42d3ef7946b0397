//! On which sides of a diff each stack, location and object occurs.

use std::ops::BitOrAssign;

use hists_core::model::{Id, Profile};

/// A set of sides. Outside a diff, everything is on the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SideSet(u16);

impl SideSet {
    pub const NONE: Self = Self(0);

    /// The sixteenth side and all later ones share one bit.
    pub fn of(side: usize) -> Self {
        Self(1 << side.min(15))
    }

    /// Whether the two sets have a side in common.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOrAssign for SideSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub struct Presence {
    pub stacks: Vec<SideSet>,
    pub locations: Vec<SideSet>,
    pub objects: Vec<SideSet>,
    pub all: SideSet,
}

impl Presence {
    pub fn new(Profile { meta, tables, rows, .. }: &Profile) -> Self {
        let mut stacks = vec![SideSet::NONE; tables.stacks.len()];
        let mut locations = vec![SideSet::NONE; tables.locations.len()];
        let mut objects = vec![SideSet::NONE; tables.objects.len()];
        let mut all = SideSet::NONE;
        for row in &rows.rows {
            let side = SideSet::of(meta.series[row.series.index()].side as usize);
            stacks[row.stack.index()] |= side;
            locations[row.location.index()] |= side;
            all |= side;
        }
        for (at, node) in tables.stacks.items().iter().enumerate().skip(1).rev() {
            let sides = stacks[at];
            stacks[node.caller.index()] |= sides;
            locations[node.location.index()] |= sides;
        }
        for (location, &sides) in tables.locations.items().iter().zip(&locations) {
            objects[location.object.index()] |= sides;
        }
        Self { stacks, locations, objects, all }
    }
}
