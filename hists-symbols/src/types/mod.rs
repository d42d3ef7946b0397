//! Which data an instruction touches: the type, and the field within it.

mod access;
mod declarations;
mod fields;
mod model;

pub use access::{Access, Data, Direction, Landing, Target, Unknown};
pub use declarations::{Declarations, Prototype};
pub use model::{Kind, Member, Type, TypeId};
