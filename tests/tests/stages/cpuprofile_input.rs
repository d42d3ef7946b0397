//! V8's `.cpuprofile` as the input of perf-ingest.

use hists_tests::Scratch;
use serde_json::{Value, json};

use crate::generated::columns;

fn node(id: u32, name: &str, url: &str, line: i32, children: &[u32]) -> Value {
    let frame = json!({"functionName": name, "url": url, "lineNumber": line, "columnNumber": 0});
    json!({"id": id, "callFrame": frame, "children": children})
}

/// The third sample is listed too late, as happens in real profiles.
fn profile() -> Value {
    let mut profile = json!({
        "nodes": [
            node(1, "(root)", "", -1, &[2]),
            node(2, "", "file:///srv/my%20shop/index.js", 0, &[3, 4]),
            node(3, "parse", "file:///srv/my%20shop/index.js", 9, &[]),
            node(4, "parse", "https://example.com/koa/index.js?token=secret", 4, &[]),
        ],
        "startTime": 1000, "endTime": 2100,
        "samples": [3, 3, 4, 2], "timeDeltas": [100, 500, -200, 600],
    });
    profile["nodes"][2]["positionTicks"] =
        json!([{"line": 11, "ticks": 1}, {"line": 12, "ticks": 1}]);
    profile
}

fn table(text: &str, keys: &str, shown: &str) -> Vec<String> {
    let command = format!("perf-hists report -i p --strict --no-children -s {keys} --format csv");
    columns(&Scratch::new().write("p", text).stdout(&command), shown)
}

#[test]
fn a_sample_lasts_until_the_next_and_scripts_are_objects() {
    let wrapped = format!("\u{feff}{:#}", json!({"profile": profile()}));
    for text in [profile().to_string(), wrapped] {
        assert_eq!(
            table(&text, "dso,sym", "dso,symbol,samples,period"),
            [
                "my shop/index.js|parse|2|700000",
                "koa/index.js|parse|1|200000",
                "my shop/index.js|(anonymous):1|1|100000"
            ]
        );
    }
    let lines = table(&profile().to_string(), "srcline", "srcline,period");
    assert!(lines[0].ends_with("index.js:12|400000"), "{lines:?}");
    let scratch = Scratch::new();
    scratch.write("p", profile().to_string());
    assert!(!scratch.stdout("perf-ingest --json p").contains("secret"));
    assert_eq!(
        scratch.stdout("cat p | perf-hists report --format folded"),
        "(anonymous):1 100000\n(anonymous):1;parse 900000\n"
    );
}

#[test]
fn without_samples_the_hits_share_the_time() {
    let mut profile = profile();
    profile["samples"] = json!([]);
    (profile["nodes"][1]["hitCount"], profile["nodes"][3]["hitCount"]) = (json!(1), json!(10));
    assert_eq!(
        table(&profile.to_string(), "sym", "symbol,samples,period"),
        ["parse|10|1000000", "(anonymous):1|1|100000"]
    );
}

#[test]
fn damage_and_other_files_of_v8_are_named() {
    let changed = |pointer: &str, value: Value| {
        let mut profile = profile();
        *profile.pointer_mut(pointer).unwrap() = value;
        profile.to_string()
    };
    for (text, message) in [
        (changed("/samples/0", json!(9)), "it has no node 9"),
        (changed("/nodes/2/children", json!([1])), "its own ancestor"),
        (changed("/nodes/3/id", json!(3)), "two nodes have one id"),
        (changed("/timeDeltas", json!([1])), "timeDeltas"),
        (profile().to_string()[..200].to_owned(), "damaged"),
        (r#"{"traceEvents":[]}"#.to_owned(), "a trace of Chrome's"),
    ] {
        Scratch::new().write("p", text).run("perf-ingest p >out").exits(1).says(message);
    }
}

#[test]
#[ignore = "needs node"]
fn what_node_writes_has_all_its_samples() {
    let scratch = Scratch::new();
    scratch
        .write("a.js", "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }\nfib(32)\n");
    scratch.run("node --cpu-prof --cpu-prof-name=p a.js").succeeds();
    let profile: Value = serde_json::from_str(&scratch.stdout("cat p")).unwrap();
    let report = scratch.stdout("perf-hists report -i p --no-children -s dso,sym --format csv");
    let samples = columns(&report, "samples").into_iter().map(|it| it.parse::<usize>().unwrap());
    assert_eq!(samples.sum::<usize>(), profile["samples"].as_array().unwrap().len());
    assert!(columns(&report, "dso,symbol").contains(&"a.js|fib".to_owned()), "{report}");
}
