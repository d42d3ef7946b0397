//! A function's instructions with their cost, branches and source lines. `annotator` makes a
//! listing, with the help of `cycles` and `lines`, and `sheet` lays it out.

mod annotator;
mod cycles;
mod instruction;
mod lines;
mod model;
mod sheet;

pub use annotator::Annotator;
pub use instruction::{Instruction, InstructionSource, SourceLine};
pub use model::{HotLine, Listing};
pub use sheet::{ListingSheet, instruction_text, source_text};
