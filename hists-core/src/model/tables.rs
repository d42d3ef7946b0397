//! The things that rows refer to.
//!
//! Stacks form a tree, in which each node points to its caller. Stacks share their outer frames,
//! so a new one costs only the frames in which it differs, and a whole stack is one id.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::ids::*;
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

    /// A stack, and then each stack that is left as its frames return, but for the empty one.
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

    /// Whether a symbol has a name from its program. One that stands for a
    /// [stripped function](Symbol::stripped_name) has not.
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

    /// Records an object's origin, apart from the time that no stream carries.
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

/// An executable, a library or anything else that is mapped into memory. perf calls it a DSO.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object {
    /// What the `dso` key prints. Empty means unknown.
    pub name: StrId,
    /// The recorded path. For JIT code it is the perf map or the jitdump. For the kernel it is the
    /// vmlinux from which the symbols came, if there was one.
    pub path: StrId,
    /// The build id of the file that ran. Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// The recorded inode. Zero if it is unknown.
    pub inode: u64,
    /// How its addresses and its path are to be read.
    pub kind: ObjectKind,
}

/// The kinds of [`Object`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ObjectKind {
    /// An object without a file: anonymous memory, a BPF program, or a name from a script.
    #[default]
    Other,
    /// An executable or a library. Addresses are file offsets.
    File,
    /// The kernel proper. Addresses are virtual.
    Kernel,
    /// A kernel module. Addresses count from where it was loaded.
    Module,
    /// The vdso. Addresses count from its start.
    Vdso,
    /// Generated code. Addresses are virtual for a perf map, and file offsets for a jitdump.
    Jit,
}

/// A function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Its name, demangled unless the user asked otherwise.
    pub name: StrId,
    /// Its first address, in the terms of [`Location::address`]. Zero if it is inlined.
    pub start: u64,
    /// Its length in bytes. Zero if it is inlined, or known only by name.
    pub size: u64,
    /// Whether this is a function inlined into the next frame out.
    pub inlined: bool,
}

impl Symbol {
    /// The name of a function that has no symbol, and whose bounds come from the unwind tables. It is
    /// made of the object's name and the function's start, as in `libz.so.1+0x4a10`.
    pub fn stripped_name(object: &str, start: u64) -> String {
        format!("{object}+{start:#x}")
    }
}

/// The privilege level at which code ran.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// User space.
    #[default]
    User,
    /// The kernel.
    Kernel,
    /// The hypervisor, or a level that was not recorded.
    Hypervisor,
    /// A virtual machine. Such samples count in totals, but have no entry.
    Guest,
}

impl Level {
    /// The character between the brackets in `[.] main`.
    pub fn marker(self) -> char {
        match self {
            Self::User => '.',
            Self::Kernel => 'k',
            Self::Hypervisor => 'H',
            Self::Guest => 'g',
        }
    }
}

/// A code address and what is known about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The object that holds the address.
    pub object: ObjectId,
    /// The function that holds it. Each inline frame is a location of its own.
    pub symbol: SymbolId,
    /// The address within the object: see [`ObjectKind`].
    pub address: u64,
    /// What to add to `address`, wrapping, to get the virtual address. It is set only on stack
    /// frames and branch ends that have no symbol, as perf tells those apart by virtual address.
    pub bias: u64,
    /// The privilege level.
    pub level: Level,
    /// Key columns of the location, such as `srcline`.
    pub labels: LabelsId,
}

impl Location {
    /// The address in the process if `bias` is set, and otherwise the address within the object.
    pub fn virtual_address(&self) -> u64 {
        self.address.wrapping_add(self.bias)
    }
}

/// A thread, under the name that it had when it was sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    /// Its run. `None` once runs were merged without [`Detail::runs`](super::Detail::runs).
    pub run: Option<RunId>,
    /// The process id, or -1.
    pub pid: i32,
    /// The thread id, or -1.
    pub tid: i32,
    /// Its name, such as `app`, or `:123` if it had none. Empty means unknown.
    pub comm: StrId,
}

/// One frame of a call stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StackNode {
    /// The rest of the stack. It is always a smaller id than this node's.
    pub caller: StackId,
    /// The frame's address.
    pub location: LocationId,
}

/// The value of one key column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    /// The column.
    pub column: ColumnId,
    /// The text that it prints.
    pub value: StrId,
    /// The number that the text stands for, such as 4096 for the page size `4K`, or 12 for the
    /// source line `main.c:12`. Filters and weights use it if the column's type is numeric.
    pub number: Option<Amount>,
}

impl Label {
    /// A label without a number.
    pub fn text(column: ColumnId, value: StrId) -> Self {
        Self { column, value, number: None }
    }

    /// A label that prints its number in decimal.
    pub fn whole(column: ColumnId, number: u64, tables: &mut Tables) -> Self {
        Self {
            column,
            value: tables.strings.intern(number.to_string()),
            number: Some(number.into()),
        }
    }
}

/// A taken branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    /// The branch instruction.
    pub from: LocationId,
    /// Its target.
    pub to: LocationId,
    /// Cycles since the previous taken branch. Zero if they were not counted.
    pub cycles: u16,
    /// Whether it was mispredicted. `None` if the hardware does not say.
    pub mispredicted: Option<bool>,
    /// Whether it was inside a hardware transaction.
    pub in_transaction: bool,
    /// Whether it aborted a hardware transaction.
    pub aborted: bool,
    /// The straight-line code that ran before the branch, if it is known.
    pub block: Option<BlockRun>,
}

/// The instructions from one taken branch's target to the next taken branch, numbered from the
/// start of their function. With these, IPC can be shown on a machine without the binaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockRun {
    /// The first instruction.
    pub first: u32,
    /// The last instruction, which is the branch.
    pub last: u32,
    /// How many instructions the function has.
    pub of: u32,
}
