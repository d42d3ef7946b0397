//! `--total-cycles`, which replaces the rows with the basic blocks between recorded branches. A
//! block's period is the cycles spent in it, and its count is how often it ran.

use hists_core::model::*;
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use super::labels::{Labeller, source_line};

pub const KEYS: &str = "perf.avg_cycles,perf.block,perf.block_lines,dso";

/// A diff leaves out `perf.avg_cycles`. The mean differs between the sides, so as a key it would
/// put a block's two sides into different entries.
pub const KEYS_OF_DIFF: &str = "perf.block,perf.block_lines,dso";

/// Where a block starts, and the branch that ends it.
type Block = (LocationId, LocationId);

pub fn apply(profile: &mut Profile) -> Result<Vec<String>> {
    if !profile.meta.has_branch_stacks() {
        return Err(Error::usage(
            "--total-cycles needs branch stacks; record with `perf record -b`",
        ));
    }
    let mut rows: FxHashMap<(SeriesId, ThreadId, i32, u64, Block), usize> = FxHashMap::default();
    let (mut runs, mut blocks) = (Vec::<Row>::new(), Vec::<Block>::new());
    let (mut cycles, mut left_out) = (0_u128, 0_u128);
    for row in &profile.rows.rows {
        for [branch, older] in profile.tables.branches[row.branches].array_windows() {
            let period = row.count.checked_mul(branch.cycles.into()).ok_or_else(Error::overflow)?;
            cycles += u128::from(period);
            if branch.block.is_none() {
                left_out += u128::from(period);
                continue;
            }
            let (&Row { series, thread, cpu, time, .. }, block) = (row, (older.to, branch.from));
            let position = *rows.entry((series, thread, cpu, time, block)).or_insert_with(|| {
                blocks.push(block);
                runs.push(Row { series, thread, cpu, time, location: block.0, ..Row::default() });
                runs.len() - 1
            });
            let run = &mut runs[position];
            run.period = run.period.checked_add(period).ok_or_else(Error::overflow)?;
            // The count cannot overflow: each execution takes a cycle, and the period fits.
            run.count += row.count;
        }
    }
    label(&mut runs, &blocks, profile);
    profile.rows = Rows { rows: runs, measures: Vec::new() };
    for series in &mut profile.meta.series {
        (series.call_stacks, series.branch_stacks) = (false, false);
    }
    let share = 100.0 * left_out as f64 / cycles as f64;
    let warning = if cycles == 0 {
        Some(
            "no branch has a count of cycles; only some processors count them, such as Intel's \
              since Skylake"
                .to_owned(),
        )
    } else {
        (share >= 1.0).then(|| {
            format!(
                "{share:.1}% of the cycles are in no block, and are left out; blocks need the \
                 binaries that ran, and all kinds of branch (`perf record -j any`)"
            )
        })
    };
    Ok(Vec::from_iter(warning))
}

fn label(runs: &mut [Row], blocks: &[Block], profile: &mut Profile) {
    // Blocks with the same text become one entry, so they must share one mean.
    let tables = &profile.tables;
    let text = |&(start, end): &Block| {
        let (from, to) = (tables.locations[start], tables.locations[end]);
        let function = tables.symbols[from.symbol];
        let [first, last] = [from, to].map(|it| it.address.wrapping_sub(function.start));
        let lines = source_line(profile, start).zip(source_line(profile, end));
        let lines = lines.map(|(from, to)| format!("[{from} -> {to}]")).unwrap_or_default();
        let range = format!("{}+{first:#x} -> {last:#x}", tables.strings[function.name]);
        (range, lines, tables.objects[from.object].name)
    };
    let texts: Vec<_> = blocks.iter().map(text).collect();
    let mut sums = FxHashMap::<_, (f64, f64)>::default();
    for (run, text) in runs.iter().zip(&texts) {
        let sum = sums.entry((run.series, text)).or_default();
        *sum = (sum.0 + run.period as f64, sum.1 + run.count as f64);
    }
    let headings = [
        ("perf.avg_cycles", "Avg Cycles"),
        ("perf.block", "Block"),
        ("perf.block_lines", "[Program Block Range]"),
    ];
    let labeller = Labeller::new(headings, &mut profile.meta);
    profile.set_numeric(labeller.columns[0]);
    for (run, text @ (range, lines, _)) in runs.iter_mut().zip(&texts) {
        let (cycles, count) = sums[&(run.series, text)];
        let mean = format!("{:.1}", cycles / count);
        let numbers = [(0, Amount::of_real(cycles / count))];
        let labels = labeller.labels([&mean, range, lines], &numbers, &mut profile.tables);
        run.labels = profile.tables.labels.intern(labels);
    }
}
