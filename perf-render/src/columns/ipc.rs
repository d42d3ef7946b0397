//! Each function's instructions per cycle, from the basic blocks between recorded branches.

use std::collections::BTreeSet;

use hists_core::engine::Membership;
use hists_core::model::Profile;
use hists_core::report::{Entry, Key, Report, Section, Value, percent};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

#[derive(Default)]
struct BlockTotals {
    instructions: f64,
    cycles: f64,
    /// The indexes of the first and last instruction of each distinct block that ran.
    blocks: BTreeSet<(u32, u32)>,
    /// The number of instructions in the function.
    length: u32,
}

pub struct Ipc {
    /// The index of the function among an entry's key values.
    position: usize,
    /// IPC, and coverage in percent.
    functions: FxHashMap<Value, (f64, f64)>,
}

impl Ipc {
    pub fn new(profile: &Profile, report: &Report, section: &Section) -> Result<Self> {
        let is_function = |key: &Key| matches!(key, Key::Symbol | Key::SymbolFrom | Key::SymbolTo);
        let position = report.query.keys.iter().position(is_function).ok_or_else(|| {
            Error::usage("the field `ipc` needs the key `symbol`; add it to perf-collapse --sort")
        })?;
        if !profile.meta.has_branch_stacks() {
            return Err(Error::usage(
                "the field `ipc` needs branch stacks; record with `perf record -b`",
            ));
        }
        let names = Membership::new(profile, &report.query)?;
        let mut functions: FxHashMap<Value, BlockTotals> = FxHashMap::default();
        for row in profile.rows.rows.iter().filter(|row| row.series == section.series[0]) {
            for branch in
                profile.tables.branches[row.branches].iter().filter(|branch| branch.cycles > 0)
            {
                let Some(block) = branch.block else { continue };
                let function = functions.entry(names.symbol(branch.from)).or_default();
                function.instructions += f64::from(block.last - block.first + 1) * row.count as f64;
                function.cycles += f64::from(branch.cycles) * row.count as f64;
                function.blocks.insert((block.first, block.last));
                function.length = function.length.max(block.of);
            }
        }
        let figures = |(value, function): (Value, BlockTotals)| {
            let coverage = percent(covered(&function.blocks).into(), function.length.into());
            (value, (function.instructions / function.cycles.max(1.0), coverage))
        };
        Ok(Self { position, functions: functions.into_iter().map(figures).collect() })
    }

    /// The IPC of an entry's function, and its coverage in percent.
    pub fn of(&self, entry: &Entry) -> Option<(f64, f64)> {
        self.functions.get(entry.values.get(self.position)?).copied()
    }
}

/// How many instructions lie in at least one of `blocks`.
fn covered(blocks: &BTreeSet<(u32, u32)>) -> u32 {
    let add = |(count, next): (u32, u32), &(first, last): &(u32, u32)| {
        (count + (last + 1).saturating_sub(first.max(next)), next.max(last + 1))
    };
    blocks.iter().fold((0, 0), add).0
}
