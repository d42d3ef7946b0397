//! The arithmetic by which an entry's later sides are compared with its first.

pub(super) mod change;
pub(super) mod compare;
pub(super) mod interval;
