//! The things that rows refer to.
//!
//! Stacks form a tree, in which each node points to its caller. Stacks share their outer frames,
//! so a new one costs only the frames in which it differs, and a whole stack is one id.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ids::*;
use super::items::*;
use super::{Amount, Attachments, CodeSegment, DroppedRows, Origin, Table};

/// Everything that an id can stand for. Items refer only to items added before them, and need
/// not be unique. Every table but `threads` starts with the item for "none".
#[derive(Clone, Debug)]
pub struct Tables {
    /// Names and paths. Always intern them: keys compare strings by id, so this is the one table
    /// whose items must be unique.
    pub strings: Table<StrId, String>,
    /// Executables, libraries, the kernel, JIT regions.
    pub objects: Table<ObjectId, Object>,
    /// Functions.
    pub symbols: Table<SymbolId, Symbol>,
    /// Values of key columns, each list in the order of its column ids.
    pub labels: Table<LabelsId, Vec<Label>>,
    /// Code addresses.
    pub locations: Table<LocationId, Location>,
    /// Threads, once for each name that they had.
    pub threads: Table<ThreadId, Thread>,
    /// The tree of call stacks.
    pub stacks: Table<StackId, StackNode>,
    /// Branch stacks, newest branch first.
    pub branches: Table<BranchesId, Vec<Branch>>,
    /// The last name of each thread id, which the keys `pid`, `tid` and `tgid` print. It is
    /// separate from `threads` because it is known only when the recording ends.
    pub last_names: BTreeMap<(RunId, i32), StrId>,
    /// The executable segments of files, by build id in hex or, without one, by path. See
    /// [`segments_of`](Self::segments_of).
    pub code_segments: BTreeMap<String, Vec<CodeSegment>>,
    /// How many bytes of each path were mapped as code, for the key `dso_size`.
    pub mapped_sizes: BTreeMap<String, u64>,
    /// Names whose functions count as one within each object, wherever they start.
    pub joined_functions: BTreeSet<String>,
    /// A hash of each line of a source file, by the name of that version of the file. See
    /// [`line_hashes`](crate::source::line_hashes).
    pub line_hashes: BTreeMap<String, Arc<[u32]>>,
    /// The processes through which objects were read. See [`origin_of`](Self::origin_of).
    pub origins: BTreeMap<String, Origin>,
    /// The paths of the archives from which objects were read. Like an origin, a path is only a
    /// hint to later stages, which verify any file that they find through it.
    pub archives: BTreeSet<String>,
    /// What [`shorten_names`](crate::names::shorten_names) has chosen to print in place of function
    /// names. No stream carries this.
    pub short_names: Arc<FxHashMap<StrId, String>>,
    /// The rows that filters have removed, and that the totals still count.
    pub dropped: Option<DroppedRows>,
    /// Opaque data, such as listings.
    pub attachments: Attachments,
}

impl Default for Tables {
    fn default() -> Self {
        Self {
            strings: vec![String::new()].into(),
            objects: vec![Object::default()].into(),
            symbols: vec![Symbol::default()].into(),
            labels: vec![Vec::new()].into(),
            locations: vec![Location::default()].into(),
            threads: Table::default(),
            // The empty stack gets an impossible caller. Otherwise it would equal the node for an
            // unknown outermost frame, and interning that frame would return the empty stack.
            stacks: vec![StackNode { caller: StackId(u32::MAX), ..StackNode::default() }].into(),
            branches: vec![Vec::new()].into(),
            last_names: BTreeMap::new(),
            code_segments: BTreeMap::new(),
            mapped_sizes: BTreeMap::new(),
            joined_functions: BTreeSet::new(),
            line_hashes: BTreeMap::new(),
            origins: BTreeMap::new(),
            archives: BTreeSet::new(),
            short_names: Arc::default(),
            dropped: None,
            attachments: Attachments::default(),
        }
    }
}

impl Tables {
    /// The frames of a stack, innermost first.
    pub fn frames(&self, mut stack: StackId) -> impl Iterator<Item = LocationId> {
        std::iter::from_fn(move || {
            let node = (stack != StackId::EMPTY).then(|| self.stacks[stack])?;
            stack = node.caller;
            Some(node.location)
        })
    }

    /// A stack, then its caller's stack, and so on out to the outermost frame. The empty stack is
    /// left out.
    pub fn unwound(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        std::iter::successors(Some(stack), |&it| {
            (it != StackId::EMPTY).then(|| self.stacks[it].caller)
        })
        .take_while(|&it| it != StackId::EMPTY)
    }

    /// The innermost frame of a stack that is not inlined. Self belongs to such a frame.
    pub fn real_frame(&self, stack: StackId) -> Option<LocationId> {
        self.frames(stack).find(|&frame| !self.symbols[self.locations[frame].symbol].inlined)
    }

    /// Interns a stack from its frames, outermost first.
    pub fn intern_stack(&mut self, frames: impl IntoIterator<Item = LocationId>) -> StackId {
        frames.into_iter().fold(StackId::EMPTY, |caller, frame| self.intern_frame(caller, frame))
    }

    /// Interns the stack that has `location` inside `caller`.
    pub fn intern_frame(&mut self, caller: StackId, location: LocationId) -> StackId {
        self.stacks.intern(StackNode { caller, location })
    }

    /// The text that `labels` gives to `column`.
    pub fn label(&self, labels: LabelsId, column: ColumnId) -> Option<StrId> {
        self.labels[labels].iter().find(|label| label.column == column).map(|label| label.value)
    }

    /// The number that `labels` gives to `column`.
    #[inline]
    pub fn label_number(&self, labels: LabelsId, column: ColumnId) -> Option<Amount> {
        self.labels[labels].iter().find(|label| label.column == column)?.number
    }

    /// The labels of both lists, which must have no column in common.
    pub fn join_labels(&mut self, one: LabelsId, other: LabelsId) -> LabelsId {
        let mut labels = [&self.labels[one][..], &self.labels[other][..]].concat();
        labels.sort_unstable();
        self.labels.intern(labels)
    }

    /// What a call graph calls a frame: its function, or else its virtual address.
    pub fn frame_name(&self, location: LocationId) -> Cow<'_, str> {
        let location = &self.locations[location];
        let symbol = &self.symbols[location.symbol];
        match (location.symbol, location.virtual_address()) {
            (SymbolId::NONE, 0) => "0".into(),
            (SymbolId::NONE, address) => format!("{address:#x}").into(),
            _ if symbol.inlined => format!("{} (inlined)", self.shown_name(symbol.name)).into(),
            _ => self.shown_name(symbol.name).into(),
        }
    }

    /// What to print for a name: a function's short name if there is one, or else the text itself.
    #[inline]
    pub fn shown_name(&self, name: StrId) -> &str {
        self.short_names.get(&name).unwrap_or_else(|| &self.strings[name])
    }

    /// Whether a symbol has a name from its program. The name that is made up for a
    /// [stripped function](Symbol::stripped_name) does not count.
    pub fn has_name(&self, symbol: SymbolId) -> bool {
        let Symbol { name, start, size, .. } = self.symbols[symbol];
        let name = &self.strings[name];
        let is_stripped =
            || size > 0 && name.contains('+') && name.ends_with(&Symbol::stripped_name("", start));
        symbol != SymbolId::NONE && !is_stripped()
    }

    /// An object's short name, or `[unknown]`.
    pub fn object_name(&self, object: ObjectId) -> &str {
        match self.objects[object].name {
            StrId::EMPTY => "[unknown]",
            name => &self.strings[name],
        }
    }

    /// The executable segments of an object, if they are known.
    pub fn segments_of(&self, object: ObjectId) -> &[CodeSegment] {
        self.code_segments.get(&self.segments_key(object)).map_or(&[], Vec::as_slice)
    }

    /// Records the executable segments of an object, unless there are none.
    pub fn set_segments(&mut self, object: ObjectId, segments: Vec<CodeSegment>) {
        if !segments.is_empty() {
            self.code_segments.insert(self.segments_key(object), segments);
        }
    }

    fn segments_key(&self, object: ObjectId) -> String {
        match &self.objects[object] {
            object if object.build_id.is_empty() => self.strings[object.path].clone(),
            object => hex::encode(&object.build_id),
        }
    }

    /// The processes through which an object was read, or an empty origin if it was simply found at
    /// its recorded path.
    pub fn origin_of(&self, object: ObjectId) -> Origin {
        self.origins.get(&self.origin_key(object)).cloned().unwrap_or_default()
    }

    /// Records an object's origin, without `first_mapped`, which no stream carries.
    pub fn set_origin(&mut self, object: ObjectId, origin: Origin) {
        self.origins.insert(self.origin_key(object), Origin { first_mapped: 0, ..origin });
    }

    /// Ids change from stage to stage, so the key is made of the build id, the inode and the path.
    fn origin_key(&self, object: ObjectId) -> String {
        let Object { build_id, inode, path, .. } = &self.objects[object];
        format!("{} {inode} {}", hex::encode(build_id), self.strings[*path])
    }

    /// Copies the parts of `other` that refer to things by name and not by id. Where both have the
    /// same name, this one's value stays.
    pub fn merge_named(&mut self, other: &Self) {
        fn add_missing<T: Clone>(to: &mut BTreeMap<String, T>, from: &BTreeMap<String, T>) {
            for (name, value) in from {
                to.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        add_missing(&mut self.code_segments, &other.code_segments);
        add_missing(&mut self.mapped_sizes, &other.mapped_sizes);
        add_missing(&mut self.line_hashes, &other.line_hashes);
        add_missing(&mut self.origins, &other.origins);
        self.archives.extend(other.archives.iter().cloned());
        self.joined_functions.extend(other.joined_functions.iter().cloned());
        self.dropped = self.dropped.take().or_else(|| other.dropped.clone());
        self.attachments.merge(&other.attachments);
    }
}

impl Label {
    /// A label that prints its number in decimal.
    pub fn whole(column: ColumnId, number: u64, tables: &mut Tables) -> Self {
        Self {
            column,
            value: tables.strings.intern(number.to_string()),
            number: Some(number.into()),
        }
    }
}
