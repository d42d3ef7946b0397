//! Parquet, as DuckDB reads it.

use hists_tests::Scratch;
use hists_tests::recording::PID;

use crate::front::{NAMES, recorded};
use crate::ingested::saved;
use crate::script::three_samples;

#[track_caller]
fn query(scratch: &Scratch, sql: &str) -> Vec<String> {
    let text =
        scratch.write("query", sql).stdout("duckdb -bail -list -noheader -nullvalue - < query");
    text.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs duckdb"]
fn samples_have_their_time_thread_and_stack() {
    let scratch = saved(&three_samples());
    scratch.stdout(&format!("perf-hists script {NAMES} -o a.parquet"));
    let sql = format!(
        "select time, run, event, period, tid - {PID}, comm, cpu, privilege, symbol,
         array_to_string([it.dso || '`' || it.symbol for it in stack], ' ') from 'a.parquet'"
    );
    assert_eq!(
        query(&scratch, &sql),
        [
            "2000000500|web1|cpu-clock|250|0|app|0|user|memcpy|libc.so`memcpy app`main",
            "2250000000|web1|cpu-clock|250|1|pool 1|1|kernel|send|[kernel.kallsyms]`send app`main",
            "3500000000|web1|cpu-clock|250|0|app|0|user|main|app`main",
        ]
    );
    let pipeline =
        scratch.stdout(&format!("perf-hists script {NAMES} --format parquet --pipeline"));
    assert!(scratch.run(&pipeline).bytes == scratch.read("a.parquet"));
}

#[test]
#[ignore = "needs duckdb"]
fn frames_have_their_source_lines() {
    let scratch = Scratch::new();
    scratch
        .stdout("cd \"$EXAMPLES/demo\"; perf-hists script --symfs=. -i perf.data -o ~/a.parquet");
    let sql = "select distinct it.srcline, it.line, it.file like '%examples/demo/wordcount.c' from
               (select unnest(stack) as it from 'a.parquet') where it.symbol = 'main' order by 2";
    assert_eq!(query(&scratch, sql), ["wordcount.c:67|67|true", "wordcount.c:68|68|true"]);
}

#[test]
#[ignore = "needs duckdb"]
fn a_column_may_come_after_whole_row_groups() {
    let scratch = Scratch::new();
    let deep = format!("{{\"type\":\"row\",\"stack\":{:?}}}\n", vec!["f"; 1000]);
    let late = r#"{"type":"row","symbol":"g","bytes":1.5,"team":"db","Period":"odd"}"#;
    scratch.write("rows", deep.repeat(1100) + late + "\n").stdout("perf-render rows -o a.parquet");
    let groups = "select count(distinct row_group_id) > 1 from parquet_metadata('a.parquet')";
    assert_eq!(query(&scratch, groups), ["true"]);
    let sql = "select count(*), len(stack), bytes, team, Period_2 from 'a.parquet' group by all order by 1";
    assert_eq!(query(&scratch, sql), ["1|1|1.5|db|odd", "1100|1000|-|-|-"]);
}

#[test]
#[ignore = "needs duckdb"]
fn a_report_has_a_row_for_each_entry() {
    let scratch = recorded();
    scratch.stdout(&format!("perf-hists report {NAMES} -s sym --no-children --top 2 -o a.parquet"));
    assert_eq!(
        query(&scratch, "from 'a.parquet'"),
        ["cpu-clock|memcpy|40.0|-|1|40", "cpu-clock|parse|30.0|-|1|30"]
    );
    scratch.stdout(&format!("perf-hists diff {NAMES} old.data perf.data -c delta -o b.parquet"));
    let sql = "select side, symbol, baseline_period, delta from 'b.parquet' limit 1";
    assert_eq!(query(&scratch, sql), ["perf.data|memcpy|10|30.0"]);
}
