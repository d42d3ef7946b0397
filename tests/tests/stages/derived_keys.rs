//! The keys that perf-collapse works out by itself, and the options that change stacks and names.

use hists_tests::Scratch;

use crate::profiles::{table, with_rows};

fn calls() -> Scratch {
    with_rows(&["x main;load;helper 6", "x main;save;helper 3", "x main;save 1"])
}

#[test]
fn the_caller_is_the_frame_outside_the_sampled_one() {
    let scratch = calls();
    let expected = ["60.00% [.] helper load", "30.00% [.] helper save", "10.00% [.] save main"];
    assert_eq!(table(&scratch, "in -s sym,caller", "", ""), expected);
    assert_eq!(
        table(&scratch, "in --no-children -s sym --where caller=load", "", ""),
        ["60.00% [.] helper"]
    );
    // It is worked out again, and not taken for a column of the user's.
    scratch.stdout("perf-collapse in -s caller --json > saved");
    assert_eq!(
        table(&scratch, "saved in -s caller --hide load", "", ""),
        ["70.00% main", "30.00% save"]
    );
}

#[test]
fn frames_inlined_into_the_sampled_function_are_not_its_callers() {
    let scratch = Scratch::new();
    let inlined = |name| format!(r#"{{"symbol":"{name}","inlined":true}}"#);
    let stack = format!(r#"[{},"sampled",{},"main"]"#, inlined("inner"), inlined("outer"));
    scratch.write("in", format!(r#"{{"type":"row","stack":{stack}}}"#));
    assert_eq!(table(&scratch, "in -s sym,caller", "", ""), ["100.00% [.] sampled outer"]);
    let split = format!(r#"["sampled",{},"main"]"#, inlined("sampled"));
    scratch.write("in", format!(r#"{{"type":"row","stack":{split}}}"#));
    assert_eq!(table(&scratch, "in -s sym,caller", "", ""), ["100.00% [.] sampled main"]);
}

#[test]
fn a_users_column_wins_and_the_built_in_key_keeps_a_spelling() {
    let scratch = with_rows(&[r#"x main;f 1 "caller":"ours""#]);
    assert_eq!(table(&scratch, "in --no-children -s caller", "", ""), ["100.00% ours"]);
    let both = scratch.stdout("perf-collapse in -s caller,perf.caller | perf-sort | perf-render --format csv -F caller,perf.caller");
    assert_eq!(both, "caller,perf.caller\r\nours,main\r\n");
}

#[test]
fn events_rank_in_one_table() {
    let scratch = with_rows(&[
        r#"x f 3 "event":"a:read""#,
        r#"x g 1 "event":"a:write""#,
        r#"x f 4 "event":"a:write""#,
    ]);
    assert_eq!(table(&scratch, "in -s event", "", ""), ["62.50% a:write", "37.50% a:read"]);
    assert_eq!(
        table(&scratch, "in -s event --focus '^f'", "", ""),
        ["50.00% a:write", "37.50% a:read"]
    );
    let again = "perf-collapse in -s event --json | perf-collapse -s event | perf-sort --json | perf-render --format csv -F event,period";
    assert_eq!(scratch.stdout(again), "event,period\r\na:write,5\r\na:read,3\r\n");
}

#[test]
fn functions_order_by_their_size() {
    let scratch = with_rows(&[r#"x small 1 "symbol_size":9"#, r#"x large 1 "symbol_size":100"#]);
    let lines = table(&scratch, "in -s sym,symbol_size", "--order-by symbol_size:desc", "-F sym");
    assert_eq!(lines, ["[.] large 100", "[.] small 9"]);
}

#[test]
fn ignored_callees_leave_their_cost_to_the_outermost_match() {
    let scratch = with_rows(&["x main;walk;visit;walk;leaf 6", "x main;other 4"]);
    let folded = "perf-collapse in --ignore-callees walk | perf-sort | perf-render --format folded";
    assert_eq!(scratch.stdout(folded), "main;other 4\nmain;walk 6\n");
    assert_eq!(
        table(&scratch, "in --no-children -s sym --ignore-callees walk", "", "")[0],
        "60.00% [.] walk"
    );
}

#[test]
fn rewritten_functions_merge_and_keep_their_offsets() {
    let scratch = with_rows(&[
        r#"x a1 3 "symbol_start":"0x1000","address":"0x1004""#,
        r#"x a2 2 "symbol_start":"0x2000","address":"0x2008""#,
    ]);
    let rewritten =
        |key| table(&scratch, &format!("in -s {key} --rewrite 'symbol/[12]//'"), "", "-F period");
    assert_eq!(rewritten("sym"), ["5 [.] a"]);
    assert_eq!(rewritten("symoff"), ["3 [.] a+0x4", "2 [.] a+0x8"]);
}

#[test]
fn a_derived_key_is_rewritten_once_it_is_computed() {
    let scratch = with_rows(&["x job1;leaf 3", "x job2;leaf 2"]);
    scratch.stdout("perf-collapse in -s caller > saved");
    for input in ["in", "saved"] {
        let collapse = format!("{input} -s caller --rewrite 'caller/[12]//'");
        assert_eq!(table(&scratch, &collapse, "", "-F period"), ["5 job"], "{input}");
    }
}
