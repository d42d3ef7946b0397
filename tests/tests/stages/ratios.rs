//! `--ratio`: a column that divides one event or measure by another.

use hists_tests::Scratch;

use crate::profiles::{table, with_rows};

const IPC: &str = "--ratio ipc=instructions/cycles";

fn counters() -> Scratch {
    with_rows(&[
        r#"x parse 400 "event":"cpu/cycles/u""#,
        r#"x lex 500 "event":"cpu/cycles/u""#,
        r#"y wait 100 "event":"cpu/cycles/u""#,
        r#"x parse 600 "event":"instructions:u""#,
        r#"x lex 30 "event":"instructions:u""#,
        r#"x skid 370 "event":"instructions:u""#,
    ])
}

#[test]
fn events_in_tables_of_their_own_are_divided_before_any_is_cut() {
    let lines = table(&counters(), "in -s sym", &format!("{IPC} --top 2"), "");
    let expected = [
        "50.00% 0.060 [.] lex",
        "40.00% 1.50 [.] parse",
        "60.00% 1.50 [.] parse",
        "37.00% - [.] skid",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_ratio_orders_entries_and_those_without_one_come_last() {
    let lines = table(&counters(), "in -s sym --group", &format!("{IPC} -o ipc:asc"), "-F ipc,sym");
    assert_eq!(lines, ["0.00 [.] wait", "0.060 [.] lex", "1.50 [.] parse", "- [.] skid"]);
}

#[test]
fn a_group_has_the_ratio_of_its_sums() {
    let lines = table(&counters(), "in -s comm,sym", &format!("{IPC} --hierarchy"), "");
    assert!(lines[0].starts_with("90.00% 1.11 x"), "{lines:?}");
}

#[test]
fn every_output_of_entries_has_the_column() {
    let scratch = counters();
    for format in
        ["--stdio", "--format csv", "--format json", "--format markdown", "--json=entries"]
    {
        let text = scratch.stdout(&format!("perf-hists report -i in {IPC} {format}"));
        assert!(text.contains("ipc") && text.contains("1.5"), "{text}");
    }
    let narrowed =
        format!("perf-collapse in | perf-sort {IPC} --json | perf-render --format csv -F ipc,comm");
    assert!(scratch.stdout(&narrowed).contains("1.111111111,x"));
}

#[test]
fn a_measure_is_divided_by_the_samples_on_each_side_of_a_diff() {
    let scratch = with_rows(&[r#"x read 9 "count":4,"bytes":10"#]);
    scratch.stdout("sed s/:10/:30/ in > new");
    let csv = scratch.stdout(
        "perf-hists diff in new --ratio each=bytes/samples --format csv -s sym --fields each,sym",
    );
    assert!(csv.contains("7.5,read,2.5"), "{csv}");
}

#[test]
fn a_ratio_s_name_wins_over_the_key_that_it_abbreviates() {
    let scratch = counters();
    let header = |options: &str| {
        let command = format!("perf-hists report -i in --group --format csv {options}");
        scratch.stdout(&command).lines().next().unwrap().to_owned()
    };
    let by_ratio = header("-s sym --ratio r=instructions/cycles --order-by r");
    assert!(by_ratio.contains("symbol") && !by_ratio.contains("run"), "{by_ratio}");
    assert!(!header("--ratio a=instructions/cycles -F a,sym").contains("abort"));
}

#[test]
fn a_name_that_is_unknown_ambiguous_or_taken_is_refused() {
    let scratch = with_rows(&[r#"x f 1 "event":"cycles:u""#, r#"x f 1 "event":"cycles:k""#]);
    for (ratio, message) in [
        ("r=misses/samples", "`misses` is neither an event nor a measure"),
        ("r=cycles/samples", "fits the events cycles:u, cycles:k"),
        ("symbol=period/samples", "names another column"),
    ] {
        scratch.run(&format!("perf-hists report -i in --ratio {ratio}")).exits(2).says(message);
    }
}
