//! `perf-annotate` in a real terminal.

use hists_tests::Tmux;
use hists_tests::recording::abi::branch;

use crate::generated::*;
use crate::hardware::with_branches;

/// Presses keys, and waits until the selected line holds `line` and the screen shows `others`.
#[track_caller]
fn selects(tmux: &Tmux, keys: &str, line: &str, others: &[&str]) {
    tmux.press(keys);
    let what = format!("the selection on {line}, with {others:?}");
    tmux.wait_until(&what, |screen| screen.selects(line) && screen.shows(others));
}

#[test]
#[ignore = "needs tmux"]
fn it_steps_between_hot_instructions_and_follows_jumps_and_calls() {
    let scratch = sampled();
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{SORTED} | perf-annotate hot"));
    tmux.wait_for("hot spot 1 of 3");
    selects(&tmux, "Tab", "inc", &[]);
    selects(&tmux, "BTab BTab", "call", &[]);
    selects(&tmux, "H Down", "jne", &["2: ╭─▶    inc", "7  ╰──  ↑ jne"]);
    selects(&tmux, "Enter", "inc", &[]);
    selects(&tmux, "Left", "jne", &[]);
    for (keys, line, function) in
        [("Down Down Enter", "nop", "leaf"), ("Down Enter", "call", "hot")]
    {
        tmux.press(keys);
        tmux.wait_until(function, |screen| {
            screen.selects(line) && screen.text.starts_with(function)
        });
    }
    tmux.press("q");
    tmux.wait_for_exit(0);
}

#[test]
#[ignore = "needs tmux"]
fn it_searches_toggles_and_survives_any_size() {
    let scratch = sampled();
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{SORTED} | perf-annotate"));
    tmux.wait_for("while (++n < 10);");
    selects(&tmux, "l Down Enter", "call", &[]);
    selects(&tmux, "/ x o r Space % e Enter", "xor", &[]);
    tmux.press("/ z Enter");
    tmux.wait_for("No line has `z`");
    tmux.press("s");
    tmux.wait_for_no("while");
    tmux.press("p t o");
    tmux.wait_for_all(&["Address", "63.00       1"]);
    for (columns, rows) in [(1, 1), (12, 4), (100, 30)] {
        tmux.resize(columns, rows);
        tmux.press("? x i x l x End Tab");
    }
    selects(&tmux, "]", "nop", &["2 of 2"]);
    tmux.press("Escape");
    tmux.wait_for_exit(0);
}

#[test]
#[ignore = "needs tmux"]
fn it_shows_cycles_and_ipc() {
    let scratch = with_branches(branch::ANY);
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{SORTED} | perf-annotate hot"));
    tmux.wait_for("Average IPC 0.73");
    selects(&tmux, "Down", "0.73   3.50", &["taken 2 times, 50.0% mispredicted"]);
}

#[test]
#[ignore = "needs tmux"]
fn text_is_coloured_unless_that_is_refused() {
    let scratch = sampled();
    let tmux = Tmux::start(&scratch);
    for (setting, function, coloured) in [("", "hot", true), ("NO_COLOR=1", "leaf", false)] {
        tmux.run(&format!("{SORTED} | {setting} perf-annotate --stdio {function}"));
        let screen = tmux.wait_for_exit(0);
        assert!(screen.text.starts_with(function), "{}", screen.text);
        assert_eq!(screen.styled.contains("31m"), coloured);
    }
}
