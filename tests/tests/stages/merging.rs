//! Many streams into one.

use hists_tests::Scratch;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::profiles::{rows, seeded, table, with_rows};

/// An event, a thread, functions from the innermost out, and a period.
type Sample = (u8, u8, Vec<u64>, u64);

fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let stack = prop::collection::vec(0..5_u64, 1..7);
    prop::collection::vec((0..2_u8, 0..3_u8, stack, 1..1000_u64), 1..40)
}

/// Saves the run of a host on which all code is `shift` bytes further on.
fn save(scratch: &Scratch, host: &str, samples: &[Sample], shift: u64) {
    let frame = |function: &u64| {
        let start = format!("{:#x}", shift + 16 * function);
        json!({"dso": format!("lib{}", function % 2), "symbol": format!("f{function}"), "symbol_start": start})
    };
    let row = |(event, thread, stack, period): &Sample| {
        let stack: Vec<Value> = stack.iter().map(frame).collect();
        let (event, comm) = (format!("event{event}"), format!("comm{thread}"));
        json!({"type": "row", "event": event, "comm": comm, "pid": thread, "stack": stack, "period": period})
    };
    let run = json!({"type": "run", "label": host, "facts": [["hostname", host]]});
    let lines = [run].into_iter().chain(samples.iter().map(row));
    scratch.write(host, lines.map(|line| format!("{line}\n")).collect::<String>());
}

fn one_sample(thread: u8, function: u64) -> Sample {
    (0, thread, vec![function, 0], 10)
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn order_and_bracketing_do_not_matter(hosts in prop::array::uniform3(samples())) {
        let scratch = Scratch::new();
        for (shift, (host, samples)) in (0..).step_by(4096).zip(["a", "b", "c"].iter().zip(&hosts)) {
            save(&scratch, host, samples, shift);
        }
        scratch.stdout("for host in a b c; do perf-collapse $host > saved; mv saved $host; done");
        let report = |merge: &str| scratch.stdout(&format!("{merge} -s run,pid,dso,sym | perf-sort | perf-render -n -g graph,0"));
        let whole = report("perf-collapse a b c");
        prop_assert_eq!(&whole, &report("cat c a b | perf-collapse"));
        prop_assert_eq!(&whole, &report("perf-collapse -s comm b a | perf-collapse c -"));
        prop_assert_eq!(&whole, &report("perf-collapse --json c b | perf-sort | perf-collapse - a"));
    }
}

#[test]
fn a_function_is_its_name_across_recordings() {
    let scratch = Scratch::new();
    save(&scratch, "a", &[one_sample(0, 1)], 0);
    save(&scratch, "b", &[one_sample(0, 1), one_sample(0, 2)], 4096);
    assert_eq!(
        table(&scratch, "--no-children -s sym a b", "", ""),
        ["66.67% [.] f1", "33.33% [.] f2"]
    );
    assert_eq!(table(&scratch, "--no-children -s host a b", "", ""), ["66.67% b", "33.33% a"]);
}

#[test]
fn a_fleet_merges_to_the_size_of_one_host() {
    let scratch = Scratch::new();
    for host in 0..200 {
        save(&scratch, &format!("host{host}"), &[one_sample(0, 1), one_sample(1, 2)], 0);
    }
    let rows = scratch.stdout(r#"perf-collapse host* --json | grep -c '"type":"row"'"#);
    assert_eq!(rows, "2\n");
    assert_eq!(
        table(&scratch, "--no-children -s sym host*", "", "-n"),
        ["50.00% 200 [.] f1", "50.00% 200 [.] f2"]
    );
    assert_eq!(table(&scratch, "-s run host*", "", "").len(), 200);
    scratch
        .run("perf-collapse host* | perf-collapse -s run")
        .exits(2)
        .says("merged away the key `run`");
}

#[test]
fn measures_merge_by_their_rules() {
    let scratch = Scratch::new();
    let columns = r#"{"type":"column","name":"worst","kind":"max"}
{"type":"column","name":"best","kind":"min"}
"#;
    scratch.write(
        "a",
        columns.to_owned() + &rows(&[r#"x f 1 "bytes":0.1,"worst":7,"best":7"#, "x f 1"]),
    );
    scratch.write("b", columns.to_owned() + &rows(&[r#"y f 1 "bytes":0.2,"worst":9,"best":9"#]));
    assert_eq!(table(&scratch, "-s sym a b", "", "-F bytes,worst,best"), ["0.3 9 7 [.] f"]);
    scratch.write("c", rows(&[r#"y f 1 "bytes":"many""#]));
    scratch.run("perf-collapse a c").exits(1).says("the column `bytes` is of another kind");
}

#[test]
fn sums_do_not_overflow_silently() {
    let scratch = with_rows(&["x f 18446744073709551615"]);
    scratch.write("other", rows(&["x g 1"]));
    for script in ["perf-collapse in in", "perf-collapse in other", "cat in other | perf-collapse"]
    {
        scratch.run(script).exits(1).says("too large");
    }
}

#[test]
fn ticks_accumulate_or_decay() {
    let (scratch, tick) = (Scratch::new(), "{\"type\":\"tick\"}\n");
    let (old, new) = (rows(&["x old 8"; 8]), rows(&["x new 64"]));
    scratch.write("in", [&old, tick, &new, tick, tick, "{\"type\":\"end\"}\n"].concat());
    let ticks =
        |options: &str| table(&scratch, &format!("-s sym {options} in"), "", "-F sample,period");
    assert_eq!(ticks("")[..3], ["8 64 [.] old", "1 64 [.] new", "8 64 [.] old"]);
    assert_eq!(
        ticks("--decay")[..5],
        ["8 64 [.] old", "1 64 [.] new", "7 56 [.] old", "0 56 [.] new", "6 49 [.] old"]
    );
    // A saved live stream holds replacements, which must not be added up again.
    scratch.stdout("perf-collapse -s sym in > saved");
    assert_eq!(
        table(&scratch, "-s sym saved saved", "", "-F period"),
        ["128 [.] new", "128 [.] old"]
    );

    scratch.write("in", [&old, &tick.repeat(40), &new, "{\"type\":\"end\"}\n"].concat());
    assert!(ticks("--decay").ends_with(&["0 1 [.] old".into(), "1 64 [.] new".into()]));
}

#[test]
fn a_run_with_branch_stacks_does_not_hide_the_others() {
    let scratch = Scratch::new();
    let run = |label: &str| json!({"type": "run", "label": label, "facts": [["hostname", label]]});
    scratch.write("plain", format!("{}\n{}", run("a"), rows(&["x f 1"; 3])));
    let branching = rows(&[r#"x g 1 "branches":[{"from":"f","to":"g"},{"from":"g","to":"f"}]"#]);
    scratch.write("branching", format!("{}\n{branching}", run("b")));
    assert_eq!(table(&scratch, "-s sym plain branching", "", "-F sample"), ["3 [.] f", "1 [.] g"]);
    scratch
        .run("perf-collapse plain branching")
        .succeeds()
        .says("only some runs have branch stacks");
    scratch
        .run("perf-collapse -b plain branching")
        .succeeds()
        .says("3 samples were recorded without");
}
