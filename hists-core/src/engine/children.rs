//! Children: each row is charged once to each distinct entry on its stack.
//!
//! Walking every stack in full would cost rows times depth. Instead one path is kept, and moved
//! from each row's stack to the next. Cost gathers at the path's end, and a frame is charged when
//! it leaves the path. Rows that were sampled close together share most of their stacks, so the
//! work is about one step for each node of the stack tree.

use super::classify::{Classifier, ContextId, PlaceId};
use super::tally::Tally;
use crate::model::{Id, StackId};

/// A row whose stack is to be walked.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    pub context: ContextId,
    pub lane: u32,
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
    fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.period += other.period;
        self.depth = self.depth.max(other.depth);
    }
}

struct Frame {
    node: StackId,
    /// Its place, if it is the outermost frame there. Recursion must count once.
    charges: Option<PlaceId>,
    beneath: Beneath,
}

/// A set of small integers, dense enough to stay in the cache.
#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn contains(&self, id: impl Id) -> bool {
        self.0.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 == 1)
    }

    fn flip(&mut self, id: impl Id) {
        let word = id.index() / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] ^= 1 << (id.index() % 64);
    }
}

#[derive(Default)]
struct Path {
    frames: Vec<Frame>,
    nodes: Bits,
    places: Bits,
    /// How many frames charge a place.
    charging: usize,
    ahead: Vec<StackId>,
}

impl Path {
    fn move_to(
        &mut self,
        stack: StackId,
        of: &Descent,
        classifier: &mut Classifier<'_>,
        tally: &mut Tally,
    ) {
        let stacks = &classifier.profile.tables.stacks;
        let mut shared = stack;
        while shared != StackId::EMPTY && !self.nodes.contains(shared) {
            self.ahead.push(shared);
            shared = stacks[shared].caller;
        }
        while let Some(Frame { node, charges, beneath }) =
            self.frames.pop_if(|frame| frame.node != shared)
        {
            let beneath = Beneath { depth: beneath.depth + 1, ..beneath };
            self.nodes.flip(node);
            if let Some(place) = charges {
                self.places.flip(place);
                self.charging -= 1;
                tally.add_children(of, place, beneath);
            }
            if let Some(caller) = self.frames.last_mut() {
                caller.beneath.add(beneath);
            }
        }
        while let Some(node) = self.ahead.pop() {
            let charges = classifier
                .place(stacks[node].location)
                .filter(|&place| !self.places.contains(place));
            if let Some(place) = charges {
                self.places.flip(place);
                self.charging += 1;
            }
            self.nodes.flip(node);
            self.frames.push(Frame { node, charges, beneath: Beneath::default() });
        }
    }
}

/// Adds Children to `tally`. It returns the rows that are selected only by way of a caller.
pub(super) fn charge(
    classifier: &mut Classifier<'_>,
    tally: &mut Tally,
    mut descents: Vec<Descent>,
) -> Vec<Descent> {
    let rows = &classifier.profile.rows.rows;
    let (mut path, mut passing) = (Path::default(), Vec::new());
    descents.sort_by_key(|descent| (descent.context, descent.lane));
    for alike in descents.chunk_by(|a, b| (a.context, a.lane) == (b.context, b.lane)) {
        for descent in alike {
            let row = &rows[descent.row as usize];
            path.move_to(row.stack, descent, classifier, tally);
            let own = Beneath { samples: row.count, period: row.period, depth: 0 };
            if let Some(innermost) = path.frames.last_mut() {
                innermost.beneath.add(own);
            }
            match classifier.place(row.location) {
                Some(place) => {
                    // The sampled address need not be on the stack. If it is, the path charges it.
                    let own = if path.places.contains(place) { Beneath::default() } else { own };
                    tally.add_children(
                        descent,
                        place,
                        Beneath { depth: path.frames.len() as u32, ..own },
                    );
                }
                None if path.charging > 0 => passing.push(*descent),
                None => {}
            }
        }
        path.move_to(StackId::EMPTY, &alike[0], classifier, tally);
    }
    passing
}
