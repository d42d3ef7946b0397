//! perf-collapse's keys, filters and rewrites, and perf-sort's groups, orders and limits.

use hists_tests::Scratch;

use crate::profiles::{lines, table, with_rows};

fn service() -> Scratch {
    with_rows(&[
        r#"worker-1 main;parse;libc`memcpy 40 "pid":7,"tid":8,"cpu":0,"time":1000000000,"team":"web","bytes":5"#,
        r#"worker-2 main;parse 30 "pid":7,"tid":9,"cpu":1,"time":1050000000,"team":"web","bytes":50"#,
        r#"worker-2 main;add;kernel`sys_write;kernel`copy 20 "pid":7,"tid":9,"cpu":2,"time":1100000000,"team":"db""#,
        r#"a,b main;pair<a,b> 10 "pid":3,"tid":3,"cpu":3,"time":1250000000"#,
    ])
}

#[track_caller]
fn own(options: &str) -> Vec<String> {
    table(&service(), &format!("in --no-children {options}"), "", "-F overhead")
}

#[test]
fn keys_print_as_in_perf() {
    assert_eq!(own("-s p"), ["50.00% 9:worker-2", "40.00% 8:worker-1", "10.00% 3:a,b"]);
    assert_eq!(own("-s tgid"), ["90.00% 7:worker-1", "10.00% 3:a,b"]);
    assert_eq!(own("-s CPU")[0], "40.00% 000");
    assert_eq!(own("-s time"), ["70.00% 1.000000", "20.00% 1.100000", "10.00% 1.200000"]);
    assert_eq!(own("-s time --time-quantum 1s"), ["100.00% 1.000000"]);
    assert_eq!(own("-s +team")[0], "40.00% worker-1 libc [.] memcpy web");
    assert_eq!(own("-s parent"), ["80.00% [other]", "20.00% sys_write"]);
    assert_eq!(own("-s dso -x -p '^(main|parse)$'")[0], "40.00% libc parse");
}

#[test]
fn hiding_filters_leave_the_totals_alone() {
    assert_eq!(own("-s sym --comms worker-2"), ["30.00% [.] parse", "20.00% [k] copy"]);
    assert_eq!(own("-s sym --comms a,b,worker-1"), ["40.00% [.] memcpy", "10.00% [.] pair<a,b>"]);
    assert_eq!(own("-s comm -S 'pair<a,b>,parse'"), ["30.00% worker-2", "10.00% a,b"]);
    assert_eq!(own("-s comm --dsos kernel"), ["20.00% worker-2"]);
    assert_eq!(own("-s dso --pid 3"), ["10.00% app"]);
    assert_eq!(own("-s dso --tid 8,3"), ["40.00% libc", "10.00% app"]);
    assert_eq!(own("-s dso --where team=db"), ["20.00% kernel"]);
    let relative = table(
        &service(),
        "in --no-children -s sym -c worker-2",
        "--percentage relative",
        "-F overhead",
    );
    assert_eq!(relative, ["60.00% [.] parse", "40.00% [k] copy"]);
}

#[test]
fn discarding_filters_shrink_the_totals() {
    assert_eq!(own("-s sym --cpu 1-2"), ["60.00% [.] parse", "40.00% [k] copy"]);
    assert_eq!(own("-s sym --time 1.05,1.1"), ["60.00% [.] parse", "40.00% [k] copy"]);
    assert_eq!(own("-s sym --where 'bytes>=50'"), ["100.00% [.] parse"]);
    service().run("perf-collapse in | perf-collapse --cpu 1").exits(2).says("merged away");
}

#[test]
fn a_selected_caller_keeps_its_children() {
    let lines = table(&service(), "in -s sym --symbols add,parse", "", "-F children,overhead");
    assert_eq!(lines, ["70.00% 30.00% [.] parse", "20.00% 0.00% [.] add"]);
    let relative =
        table(&service(), "in -s sym --symbols add", "--percentage relative", "-F children");
    assert_eq!(relative, ["100.00% [.] add"]);
}

#[test]
fn a_filter_that_matches_nothing_says_so() {
    for (options, said) in [
        ("-S parse,pars", "`pars`"),
        ("--focus nowhere", "`nowhere`"),
        ("--cpu 9", "no sample is left"),
    ] {
        service().run(&format!("perf-collapse in {options}")).succeeds().says(said);
    }
    assert_eq!(service().run("perf-collapse in -S parse,main -c a,b,worker-2").stderr, "");
}

#[test]
fn names_come_from_a_file() {
    let scratch = service();
    scratch.write("names", "\u{feff}pair<a,b>\r\n\r\ncopy \r\n");
    assert_eq!(
        table(&scratch, "in --no-children -s dso -S file://names", "", "-F period"),
        ["20 kernel", "10 app"]
    );
}

#[test]
fn stacks_are_filtered_as_in_pprof() {
    assert_eq!(own("-s sym --focus '^parse'"), ["40.00% [.] memcpy", "30.00% [.] parse"]);
    assert_eq!(own("-s sym --ignore 'libc|^add'"), ["30.00% [.] parse", "10.00% [.] pair<a,b>"]);
    assert_eq!(
        own("-s sym --hide 'libc|kernel'"),
        ["70.00% [.] parse", "20.00% [.] add", "10.00% [.] pair<a,b>"]
    );
    let chains = service().stdout("perf-collapse in --no-children --focus memcpy --hide parse | perf-sort | perf-render -g folded");
    assert!(chains.contains("40.00% memcpy;main\n"), "{chains}");
}

#[test]
fn rewritten_names_merge() {
    assert_eq!(own(r"-s comm --rewrite 'comm/-\d+$//'"), ["90.00% worker", "10.00% a,b"]);
    assert_eq!(own("-s sym --rewrite 'sym|^(pa).*|$1|'")[1], "40.00% [.] pa");
    assert_eq!(own("-s team --rewrite team/.+/all/")[0], "90.00% all");
}

#[test]
fn groups_are_ordered_by_their_totals_and_show_shares_of_themselves() {
    let lines = table(&service(), "in --no-children -s sym,comm", "--group-by comm", "-F overhead");
    let first = [
        "50.00% worker-2",
        "60.00% [.] parse",
        "40.00% [k] copy",
        "40.00% worker-1",
        "100.00% [.] memcpy",
    ];
    assert_eq!(lines[..5], first);
    // main and parse are both beneath every sample of `app`, which must not count twice.
    let lines = table(&service(), "in -s dso,sym", "--group-by dso --top 2", "-F children");
    assert_eq!(
        lines,
        [
            "100.00% app",
            "100.00% [.] main",
            "70.00% [.] parse",
            "40.00% libc",
            "100.00% [.] memcpy"
        ]
    );
}

#[test]
fn orders_and_limits() {
    let sorted = |options| table(&service(), "in -s sym", options, "-F children");
    assert_eq!(
        sorted("--percent-limit 40"),
        ["100.00% [.] main", "70.00% [.] parse", "40.00% [.] memcpy"]
    );
    assert_eq!(sorted("--order-by self --top 1"), ["40.00% [.] memcpy"]);
    assert_eq!(sorted("--order-by sym --top 1"), ["20.00% [.] add"]);
    assert_eq!(sorted("--order-by sym:desc --top 1"), ["20.00% [k] sys_write"]);
    assert_eq!(sorted("--order-by bytes --top 1"), ["70.00% [.] parse"]);
    assert_eq!(sorted("--symbol-filter cp"), ["40.00% [.] memcpy"]);
}

const SAVED_FILTERS: [&str; 9] = [
    "--comms worker-2",
    "--tid 8",
    "--dsos app",
    "--symbols parse,copy",
    "--where team=db",
    "--focus parse",
    "--ignore sys_write",
    "--hide 'main|pair'",
    "--focus 'parse|add' --dsos app --comms worker-2",
];

#[test]
fn a_filtered_stream_answers_as_its_input_does_under_the_same_filter() {
    let scratch = service();
    let questions = [
        "",
        "-s sym --no-children",
        "-s comm",
        "-s sym --time 1.02,1.3",
        "-s dso --cpu 1-3",
        "-s sym --where 'bytes>1' --weight bytes",
        "-s sym -U --ignore memcpy",
    ];
    for filter in SAVED_FILTERS {
        // The second stage drops nothing more, and JSON Lines carry all that the binary form does.
        scratch.stdout(&format!(
            "perf-collapse in --keep time,cpu {filter} | perf-collapse --keep time,cpu --json > saved"
        ));
        for question in
            questions.iter().filter(|it| !(it.contains("--ignore") && filter.contains("--ignore")))
        {
            let answer = |input: &str| {
                table(&scratch, &format!("{input} {question}"), "", "-F +sample --column-widths 1")
            };
            let numbers = |lines: Vec<String>| -> Vec<String> {
                let is_number = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit());
                lines
                    .iter()
                    .map(|line| Vec::from_iter(line.split(' ').filter(is_number)).join(" "))
                    .collect()
            };
            assert_eq!(
                numbers(answer("saved")),
                numbers(answer(&format!("in {filter}"))),
                "{filter} {question}"
            );
        }
    }
}

#[test]
fn filtered_streams_keep_their_totals_when_merged_and_compared() {
    let scratch = service();
    scratch
        .write("other", crate::profiles::rows(&["worker-2 main;parse 100", "idle main;spin 200"]));
    scratch.stdout("for it in in other; do perf-collapse $it --comms worker-2 > $it.hists; done");
    let merged =
        table(&scratch, "in.hists other.hists -s sym --no-children", "", "-F overhead,sym");
    assert_eq!(merged, ["32.50% [.] parse", "5.00% [k] copy"]);
    let compared = |inputs: &str| table(&scratch, &format!("--diff {inputs} -s sym"), "", "");
    assert_eq!(compared("in.hists other.hists"), compared("in other --comms worker-2"));
    assert_eq!(compared("in.hists other.hists")[0], "30.00% +3.33% 50 - [.] parse");
    let relative = table(
        &scratch,
        "in.hists -s sym --no-children",
        "--percentage relative",
        "-F overhead,sym",
    );
    assert_eq!(relative, ["60.00% [.] parse", "40.00% [k] copy"]);
    assert!(!scratch.stdout("perf-collapse other.hists --json").contains("spin"));
}

#[test]
fn children_are_not_made_up_from_rows_that_lack_callees() {
    let scratch = service();
    scratch.stdout("perf-collapse in --dsos app --no-children > saved");
    assert_eq!(
        table(&scratch, "saved -s sym", "", ""),
        ["30.00% 50 [.] parse", "10.00% - [.] pair<a,b>"]
    );
    scratch.run("perf-collapse saved --children").exits(2).says("give that stage --children");
}

#[test]
fn events_add_up_only_if_they_count_the_same_thing() {
    let scratch = with_rows(&[
        r#"x f 9000 "event":"sched:sched_stat_runtime""#,
        r#"x f 3 "event":"sched:sched_switch","count":3"#,
    ]);
    let refusal = scratch.run("perf-collapse in -s event").exits(2);
    refusal.says("sched_stat_runtime counts nanoseconds").says("--weight samples");
    let ranked = table(&scratch, "in -s event --weight samples", "", "");
    assert_eq!(ranked, ["75.00% sched:sched_switch", "25.00% sched:sched_stat_runtime"]);
}

#[test]
fn every_use_of_a_repeated_filter_applies() {
    let scratch = with_rows(&[
        r#"app main;a;b 40 "time":1000000000"#,
        r#"app main;a;c 30 "time":2000000000"#,
        r#"app main;b 20 "time":3000000000"#,
        r#"app main;d 10 "time":4000000000"#,
    ]);
    let own = |options: &str| {
        lines(
            &scratch,
            &format!("perf-hists report -i in -q -g none --no-children -s sym {options}"),
        )
    };
    assert_eq!(own("--focus '^a$' --focus b"), ["40.00% [.] b"]);
    assert_eq!(own("--ignore '^a$' --ignore b"), ["10.00% [.] d"]);
    assert_eq!(own("--hide b --hide 'c|d'"), ["70.00% [.] a", "30.00% [.] main"]);
    assert_eq!(own("--time '1,2.5 3.5,' --time 1.5,5"), ["75.00% [.] c", "25.00% [.] d"]);
    let samples = lines(&scratch, "perf-hists script -i in --focus '^a$' --focus b -F period -G");
    assert_eq!(samples, ["40"]);
}

#[test]
fn a_hierarchy_by_parent_keeps_the_total_under_a_filter() {
    let scratch = with_rows(&["app main;serve;parse 25", "app main;idle 75"]);
    let shown = table(&scratch, "in -s sym --parent serve --focus parse", "--hierarchy", "");
    assert_eq!(shown, ["25.00% [.] parse", "25.00% serve"]);
}

#[test]
fn a_rewritten_key_may_have_a_dot_in_its_name() {
    let scratch = with_rows(&[r#"x f 3 "http.path":"/a/1""#, r#"x f 2 "http.path":"/a/2""#]);
    let collapse = "in -s http.path --rewrite 'http.path|/[12]||'";
    assert_eq!(table(&scratch, collapse, "", "-F period"), ["5 /a"]);
}

#[test]
fn relative_percentages_stay_relative_in_a_second_sort() {
    let scratch = with_rows(&["x kept 1", "x hidden 3"]);
    scratch.stdout("perf-collapse in -s sym -S kept | perf-sort --percentage relative > sorted");
    assert!(scratch.stdout("perf-sort sorted --json").contains(r#""relative":true"#));
    scratch.run("perf-sort sorted --percentage absolute").exits(2).says("an earlier perf-sort");
    let again = table(&scratch, "sorted -s sym -S kept", "--percentage absolute", "");
    assert_eq!(again, ["25.00% [.] kept"]);
}

#[test]
fn options_that_need_merged_rows_refuse_single_samples() {
    let scratch = with_rows(&["x f 1"]);
    for option in ["--c2c", "--branch-history", "--total-cycles", "--percentiles=90"] {
        scratch.run(&format!("perf-collapse in --no-merge {option}")).exits(2).says("--no-merge");
    }
}

#[test]
fn a_bare_name_selects_the_same_samples_merged_or_not() {
    let scratch = with_rows(&["x f(int) 3", "x g(int) 2"]);
    for collapse in ["in -S f -s sym", "in -S f --no-merge | perf-collapse -s sym"] {
        assert_eq!(table(&scratch, collapse, "", "-F period"), ["3 [.] f(int)"], "{collapse}");
    }
}
