//! `--own-code`, `--only`, `--root-at`, `--fold-recursion`, and where `--hide` moves Self.

use hists_tests::Scratch;

use crate::profiles::{table, with_rows};
use crate::support::sampled::{HOST, Sampled};

#[track_caller]
fn folded(scratch: &Scratch, options: &str) -> Vec<String> {
    let text = scratch.stdout(&format!("perf-hists report -s sym --format folded {options}"));
    text.lines().map(String::from).collect()
}

fn interpreter() -> Scratch {
    with_rows(&[
        "app main;run;eval;walk;eval;visit;eval;walk;libc.so.6`malloc;kernel`fault 50",
        "app main;run;eval 30",
        "app libc.so.6`start;libc.so.6`load 20",
    ])
}

#[test]
fn frames_are_kept_rooted_and_then_folded() {
    let scratch = interpreter();
    let stacks = |options| folded(&scratch, &format!("-i in {options}"));
    assert_eq!(stacks("--only 'run|walk|visit'"), ["run 30", "run;walk;visit;walk 50"]);
    assert_eq!(stacks("--only 'run|walk|visit' --fold-recursion"), ["run 30", "run;walk 50"]);
    assert_eq!(stacks("--root-at walk --hide 'eval|fault'"), ["walk;visit;walk;malloc 50"]);
    assert_eq!(stacks("--focus malloc --fold-recursion"), ["main;run;eval;walk;malloc;fault 50"]);
    let rooted = table(&scratch, "in -s sym --no-children --root-at visit", "", "");
    assert_eq!(rooted, ["50.00% [k] fault"]);
    scratch.run("perf-collapse in --root-at nothing > /dev/null").says("--root-at matches nothing");
}

#[test]
fn own_code_pays_for_what_it_calls_and_no_cost_is_lost() {
    let own = table(&interpreter(), "in -s sym --no-children --own-code", "", "");
    assert_eq!(own, ["50.00% [.] walk", "30.00% [.] eval", "20.00% [.] load"]);
}

#[test]
fn self_moves_to_the_line_that_called_an_inlined_frame() {
    // `helper` is inlined from a system header. Only its file tells that it is not the program's.
    let source = r#"
#line 1 "/usr/include/helper.h"
        static inline __attribute__((always_inline)) void helper(void) { SAMPLE(); sink++; }
#line 10 "/src/prog.c"
        static inline __attribute__((always_inline)) void step(void) { helper(); sink++; }
        FUNCTION(work, step())
        int main(void) { work(); return 0; }"#;
    let Sampled(scratch) = Sampled::new(HOST, source, "-g");
    let own = |options: &str| {
        let report = "perf-hists report --stdio -q --no-children -g none -s sym,srcline";
        Vec::from_iter(scratch.stdout(&format!("{report} {options}")).split_whitespace()).join(" ")
    };
    assert_eq!(own(""), "100.00% [.] work helper.h:1");
    assert_eq!(own("--own-code"), "100.00% [.] work prog.c:10");
    assert_eq!(own("--hide helper"), "100.00% [.] work prog.c:10");
    assert_eq!(own("--hide 'helper|step'"), "100.00% [.] work prog.c:11");
    assert_eq!(own("--hide work"), "100.00% [.] main prog.c:12");
    assert_eq!(own("--only step"), "100.00% [.] step (inlined) prog.c:10");
    let stacks = folded(&scratch, "--own-code");
    assert!(stacks[0].starts_with("main;work;step (inlined) "), "{stacks:?}");
}

#[test]
fn a_flame_graph_mutes_the_code_of_libraries() {
    let scratch = with_rows(&["app main;std::sort<int> 5"]);
    let svg = scratch.stdout("perf-hists report -i in --format svg");
    let bar = |name| svg.split(&format!("<title>{name}\n")).nth(1).unwrap().split("/>").next();
    assert!(bar("main").unwrap().contains("hsl(44,68%"));
    assert!(bar("std::sort&lt;int&gt;").unwrap().contains("hsl(44,20%"));
}
