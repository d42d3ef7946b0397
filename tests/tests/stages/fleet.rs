//! The Spark job and the SQL queries in `examples/`.

use hists_tests::recording::PID;
use hists_tests::{Recording, Scratch};
use serde_json::json;

fn query(scratch: &Scratch, files: &str, sql: &str) -> Vec<String> {
    let view = format!("create view samples as from '{files}'");
    let text = scratch.stdout(&format!("duckdb -bail -list -noheader -cmd \"{view}\" {sql}"));
    text.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs Spark and duckdb"]
fn spark_merges_as_one_machine_does_and_reports_damage() {
    let scratch = Scratch::new();
    // More partitions than one task merges, so that the tree has two levels.
    for host in 0..19 {
        let mut recording = Recording::default();
        recording.comm(PID, PID, format!("app{}", host % 3));
        for period in 1..=host + 2 {
            recording.named("kernel`idle", |sample| sample.period(period));
        }
        let file = recording.pipe();
        let kept = if host == 7 { file.len() - 9 } else { file.len() };
        scratch.write(&format!("hosts/{host:02}/perf.data"), &file[..kept]);
    }
    scratch.write("hosts/05/notes", "Dear reader,\n");
    let job = "SPARK_LOCAL_IP=127.0.0.1 spark-submit --master 'local[2]' \
               --driver-java-options -XX:TieredStopAtLevel=1 \
               --conf spark.ui.enabled=false \"$EXAMPLES/spark_fleet.py\"";
    let said = scratch.stdout(&format!("{job} --output fleet --per-task 1 --samples hosts 2>&1"));
    assert!(said.contains("merged 19 of 20 recordings"), "{said}");
    let problems = String::from_utf8(scratch.read("fleet/problems.csv")).unwrap();
    let has = |start, cause| problems.lines().any(|it| it.contains(start) && it.contains(cause));
    assert!(has("05/notes,left out,", "not a recording"), "{problems}");
    assert!(has("07/perf.data,untrusted,", "damaged at offset"), "{problems}");

    scratch.stdout(
        "cd hosts; for file in */perf.data; do perf-ingest --label $file $PWD/$file; done | \
         perf-collapse --sort run,comm,dso,symbol >../alone",
    );
    for format in ["table", "csv", "folded"] {
        let report =
            |file| scratch.stdout(&format!("perf-sort {file} | perf-render --format {format}"));
        assert_eq!(report("fleet/fleet.hists"), report("alone"), "{format}");
    }
    let totals = "-c 'select count(distinct run), sum(samples), sum(period) from samples'";
    for files in ["fleet/entries.parquet", "fleet/samples/*.parquet"] {
        assert_eq!(query(&scratch, files, totals), ["19|208|1530"], "{files}");
    }
}

#[test]
#[ignore = "needs duckdb"]
fn the_queries_find_what_was_planted() {
    let scratch = Scratch::new();
    // Two threads work for 60 ms. Then, on web3 alone, one of them collects for 30 ms.
    for (host, length) in [("web1", 60), ("web2", 60), ("web3", 90)] {
        let row = |millisecond: u64, tid: u32| {
            let symbol = if millisecond < 60 {
                ["parse", "hash"][millisecond as usize % 2]
            } else {
                "collect"
            };
            let row = json!({"type": "row", "comm": "app", "pid": 1, "tid": tid, "dso": "app", "symbol": symbol, "time": (1000 + millisecond) * 1_000_000});
            format!("{row}\n")
        };
        let rows = (0..length).map(|at| row(at, 1)).chain((0..60).map(|at| row(at, 2)));
        let run = json!({"type": "run", "index": 0, "label": host});
        scratch.write("rows", format!("{run}\n{}", String::from_iter(rows)));
        scratch.stdout(&format!("perf-render rows -o {host}.parquet"));
    }
    scratch.write("inventory.csv", "run,kind\nweb1,old\nweb2,old\nweb3,new\n");
    let answer = |name| query(&scratch, "*.parquet", &format!("<\"$EXAMPLES/sql/{name}.sql\""));
    assert_eq!(answer("outliers"), ["samples|web3|app|collect|20.0|0.0"]);
    assert_eq!(answer("serial"), ["samples|collect|7.7"]);
    assert_eq!(answer("stalls")[0], "web3|app|1|collect|1.06|29.0");
    assert_eq!(answer("by_inventory")[2..4], ["samples|new|collect|20.0", "samples|old|hash|50.0"]);
}
