//! Children: each row is charged once to each distinct entry on its stack.
//!
//! Cost gathers at the end of a [`StackPath`], and a frame is charged when it leaves the path.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::classify::{Classifier, ContextId, PlaceId};
use super::stack_path::StackPath;
use crate::model::{Id, StackId};

/// The rows are shared out in so many tasks, as far as their size allows. The order of the charges
/// depends on that, so the number of workers has no say.
const TASKS: usize = 16;
const TASK_ROWS: RangeInclusive<usize> = 1 << 10..=32 << 10;

/// A row whose stack is to be walked.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    pub context: ContextId,
    /// The position of the row's series in its section.
    pub position: u32,
    pub row: u32,
}

/// The rows at or beneath a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Beneath {
    pub samples: u64,
    pub period: u64,
    /// The frames in the longest chain among them.
    pub depth: u32,
}

impl Beneath {
    #[inline]
    fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.period += other.period;
        self.depth = self.depth.max(other.depth);
    }
}

/// What some rows add to the Children of an entry.
pub(super) struct Charge {
    pub context: ContextId,
    pub position: u32,
    pub place: PlaceId,
    pub beneath: Beneath,
}

/// The outcome of one task.
#[derive(Default)]
pub(super) struct Charges {
    pub charges: Vec<Charge>,
    /// The rows that are selected only by way of a caller.
    pub passing: Vec<Descent>,
}

struct PathFrame {
    /// Its place, if it is the outermost frame there. Recursion must count once.
    charges: Option<PlaceId>,
    beneath: Beneath,
}

/// The sums by place of rows that have one context and one series.
struct Sums {
    beneath: Vec<Beneath>,
    is_charged: Vec<bool>,
    charged: Vec<PlaceId>,
}

impl Sums {
    #[inline]
    fn add(&mut self, place: PlaceId, beneath: Beneath) {
        self.beneath[place.index()].add(beneath);
        if !std::mem::replace(&mut self.is_charged[place.index()], true) {
            self.charged.push(place);
        }
    }
}

struct Walker<'a> {
    classifier: &'a Classifier<'a>,
    path: StackPath<'a, PathFrame>,
    is_on_path: Vec<bool>,
    /// How many frames of the path charge a place.
    charging: usize,
    sums: Sums,
}

impl<'a> Walker<'a> {
    fn new(classifier: &'a Classifier<'a>) -> Self {
        let places = classifier.place_count();
        let sums = Sums {
            beneath: vec![Beneath::default(); places],
            is_charged: vec![false; places],
            charged: Vec::new(),
        };
        let path = StackPath::new(classifier.profile.tables.stacks.items());
        Self { classifier, path, is_on_path: vec![false; places], charging: 0, sums }
    }

    fn move_to(&mut self, stack: StackId) {
        let Self { classifier, path, is_on_path, charging, sums } = self;
        path.aim_at(stack);
        path.leave(|PathFrame { charges, beneath }, caller| {
            let beneath = Beneath { depth: beneath.depth + 1, ..beneath };
            if let Some(place) = charges {
                is_on_path[place.index()] = false;
                *charging -= 1;
                sums.add(place, beneath);
            }
            if let Some(caller) = caller {
                caller.beneath.add(beneath);
            }
        });
        path.enter(|location, _| {
            let place = classifier.known_place(location);
            let charges =
                place.filter(|place| !std::mem::replace(&mut is_on_path[place.index()], true));
            *charging += usize::from(charges.is_some());
            PathFrame { charges, beneath: Beneath::default() }
        });
    }

    fn walk(&mut self, descents: &[Descent]) -> Charges {
        let (rows, mut outcome) = (&self.classifier.profile.rows.rows, Charges::default());
        for alike in descents.chunk_by(|a, b| (a.context, a.position) == (b.context, b.position)) {
            for descent in alike {
                let row = &rows[descent.row as usize];
                self.move_to(row.stack);
                let own = Beneath { samples: row.count, period: row.period, depth: 0 };
                if let Some(innermost) = self.path.innermost() {
                    innermost.beneath.add(own);
                }
                match self.classifier.known_place(row.location) {
                    Some(place) => {
                        // The sampled address need not be on the stack. If it is, the path charges it.
                        let own =
                            if self.is_on_path[place.index()] { Beneath::default() } else { own };
                        self.sums.add(place, Beneath { depth: self.path.depth() as u32, ..own });
                    }
                    None if self.charging > 0 => outcome.passing.push(*descent),
                    None => {}
                }
            }
            self.move_to(StackId::EMPTY);
            let Descent { context, position, .. } = alike[0];
            let Sums { beneath, is_charged, charged } = &mut self.sums;
            outcome.charges.extend(charged.drain(..).map(|place| {
                is_charged[place.index()] = false;
                let beneath = std::mem::take(&mut beneath[place.index()]);
                Charge { context, position, place, beneath }
            }));
        }
        outcome
    }
}

/// What the rows add to Children. An entry may be charged by several tasks.
pub(super) fn charge(classifier: &mut Classifier<'_>, mut descents: Vec<Descent>) -> Vec<Charges> {
    descents.sort_by_key(|descent| (descent.context, descent.position));
    let rows = &classifier.profile.rows.rows;
    classifier.classify_frames(descents.iter().map(|descent| rows[descent.row as usize].stack));
    let classifier = &*classifier;
    let size = descents.len().div_ceil(TASKS).clamp(*TASK_ROWS.start(), *TASK_ROWS.end());
    descents.par_chunks(size).map_init(|| Walker::new(classifier), Walker::walk).collect()
}
