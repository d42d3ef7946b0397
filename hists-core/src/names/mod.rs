//! Function names as people read and type them.
//!
//! A C++ or Rust name can run to a thousand characters, nearly all of them template arguments. Its
//! *short name* has `…` in place of those: `std::vector<…>::push_back`. [`ShortNames`] makes such
//! names, and a [`NamePattern`] lets the user type one wherever a full name is expected. Streams
//! always carry the full names.

mod arguments;
mod chosen;
mod pattern;
mod short;

pub use arguments::{is_within_arguments, without_arguments};
pub use chosen::ChosenNames;
pub use pattern::{NamePattern, containing, elided_arguments_regex, regex_error};
pub use short::{ShortNames, shorten_names};

/// What stands for one or more arguments in a short name.
pub const ELLIPSIS: char = '…';
