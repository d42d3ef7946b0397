//! Tells frames apart, once for each location.

use super::FrameKey;
use crate::engine::classify::{Classifier, PlaceId};
use crate::model::*;
use crate::report::{Cell, Key, Value};

typed_ids! {
    /// Names the locations that a call graph shows as one.
    FrameId;
    /// Names a frame together with its place, which can be finer.
    MarkId;
}

pub(super) struct Marks<'a> {
    pub classifier: Classifier<'a>,
    key: FrameKey,
    srcline: Option<ColumnId>,
    /// What each frame is known by, and one of its locations.
    frames: Table<FrameId, (Value, Value, u64)>,
    locations: Vec<LocationId>,
    marks: Table<MarkId, (FrameId, Option<PlaceId>)>,
    mark_of: Vec<Option<MarkId>>,
}

impl<'a> Marks<'a> {
    pub fn new(classifier: Classifier<'a>, key: FrameKey) -> Self {
        let profile = classifier.profile;
        Self {
            classifier,
            key,
            srcline: profile.meta.column_named("srcline"),
            frames: Table::default(),
            locations: Vec::new(),
            marks: Table::default(),
            mark_of: vec![None; profile.tables.locations.len()],
        }
    }

    #[inline]
    pub fn of(&mut self, id: LocationId) -> MarkId {
        self.mark_of[id.index()].unwrap_or_else(|| self.add(id))
    }

    #[inline(never)]
    fn add(&mut self, id: LocationId) -> MarkId {
        let (values, tables) = (&self.classifier.values, &self.classifier.profile.tables);
        let location = &tables.locations[id];
        let line = self.srcline.and_then(|column| tables.label(location.labels, column));
        let finer = match self.key {
            FrameKey::Function => 0,
            FrameKey::Address => location.address,
            FrameKey::SourceLine => line.unwrap_or_default().0.into(),
        };
        let frame =
            self.frames.intern((values.branch_end(id), values.of_location(Key::Dso, id), finer));
        self.locations.resize(self.frames.len(), id);
        let place =
            self.classifier.query.has_children().then(|| self.classifier.place(id)).flatten();
        *self.mark_of[id.index()].insert(self.marks.intern((frame, place)))
    }

    /// The place of each mark. Without Children there is none.
    pub fn places(&self) -> Table<MarkId, Option<PlaceId>> {
        Vec::from_iter(self.marks.items().iter().map(|&(_, place)| place)).into()
    }

    /// The frame of each mark, and a location for each frame. Frames are numbered in the order of
    /// their names, so that ties never depend on the input's.
    pub fn frames(&self) -> (Table<MarkId, FrameId>, Table<FrameId, LocationId>) {
        let profile = self.classifier.profile;
        let compare = |a: Value, b| Cell::new(profile, Key::Symbol, a).compare(b);
        let mut frames: Vec<(FrameId, _)> = self.frames.iter().collect();
        frames.sort_unstable_by(|(_, a), (_, b)| {
            compare(a.0, b.0).then_with(|| compare(a.1, b.1)).then(a.2.cmp(&b.2))
        });
        let (mut ranks, mut locations) = (vec![FrameId(0); frames.len()], Table::default());
        for (frame, _) in frames {
            ranks[frame.index()] = locations.push(self.locations[frame.index()]);
        }
        let ranked = self.marks.items().iter().map(|(frame, _)| ranks[frame.index()]);
        (Vec::from_iter(ranked).into(), locations)
    }
}
