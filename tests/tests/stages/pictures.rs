//! Flame graphs and the HTML report: what they hold, and how they behave in a real browser.

use hists_tests::{Chromium, Scratch};
use serde_json::{Value, json};

const STACKS: &str = "main;parse;copy 40\nmain;parse 25\nmain;write;copy 15\nwork;hash 20\n";
const ODD_NAME: &str = "</script><!--<img src=x onerror='window.ran=1'>]]>&amp;\"";

fn draw(scratch: &Scratch, stacks: &str, options: &str) -> String {
    let pipeline = "perf-ingest stacks | perf-collapse -s sym | perf-sort | perf-render";
    scratch.write("stacks", stacks).stdout(&format!("{pipeline} {options}"))
}

/// Two events of two commands, one of which has a function with [`ODD_NAME`].
fn write_rows(scratch: &Scratch) {
    let rows = [
        ("cycles", "app", "parse", 60),
        ("cycles", "app", "hash", 20),
        ("cycles", "helper", ODD_NAME, 20),
        ("faults", "app", "touch", 1),
    ];
    let line = |(event, comm, name, period): (&str, &str, &str, u64)| {
        let stack = [name, "main"];
        format!(
            "{}\n",
            json!({"type": "row", "event": event, "comm": comm, "stack": stack, "period": period})
        )
    };
    scratch.write("rows", rows.map(line).concat());
}

/// Each bar's depth and tooltip, without the count of samples.
fn bars(svg: &str) -> Vec<String> {
    let bar = |text: &str| {
        let depth = text.split(' ').next().unwrap();
        let title = &text[text.find("<title>").unwrap() + 7..text.find("</title>").unwrap()];
        let parts = title
            .lines()
            .flat_map(|line| line.split(", "))
            .filter(|part| !part.ends_with("samples"));
        format!("{depth} {}", parts.collect::<Vec<_>>().join(" "))
    };
    svg.split(" data-at=\"").skip(1).map(bar).collect()
}

fn data(html: &str) -> Value {
    let (_, rest) = html.split_once("application/json\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_flame_graph_merges_stacks_from_the_root() {
    let expected = [
        "0 all 100.00%",
        "1 main 80.00%",
        "2 parse 65.00%",
        "3 copy 40.00%",
        "2 write 15.00%",
        "3 copy 15.00%",
        "1 work 20.00%",
        "2 hash 20.00%",
    ];
    assert_eq!(bars(&draw(&Scratch::new(), STACKS, "--format svg")), expected);
}

#[test]
fn an_inverted_flame_graph_merges_them_from_the_leaves() {
    let expected = [
        "0 all 100.00%",
        "1 copy 55.00%",
        "2 parse 40.00%",
        "3 main 40.00%",
        "2 write 15.00%",
        "3 main 15.00%",
        "1 hash 20.00%",
        "2 work 20.00%",
        "1 parse 25.00%",
        "2 main 25.00%",
    ];
    assert_eq!(bars(&draw(&Scratch::new(), STACKS, "--format svg -G")), expected);
}

#[test]
fn what_is_pruned_is_said_and_still_counted() {
    let stacks: String = (0..20_000).map(|at| format!("main;f{at} 1\n")).collect();
    let (scratch, stacks) = (Scratch::new(), stacks + "main;hot 20000\n");
    let svg = draw(&scratch, &stacks, "--format svg");
    assert_eq!(bars(&svg)[2..], ["2 hot 50.00%", "2 (narrower frames) 50.00%"]);
    assert!(svg.contains("Pruned to the 2 widest frames"));

    let data = data(&draw(&scratch, &stacks, "--format html"));
    let table = &data["sections"][0]["table"];
    assert_eq!(table["pruned"][0], "Pruned to the 10,000 costliest of 20,002 entries.");
    let callees = &table["entries"][0]["callees"];
    assert_eq!((&callees[0][2], &callees[1]), (&json!(50.0), &json!([null, null, 50.0])));
}

#[test]
fn a_very_deep_stack_is_drawn() {
    let stack: Vec<String> = (0..10_000).map(|at| format!("f{at}")).collect();
    for options in ["--format svg", "--format svg -G"] {
        let bars = bars(&draw(&Scratch::new(), &format!("{} 1\n", stack.join(";")), options));
        assert_eq!(bars.last().unwrap(), "8001 (narrower frames) 100.00%");
    }
}

#[test]
fn a_diff_is_coloured_by_cost_and_not_by_share() {
    let scratch = Scratch::new();
    scratch.write("a", "faster 2000\nsame 1000\nslower 1000\ngone 1000\n");
    scratch.write("b", "faster 1000\nsame 1010\nslower 8000\n");
    let svg = scratch.stdout(
        "perf-ingest a > old; (perf-ingest b; perf-ingest b) > new
         perf-collapse --diff old new | perf-sort | perf-render --format svg",
    );
    let bar = |name: &str| svg.split("<title>").find(|bar| bar.starts_with(name)).unwrap();
    assert!(bar("slower").contains("+700.0%<") && bar("slower").contains("hsl(4,"));
    assert!(bar("faster").contains("-50.0%<") && bar("faster").contains("hsl(215,"));
    assert!(bar("same").contains("+1.0%, within sampling error") && !bar("same").contains("hsl("));
    assert!(svg.contains("20.00% of old is in stacks that new lacks"));
}

#[test]
fn names_do_not_become_markup() {
    let scratch = Scratch::new();
    write_rows(&scratch);
    for format in ["svg", "html"] {
        let page = scratch
            .stdout(&format!("perf-collapse rows | perf-sort | perf-render --format {format}"));
        assert!(page.contains("&lt;img") && !page.contains("<img") && !page.contains("<!--"));
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_flame_graph_zooms_and_searches() {
    let (scratch, mut page) = (Scratch::new(), Chromium::start());
    draw(&scratch, STACKS, "-o graph.svg");
    page.open(&scratch.path("graph.svg"));
    page.hover(".bars > svg", "write");
    assert_eq!(page.texts("#details"), ["write · 15.00%, 15 samples"]);

    page.click(".bars > svg", "parse");
    assert_eq!(page.texts(".bars text"), ["all", "main", "parse", "copy"]);
    let widths = "[...document.querySelectorAll('.bars > svg:not(.hidden)')].map((bar) => parseInt(bar.getAttribute('width')))";
    assert_eq!(page.value(widths), json!([100, 100, 100, 61]));
    page.click("#reset", "");
    assert_eq!(page.value(widths), json!([100, 80, 65, 40, 15, 15, 20, 20]));

    page.press("/");
    page.type_text("copy|parse");
    assert_eq!(page.texts(".match text"), ["parse", "copy", "copy"]);
    assert_eq!(page.texts("#matched"), ["Matched 80.00%"]);
    page.press("Escape");
    assert!(page.texts(".match").is_empty());
}

#[test]
#[ignore = "needs chromium"]
fn the_report_sorts_filters_and_expands() {
    let (scratch, mut page) = (Scratch::new(), Chromium::start());
    draw(&scratch, STACKS, "-o report.html");
    page.open(&scratch.path("report.html"));
    assert_eq!(page.texts(".entry")[..2], ["80.00% 0.00% [.] main", "65.00% 25.00% [.] parse"]);
    page.click("th", "Self");
    assert_eq!(page.texts(".entry .key")[..3], ["[.] copy", "[.] parse", "[.] hash"]);
    page.click("th", "Symbol");
    page.click("th", "Symbol");
    assert_eq!(page.texts(".entry .key")[..2], ["[.] write", "[.] work"]);

    page.click("#search", "");
    page.type_text("ars");
    assert_eq!(page.texts("#matched"), ["1 of 6 entries"]);
    page.click(".entry", "parse");
    assert_eq!(page.texts(".callers .call"), ["65.00% main"]);
    assert_eq!(page.texts(".callees .call"), ["40.00% copy"]);
    page.press("Escape");
    page.click(".entry", "parse");
    page.click(".entry", "copy");
    page.click(".callers .call", "write");
    assert_eq!(page.texts(".callers .call"), ["40.00% parse", "15.00% write", "15.00% main"]);

    page.click("nav button", "Inverted");
    page.click(".bars > svg", "hash");
    assert_eq!(page.texts(".bars text"), ["all", "hash", "work"]);
}

#[test]
#[ignore = "needs chromium"]
fn the_report_has_groups_and_events_and_runs_no_name() {
    let (scratch, mut page) = (Scratch::new(), Chromium::start());
    write_rows(&scratch);
    let sorted = "perf-collapse --no-children -s comm,sym rows | perf-sort --group-by comm";
    scratch
        .run(&format!(
            "for file in report.html graph.svg; do {sorted} | perf-render -o $file; done"
        ))
        .succeeds();
    page.open(&scratch.path("report.html"));
    let odd = format!("100.00% [.] {ODD_NAME}");
    assert_eq!(
        page.texts(".entry"),
        ["80.00% app", "75.00% [.] parse", "25.00% [.] hash", "20.00% helper", &odd]
    );
    page.click(".group", "app");
    assert_eq!(page.texts(".entry"), ["80.00% app", "20.00% helper", &odd]);
    page.click("nav button", "Flame graph");
    page.hover(".bars > svg", "onerror");
    assert!(page.texts("#details")[0].starts_with(ODD_NAME));
    page.value("events.selectedIndex = 1; events.dispatchEvent(new Event('change'))");
    assert_eq!(page.texts(".bars text"), ["all", "app", "main", "touch"]);
    assert_eq!(page.value("window.ran"), Value::Null);

    page.open(&scratch.path("graph.svg"));
    page.hover(".bars > svg", "onerror");
    assert!(page.texts("#details")[0].starts_with(ODD_NAME));
}

#[test]
#[ignore = "needs chromium"]
fn the_report_shows_the_header_and_the_trust_summary() {
    let (scratch, mut page) = (Scratch::new(), Chromium::start());
    scratch.write("perf.data", hists_tests::Recording::of_stacks(&[("main", 1)]).file());
    scratch.run("perf-ingest --symfs=. perf.data | perf-collapse | perf-sort | perf-render -o report.html").succeeds();
    page.open(&scratch.path("report.html"));
    assert!(page.texts("#trust p")[0].contains("no name"));
    page.click("nav button", "Recording");
    assert!(page.texts("#header")[0].contains("hostname : testhost"));
}
