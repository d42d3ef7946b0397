//! Classifies the rows that have stacks by entry and by lane, ready to be merged into a call graph.
//!
//! An entry is identified by a *context* (the keys of the whole row, such as the thread) and a
//! *place* (the keys of one frame, such as the function).

use super::frame_ids::{FrameIds, FrameKey};
use super::prefix_sums::Weight;
use super::preorder::FrameId;
use crate::Result;
use crate::engine::classify::{Classifier, ContextId, EntryIndex, PlaceId};
use crate::model::*;
use crate::report::Query;

/// A row that has a stack.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub context: ContextId,
    pub lane: u32,
    /// The place of the sampled address, or `None` if a filter rejects that place.
    pub place: Option<PlaceId>,
    pub stack: StackId,
    pub weight: Weight,
}

/// Which chains an entry is charged for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Only the chains that were sampled in the entry, which make up its Self.
    Own,
    /// Also the chains that pass through the entry, which make up its Children.
    Through,
}

pub(super) struct Chains {
    /// Sorted by context, and then by lane.
    pub list: Vec<Chain>,
    pub reach: Reach,
    /// For each location, an index into `pairs`. Stacks are merged by frame and place together,
    /// because a place can be finer than a frame: under `--sort srcline`, one function has many.
    pub merged_as: Table<LocationId, FrameId>,
    /// The distinct pairs of frame and place. All places are `None` unless `reach` is
    /// [`Reach::Through`].
    pub pairs: Table<FrameId, (FrameId, Option<PlaceId>)>,
    /// One example location for each frame.
    pub locations: Table<FrameId, LocationId>,
    pub entries: EntryIndex,
}

impl Chains {
    /// Collects the rows for which `lane_of` returns a lane.
    pub fn new(
        profile: &Profile,
        query: &Query,
        key: FrameKey,
        reach: Reach,
        lane_of: impl Fn(&Row) -> Option<usize>,
    ) -> Result<Self> {
        if key == FrameKey::Address {
            profile.meta.omitted.check_addresses(None)?;
        }
        let mut classifier = Classifier::new(profile, query)?;
        let mut list = Vec::with_capacity(profile.rows.rows.len());
        for row in profile.rows.rows.iter().filter(|row| row.stack != StackId::EMPTY) {
            let Some(lane) = lane_of(row) else { continue };
            classifier.for_each_contribution(row, |classifier, sample| {
                list.extend(sample.context.map(|context| Chain {
                    context,
                    lane: lane as u32,
                    place: classifier.place(sample.location),
                    stack: row.stack,
                    weight: Weight { period: sample.period, samples: sample.count },
                }));
                Ok(())
            })?;
        }
        // The sort is stable, so neighbouring rows, which share most of their stacks, stay
        // together.
        list.sort_by_key(|chain| (chain.context, chain.lane));

        let FrameIds { of_location, locations } = FrameIds::new(&classifier, key);
        let mut pairs = Table::default();
        let pair = |(location, &frame): (LocationId, &FrameId)| {
            let place = if reach == Reach::Through { classifier.place(location) } else { None };
            pairs.intern((frame, place))
        };
        let merged_as = Vec::from_iter(of_location.iter().map(pair)).into();
        Ok(Self { list, reach, merged_as, pairs, locations, entries: classifier.into_index() })
    }

    /// Removes the innermost inlined frames, so each chain ends at the function that has its Self.
    pub fn drop_sampled_inline_frames(&mut self, tables: &Tables) {
        let is_inlined = |node: &StackNode| {
            tables.symbols[tables.locations[node.location].symbol].inlined
                && node.caller != StackId::EMPTY
        };
        for chain in &mut self.list {
            while is_inlined(&tables.stacks[chain.stack]) {
                chain.stack = tables.stacks[chain.stack].caller;
            }
        }
    }

    /// The chains that one entry is charged for.
    pub fn of_entry(&self, tables: &Tables, context: ContextId, place: PlaceId) -> Vec<Chain> {
        let mut passes = vec![false];
        if self.reach == Reach::Through {
            for node in &tables.stacks.items()[1..] {
                let (_, here) = self.pairs[self.merged_as[node.location]];
                passes.push(passes[node.caller.index()] || here == Some(place));
            }
        }
        let is_charged = |chain: &&Chain| {
            chain.context == context
                && (chain.place == Some(place) || passes.get(chain.stack.index()) == Some(&true))
        };
        self.list.iter().filter(is_charged).copied().collect()
    }
}
