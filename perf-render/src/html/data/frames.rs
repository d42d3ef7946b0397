//! Groups locations into frames. Locations that the page cannot tell apart share one frame.

use hists_core::engine::call_graph::{FrameId, frame_label};
use hists_core::engine::{FrameKey, Membership};
use hists_core::model::{
    Id, LabelsId, Level, LocationId, ObjectId, ObjectKind, Profile, Row, StrId, SymbolId, Table,
};
use hists_core::own_code::is_own_code;
use hists_core::report::Value;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::cells::{CellId, Cells};
use super::functions::{Code, FunctionId, Functions, Origin, PageFunction};
use super::packed::Packed;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: FunctionId,
    /// The label in call trees: the function or, with `-g address` or `-g srcline`, a site in it.
    pub site: FunctionId,
    /// `None` if a filter rejects it.
    pub place: Option<CellId>,
    /// Set for a sampled address that differs from the top of its stack, as happens with inlining
    /// or a precise event. Such a frame receives the sample's Self, but is not shown as a call.
    pub off_stack: bool,
}

impl Frame {
    fn of(function: FunctionId) -> Self {
        Self { function, site: function, place: None, off_stack: false }
    }
}

/// Only the locations that were added have a frame.
pub struct Frames<'a> {
    pub functions: Functions<'a>,
    /// One frame for each root, then the gap, and then the frames of code.
    pub list: Vec<Frame>,
    /// The frame that stands for the omitted middle of a stack.
    pub gap: FrameId,
    profile: &'a Profile,
    key: FrameKey,
    /// Interns the frames of code, which follow the gap in `list`.
    of_code: Table<FrameId, Frame>,
    at_location: Vec<Option<FrameId>>,
    /// Whether code is the program's own, which does not depend on its address.
    is_own: FxHashMap<(ObjectId, SymbolId, Level, LabelsId), bool>,
}

impl<'a> Frames<'a> {
    /// `commands` gives the thread name of each root.
    pub fn new(profile: &'a Profile, key: FrameKey, commands: impl Iterator<Item = StrId>) -> Self {
        let mut functions = Functions::new(&profile.tables);
        let of_root = |name| {
            if name == StrId::EMPTY { PageFunction::None } else { PageFunction::Command(name) }
        };
        let first = commands.map(of_root).chain([PageFunction::Gap]);
        let list: Vec<Frame> = first.map(|it| Frame::of(functions.intern(it))).collect();
        let (gap, at_location) =
            (FrameId::at(list.len() - 1), vec![None; profile.tables.locations.len()]);
        let (of_code, is_own) = Default::default();
        Self { functions, list, gap, profile, key, of_code, at_location, is_own }
    }

    /// Returns the frame of `location`, which occurs in `row`, and adds the frame if it is new. The
    /// query of `membership` must have only keys of a location.
    #[inline]
    pub fn add(
        &mut self,
        location: LocationId,
        row: &Row,
        membership: &mut Membership<'_>,
        places: &mut Cells,
    ) -> FrameId {
        if let Some(known) = self.at_location[location.index()] {
            return known;
        }
        let code = self.code(location, membership);
        let function = self.functions.intern(PageFunction::Code(code));
        let site = match self.key {
            FrameKey::Function => function,
            key => {
                let label = frame_label(self.profile, location, key).into_owned();
                self.functions.intern(PageFunction::Site(code, label))
            }
        };
        let place = membership.values(&Row { location, ..*row }).map(|it| places.intern(it));
        let frame = self.intern(Frame { function, site, place, off_stack: false });
        *self.at_location[location.index()].insert(frame)
    }

    pub fn off_stack(&mut self, frame: FrameId) -> FrameId {
        self.intern(Frame { off_stack: true, ..self.list[frame.index()] })
    }

    fn intern(&mut self, frame: Frame) -> FrameId {
        let position = self.gap.index() + 1 + self.of_code.intern(frame).index();
        self.list.extend((position == self.list.len()).then_some(frame));
        FrameId::at(position)
    }

    #[inline]
    pub fn at(&self, location: LocationId) -> FrameId {
        self.at_location[location.index()].unwrap_or(self.gap)
    }

    #[inline]
    pub fn function_at(&self, location: LocationId) -> FunctionId {
        self.list[self.at(location).index()].function
    }

    fn code(&mut self, id: LocationId, membership: &Membership<'_>) -> Code {
        let location = &self.profile.tables.locations[id];
        let object = &self.profile.tables.objects[location.object];
        let origin = match (location.level, object.kind) {
            (Level::Kernel, _) => Origin::Kernel,
            (_, ObjectKind::Jit) => Origin::Jit,
            _ => Origin::User,
        };
        let function = (location.object, location.symbol, location.level, location.labels);
        let judge = || is_own_code(&self.profile.meta, &self.profile.tables, id);
        let is_own = *self.is_own.entry(function).or_insert_with(judge);
        // `membership` gives the names under which a diff matches functions between sides.
        match membership.symbol(id) {
            Value::Symbol { name, object, inlined, .. } => {
                Code { name, object, inlined, origin, is_own }
            }
            _ => Code { name: StrId::EMPTY, object: object.name, inlined: false, origin, is_own },
        }
    }

    pub fn pack(&self) -> serde_json::Value {
        let column = |field: fn(&Frame) -> u32| Packed::from_iter(self.list.iter().map(field));
        json!({
            "function": column(|frame| frame.function.0),
            "site": column(|frame| frame.site.0),
            "place": column(|frame| frame.place.map_or(0, |place| place.0 + 1)),
            "offStack": column(|frame| frame.off_stack.into()),
        })
    }
}
