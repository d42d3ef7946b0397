//! The stage that samples programs through `perf_event_open`, and writes perf's pipe format.
//!
//! It neither unwinds nor names. It adds only what a live process can tell and the kernel's records
//! do not: the mappings and threads that were there already, command lines, time in the kernel that
//! may not be sampled, and the stacks of waits. It also has language runtimes name their functions.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod call_graph;
mod capture;
mod command_lines;
pub mod events;
mod format;
mod kernel;
mod kernel_time;
mod lacking;
mod options;
mod plan;
mod reader;
mod record;
mod runtimes;
mod signals;
mod stopper;
mod target;
mod waits;

use std::io::{self, IsTerminal};

use hists_core::stage::{Output, Stored};
use hists_core::ui::Ui;
use hists_core::{Error, Result};

pub use crate::call_graph::CallGraph;
pub use crate::capture::{Capture, Outcome};
pub use crate::kernel::rights::may_sample_kernel;
pub use crate::lacking::Lacking;
pub use crate::options::{Options, WaitBudget};
pub use crate::runtimes::{Recorded, RuntimeSupport};
pub use crate::signals::is_terminated;
pub use crate::stopper::Stopper;
pub use crate::target::procfs::descendants;

/// Does what the command line says.
pub fn run(mut options: Options, ui: Ui) -> Result<()> {
    options.ui = ui;
    let path = options.output.get_or_insert("-".into()).clone();
    options.check()?;
    if path.as_os_str() == "-" && io::stdout().is_terminal() {
        return Err(Error::usage(
            "a recording cannot go to a terminal; pipe it to perf-ingest, or use `perf-hists \
             record`",
        ));
    }
    let mut output = Output::open(Some(&path), Some(Stored::Recording))?;
    output.make_private();
    let outcome = Capture::start(&options)?.run(&mut output)?;
    output.finish_and_keep_earlier()?;
    outcome.into_result()
}
