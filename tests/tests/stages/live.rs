//! Live mode as a user sees it. The tests send each tick themselves, so none depends on a clock.

use std::fs::File;
use std::io::Write;

use hists_tests::{Recording, Scratch, Tmux};
use serde_json::json;

use crate::browser::wait_for_table;

const HEADER: &str = r#"{"type":"header","version":1,"stage":"raw","live":true}"#;

/// A tick with a sample for each stack, outermost frame first, and period.
fn tick(stacks: &[(&str, u64)]) -> String {
    let row = |&(stack, period): &(&str, u64)| {
        let stack: Vec<&str> = stack.rsplit(';').collect();
        format!("{}\n", json!({"type": "row", "period": period, "stack": stack}))
    };
    format!("{HEADER}\n{}{{\"type\":\"tick\"}}\n", stacks.iter().map(row).collect::<String>())
}

fn end() -> String {
    format!("{HEADER}\n{{\"type\":\"end\"}}\n")
}

/// A browser at the end of a live pipeline, and the pipe that feeds it.
fn watch(scratch: &Scratch, render: &str) -> (Tmux, File) {
    scratch.run("mkfifo ticks").succeeds();
    let tmux = Tmux::start(scratch);
    tmux.run(&format!("perf-collapse --no-children -s sym ticks | perf-sort | {render}"));
    (tmux, File::options().write(true).open(scratch.path("ticks")).unwrap())
}

fn send(pipe: &mut File, text: String) {
    pipe.write_all(text.as_bytes()).unwrap();
}

/// More than the pipes between the stages hold: sending it ends only if the browser reads on.
fn flood(pipe: &mut File) {
    let stacks: Vec<String> = (0..500).map(|at| format!("main;{at}{}", "_".repeat(1000))).collect();
    let stacks: Vec<(&str, u64)> = stacks.iter().map(|stack| (stack.as_str(), 1)).collect();
    (0..20).for_each(|_| send(pipe, tick(&stacks)));
}

#[test]
fn text_has_one_report_for_each_tick() {
    let scratch = Scratch::new();
    scratch.write("ticks", tick(&[("old", 8000)]) + &tick(&[("new", 7000)]) + &end());
    let text = scratch.stdout(
        "perf-collapse --decay -s sym ticks | perf-sort | perf-render -q -F overhead -g none",
    );
    let words: Vec<&str> = text.split_whitespace().filter(|&word| word != "[.]").collect();
    assert_eq!(words[..6], ["100.00%", "old", "50.00%", "new", "50.00%", "old"]);
}

#[test]
fn every_tick_equals_the_report_of_all_samples_so_far() {
    let scratch = Scratch::new();
    let ticks: [&[(&str, u64)]; 5] = [
        &[("main;a;b", 5), ("main;a", 3)],
        &[],
        &[("main;a;b", 7), ("main;c;a;a;b", 11)],
        &[("other", 13), ("main;c;a;a;b;d;e", 17)],
        &[],
    ];
    for options in ["", "--no-children", "--hide a", "-s sym,caller", "-S b", "--rewrite sym/c/a/"]
    {
        let stages = format!("perf-collapse {options} ticks | perf-sort | perf-render -q -n");
        let at_once = |count: usize| {
            scratch.write("ticks", tick(&ticks[..count].concat()).replace("\"tick\"", "\"end\""));
            scratch.stdout(&stages)
        };
        let expected = [1, 2, 3, 4, 5, 5].map(at_once).concat();
        scratch.write("ticks", ticks.map(tick).concat() + &end());
        assert_eq!(scratch.stdout(&stages), expected, "{options}");
    }
}

#[test]
fn what_has_faded_leaves_the_stream() {
    let scratch = Scratch::new();
    let ticks = tick(&[("main;faded", 2), ("main;gone", 2)]) + &tick(&[("main", 900)]).repeat(20);
    scratch.write("ticks", ticks + &end());
    let stream = scratch.run("perf-collapse --decay ticks").succeeds().stdout;
    assert!(stream.contains("faded") && !stream[stream.len() / 2..].contains("faded"));
}

#[test]
#[ignore = "needs tmux"]
fn the_selection_and_open_graphs_stay_put() {
    let scratch = Scratch::new();
    let (tmux, mut pipe) = watch(&scratch, "perf-render");
    send(&mut pipe, tick(&[]));
    tmux.wait_for("No entries");
    send(&mut pipe, tick(&[("main;parse", 60), ("load;hash", 30), ("save;hash", 10)]));
    tmux.wait_for("hash");
    tmux.press("Down + Down Down");
    tmux.wait_for_selection("save");

    send(&mut pipe, tick(&[("main;write", 20), ("save;hash", 80)]));
    let rows = [
        "- 60.00% [.] hash",
        "45.00% ← save",
        "15.00% ← load",
        "+ 30.00% [.] parse",
        "+ 10.00% [.] write",
    ];
    wait_for_table(&tmux, &rows);
    tmux.wait_for_selection("save");
    send(&mut pipe, end());
    drop(pipe);
    tmux.wait_for("ENDED");
    tmux.press("q");
    tmux.wait_for_exit(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_paused_browser_keeps_reading() {
    let scratch = Scratch::new();
    let (tmux, mut pipe) = watch(&scratch, "perf-render");
    send(&mut pipe, tick(&[("main;first", 10)]));
    tmux.wait_for("LIVE");
    tmux.press("f");
    tmux.wait_for("PAUSED");
    flood(&mut pipe);
    send(&mut pipe, tick(&[("main;last", 1000)]));
    wait_for_table(&tmux, &["+ 100.00% [.] first"]);
    tmux.press("Home f / l a s t");
    tmux.wait_for("[.] last");
}

#[test]
#[ignore = "needs tmux"]
fn an_annotating_browser_keeps_reading() {
    let scratch = Scratch::new();
    scratch.write("bin/perf-annotate", "#!/bin/sh\necho annotating\nread key < /dev/tty\n");
    scratch.run("chmod +x bin/*; cp \"$(which perf-render)\" bin").succeeds();
    let (tmux, mut pipe) = watch(&scratch, "bin/perf-render");
    send(&mut pipe, tick(&[("main;first", 1000)]));
    tmux.wait_for("LIVE");
    tmux.press("a");
    tmux.wait_for("annotating");
    flood(&mut pipe);
    tmux.press("Enter");
    tmux.wait_for("10,001 samples");
}

#[test]
#[ignore = "needs tmux"]
fn a_stream_that_breaks_fails_the_browser() {
    let scratch = Scratch::new();
    let (tmux, mut pipe) = watch(&scratch, "perf-render");
    send(&mut pipe, tick(&[("main;parse", 10)]));
    tmux.wait_for("LIVE");
    drop(pipe);
    assert!(tmux.wait_for_exit(1).text.contains("perf-render: standard input:"));
}

/// Stands in for perf: it sends its input, and then waits for an interrupt. A shell would not do,
/// as bash can lose a trapped signal that comes between two commands.
const RECORDER: &str = r#"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
int main(void) {
    sigset_t interrupt;
    int taken;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, 0);
    for (int byte; (byte = getchar()) != EOF;) putchar(byte);
    fflush(stdout);
    creat("sent", 0600);
    return sigwait(&interrupt, &taken);
}"#;

/// Starts a pipeline whose recorder goes on until it is interrupted.
fn record_forever(scratch: &Scratch, ingest: &str) -> Tmux {
    let recording = Recording::of_stacks(&[("main;parse", 75), ("main;hash", 25)]);
    scratch.record(&recording).write("piped", recording.pipe()).compile("recorder", RECORDER, "");
    let tmux = Tmux::start(scratch);
    tmux.run(&format!(
        "noted() {{ echo $BASHPID > $1.pid; exec \"$@\"; }}
         ./recorder < piped | noted perf-ingest --symfs=. {ingest} |
         noted perf-collapse --no-children | noted perf-sort | noted perf-render -g none"
    ));
    tmux
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_c_ends_the_pipeline_and_prints_the_final_report() {
    let scratch = Scratch::new();
    let tmux = record_forever(&scratch, "--interval 50ms");
    tmux.wait_for("[.] hash");
    tmux.press("C-c");
    let screen = tmux.wait_for_exit(0).text;
    assert!(screen.contains("# Overhead") && screen.contains("75.00%"), "{screen}");
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_c_prints_the_report_without_ticks_too() {
    let scratch = Scratch::new();
    let tmux = record_forever(&scratch, "");
    // Until a stage has set its handler, Ctrl-C would simply kill it.
    let catches_interrupts = |stage: &str| {
        let status = scratch.stdout(&format!("cat /proc/$(cat {stage}.pid)/status || true"));
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t"));
        status.contains("perf-")
            && caught.is_some_and(|mask| u64::from_str_radix(mask, 16).unwrap() & 2 != 0)
    };
    let stages = ["perf-ingest", "perf-collapse", "perf-sort", "perf-render"];
    tmux.wait_until("the stages", |_| {
        scratch.path("sent").exists() && stages.into_iter().all(catches_interrupts)
    });
    tmux.press("C-c");
    let screen = tmux.wait_for_exit(0).text;
    assert!(screen.contains("# Overhead") && screen.contains("75.00%"), "{screen}");
}

#[test]
#[ignore = "needs tmux"]
fn quitting_ends_an_idle_recorder() {
    let scratch = Scratch::new();
    let tmux = record_forever(&scratch, "--interval 50ms");
    tmux.wait_for("LIVE");
    tmux.press("q");
    assert!(!tmux.wait_for_exit(0).text.contains("Overhead"));
}

#[test]
#[ignore = "needs tmux and perf"]
fn top_sh_follows_a_real_process() {
    let scratch = Scratch::new();
    scratch.compile(
        "spin",
        "void spin_here(void) { for (;;); } int main() { spin_here(); }",
        "-O0",
    );
    let tmux = Tmux::start(&scratch);
    tmux.run("INTERVAL=200ms KEYS=sym $EXAMPLES/top.sh -- ./spin");
    tmux.wait_for_all(&["[.] spin_here", "LIVE"]);
    tmux.press("C-c");
    tmux.wait_for_exit(0);
}
