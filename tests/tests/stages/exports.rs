//! perf-render's CSV, JSON, folded stacks and pprof.

use hists_tests::Scratch;
use serde_json::{Value, json};

const ODD_NAME: &str = r#"f<a, "b">;g"#;

fn save(scratch: &Scratch, name: &str, rows: &[Value]) {
    let line = |row: &Value| format!("{{\"type\":\"row\",{}\n", &row.to_string()[1..]);
    scratch.write(name, rows.iter().map(line).collect::<String>());
}

/// `app` has two commands, `old` and `new` are the sides of a diff, and `events` has two events.
fn profiles() -> Scratch {
    let scratch = Scratch::new();
    let row =
        |comm, period, stack: &[&str]| json!({"comm": comm, "period": period, "stack": stack});
    let app = [
        row("web", 50, &["parse", "main"]),
        row("web", 30, &[ODD_NAME, "parse", "main"]),
        json!({"comm": "db", "period": 20, "symbol": "flush", "bytes": 512}),
    ];
    save(&scratch, "app", &app);
    save(&scratch, "old", &[row("web", 60, &["a", "main"]), row("web", 40, &["b", "main"])]);
    save(&scratch, "new", &[row("web", 150, &["a", "main"]), row("web", 50, &["c", "main"])]);
    let event = |event, symbol, period| json!({"event": event, "symbol": symbol, "period": period});
    save(
        &scratch,
        "events",
        &[event("cycles", "a", 3), event("cycles", "b", 1), event("faults", "b", 9)],
    );
    scratch
}

fn export(scratch: &Scratch, collapse: &str, sort: &str, render: &str) -> Vec<String> {
    let pipeline = format!("perf-collapse {collapse} | perf-sort {sort} | perf-render {render}");
    scratch.stdout(&pipeline).lines().map(str::to_owned).collect()
}

fn document(scratch: &Scratch, collapse: &str, sort: &str, render: &str) -> Value {
    let lines = export(scratch, collapse, sort, &format!("--format=json {render}"));
    assert_eq!(lines.len(), 1);
    serde_json::from_str(&lines[0]).unwrap()
}

#[test]
fn csv_has_a_line_for_each_entry() {
    assert_eq!(
        export(&profiles(), "-s comm,sym app", "", "--format=csv"),
        [
            "comm,symbol,overhead,children,samples,period,bytes",
            "web,main,0,80,0,0,",
            "web,parse,50,80,1,50,",
            r#"web,"f<a, ""b"">;g",30,30,1,30,"#,
            "db,flush,20,20,1,20,512",
        ]
    );
}

#[test]
fn csv_leaves_out_the_heads_of_groups() {
    let scratch = profiles();
    let lines =
        |sort| export(&scratch, "--no-children -s comm,sym app", sort, "--format=csv -F overhead");
    assert_eq!(
        lines("--group-by=comm")[..2],
        ["overhead,comm,symbol,group_overhead", "62.5,web,parse,80"]
    );
    assert_eq!(lines("--hierarchy")[..2], ["overhead,comm,symbol", "50,web,parse"]);
    assert_eq!(lines("--hierarchy").len(), 4);
}

#[test]
fn csv_names_the_event_if_there_are_several() {
    let scratch = profiles();
    let lines = |options: &str| {
        export(&scratch, &format!("-s sym {options} events"), "", "--format=csv -F overhead")
    };
    assert_eq!(lines(""), ["event,overhead,symbol", "cycles,75,a", "cycles,25,b", "faults,100,b"]);
    assert_eq!(lines("--group")[1..], ["cycles,75,a", "cycles,25,b", "faults,0,a", "faults,100,b"]);
}

#[test]
fn csv_puts_the_baseline_beside_each_side() {
    let scratch = profiles();
    let lines = |sides: &str, method: &str| {
        let collapse = format!("--no-children -s sym --diff {sides}");
        export(&scratch, &collapse, &format!("--compute={method}"), "--format=csv -F period")
    };
    assert_eq!(
        lines("old new", "delta"),
        ["period,symbol,baseline_period,delta", "50,c,0,25", "150,a,60,15", "0,b,40,"]
    );
    let three = lines("old new ./old", "ratio");
    assert_eq!(three[..2], ["side,period,symbol,baseline_period,ratio", "new,150,a,60,2.5"]);
    assert_eq!(three[4], "./old,60,a,60,1");
    assert!(lines("old new", "change")[0].ends_with(",change,change_low,change_high,noise"));
}

#[test]
fn no_csv_cell_is_a_formula_or_steers_a_terminal() {
    let scratch = Scratch::new();
    let names = ["=1+1", "+x", "-[View draw]", "@SUM(A1)", " =2", "\t=3", "a\r\n=4\x1b[2J"];
    save(&scratch, "rows", &names.map(|name| json!({"event": name, "symbol": name, "=size": -1})));
    let text = export(&scratch, "-s sym rows", "", "--format=csv -F =size").join("\n");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    assert_eq!(reader.headers().unwrap(), vec!["event", "'=size", "symbol"]);
    let lines: Vec<_> = reader.records().map(Result::unwrap).collect();
    let mut cells: Vec<_> = lines.iter().map(|line| &line[2]).collect();
    cells.sort_unstable();
    assert_eq!(
        cells,
        ["' =2", "'+x", "'-[View draw]", "'=1+1", "'@SUM(A1)", r"\t=3", r"a\r\n=4\u{1b}[2J"]
    );
    assert!(lines.iter().all(|line| line[0] == line[2] && &line[1] == "-1"));
}

#[test]
fn json_nests_groups() {
    let found =
        document(&profiles(), "--no-children -s comm,sym app", "--group-by=comm", "-F overhead");
    assert_eq!(found["keys"], json!(["comm", "symbol"]));
    assert_eq!(
        found["tables"],
        json!([{"event": "samples", "samples": 3, "period": 100, "entries": [
            {"comm": "web", "overhead": 80, "entries": [
                {"comm": "web", "symbol": "parse", "overhead": 62.5},
                {"comm": "web", "symbol": ODD_NAME, "overhead": 37.5},
            ]},
            {"comm": "db", "overhead": 20, "entries": [
                {"comm": "db", "symbol": "flush", "overhead": 100},
            ]},
        ]}])
    );
}

#[test]
fn json_gives_the_change_of_the_total() {
    let table =
        &document(&profiles(), "-s sym --diff old new", "--compute=change", "")["tables"][0];
    assert_eq!([&table["baseline_period"], &table["period"], &table["change"]], [100, 200, 100]);
    assert_eq!(table["noise"], true, "two samples a side prove nothing");
}

#[test]
fn each_tick_is_a_report_but_stacks_are_written_once() {
    let scratch = Scratch::new();
    let row = "{\"type\":\"row\",\"symbol\":\"f\"}\n";
    scratch.write("live", format!("{{\"type\":\"header\",\"live\":true}}\n{row}{{\"type\":\"tick\"}}\n{row}{{\"type\":\"end\"}}"));
    let reports = export(&scratch, "live", "", "--format=json");
    let reports = reports.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let totals: Value =
        reports.map(|report| json!([report["tick"], report["tables"][0]["samples"]])).collect();
    assert_eq!(totals, json!([[1, 1], [2, 2]]));
    assert_eq!(export(&scratch, "live", "", "--format=folded"), ["f 2"]);
}

#[test]
fn folded_stacks_follow_filters_groups_and_limits() {
    let scratch = profiles();
    let folded = |collapse, sort| export(&scratch, collapse, sort, "--format=folded");
    let odd = "main;parse;f<a, \"b\">\u{ff1b}g 30";
    assert_eq!(folded("app", ""), ["flush 20", "main;parse 50", odd]);
    assert_eq!(folded("--comms=db app", ""), ["flush 20"]);
    assert_eq!(folded("app", "--group-by=comm")[..2], ["db;flush 20", "web;main;parse 50"]);
    assert_eq!(folded("--no-children app", "--top=1"), ["main;parse 50"]);
    assert_eq!(folded("app", "--top=1"), ["main;parse 50", odd]);
    assert_eq!(folded("events", ""), ["cycles;a 3", "cycles;b 1", "faults;b 9"]);
}

#[test]
fn a_folded_diff_has_each_sides_cost_for_one_run() {
    let scratch = profiles();
    scratch.stdout("for run in 1 2 3; do perf-collapse old; done >thrice");
    assert_eq!(
        export(&scratch, "--diff thrice new", "", "--format=folded"),
        ["main;a 60 150", "main;b 40 0", "main;c 0 50"]
    );
}

#[test]
fn stacks_cannot_be_made_of_entries_alone() {
    let script = r#"echo '{"type":"entry","symbol":"f","period":1}' | perf-sort | perf-render --format=folded"#;
    Scratch::new().run(script).exits(1).says("entries but no rows");
}

/// What `go tool pprof` prints, with single spaces.
fn pprof(scratch: &Scratch, collapse: &str, options: &str) -> String {
    export(scratch, collapse, "", "--format=pprof -o out.pb.gz");
    let text = scratch.stdout(&format!("go tool pprof {options} out.pb.gz"));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs go"]
fn pprof_finds_the_same_numbers() {
    let scratch = profiles();
    let shows = |collapse, options, expected: &str| {
        let text = pprof(&scratch, collapse, options);
        assert!(text.contains(expected), "{options}: {text}");
    };
    shows(
        "app",
        "-top",
        &format!("50 50.00% 50.00% 80 80.00% parse 30 30.00% 80.00% 30 30.00% {ODD_NAME} 20"),
    );
    shows("app", "-top -sample_index=bytes", "512 100% 100% 512 100% flush");
    shows("app", "-top -tagfocus=comm=db", "accounting for 20, 20.00% of 100 total");
    shows("events", "-top -sample_index=faults", "9 100% 100% 9 100% b");
    shows(
        "--diff old new",
        "-top",
        "90 90.00% 90.00% 90 90.00% a 50 50.00% 140.00% 50 50.00% c -40",
    );
}

#[test]
#[ignore = "needs go"]
fn pprof_knows_inline_frames_lines_and_time() {
    let scratch = Scratch::new();
    let frames = [
        json!({"symbol": "small", "inlined": true, "srcline": "a.h:3"}),
        json!({"symbol": "big", "srcline": "a.c:9"}),
    ];
    save(
        &scratch,
        "rows",
        &[json!({"event": "cpu-clock:u", "period": 2_000_000, "stack": frames})],
    );
    let text = pprof(&scratch, "rows", "-top -lines");
    assert!(text.contains("2ms 100% small a.h:3 (inline) 0 0% 100% 2ms 100% big a.c:9"), "{text}");
}

#[test]
#[ignore = "needs go"]
fn pprof_gets_every_sample_and_names_the_program() {
    let scratch = Scratch::new();
    let row = |dso: &str, symbol: u32| json!({"dso": dso, "dso_path": format!("/none/{dso}"), "symbol": format!("f{symbol}")});
    let rows: Vec<_> =
        (0..2500).map(|n| row(if n < 2000 { "libc.so.6" } else { "app" }, n)).collect();
    save(&scratch, "rows", &rows);
    let text = pprof(&scratch, "rows", "-top");
    assert!(text.starts_with("File: app ") && text.contains("of 2500 total"), "{text}");
}

#[test]
#[ignore = "needs go"]
fn pprof_keeps_fractions_and_thirds() {
    let scratch = Scratch::new();
    let rows: Vec<_> =
        (0..300).map(|n| json!({"symbol": format!("f{n}"), "cost": 0.002})).collect();
    save(&scratch, "rows", &rows);
    let text = pprof(&scratch, "rows", "-top -sample_index=cost");
    assert!(text.contains("cost is in thousandths") && text.contains("of 600"), "{text}");

    // One of three runs has all the samples.
    save(&scratch, "idle", &[json!({"symbol": "idle", "period": 0})]);
    scratch.stdout("for run in rows idle idle; do perf-collapse $run; done >thrice");
    let text = pprof(&scratch, "--diff thrice idle", "-top");
    assert!(text.contains("of 100 total"), "{text}");
}

#[test]
#[ignore = "needs go"]
fn pprof_tells_very_many_events_apart_by_a_tag() {
    let scratch = Scratch::new();
    let row = |n: u64| json!({"event": format!("e{n}"), "symbol": "f", "period": n});
    save(&scratch, "rows", &Vec::from_iter((1..=1000).map(row)));
    let text = pprof(&scratch, "rows", "-top '-tagfocus=event=^e777$'");
    assert!(text.contains("accounting for 777,") && text.contains("of 500500 total"), "{text}");
}

#[test]
#[ignore = "needs go and perf"]
fn pprof_lists_and_disassembles_what_was_sampled() {
    let source = "volatile long sink;\n__attribute__((noipa)) void hot(void) {\n\
        for (long i = 0; i < 100000000; i++) sink += i;\n}\nint main(void) { hot(); }\n";
    for flags in ["-pie", "-no-pie"] {
        let scratch = Scratch::new();
        scratch.compile("app", source, &format!("-O1 -g {flags}"));
        scratch.stdout("perf record -q --no-buildid-cache -e cpu-clock:u -o perf.data ./app");
        scratch.stdout("perf-hists report -i perf.data -S hot --format pprof -o out.pb.gz");
        let pprof = |options| scratch.stdout(&format!("cd /; go tool pprof {options} ~/out.pb.gz"));
        let has_cost = |line: &&str| line.trim_start().starts_with(char::is_numeric);
        assert!(pprof("-list=hot").lines().filter(has_cost).any(|line| line.contains("sink += i")));
        assert!(pprof("-disasm=hot").lines().filter(has_cost).any(|line| line.contains("app.c:3")));

        let raw = pprof("-raw");
        let build_id = scratch.stdout("readelf -n app | sed -n 's/.*Build ID: //p'");
        let main = format!("{} {}", scratch.path("app").display(), build_id.trim());
        assert!(raw.contains(&main) && raw.contains(" s=2"), "{raw}");
    }
}
