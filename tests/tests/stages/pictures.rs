//! Flame graphs and the HTML report: what they hold. perf-render/page tests them in a browser.

use hists_tests::Scratch;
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
    assert!(svg.contains("50.00% of this graph goes on into frames too narrow for a bar"));
}

#[test]
fn a_page_is_thinned_only_past_its_limit_and_says_by_how_much() {
    let stacks: String = (0..100).map(|at| format!("main;f{at};g;leaf 1\n")).collect();
    let (scratch, stacks) = (Scratch::new(), stacks + "main;hot 300\n");
    let thinned_and_frames = |options| {
        let section = &data(&draw(&scratch, &stacks, options))["sections"][0];
        (section["thinned"].clone(), section["rows"]["callees"]["length"].clone())
    };
    assert_eq!(thinned_and_frames("--format html --max-frames 303"), (json!(0.0), json!(303)));
    assert_eq!(thinned_and_frames("--format html --max-frames 302"), (json!(25.0), json!(5)));
    assert_eq!(thinned_and_frames("--format html --max-frames 0").0, json!(100.0));
}

#[test]
fn the_one_command_gives_a_page_its_time_and_its_code() {
    let scratch = Scratch::new();
    write_rows(&scratch);
    let pipeline = scratch.stdout("perf-hists report -i rows -o report.html --pipeline");
    assert!(pipeline.contains("--keep") && pipeline.contains("--attach"), "{pipeline}");
    // A stream that has lost its time still makes a page.
    let page =
        scratch.stdout("perf-collapse rows > saved; perf-hists report -i saved --format html");
    assert_eq!(data(&page)["sections"][1]["time"], Value::Null);
}

#[test]
fn a_page_has_the_command_for_its_numbers_and_no_address_of_a_server() {
    let scratch = Scratch::new();
    write_rows(&scratch);
    scratch.run("cp rows 'more rows'").succeeds();
    let command = |arguments: &str| {
        let page = data(&scratch.stdout(&format!("perf-hists {arguments} --format html")));
        let words = page["command"].as_array().unwrap().iter();
        Vec::from_iter(words.flat_map(|word| word[1].as_str())).join("|")
    };
    assert_eq!(
        command("report -i 'more rows' -nc app --max-frames 9"),
        "perf-hists|report|-i|'more rows'|--comms=app|--show-nr-samples"
    );
    scratch.run(r"cp rows ./$'-a\n\xff'").succeeds();
    assert_eq!(
        command(r"diff rows ./$'-a\n\xff' -c ratio"),
        r"perf-hists|diff|rows|$'./-a\n\xff'|--compute=ratio"
    );
    assert_eq!(command("diff rows rows -c ratio"), "perf-hists|diff|rows|rows|--compute=ratio");
    scratch.stdout("mkdir old new; cp rows old/a; cp rows new/a");
    assert_eq!(
        command("diff --old old/a --new new/a"),
        "perf-hists|diff|--old|old/a|--new|new/a|--compute=change"
    );
    assert_eq!(
        command("diff --old rows rows --new 'more rows'"),
        "perf-hists|diff|--old|rows|rows|--new|'more rows'|--compute=change"
    );
    // With --pipeline nothing is read, so no server is asked.
    let line =
        "perf-hists report -i rows --debuginfod=http://me:secret@x.invalid -o a.svg --pipeline";
    assert!(scratch.stdout(line).contains("--page-command='report -i rows --debuginfod'"));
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
    assert!(bar("slower").contains("Self: slower, +700.0%") && bar("slower").contains("#ef7f76"));
    assert!(bar("faster").contains("Self: faster, -50.0%") && bar("faster").contains("#78aaf0"));
    assert!(bar("same").contains("Self: noise, +1.0%") && bar("same").contains("#d3d5dc"));
    assert!(svg.contains("20.00% of old is in stacks that new lacks"));
}

#[test]
fn names_do_not_become_markup() {
    let scratch = Scratch::new();
    write_rows(&scratch);
    for format in ["svg", "html"] {
        let page = scratch
            .stdout(&format!("perf-collapse rows | perf-sort | perf-render --format {format}"));
        assert!(!page.contains("<img") && !page.contains("<!--"));
        assert!(data(&page)["strings"].as_array().unwrap().contains(&json!(ODD_NAME)));
    }
}
