//! Numbers the instructions of block runs, so that later stages can show IPC without binaries.

use std::sync::Arc;

use hists_core::model::{BlockRun, Branch, ObjectId, SymbolId, Tables};
use hists_symbols::{Architecture, Binary, LARGEST_FUNCTION};
use iced_x86::{Decoder, DecoderOptions, FlowControl};
use rustc_hash::FxHashMap;

/// The functions that branches were seen in, each decoded once.
#[derive(Default)]
pub struct Blocks {
    /// A function without code has an empty outline.
    outlines: FxHashMap<SymbolId, Outline>,
}

impl Blocks {
    /// Sets each branch's block run, which is the straight code that ran since the previous branch.
    /// `branches` are consecutive and newest first, so the oldest has no run.
    pub fn fill(
        &mut self,
        branches: &mut [Branch],
        tables: &Tables,
        binary: impl Fn(ObjectId) -> Option<Arc<Binary>>,
    ) {
        for older in 1..branches.len() {
            let (start, branch) = (tables.locations[branches[older].to], &mut branches[older - 1]);
            let end = tables.locations[branch.from];
            if branch.cycles == 0 || branch.aborted || start.symbol != end.symbol {
                continue;
            }
            let function = tables.symbols[end.symbol];
            let outline = self.outlines.entry(end.symbol).or_insert_with(|| {
                let binary = binary(end.object).filter(|_| function.size <= LARGEST_FUNCTION);
                let code = binary
                    .as_ref()
                    .and_then(|it| it.architecture().zip(it.code(function.start, function.size)));
                code.map(|(architecture, code)| Outline::new(architecture, code))
                    .unwrap_or_default()
            });
            let [from, to] = [start, end].map(|place| place.address.wrapping_sub(function.start));
            branch.block = outline.run(from, to);
        }
    }
}

/// Where a function's instructions start, and where straight code must end.
#[derive(Default)]
struct Outline {
    starts: Vec<u64>,
    /// The numbers of the instructions that always branch.
    exits: Vec<usize>,
}

impl Outline {
    fn new(architecture: Architecture, code: &[u8]) -> Self {
        let (mut outline, mut offset) = (Self::default(), 0);
        while let Some((length, always_branches)) = decode(architecture, &code[offset..]) {
            if always_branches {
                outline.exits.push(outline.starts.len());
            }
            outline.starts.push(offset as u64);
            offset += length;
        }
        outline
    }

    /// The run between two offsets. Hardware can drop a branch, and a run across such a gap would
    /// be false. It is recognised by going backwards, or past an instruction that always branches.
    fn run(&self, from: u64, to: u64) -> Option<BlockRun> {
        let first = self.starts.binary_search(&from).ok()?;
        let last = self.starts.binary_search(&to).ok()?;
        let exit = self.exits.get(self.exits.partition_point(|&exit| exit < first));
        (first <= last && exit.is_none_or(|&exit| exit >= last)).then_some(BlockRun {
            first: first as u32,
            last: last as u32,
            of: self.starts.len() as u32,
        })
    }
}

/// The length of the first instruction, and whether it always branches.
fn decode(architecture: Architecture, code: &[u8]) -> Option<(usize, bool)> {
    let bits = match architecture {
        Architecture::X86_64 => 64,
        Architecture::I386 => 32,
        Architecture::Aarch64 => {
            let word = u32::from_le_bytes(*code.first_chunk()?);
            let is_direct = word & 0x7c00_0000 == 0x1400_0000;
            let is_by_register = word & 0xfe00_0000 == 0xd600_0000;
            return Some((4, is_direct || is_by_register));
        }
        _ => return None,
    };
    code.first()?;
    let instruction = Decoder::new(bits, code, DecoderOptions::NONE).decode();
    let falls_through = matches!(
        instruction.flow_control(),
        FlowControl::Next | FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend
    );
    Some((if instruction.is_invalid() { 1 } else { instruction.len() }, !falls_through))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(outline: &Outline, from: u64, to: u64) -> Option<(u32, u32, u32)> {
        outline.run(from, to).map(|run| (run.first, run.last, run.of))
    }

    #[test]
    fn a_run_is_straight_code_between_instructions() {
        // xor, je, jmp, inc, ret
        let outline = Outline::new(Architecture::X86_64, b"\x31\xc0\x74\x02\xeb\xfa\xff\xc0\xc3");
        assert_eq!(run(&outline, 0, 4), Some((0, 2, 5)));
        assert_eq!(run(&outline, 8, 8), Some((4, 4, 5)));
        assert_eq!([(0, 8), (4, 2), (1, 4)].map(|(from, to)| run(&outline, from, to)), [None; 3]);
    }

    #[test]
    fn aarch64_runs_end_at_calls() {
        // cbz, bl, nop, ret
        let code = [0xb400_0041_u32, 0x9400_03fc, 0xd503_201f, 0xd65f_03c0].map(u32::to_le_bytes);
        let outline = Outline::new(Architecture::Aarch64, code.as_flattened());
        assert_eq!(run(&outline, 0, 4), Some((0, 1, 4)));
        assert_eq!(run(&outline, 8, 12), Some((2, 3, 4)));
        assert_eq!(run(&outline, 0, 12), None);
    }
}
