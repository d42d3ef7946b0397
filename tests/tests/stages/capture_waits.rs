//! `perf-capture --wall` on real programs that know their own waits.

use hists_tests::Scratch;

use crate::captured::{AS_NOBODY, sum, with_program};

const TABLE: &str = "perf-hists report --wall --format csv";

/// Two threads pass a byte back and forth, and now and then one sleeps. It prints what the kernel has
/// counted of its first thread, and the time that it slept.
const BUSY: &str = "#define _GNU_SOURCE
    #include <pthread.h>
    #include <stdio.h>
    #include <sys/resource.h>
    #include <time.h>
    #include <unistd.h>
    #define APART __attribute__((noipa))
    int there[2], back[2];
    long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1000000000 + t.tv_nsec; }
    APART void *echo(void *byte) { while (read(there[0], byte, 1) == 1) write(back[1], byte, 1); return 0; }
    APART void ask(void) { char byte = 0; write(there[1], &byte, 1); read(back[0], &byte, 1); }
    APART long rest(void) { long start = now(); usleep(300000); return now() - start; }
    int main(void) {
        pthread_t other;
        long start = now(), slept = 0, byte;
        pipe(there), pipe(back), pthread_create(&other, 0, echo, &byte), pthread_setname_np(other, \"echo\");
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 5000; i++) ask();
            slept += rest();
        }
        struct rusage usage;
        getrusage(RUSAGE_THREAD, &usage);
        fprintf(stderr, \"%ld %ld %ld\\n\", usage.ru_nvcsw, slept, now() - start);
    }";

/// Records [`BUSY`] as `perf.data`. Returns its sleeps, its time in `rest`, and its whole time.
fn record_busy(scratch: &Scratch, recorder: &str) -> [f64; 3] {
    scratch.run(&format!("{recorder} ./app 2> told | perf-ingest --shrink perf.data")).succeeds();
    let told = scratch.stdout("tail -1 told");
    Vec::from_iter(told.split_whitespace().map(|word| word.parse().unwrap())).try_into().unwrap()
}

#[test]
#[ignore = "needs the right to record"]
fn a_storm_of_switches_costs_neither_the_totals_nor_the_long_waits() {
    // Without optimisation, every frame counts from the frame pointer, which `/proc` does not tell.
    let scratch = with_program(BUSY, "-O0 -g -w -pthread");
    for recorder in ["perf-capture", &format!("{AS_NOBODY}; capture")] {
        let [sleeps, slept, life] =
            record_busy(&scratch, &format!("{recorder} --wall --wait-budget 100"));
        let states =
            scratch.run(&format!("{TABLE} --no-children -s comm,state")).says("were added up");
        assert!(!states.stderr.contains("unaccounted"), "{}", states.stderr);
        let of = |column, state| sum(&states.stdout, column, &[("comm", "app"), ("state", state)]);
        let counted = of("samples", "sleeping") + of("samples", "blocked");
        assert!((counted - sleeps).abs() < 20.0, "{counted} of {sleeps}");
        assert!(sum(&states.stdout, "period", &[("comm", "app")]) >= life);

        let stacks = scratch.stdout("perf-hists report --wall --format folded");
        let resting = stacks.lines().filter(|line| line.contains(";main;rest;"));
        let time: f64 =
            resting.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
        assert!((0.6..1.1).contains(&(time / slept)), "{time} of {slept}: {stacks}");
    }
}

#[test]
#[ignore = "needs root"]
fn short_waits_keep_their_stacks_and_wakers_whether_or_not_they_are_added_up() {
    let scratch = with_program(BUSY, "-O1 -g -w -pthread");
    let mut sizes = Vec::new();
    for options in ["--wait-budget 100", "--wait-budget all --call-graph fp", "--switch-events"] {
        record_busy(&scratch, &format!("perf-capture --wall {options}"));
        let report = scratch.run(&format!("{TABLE} --comms echo -s sym,state")).succeeds();
        assert_eq!(report.stderr.contains("were added up"), options.ends_with("100"), "{options}");
        if options.ends_with("100") {
            let share = |symbol| sum(&report.stdout, "children", &[("symbol", symbol)]);
            assert!(
                share("echo") > 0.9 * sum(&report.stdout, "overhead", &[]),
                "{}",
                report.stdout
            );
        }
        let wakers = scratch.stdout(&format!("{TABLE} --no-children --comms echo -s waker"));
        assert!(sum(&wakers, "samples", &[("waker", "app")]) > 0.0, "{options}: {wakers}");
        sizes.push(scratch.read("perf.data").len());
    }
    assert!(sizes[0] < sizes[1] / 3, "{sizes:?}");
}

#[test]
#[ignore = "needs the right to record, and to debug one's own processes"]
fn threads_that_were_stuck_before_the_recording_show_where() {
    let source = "#include <alloca.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        #define APART __attribute__((noipa))
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        APART void take_lock(void) { pthread_mutex_lock(&lock); __asm__(\"\"); }
        APART void *worker(void *none) { take_lock(); return 0; }
        APART void hold_lock(int bytes) { memset(alloca(bytes), 0, bytes); pause(); __asm__(\"\"); }
        int main(void) {
            pthread_t other;
            pthread_mutex_lock(&lock), pthread_create(&other, 0, worker, 0);
            puts(\"ready\"), fflush(stdout), hold_lock(500);
        }";
    for flags in ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"] {
        let scratch = with_program(source, &format!("{flags} -pthread"));
        let script = "mkfifo ready; ./app > ready & read < ready; trap 'kill $!' EXIT
            while grep -qv ') S' /proc/$!/task/*/stat; do sleep 0.01; done
            perf-capture --wall -p $! -- sleep 0.3 | perf-hists report --wall --format folded";
        let stacks = scratch.stdout(script);
        for path in [";main;hold_lock;", ";worker;take_lock;"] {
            let time = stacks
                .lines()
                .find(|line| line.contains(path))
                .and_then(|line| line.rsplit(' ').next());
            assert!(
                time.is_some_and(|time| time.parse::<f64>().unwrap() >= 3e8),
                "{flags}: {stacks}"
            );
        }
    }
}

#[test]
#[ignore = "needs the right to record"]
fn threads_that_switch_while_we_attach_get_no_time_from_before_the_recording() {
    let source = "#include <pthread.h>
        #include <stdio.h>
        #include <unistd.h>
        void *doze(void *none) { for (;;) usleep(2000); }
        int main(void) {
            pthread_t other;
            for (int i = 0; i < 100; i++) pthread_create(&other, 0, doze, 0);
            puts(\"ready\"), fflush(stdout), pause();
        }";
    let scratch = with_program(source, "-O1 -pthread");
    let started = std::time::Instant::now();
    let script = "mkfifo ready; ./app > ready & read < ready; trap 'kill $!' EXIT
        for _ in 1 2 3; do perf-hists record --wall -p $! -- sleep 0.1 || exit; done";
    scratch.run(script).succeeds();
    let most = 101.0 * started.elapsed().as_nanos() as f64;
    let table = scratch.stdout(&format!("{TABLE} --no-children -s state"));
    assert!((1.0..most).contains(&sum(&table, "period", &[])), "{table}");
}

#[test]
#[ignore = "needs root"]
fn every_system_call_is_timed() {
    let source = "#include <unistd.h>\nint main(void) { for (int i = 0; i < 200; i++) getppid(); }";
    let scratch = with_program(source, "-O1");
    let table = scratch.stdout(
        "perf-capture --spans ./app | perf-hists report --spans --no-children --format csv",
    );
    assert_eq!(sum(&table, "samples", &[("span", "getppid")]), 200.0, "{table}");
}
