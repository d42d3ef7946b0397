//! `--critical-path`, and the wakers of the sleeps that an exit ends.

use hists_tests::recording::PID;
use hists_tests::{Event, Recording, Scratch};

use super::{CHILD, SLEEPING, Schedule, task};
use crate::captured::{AS_NOBODY, sum, with_program};
use crate::ingested::{INGEST, saved};
use crate::timed::{WORKER, at, entries};

const OTHER: i32 = WORKER + 1;

impl Schedule {
    fn fork(&mut self, time: u64, parent: i32, child: i32, name: &str) -> &mut Self {
        self.0.at(at(time)).fork(task(parent), task(child));
        self.0.at(at(time)).comm(task(child).0, child, name);
        self.arrive(time, child)
    }

    fn exit(&mut self, time: u64, tid: i32) -> &mut Self {
        self.0.at(at(time)).exit(task(tid).0, tid);
        self
    }

    /// Leaves the processor without a sample, as in an ordinary user's recording.
    fn sleep(&mut self, time: u64, tid: i32) -> &mut Self {
        self.switch_record(time, tid, 1 << 13)
    }
}

fn path(keys: &str) -> String {
    format!("{INGEST} --critical-path perf.data | perf-collapse --no-children -s {keys}")
}

fn steps(scratch: &Scratch) -> Vec<String> {
    let listing = format!("{} | perf-sort --order-by start:asc", path("start,comm"));
    entries(scratch, &listing, "start,comm,period")
}

/// `app` joins two threads. `busy` exits just before a timer wakes `slow`.
fn two_joins() -> Scratch {
    let mut it = Schedule::new();
    it.arrive(0, PID).run(20, PID, "main;prepare");
    it.fork(20, PID, WORKER, "slow").fork(20, PID, OTHER, "busy");
    it.leave(20, PID, SLEEPING, "main;pthread_join");
    it.leave(21, WORKER, SLEEPING, "main;nanosleep");
    it.run(99, OTHER, "main;beside").exit(99, OTHER).arrive(100, PID).arrive(100, WORKER);
    it.leave(101, PID, SLEEPING, "main;pthread_join");
    it.run(160, WORKER, "main;long_pole").exit(160, WORKER);
    it.arrive(162, PID).run(200, PID, "main;finish").exit(200, PID);
    saved(&it.0)
}

#[test]
fn with_wall_each_gives_the_series_that_it_gives_alone() {
    let scratch = two_joins();
    let rows = |options: &str| {
        let table = scratch.stdout(&format!(
            "{INGEST} {options} perf.data | perf-collapse | perf-sort | perf-render -q -g none"
        ));
        Vec::from_iter(table.lines().filter(|line| !line.is_empty()).map(String::from))
    };
    assert_eq!(rows("--wall --critical-path"), [rows("--wall"), rows("--critical-path")].concat());
}

#[test]
fn it_follows_joins_and_forks_and_keeps_a_timers_sleep() {
    let scratch = two_joins();
    let expected = [
        "slow sleeping nanosleep 79",
        "slow running long_pole 61",
        "app running finish 38",
        "app running prepare 20",
        "app sleeping pthread_join 2",
    ];
    assert_eq!(entries(&scratch, &path("comm,state,sym"), "comm,state,symbol,period"), expected);
    assert_eq!(steps(&scratch), ["0 app 20", "20 slow 140", "160 app 40"]);
    assert_eq!(scratch.run(&format!("{} > path.hists", path("comm"))).succeeds().stderr, "");
}

#[test]
fn wall_names_the_thread_whose_exit_ended_a_join() {
    let report = "perf-hists report --wall --symfs . --kallsyms kallsyms --no-children \
                  -s comm,waker --where state=sleeping --format csv";
    let table = two_joins().stdout(report);
    for (comm, waker, time) in [("app", "busy", 80e6), ("app", "slow", 61e6), ("slow", "", 79e6)] {
        assert_eq!(sum(&table, "period", &[("comm", comm), ("waker", waker)]), time, "{table}");
    }
}

#[test]
fn an_exit_ends_no_wait_for_a_lock() {
    for lock in ["pthread_rwlock_rdlock", "pthread_mutex_lock", "pthread_cond_wait", "sem_wait"] {
        let mut it = Schedule::new();
        it.arrive(0, PID).fork(10, PID, WORKER, "bystander");
        it.leave(20, PID, SLEEPING, &format!("main;{lock};futex_wait"));
        it.run(99, WORKER, "main;beside").exit(99, WORKER).arrive(100, PID).exit(110, PID);
        let table = saved(&it.0).stdout(
            "perf-hists report --wall --symfs . --kallsyms kallsyms --no-children \
             -s comm,waker --where state=sleeping --format csv",
        );
        assert_eq!(sum(&table, "period", &[("comm", "app"), ("waker", "")]), 80e6, "{table}");
    }
}

#[test]
fn it_follows_a_pipe_and_a_childs_exit() {
    let (writer, reader) = (CHILD, CHILD + 1);
    let mut it = Schedule::new();
    it.arrive(0, PID).fork(10, PID, writer, "writer").fork(11, PID, reader, "reader");
    it.leave(12, PID, SLEEPING, "main;wait4").leave(13, reader, SLEEPING, "main;pipe_read");
    it.wake(50, writer, 0, reader).arrive(55, reader).exit(60, writer).arrive(61, PID);
    it.leave(62, PID, SLEEPING, "main;wait4").exit(90, reader).arrive(400, PID).exit(410, PID);
    assert_eq!(steps(&saved(&it.0)), ["0 app 10", "10 writer 40", "50 reader 40", "90 app 320"]);
}

#[test]
fn it_ends_with_the_command_and_not_with_what_outlives_that() {
    let mut it = Schedule(Recording::new([Event::new("dummy")]));
    it.0.at(at(0)).exec(PID, "app");
    it.fork(10, PID, CHILD, "daemon").sleep(20, CHILD).exit(30, PID).arrive(500, CHILD);
    assert_eq!(steps(&saved(&it.0)), ["0 app 30"]);
}

#[test]
fn without_wake_ups_it_says_how_much_is_inferred() {
    let mut it = Schedule(Recording::new([Event::new("dummy")]));
    it.0.at(at(0)).exec(PID, "app");
    it.fork(10, PID, WORKER, "worker").sleep(20, PID).sleep(60, WORKER).arrive(60, PID);
    let scratch = saved(&it.exit(100, PID).0);
    scratch.run(&format!("{} > path.hists", path("comm"))).says("40.0% of the critical path");
    assert_eq!(steps(&scratch), ["0 app 10", "10 worker 50", "60 app 40"]);
}

#[test]
fn time_in_which_records_were_lost_is_unknown_and_still_adds_up() {
    let mut it = Schedule::new();
    it.arrive(0, PID).run(10, PID, "main").leave(10, PID, SLEEPING, "main;read");
    it.0.at(at(50)).lost_records(7);
    let scratch = saved(&it.arrive(60, PID).run(100, PID, "main").exit(100, PID).0);
    let table = format!("{} | perf-sort | perf-render --format csv", path("state"));
    let outcome = scratch.run(&table).says("is unknown");
    assert_eq!(sum(&outcome.stdout, "period", &[]), 100e6);
    assert!(sum(&outcome.stdout, "period", &[("state", "unknown")]) >= 50e6);
}

#[test]
#[ignore = "needs root"]
fn a_real_script_waits_for_its_longer_child_with_or_without_root() {
    let scratch = Scratch::new();
    for recorder in ["perf-capture", &format!("{AS_NOBODY}; capture")] {
        let command = "sh -c 'sleep 0.05 & sleep 1.5; wait'";
        scratch.stdout(&format!("{recorder} --wall -- {command} | perf-ingest --shrink perf.data"));
        let table = scratch
            .stdout("perf-hists report --critical-path --no-children -s comm,state --format csv");
        let asleep = sum(&table, "period", &[("comm", "sleep"), ("state", "sleeping")]);
        assert!(asleep >= 1.4e9, "{table}");
    }
}

/// `producer` writes many bytes, one at a time, to `app`, which only reads them.
const PIPE: &str = "#include <sys/prctl.h>
    #include <unistd.h>
    volatile long sink;
    int main(void) {
        int ends[2], byte;
        pipe(ends);
        if (fork()) { close(ends[1]); while (read(ends[0], &byte, 1) == 1); return 0; }
        prctl(PR_SET_NAME, \"producer\");
        for (int i = 0; i < 5000; i++) { for (int j = 0; j < 100000; j++) sink++; write(ends[1], &byte, 1); }
    }";

#[test]
#[ignore = "needs root"]
fn waits_that_were_added_up_are_inferred_and_the_remedy_makes_them_exact() {
    let scratch = with_program(PIPE, "-O1 -w");
    for (options, is_inferred) in [("--wall --wait-budget 1", true), ("--critical-path", false)] {
        scratch.stdout(&format!("HOME=$PWD perf-hists record {options} -- ./app"));
        let report = "perf-hists report --critical-path --no-children -s comm,state --format csv";
        let outcome = scratch.run(report).succeeds();
        assert_eq!(outcome.stderr.contains("added up"), is_inferred, "{}", outcome.stderr);
        let ran = |comm| sum(&outcome.stdout, "period", &[("comm", comm), ("state", "running")]);
        assert!(ran("producer") > 2.0 * ran("app"), "{}", outcome.stdout);
    }
}
