//! Computing Children: each row is charged once to each distinct entry on its stack.
//!
//! Walking every stack would cost rows times depth. Instead a [`StackPath`] moves from one row's
//! stack to the next, while a running total adds up the rows. A function is charged what the total
//! gained while the function was on the path:
//!
//! | Row | Period | Move | Total before the row |
//! |---|---|---|---|
//! | `main;a` | 5 | enter `main` and `a` | 0 |
//! | `main;b` | 3 | leave `a`, enter `b` | 5 |
//! | | | leave `b` and `main` | 8 |
//!
//! So `a` gets 5 − 0, `b` gets 8 − 5, and `main` gets 8 − 0. Only the outermost frame of a
//! recursive function counts.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::classify::{Classifier, ContextId, PlaceId};
use super::stack_path::StackPath;
use crate::model::{Id, StackId};
use crate::prefetch::{AHEAD, prefetch};

/// The rows are divided into this many tasks, within the bounds of [`TASK_ROWS`]. The division
/// decides the order of the charges, so it must not depend on the number of threads.
const TASKS: usize = 16;
const TASK_ROWS: RangeInclusive<usize> = 1 << 10..=32 << 10;

/// A row whose stack is to be walked.
#[derive(Clone, Copy)]
pub(super) struct StackRow {
    pub context: ContextId,
    /// The position of the row's series in its section.
    pub position: u32,
    pub row: u32,
}

/// The cost of the rows that were sampled in a frame or its callees.
#[derive(Clone, Copy, Default)]
pub(super) struct InclusiveCost {
    pub samples: u64,
    pub period: u64,
    /// The length of the longest call chain among those rows.
    pub depth: u32,
}

/// What some rows add to the Children of an entry.
pub(super) struct Charge {
    pub context: ContextId,
    pub position: u32,
    pub place: PlaceId,
    pub inclusive: InclusiveCost,
}

/// The outcome of one task.
#[derive(Default)]
pub(super) struct Charges {
    pub charges: Vec<Charge>,
    /// The rows whose sampled location fails the filters, but which have a caller that passes.
    pub selected_by_caller: Vec<StackRow>,
}

#[derive(Clone, Copy)]
struct PathFrame {
    /// A position in [`Walker::accounts`].
    account: u32,
    /// The length of the longest call chain seen below this frame so far.
    depth: u32,
}

/// The Children of one place (the values of a frame's keys, such as a function), for rows that have
/// the same context and series. The running total is subtracted when the place joins the path and
/// added when it leaves, so the sums may wrap in between.
#[derive(Clone, Copy, Default)]
#[repr(align(32))] // No account then straddles two cache lines.
struct Account {
    /// Samples and period.
    cost: [u64; 2],
    depth: u32,
    /// How many frames of the path are in this place. It is above 1 in a recursion, which must be
    /// charged only once.
    frames: u32,
    /// Whether the place is listed in [`Walker::open`].
    is_open: bool,
}

/// A cost followed by a zero cost, so that an index can choose whether to add it. A branch on
/// recursion would often be mispredicted, and the compiler turns a mask back into a branch.
struct Addend([[u64; 2]; 2]);

impl Addend {
    #[inline(always)]
    fn of(cost: [u64; 2]) -> Self {
        Self([cost, [0; 2]])
    }
}

impl Account {
    #[inline(always)]
    fn add_unless_on_path(&mut self, Addend(choices): &Addend) {
        let [samples, period] = choices[usize::from(self.frames != 0)];
        self.cost = [self.cost[0].wrapping_add(samples), self.cost[1].wrapping_add(period)];
    }

    #[inline(always)]
    fn open(&mut self, place: u32, open: &mut Vec<u32>) {
        if !self.is_open {
            self.is_open = true;
            open.push(place);
        }
    }
}

struct Walker<'a> {
    classifier: &'a Classifier<'a>,
    path: StackPath<'a, PathFrame>,
    /// An account for each place. An extra one at the end takes the frames that the filters reject,
    /// and is never reported.
    accounts: Vec<Account>,
    /// The places whose accounts have been charged, and are yet to be reported.
    open: Vec<u32>,
}

impl<'a> Walker<'a> {
    fn new(classifier: &'a Classifier<'a>) -> Self {
        let mut accounts = vec![Account::default(); classifier.place_count() + 1];
        accounts[classifier.place_count()].is_open = true;
        let path = StackPath::new(classifier.profile.tables.stacks.items());
        Self { classifier, path, accounts, open: Vec::new() }
    }

    fn walk(&mut self, stack_rows: &[StackRow]) -> Charges {
        let (rows, mut outcome) = (&self.classifier.profile.rows.rows, Charges::default());
        for group in stack_rows.chunk_by(|a, b| (a.context, a.position) == (b.context, b.position))
        {
            let mut total = [0, 0];
            for (at, stack_row) in group.iter().enumerate() {
                // Without these prefetches, a report with Children of 100 MB of distinct stacks
                // takes 12% longer.
                if let Some(next) = group[at..].first_chunk::<AHEAD>() {
                    prefetch(rows, next[AHEAD - 1].row as usize);
                    self.path.prefetch(rows[next[AHEAD / 4].row as usize].stack);
                }
                let row = &rows[stack_row.row as usize];
                self.move_to(row.stack, total);
                total = [total[0] + row.count, total[1] + row.period];
                match self.classifier.known_place(row.location) {
                    Some(place) => self.charge_sampled(place, [row.count, row.period]),
                    None if self.has_place_on_path() => outcome.selected_by_caller.push(*stack_row),
                    None => {}
                }
            }
            self.move_to(StackId::EMPTY, total);
            let StackRow { context, position, .. } = group[0];
            outcome.charges.extend(self.open.drain(..).map(PlaceId).map(|place| {
                let Account { cost: [samples, period], depth, .. } =
                    std::mem::take(&mut self.accounts[place.index()]);
                Charge {
                    context,
                    position,
                    place,
                    inclusive: InclusiveCost { samples, period, depth },
                }
            }));
        }
        outcome
    }

    /// `total` has the samples and the periods of all rows so far.
    #[inline]
    fn move_to(&mut self, stack: StackId, total: [u64; 2]) {
        let Self { classifier, path, accounts, open } = self;
        path.aim_at(stack);
        leave(path, accounts, &Addend::of(total));
        enter(
            path,
            accounts,
            classifier.known_places(),
            &Addend::of(total.map(u64::wrapping_neg)),
            open,
        );
    }

    fn has_place_on_path(&self) -> bool {
        self.path.depth() > self.accounts[self.accounts.len() - 1].frames as usize
    }

    /// Charges the sampled location, which is not always on the stack, for example with precise
    /// events. If its place is on the path, leaving the path charges it instead.
    #[inline]
    fn charge_sampled(&mut self, place: PlaceId, cost: [u64; 2]) {
        let account = &mut self.accounts[place.index()];
        account.add_unless_on_path(&Addend::of(cost));
        account.depth = account.depth.max(self.path.depth() as u32);
        account.open(place.0, &mut self.open);
    }
}

#[inline(never)] // Inlined together, `leave` and `enter` would compete for registers.
fn leave(path: &mut StackPath<PathFrame>, accounts: &mut [Account], total: &Addend) {
    let mut depth = 0;
    for frame in path.leave() {
        depth = depth.max(frame.depth) + 1;
        let account = &mut accounts[frame.account as usize];
        (account.depth, account.frames) = (account.depth.max(depth), account.frames - 1);
        account.add_unless_on_path(total);
    }
    if let Some(caller) = path.innermost() {
        caller.depth = caller.depth.max(depth);
    }
}

#[inline(never)]
fn enter(
    path: &mut StackPath<PathFrame>,
    accounts: &mut [Account],
    places: &[u32],
    less_total: &Addend,
    open: &mut Vec<u32>,
) {
    let Some(last) = accounts.len().checked_sub(1) else { return };
    path.enter(move |location, _| {
        let position = last.min(places[location.index()] as usize);
        let account = &mut accounts[position];
        account.add_unless_on_path(less_total);
        account.frames += 1;
        account.open(position as u32, open);
        PathFrame { account: position as u32, depth: 0 }
    });
}

/// Computes in parallel what the rows add to Children. Several tasks may charge the same entry.
pub(super) fn charge(
    classifier: &mut Classifier<'_>,
    mut stack_rows: Vec<StackRow>,
) -> Vec<Charges> {
    stack_rows.sort_by_key(|stack_row| (stack_row.context, stack_row.position));
    let rows = &classifier.profile.rows.rows;
    classifier
        .classify_frames(stack_rows.iter().map(|stack_row| rows[stack_row.row as usize].stack));
    let classifier = &*classifier;
    let size = stack_rows.len().div_ceil(TASKS).clamp(*TASK_ROWS.start(), *TASK_ROWS.end());
    stack_rows.par_chunks(size).map_init(|| Walker::new(classifier), Walker::walk).collect()
}
