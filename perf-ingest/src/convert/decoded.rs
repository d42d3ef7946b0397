//! The result of decoding one chunk.

use std::ops::Range;
use std::sync::Arc;

use hists_core::model::{LocationId, StackId};
use hists_core::stream::Fields;

use super::new_stacks::Gaps;
use super::sites::{Answers, PackedLocation, Region};
use crate::trust::{Faults, Truncation};

/// A thread, for as long as its name and its mappings stay the same.
#[derive(Clone)]
pub struct ThreadVersion {
    pub pid: i32,
    pub tid: i32,
    pub name: Option<Arc<str>>,
    pub moment: u64,
}

/// A decoded sample. Its addresses are in [`Decoded::sampled`] and [`Decoded::frames`].
#[derive(Clone, Copy)]
pub struct ParsedSample {
    /// The number of samples that have been merged into this one.
    pub count: u32,
    pub time: u64,
    pub period: u64,
    pub cpu: i32,
    pub region: Region,
    pub event: u16,
    /// A position in [`Decoded::threads`].
    pub thread_index: u16,
    /// How many outer frames the stack shares with its thread's last stack.
    pub kept: u16,
    /// How many inner frames are not shared. They are the next entries of [`Decoded::frames`].
    pub fresh: u16,
}

/// A sample whose stack lacks its outer frames.
#[derive(Clone, Copy)]
pub struct Cut {
    /// A position in [`Decoded::samples`].
    pub sample: usize,
    pub reason: Truncation,
    /// The frame that is at fault, if the reason names one.
    pub location: Option<LocationId>,
}

/// A sample that needs the slow path.
pub struct Extra {
    /// A position in [`Decoded::samples`].
    pub sample: usize,
    /// The offset of the sample's record in the chunk.
    pub offset: usize,
    /// The positions in [`Decoded::places`] of both ends of each branch, and then of the data
    /// addresses.
    pub places: Range<usize>,
    /// The bias of the mapping that holds the accessed cache line.
    pub line_bias: u64,
}

#[derive(Default)]
#[repr(align(128))] // Avoids false sharing between workers.
pub struct Decoded {
    pub samples: Vec<ParsedSample>,
    pub threads: Vec<ThreadVersion>,
    pub extras: Vec<Extra>,
    /// The samples' fields, by position in `samples`. The assembler's batch has declared their ids.
    pub fields: Fields,
    /// The location of each sample's own address.
    pub sampled: Answers,
    /// The locations of the fresh frames of all samples, with each sample's outermost frame first.
    pub frames: Answers,
    /// A buffer that is swapped with `frames` when false frames are dropped.
    pub spare_frames: Vec<PackedLocation>,
    /// In the order of their samples.
    pub cuts: Vec<Cut>,
    /// The positions in `samples` of the samples whose call chain skips a caller.
    pub skipping: Vec<usize>,
    /// Each sample's stack, as far as the tree has it. It stays empty if no sample has a stack.
    pub stacks: Vec<StackId>,
    /// The parts of those stacks that the tree lacks, until the third round adds them.
    pub gaps: Gaps,
    /// The locations of the branches and data addresses of `extras`.
    pub places: Answers,
    pub faults: Faults,
}

impl Decoded {
    /// Whether nothing refers to a sample by its position, so that samples can be merged.
    pub fn can_merge_samples(&self) -> bool {
        self.frames.found.is_empty() && self.extras.is_empty() && self.cuts.is_empty()
    }

    pub fn answers(&mut self) -> [&mut Answers; 3] {
        [&mut self.frames, &mut self.places, &mut self.sampled]
    }
}
