//! The browser's flame graph, activity strip, filters on stacks and command lines, in a real
//! terminal; and the strips of text reports.

use hists_tests::{Event, Recording, Scratch, Tmux};

use crate::browser::wait_for_table;

const MILLISECOND: u64 = 1_000_000;
const START: u64 = 100_000 * MILLISECOND;

/// A second of one thread, and in its last fifth another beside it, saved as `saved`.
fn phases() -> Scratch {
    let mut recording = Recording::new([Event::new("cpu-clock").with_call_chains()]);
    let (app, helper) = (4_200_000, 4_200_001);
    recording.comm(app, app, "app").comm(app, helper, "helper");
    for (stack, thread, times) in [
        ("main;parse", app, 0..300),
        ("main;parse;libc.so`memcpy", app, 300..600),
        ("main;write;libc.so`memcpy", app, 600..1000),
        ("work;hash", helper, 800..1000),
    ] {
        for time in times.map(|time| START + time * MILLISECOND) {
            recording.at(time).named(stack, |it| it.thread(app, thread).period(MILLISECOND));
        }
    }
    let scratch = Scratch::new();
    let stages = "perf-collapse --keep time --no-children -s sym | perf-sort";
    scratch.record(&recording).run(&format!("{INGEST} | {stages} > saved")).succeeds();
    scratch
}

const INGEST: &str = "perf-ingest --symfs=. perf.data";

fn browse(scratch: &Scratch, command: &str) -> Tmux {
    let tmux = Tmux::start(scratch);
    tmux.run(command);
    tmux.wait_for("? help");
    tmux
}

/// Asks for the command line, leaves, and returns what it prints, with single spaces.
fn run_printed_command(scratch: &Scratch, tmux: &Tmux) -> Vec<String> {
    tmux.resize(250, 30);
    tmux.press("P");
    tmux.wait_for("This view as a command");
    tmux.press("Space q");
    let screen = tmux.wait_for_exit(0);
    let line = screen.text.lines().find(|line| line.starts_with("perf-")).unwrap();
    let text = scratch.stdout(line);
    let rows = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    rows.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
#[ignore = "needs tmux"]
fn the_flame_graph_moves_zooms_flips_and_leads_back_to_the_table() {
    let scratch = phases();
    let tmux = browse(&scratch, "perf-render saved");
    let bars = |bars: &[(&str, usize)]| -> String {
        let row: String =
            bars.iter().map(|(name, cells)| format!("▏{name:0$}", cells - 1)).collect();
        format!("\n{}\n", row.trim_end())
    };
    tmux.press("g");
    tmux.wait_for_all(&[
        "33.33%, 33.33% ends here, 400 samples  memcpy  libc.so",
        &bars(&[("main", 100), ("work", 20)]),
        &bars(&[("parse", 60), ("write", 40), ("hash", 20)]),
    ]);
    tmux.press("Up Left Enter");
    tmux.wait_for_all(&["50.00%, 25.00% ends here, 600 samples  parse", &bars(&[("parse", 120)])]);
    tmux.press("Escape");
    tmux.wait_for("▏hash");
    tmux.press("x");
    tmux.wait_for(&bars(&[("memcpy", 70), ("parse", 30), ("hash", 20)]));
    tmux.press("Down Right Right g");
    tmux.wait_for_all(&["3 entries"]);
    tmux.wait_for_selection("hash");
    tmux.press("g");
    for (columns, rows) in [(1, 1), (9, 5), (60, 12)] {
        tmux.resize(columns, rows);
        tmux.press("End Right Enter - Left PageUp n x T Right Space End Enter Home");
    }
    tmux.press("q");
    tmux.wait_for_exit(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_bar_too_narrow_to_show_can_be_reached() {
    let scratch = Scratch::new();
    let narrow: String = (0..50).map(|at| format!("main;small{at:02} 1\n")).collect();
    scratch.write("stacks", format!("main;large 950\n{narrow}"));
    let tmux = browse(&scratch, "perf-ingest stacks | perf-collapse | perf-sort | perf-render");
    tmux.press("g");
    tmux.wait_for(" ░░░░░░\n");
    tmux.press("Down Right");
    tmux.wait_for_all(&["0.10%, 0.10% ends here", "▏small00"]);
}

#[test]
#[ignore = "needs tmux"]
fn focus_ignore_and_hide_come_undone_and_equal_their_command_line() {
    let scratch = phases();
    let tmux = browse(&scratch, "perf-render saved");
    tmux.press("Down F");
    wait_for_table(&tmux, &["+ 25.00% [.] memcpy", "+ 25.00% [.] parse"]);
    tmux.wait_for("focus parse");
    tmux.press("Escape");
    tmux.wait_for("hash");
    tmux.wait_for_selection("parse");
    tmux.press("End I Home X");
    wait_for_table(&tmux, &["+ 50.00% [.] parse", "+ 33.33% [.] write"]);
    tmux.wait_for("ignore hash · hide memcpy");
    assert_eq!(run_printed_command(&scratch, &tmux), ["50.00% [.] parse", "33.33% [.] write"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_time_chosen_in_the_strip_equals_its_command_line() {
    let scratch = phases();
    let tmux = browse(&scratch, "perf-render saved");
    tmux.wait_for(&format!("{}{}▏1s", "▄".repeat(80), "█".repeat(20)));
    tmux.press("T End Space PageUp PageUp PageUp PageUp Right");
    tmux.wait_for("0.6s to 1s: 1.50 CPUs");
    tmux.press("Enter");
    wait_for_table(&tmux, &["+ 66.67% [.] memcpy", "+ 33.33% [.] hash"]);
    tmux.press("End F");
    wait_for_table(&tmux, &["+ 33.33% [.] hash"]);
    tmux.wait_for_all(&[&format!("\n{}{}▏1s", " ".repeat(80), "█".repeat(20)), "1s · focus hash"]);
    assert_eq!(run_printed_command(&scratch, &tmux), ["33.33% [.] hash"]);
}

#[test]
#[ignore = "needs tmux"]
fn perf_hists_has_the_strip_and_extends_its_own_command_line() {
    let scratch = phases();
    let command = "perf-hists report --symfs=. --no-children --ignore write -s comm,sym";
    let tmux = browse(&scratch, command);
    tmux.press("End I s C-u s y m Enter T End Space PageUp Enter");
    tmux.wait_for("0.89s to 1s · shares are of what earlier filters left");
    tmux.press("Escape");
    wait_for_table(&tmux, &["+ 25.00% [.] memcpy", "+ 25.00% [.] parse"]);
    assert_eq!(run_printed_command(&scratch, &tmux), ["25.00% [.] memcpy", "25.00% [.] parse"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_saved_stream_without_times_still_opens() {
    let scratch = phases();
    scratch.run("perf-collapse saved > timeless").succeeds();
    let tmux = browse(&scratch, "perf-hists report -i timeless");
    tmux.press("q");
    assert!(!tmux.wait_for_exit(0).text.contains("perf-hists:"));
}

#[test]
#[ignore = "needs tmux"]
fn without_times_or_stacks_the_keys_name_the_remedy() {
    let scratch = phases();
    let tmux = browse(&scratch, "perf-collapse saved | perf-sort | perf-render -g none");
    tmux.press("T");
    tmux.wait_for("add --keep time");
    tmux.press("g");
    tmux.wait_for("No call graph");
}

#[test]
#[ignore = "needs tmux"]
fn a_diff_unfolds_into_paths_with_verdicts() {
    let scratch = Scratch::new();
    scratch
        .write("old", "main;load;hash 6000\nmain;save;hash 4000\n")
        .write("new", "main;load;hash 6000\nmain;save;hash 9000\n");
    scratch.run("for side in old new; do perf-ingest $side > $side.hists; done").succeeds();
    let stages = "perf-collapse --diff old.hists new.hists -s sym | perf-sort -c change";
    let tmux = browse(&scratch, &format!("{stages} | perf-render"));
    tmux.press("+");
    tmux.wait_until("the path that moved, first", |screen| {
        let text = Vec::from_iter(screen.text.split_whitespace()).join(" ");
        text.contains("hash + 40.00% 90.00% +125.0% slower ← save")
            && text.contains("+ 60.00% 60.00% +0.0% noise ← load")
    });
    tmux.press("g");
    tmux.wait_for("40.00% → 90.00%  +125.0% slower  hash");
}

#[test]
fn text_has_a_strip_for_all_and_for_each_thread() {
    let scratch = phases();
    let text = scratch.stdout("perf-render saved --activity -q -g none");
    let (low, high, none) = ("▄".repeat(58), "█".repeat(15), " ".repeat(57));
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[0], "# Activity from 0s to 1.008s, a mark for each 0.014s");
    assert!(lines[1].starts_with(&format!("# all            |{}", &low[3..])), "{text}");
    assert!(lines[1].ends_with("| at most 2.00 CPUs"), "{text}");
    assert!(lines[2].starts_with(&format!("# 4200000:app    |{high}")), "{text}");
    assert!(lines[3].starts_with(&format!("# 4200001:helper |{none}▇█")), "{text}");
    let script = "perf-collapse saved | perf-sort | perf-render --activity";
    assert_eq!(scratch.run(script).exits(2).says("--keep time").stdout, "");
}

#[test]
#[ignore = "needs tmux"]
fn two_focuses_both_apply_also_after_the_commands_own_reshaping() {
    let scratch = phases();
    let command = "perf-hists report --symfs=. --children -s sym --only 'parse|memcpy|hash'";
    let tmux = browse(&scratch, command);
    tmux.press("F");
    tmux.wait_for("focus memcpy");
    tmux.press("End F");
    tmux.wait_for("focus memcpy · focus parse");
    let table = ["25.00% 25.00% [.] memcpy", "25.00% 0.00% [.] parse"];
    assert_eq!(run_printed_command(&scratch, &tmux), table);
}

#[test]
#[ignore = "needs tmux"]
fn the_key_caller_follows_hiding() {
    let scratch = phases();
    let tmux = browse(&scratch, "perf-hists report --symfs=. -s caller,sym --focus 'write|hash'");
    tmux.press("X");
    wait_for_table(&tmux, &["+ 33.33% main [.] write", "+ 16.67% work [.] hash"]);
    assert_eq!(
        run_printed_command(&scratch, &tmux),
        ["33.33% main [.] write", "16.67% work [.] hash"]
    );
}
