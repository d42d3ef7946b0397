//! `--top-each`, which truncates every group of a sorted report but keeps all outermost groups.

use hists_core::report::Report;

pub fn apply(limit: u32, report: &mut Report) {
    let levels = report.levels();
    // A report without groups is one group.
    let first_cut = usize::from(levels.len() > 1);
    let mut longest = limit;
    for section in &mut report.sections {
        // For each level, the number of entries seen so far in the current group.
        let mut counts = vec![0; levels.len()];
        section.entries.retain(|entry| {
            let level = levels.partition_point(|&keys| keys < entry.values.len());
            counts[level] += 1;
            counts[level + 1..].fill(0);
            counts[first_cut..=level].iter().all(|&count| count <= limit)
        });
        longest = longest.max(if first_cut > 0 { counts[0] } else { 0 });
    }
    // Exports take their stacks from the rows, and use `top` to learn that entries were removed.
    report.layout.top.get_or_insert(longest);
}
