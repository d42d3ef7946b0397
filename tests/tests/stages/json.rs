//! JSON Lines between the stages, and scripts that edit them.

use hists_tests::recording::PID;
use hists_tests::recording::abi::{branch, sample};
use hists_tests::{Branch, Event, Mapping, Recording, Sample, Scratch};
use serde_json::{Value, json};

const INGEST: &str = "perf-ingest --symfs=. --kallsyms=kallsyms perf.data";
const CSV: &str = "perf-sort | perf-render --format=csv";

/// Two grouped events, and a third with the first one's name. Two objects share a name too.
fn busy_recording() -> Recording {
    let event = |name| {
        let event = Event::new(name).with_call_chains().with_branches(branch::ANY);
        event.with(sample::WEIGHT | sample::DATA_SRC | sample::ADDR)
    };
    let mut recording = Recording::new(["cycles", "instructions", "cycles"].map(event));
    recording.group("{anon_group}", 0..2).comm(PID, PID, "app").comm(PID, 9, "worker \"1\"");
    recording.map(Mapping::new(PID, 0x7000_0000, 0x1000, "/other/libc.so").build_id(&[7; 20]));
    let (main, parse) = (recording.function(PID, "main"), recording.function(PID, "parse"));
    let stacks = ["main;parse", "main;parse;libc.so`memcpy", "main;kernel`schedule", "jit`hot"];
    for (number, stack) in (0..24).zip(stacks.iter().cycle()) {
        recording.named(stack, |sample| Sample {
            event: number as usize % 3,
            tid: if number % 5 == 0 { 9 } else { PID },
            cpu: number as u32 % 2,
            period: 100 + number,
            weight: 10 * (number % 4),
            data_source: 0x142,
            branches: vec![Branch::new(parse + 9, main, 12), Branch::new(0x7000_0040, parse, 3)],
            ..sample
        });
    }
    recording
        .sample(Sample::in_stack(&[0x7000_0010, main]))
        .sample(Sample::in_stack(&[0x55, main]));
    recording.comm(PID, 9, "renamed").lost_samples(3);
    recording
}

fn small() -> Scratch {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[
        ("main;parse", 50),
        ("main;parse;libc.so`memcpy", 30),
        ("main;kernel`schedule", 20),
    ]));
    scratch
}

/// Saves as `edited` the lines that `command` prints, once `edit` has had them.
fn edit(scratch: &Scratch, command: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    let text = scratch.stdout(command);
    let mut lines = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    edit(&mut lines);
    scratch.write("edited", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

fn of_type<'a>(lines: &'a mut [Value], kind: &'a str) -> impl Iterator<Item = &'a mut Value> {
    lines.iter_mut().filter(move |line| line["type"] == kind)
}

/// The CSV lines that a pipeline makes of `input`.
fn csv_of(input: &str, pipeline: &str) -> Vec<String> {
    let text = Scratch::new().write("in", input).stdout(&format!("<in {pipeline}"));
    text.lines().map(str::to_owned).collect()
}

#[test]
fn the_format_is_as_documented() {
    let lines = small().stdout(&format!(
        "touch -d @1700000000 perf.data; {INGEST} | perf-collapse -s pid,dso,sym | perf-sort --json"
    ));
    // The wording of the recording's facts is not part of the format.
    let (before, facts) = lines.split_once(r#""facts":["#).unwrap();
    let (_, after) = facts.split_once("]],").unwrap();
    insta::assert_snapshot!(format!(r#"{before}"facts":[],{after}"#));
}

#[test]
fn nothing_is_lost_between_any_two_stages() {
    let scratch = Scratch::new();
    scratch.record(&busy_recording()).stdout(&format!("{INGEST} >one; cat one one >two"));
    for (collapse, sort) in [
        ("--no-branch-stack", ""),
        ("--no-branch-stack --no-group -s pid,tgid,run,cpu,time,symoff", "--hierarchy"),
        ("--no-branch-stack --dsos=libc.so,app --parent=main", "--group-by=comm --top=2"),
        ("--no-branch-stack --no-children", "--order-by=samples"),
        ("--no-branch-stack --mem-mode", ""),
        ("--no-branch-stack -s weight,symbol_daddr,sym", "--order-by=weight1"),
        ("--branch-stack -s dso_from,symbol_from,symbol_to,cycles,mispredict,abort", ""),
        ("--no-branch-stack --diff - two", "--compute=change"),
        ("--no-branch-stack --diff two - one", "--compute=wdiff:1,2"),
    ] {
        let report = |form: &str| {
            let sorted = format!(
                "{INGEST} {form} | perf-collapse {collapse} {form} | perf-sort {sort} {form}"
            );
            scratch.stdout(&format!(
                "{sorted} >sorted && perf-render --stdio --header -n sorted && \
                 perf-render --format=csv sorted && perf-render --format=folded sorted"
            ))
        };
        let direct = report("");
        assert!(direct.contains("parse"), "{collapse}: {direct}");
        assert_eq!(direct, report("--json"), "perf-collapse {collapse} | perf-sort {sort}");
    }
}

#[test]
fn annotation_needs_nothing_that_json_lacks() {
    let scratch = Scratch::new();
    scratch.record(&busy_recording());
    let listing = |form: &str| {
        scratch.stdout(&format!(
            "{INGEST} {form} | perf-collapse --no-branch-stack {form} | perf-sort {form} | \
             perf-annotate --symfs=. --format=csv parse"
        ))
    };
    assert!(listing("").contains("nop"));
    assert_eq!(listing(""), listing("--json"));
}

#[test]
fn rows_by_hand_take_defaults() {
    let rows = r#"{"type":"row"}
        {"type":"row","symbol":"a","count":"3","comm":null}
        {"type":"row","dso":"app","symbol":"b","period":2e1,"stack":[{"symbol":"b"},{"symbol":"main"}]}
        {"type":"row","period":76,"stack":["c","main"]}"#;
    assert_eq!(
        csv_of(rows, &format!("perf-collapse -s dso,sym | {CSV}")),
        [
            "dso,symbol,overhead,children,samples,period",
            ",main,0,96,0,0",
            ",c,76,76,1,76",
            "app,b,20,20,1,20",
            ",a,3,3,3,3",
            ",0000000000000000,1,1,1,1",
        ]
    );
}

#[test]
fn line_ends_blank_lines_and_byte_order_marks_do_not_matter() {
    let scratch = small();
    let clean = scratch.stdout(&format!("{INGEST} --json"));
    let untidy = format!("\u{feff}\r\n{}", clean.replace('\n', " \r\n\r\n"));
    let pipeline = format!("perf-collapse | {CSV}");
    assert_eq!(csv_of(&untidy.repeat(2), &pipeline), csv_of(&clean.repeat(2), &pipeline));
    assert_eq!(csv_of(clean.trim_end(), &pipeline), csv_of(&clean, &pipeline));
}

#[test]
fn new_fields_are_keys_and_measures() {
    let rows = r#"{"type":"column","name":"shard","kind":"key"}
        {"type":"column","name":"peak","kind":"max"}
        {"type":"row","user":"ann","shard":1,"bytes":0.1,"peak":5}
        {"type":"row","user":"ann","shard":1,"bytes":0.2,"peak":4}
        {"type":"row","user":"bob","shard":2,"bytes":18446744073709551615}
        {"type":"row"}"#;
    let pipeline = "perf-collapse -s user,shard --json | perf-sort --order-by=bytes --json | \
                    perf-render --format=csv -F samples,bytes,peak";
    assert_eq!(
        csv_of(rows, pipeline),
        [
            "samples,bytes,peak,user,shard",
            "1,18446744073709551615,,bob,2",
            "2,0.3,5,ann,1",
            "1,,,,"
        ]
    );
}

#[test]
fn a_field_may_first_appear_late() {
    let rows = "{\"type\":\"row\"}\n".repeat(9999) + r#"{"type":"row","team":"x","stack":["f"]}"#;
    assert_eq!(
        csv_of(&rows, &format!("perf-collapse -s team | {CSV} -F samples,children")),
        ["samples,children,team", "9999,99.99,", "1,0.01,x"]
    );
}

#[test]
fn a_field_of_frames_has_children_of_its_own() {
    let scratch = small();
    edit(&scratch, &format!("{INGEST} --json"), |lines| {
        for frame in of_type(lines, "row").flat_map(|row| row["stack"].as_array_mut().unwrap()) {
            frame["layer"] = json!(if frame["dso"] == "app" { "ours" } else { "system" });
        }
    });
    assert_eq!(
        scratch.stdout(&format!("perf-collapse -s layer edited | {CSV} -F children,overhead")),
        "children,overhead,layer\r\n100,50,ours\r\n50,50,system\r\n"
    );
}

#[test]
fn entries_may_be_edited_dropped_and_extended() {
    let scratch = small();
    edit(&scratch, &format!("{INGEST} | perf-collapse --no-children -s sym --json"), |lines| {
        lines.retain(|line| line["type"] != "entry" || line["symbol"] != "schedule");
        for entry in of_type(lines, "entry").filter(|entry| entry["symbol"] == "parse") {
            (entry["period"], entry["symbol"]) = (json!(10), json!("read"));
            (entry["owner"], entry["calls"]) = (json!("ann"), json!(7));
        }
    });
    assert_eq!(
        scratch.stdout(&format!("<edited {CSV} -F overhead,calls")),
        "overhead,calls,symbol,owner\r\n30,,memcpy,\r\n10,7,read,ann\r\n"
    );
}

#[test]
fn a_script_replaces_perf_sort() {
    let scratch = small();
    edit(&scratch, &format!("{INGEST} | perf-collapse --no-children -s sym --json"), |lines| {
        lines[0]["stage"] = json!("sorted");
        let (first, end) = (lines.len() - 4, lines.len() - 1);
        lines[first..end].sort_by_key(|entry| entry["period"].as_u64());
    });
    assert_eq!(
        scratch.stdout("perf-render --format=csv -F overhead edited"),
        "overhead,symbol\r\n20,schedule\r\n30,memcpy\r\n50,parse\r\n"
    );
}

#[test]
fn bare_entries_replace_perf_collapse() {
    let entries = r#"{"type":"entry","team":"web","symbol":"a","period":10}
        {"type":"entry","team":"db","symbol":"b","period":60,"samples":6}
        {"type":"entry","team":"web","symbol":"c","period":30}"#;
    assert_eq!(
        csv_of(entries, "perf-sort --group-by=team | perf-render --format=csv -F overhead,samples"),
        [
            "overhead,samples,team,symbol,group_overhead",
            "100,6,db,b,60",
            "75,1,web,c,40",
            "25,1,web,a,40"
        ]
    );
}

#[test]
fn ticks_pass_through() {
    let row = "{\"type\":\"row\",\"symbol\":\"f\"}\n";
    let live = format!(
        "{{\"type\":\"header\",\"live\":true}}\n{row}{{\"type\":\"tick\"}}\n{row}{{\"type\":\"end\"}}"
    );
    let pipeline =
        "perf-collapse -s sym --json | perf-sort --json | perf-render --format=csv -F samples";
    assert_eq!(
        csv_of(&live, pipeline),
        ["tick,event,samples,symbol", "1,samples,1,f", "2,samples,2,f"]
    );
}

#[test]
#[ignore = "needs jq"]
fn large_numbers_survive_jq() {
    let scratch = Scratch::new();
    let mut recording = Recording::default();
    recording.at(1_700_000_000_123_456_789).named("kernel`idle", |sample| sample.period(1 << 60));
    recording.sample(Sample::at(0xffff_ffff_ffff_0001));
    let report = scratch.record(&recording).stdout(&format!(
        "{INGEST} --json | jq -c . | perf-collapse -s time,sym --json | jq -c . | {CSV} -F samples"
    ));
    assert_eq!(
        report,
        "samples,time,symbol\r\n1,1700000000.1,idle\r\n1,1700000000.1,0xffffffffffff0001\r\n"
    );
}

#[test]
fn a_header_needs_its_end() {
    let scratch = small();
    scratch.stdout(&format!("{INGEST} --json >whole; head -n -1 whole >cut"));
    scratch.run("perf-collapse cut >out").exits(1).says("with no `end` line");
    scratch.run("cat cut whole | perf-collapse >out").exits(1).says("before the `end` line");
    scratch.run("echo | perf-collapse >out").exits(1).says("it is empty");
}

#[test]
fn a_bad_line_is_named_by_number_and_field() {
    let scratch = Scratch::new();
    let deep = format!(r#"{{"type":"run","facts":{}{}}}"#, "[".repeat(99_999), "]".repeat(99_999));
    for (line, message) in [
        ("{", "each line must be one whole JSON object; with jq, add -c"),
        (r#"{"type":"row",}"#, "bad JSON at column 15"),
        (r#"{"symbol":"f"}"#, "field `type` is missing"),
        (r#"{"type":"rows"}"#, "field `type`: `rows` is none of"),
        (r#"{"type":"row","period":-1}"#, "field `period`: -1 is not in range"),
        (r#"{"type":"row","period":0.5}"#, "field `period`: 0.5 is not a whole number"),
        (r#"{"type":"row","count":1,"count":2}"#, "field `count` occurs twice"),
        (r#"{"type":"row","samples":2}"#, "field `samples`: a row has `count`"),
        (r#"{"type":"row","parent":"x"}"#, "field `parent`: this name has another meaning"),
        (r#"{"type":"row","bytes":"many"}"#, "field `bytes`: \"many\" is not a number"),
        (r#"{"type":"row","size":5}"#, "field `size`: 5 is not text"),
        (r#"{"type":"row","tags":[1]}"#, "field `tags`: [1] is not text or a number"),
        (r#"{"type":"row","side":1}"#, "field `side`: 1 is not a position"),
        (
            r#"{"type":"row","stack":["f",{"address":16}]}"#,
            "field `stack`: item 2: field `address`",
        ),
        (r#"{"type":"entry","symbol":"f"}"#, "there is no cost"),
        (r#"{"type":"entry","period":1,"group_keys":1}"#, "field `group_keys`"),
        (r#"{"type":"report","keys":["nope"]}"#, "field `keys`: `nope` is no key"),
        (&deep, "field `facts`: recursion limit"),
    ] {
        scratch
            .write("in", format!("{{\"type\":\"row\",\"bytes\":1,\"size\":\"n/a\"}}\n\n{line}\n"));
        scratch.run("perf-collapse in >out").exits(1).says(&format!("in: line 3: {message}"));
    }
}

#[test]
fn an_endless_line_is_refused() {
    let script = "{ printf '{'; cat /dev/zero; } | perf-collapse >out";
    Scratch::new().run(script).exits(1).says("line 1: a line is past the limit of 64 MiB");
}
