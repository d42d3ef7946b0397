//! `perf-capture` on real programs whose answers are known, also for a user who is not root.

use hists_tests::Scratch;

use crate::captured::{AS_NOBODY, NESTED, sum, with_program};

const TABLE: &str = "perf-hists report --no-children --format csv";

#[test]
#[ignore = "needs the right to record"]
fn an_ordinary_user_gets_whole_stacks_through_a_plain_pipeline() {
    let scratch = with_program(NESTED, "-O1 -g -fomit-frame-pointer");
    for options in ["", "-c 500000 -e task-clock", "--call-graph dwarf,4096 -F 499"] {
        let stages = "perf-ingest | perf-collapse | perf-sort | perf-render --format folded";
        let stacks =
            scratch.stdout(&format!("{AS_NOBODY}; capture {options} ./app 100 | {stages}"));
        assert!(stacks.contains("_start;") && stacks.contains(";main;middle;leaf "), "{stacks}");
    }
}

#[test]
#[ignore = "needs perf, and root"]
fn perf_reads_the_same_samples_and_payloads() {
    let scratch = with_program(NESTED, "-O1 -fno-omit-frame-pointer");
    let events = "-e cpu-clock,page-faults -e 'syscalls:sys_enter_exit_gr*'";
    scratch.run(&format!("perf-capture --call-graph fp {events} -o piped ./app 100")).succeeds();
    let script = |reader: &str| {
        let text =
            scratch.stdout(&format!("{reader} script -i - -G -F comm,tid,time,event < piped"));
        let mut lines = Vec::from_iter(text.lines().map(|line| line.replace(' ', "")));
        lines.sort();
        lines
    };
    assert_eq!(script("perf"), script("perf-hists"));
    let text = scratch.stdout("perf script -i - -F event,trace,ip,sym < piped 2>&1");
    assert!(!text.contains("Error"), "{text}");
    assert!(text.contains("error_code: 0x00000000") && text.contains(" leaf\n"), "{text}");
}

#[test]
#[ignore = "needs root, and unshare"]
fn root_records_tracepoints_where_tracefs_is_not_mounted_and_leaves_no_mount() {
    let scratch = with_program(NESTED, "-O1");
    let inside = "umount -al -t debugfs,tracefs; \
                  perf-capture -e syscalls:sys_enter_exit_group -o piped ./app 1; cat /proc/mounts";
    let mounts = scratch.stdout(&format!("unshare -m sh -ec '{inside}'"));
    assert!(!mounts.contains("tracefs"), "{mounts}");
    let events = scratch.stdout("perf-hists script -i piped -G -F event");
    assert_eq!(events.trim(), "syscalls:sys_enter_exit_group:");
}

#[test]
#[ignore = "needs the right to record"]
fn attaching_finds_the_threads_and_children_that_were_there() {
    let source = "#include <pthread.h>
        #include <stdio.h>
        #include <time.h>
        #include <unistd.h>
        volatile long sink;
        static long ran(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec * 1000 + t.tv_nsec / 1000000; }
        #define SPIN(name) __attribute__((noipa)) void *name(void *go) { \
            while (access(go, F_OK)) usleep(1000); \
            for (long end = ran() + 100; ran() < end;) for (int i = 0; i < 99999; i++) sink++; return 0; }
        SPIN(in_child) SPIN(in_thread) SPIN(in_late_thread)
        int main(void) {
            pthread_t early, late;
            if (!fork()) return !!in_child(\"go\");
            pthread_create(&early, 0, in_thread, \"go\");
            puts(\"ready\"), fflush(stdout);
            pthread_join(early, 0);
            pthread_create(&late, 0, in_late_thread, \"go\"), pthread_join(late, 0);
        }";
    let scratch = with_program(source, "-O1 -pthread");
    // The header comes once the events are enabled, and the recording ends with the last process.
    let script = "mkfifo ready; ./app > ready & read < ready
        perf-capture -p $! | { dd bs=1 count=1 status=none; touch go; cat; } > piped";
    scratch.run(script).succeeds();
    let table = scratch.stdout(&format!("{TABLE} -i piped -s sym,cmdline"));
    for function in ["in_child", "in_thread", "in_late_thread"] {
        assert!(
            sum(&table, "samples", &[("symbol", function), ("cmdline", "./app")]) > 30.0,
            "{table}"
        );
    }
}

#[test]
#[ignore = "needs the right to record"]
fn processes_keep_their_command_lines_and_parents_which_no_page_shows_unasked() {
    let scratch = with_program(NESTED, "-O1");
    scratch.write("run", "echo $$ > pid; ./app 150 'top secret'; (exec ./app 140); exec ./app 130");
    scratch.run("perf-capture --wall sh run | perf-ingest --shrink perf.data").succeeds();
    let shell = scratch.stdout("cat pid");
    for mode in ["", "--wall"] {
        let table = scratch.stdout(&format!("{TABLE} {mode} -s cmdline,ppid"));
        let samples = |values: &[_]| sum(&table, "samples", values);
        for line in ["./app 150 'top secret'", "./app 140"] {
            assert!(samples(&[("cmdline", line), ("ppid", shell.trim())]) > 30.0, "{table}");
        }
        assert!(samples(&[("cmdline", "./app 130")]) > 30.0, "{table}");
        assert_eq!(samples(&[("cmdline", "./app 130"), ("ppid", shell.trim())]), 0.0);
    }
    let sent = "perf-ingest perf.data; perf-hists report --format json; perf-hists script
        perf-hists archive -o packed.tar && cat packed.tar";
    assert!(!scratch.stdout(sent).contains("top secret"));
}

#[test]
#[ignore = "needs the right to record"]
fn time_in_the_kernel_counts_for_an_ordinary_user_too() {
    let source = "#include <fcntl.h>
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        char bytes[1 << 20];
        int main(int count, char **words) {
            for (int zeros = open(\"/dev/zero\", O_RDONLY); clock() < 1000 * atoi(words[1]);)
                if (read(zeros, bytes, sizeof bytes) < 0) return 1;
        }";
    let scratch = with_program(NESTED, "-O1");
    scratch.compile("long", source, "-O1");
    scratch.write(
        "run",
        "./app 300; ./long 600; cp long short; for i in $(seq 20); do ./short 15; done",
    );
    let table = scratch.stdout(&format!("{AS_NOBODY}; capture sh run | {TABLE} -s comm,dso"));
    let milliseconds = |values: &[_]| sum(&table, "period", values) / 1e6;
    for (program, expected) in [("app", 300.0), ("long", 600.0), ("short", 300.0)] {
        let share = milliseconds(&[("comm", program)]) / expected;
        assert!((0.6..1.6).contains(&share), "{program}: {table}");
    }
    assert!(milliseconds(&[("comm", "app"), ("dso", "[kernel]")]) < 90.0, "{table}");
}

#[test]
#[ignore = "needs the right to record"]
fn it_ends_as_its_command_did_and_explains_what_it_cannot_do() {
    let scratch = Scratch::new();
    let run = |arguments: &str| scratch.run(&format!("perf-capture {arguments} > piped"));
    run("sh -c 'echo hello; exit 7'").exits(7).says("hello");
    scratch.run("perf-ingest piped > /dev/null").succeeds();
    run("./nonesuch").exits(1).says("cannot run ./nonesuch");
    run("-p 99999999").exits(1).says("there is no process or thread 99999999");
    run("-e cpu/event=1/ true").exits(2).says("`perf record -o -` can take");
    run("").exits(2).says("name what to record");
    run("sh -c 'kill $PPID; exec sleep 290'").exits(143);
}

#[test]
#[ignore = "needs root, to become another user"]
fn buffers_fit_the_lock_limit_and_refusals_are_explained() {
    let scratch = with_program(NESTED, "-O1");
    let run = |arguments: &str| {
        scratch.run(&format!("{AS_NOBODY}; ulimit -l 1024; capture {arguments} > piped"))
    };
    run("-m 1G true").exits(1).says("raise `ulimit -l`");
    run("-p $$").exits(1).says("it is another user's");
    run("--wall ./app 100").succeeds();
    assert!(
        sum(&scratch.stdout(&format!("{TABLE} -i piped")), "samples", &[("symbol", "leaf")]) > 0.0
    );
}

#[test]
#[ignore = "needs the right to record"]
fn lost_records_are_counted() {
    let source = "#include <signal.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {
            char *pages = mmap(0, 20000 << 12, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(pages, 20000 << 12, MADV_NOHUGEPAGE);
            kill(getppid(), SIGSTOP);
            for (int i = 0; i < 20000; i++) pages[i << 12] = 1;
            kill(getppid(), SIGCONT);
        }";
    let scratch = with_program(source, "-O1");
    let said = scratch.run("perf-capture -m 1 -e page-faults:u -o piped ./app").succeeds().stderr;
    let lost: f64 = said.split(' ').nth(2).and_then(|word| word.parse().ok()).expect(&said);
    let report = scratch.run(&format!("{TABLE} -i piped")).succeeds().says("lost");
    let all = lost + sum(&report.stdout, "samples", &[]);
    assert!((20000.0..21000.0).contains(&all), "{all}");
}
