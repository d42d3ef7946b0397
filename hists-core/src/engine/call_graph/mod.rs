//! The call tree behind call graphs, flame graphs, folded stacks and the paths of a diff.
//!
//! A *chain* is one stack with its cost. Chains are merged once, frame by frame, into a tree that
//! is stored in preorder. `main;parse;lex`, `main;parse` and `main;emit` become:
//!
//! ```text
//! position  0     1     2      3    4
//! frame     root  main  parse  lex  emit
//! subtree   0..5  1..5  2..4   3..4 4..5
//! ```
//!
//! A subtree is then a range of positions, and its cost is a difference of two running sums.
//! Every view reads the tree in the same way: `first` gives the top branches, and `next` unfolds
//! one branch, so only what is shown is ever built. Each type below is built on the one above it.
//!
//! | Type | Adds | Used for |
//! |---|---|---|
//! | [`CallTree`] | merges any stacks by any frames | flame graphs, folded stacks |
//! | [`CallGraph`] | finds the branches of each entry | perf's call graphs |
//! | [`CallPaths`] | follows only callers or only callees, and compares sides | the browser, diffs |
//!
//! Costs are kept apart in *lanes*, which the builder of a tree chooses: one lane for each series,
//! say, or one for each run of a diff.

mod builder;
mod chains;
mod forest;
mod frame_ids;
mod graph;
mod lanes;
mod paths;
mod prefix_sums;
mod preorder;
mod tree;

pub use builder::{FlatTree, TreeBuilder};
pub use frame_ids::{FrameKey, frame_label, object_label};
pub use graph::CallGraph;
pub use paths::{CallPath, CallPaths, Direction, by_what_moved};
pub use prefix_sums::Weight;
pub use preorder::FrameId;
pub use tree::{CallOrder, CallTree, TreeBranch};
