//! Children: each row is charged once to each distinct entry on its stack.
//!
//! A frame is charged what the running total of all rows has gained while it was on a [`StackPath`].

use std::hint::select_unpredictable;
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::classify::{Classifier, ContextId, PlaceId};
use super::stack_path::StackPath;
use crate::model::{Id, StackId};

/// The rows are shared out in so many tasks, as far as their size allows. The order of the charges
/// depends on that, so the number of workers has no say.
const TASKS: usize = 16;
const TASK_ROWS: RangeInclusive<usize> = 1 << 10..=32 << 10;
/// The cache misses of so many rows overlap.
const GROUP_ROWS: usize = 64;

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

#[derive(Clone, Copy)]
struct PathFrame {
    place: Option<PlaceId>,
    /// The frames in the longest chain beneath it so far.
    depth: u32,
}

/// What a place is charged by rows that have one context and one series. Sums wrap, as the running
/// total is taken from them when the place joins the path, and added when it leaves.
#[derive(Clone, Copy, Default)]
#[repr(align(32))] // So that none lies in two cache lines.
struct Account {
    samples: u64,
    period: u64,
    depth: u32,
    /// How many frames of the path are in the place. Recursion must count once.
    frames: u32,
    is_open: bool,
}

impl Account {
    /// Whether a frame recurses could not be predicted.
    #[inline(always)]
    fn add_unless_on_path(&mut self, cost: (u64, u64)) {
        let (samples, period) = select_unpredictable(self.frames == 0, cost, (0, 0));
        self.samples = self.samples.wrapping_add(samples);
        self.period = self.period.wrapping_add(period);
    }

    #[inline(always)]
    fn open(&mut self, place: PlaceId, open: &mut Vec<PlaceId>) {
        if !std::mem::replace(&mut self.is_open, true) {
            open.push(place);
        }
    }
}

struct Walker<'a> {
    classifier: &'a Classifier<'a>,
    path: StackPath<'a, PathFrame>,
    /// How many frames of the path have a place.
    charging: usize,
    /// By place.
    accounts: Vec<Account>,
    open: Vec<PlaceId>,
}

impl<'a> Walker<'a> {
    fn new(classifier: &'a Classifier<'a>) -> Self {
        let accounts = vec![Account::default(); classifier.place_count()];
        let path = StackPath::new(classifier.profile.tables.stacks.items());
        Self { classifier, path, charging: 0, accounts, open: Vec::new() }
    }

    /// `total` has the samples and the periods of all rows so far.
    fn move_to(&mut self, stack: StackId, total: (u64, u64)) {
        let Self { classifier, path, accounts, open, .. } = self;
        let (accounts, mut charging) = (&mut accounts[..], self.charging);
        path.aim_at(stack);
        let mut depth = 0;
        path.leave(|frame| {
            depth = depth.max(frame.depth) + 1;
            if let Some(place) = frame.place {
                let account = &mut accounts[place.index()];
                (account.depth, account.frames) = (account.depth.max(depth), account.frames - 1);
                account.add_unless_on_path(total);
                charging -= 1;
            }
        });
        if let Some(caller) = path.innermost() {
            caller.depth = caller.depth.max(depth);
        }
        path.enter(|location, _| {
            let place = classifier.known_place(location);
            if let Some(place) = place {
                let account = &mut accounts[place.index()];
                account.add_unless_on_path((total.0.wrapping_neg(), total.1.wrapping_neg()));
                account.open(place, open);
                account.frames += 1;
                charging += 1;
            }
            PathFrame { place, depth: 0 }
        });
        self.charging = charging;
    }

    fn walk(&mut self, descents: &[Descent]) -> Charges {
        let (rows, mut outcome) = (&self.classifier.profile.rows.rows, Charges::default());
        for alike in descents.chunk_by(|a, b| (a.context, a.position) == (b.context, b.position)) {
            let mut total = (0, 0);
            for group in alike.chunks(GROUP_ROWS) {
                self.path.warm(group.iter().map(|descent| rows[descent.row as usize].stack));
                for descent in group {
                    let row = &rows[descent.row as usize];
                    self.move_to(row.stack, total);
                    total = (total.0 + row.count, total.1 + row.period);
                    match self.classifier.known_place(row.location) {
                        Some(place) => self.charge_sampled(place, (row.count, row.period)),
                        None if self.charging > 0 => outcome.passing.push(*descent),
                        None => {}
                    }
                }
            }
            self.move_to(StackId::EMPTY, total);
            let Descent { context, position, .. } = alike[0];
            outcome.charges.extend(self.open.drain(..).map(|place| {
                let Account { samples, period, depth, .. } =
                    std::mem::take(&mut self.accounts[place.index()]);
                Charge { context, position, place, beneath: Beneath { samples, period, depth } }
            }));
        }
        outcome
    }

    /// The sampled address need not be on the stack. If it is, the path charges it.
    #[inline]
    fn charge_sampled(&mut self, place: PlaceId, cost: (u64, u64)) {
        let account = &mut self.accounts[place.index()];
        account.add_unless_on_path(cost);
        account.depth = account.depth.max(self.path.depth() as u32);
        account.open(place, &mut self.open);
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
