//! Folded stacks as the input of perf-ingest.

use hists_tests::Scratch;

use crate::generated::columns;

const REPORT: &str = "perf-collapse -s sym | perf-sort | perf-render";
const STACKS: &str = "main;parse 50\nmain;parse;operator new 30\nmain;schedule_[k] 20\n";

#[test]
fn stacks_give_self_and_children() {
    let scratch = Scratch::new();
    scratch.write("stacks", STACKS);
    assert_eq!(
        scratch
            .stdout(&format!("perf-ingest stacks | {REPORT} --format=csv -F children,samples,sys")),
        "children,samples,sys,symbol\r\n100,0,0,main\r\n80,50,0,parse\r\n30,30,0,operator new\r\n\
         20,20,20,schedule\r\n"
    );
}

#[test]
fn untidy_text_reads_like_clean_text() {
    let scratch = Scratch::new();
    scratch.write("clean", STACKS).write(
        "untidy",
        "\u{feff}# made in 2024\r\n\r\nmain;parse\t50\r\n  main; parse;operator new  30.0 \r\n\
         main;unused 0\r\nmain;schedule_[k]; 20",
    );
    assert_eq!(
        scratch.stdout("cat untidy | perf-ingest --json -"),
        scratch.stdout("<clean perf-ingest --json -")
    );
}

#[test]
fn what_perf_render_folds_comes_back_the_same() {
    let scratch = Scratch::new();
    scratch.write("rows", r#"{"type":"row","period":7,"stack":["f<[u8; 4]> 2x","main"]}"#);
    let folded = format!("<rows {REPORT} --format=folded");
    assert_eq!(
        scratch.stdout(&format!("{folded} | perf-ingest - | {REPORT} --format=csv -F period")),
        "period,symbol\r\n7,f<[u8; 4]> 2x\r\n0,main\r\n"
    );
}

#[test]
fn an_inlined_frame_leaves_its_self_to_the_function_around_it() {
    let scratch = Scratch::new();
    scratch.write("stacks", "main;work;step (inlined) 5\n");
    let table = scratch.stdout("perf-hists report -i stacks --no-children --format csv");
    assert_eq!(columns(&table, "symbol,period"), ["work|5"]);
    let folded = scratch.stdout("perf-hists report -i stacks --format folded");
    assert_eq!(folded, "main;work;step (inlined) 5\n");
}

#[test]
fn periods_are_not_taken_for_samples() {
    let scratch = Scratch::new();
    let compare = |old: &str, new: &str| {
        scratch.write("old", old).write("new", new);
        let table = scratch.stdout("perf-hists diff old new -c change -S work --format csv");
        columns(&table, "baseline_samples,samples,noise")
    };
    let side = |work: u64, period: u64| format!("idle {}\nwork {}\n", 7 * period, work * period);
    for period in [1, 250_000] {
        assert_eq!(compare(&side(20, period), &side(29, period)), ["20|29|true"]);
        assert_eq!(compare(&side(2000, period), &side(2900, period)), ["2000|2900|false"]);
    }
    assert_eq!(compare("work 20000000\n", "work 29000000\n"), ["1|1|true"]);
    let varying = |work: u64| format!("idle 700001\nwork {work}\n");
    assert_eq!(compare(&varying(14_100_003), &varying(20_400_007)), ["20|29|true"]);
    scratch.run("perf-ingest old >stream").succeeds().says("700001 is taken for one sample");
}

#[test]
fn a_deep_stack_is_whole_unless_it_is_limited() {
    let scratch = Scratch::new();
    let line = (0..10_000).map(|depth| format!("f{depth}")).collect::<Vec<_>>().join(";") + " 1\n";
    scratch.write("deep", &line);
    let folded =
        |option| scratch.stdout(&format!("perf-ingest {option} deep | {REPORT} --format=folded"));
    assert_eq!(folded(""), line);
    assert_eq!(folded("--max-stack=2"), "f9998;f9999 1\n");
}

fn entries(text: &str, keys: &str, shown: &str) -> Vec<String> {
    let command = format!("perf-hists report -i text --no-children -s {keys} --format csv");
    columns(&Scratch::new().write("text", text).stdout(&command), shown)
}

#[test]
fn fractions_keep_their_shares() {
    for text in ["a;b 0.375\na;c 0.125\n", "a;b 37,5\na;c 12,5\n", "a;b 3e-05\na;c 1e-05\n"] {
        assert_eq!(entries(text, "sym", "symbol,overhead"), ["b|75", "c|25"], "{text}");
    }
    assert_eq!(entries("a;b 1.5\n", "sym", "period"), ["1500000"]);
    let negligible = "a;b 7000000.5\na;c 3000000.5\n";
    assert_eq!(entries(negligible, "sym", "period"), ["7000001", "3000000"]);
}

#[test]
fn a_file_with_fractions_compares_and_merges_with_one_without() {
    let scratch = Scratch::new();
    scratch.write("half", "a;b 1.5\na;c 0.5\n").write("whole", "a;b 1\na;c 3\n");
    let table = |command: &str, shown: &str| {
        columns(&scratch.stdout(&format!("perf-hists {command} -S b --format csv")), shown)
    };
    assert_eq!(table("diff half whole", "baseline_period,period"), ["1500000|1000000"]);
    assert_eq!(table("diff whole half", "baseline_period,period"), ["1000000|1500000"]);
    assert_eq!(table("report -i whole -i half -i whole", "overhead,period"), ["35|3500000"]);
    scratch.stdout("(perf-ingest whole; perf-ingest half) >both");
    scratch.run("perf-hists diff both whole").succeeds();
}

#[test]
fn stray_lines_are_left_out_and_reported() {
    let scratch = Scratch::new();
    let untidy = format!("Profiling...\n{STACKS}main;half a li\nTotal samples: 100\n");
    scratch.write("text", &untidy).run("perf-ingest --strict text >out").exits(3).says(
        "3 lines are not understood and left out: line 1 `Profiling...`, line 5 `main;half a li`",
    );
    assert_eq!(entries(&untidy, "sym", "symbol,period"), entries(STACKS, "sym", "symbol,period"));
}

#[test]
fn marks_are_no_part_of_a_name() {
    let java =
        "[pool 1 tid=7];Main.run_[j];Cart.sum_[i] 3\n[pool 1 tid=7];Main.run_[0];Cart.sum_[1] 2\n";
    assert_eq!(entries(java, "comm,sym", "comm,symbol,period"), ["pool 1|Cart.sum|5"]);
    let python = "\
        process 7:\"/bin/python -c a; b\";thread (8): w 1;<module> (a.py:9);run (a.py:2) 4\n\
        process 7:\"/bin/python -c a; b\";thread (8): w 1;<module> (a.py:9);run (a.py:3) 2\n\
        process 7:\"/bin/python -c a; b\";run (b.py) 3\n\
        read (libc.so.6) 1\n";
    assert_eq!(
        entries(python, "comm,dso,sym", "comm,dso,symbol,period"),
        ["w 1|a.py|run|6", "python|b.py|run|3", "|libc.so.6|read|1"]
    );
    assert_eq!(entries(python, "srcline", "srcline,period")[0], "a.py:2|4");
}

#[test]
fn two_counts_are_the_diff_of_two_files() {
    let scratch = Scratch::new();
    scratch.write("before", "main;a 1000\nmain;b 3001\n").write("after", "main;a 2001\nmain;c 5\n");
    scratch.run("perf-hists diff before after --format folded >both").succeeds();
    for options in ["", "-c change", "-g", "--format csv", "--format folded"] {
        assert_eq!(
            scratch.stdout(&format!("perf-hists diff both {options}")),
            scratch.stdout(&format!("perf-hists diff before after {options}")),
            "{options}"
        );
    }
    assert_eq!(
        scratch.stdout("perf-ingest both | perf-collapse | perf-sort | perf-render"),
        scratch.stdout("perf-hists diff both")
    );
    scratch.run("perf-hists diff both -c change --max-regression 5").exits(3);
}

#[test]
fn a_name_that_ends_in_a_number_makes_no_diff() {
    for text in ["pool;worker 1 50\nmain 3\n", "worker 1 50\nworker 1;step 2 3\n"] {
        assert_eq!(entries(text, "sym", "symbol,period")[0], "worker 1|50");
    }
}

#[test]
fn other_text_is_refused() {
    let scratch = Scratch::new();
    for (text, message) in [
        ("Dear reader,\nchapter 1\n", "not a recording"),
        ("12\n13\n", "not a recording"),
        ("a;b 1\ra;c 2\r", "line 1: it holds a bare CR"),
        ("a;b -5\n", "line 1: its count is below zero"),
        ("a;b 1,234\n", "line 1: its count may have a separator of thousands"),
        ("a;b 1\na;b 1.000\n", "line 2: its count may have a separator of thousands"),
        ("a 18446744073709551615\nb 1\n", "line 2: the counts add up past"),
        ("            spin  4428 \n", "whose numbers are ids"),
        ("spin 4428\nspin 4428\n", "whose numbers are ids"),
        ("spin  4428     250000 \nspin  4428     250007 \n", "whose numbers are ids"),
    ] {
        scratch.write("text", text).run("perf-ingest text >out").exits(1).says(message);
    }
}
