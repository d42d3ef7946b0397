//! `perf-annotate` in a real terminal.

use hists_tests::Tmux;
use hists_tests::recording::abi::branch;

use crate::generated::*;
use crate::hardware::with_branches;

/// Presses keys, and waits until the selected line holds `text`.
#[track_caller]
fn selects(tmux: &Tmux, keys: &str, text: &str) -> String {
    tmux.press(keys);
    tmux.wait_until(&format!("the selection on {text}"), |_| {
        let is_reversed = |line: &&str| line.contains("[7m") || line.contains(";7m");
        tmux.styled_screen().lines().filter(is_reversed).any(|line| line.contains(text))
    })
}

#[test]
#[ignore = "needs tmux"]
fn it_steps_between_hot_instructions_and_follows_jumps_and_calls() {
    let scratch = sampled();
    let tmux = Tmux::start(&scratch);
    tmux.run(&format!("{SORTED} | perf-annotate hot"));
    tmux.wait_for("hot spot 1 of 3");
    selects(&tmux, "Tab", "inc");
    selects(&tmux, "BTab BTab", "call");
    let screen = selects(&tmux, "H Down", "jne");
    assert!(screen.contains("2: ╭─▶    inc") && screen.contains("7  ╰──  ↑ jne"), "{screen}");
    selects(&tmux, "Enter", "inc");
    selects(&tmux, "Left", "jne");
    assert!(selects(&tmux, "Down Down Enter", "nop").starts_with("leaf"));
    assert!(selects(&tmux, "Down Enter", "call").starts_with("hot"));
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
    selects(&tmux, "l Down Enter", "call");
    selects(&tmux, "/ x o r Space % e Enter", "xor");
    tmux.press("/ z Enter");
    tmux.wait_for("No line has `z`");
    tmux.press("s");
    tmux.wait_for_no("while");
    tmux.press("p t o");
    assert!(tmux.wait_for("Address").contains("63.00       1"));
    for (columns, rows) in [(1, 1), (12, 4), (100, 30)] {
        tmux.resize(columns, rows);
        tmux.press("? x i x l x End Tab");
    }
    assert!(selects(&tmux, "]", "nop").contains("2 of 2"));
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
    assert!(selects(&tmux, "Down", "0.73   3.50").contains("taken 2 times, 50.0% mispredicted"));
}

#[test]
#[ignore = "needs tmux"]
fn text_is_coloured_unless_that_is_refused() {
    let scratch = sampled();
    let tmux = Tmux::start(&scratch);
    for (setting, function, coloured) in [("", "hot", true), ("NO_COLOR=1", "leaf", false)] {
        tmux.run(&format!("{SORTED} | {setting} perf-annotate --stdio {function}"));
        tmux.wait_until(function, |screen| screen.starts_with(function));
        tmux.wait_for_exit(0);
        assert_eq!(tmux.styled_screen().contains("31m"), coloured);
    }
}
