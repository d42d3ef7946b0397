//! Children: each row is charged once to each distinct entry on its stack.
//!
//! A frame is charged what the running total of all rows has gained while it was on a [`StackPath`].

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::classify::{Classifier, ContextId, PlaceId};
use super::stack_path::StackPath;
use crate::model::{Id, StackId};
use crate::prefetch::{AHEAD, prefetch};

/// The rows are shared out in so many tasks, as far as their size allows. The order of the charges
/// depends on that, so the number of workers has no say.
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

/// The rows at or beneath a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct InclusiveCost {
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
    pub inclusive: InclusiveCost,
}

/// The outcome of one task.
#[derive(Default)]
pub(super) struct Charges {
    pub charges: Vec<Charge>,
    /// The rows that are selected only by way of a caller.
    pub selected_by_caller: Vec<StackRow>,
}

#[derive(Clone, Copy)]
struct PathFrame {
    /// A position in [`Walker::accounts`].
    account: u32,
    /// The frames in the longest chain beneath it so far.
    depth: u32,
}

/// What a place is charged by rows that have one context and one series. Sums wrap, as the running
/// total is taken from them when the place joins the path, and added when it leaves.
#[derive(Clone, Copy, Default)]
#[repr(align(32))] // So that none lies in two cache lines.
struct Account {
    /// Samples and period.
    cost: [u64; 2],
    depth: u32,
    /// How many frames of the path are in the place. Recursion must count once.
    frames: u32,
    is_open: bool,
}

/// A cost, and then zeros. Whether a frame recurses could not be predicted, and the compiler makes a
/// branch of a mask, but not of an index.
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
    /// By place. The last is for the frames that have none, and is never closed.
    accounts: Vec<Account>,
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

    /// The sampled address need not be on the stack. If it is, the path charges it.
    #[inline]
    fn charge_sampled(&mut self, place: PlaceId, cost: [u64; 2]) {
        let account = &mut self.accounts[place.index()];
        account.add_unless_on_path(&Addend::of(cost));
        account.depth = account.depth.max(self.path.depth() as u32);
        account.open(place.0, &mut self.open);
    }
}

#[inline(never)] // Each loop then has the registers to itself.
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

/// What the rows add to Children. An entry may be charged by several tasks.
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
