//! `--json=ids` and `--json=entries`.

use hists_tests::Scratch;

use crate::profiles::{table, with_rows};

fn calls() -> Scratch {
    let branch = r#""branches":[{"from":"jump","to":"land"}],"tenant":"t","bytes":1.5"#;
    with_rows(&["a main;load;kernel`read 3", "b main;load 2", &format!("b main;save 5 {branch}")])
}

#[test]
fn nothing_is_lost_and_each_frame_and_node_is_written_once() {
    let scratch = calls();
    let through = |form: &str| {
        scratch.stdout(&format!(
            "perf-collapse --no-merge in {form} | perf-collapse --no-merge --json"
        ))
    };
    assert_eq!(through("--json=ids"), through("--json"));
    let ids = scratch.stdout("perf-collapse --no-merge in --json=ids");
    let count = |kind: &str| ids.matches(&format!(r#"{{"type":"{kind}""#)).count();
    assert_eq!([count("frame"), count("stack"), count("row")], [6, 4, 3]);
    let sorted =
        |form: &str| scratch.stdout(&format!("perf-hists report -i in {form} | perf-render"));
    assert_eq!(sorted("--json=ids"), sorted("--json"));
}

#[test]
fn frames_that_a_filter_removed_are_not_written() {
    assert!(
        !calls().stdout("perf-collapse --no-merge in --focus load --json=ids").contains("save")
    );
}

#[test]
fn a_script_may_choose_any_ids_and_mix_them_with_names() {
    let scratch = Scratch::new();
    let lines = [
        r#"{"type": "frame", "id": 9e3, "symbol": "main", "team": "core"}"#,
        r#"{"type":"stack","id":0,"frame":9000}"#,
        r#"{"type":"stack","id":1,"frame":"work","caller":0}"#,
        r#"{"type":"row","stack":1,"period":3}"#,
        r#"{"type":"row","frame":"9000","stack":[9000]}"#,
    ];
    scratch.write("in", lines.join("\r\n"));
    let expected = ["100.00% 25.00% [.] main core", "75.00% 75.00% [.] work"];
    let lines = table(&scratch, "in -s sym,team", "", "");
    assert!(lines.iter().zip(expected).all(|(line, start)| line.starts_with(start)), "{lines:?}");
}

#[test]
fn a_wrong_id_is_named() {
    let scratch = Scratch::new();
    for (line, message) in [
        (r#"{"type":"frame","id":1}"#, "an earlier line has the id 1"),
        (r#"{"type":"stack","id":1,"frame":2}"#, "2 is not the id of an earlier `frame` line"),
        (
            r#"{"type":"stack","id":1,"frame":1,"caller":1}"#,
            "1 is not the id of an earlier `stack` line",
        ),
        (r#"{"type":"stack","id":1,"frame":1,"team":"a"}"#, "a stack takes no column"),
    ] {
        scratch.write("in", format!("{{\"type\":\"frame\",\"id\":1}}\n{line}\n"));
        scratch.run("perf-collapse in --json").exits(1).says("line 2").says(message);
    }
}

#[test]
fn a_column_called_frame_stays_one_in_the_plain_form() {
    let scratch = with_rows(&[r#"x draw 1 "frame":7"#]);
    assert_eq!(table(&scratch, "in -s sym", "", ""), ["100.00% 7 [.] draw"]);
    scratch.run("perf-collapse in --json=ids").exits(2).says("the column `frame`");
}

#[test]
fn entries_alone_give_the_same_table() {
    let scratch = calls();
    let expected = table(&scratch, "in --no-branch-stack", "", "");
    assert_eq!(table(&scratch, "in --no-branch-stack --json=entries", "", ""), expected);
    assert_eq!(table(&scratch, "in --no-branch-stack", "--json=entries", ""), expected);
    assert!(!scratch.stdout("perf-hists report -i in --json=entries").contains(r#""type":"row""#));
    assert!(
        scratch
            .stdout("perf-hists report -i in --json=entries --pipeline")
            .contains("--json=entries")
    );
}

#[test]
fn entries_alone_cannot_be_added_up_again() {
    let scratch = calls();
    scratch.stdout("perf-collapse in --no-branch-stack --json=entries >entries");
    for command in ["perf-hists report -i", "perf-hists script -i", "perf-collapse"] {
        scratch.run(&format!("{command} entries >out")).exits(2).says("entries but no samples");
    }
    assert!(scratch.stdout("perf-sort entries | perf-render").contains("save"));
}
