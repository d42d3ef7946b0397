//! The pieces of the data that an HTML or SVG file embeds.
//!
//! | File | Job |
//! |---|---|
//! | `stacks` | a section's rows, grouped by the root of their stacks |
//! | `functions`, `frames`, `cells`, `hues` | the labels, key values and colours that rows refer to |
//! | `tree`, `rows` | the merged stacks, cut to fit, and the rows in the tree's order |
//! | `threads` | the threads of rows, and the wakers of waits |
//! | `durations` | the histograms of how long waits and calls lasted |
//! | `data_types` | the layouts of types, and the fields that rows touched |
//! | `table`, `content`, `verdicts`, `explanations` | the command line's table and verdicts, which need no selection |
//! | `arrangement`, `formulas`, `stack_keys` | how the script orders a selection's entries, and finds their figures and keys |
//! | `instructions` | where rows and calls are in the listings |
//! | `command` | the command line that produces the report |
//! | `packed`, `strings` | the encoding of numbers and names |

mod arrangement;
mod cells;
pub mod command;
mod content;
mod data_types;
mod durations;
pub mod explanations;
mod formulas;
mod frames;
mod functions;
mod hues;
mod instructions;
mod packed;
pub mod rows;
pub mod stack_keys;
mod stacks;
mod strings;
mod table;
mod threads;
mod tree;
mod verdicts;

pub use self::functions::FunctionId;
pub use self::rows::RowDetail;
pub use self::stacks::Stacks;
pub use self::strings::Strings;
pub use self::table::PageTable;
pub use self::tree::PageTree;
pub use self::verdicts::TrendCode;
