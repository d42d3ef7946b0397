//! Diffs: perf diff's numbers, and the change that knows noise.

use hists_tests::Scratch;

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
    let slow = gate("slow").exits(3).says("hash is slower in slow: cycles +50.0% (+19");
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

/// A stream with a run for each list of functions and their samples.
fn runs(runs: &[&[(&str, u64)]]) -> String {
    let row = |(name, count): &(&str, u64)| rows(&[&format!("x {name} {count} \"count\":{count}")]);
    let run = |run: &&[_]| run.iter().map(row).collect::<String>() + "{\"type\":\"end\"}\n";
    let declared = "{\"type\":\"run\"}\n{\"type\":\"event\",\"event\":\"cycles\"}\n";
    runs.iter().map(|it| declared.to_owned() + &run(it)).collect()
}

const GATE: &str =
    "perf-collapse --diff old new | perf-sort -c change | perf-render --max-regression 10";

#[test]
fn a_cold_function_that_turns_hot_is_no_noise() {
    let scratch = Scratch::new();
    let (without, with) = ([("work", 1100)], [("work", 1105), ("cold", 2)]);
    let hot = [[("work", 1100), ("cold", 151)], [("work", 1110), ("cold", 159)]];
    scratch.write("old", runs(&[&without, &with, &without]));
    scratch.write("new", runs(&[&hot[0], &hot[1], &hot[0]]));
    scratch.run(GATE).exits(3).says("cold is slower");
    let back = table(&scratch, "--diff new old -s sym", "-c change", "");
    assert!(back[0].ends_with("faster [.] cold"), "{back:?}");
}

#[test]
fn a_failed_run_does_not_open_the_gate() {
    let scratch = Scratch::new();
    let (old, new) = ([("work", 10_000)], [("work", 13_000)]);
    scratch.write("old", runs(&[&old[..]; 5]));
    scratch.write("new", runs(&[&new, &new, &[], &new, &new]));
    let outcome = scratch.run(GATE).exits(3).says("run 3 of new has no samples").says("+30.0%");
    assert!(outcome.stdout.contains("Runs: 4 against 5"), "{}", outcome.stdout);

    scratch.write("new", runs(&[&new, &[("work", 650)], &new, &new, &new]));
    scratch.run(GATE).exits(1).says("the gate cannot judge: run 2 of new has 5% of the usual");
    scratch.write("new", runs(&[&new, &[("work", 8000)], &new, &new, &new]));
    scratch.run(GATE).succeeds().says("passes only because its interval reaches under the limit");
    scratch.write("new", runs(&[&[], &[]]));
    scratch.run(GATE).exits(1).says("a side of the diff has no samples");
}

#[test]
fn top_each_keeps_every_group() {
    let scratch = Scratch::new();
    scratch.write("in", rows(&["x a 40", "x b 20", "y b 20", "y lib`c 10", "y a 5", "z c 5"]));
    let top = |sort: &str| table(&scratch, "in", sort, "-F period").join(" | ").replace("[.] ", "");
    assert_eq!(
        top("--group-by comm --top-each 1"),
        "60 x | 40 app a | 35 y | 20 app b | 5 z | 5 app c"
    );
    assert_eq!(top("--group-by comm --top-each 1 --top 2"), "60 x | 40 app a | 35 y | 20 app b");
    assert_eq!(
        top("-H --top-each 1"),
        "60 x | 60 app | 40 a | 35 y | 25 app | 20 b | 5 z | 5 app | 5 c"
    );
    assert_eq!(top("--top-each 1"), "40 x app a");
    let cut = "perf-collapse in | perf-sort --group-by comm --top-each 1";
    assert_eq!(
        scratch.stdout(&format!("{cut} | perf-render --format folded")),
        "x;a 40\ny;b 20\nz;c 5\n"
    );
    assert_eq!(
        table(&sides(), "--diff old new", "--group-by dso --top-each 1", ""),
        ["100.00% +0.00% app", "30.00% +25.00% [.] hash"]
    );
}

#[test]
fn the_gate_judges_and_names_the_entries_that_a_cut_hides() {
    let scratch = Scratch::new();
    scratch.write("old", runs(&[&[("parse", 9000), ("hash", 300)]]));
    scratch.write("new", runs(&[&[("parse", 4000), ("hash", 900)]]));
    let offence = "[.] hash is slower in new: cycles +200.0%";
    for cut in ["--top 1", "--top-each 1", "--percent-limit 30", "--group-by dso --top-each 1"] {
        let front = format!("perf-hists diff old new --max-regression 10 {cut}");
        let sorted = format!("perf-collapse --diff old new | perf-sort -c change {cut}");
        for script in [
            front.clone(),
            format!("{sorted} --json | perf-render --max-regression 10"),
            format!("{sorted} | perf-sort -c change | perf-render --max-regression 10"),
        ] {
            let table = scratch.run(&script).exits(3).says(offence).stdout;
            assert!(table.contains("parse") && !table.contains("hash"), "{script}: {table}");
        }
        let summary = scratch.run(&format!("{front} --format markdown")).exits(3).stdout;
        assert!(summary.starts_with("**The gate fails"), "{summary}");
        assert!(summary.contains("Not in the table: `app hash` is slower in `new`"), "{summary}");
        let same = scratch.run(&format!("perf-hists diff old old --max-regression 10 {cut}"));
        assert_eq!(same.succeeds().stderr, "");
    }
    let without_rows = r#"perf-collapse --diff old new | perf-sort -c change --top 1 --json |
        grep -v '"type":"row"' | perf-render --max-regression 10"#;
    scratch.run(without_rows).exits(1).says("cannot be judged without the stream's rows");
}

#[test]
fn one_run_against_one_allows_for_the_spread_of_runs() {
    let scratch = Scratch::new();
    scratch.write("old", runs(&[&[("work", 1_000_000)]]));
    scratch.write("new", runs(&[&[("work", 1_120_000)]]));
    assert_eq!(
        table(&scratch, "--diff old new -s sym", "-c change", ""),
        ["100.00% +12.0% -3.1% to +29.5% noise [.] work"]
    );
    assert!(scratch.stdout(GATE).contains("Intervals assume that runs vary by 5%"));
    scratch.write("new", runs(&[&[("work", 1_400_000)]]));
    scratch.run(GATE).exits(3).says("work is slower");

    // Repeated runs show that this program varies far less.
    scratch.write("old", runs(&[&[("work", 1_000_000)], &[("work", 1_001_000)]]));
    scratch.write("new", runs(&[&[("work", 1_120_000)], &[("work", 1_121_000)]]));
    assert!(!scratch.run(GATE).exits(3).stdout.contains("Intervals assume"));
}

#[test]
fn changes_are_ordered_by_their_cost_in_one_run() {
    let scratch = Scratch::new();
    let run = |lines: &[(&str, u64)]| {
        let line = |&(name, count): &(&str, u64)| format!(r#"x {name} {count} "count":{count}"#);
        rows(&Vec::from_iter(Vec::from_iter(lines.iter().map(line)).iter().map(String::as_str)))
    };
    scratch.write("old", run(&[("grown", 10_000), ("same", 50_000)]));
    scratch.write("new", run(&[("grown", 20_000), ("fresh", 4000), ("same", 50_000)]));
    scratch.stdout("perf-collapse new > one; cat one one one one one > five");
    let found = table(&scratch, "--diff old five -s sym", "-c change", "-F sym");
    assert_eq!(found, ["[.] grown", "[.] fresh", "[.] same"]);
}
