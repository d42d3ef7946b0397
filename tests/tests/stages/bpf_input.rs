//! The stacks of bpftrace and bcc as the input of perf-ingest.

use hists_tests::Scratch;

use crate::generated::columns;

const BPFTRACE: &str = "\
Attaching 1 probe...
^C

@[swapper/0, , ]: 1
@[shop, 
    read+13
    main+40
, 
    vfs_read+1
    entry_SYSCALL_64_after_hwframe+118
]: 2
@[shop, 
\t401126 parse+12 (/opt/shop)
, ]: 3
@[cart, 
\t401133 parse+19 (/opt/shop)
, ]: 4
";

const PROFILE: &str = "\
Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    vfs_read
    entry_SYSCALL_64_after_hwframe
    read
    main
    -                pool 1 (7)
        3

    b'parse'
    b'main'
    -                shop (8)
        5

";

fn table(text: &str, keys: &str, shown: &str) -> Vec<String> {
    let command = format!("perf-hists report -i text --no-children -s {keys} --format csv");
    columns(&Scratch::new().write("text", text).stdout(&command), shown)
}

fn folded(text: &str) -> String {
    Scratch::new().write("text", text).stdout("perf-hists report -i text --format folded")
}

fn unindented(text: &str) -> String {
    text.lines().map(|line| format!("{}\r\n", line.trim())).collect()
}

#[test]
fn an_entry_of_bpftrace_is_one_stack_with_its_keys() {
    for text in [BPFTRACE.to_owned(), unindented(BPFTRACE)] {
        assert_eq!(
            table(&text, "comm,dso,sym", "comm,dso,symbol,period")[..3],
            ["cart|shop|parse|4", "shop|shop|parse|3", "shop||vfs_read|2"]
        );
        assert_eq!(table(&text, "key1", "key1,period"), ["shop|5", "cart|4", "swapper/0|1"]);
        let stacks = folded(&text).replace("_[k]", "");
        assert!(
            stacks.contains("main;read;entry_SYSCALL_64_after_hwframe;vfs_read 2\n"),
            "{stacks}"
        );
    }
}

#[test]
fn each_map_of_stacks_is_an_event_and_the_rest_is_reported() {
    let text =
        "@bytes[\n    f+1\n]: 900\n@calls[\n    f+1\n]: 3\n@opens[shop]: 8\n@calls[\n    g+1\n";
    let scratch = Scratch::new();
    scratch.write("text", text).run("perf-ingest --strict text >out").exits(3).says("2 lines are");
    assert_eq!(folded(text), "bytes;f 900\ncalls;f 3\n");
    scratch.write("text", "@[\n    f+1\n]: \n[4, 8)  1 |@@|\n");
    scratch.run("perf-ingest text >out").exits(1).says("use count() or sum()");
}

#[test]
fn a_stack_of_bcc_has_its_thread_and_its_kernel_frames() {
    for text in [PROFILE.to_owned(), unindented(PROFILE)] {
        let scratch = Scratch::new();
        let report = "perf-hists report -i text --strict --no-children -s comm,sym --format csv";
        assert_eq!(
            scratch.write("text", &text).stdout(&format!("{report} -F period,sys")),
            "period,sys,comm,symbol\r\n3,37.5,pool 1,vfs_read\r\n5,0,shop,parse\r\n"
        );
    }
    assert_eq!(
        folded("  malloc\n  main\n    shop [7]\n    2\n\n  free\n    1\n"),
        "free 1\nmain;malloc 2\n"
    );
}

#[test]
fn off_cpu_time_goes_on_into_the_waker() {
    let text = "Tracing blocked time (us) of all threads by user + kernel stack for 1 secs.\n\n    \
        waker:           cart 8\n    send\n    write\n    --               --\n    read\n    main\n    \
        target:          shop 7\n        1500\n";
    assert_eq!(folded(text), "main;read;write;send;waker: cart 1500\n");
    assert_eq!(table(text, "comm", "comm,period"), ["shop|1500"]);
}

#[test]
fn only_the_last_list_of_memleak_counts() {
    let list = |bytes: u32| {
        format!(
            "[10:00:05] Top 10 stacks with outstanding allocations:\n\t{bytes} bytes in 4 \
             allocations from stack\n\t\tparse+0x1f [shop]\n\t\tmain+0x6d [shop]\n"
        )
    };
    assert_eq!(
        table(&(list(64) + &list(96)), "dso,sym", "dso,symbol,samples,period"),
        ["shop|parse|4|96"]
    );
}

#[test]
fn the_limits_are_named() {
    let scratch = Scratch::new();
    let frames = "    f\n".repeat(1_000_001);
    for (text, limit) in [
        (format!("@[\n f\n]: 1\n@[\n{frames}]: 1\n"), "1,000,000 frames"),
        (format!("{PROFILE}{frames}        1\n"), "1,000,000 frames"),
        (format!("@[\n f\n{}]: 1\n", ", a".repeat(65)), "64 keys"),
    ] {
        scratch.write("text", text).run("perf-ingest text >out").exits(1).says(limit);
    }
}
