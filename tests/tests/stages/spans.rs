//! `--spans`: how long system calls and probed functions take.

use hists_tests::recording::{Fields, Mapping, PID};
use hists_tests::{Event, Recording, Sample, Scratch};

use crate::ingested::{INGEST, saved};
use crate::timed::{MS, WORKER, at, entries};

/// System calls by their stack, number and duration, one after another.
fn syscalls(calls: impl IntoIterator<Item = (&'static str, u64, u64)>) -> Recording {
    let event = |name| Event::tracepoint(name, &[("long id", 8, true)], "\"\"").with_call_chains();
    let mut recording =
        Recording::new(["raw_syscalls:sys_enter", "raw_syscalls:sys_exit"].map(event));
    recording.comm(PID, PID, "app");
    let mut time = at(10);
    for (stack, number, duration) in calls {
        for (event, after) in [(0, duration), (1, MS)] {
            let raw = recording.payload(Fields::new().u64(number));
            recording.at(time).named(stack, |sample| Sample { raw, ..sample.event(event) });
            time += after;
        }
    }
    recording
}

/// Five reads that take 1 to 5 ms, and a longer write.
pub fn with_calls() -> Scratch {
    let reads = (1..=5).map(|length| ("main;load", 0, length * MS));
    saved(&syscalls(reads.chain([("main;save", 1, 20 * MS)])))
}

fn spans(collapse: &str) -> String {
    format!("{INGEST} --spans perf.data | perf-collapse {collapse}")
}

#[test]
fn calls_are_named_for_the_recordings_architecture() {
    let mut recording = syscalls([("main", 63, 5 * MS)]);
    for (arch, name) in [("x86_64", "app uname 5"), ("aarch64", "app read 5")] {
        assert_eq!(entries(&saved(recording.arch(arch)), &spans(""), "comm,span,period"), [name]);
    }
}

#[test]
fn statistics_hold_for_entries_callers_and_groups() {
    let reads = (1..=100).map(|length| ("main;load;libc.so`read", 0, length * MS));
    let scratch = saved(&syscalls(reads.chain([("main;save", 1, 1000 * MS)])));
    let fields = "span,samples,period,mean,p50,p90,max";
    let found = entries(&scratch, &spans("-s span --percentiles 90"), fields);
    assert_eq!(found, ["read 100 5050 50.5 50 90 100", "write 1 1000 1000 1000 1000 1000"]);
    let by_p50 = spans("-s sym | perf-sort --order-by p50,sym");
    let found = entries(&scratch, &by_p50, "symbol,p50,max");
    assert_eq!(found, ["save 1000 1000", "main 51 1000", "load 50 100", "read 50 100"]);
    let grouped = scratch.stdout(&spans("| perf-sort --hierarchy | perf-render -q -g none"));
    let first: Vec<_> = grouped.split_whitespace().take(13).collect();
    assert_eq!(first.join(" "), "100.00% 6.05 s 101 59.9 ms 51.0 ms 100 ms 1.00 s app");
    let slow = spans("-s span --where 'duration>=100ms'");
    assert_eq!(entries(&scratch, &slow, "span,samples"), ["write 1", "read 1"]);
}

#[test]
fn percentiles_of_merged_runs_are_within_two_percent() {
    let lengths: Vec<u64> = (1..=3000_u64).map(|step| 1000 + step.pow(3) % 9_999_991).collect();
    let scratch = Scratch::new();
    scratch.write("kallsyms", "");
    for (run, lengths) in lengths.chunks(1000).enumerate() {
        scratch.record(&syscalls(lengths.iter().map(|&length| ("main", 0, length))));
        scratch.stdout(&format!("{} > {run}.hists", spans("")));
    }
    let merged = "perf-collapse 0.hists 1.hists 2.hists --percentiles 1,25,99.9";
    let found = entries(&scratch, merged, "p1,p25,p50,p99,p99.9,max");
    let mut sorted = lengths;
    sorted.sort_unstable();
    for (found, rank) in found[0].split(' ').zip([30, 750, 1500, 2970, 2997, 3000]) {
        let ratio = found.parse::<f64>().unwrap() * MS as f64 / sorted[rank - 1] as f64;
        assert!((ratio - 1.0).abs() <= if rank == 3000 { 1e-12 } else { 0.02 }, "{rank}: {ratio}");
    }
}

#[test]
fn probes_pair_by_name_and_what_does_not_pair_is_reported() {
    let entry = [("unsigned long __probe_ip", 8, false)];
    let exit =
        [("unsigned long __probe_func", 8, false), ("unsigned long __probe_ret_ip", 8, false)];
    let mut recording = Recording::new([
        Event::tracepoint("probe_app:walk", &entry, "\"\""),
        Event::tracepoint("probe_app:walk__return", &exit, "\"\""),
    ]);
    for event in [1, 0, 0, 1, 1, 0, 0] {
        let raw = recording.payload(Fields::new().u64(event as u64).u64(0));
        recording.named("walk", |sample| Sample { raw, ..sample.event(event) });
    }
    let scratch = saved(&recording);
    assert_eq!(entries(&scratch, &spans(""), "span,samples,period,max"), ["walk 2 3 3"]);
    let outcome = scratch.run(&spans("")).says("2 calls that never returned");
    outcome.says("1 call that had no entry within the recording: walk (1)");
}

/// `serve` runs from 0 to 100 ms, and calls `load` from 10 to 40 ms and from 50 to 90 ms.
fn nested_calls() -> Recording {
    let entry = [("unsigned long __probe_ip", 8, false)];
    let exit =
        [("unsigned long __probe_func", 8, false), ("unsigned long __probe_ret_ip", 8, false)];
    let probes = ["serve", "load"].into_iter().flat_map(|name| {
        let event = |suffix, fields| {
            Event::tracepoint(&format!("probe_app:{name}{suffix}"), fields, "\"\"")
        };
        [event("", &entry[..]), event("__return", &exit[..])]
    });
    let mut recording = Recording::new(probes.map(Event::with_call_chains));
    for (time, event) in [(0, 0), (10, 2), (40, 3), (50, 2), (90, 3), (100, 1)] {
        let raw = recording.payload(Fields::new().u64(event as u64).u64(0));
        // The return probe on `serve` hides its caller from the stacks within it.
        let stack = if event < 2 { "main;serve" } else { "trampoline;serve;load" };
        recording.at(0).function(PID, "main");
        recording.at(at(time)).named(stack, |sample| Sample { raw, ..sample.event(event) });
    }
    recording
}

#[test]
fn nested_calls_count_each_moment_once() {
    let scratch = saved(&nested_calls());
    let found = entries(&scratch, &spans("-s span"), "span,samples,period,mean,max");
    assert_eq!(found, ["load 2 70 35 40", "serve 1 30 100 100"]);
    let shares = crate::profiles::table(
        &scratch,
        &format!("<({}) -s sym", spans("")),
        "",
        "-F overhead_children,overhead,sym",
    );
    assert_eq!(
        shares,
        ["100.00% 0.00% [.] main", "100.00% 30.00% [.] serve", "70.00% 70.00% [.] load"]
    );
    let slow = entries(&scratch, &spans("-s span --where 'duration>=50ms'"), "span,period");
    assert_eq!(slow, ["serve 30"]);
    for first_stage in [String::new(), "--keep time | perf-collapse".to_owned()] {
        let during = |range| {
            let pipeline = spans(&format!("{first_stage} -s span --time {range}"));
            entries(&scratch, &pipeline, "span,samples,period,max")
        };
        assert_eq!(during("1.02,1.03"), ["load 1 10 30", "serve 1 0 100"]);
        assert_eq!(during("1.035,1.06"), ["load 2 15 40", "serve 1 10 100"]);
    }
}

#[test]
fn a_saved_range_has_the_calls_that_the_recording_has_there() {
    // The reads last from 10 to 410 ms, from 411 to 811 ms, and from 812 to 1,212 ms.
    let scratch = saved(&syscalls([("main", 0, 400 * MS); 3]));
    let stages = [
        "",
        "--keep time | perf-collapse",
        "--keep time --json | perf-collapse -s time --time-quantum 50ms | perf-collapse",
        "--keep time | perf-collapse --keep time --time 1.05, | perf-collapse",
    ];
    let ranges = [
        ("1.1,1.2", "1 100 400"),
        ("1.3,1.5", "2 199 400"),
        ("'1.1,1.2 1.3,1.35'", "1 150 400"),
        ("'1.1,1.2 1.9,2'", "2 200 400"),
    ];
    for (first_stages, (range, expected)) in
        stages.iter().flat_map(|it| ranges.map(|range| (it, range)))
    {
        let pipeline = spans(&format!("{first_stages} -s span --time {range}"));
        assert_eq!(entries(&scratch, &pipeline, "samples,period,max"), [expected], "{pipeline}");
    }
    let whole = spans("--keep time | perf-collapse -s span");
    assert_eq!(entries(&scratch, &whole, "samples,period,mean"), ["3 1200 400"]);
    assert!(
        !scratch
            .stdout(&format!("{whole} | perf-sort | perf-render --format csv"))
            .contains("ongoing")
    );
    scratch.run(&format!("{whole} --where 'max>1ms'")).exits(2).says("use the key `duration`");
}

#[test]
fn a_saved_stream_gives_any_percentile() {
    let scratch = saved(&syscalls((1..=10).map(|length| ("main", 0, length * MS))));
    scratch.stdout(&format!("{} > calls.hists", spans("")));
    for options in ["-F span,p90", "--order-by p90 -F span,p90"] {
        let csv = scratch
            .stdout(&format!("perf-hists report -i calls.hists -s span {options} --format csv"));
        assert_eq!(csv, "span,p90\r\nread,9000000\r\n");
    }
}

#[test]
fn a_32_bit_process_has_its_own_numbers_for_system_calls() {
    let mut recording = syscalls([]);
    recording.arch("x86_64").at(at(0)).map(Mapping::new(PID, 0x7fff_f7fc_0000, 4096, "[vdso]"));
    let call = |recording: &mut Recording, time: u64, pid: i32, event: usize, number: u64| {
        let raw = recording.payload(Fields::new().u64(number));
        recording
            .at(at(time))
            .sample(Sample { raw, ..Sample::at(1).thread(pid, pid).event(event) });
    };
    call(&mut recording, 1, PID, 0, 3);
    call(&mut recording, 2, PID, 1, 3);
    // This execve returns with the number that it has in the new program.
    call(&mut recording, 10, PID, 0, 59);
    recording.at(at(11)).exec(PID, "old").at(at(11)).map(Mapping::new(
        PID,
        0xf7fc_0000,
        4096,
        "[vdso]",
    ));
    call(&mut recording, 12, PID, 1, 11);
    recording.at(at(13)).fork((PID, PID), (WORKER, WORKER));
    for pid in [PID, WORKER] {
        call(&mut recording, 20, pid, 0, 3);
        call(&mut recording, 25, pid, 1, 3);
    }
    let found = entries(&saved(&recording), &spans("-s span"), "span,samples,period");
    assert_eq!(found, ["read 2 10", "execve 1 2", "close 1 1"]);
}

#[test]
fn the_gate_trips_on_one_long_call_that_got_slower() {
    let scratch = Scratch::new();
    scratch.write("kallsyms", "");
    for (name, length) in [("old", 300 * MS), ("new", 600 * MS)] {
        scratch.record(&syscalls([("main", 0, length)]));
        scratch.stdout(&format!("{} > {name}", spans("")));
    }
    let gate = "| perf-sort -c change | perf-render --max-regression 10";
    scratch.run(&format!("perf-collapse --diff old old {gate}")).succeeds();
    scratch.run(&format!("perf-collapse --diff old new {gate}")).exits(3);
}

#[test]
#[ignore = "needs perf, and the right to tracepoints"]
fn calls_have_the_counts_and_the_times_of_perf_trace() {
    let scratch = Scratch::new();
    scratch.stdout("perf trace record -qN -m 8M -o perf.data find /usr/include -name none");
    let summary = scratch.stdout("perf trace -s -i perf.data 2>&1");
    let csv = scratch.stdout("perf-hists report --spans -s span --format csv");
    let ours = crate::generated::columns(&csv, "span,samples,period,max");
    assert!(ours.len() > 10, "{csv}");
    for call in &ours {
        let [name, calls, total, max] = call.split('|').collect::<Vec<_>>()[..] else { panic!() };
        let mut lines = summary.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let theirs = lines.find(|words| words.first() == Some(&name)).expect(name);
        // perf prints milliseconds, with three decimals.
        let is_same = |ours: &str, theirs: &str| {
            (ours.parse::<f64>().unwrap() - theirs.parse::<f64>().unwrap() * MS as f64).abs() < 1e3
        };
        assert!(
            calls == theirs[1] && is_same(total, theirs[3]) && is_same(max, theirs[6]),
            "{call} beside {theirs:?}"
        );
    }
}

/// Two tracepoints with the same fields. Each sample is its time, thread, event and two values.
fn traced(names: [&str; 2], fields: [&str; 2], samples: &[(u64, i32, usize, [u64; 2])]) -> Scratch {
    let fields = fields.map(|declaration| (declaration, 8, false));
    let event = |name| Event::tracepoint(name, &fields, "\"\"").with_call_chains();
    let mut recording = Recording::new(names.map(event));
    recording.comm(PID, PID, "app").comm(PID, WORKER, "worker");
    for &(time, tid, event, values) in samples {
        let raw = recording.payload(Fields::new().u64s(&values));
        recording
            .at(at(time))
            .named("main", |it| Sample { raw, ..it.thread(PID, tid).event(event) });
    }
    saved(&recording)
}

#[test]
fn a_wait_for_a_lock_lasts_from_its_first_beginning() {
    let (spins, mutex) = (1, 32);
    let samples = [
        (0, PID, 0, [0xa0, mutex | spins]),
        (2, PID, 0, [0xb0, spins]),
        (3, PID, 1, [0xb0, 0]),
        (4, PID, 0, [0xa0, mutex]),
        (10, PID, 1, [0xa0, 0]),
    ];
    let names = ["lock:contention_begin", "lock:contention_end"];
    let scratch = traced(names, ["u64 lock_addr", "u64 flags"], &samples);
    let found = entries(&scratch, &spans("-s span"), "span,samples,period,max");
    assert_eq!(found, ["mutex 1 9 10", "spinlock 1 1 1"]);
}

#[test]
fn named_tracepoints_pair_within_a_thread_or_by_a_field() {
    let samples = [
        (0, PID, 0, [7, 0]),
        (1, WORKER, 0, [8, 0]),
        (10, WORKER, 1, [7, 0]),
        (30, PID, 1, [8, 0]),
    ];
    let scratch = traced(["disk:issue", "disk:done"], ["u64 sector", "u64 size"], &samples);
    let paired = |pair| format!("{INGEST} --spans --pair {pair} perf.data | perf-collapse -s comm");
    assert_eq!(
        entries(&scratch, &paired("disk:issue,done"), "comm,period"),
        ["app 30", "worker 9"]
    );
    let by_sector = paired("issue,done,sector");
    assert_eq!(entries(&scratch, &by_sector, "comm,period"), ["worker 29", "app 10"]);
    for (pair, cause) in [
        ("issue,over", "over was not recorded"),
        ("issue,issue", "named twice"),
        ("issue,done,block", "has no field block"),
    ] {
        scratch
            .run(&format!("{INGEST} --spans --pair {pair} perf.data > out"))
            .exits(1)
            .says(cause);
    }
}
