//! Diffs: perf diff's numbers, and the change that knows noise.

use hists_core::engine::{arrange, collapse};
use hists_core::model::*;
use hists_core::report::{Key, Method, Query, Section};
use hists_tests::Scratch;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::profiles::{rows, table};

fn sides() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "old",
        rows(&["x main;parse 500", "x main;hash.isra.0 300", "x main;gone 150", "x main;same 50"]),
    );
    scratch.write(
        "new",
        rows(&["y main;parse 600", "y main;hash 1100", "y main;fresh 200", "y main;same 100"]),
    );
    scratch
}

#[test]
fn methods_give_perf_diffs_numbers_in_its_order() {
    let diff = |sort: &str| {
        table(&sides(), "--diff old new -s sym", sort, "").join(" | ").replace("[.] ", "")
    };
    assert_eq!(
        diff(""),
        "30.00% +25.00% hash | 50.00% -20.00% parse | +10.00% fresh | 5.00% +0.00% same | 15.00% gone"
    );
    assert_eq!(
        diff("-c delta"),
        "30.00% +25.00% hash | +10.00% fresh | 5.00% +0.00% same | 50.00% -20.00% parse | 15.00% gone"
    );
    assert_eq!(
        diff("-c ratio"),
        "30.00% 3.666667 hash | 5.00% 2.000000 same | 50.00% 1.200000 parse | N/A fresh | 15.00% gone"
    );
    assert_eq!(diff("-c wdiff:2,1 -b"), "30.00% 500 hash | 5.00% 0 same | 50.00% -400 parse");
    assert_eq!(
        diff("-o baseline --top 3"),
        "50.00% -20.00% parse | 30.00% +25.00% hash | 15.00% gone"
    );
}

#[test]
fn three_sides_have_perfs_layout() {
    let text = sides()
        .stdout("perf-collapse --diff old new old | perf-sort -c ratio --top 1 | perf-render");
    let expected = "\
# Event 'cycles'
#
# Data files:
#  [0] old (Baseline)
#  [1] new \n\
#  [2] old \n\
#
# Baseline/0         Ratio/1         Ratio/2  Shared Object  Symbol  \n\
# ..........  ..............  ..............  .............  ........
#
      30.00%        3.666667        1.000000  app            [.] hash\n";
    assert_eq!(text, expected);
}

#[test]
fn children_and_groups_are_compared_too() {
    let lines = table(
        &sides(),
        "--diff old new --children",
        "-c ratio --group-by dso --order-by baseline --top 2",
        "",
    );
    assert_eq!(
        lines,
        ["100.00% 2.000000 app", "100.00% 2.000000 [.] main", "50.00% 1.200000 [.] parse"]
    );
    assert_eq!(
        table(&sides(), "--diff old new", "-H --top 1", ""),
        ["100.00% +0.00% app", "30.00% +25.00% [.] hash"]
    );
}

#[test]
fn the_gate_names_what_is_slower_and_still_prints() {
    let scratch = Scratch::new();
    let run = |hash: u64, more: &[&str]| {
        let hash = format!("x hash {hash} \"count\":{hash}");
        rows(&[&[r#"x parse 9000 "count":9000"#, hash.as_str()], more].concat())
    };
    scratch
        .write("old", run(1000, &[]))
        .write("noise", run(1040, &[]))
        .write("slow", run(1500, &[]));
    scratch
        .write("added", run(1000, &[r#"x log 400 "count":400"#]))
        .write("speck", run(1000, &[r#"x log 60 "count":60"#]));
    let gate = |new: &str| {
        scratch.run(&format!(
            "perf-collapse --diff old {new} | perf-sort -c change | perf-render --max-regression 10"
        ))
    };
    assert!(!gate("noise").succeeds().stdout.contains("slower"));
    gate("speck").succeeds();
    gate("added").exits(3).says("log is slower in added: cycles new");
    let slow = gate("slow").exits(3).says("hash is slower in slow: cycles +50.0% (+3");
    let verdicts: Vec<_> = slow.stdout.lines().filter(|line| line.contains("[.]")).collect();
    assert!(
        verdicts[0].contains("slower")
            && verdicts[1].contains("+0.0%")
            && verdicts[1].contains("noise"),
        "{verdicts:?}"
    );
    scratch
        .run("perf-collapse --diff old slow | perf-sort | perf-render --max-regression 1")
        .exits(2)
        .says("--compute change");
    scratch.run("perf-collapse --diff old slow --cpu 9 | perf-sort -c change | perf-render --max-regression 1").exits(1);
}

fn normal(random: &mut TestRng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

/// Compares runs of 10,000 samples: a tenth in function 0, and the rest in 100 more, from hot to
/// cold. Beyond the error of sampling, each run and each function in it varies by 2%.
fn simulate(random: &mut TestRng, runs: u32, slowdown: f64) -> Section {
    let mut profile = Profile::default();
    let Profile { meta, tables, rows, .. } = &mut profile;
    meta.sides = vec!["old".into(), "new".into()];
    meta.series = [0, 1].map(|side| Series { side, ..Series::default() }).into();
    let harmonic: f64 = (1..=100).map(|rank| 1.0 / f64::from(rank)).sum();
    for run in 0..2 * runs {
        let (side, speed) = (run / runs, 1.0 + 0.02 * normal(random));
        meta.runs.push(Run { side, ..Run::default() });
        let thread = tables.threads.push(Thread { run: Some(RunId(run)), ..Thread::default() });
        for function in 0..=100 {
            let hot = if side == 1 { 1000.0 * slowdown } else { 1000.0 };
            let mean = if function == 0 { hot } else { 9000.0 / harmonic / f64::from(function) };
            let mean = mean * speed * (1.0 + 0.02 * normal(random));
            let count = (mean + mean.sqrt() * normal(random)).round() as u64;
            let name = tables.strings.intern(format!("f{function}"));
            let symbol = tables.symbols.intern(Symbol { name, ..Symbol::default() });
            let location = tables.locations.intern(Location { symbol, ..Location::default() });
            rows.rows.push(Row {
                series: SeriesId(side),
                thread,
                location,
                count,
                period: 1000 * count,
                ..Row::default()
            });
        }
    }
    let mut report =
        collapse(&profile, &Query { keys: vec![Key::Symbol], ..Query::default() }).unwrap().report;
    report.layout.method = Some(Method::Change);
    arrange(&profile, &mut report).unwrap();
    report.sections.remove(0)
}

/// In how many of 400 trials `holds`.
fn trials(slowdown: f64, holds: impl Fn(&Section) -> bool) -> usize {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    (0..400).filter(|_| holds(&simulate(&mut random, 5, slowdown))).count()
}

#[test]
fn false_alarms_are_at_most_one_in_twenty() {
    // Any mark at all counts, which is stricter than a gate at any threshold.
    let alarms = trials(1.0, |section| {
        let comparisons = section.entries.iter().flat_map(|entry| &entry.comparisons);
        comparisons.chain(&section.comparisons).any(|comparison| !comparison.is_noise())
    });
    println!("false alarms: {alarms} of 400");
    assert!(alarms <= 20, "{alarms} of 400");
}

#[test]
fn a_slowdown_of_30_percent_passes_a_gate_of_10_nineteen_times_in_twenty() {
    let found = trials(1.3, |section| {
        let first = &section.entries[0];
        (4000..6000).contains(&first.costs[0].samples)
            && first.comparisons[0].interval.unwrap().0 > 10.0
    });
    println!("detected: {found} of 400");
    assert!(found >= 380, "{found} of 400");
}
