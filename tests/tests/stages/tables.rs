//! perf-render's text. The snapshots have perf 6.12's layout, trailing spaces included.

use hists_tests::Scratch;
use insta::assert_snapshot;

use crate::profiles::{rows, table, with_rows};

fn program() -> Scratch {
    with_rows(&[
        "app main;read;decode;libc`memcpy 400",
        "app main;read;decode 150",
        "app main;write;libc`memcpy 200",
        "app main;write;kernel`sys_write 146",
        "app main;walk;walk;walk 100",
        "app main;rare 4",
    ])
}

/// The report from its heading on, with `$` marking the lines that end in spaces.
fn report(collapse: &str, sort: &str, render: &str) -> String {
    let text = program()
        .stdout(&format!("perf-collapse in {collapse} | perf-sort {sort} | perf-render {render}"));
    text.split_once("(approx.): 1000\n#\n").unwrap().1.replace(" \n", " $\n")
}

#[test]
fn the_preamble_is_perfs() {
    let text = program()
        .stdout("perf-collapse in --no-children -d libc | perf-sort | perf-render -g none");
    let expected = "\
# To display the perf.data header info, please use --header/--header-only options.
#
# dso: libc
#
# Total Lost Samples: 0
#
# Samples: 6  of event 'cycles'
# Event count (approx.): 1000
#
# Overhead  Command  Symbol    \n\
# ........  .......  ..........
#
    60.00%  app      [.] memcpy\n\n\n";
    assert_eq!(text, expected);
}

#[test]
fn sample_counts_get_a_unit_above_a_thousand() {
    for (count, shown) in [(1000, "1000 "), (1001, "1K"), (2_999_999, "2M")] {
        let text = with_rows(&[&format!("x f 1 \"count\":{count}")])
            .stdout("perf-collapse in | perf-sort | perf-render");
        assert!(text.contains(&format!("# Samples: {shown} of event")), "{text}");
    }
}

#[test]
fn graph_style() {
    assert_snapshot!("graph_callers_first", report("", "", ""));
    assert_snapshot!(
        "graph_callees_first",
        report("--no-children -s sym", "", "-g graph,0,period")
    );
}

#[test]
fn fractal_style() {
    assert_snapshot!(report("-s dso,sym", "--top 3", "-g fractal,20"));
}

#[test]
fn flat_style() {
    assert_snapshot!(report("--no-children", "--top 2", "-g flat"));
}

#[test]
fn folded_style() {
    assert_snapshot!(report("-s dso", "", "-g folded,1,3,count"));
}

#[test]
fn columns() {
    let options = [
        "-n --show-total-period --show-cpu-utilization",
        "-n -t ,",
        "-w 10,3,4,8",
        "-F sample,sym,overhead",
    ];
    assert_snapshot!(
        options
            .map(|options| report("--no-children", "--top 4", &format!("-g none {options}")))
            .concat()
    );
}

#[test]
fn hierarchy() {
    assert_snapshot!(report("", "--hierarchy --percent-limit 20", "-g none -n"));
}

#[test]
fn event_groups_stand_side_by_side() {
    let scratch = with_rows(&["x f 30", "x g 10", r#"x g 5 "event":"misses""#]);
    let text = scratch.stdout("perf-collapse in --group -s sym | perf-sort | perf-render");
    assert!(
        text.contains("# Samples: 3  of events 'cycles, misses'\n# Event count (approx.): 45\n"),
        "{text}"
    );
    assert!(text.contains("    75.00%   0.00%  [.] f\n    25.00% 100.00%  [.] g\n"), "{text}");
    assert_eq!(
        table(&scratch, "in -s sym", "", ""),
        ["75.00% [.] f", "25.00% [.] g", "100.00% [.] g"]
    );
}

#[test]
fn fields_replace_the_default_keys() {
    let scratch = with_rows(&["x f 30", "y f 10", "y g 60"]);
    assert_eq!(table(&scratch, "in", "", "-F overhead,sym"), ["60.00% [.] g", "40.00% [.] f"]);
    assert_eq!(table(&scratch, "in -s comm,sym", "--top 1", "-F sym,period"), ["[.] g 60 y"]);
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    scratch.write("in", rows(&["a,b main;\u{1b}[2J\n 1"]));
    let text = scratch.stdout("perf-collapse in | perf-sort | perf-render -t , -g folded");
    assert!(
        !text.contains('\u{1b}') && text.contains(r"[.] \u{1b}[2J\n") && text.contains(",a.b"),
        "{text}"
    );
}

#[test]
fn a_very_deep_stack_is_printed() {
    let scratch = with_rows(&[&format!("x main;{}leaf 1", "down;".repeat(50_000))]);
    for style in ["graph", "fractal", "flat", "folded"] {
        let text = scratch.stdout(&format!(
            "perf-collapse in --no-children | perf-sort | perf-render -g {style}"
        ));
        assert_eq!(text.matches("down").count(), 50_000, "{style}");
    }
}

#[test]
fn a_file_is_replaced_only_when_all_went_well() {
    let scratch = program();
    scratch.write("out", "old").stdout("perf-collapse in | perf-sort > sorted; ln -s out link");
    scratch.run("head -c -3 sorted | perf-render -o out").exits(1);
    scratch.run("perf-render sorted -F nothing -o out").exits(2);
    assert_eq!(scratch.read("out"), b"old");
    scratch.stdout("perf-render sorted -o link; test -L link");
    assert_eq!(scratch.read("out"), scratch.stdout("perf-render sorted").as_bytes());
    assert_eq!(scratch.stdout("ls -A"), "in\nlink\nout\nsorted\n");
    scratch.run("perf-render sorted -o missing/out").exits(1).says("missing/out: cannot write it");
    scratch.run("perf-render sorted > /dev/full").exits(1).says("No space left");
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_colour_unless_it_is_refused() {
    let scratch = program();
    scratch.stdout("perf-collapse in | perf-sort > sorted");
    let on_terminal = |env: &str| {
        scratch.stdout(&format!("env {env} script -qec 'perf-render --stdio sorted' /dev/null"))
    };
    assert!(on_terminal("-u NO_COLOR").contains("\u{1b}[31m100.00%\u{1b}[0m"));
    assert!(!on_terminal("NO_COLOR=1").contains('\u{1b}'));
    for (stage, said) in [
        ("perf-collapse in", "will not write a binary stream"),
        ("perf-render", "input is a terminal"),
    ] {
        assert!(
            scratch.run(&format!("script -qec '{stage}' /dev/null")).exits(2).stdout.contains(said)
        );
    }
}

/// Beyond 16 events, each table is made from a profile of its own.
#[test]
fn an_event_among_many_has_the_table_that_it_has_alone() {
    let of_event = |event: usize| {
        let stacks = [
            format!("main;f{event};libc`copy"),
            format!("main;g{};leaf", event % 3),
            "main;other".into(),
        ];
        let line = |(at, stack)| {
            format!(r#"app {stack} {} "event":"e{event:02}","bytes":{at}"#, event + at + 1)
        };
        Vec::from_iter(stacks.into_iter().enumerate().map(line))
    };
    let report = |lines: Vec<String>, [collapse, sort]: [&str; 2]| {
        let scratch = with_rows(&Vec::from_iter(lines.iter().map(String::as_str)));
        let text = scratch
            .stdout(&format!("perf-collapse in {collapse} | perf-sort {sort} | perf-render -q"));
        Vec::from_iter(text.split_whitespace().map(String::from))
    };
    for options in [["", ""], ["--dsos libc", ""], ["-s dso,sym", "--group-by dso"]] {
        let alone = Vec::from_iter((0..18).flat_map(|event| report(of_event(event), options)));
        assert_eq!(report((0..18).flat_map(of_event).collect(), options), alone, "{options:?}");
    }
    let lines = Vec::from_iter((0..18).flat_map(of_event));
    let scratch = with_rows(&Vec::from_iter(lines.iter().map(String::as_str)));
    let said = scratch.run("perf-collapse in --symbols f3,none > /dev/null").succeeds().stderr;
    assert_eq!(said, "perf-collapse: the filter on symbol matches nothing for `none`\n");
}
