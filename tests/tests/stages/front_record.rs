//! `perf-hists record` and `top` run perf. In most tests a script stands in for it.

use hists_tests::{Outcome, Recording, Scratch};

/// Runs a command line with a `perf` that has every right, notes its arguments, and runs `script`.
fn with_perf(scratch: &Scratch, script: &str, line: &str) -> Outcome {
    scratch.write(
        "tools/perf",
        format!("#!/bin/sh\n[ $1 = stat ] || [ \"${{4%=*}} $5\" = '--mmap-pages true' ] && exit\necho \"$*\" >> asked\n{script}\n"),
    );
    scratch.run(&format!("chmod +x tools/perf; PATH=$PWD/tools:$PATH; {line}"))
}

#[test]
fn record_shows_the_command_that_it_runs() {
    let scratch = Scratch::new();
    let line = "perf-hists record -o a.data -F 99 -m 8 -- ./app -F 'a b' --pipeline";
    let words = "record --call-graph=dwarf,65528 -o a.data -F 99 -m 8 -- ./app -F";
    with_perf(&scratch, "", line).succeeds().says(&format!("perf {words} 'a b' --pipeline"));
    assert_eq!(scratch.stdout("cat asked"), format!("{words} a b --pipeline\n"));
    let printed =
        with_perf(&scratch, "exit 9", "perf-hists record -p 12 --pipeline").succeeds().stdout;
    assert!(
        printed.contains(" --freq=") && printed.ends_with("K --output=perf.data -p 12\n"),
        "{printed}"
    );
}

#[test]
fn a_failure_of_perf_is_explained() {
    let scratch = Scratch::new();
    let refusal = "echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255";
    for verb in ["record -- ./app", "top --stdio -p 12"] {
        let line = format!("perf-hists {verb}");
        with_perf(&scratch, refusal, &line)
            .exits(1)
            .says("sudo sysctl kernel.perf_event_paranoid=1");
        with_perf(&scratch, "exit 7", &line).exits(1).says("ended with exit status: 7");
        let without = format!("program=$(which perf-hists); PATH=/nowhere $program {verb}");
        scratch.run(&without).exits(1).says("not on PATH; install linux-perf");
    }
    scratch.run("perf-hists record").exits(2).says("name what to record");
    with_perf(&scratch, "", "perf-hists record --spans -F 99 ./app").exits(2).says("every call");
    let without_tracepoints = "case $* in *raw_syscalls*) exit 129; esac";
    with_perf(&scratch, without_tracepoints, "perf-hists record --spans ./app")
        .exits(1)
        .says("run as root");
}

#[test]
fn top_starts_its_own_recorder() {
    let (scratch, recording) = (Scratch::new(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch.record(&recording).write("piped", recording.pipe());
    let line = "perf-hists top --symfs=. -p 12 -F 99 --call-graph dwarf,4096,none -E 1 -d 60 --no-children";
    let report = with_perf(&scratch, "exec cat piped", line).succeeds().stdout;
    assert!(report.contains("100.00%  app            [.] parse"), "{report}");
    let asked = "record --no-buffering --output=- --pid=12 --freq=99 --call-graph=dwarf,4096";
    assert_eq!(scratch.stdout("cat asked"), format!("{asked}\n"));
    let pipeline = scratch.stdout(&format!("{line} --pipeline"));
    assert!(pipeline.starts_with(&format!("perf {asked} | perf-ingest ")), "{pipeline}");
    assert_eq!(with_perf(&scratch, "exec cat piped", &pipeline).succeeds().stdout, report);
}

#[test]
fn zero_shows_each_tick_by_itself() {
    let header = r#"{"type":"header","version":1,"stage":"raw","live":true}"#;
    let tick = |name| {
        format!("{header}\n{{\"type\":\"row\",\"symbol\":\"{name}\"}}\n{{\"type\":\"tick\"}}\n")
    };
    let scratch = Scratch::new();
    scratch
        .write("ticks", format!("{}{}{header}\n{{\"type\":\"end\"}}\n", tick("old"), tick("new")));
    let text = scratch.stdout("perf-hists top --input ticks -z -q --fields sym");
    assert_eq!(
        Vec::from_iter(text.split_whitespace().filter(|&word| word != "[.]")),
        ["old", "new", "new"]
    );
}

#[test]
#[ignore = "needs perf, and the right to record"]
fn record_gives_whole_stacks_through_large_frames_without_frame_pointers() {
    let source = "volatile long sink;
        __attribute__((noipa)) void leaf(void) { for (long i = 0; i < 300000000; i++) sink += i; }
        __attribute__((noipa)) void roomy(void) {
            volatile char room[40000];
            // The kernel copies a stack only up to its first untouched page.
            for (int i = 0; i < 40000; i += 1000) room[i] = 1;
            leaf();
            sink += room[0];
        }
        int main(void) { roomy(); return 0; }";
    let scratch = Scratch::new();
    scratch.compile("app", source, "-O1 -fomit-frame-pointer");
    scratch.run("perf-hists record -- ./app").succeeds();
    let stacks = scratch.stdout("perf-hists report --strict -S leaf --format folded");
    assert!(stacks.lines().count() == 1 && stacks.contains(";main;roomy;leaf "), "{stacks}");
}

#[test]
fn top_needs_only_one_worker() {
    let (scratch, recording) = (Scratch::new(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch.record(&recording).write("piped", recording.pipe());
    // The recorder ends only once it has seen several reports.
    let recorder = "cat piped; until [ $(grep -c Samples: out) -ge 3 ]; do sleep 0.05; done";
    let top = "RAYON_NUM_THREADS=1 perf-hists top --symfs=. --interval 20ms -p 12 > out";
    with_perf(&scratch, recorder, top).succeeds();
}
