//! What is known of a recorded process at one moment.

use std::sync::Arc;

use super::address_space::{AddressSpace, Mapping};
use super::generated::GeneratedCode;

/// A process, between two changes of its mappings.
#[derive(Clone, Debug, Default)]
pub struct Process {
    pub space: AddressSpace,
    pub generated: GeneratedCode,
    /// The words of its command line, each ended by a NUL, if the recording has them.
    pub arguments: Option<Arc<[u8]>>,
    /// The process that forked it.
    pub parent: Option<i32>,
    /// The first code that the process mapped from a file since its last exec, which is its
    /// program.
    pub(super) program: Option<Mapping>,
    /// The address space before the last exec. As in perf, its mappings stay until others cover
    /// them.
    pub(super) before_exec: Option<AddressSpace>,
}
