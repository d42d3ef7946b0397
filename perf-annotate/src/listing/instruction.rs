//! One instruction of a listing, with its cost and its source line.

use std::sync::Arc;

use hists_core::listing::INLINED_IN;
use hists_symbols::disassemble::Decoded;

use crate::hits::{BranchCounts, Hits};

/// One instruction. Samples at any of its bytes count for it.
#[derive(Clone, Debug, Default)]
pub struct Instruction {
    pub code: Decoded,
    /// Its bytes. They are read only for `--asm-raw`.
    pub bytes: Vec<u8>,
    /// The cost under each of the listing's events.
    pub hits: Vec<Hits>,
    /// The positions of the direct jumps whose target is this instruction's first byte.
    pub jumps_in: Vec<usize>,
    /// The recorded branches whose source is this instruction.
    pub branches: BranchCounts,
    /// The block runs that include this instruction.
    pub runs: BlockRuns,
    /// The source line that the instruction was compiled from.
    pub source: Option<InstructionSource>,
    /// The data that it touches, as the key `typeoff` has it.
    pub data: Option<String>,
}

impl Instruction {
    /// The instruction's bytes in hexadecimal, in the order in which memory has them.
    pub fn encoding(&self) -> String {
        Vec::from_iter(self.bytes.iter().map(|byte| format!("{byte:02x}"))).join(" ")
    }

    /// The instruction's text on one line, without padding.
    pub fn text(&self) -> String {
        let Decoded { mnemonic, operands, comment, .. } = &self.code;
        match comment {
            Some(comment) => format!("{mnemonic} {operands} # {comment}"),
            None => format!("{mnemonic} {operands}").trim_end().to_owned(),
        }
    }
}

/// The sum of some block runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockRuns {
    pub(super) instructions: u128,
    pub(super) cycles: u128,
}

impl BlockRuns {
    /// Instructions per cycle, if there was any run.
    pub fn ipc(self) -> Option<f64> {
        (self.cycles > 0).then(|| self.instructions as f64 / self.cycles as f64)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
    }
}

/// The source line of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstructionSource {
    /// The line itself, then each call through which it was inlined. Never empty.
    pub frames: Vec<SourceLine>,
    /// The line's text, if its file was found.
    pub text: Option<Arc<str>>,
    /// Whether the file is newer than the binary, so that the text may be another line's.
    pub outdated: bool,
}

impl InstructionSource {
    /// The calls that inlined the line, innermost first, if any did.
    pub fn inlined(&self) -> Option<String> {
        let call = |pair: &[SourceLine]| {
            let function = pair[0].function.as_deref().unwrap_or("a function");
            format!("{function} at {}", pair[1].file_and_line())
        };
        let calls: Vec<String> = self.frames.windows(2).map(call).collect();
        (!calls.is_empty()).then(|| calls.join(INLINED_IN))
    }
}

/// A function, file and line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The demangled name of the function that the line is in.
    pub function: Option<Arc<str>>,
    /// The path that the file was compiled under.
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

impl SourceLine {
    /// `file.c:12`, without the folder.
    pub fn file_and_line(&self) -> String {
        let name = self.file.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("??");
        format!("{name}:{}", self.line.unwrap_or(0))
    }
}
