//! A function's instructions with all that is known about them. It knows nothing of any screen.

mod annotator;
mod cycles;
mod lines;

pub use annotator::Annotator;
pub use cycles::BlockRuns;
pub use lines::{HotLine, Source, SourceLine};

use hists_symbols::disassemble::{Decoded, Flow};

use crate::costs::{BranchCounts, Event, Histogram, Hits};
use crate::functions::Function;
use crate::options::PercentType;

/// One function under the events of one table.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The function.
    pub function: Function,
    /// Its object's short name.
    pub object: String,
    /// Its object's recorded path.
    pub path: String,
    /// Its object's build id. Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// The position of the table in the report.
    pub section: usize,
    /// The columns of cost.
    pub events: Vec<Event>,
    /// The address that the function was linked for. `None` means that its code was not found.
    pub address: Option<u64>,
    /// In the order of their offsets. Without code there is a blank one for each sampled offset.
    pub instructions: Vec<Instruction>,
    /// All block runs in the function.
    pub runs: BlockRuns,
    /// The source lines that have cost, the hottest first.
    pub hot_lines: Vec<HotLine>,
    /// What is missing or doubtful, each with its remedy.
    pub notes: Vec<String>,
}

/// One instruction. It owns the samples in all bytes up to the next.
#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// Its offset and its text.
    pub code: Decoded,
    /// Its cost under each of the listing's events.
    pub hits: Vec<Hits>,
    /// The positions of the direct jumps that land exactly on it.
    pub jumps_in: Vec<usize>,
    /// The recorded branches that it took.
    pub branches: BranchCounts,
    /// The block runs that cover it.
    pub runs: BlockRuns,
    /// Where it came from.
    pub source: Option<Source>,
}

impl Instruction {
    /// Its text on one line, without padding.
    pub fn text(&self) -> String {
        let Decoded { mnemonic, operands, comment, .. } = &self.code;
        match comment {
            Some(comment) => format!("{mnemonic} {operands} # {comment}"),
            None => format!("{mnemonic} {operands}").trim_end().to_owned(),
        }
    }
}

impl Listing {
    /// Its object's path, or else that one's name.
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
        let shares = self.events.iter().zip(&instruction.hits);
        shares
            .map(|(event, &hits)| event.percent(hits, PercentType::LocalPeriod))
            .fold(0.0, f64::max)
    }

    /// Whether there is a cycle count anywhere.
    pub fn has_cycles(&self) -> bool {
        self.instructions.iter().any(|it| it.branches.mean_cycles().is_some())
    }

    /// Gives each instruction its samples.
    fn add_hits(&mut self, histogram: &Histogram) {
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
    fn mark_jumps(&mut self) {
        for jump in 0..self.instructions.len() {
            let Flow::Jump(target) = self.instructions[jump].code.flow else { continue };
            let Some(holder) = self.holding(target) else { continue };
            match self.instructions[holder].code.offset {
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
