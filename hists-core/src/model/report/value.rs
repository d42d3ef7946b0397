//! The value that a sort key has in an entry.

use crate::model::{Level, RunId, StrId};

/// One key's value in an entry. Two rows are in the same entry if their values are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The row has no value, or an unknown one.
    Missing,
    /// A name, never empty.
    Text(StrId),
    /// A processor, a time in nanoseconds, cycles, or one sample's part of a
    /// [`Key::Total`](super::Key::Total).
    Number(u64),
    /// Yes or no.
    Flag(bool),
    /// A run's label, represented by the first run that has that label.
    Run(RunId),
    /// A thread or a process.
    Task {
        /// Its number.
        id: i32,
        /// Its last name.
        name: StrId,
    },
    /// A function.
    Symbol {
        /// The privilege level.
        level: Level,
        /// Whether it is an inline frame.
        inlined: bool,
        /// Its object's short name. Empty across recordings, unless the object is a key too.
        object: StrId,
        /// Its name. In a diff, the empty name stands for all of an object's unresolved addresses.
        name: StrId,
        /// Its address. Zero across recordings, where a function is its name.
        start: u64,
        /// For [`Key::SymbolOffset`](super::Key::SymbolOffset), the offset within it.
        offset: u32,
    },
    /// An address that has no function.
    Address {
        /// The privilege level.
        level: Level,
        /// The address within its object.
        address: u64,
        /// For the ends of a branch, the location's bias.
        bias: u64,
    },
}
