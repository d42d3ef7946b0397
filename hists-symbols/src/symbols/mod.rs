//! Symbol tables, whichever kind of file they were read from.

pub mod folded;
pub mod names;
pub mod table;
