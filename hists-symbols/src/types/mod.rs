//! Which data an instruction touches: the type, and the field within it.
//!
//! [`Binary::access_of_sample`](crate::Binary::access_of_sample) is the way in. The function around
//! the sample is decoded (`code`), its variables are read (`dwarf`), and pointers are followed from
//! the variables through the instructions (`flow`). Then the sample is charged to the instruction
//! that caused it (`charge`). Where any step leaves doubt, the answer is an [`Unknown`] that says
//! why.

mod access;
mod analysis;
mod charge;
mod code;
mod declarations;
mod dwarf;
mod fields;
mod flow;
mod function;
mod image;
mod layout;
mod links;
mod model;
mod program;
mod target_text;

pub use access::{Access, Data, Direction, Landing, Target, Unknown};
pub(crate) use analysis::{Analysed, Analyses};
pub use declarations::{Declarations, Prototype};
pub(crate) use dwarf::DebugTypes;
pub(crate) use image::Image;
pub use model::{Kind, Member, Type, TypeId};
