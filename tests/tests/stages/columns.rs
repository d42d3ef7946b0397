//! Columns of numbers: how they order, filter and weigh, and what a saved stream keeps of them.

use hists_tests::recording::PID;
use hists_tests::recording::abi::sample;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::profiles::{rows, table, with_rows};

#[test]
fn a_condition_rejects_the_rows_that_came_before_its_column() {
    let scratch = Scratch::new();
    scratch.write("without", rows(&["x f 1"; 5000]));
    scratch.write("with", rows(&[r#"x f 1 "bytes":5"#, r#"x g 1 "bytes":6"#, "x g 1"]));
    scratch.stdout("cat without with > late");
    for inputs in ["late", "without with", "with without"] {
        let options = format!("-s sym --where bytes=5 {inputs}");
        assert_eq!(table(&scratch, &options, "", "-F sample"), ["1 [.] f"], "{inputs}");
    }
}

#[test]
fn a_condition_on_merged_sums_says_so() {
    let scratch =
        with_rows(&[r#"x f 1 "bytes":40"#, r#"x f 1 "bytes":70"#, r#"x g 1 "bytes":200"#]);
    scratch
        .run("perf-collapse in | perf-collapse --where 'bytes>100'")
        .exits(2)
        .says("give --where to that stage");
    assert_eq!(scratch.run("perf-collapse in --where 'bytes>100'").stderr, "");
}

fn sizes(declaration: &str) -> Scratch {
    let lines = rows(&[
        r#"x f 1 "size":9"#,
        r#"x f 1 "size":9"#,
        r#"x g 1 "size":100"#,
        r#"x h 1 "size":-20"#,
    ]);
    let scratch = Scratch::new();
    scratch.write(
        "in",
        format!(r#"{{"type":"column","name":"size","kind":"key"{declaration}}}"#) + "\n" + &lines,
    );
    scratch
}

#[test]
fn a_key_of_numbers_orders_and_compares_as_numbers() {
    for scratch in [sizes(""), sizes(r#","numeric":true"#)] {
        assert_eq!(
            table(&scratch, "in -s size", "--order-by size", "-F size"),
            ["-20", "9", "100"]
        );
        scratch.stdout("perf-collapse in --json | perf-collapse > saved");
        assert_eq!(
            table(&scratch, "saved -s size --where 'size>=9'", "", ""),
            ["66.67% 9", "33.33% 100"]
        );
    }
    let text = with_rows(&[r#"x f 1 "version":"9""#, r#"x f 1 "version":"10""#]);
    assert_eq!(table(&text, "in -s version", "--order-by version", "-F version"), ["10", "9"]);
    text.run("perf-collapse in --where 'version>9'").exits(2).says("is a key");
}

#[test]
fn a_number_becomes_the_cost() {
    let scratch = sizes(r#","numeric":true,"unit":"bytes""#);
    scratch.stdout("perf-collapse in > saved");
    for input in ["in", "saved"] {
        let csv = scratch.run(&format!(
            "perf-collapse {input} -s sym --weight size | perf-sort | perf-render --format folded"
        ));
        assert_eq!(
            csv.succeeds().says("1 samples have a `size` below zero").stdout,
            "f 18\ng 100\nh 0\n"
        );
    }
    let json = scratch.stdout("perf-collapse in --weight size | perf-sort --json");
    assert!(
        json.lines()
            .any(|line| line.contains(r#""type":"event""#) && line.contains(r#""unit":"bytes""#))
    );
    scratch
        .run("perf-collapse in --weight size | perf-collapse - saved")
        .exits(1)
        .says("same --weight");
}

#[test]
fn a_weight_says_what_it_cannot_count() {
    let scratch = with_rows(&[r#"x f 1 "seconds":0.25,"team":"web""#, "x g 1"]);
    scratch.run("perf-collapse in --weight seconds").exits(2).says("a finer unit");
    let large = with_rows(&[r#"x f 1 "micros":250.25"#, "x g 1"]);
    large.run("perf-collapse in --weight micros").succeeds().says("1 samples have no `micros`");
    scratch.run("perf-collapse in --weight team").exits(2).says("`team` is not one");
    scratch.run("perf-collapse in --weight comm").exits(2).says("`comm` is not one");
    scratch.run("perf-collapse in --weight secunds").exits(2).says("unknown key `secunds`");
}

#[test]
fn fields_follow_what_a_script_did_to_the_entries() {
    let scratch = with_rows(&["x main;kept 3", "y main;kept 2", "x main;deleted 5"]);
    let edited = |fields: &str| {
        let edit = r#"grep -v '"type":"entry".*"deleted"'"#;
        let text = scratch.stdout(&format!(
            "perf-collapse in --json | {edit} | perf-sort | perf-render -q -g none -F {fields}"
        ));
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(edited("children,overhead,sym"), "100.00% 0.00% [.] main 50.00% 50.00% [.] kept");
    assert_eq!(edited("overhead,comm"), "30.00% x 20.00% y");
}

/// Loads of many addresses. One in five is of `table`.
fn many_loads() -> Scratch {
    let fields = sample::ADDR | sample::WEIGHT | sample::DATA_SRC;
    let mut recording = Recording::new([Event::new("mem-loads").with(fields)]);
    let [code, table] = ["app`f", "app`table"].map(|name| recording.function(PID, name));
    recording.map(Mapping { data: true, ..Mapping::new(PID, 0x7000_0000, 1 << 24, "[heap]") });
    for number in 0..10_000 {
        let address = if number % 5 == 0 { table + 8 } else { 0x7000_0000 + 8 * (number % 4000) };
        recording.sample(Sample {
            address,
            weight: 10,
            data_source: 0x6810_0142,
            ..Sample::at(code)
        });
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

#[test]
fn data_addresses_are_kept_only_if_asked_for() {
    let scratch = many_loads();
    scratch.stdout(
        "perf-ingest --symfs=. perf.data > raw; perf-ingest --symfs=. --json perf.data > json",
    );
    for keys in ["", "-s symbol_daddr", "-s dcache,dso_daddr"] {
        let top = |input| table(&scratch, &format!("{input} --mem-mode {keys}"), "--top 9", "-n");
        assert_eq!(top("raw"), top("json"), "{keys}");
    }
    scratch.stdout("perf-collapse raw > saved; perf-collapse raw --keep dcacheline > kept");
    assert_eq!(scratch.stdout(r#"perf-collapse saved --json | grep -c '"type":"row"'"#), "2\n");
    scratch.run("perf-collapse saved -s dcacheline").exits(2).says("add --keep dcacheline");
    assert_eq!(table(&scratch, "kept -s dcacheline", "--top 1", ""), ["20.00% [.] table+0x0"]);
    let chosen =
        scratch.stdout("perf-ingest --symfs=. --columns mem perf.data | perf-collapse --json");
    assert_eq!(chosen.matches(r#""type":"column""#).count(), 1);
}
