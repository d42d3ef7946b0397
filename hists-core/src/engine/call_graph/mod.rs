//! The one call tree, from which come call graphs, flame graphs, folded stacks and a diff's paths.
//!
//! Stacks are merged once, by frame, into a tree in preorder. A subtree is then a range of
//! positions, and any part of its cost is a difference of running sums.
//!
//! | Layer | Files |
//! |---|---|
//! | any stacks, merged by any frames | `builder`, `forest`, `preorder`, `prefix_sums`, `tree` |
//! | divided among a query's entries | `frame_ids`, `chains`, `entry_tree` |
//! | as perf prints it | `graph` |
//! | as callers or callees, compared between sides | `paths`, `sides` |

mod builder;
mod chains;
mod entry_tree;
mod forest;
mod frame_ids;
mod graph;
mod paths;
mod prefix_sums;
mod preorder;
mod sides;
mod tree;

pub use frame_ids::FrameKey;
pub use graph::{CallGraph, CallNode};
pub use tree::CallOrder;

/// What only our own stages share. It is no promise.
pub mod calls {
    pub use super::builder::{FlatTree, TreeBuilder};
    pub use super::frame_ids::{frame_label, object_label};
    pub use super::paths::{CallPath, CallPaths, Direction, by_what_moved};
    pub use super::prefix_sums::Weight;
    pub use super::preorder::FrameId;
    pub use super::tree::{CallTree, TreeBranch};
}
