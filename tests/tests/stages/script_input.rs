//! The text of `perf script` as the input of perf-ingest.

use hists_tests::Scratch;

const STACKS: &str = "\
# ========
# hostname : web1
# event : name = cycles:u, , id = { 1 }, type = 0
# ========
#
         swapper     0 [000]     0.000000: PERF_RECORD_NAMESPACES 7/7 - nr_namespaces: 7
\t\t[0/net: 7/0xeffffff9, 1/uts: 7/0xeffffffe,
pool 1 [io]     7/8     [001]    10.000001:        300 cycles:u: 
\tffffffffc0001010 ext4_read+0x10 (/lib/modules/6.1/kernel/ext4.ko)
\t    55586c7ae1c6 void work<int>(int (*)(int))+0x33 (/opt/a b/app (deleted))
\t    55586c7ae181 main+0x28 (/opt/a b/app (deleted))

java     9/9     [000]    10.500000:        100 cycles:u: 
\t    7f0000001000 Lio/Loop;::run(I)V (/tmp/perf-9.map)

PERF_RECORD_FINISHED_ROUND
";

fn report(scratch: &Scratch, ingest: &str, collapse: &str, render: &str) -> Vec<String> {
    let script = format!(
        "perf-ingest {ingest} | perf-collapse {collapse} | perf-sort | perf-render {render}"
    );
    scratch.stdout(&script).lines().map(str::to_owned).collect()
}

fn entries(text: &str, collapse: &str) -> Vec<String> {
    report(Scratch::new().write("text", text), "text", collapse, "--format=csv -F period")
        .split_off(1)
}

#[test]
fn every_field_is_read() {
    assert_eq!(
        entries(STACKS, "--no-children -s run,comm,cpu,time,dso,sym"),
        [
            "300,web1,pool 1 [io],1,10,[ext4],ext4_read",
            "100,web1,java,0,10.5,[JIT],Lio/Loop;::run(I)V"
        ]
    );
    assert_eq!(
        entries(STACKS, "--pid 7 --tid 8 -s dso,symoff"),
        [
            "300,[ext4],ext4_read+0x10",
            "0,app (deleted),main+0x28",
            "0,app (deleted),void work<int>(int (*)(int))+0x33",
        ]
    );
    Scratch::new().write("text", STACKS).run("perf-ingest --strict text").succeeds();
}

#[test]
fn text_that_was_pasted_or_saved_on_windows_reads_alike() {
    let scratch = Scratch::new();
    let stream =
        |bytes: &[u8]| scratch.write("text", bytes).stdout("perf-ingest --strict --json text");
    let windows = format!("\u{feff}{}", STACKS.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = stream(STACKS.as_bytes());
    assert_eq!(stream(windows.as_bytes()), expected);
    assert_eq!(stream(&wide), expected);
    assert_eq!(stream(STACKS.replace("  ", "\u{a0} ").as_bytes()), expected);
    assert_eq!(stream(STACKS.replace('\t', "    ").as_bytes()), expected);
    assert_eq!(stream(STACKS.replace("\n\n", "\n").trim_end().as_bytes()), expected);
}

#[test]
fn old_versions_and_few_fields_are_read() {
    for (text, expected) in [
        ("dd 5 [000] 1.000000: cpu-clock: \n\t4f0 f (/a)\n\t500 g (/a)\n", "g;f 1"),
        ("dd 5 cycles: \n\t4f0 f (/a)\n\t500 g (/a)\n\n", "g;f 1"),
        ("dd \n\t             4f0 f\n\t             500 g\n\n", "g;f 1"),
        (
            "\n\t             4f0 f\n\t             500 g\n\n\n\t             4f0 f\n\t             500 g\n",
            "g;f 2",
        ),
        ("              4f0 f\n              4f0 f\n", "f 2"),
        (
            "              dd     5     1.000000:          7 x:               4f0 _ZN1a1fEv+0x1 (/a)\n  a.c:3\n",
            "a::f 7",
        ),
    ] {
        assert_eq!(
            report(Scratch::new().write("text", text), "text", "", "--format=folded"),
            [expected],
            "{text}"
        );
    }
}

#[test]
fn inlined_frames_give_self_to_their_container() {
    let text = "app 1 1.000000: 5 x:\n\t4f0 tiny+0x3\n  a.h:2 (inlined)\n\t4f0 big+0x3 (/app)\n  a.c:9\n\
                \t600 start_impl+0x8\n  start.c:1 (inlined)\n";
    assert_eq!(entries(text, "--no-children -s dso,sym,srcline"), ["5,app,big,a.h:2"]);
    let scratch = Scratch::new();
    let folded = |ingest| report(scratch.write("text", text), ingest, "", "--format=folded");
    assert_eq!(folded("text"), ["start_impl;big;tiny (inlined) 5"]);
    assert_eq!(folded("--no-inline text"), ["start_impl;big 5"]);
}

#[test]
fn a_thread_keeps_its_name_after_its_exit() {
    assert_eq!(entries("dd 5 1.000000: 1 x:\n:5 5 1.000001: 2 x:\n", "-s comm"), ["3,dd"]);
}

#[test]
fn tracepoints_are_events_of_their_own() {
    let text = "dd 5 [000] 1.000000: raw_syscalls:sys_exit: NR 0 = 5\n\
                dd 5 [000] 1.000001: raw_syscalls:sys_exit: NR 1 = 5\n\
                dd 5 [000] 1.000002: sched:sched_wakeup: comm=a b pid=7 target_cpu: 1\n";
    assert_eq!(entries(text, "-s comm"), ["raw_syscalls:sys_exit,2,dd", "sched:sched_wakeup,1,dd"]);
}

#[test]
fn a_payload_is_a_key() {
    let text = "dd 5 [000] 1.000000: s:w: comm=a b pid=7\n\t4f0 f (/a)\n\n".repeat(2);
    assert_eq!(entries(&text, "--no-children -s trace,sym"), ["2,comm=a b pid=7,f"]);
}

#[test]
fn a_payload_with_line_ends_keeps_its_stack() {
    let sample = |payload: &str| {
        format!("dd     7 [000]     1.000000: s:write: buf={payload}\n\t4f0 put (/bin/dd)\n\n")
    };
    let text = [sample("done\n"), sample("HTTP/1.1\n200 OK\n"), sample("plain")].concat();
    let scratch = Scratch::new();
    let folded = scratch.write("text", text).run("perf-hists report -i text --format folded");
    assert_eq!(folded.says("1 line is not understood and left out: line 6").stdout, "put 3\n");
}

#[test]
fn a_tracepoint_that_counts_time_misses_its_period() {
    let text = "dd     7 [000]     1.000000: sched:sched_stat_runtime: runtime=52 [ns]\n";
    Scratch::new().write("text", text).run("perf-ingest text >stream").says("have no period");
}

#[test]
fn what_is_not_understood_is_counted_and_shown() {
    let scratch = Scratch::new();
    scratch.write(
        "text",
        format!("\t4f0 orphan (/a)\nWarning:\n{STACKS}dd 1 1.000000: PERF_RECORD_LOST lost 9\n"),
    );
    scratch
        .run("perf-ingest --strict text")
        .exits(3)
        .says(
            "2 lines are not understood and left out: line 1 `4f0 orphan (/a)`, line 2 `Warning:`",
        )
        .says("the kernel dropped 9 samples");
    scratch.write("text", "dd 5 1.000000: cycles:\n\t4f0 [unknown] (/a)\n");
    scratch
        .run("perf-ingest text")
        .succeeds()
        .says("no period")
        .says("100.0% of the samples have no");
}

#[test]
#[ignore = "needs perf"]
fn the_text_gives_the_numbers_of_its_recording() {
    let scratch = Scratch::new();
    let source = "#include <sys/prctl.h>\nvolatile long sink;\n\
        __attribute__((noipa)) void leaf(void) { for (long i = 0; i < 50000000; i++) sink++; }\n\
        int main(void) { prctl(PR_SET_NAME, \"pool 1 [io]\"); leaf(); return 0; }";
    scratch.compile("app", source, "-O0 -g");
    scratch.stdout("perf record -q --no-buildid-cache -e cpu-clock -g -o perf.data ./app");
    let table =
        |file| report(&scratch, file, "-s comm,dso,sym --symbols leaf,main", "--format=csv");
    for options in [
        "",
        "--header --ns -F +pid,+misc",
        "--show-mmap-events -F +srcline",
        "-F comm,period,ip,sym,dso",
    ] {
        scratch.stdout(&format!("perf script -i perf.data {options} >text"));
        assert_eq!(table("text"), table("perf.data"), "{options}");
        assert!(!scratch.run("perf-ingest text").stderr.contains("not understood"), "{options}");
    }
}

#[test]
fn text_that_went_through_a_mail_reads_alike() {
    let scratch = Scratch::new();
    let stream = |text: &str| scratch.write("text", text).stdout("perf-ingest --json text");
    let frames =
        "\t          4011d6 Builtin: push (/opt/app)\n\t             4f0 add (/opt/app)\n\n";
    for text in [
        format!("dd     7    10.000001:        300 cycles: \n{frames}"),
        format!("dd     7        300 cycles: \n{frames}"),
        format!("\n{frames}"),
        "           4011d6 f (/opt/app)\n ffffffff83bb5bf6 g ([kernel.kallsyms])\n".into(),
        "dd     7    10.000001:        300 cycles: \n\t          4011d6\n\n".into(),
    ] {
        let text = text.repeat(3);
        let each = |change: fn(&str) -> String| String::from_iter(text.lines().map(change));
        let expected = stream(&text);
        assert_eq!(stream(&each(|line| format!("{}\n", line.trim()))), expected, "{text}");
        assert_eq!(stream(&each(|line| format!("> {line}\n"))), expected, "{text}");
    }
    scratch.write("text", "dd 7 300 cycles:\n4011d6 f (/opt/app)\n\n".repeat(3));
    scratch.run("perf-ingest text >out").exits(1).says("has lost the padding");
    scratch.write("text", "dd     7 cycles: \n".repeat(3));
    scratch.run("perf-ingest text >out").exits(1).says("neither times nor addresses");
}

#[test]
fn older_simpleperf_does_not_pad_its_microseconds() {
    let sample = |time: &str, function: &str| {
        format!(
            "UI 2\t7 [001] {time}:\t\t300 cpu-cycles:\n      7f0a001010\t{function} (/lib/a.so)\n\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write("old", sample("5.42", "f") + &sample("5.100000", "g"));
    scratch.write("new", sample("5.000042", "f") + &sample("5.100000", "g"));
    assert_eq!(
        scratch.stdout("<old perf-ingest --strict --json -"),
        scratch.stdout("<new perf-ingest --strict --json -")
    );
}

#[test]
fn deferred_chains_are_joined_with_their_samples() {
    let sample = |tid: u32| {
        format!(
            "app     {tid}     1.000010:        300 cycles: \n\
             \tffffffff83bb5bf6 vfs_read+0x2e6 ([kernel.kallsyms])\n\
             \t       b00000006 (cookie) ([unknown])\n\n"
        )
    };
    let chain = "app     7     1.000020: DEFERRED CALLCHAIN [cookie: b00000006]\n\
        \t    7f18fe337fa7 read+0x7 (/lib/libc.so.6)\n\t          401126 main+0x7 (/app)\n\n";
    let scratch = Scratch::new();
    scratch.write("text", sample(7) + &sample(8) + &sample(7) + chain);
    let folded = scratch.stdout("perf-hists report -i text --format folded");
    assert_eq!(folded.replace("_[k]", ""), "main;read;vfs_read 600\nvfs_read 300\n");
    scratch.run("perf-ingest text >out").succeeds().says("1 samples have no user frames");
}
