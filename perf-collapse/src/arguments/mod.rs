//! Parsers for the arguments of options.

pub mod condition;
pub mod name_list;
pub mod time_ranges;
