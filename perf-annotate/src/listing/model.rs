//! [`Listing`]: one function's instructions, and the sums over them.

use std::sync::Arc;

use hists_symbols::disassemble::Flow;

use super::instruction::{BlockRuns, Instruction, SourceLine};
use crate::functions::Function;
use crate::hits::{Event, Histogram, Hits, heat};

/// One function under the events of one table.
#[derive(Clone, Debug)]
pub struct Listing {
    pub function: Function,
    /// The short name of the function's object.
    pub object: String,
    /// The recorded path of the object.
    pub path: String,
    /// The build id of the object. Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// The position of the table in the report.
    pub section: usize,
    /// The columns of cost.
    pub events: Vec<Event>,
    /// The address that the function was linked for. `None` means that its code was not found.
    pub address: Option<u64>,
    /// The instructions in the order of their offsets. If the code was not found, each sampled
    /// offset gets an instruction without text.
    pub instructions: Vec<Instruction>,
    /// All block runs in the function.
    pub runs: BlockRuns,
    /// The source lines that have cost, the hottest first.
    pub hot_lines: Vec<HotLine>,
    /// Whether the instructions have been given their [`data`](Instruction::data).
    pub has_data_types: bool,
    /// Warnings about this listing, each with its remedy.
    pub notes: Vec<String>,
}

/// The cost of one source line.
#[derive(Clone, Debug)]
pub struct HotLine {
    pub frame: SourceLine,
    /// The line's text, if its file was found.
    pub text: Option<Arc<str>>,
    /// The line's cost under each of the listing's events.
    pub hits: Vec<Hits>,
    /// The position of the line's hottest instruction.
    pub hottest: usize,
}

impl Listing {
    /// The path of the function's object, or the object's name if it has no path.
    pub fn file(&self) -> &str {
        if self.path.is_empty() { &self.object } else { &self.path }
    }

    /// The position of the instruction that holds the byte at `offset`.
    pub fn holding(&self, offset: u64) -> Option<usize> {
        self.instructions.partition_point(|it| it.code.offset <= offset).checked_sub(1)
    }

    /// The position of the instruction that starts at `offset`.
    pub fn starting_at(&self, offset: u64) -> Option<usize> {
        self.holding(offset).filter(|&at| self.instructions[at].code.offset == offset)
    }

    /// The greatest share that an instruction has of the function's period under any event.
    pub fn heat(&self, instruction: &Instruction) -> f64 {
        heat(&self.events, instruction.hits.iter().copied())
    }

    /// Whether there is a cycle count anywhere.
    pub fn has_cycles(&self) -> bool {
        self.instructions.iter().any(|it| it.branches.mean_cycles().is_some())
    }

    /// Gives each instruction its part of the function's `bytes`. The line that stands for omitted
    /// code gets none, as it may cover megabytes.
    pub(super) fn add_bytes(&mut self, mut bytes: &[u8]) {
        for instruction in self.instructions.iter_mut().rev() {
            let own = bytes.split_off(instruction.code.offset as usize..);
            if !instruction.code.is_omitted() {
                instruction.bytes = own.unwrap_or_default().to_vec();
            }
        }
    }

    /// Gives each instruction its samples.
    pub(super) fn add_hits(&mut self, histogram: &Histogram) {
        for instruction in &mut self.instructions {
            instruction.hits = vec![Hits::default(); self.events.len()];
        }
        for (&(offset, column), &hits) in &histogram.hits {
            self.events[column].local.add(hits);
            if let Some(at) = self.holding(offset) {
                self.instructions[at].hits[column].add(hits);
            }
        }
    }

    /// Tells each jump target of its jumps, and marks the jumps that land inside an instruction.
    pub(super) fn mark_jumps(&mut self) {
        for jump in 0..self.instructions.len() {
            let Flow::Jump(target) = self.instructions[jump].code.flow else { continue };
            let Some(holder) = self.holding(target) else { continue };
            match self.instructions[holder].code.offset {
                _ if self.instructions[holder].code.is_omitted() => {}
                // As in perf, the jumps of a PLT stub's lazy binding mark nothing.
                start if start == target && self.function.name.ends_with("@plt") => {}
                start if start == target => self.instructions[holder].jumps_in.push(jump),
                start => {
                    let comment = format!("inside the instruction at {start:x}");
                    self.instructions[jump].code.comment = Some(comment);
                }
            }
        }
    }
}
