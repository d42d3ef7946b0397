//! Parquet of samples as an input, also after other programs have rewritten it.

use hists_tests::Scratch;

use crate::profiles::with_rows;

const CSV: &str = "--format csv -s run,tid,dso,sym,cpu";

fn exported() -> Scratch {
    let scratch = with_rows(&[
        r#"a main;load;kernel`sys_read;kernel`copy 30 "pid":7,"cpu":1,"run":"one""#,
        r#"a main;load 20 "pid":7,"time":5000,"run":"one""#,
        r#"b main;save;kernel`sys_read 50 "run":"two","tenant":"t","bytes":1.5"#,
        r#"b idle 4 "event":"faults","run":"two""#,
    ]);
    scratch.stdout("perf-hists script -i in -o all.parquet");
    scratch
}

#[test]
fn our_own_file_gives_the_report_of_its_source() {
    let scratch = exported();
    for options in [CSV, "--stdio -q -s sym,tenant", "--format folded"] {
        let expected = scratch.stdout(&format!("perf-hists report -i in {options}"));
        assert_eq!(
            scratch.stdout(&format!("perf-hists report -i all.parquet {options}")),
            expected
        );
        assert_eq!(
            scratch.stdout(&format!("gzip <all.parquet | perf-hists report {options}")),
            expected
        );
    }
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let scratch = exported();
    let entries =
        "perf-hists report -i in -o entries.parquet && perf-hists report -i entries.parquet";
    scratch.run(entries).exits(1).says("it holds the entries of a report");
    scratch
        .run("head -c 500 all.parquet | perf-hists report")
        .exits(1)
        .says("damaged or cut short");
}

#[test]
#[ignore = "needs duckdb"]
fn columns_that_sql_adds_become_keys_and_measures() {
    let scratch = exported();
    let report = |select: &str, options: &str| {
        let copy = format!("duckdb -c \"copy (select {select}) to 'some.parquet'\"");
        scratch.run(&format!("{copy} && perf-hists report -i some.parquet --format csv {options}"))
    };
    let added = "*, period > 25 as is_big, period * 0.25 as joules, -1::hugeint as debt, [1] as list \
                 from 'all.parquet' where event = 'cycles'";
    let outcome = report(added, "--no-children -s is_big -F joules,debt,is_big").succeeds();
    assert_eq!(
        outcome.says("left out: list").stdout,
        "joules,debt,is_big\r\n20,-2,true\r\n5,-1,false\r\n"
    );
    let names = "['f', 'main'] as stack, sum(period) as period from 'all.parquet'";
    assert_eq!(
        report(names, "-s sym -F period,sym").succeeds().stdout,
        "period,symbol\r\n104,f\r\n0,main\r\n"
    );
    report("'f' as symbol, 0.5 as period", "")
        .exits(1)
        .says("row 1: column `period`: 0.5 is not a whole");
}

#[test]
#[ignore = "needs duckdb, polars, pandas and pyarrow"]
fn other_programs_may_rewrite_it_with_their_own_compression_and_types() {
    let scratch = exported();
    scratch.stdout(
        r#"duckdb -c "copy (from 'all.parquet') to 'duckdb.parquet'"
        duckdb -c "copy (from 'all.parquet') to 'v2.parquet' (parquet_version v2, compression lz4)"
        python3 -c "
import pandas, polars
polars.read_parquet('all.parquet').write_parquet('polars.parquet')
frame = pandas.read_parquet('all.parquet').astype({'comm': 'category'})
frame.iloc[[0, 1, 3, 2]].to_parquet('pandas.parquet')
frame.to_parquet('gzip.parquet', compression='gzip')""#,
    );
    let report = |name: &str| scratch.stdout(&format!("perf-hists report -i {name}.parquet {CSV}"));
    for name in ["duckdb", "v2", "polars", "pandas", "gzip"] {
        assert_eq!(report(name), report("all"), "{name}");
    }
}

#[test]
fn a_range_of_time_cuts_a_wait() {
    let scratch = with_rows(&[r#"a sleep 3000000000 "event":"wall","time":1000000000"#]);
    scratch.stdout("perf-hists script -i in -o waits.parquet");
    assert_eq!(
        scratch.stdout("perf-hists report -i waits.parquet --time 2,3 --format csv -F period,sym"),
        "period,symbol\r\n1000000000,sleep\r\n"
    );
}
