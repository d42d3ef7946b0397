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
use super::instructions::{CodePosition, Instructions};
use super::packed::Packed;
use super::strings::Strings;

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
    /// The name of the frame's object. The function does not have it if recordings are joined by
    /// function name alone.
    object: StrId,
    /// The listing of its function, and its instruction there if it is a call.
    listing: u32,
    call: u32,
    /// Its source line, if the page judges lines.
    line: CellId,
    /// Under the key `caller`, where each address without a function is a value of its own.
    pub unresolved_caller: Option<LocationId>,
}

/// What tells frames apart, besides their function and their place.
pub struct FrameDetail<'a> {
    pub key: FrameKey,
    pub instructions: Instructions<'a>,
    /// The values of `srcline`, in a diff whose page judges lines.
    pub lines: Option<Cells>,
    pub has_caller_key: bool,
}

impl Frame {
    fn of(function: FunctionId) -> Self {
        Self {
            function,
            site: function,
            place: None,
            off_stack: false,
            object: StrId::EMPTY,
            listing: 0,
            call: 0,
            line: CellId::TOP,
            unresolved_caller: None,
        }
    }
}

/// Only the locations that were added have a frame.
pub struct Frames<'a> {
    pub functions: Functions<'a>,
    /// One frame for each root, then the gap, and then the frames of code.
    pub list: Vec<Frame>,
    /// The frame that stands for the omitted middle of a stack.
    pub gap: FrameId,
    pub detail: FrameDetail<'a>,
    profile: &'a Profile,
    /// Interns the frames of code, which follow the gap in `list`.
    of_code: Table<FrameId, Frame>,
    /// A location that was not added has the gap.
    at_location: Vec<FrameId>,
    /// Whether code is the program's own, which does not depend on its address.
    is_own: FxHashMap<(ObjectId, SymbolId, Level, LabelsId), bool>,
}

impl<'a> Frames<'a> {
    /// `commands` gives the thread name of each root.
    pub fn new(
        profile: &'a Profile,
        detail: FrameDetail<'a>,
        commands: impl Iterator<Item = StrId>,
    ) -> Self {
        let mut functions = Functions::new(&profile.tables);
        let of_root = |name| {
            if name == StrId::EMPTY { PageFunction::None } else { PageFunction::Command(name) }
        };
        let first = commands.map(of_root).chain([PageFunction::Gap]);
        let list: Vec<Frame> = first.map(|it| Frame::of(functions.intern(it))).collect();
        let gap = FrameId::at(list.len() - 1);
        let at_location = vec![gap; profile.tables.locations.len()];
        let (of_code, is_own) = Default::default();
        Self { functions, list, gap, profile, detail, of_code, at_location, is_own }
    }

    /// Gives `location` its frame, which is added if it is new. The query of `membership` must have
    /// only keys of a location.
    pub fn add(
        &mut self,
        location: LocationId,
        membership: &mut Membership<'_>,
        places: &mut Cells,
    ) {
        let code = self.code(location, membership);
        let function = self.functions.intern(PageFunction::Code(code));
        let site = match self.detail.key {
            FrameKey::Function => function,
            key => {
                let label = frame_label(self.profile, location, key).into_owned();
                self.functions.intern(PageFunction::Site(code, label))
            }
        };
        let place =
            membership.values(&Row { location, ..Row::default() }).map(|it| places.intern(it));
        let CodePosition { listing, instruction: call } =
            self.detail.instructions.call_at(location);
        let line = self.detail.lines.as_mut().map_or(CellId::TOP, |lines| {
            let value = membership.of_location(lines.keys[0], location);
            lines.intern(Some(value).filter(|&value| value != Value::Missing))
        });
        let is_unresolved = self.detail.has_caller_key && code.name == StrId::EMPTY;
        let unresolved_caller = is_unresolved.then_some(location);
        let tables = &self.profile.tables;
        let object = tables.objects[tables.locations[location].object].name;
        let frame = Frame {
            site,
            place,
            object,
            listing,
            call,
            line,
            unresolved_caller,
            ..Frame::of(function)
        };
        self.at_location[location.index()] = self.intern(frame);
    }

    /// The extra frame that receives Self when the `sampled` frame differs from the `top` of its
    /// stack. `None` if they are the same.
    pub fn off_stack(&mut self, top: FrameId, sampled: FrameId) -> Option<FrameId> {
        let [top, sampled] = [top, sampled].map(|it| Frame { call: 0, ..self.list[it.index()] });
        (top != sampled).then(|| self.intern(Frame { off_stack: true, ..sampled }))
    }

    fn intern(&mut self, frame: Frame) -> FrameId {
        let position = self.gap.index() + 1 + self.of_code.intern(frame).index();
        self.list.extend((position == self.list.len()).then_some(frame));
        FrameId::at(position)
    }

    #[inline]
    pub fn at(&self, location: LocationId) -> FrameId {
        self.at_location[location.index()]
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
            Value::Symbol { name, object, inlined, start, .. } => Code {
                name,
                object,
                start: if inlined { 0 } else { start },
                inlined,
                origin,
                is_own,
            },
            _ => {
                let (name, object) = (StrId::EMPTY, object.name);
                Code { name, object, start: 0, inlined: false, origin, is_own }
            }
        }
    }

    pub fn pack(&self, strings: &mut Strings) -> serde_json::Value {
        let column = |field: fn(&Frame) -> u32| Packed::from_iter(self.list.iter().map(field));
        let object = |frame: &Frame| strings.add(&self.profile.tables.strings[frame.object]);
        json!({
            "object": Packed::from_iter(self.list.iter().map(object)),
            "function": column(|frame| frame.function.0),
            "site": column(|frame| frame.site.0),
            "place": column(|frame| frame.place.map_or(0, |place| place.0 + 1)),
            "offStack": column(|frame| frame.off_stack.into()),
            "listing": column(|frame| frame.listing),
            "call": column(|frame| frame.call),
            "line": column(|frame| frame.line.0),
        })
    }
}
