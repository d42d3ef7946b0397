//! What the end-to-end tests share: a builder of perf.data files, and a folder in which to run
//! the real stages.
//!
//! ```no_run
//! use hists_tests::{Recording, Scratch};
//!
//! let scratch = Scratch::new();
//! scratch.record(&Recording::of_stacks(&[("main;parse", 30), ("main;libc.so`memcpy", 10)]));
//! let lines = scratch.stdout("perf-ingest --symfs=. perf.data | perf-collapse --json");
//! ```

mod page;
pub mod recording;
mod scratch;
mod tmux;

pub use page::{Page, Transcript};
pub use recording::{Branch, Event, Mapping, Recording, Sample};
pub use scratch::{Outcome, Scratch, example, project_root};
pub use tmux::{Capture, Tmux};
