//! `--wall`: where threads wait, for how long, and who wakes them.

mod critical_path;

use hists_tests::recording::abi::{context, sample};
use hists_tests::recording::{Compression, Fields, PID};
use hists_tests::{Event, Recording, Sample, Scratch};

use crate::ingested::{INGEST, saved};
use crate::timed::{MS, WORKER, at, entries};

const SLEEPING: u64 = 1;
const BLOCKED: u64 = 2;

/// From this id on, each thread is a process of its own.
const CHILD: i32 = PID + 100;

fn task(tid: i32) -> (i32, i32) {
    (if tid < CHILD { PID } else { tid }, tid)
}

/// A recording of `cpu-clock` at 100 Hz with both tracepoints of the scheduler.
struct Schedule(Recording);

impl Schedule {
    fn new() -> Self {
        let switch = [
            ("pid_t prev_pid", 4, true),
            ("long prev_state", 8, true),
            ("pid_t next_pid", 4, true),
        ];
        let waking = [("pid_t pid", 4, true), ("unsigned int common_flags", 4, false)];
        let events = [
            Event { period: 10 * MS, ..Event::new("cpu-clock") },
            Event::tracepoint("sched:sched_switch", &switch, "\"\""),
            Event::tracepoint("sched:sched_waking", &waking, "\"\""),
        ];
        let mut recording = Recording::new(events.map(Event::with_call_chains));
        recording.at(0).comm(PID, PID, "app").at(0).comm(PID, WORKER, "worker");
        for frame in ["main", "kernel`schedule"] {
            recording.at(0).function(PID, frame);
        }
        Self(recording)
    }

    fn switch_record(&mut self, time: u64, tid: i32, misc: u16) -> &mut Self {
        self.0.at(at(time)).stamped(14, misc, task(tid), Fields::new());
        self
    }

    fn arrive(&mut self, time: u64, tid: i32) -> &mut Self {
        self.switch_record(time, tid, 0)
    }

    fn leave(&mut self, time: u64, tid: i32, state: u64, stack: &str) -> &mut Self {
        let raw = self.0.payload(Fields::new().i32(tid).u64(state).i32(0));
        self.sample(time, tid, &format!("{stack};kernel`schedule"), 1, raw);
        self.switch_record(time, tid, 1 << 13)
    }

    fn wake(&mut self, time: u64, waker: i32, flags: u32, tid: i32) -> &mut Self {
        let raw = self.0.payload(Fields::new().i32(tid).u32(flags));
        self.sample(time, waker, "main", 2, raw)
    }

    fn run(&mut self, time: u64, tid: i32, stack: &str) -> &mut Self {
        self.sample(time, tid, stack, 0, Vec::new())
    }

    fn sample(
        &mut self,
        time: u64,
        tid: i32,
        stack: &str,
        event: usize,
        raw: Vec<u8>,
    ) -> &mut Self {
        let period = if event == 0 { 10 * MS } else { 1 };
        let complete =
            |it: Sample| Sample { raw, ..it.thread(task(tid).0, tid).event(event).period(period) };
        self.0.at(at(time)).named(stack, complete);
        self
    }

    fn main_thread(&mut self) -> &mut Self {
        self.arrive(0, PID).run(10, PID, "main;work").leave(10, PID, BLOCKED, "main;read");
        self.wake(700, WORKER, 0x08, PID).arrive(700, PID).run(710, PID, "main;work");
        self.wake(710, PID, 0, WORKER).leave(710, PID, SLEEPING, "main;join")
    }

    fn worker(&mut self) -> &mut Self {
        self.arrive(0, WORKER).leave(0, WORKER, SLEEPING, "main;lock").arrive(750, WORKER);
        self.run(760, WORKER, "main;work").leave(760, WORKER, 0, "main;work").arrive(1000, WORKER)
    }
}

/// Two threads for a second, each in a buffer of its own, so that their records are out of order.
pub fn two_threads() -> Recording {
    let mut schedule = Schedule::new();
    schedule.worker().0.part(0);
    schedule.main_thread();
    schedule.0
}

fn wall(collapse: &str) -> String {
    format!("{INGEST} --wall perf.data | perf-collapse --no-children {collapse}")
}

#[test]
fn states_add_up_to_each_life_and_name_their_waker() {
    let keys = "comm,state,waker,waker_tid";
    let found =
        entries(&saved(&two_threads()), &wall(&format!("-s {keys}")), &format!("{keys},period"));
    let expected = [
        &format!("worker sleeping app {PID} 710"),
        "app blocked [hardirq] - 690",
        "app sleeping - - 290",
        "worker runnable - - 280",
        "app running - - 20",
        "worker running - - 10",
    ];
    assert_eq!(found, expected);
}

#[test]
fn each_wait_is_at_its_stack_in_every_form_of_recording() {
    let mut recording = two_threads();
    let scratch = saved(&recording);
    scratch.write("pipe", recording.pipe()).write_all("folder", recording.directory());
    recording.compression = Some(Compression::Padded);
    scratch.write("zstd", recording.file()).write_all("zstd-folder", recording.directory());
    let expected = [
        "main;join 290000000",
        "main;lock 750000000",
        "main;read 690000000",
        "main;work 270000000",
    ];
    for input in ["perf.data", "< pipe", "folder", "zstd", "zstd-folder"] {
        let stages = "perf-collapse | perf-sort | perf-render --format folded";
        let outcome =
            scratch.run(&format!("{INGEST} --strict --wall {input} | {stages}")).succeeds();
        let mut lines = Vec::from_iter(outcome.stdout.lines().map(|line| line.replace("_[k]", "")));
        lines.sort();
        assert_eq!((lines, &*outcome.stderr), (expected.map(String::from).to_vec(), ""), "{input}");
    }
}

#[test]
fn a_range_of_time_takes_its_part_of_a_long_wait() {
    let scratch = saved(&two_threads());
    for range in ["1.6,1.705", "+0.6,+0.705", "60%-70.5%"] {
        let found = entries(&scratch, &wall(&format!("-s state --time {range}")), "state,period");
        assert_eq!(found, ["sleeping 105", "blocked 100", "running 5"], "{range}");
    }
    let kept = format!("{} | perf-collapse -s state --time 1.2,1.3", wall("--keep time"));
    assert_eq!(entries(&scratch, &kept, "state,period"), ["blocked 100", "sleeping 100"]);
}

#[test]
fn each_slice_of_time_has_its_part_and_a_wait_counts_once() {
    let scratch = saved(&two_threads());
    let sliced =
        wall("-s time --time-quantum 250ms --where state=blocked | perf-sort --order-by time");
    let found = entries(&scratch, &sliced, "time,period,samples");
    assert_eq!(found, ["1 240 1", "1.25 250 0", "1.5 200 0"]);
    scratch.run(&wall("-s time --time-quantum 1ns")).exits(2).says("a longer --time-quantum");
}

#[test]
fn tables_have_units_and_exports_nanoseconds() {
    let scratch = saved(&two_threads());
    let text =
        scratch.stdout(&format!("{} | perf-sort --top 2 | perf-render -q -g none", wall("")));
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = "35.50% 710 ms worker sleeping app [.] lock 34.50% 690 ms app";
    assert!(words.starts_with(expected), "{text}");
}

#[test]
fn waits_are_timed_on_demand() {
    let scratch = saved(&two_threads());
    let timed = format!("{INGEST} --wall --durations perf.data | perf-collapse -s state");
    let found = entries(&scratch, &timed, "state,mean,max");
    assert_eq!(found, ["sleeping 710 710", "blocked 690 690", "runnable 140 240", "running - -"]);
    scratch.run(&wall("--percentiles 90")).exits(2).says("--wall --durations");
}

#[test]
fn time_across_lost_records_is_reported_and_given_to_no_stack() {
    let mut schedule = Schedule::new();
    schedule.arrive(0, PID).run(10, PID, "main").leave(10, PID, SLEEPING, "main;read");
    schedule.0.at(at(501)).lost_records(2);
    schedule.arrive(500, PID).run(510, PID, "main");
    let scratch = saved(&schedule.0);
    assert_eq!(entries(&scratch, &wall("-s state"), "state,period"), ["running 20"]);
    let strict = scratch.run(&format!("{INGEST} --wall --strict perf.data")).exits(3);
    strict
        .says("490 ms of the threads' time (96.1%) is unaccounted")
        .says("1 thread that never ran");
}

#[test]
fn switch_records_alone_give_waits_no_stack() {
    let mut schedule = Schedule(Recording::new([Event::new("dummy")]));
    schedule.arrive(0, PID).switch_record(5, PID, 3 << 13).arrive(25, PID);
    let scratch = saved(&schedule.0);
    let found = entries(&scratch, &wall("-s state,sym"), "state,symbol,period");
    assert_eq!(found, ["runnable [no stack] 20", "running [unsampled] 5"]);
    scratch.run(&wall("")).says("waits have no stack").says("add -e cpu-clock");
}

#[test]
fn tracepoints_that_a_rate_has_thinned_are_not_trusted() {
    let fields =
        [("pid_t prev_pid", 4, true), ("long prev_state", 8, true), ("int next_pid", 4, true)];
    let switch = Event::tracepoint("sched:sched_switch", &fields, "\"\"");
    let mut schedule =
        Schedule(Recording::new([Event { flags: switch.flags | 1 << 10, ..switch }]));
    schedule.0.comm(PID, PID, "app");
    let strict = format!("{INGEST} --wall --strict perf.data");
    saved(&schedule.0).run(&strict).exits(1).says("only some context switches were sampled");
    schedule.arrive(0, PID).switch_record(5, PID, 1 << 13);
    saved(&schedule.0).run(&strict).exits(3).says("gives the rate to the clock alone");
}

#[test]
fn a_recording_that_cannot_answer_is_told_what_would() {
    let scratch = saved(&Recording::of_stacks(&[("main", 1)]));
    scratch.run(&format!("{INGEST} --wall perf.data")).exits(1).says("perf-hists record --wall");
    scratch.run(&format!("{INGEST} --spans perf.data")).exits(1).says("perf-hists record --spans");
    scratch.run("echo 'main 1' | perf-ingest --wall").exits(1).says("need a recording");
    scratch.run("perf-ingest --wall --spans perf.data").exits(2);
}

#[test]
fn a_live_wait_keeps_its_stack_from_tick_to_tick() {
    let mut schedule = Schedule::new();
    schedule
        .arrive(0, PID)
        .leave(0, PID, SLEEPING, "main;read")
        .arrive(300, WORKER)
        .0
        .round()
        .round();
    let first = schedule.0.pipe().len();
    schedule.arrive(900, PID);
    let (scratch, pipe) = (saved(&schedule.0), schedule.0.pipe());
    scratch.write("first", &pipe[..first]).write("rest", &pipe[first..]);
    // The rest is sent once a tick has had the first part of the wait.
    scratch.stdout(&format!(
        "touch ticks; (cat first; until grep -q sleeping ticks; do sleep 0.05; done; cat rest) |
         {INGEST} --wall --interval 20ms --json > ticks"
    ));
    let ticks = String::from_utf8(scratch.read("ticks")).unwrap();
    let rows = crate::ingested::fields_of(&ticks, "state,stack,period");
    let waits = Vec::from_iter(rows.iter().filter(|row| row.starts_with("sleeping")));
    assert_eq!(waits, ["sleeping main;read 300000000", "sleeping main;read 600000000"]);
}

#[test]
fn off_cpu_samples_of_old_and_recent_perf() {
    for is_recent in [false, true] {
        let field = if is_recent { sample::RAW } else { sample::CALLCHAIN };
        let off_cpu = Event { kind: 1, config: 10, ..Event::new("offcpu-time").with(field) };
        let mut recording = Recording::new([Event::new("cpu-clock").with_call_chains(), off_cpu]);
        recording.comm(PID, PID, "app").named("main", |sample| sample.period(4 * MS));
        let frames = ["nap", "main"].map(|frame| recording.function(PID, frame));
        let payload = Fields::new().i32(PID).i32(PID).u64(600 * MS).u64(3).u64(context::USER);
        let raw = payload.u64s(&frames).u64(0).encode(recording.byte_order);
        let sample = match is_recent {
            true => Sample { raw, ..Sample::at(u64::MAX << 24).thread(0, 0) },
            false => Sample::in_stack(&frames).period(600 * MS),
        };
        recording.at(if is_recent { at(900) } else { u64::MAX << 32 }).sample(sample.event(1));
        let scratch = saved(&recording);
        let found = entries(&scratch, &wall("-s comm,state,sym"), "comm,state,symbol,period");
        assert_eq!(found, ["app sleeping nap 600", "app running main 4"]);
        let plain = format!("{INGEST} perf.data | perf-collapse --no-children -s caller");
        assert_eq!(entries(&scratch, &plain, "caller,period"), ["- 4", "main 600"]);
    }
}

#[test]
#[ignore = "needs perf, and the right to tracepoints"]
fn a_recorded_server_waits_for_its_flusher() {
    let scratch = Scratch::new();
    scratch.stdout(
        "cc -O1 -g -o server $EXAMPLES/server.c && perf-hists record --wall -F 500 ./server",
    );
    let report = "perf-hists report --wall --format csv";
    // A busy machine makes each of the 20 snapshots longer than its 80 ms, but never shorter.
    let csv =
        scratch.stdout(&format!("{report} -s sym -S write_snapshot --where state=sleeping -F p50"));
    let median: u64 = csv.lines().nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
    assert!(median >= 78 * MS, "{csv}");
    let csv =
        scratch.stdout(&format!("{report} -s waker --focus cache_lookup --where state=sleeping"));
    assert!(csv.lines().nth(1).unwrap().starts_with("flusher,"), "{csv}");
}

/// One thread after another sleeps, waits for a pipe, reads a disk, and shares a processor.
const KNOWN_WAITS: &str = r#"
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static _Alignas(4096) char block[4096];
static void name(const char *text) { prctl(PR_SET_NAME, text); }
int main(int count, char **arguments) {
    int ends[2], file = open(arguments[1], O_RDONLY | O_DIRECT);
    if (file < 0 || pipe(ends)) return 1;
    name("reader");
    if (!fork()) return name("napper"), usleep(500000), write(ends[1], block, 1) != 1;
    if (read(ends[0], block, 1) != 1 || wait(0) < 0) return 2;
    name("disk");
    for (int i = 0; i < 100; i++) if (pread(file, block, sizeof block, 0) < 0) return 3;
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    name("parent"), sched_setaffinity(0, sizeof one, &one);
    for (int i = 0; i < 3; i++) {
        if (fork()) continue;
        name("spinner");
        while (clock() < 200000) for (volatile int j = 0; j < 100000; j++);
        return 0;
    }
    while (wait(0) > 0);
}"#;

#[test]
#[ignore = "needs perf, and the right to tracepoints"]
fn recorded_waits_have_their_states_and_lengths() {
    let scratch = Scratch::new();
    scratch.compile("app", KNOWN_WAITS, "-O1");
    // The scratch folder may be in memory, but the sources are on a disk.
    scratch.stdout("perf-hists record --wall --call-graph fp -- ./app $EXAMPLES/server.c");
    let csv = scratch.stdout("perf-hists report --wall -s comm,state,waker --format csv");
    let rows = crate::generated::columns(&csv, "comm,state,waker,period");
    let time = |start: &str| -> u64 {
        let chosen = rows.iter().filter(|row| row.starts_with(start));
        chosen.map(|row| row.rsplit('|').next().unwrap().parse::<u64>().unwrap()).sum()
    };
    // A busy machine delays the start of a wait, and gives a thread less of its processor.
    assert!(time("napper|sleeping|") >= 490 * MS, "{csv}");
    assert!(time("reader|sleeping|napper|") >= 100 * MS, "{csv}");
    assert!(time("disk|blocked|") > 0 && time("disk|sleeping|") == 0, "{csv}");
    assert!(time("spinner|running|") >= 550 * MS, "{csv}");
    assert!(time("spinner|runnable|") >= 600 * MS, "{csv}");
}
