//! Short names of templates, and the names of stripped functions.

use hists_tests::{Scratch, Tmux};

use crate::profiles::{table, with_rows};
use crate::support::sampled::{HOST, Sampled, stacks};

fn templates() -> Scratch {
    with_rows(&[
        "app main;vector<pair<a,b>,alloc<pair<a,b>>>::push 50",
        "app main;vector<int,alloc<int>>::push 30",
        "app main;vector<int,alloc<int>>::iterator<int>::next 20",
    ])
}

#[test]
fn short_names_are_asked_for_where_programs_read() {
    let scratch = templates();
    let rows = |render| table(&scratch, "in -s sym --no-children", "", render);
    assert_eq!(rows("")[1], "30.00% [.] vector<int,alloc<int>>::push");
    let short = ["vector<pair<…>,…>::push", "vector<int,…>::push", "vector<…>::iterator<…>::next"];
    let expected =
        [50, 30, 20].iter().zip(short).map(|(share, it)| format!("{share}.00% [.] {it}"));
    assert_eq!(rows("--short-names"), Vec::from_iter(expected));
    for format in ["csv", "json", "folded", "markdown", "script", "firefox", "parquet"] {
        let report = format!("perf-hists report -i in --format {format}");
        let has_short = |option| {
            scratch.run(&format!("{report} {option} > out")).succeeds();
            String::from_utf8_lossy(&scratch.read("out")).contains('…')
        };
        assert_eq!([has_short(""), has_short("--short-names")], [false, true], "{format}");
    }
}

#[test]
fn filters_take_either_form() {
    let scratch = templates();
    let kept = |collapse: &str, sort| {
        let rows =
            table(&scratch, &format!("in -s sym --no-children {collapse}"), sort, "--short-names");
        Vec::from_iter(rows.iter().map(|row| &row[..2])).join(" ")
    };
    assert_eq!(kept("--focus '^vector<…>::[a-z]+$'", ""), "50 30");
    assert_eq!(kept("--ignore 'alloc<int'", ""), "50");
    assert_eq!(kept("-S 'vector<int,…>::push,vector<…>::iterator<…>::next'", ""), "30 20");
    assert_eq!(kept("", "--symbol-filter '<pair<…>,…>::pu'"), "50");
    let samples = scratch.stdout("perf-hists script -i in -S 'vector<…>::push' -F period -G");
    assert_eq!(Vec::from_iter(samples.split_whitespace()), ["50", "30"]);
    // Call graphs find their rows by the filter's full name.
    let graph =
        "perf-hists report -i in --no-children --short-names -q -S 'vector<int,alloc<int>>::push'";
    assert!(scratch.stdout(graph).contains("---vector<"));
}

#[test]
#[ignore = "needs tmux"]
fn the_browser_shortens_names_and_reshapes_stacks() {
    let scratch = with_rows(&[
        "app main;walk;visit;walk;std::sort<shop::Item> 60",
        "app main;walk 30",
        "app main 10",
    ]);
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-hists report -i in -s sym --no-children");
    tmux.wait_for("60.00%  [.] std::sort<…>");
    tmux.press("n");
    tmux.wait_for("std::sort<shop::Item>");
    tmux.press("Space /");
    tmux.type_text("shop::");
    tmux.press("Enter");
    tmux.wait_for("1 of 3 entries match");
    tmux.press("Escape");
    tmux.wait_for_no("match");
    tmux.press("O");
    tmux.wait_for("90.00%  [.] walk");
    tmux.press("R Z K");
    tmux.type_text("visit|walk");
    tmux.press("Enter");
    tmux.wait_for("1 entry · own code · root-at walk · recursion folded · only visit|walk");
    tmux.resize(250, 30);
    tmux.press("P");
    tmux.wait_for("--root-at='^walk$' --only='visit|walk' --own-code --fold-recursion");
}

const TWO_PLACES: &str = "
    FUNCTION(leaf, SAMPLE(); sink++; SAMPLE())
    int main(void) { leaf(); return 0; }";

#[test]
fn a_stripped_function_is_one_entry_that_still_has_no_name() {
    let sampled = Sampled::new(HOST, TWO_PLACES, "-Wl,--build-id");
    let scratch = &sampled.0;
    let listing = scratch.stdout("nm prog | grep ' leaf$'; strip prog; touch perf.data");
    let start = u64::from_str_radix(listing.split(' ').next().unwrap(), 16).unwrap();
    let name = format!("prog+{start:#x}");

    let report = "perf-hists report --stdio -q --no-children -g none -s sym";
    let outcome = scratch.run(report).succeeds().says("stripped");
    assert_eq!(outcome.stdout.trim(), format!("100.00%  [.] {name}"));
    assert!(stacks(&sampled.ingest("")).iter().all(|stack| stack.ends_with(&name)));
    assert!(scratch.stdout(&format!("perf-hists annotate --stdio {name}")).contains("ret"));
    assert_eq!(scratch.stdout(&format!("{report} --like-perf")).matches("50.00%").count(), 2);
    assert_eq!(scratch.stdout(&format!("{report} -U")).trim(), "");

    let diff = "perf-hists diff --stdio -q old.hists perf.data";
    scratch.run("perf-ingest perf.data > old.hists").succeeds();
    assert!(scratch.stdout(diff).contains(&name));
    // In another build, the same offset is another function.
    let other = Sampled::new(HOST, TWO_PLACES, "-s -Wl,--build-id=0x1234");
    other.0.write("old.hists", scratch.read("old.hists"));
    let changes = other.0.stdout(diff);
    assert!(changes.contains("[unknown]") && !changes.contains("prog+"), "{changes}");
}
