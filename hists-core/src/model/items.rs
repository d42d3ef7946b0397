//! The items of a profile's [`Tables`](super::Tables): objects, functions, addresses, threads,
//! frames, labels and branches.

use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::ids::*;

/// perf's name for the kernel's image.
pub const KERNEL: &str = "[kernel.kallsyms]";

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
    /// The name of a function that has no symbol, and whose bounds come from the unwind tables. It
    /// is made of the object's name and the function's start, as in `libz.so.1+0x4a10`.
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
