//! The browser, in a real terminal.

use hists_tests::{Capture, Event, Recording, Scratch, Tmux};

const INGEST: &str = "perf-ingest --symfs=. perf.data";

/// Two commands and two events. Of the first event, each unit of period is one percent.
fn recorded() -> Scratch {
    let mut recording =
        Recording::new(["cycles", "faults"].map(|name| Event::new(name).with_call_chains()));
    let (app, helper) = (4_200_000, 4_200_001);
    recording.comm(app, app, "app").comm(app, helper, "helper");
    for (stack, thread, event, period) in [
        ("main;parse;libc.so`memcpy", app, 0, 40),
        ("main;parse", app, 0, 25),
        ("main;write;libc.so`memcpy", app, 0, 15),
        ("work;hash", helper, 0, 20),
        ("main;touch", app, 1, 7),
    ] {
        recording.named(stack, |sample| sample.thread(app, thread).event(event).period(period));
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

fn browse(scratch: &Scratch, collapse: &str, sort: &str) -> Tmux {
    let tmux = Tmux::start(scratch);
    tmux.run(&format!("{INGEST} | perf-collapse {collapse} | perf-sort {sort} | perf-render"));
    tmux.wait_for("? help");
    tmux
}

/// The rows between the heading and the last row, with single spaces.
fn table(screen: &Capture) -> Vec<String> {
    let is_heading = |line: &str| line.starts_with("  ") && !line.contains('▏');
    let rows = screen.text.lines().skip_while(|line| !is_heading(line)).skip(1);
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    rows.take_while(|line| !line.is_empty()).map(words).collect()
}

#[track_caller]
pub fn wait_for_table(tmux: &Tmux, rows: &[&str]) {
    tmux.wait_until(&format!("{rows:#?}"), |screen| table(screen) == rows);
}

#[test]
#[ignore = "needs tmux"]
fn call_graphs_expand_both_ways() {
    let scratch = recorded();
    let tmux = browse(&scratch, "-s sym", "--top 3");
    let (main, parse) = ("80.00% 0.00% [.] main", "+ 65.00% 25.00% [.] parse");
    let (open, memcpy) = (&format!("- {main}"), "+ 55.00% 55.00% [.] memcpy");
    tmux.press("+");
    wait_for_table(&tmux, &[open, "+ 65.00% → parse app", "+ 15.00% → write app", parse, memcpy]);
    tmux.press("Down Right");
    tmux.wait_for("40.00% → memcpy  libc.so");
    tmux.press("Down Left Left");
    tmux.wait_for_no("→ memcpy");
    tmux.wait_for_selection("parse");

    tmux.press("C End x e");
    let callers =
        ["- 40.00% ← parse app", "40.00% ← main app", "- 15.00% ← write app", "15.00% ← main app"];
    wait_for_table(
        &tmux,
        &[&[&format!("+ {main}"), parse, "- 55.00% 55.00% [.] memcpy"], &callers[..]].concat(),
    );
    tmux.press("E");
    tmux.wait_for("65.00% ← main");
    tmux.press("q");
    assert!(!tmux.wait_for_exit(0).text.contains("memcpy"));
}

#[test]
#[ignore = "needs tmux"]
fn zooms_nest_and_come_undone() {
    let scratch = recorded();
    let tmux = browse(&scratch, "--no-children", "");
    let all = [
        "+ 55.00% app libc.so [.] memcpy",
        "+ 25.00% app app [.] parse",
        "+ 20.00% helper app [.] hash",
    ];
    wait_for_table(&tmux, &all);
    tmux.press("End d");
    wait_for_table(&tmux, &all[1..]);
    tmux.wait_for("45.00% selected");
    tmux.press("Home t");
    wait_for_table(&tmux, &all[1..2]);
    tmux.wait_for("zoom dso app · zoom comm app");
    tmux.press("Escape");
    wait_for_table(&tmux, &all[1..]);
    tmux.press("Escape");
    wait_for_table(&tmux, &all);
    tmux.wait_for_selection("hash");
}

#[test]
#[ignore = "needs tmux"]
fn filters_keys_and_events_change_without_reloading() {
    let scratch = recorded();
    let tmux = browse(&scratch, "--no-children -s sym", "");
    tmux.press("/ H A Enter");
    wait_for_table(&tmux, &["+ 20.00% [.] hash"]);
    tmux.wait_for("1 of 3 entries match /HA");
    tmux.press("Escape");
    tmux.wait_for("memcpy");
    tmux.press("s C-u d s o Enter");
    let by_object = ["+ 55.00% libc.so", "+ 45.00% app"];
    wait_for_table(&tmux, &by_object);
    tmux.press("s x Enter");
    tmux.wait_for("unknown key `dsox`");
    tmux.press("q");
    wait_for_table(&tmux, &by_object);
    tmux.press("Tab");
    tmux.wait_for("of faults");
    wait_for_table(&tmux, &["+ 100.00% app"]);
    tmux.press("Tab");
    wait_for_table(&tmux, &by_object);
}

#[test]
#[ignore = "needs tmux"]
fn groups_and_hierarchies_fold() {
    let scratch = recorded();
    let tmux = browse(&scratch, "--no-children -s comm,sym", "--group-by comm");
    let helper = ["- 20.00% helper", "+ 100.00% [.] hash"];
    wait_for_table(
        &tmux,
        &[&["- 80.00% app", "+ 68.75% [.] memcpy", "+ 31.25% [.] parse"], &helper[..]].concat(),
    );
    tmux.press("Enter");
    wait_for_table(&tmux, &["+ 80.00% app", helper[0], helper[1]]);
    tmux.press("H");
    wait_for_table(&tmux, &["+ 80.00% app", "+ 20.00% helper"]);
    tmux.press("/ h a s h Enter");
    wait_for_table(&tmux, &[helper[0], "+ 20.00% [.] hash"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_diff_shows_its_verdicts() {
    let scratch = Scratch::new();
    scratch
        .write("old", "main;hash 10000\nmain;parse 10000\n")
        .write("new", "main;hash 20000\nmain;parse 10000\n");
    scratch.run("for side in old new; do perf-ingest $side > $side.hists; done").succeeds();
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-collapse --diff old.hists new.hists -s sym | perf-sort -c change | perf-render");
    tmux.wait_for("old.hists → new.hists, total +50.0%");
    tmux.wait_until("the verdicts", |screen| {
        matches!(&table(screen)[..], [hash, parse] if hash.contains("+100.0%")
            && hash.ends_with("slower [.] hash")
            && parse.ends_with("noise [.] parse"))
    });
}

#[test]
#[ignore = "needs tmux"]
fn names_fit_the_window_and_stay_text() {
    let name = format!("start<{}>::end", "Argument, ".repeat(15));
    let scratch = Scratch::new();
    let row =
        |name: &str, period| serde_json::json!({"type": "row", "symbol": name, "period": period});
    scratch.write("rows", format!("{}\n{}\n", row(&name, 2), row("\x1b[2Jwiped", 1)));
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-collapse -s sym rows | perf-sort | NO_COLOR=1 perf-render --no-short-names");
    let shortened = |width: usize| {
        let fits = move |line: &str| line.chars().count() == width && line.ends_with(">::end");
        move |screen: &Capture| {
            screen
                .text
                .lines()
                .any(|line| fits(line) && line.contains("start<") && line.contains('…'))
        }
    };
    tmux.wait_until("a short name and an escaped one, without colour", |screen| {
        shortened(120)(screen)
            && screen.shows(&[r"\u{1b}[2Jwiped"])
            && !screen.styled.contains("38;5")
    });
    tmux.resize(3, 2);
    tmux.press("? Down x Down Up");
    tmux.wait_for_no("start");
    tmux.resize(50, 20);
    tmux.wait_until("a shorter name", shortened(50));
    tmux.press("n");
    tmux.wait_until("the whole name", |screen| {
        let boxed: String = screen.text.lines().filter(|line| line.starts_with('│')).collect();
        screen.shows(&["This line"]) && boxed.matches("Argument,").count() == 15
    });
}

#[test]
#[ignore = "needs tmux"]
fn the_trust_summary_is_in_sight() {
    let scratch = recorded();
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-ingest --symfs=/proc/self perf.data | perf-collapse | perf-sort | perf-render");
    tmux.wait_until("a warning in the second row", |screen| {
        screen.shows(&["? help"]) && screen.text.lines().nth(1).unwrap().starts_with("! ")
    });
    tmux.press("i");
    tmux.wait_for_all(&["testhost", "libc.so"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_long_list_pages_and_opens_whole() {
    let scratch = Scratch::new();
    scratch.write("stacks", (0..20_000).map(|at| format!("main;f{at:05} 1\n")).collect::<String>());
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-ingest stacks | perf-collapse -s sym --no-children | perf-sort | perf-render");
    tmux.wait_for("20,000 entries");
    tmux.press("PageDown");
    tmux.wait_for_selection("f00027");
    tmux.press("E End");
    tmux.wait_until("the last entries, open", |screen| {
        screen.selects("f19999") && screen.text.matches("← main").count() >= 13
    });
}

#[test]
#[ignore = "needs tmux"]
fn annotate_gets_the_zoomed_profile_and_gives_the_terminal_back() {
    let scratch = recorded();
    // A copy, so that the perf-annotate beside it is ours.
    scratch.write("bin/perf-annotate", "#!/bin/sh\ncat > given\necho \"asked for $*\" >&2\n");
    scratch.run("chmod +x bin/*; cp \"$(which perf-render)\" bin").succeeds();
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{INGEST} | perf-collapse --no-children | perf-sort | bin/perf-render"));
    tmux.wait_for("? help");
    tmux.press("End t a");
    tmux.wait_for("asked for --tui --object=app -- hash");
    let given = scratch.stdout("perf-render given");
    assert!(
        given.contains("hash") && !given.contains("parse") && !given.contains("faults"),
        "{given}"
    );
    tmux.press("Space q");
    tmux.wait_for_exit(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_key_that_comes_with_a_resize_is_not_held_back() {
    let scratch = Scratch::new();
    scratch.write("stacks", (0..50_000).map(|at| format!("main;f{at} 1\n")).collect::<String>());
    scratch.run("perf-ingest stacks | perf-collapse -s sym | perf-sort > sorted").succeeds();
    let tmux = Tmux::start(&scratch);
    tmux.run("sh -c 'echo $$ > pid; exec perf-render sorted'");
    tmux.wait_for("? help");
    // While it opens every entry, the signal and the key both queue up.
    tmux.press("E");
    scratch.run("kill -WINCH $(cat pid)").succeeds();
    tmux.press("?");
    tmux.wait_for("zoom to this object");
}

#[test]
#[ignore = "needs tmux"]
fn a_long_paste_is_read_to_its_end() {
    let scratch = recorded();
    let tmux = browse(&scratch, "--no-children -s sym", "");
    // Ctrl-U empties the prompt.
    tmux.type_text(&format!("/{}\x15hash\r", "x".repeat(3000)));
    tmux.wait_for("1 of 3 entries match /hash");
}

#[test]
#[ignore = "needs tmux"]
fn signals_give_the_terminal_back() {
    let scratch = recorded();
    scratch.run(&format!("{INGEST} | perf-collapse | perf-sort > sorted")).succeeds();
    for (signal, status) in [("TERM", 143), ("HUP", 129), ("INT", 0)] {
        let tmux = Tmux::start(&scratch);
        // The shell between would not mend the modes, as an interactive one does.
        let render = "sh -c 'echo $$ > pid; exec perf-render sorted'";
        scratch.write(
            "script",
            format!("stty -g > before; {render}; status=$?; stty -g > after; exit $status"),
        );
        tmux.run("sh script");
        tmux.wait_for("? help");
        scratch.run(&format!("kill -{signal} $(cat pid)")).succeeds();
        tmux.wait_for_exit(status);
        assert_eq!(scratch.read("before"), scratch.read("after"), "{signal}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn it_can_be_suspended() {
    let scratch = recorded();
    let tmux = browse(&scratch, "", "");
    tmux.press("C-z");
    assert!(tmux.wait_for_shell().text.contains("Stopped"));
    tmux.run("fg");
    tmux.wait_for("? help");
    tmux.press("?");
    tmux.wait_for("zoom to this object");
    tmux.press("C-c");
    assert!(!tmux.wait_for_exit(0).text.contains("memcpy"), "a finished stream is not printed");
}

#[test]
#[ignore = "needs tmux"]
fn stdio_prints_text_on_a_terminal() {
    let scratch = recorded();
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{INGEST} | perf-collapse | perf-sort | perf-render --stdio -g none"));
    assert!(tmux.wait_for_exit(0).text.contains("[.] touch"));
}

#[test]
fn without_a_terminal_the_browser_names_the_remedy() {
    let script = format!("{INGEST} | perf-collapse | perf-sort | setsid -w perf-render --tui");
    recorded().run(&script).exits(1).says("cannot use the terminal").says("--stdio");
}
