//! Many streams into one.

use std::fs::File;

use hists_core::stream::{Ending, Form, Writer};
use hists_tests::Scratch;
use proptest::prelude::*;

use crate::profiles::{Sample, profile, rows, samples, seeded, table, with_rows};

fn save(scratch: &Scratch, host: &str, samples: &[Sample], shift: u64) {
    let mut writer = Writer::new(File::create(scratch.path(host)).unwrap(), Form::Binary);
    writer.finish(&profile(samples, host, shift), Ending::End).unwrap();
}

fn one_sample(comm: usize, function: u64) -> Sample {
    Sample { event: 0, comm, function, stack: vec![(0, 0), (function, 0)], period: 10 }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn order_and_bracketing_do_not_matter(hosts in prop::array::uniform3(samples())) {
        let scratch = Scratch::new();
        for (shift, (host, samples)) in (0..).step_by(4096).zip(["a", "b", "c"].iter().zip(&hosts)) {
            save(&scratch, host, samples, shift);
        }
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
