//! `--map`: keys that a Unix filter makes.

use hists_tests::Scratch;

use crate::profiles::{rows, table, with_rows};

fn calls() -> Scratch {
    with_rows(&[
        "a main;db_open;libc`read 30",
        "a main;db_query 20",
        "b main;http_get;libc`read 50",
    ])
}

#[test]
fn a_key_of_frames_has_children_and_each_value_is_asked_once() {
    let scratch = calls();
    let lines = table(&scratch, "in in -s team --map 'team=sym:tee asked | sed s/_.*//'", "", "");
    let expected =
        ["100.00% 0.00% main", "80.00% 80.00% read", "50.00% 20.00% db", "50.00% 0.00% http"];
    assert_eq!(lines.len(), expected.len());
    assert!(expected.iter().all(|line| lines.iter().any(|it| it == line)), "{lines:?}");
    assert_eq!(scratch.stdout("sort asked | xargs"), "db_open db_query http_get main read\n");
}

#[test]
fn a_new_key_to_show_or_group_by_need_not_be_sorted_by() {
    let report = "perf-hists report -i in --stdio -q --no-children -g none --map 'p=comm:tr ab AB'";
    for options in ["-F period,p", "-s sym --group-by p"] {
        let text = calls().stdout(&format!("{report} {options}"));
        let words = Vec::from_iter(text.split_whitespace());
        assert!(words.contains(&"A") && words.contains(&"B"), "{options}: {text}");
    }
}

#[test]
fn several_keys_come_separated_by_tabs() {
    let map = r"--map 'both=comm,dso:tr \\t -' --map 'loud=both:tr a-z A-Z'";
    let lines = table(
        &calls(),
        &format!("in --no-children -s loud --where both=a-libc,a-app {map}"),
        "",
        "",
    );
    assert_eq!(lines, ["30.00% A-LIBC", "20.00% A-APP"]);
}

#[test]
fn a_key_is_renamed_and_merged_and_an_empty_answer_keeps_its_name() {
    let scratch = calls();
    let folded = |map: &str| {
        scratch.stdout(&format!("perf-hists report -i in --map '{map}' --format folded -s sym"))
    };
    let renamed = folded("symbol=symbol:sed -e s/.*_.*/call/ -e s/main//");
    assert!(renamed.contains("main;call 20\n") && renamed.contains("main;call;read"), "{renamed}");
    assert!(
        folded("symbol=dso,symbol:grep -n . | sed s/.*libc.*/libc/\\;s/.*app.*//")
            .contains("main;db_open;libc 30")
    );
    assert_eq!(
        table(&scratch, "in --no-children -s comm --map 'comm=comm:sed s/./x/'", "", ""),
        ["100.00% x"]
    );
}

#[test]
fn a_derived_key_is_mapped_after_the_filters_that_change_it() {
    let lines =
        table(&calls(), "in --no-children -s who --hide db_open --map 'who=caller:cat'", "", "");
    assert_eq!(lines, ["50.00% http_get", "50.00% main"]);
}

#[test]
fn values_reach_only_standard_input_and_stay_on_their_line() {
    let scratch = Scratch::new();
    scratch.write("in", r#"{"type":"row","symbol":"$(touch made)\n\tx"}"#);
    assert_eq!(
        table(&scratch, "in -s new --map new=sym:cat", "", ""),
        [r"100.00% $(touch made)\n\tx"]
    );
    assert!(!scratch.path("made").exists());
}

#[test]
fn a_command_that_fails_or_miscounts_fails_the_report() {
    let scratch = Scratch::new();
    // More than a pipe holds, so that a command that does not read would block a careless writer.
    scratch.stdout("seq 30000 | sed 's/.*/function_& 1/' > in");
    for (command, message) in [
        ("cat; exit 7", "exit status: 7"),
        ("head -1", "given 30000 lines, and answered 1"),
        ("sed p", "answered more"),
        ("yes", "answered more"),
        ("cat /dev/zero", "limit of 1 MiB"),
    ] {
        scratch
            .run(&format!("perf-hists report -i in -s team --map 'team=sym:{command}'"))
            .exits(1)
            .says(message);
    }
    scratch.run("perf-hists report -i in --map 'comm=sym:cat'").exits(2).says("the name is taken");
}

#[test]
fn a_live_run_asks_only_about_new_values() {
    let scratch = Scratch::new();
    let ticks = [rows(&["x f 1"]), rows(&["x f 1"]), rows(&["x f 1", "x g 1"])];
    scratch.write("in", ticks.join("{\"type\":\"tick\"}\n"));
    let entries = "perf-collapse in -s up --map 'up=sym:tee -a asked | tr a-z A-Z' --json=entries";
    assert_eq!(scratch.stdout(&format!("{entries} | grep -c '\"up\":\"F\"'")), "3\n");
    assert_eq!(scratch.read("asked"), b"f\ng\n");
}

#[test]
fn sym_is_the_key_symbol() {
    let folded = "perf-hists report -i in --map 'sym=symbol:tr a-z A-Z' --format folded";
    assert!(calls().stdout(folded).contains("MAIN;DB_QUERY 20"));
}
