//! `perf-hists record` and `top` run perf for what perf-capture lacks, such as the branch sampling of
//! `-b`. In most tests a script stands in for perf.

use hists_tests::{Event, Outcome, Recording, Sample, Scratch};

/// Runs a command line with a `perf` that has every right, notes its arguments, and runs `script`.
fn with_perf(scratch: &Scratch, script: &str, line: &str) -> Outcome {
    scratch.write(
        "tools/perf",
        format!("#!/bin/sh\n[ $1 = stat ] || [ \"${{4%=*}} $5\" = '--mmap-pages true' ] && exit\necho \"$*\" >> asked\n{script}\n"),
    );
    scratch.run(&format!("chmod +x tools/perf; PATH=$PWD/tools:$PATH; {line}"))
}

#[test]
fn record_says_that_perf_records_and_shrinks_what_it_writes() {
    let (scratch, recording) = (Scratch::new(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch.record(&recording).write("piped", recording.pipe());
    let line = "perf-hists record -b -o a.data -F 99 -m 8 -- echo -F 'a  b' --pipeline";
    let words = "record --call-graph=dwarf,65528 --clockid=monotonic -b -o a.data -F 99 -m 8 --no-buffering --output=- --";
    // As perf does with a pipe, this sends what the command prints to standard error.
    let perf = "cat piped; until [ $1 = -- ]; do shift; done; shift; \"$@\" >&2";
    let outcome = with_perf(&scratch, perf, line).succeeds().says("a.data has 1 sample");
    let said =
        format!("perf-capture lacks -b, so perf records: perf {words} echo -F 'a  b' --pipeline");
    assert_eq!(outcome.says(&said).stdout, "-F a  b --pipeline\n");
    assert_eq!(
        scratch.stdout("perf-hists report --symfs=. -i a.data --format folded"),
        "main;parse 30\n"
    );
    with_perf(&scratch, "cat piped; exit 7", "perf-hists record -b -p 12").exits(7);
    with_perf(&scratch, "exit 9", "perf-hists record -b ./nonesuch")
        .exits(1)
        .says("no such program");
}

#[test]
fn record_prints_its_pipeline() {
    let scratch = Scratch::new();
    let printed = |options| {
        with_perf(&scratch, "exit 9", &format!("perf-hists record {options} --pipeline"))
            .succeeds()
            .stdout
    };
    assert_eq!(
        printed("--wall -gN -o a -p 12"),
        "perf-capture --pid=12 --wall --no-buildid-cache | perf-ingest --shrink=a --no-buildid-cache\n"
    );
    assert!(
        printed("-a")
            .ends_with("K -a --no-buffering --output=- | perf-ingest --shrink=perf.data\n")
    );
    assert!(printed("--switch-output").ends_with("K --switch-output --output=perf.data\n"));
}

#[test]
fn a_file_that_perf_must_write_itself_is_shrunk_afterwards() {
    let mut recording = Recording::new([Event::new("cycles").with_user_stacks(1)]);
    recording.sample(Sample { registers: vec![1], stack: vec![7; 8192], ..Sample::at(1) });
    let scratch = Scratch::new();
    scratch.write("made", recording.file());
    with_perf(&scratch, "cp made perf.data", "perf-hists record --max-size=1G -p 12").succeeds();
    assert!(scratch.read("perf.data").len() < 4096);
    assert_eq!(scratch.stdout("echo perf.*"), "perf.data\n");
}

#[test]
fn a_failure_of_perf_is_explained() {
    let scratch = Scratch::new();
    let refusal = "echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255";
    for verb in ["record -b -p 12", "top -b --stdio -p 12"] {
        let line = format!("perf-hists {verb}");
        with_perf(&scratch, refusal, &line)
            .exits(1)
            .says("sudo sysctl kernel.perf_event_paranoid=1");
        with_perf(&scratch, "exit 7", &line).exits(1).says("ended with exit status: 7");
        let without = format!("program=$(which perf-hists); PATH=/nowhere $program {verb}");
        scratch.run(&without).exits(1).says("perf is not on PATH; install linux-perf");
    }
    scratch.run("perf-hists record").exits(2).says("name what to record");
    with_perf(&scratch, "", "perf-hists record -b --spans -F 99 ./app").exits(2).says("every call");
    let without_tracepoints = "case $* in *raw_syscalls*) exit 129; esac";
    with_perf(&scratch, without_tracepoints, "perf-hists record -b --spans ./app")
        .exits(1)
        .says("run as root");
}

#[test]
fn top_starts_its_own_recorder() {
    let (scratch, recording) = (Scratch::new(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch.record(&recording).write("piped", recording.pipe());
    let line = "perf-hists top -b --symfs=. -p 12 -F 99 --call-graph dwarf,4096,none -E 1 -d 60 --no-children";
    let report = with_perf(&scratch, "exec cat piped", line).succeeds().stdout;
    assert!(report.contains("100.00%  app            [.] parse"), "{report}");
    let asked = scratch.stdout("cat asked");
    let asked = asked.trim_end();
    assert!(
        asked.ends_with(
            "--branch-any --pid=12 --freq=99 --call-graph=dwarf,4096 --no-buffering --output=-"
        ),
        "{asked}"
    );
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
#[ignore = "needs the right to record"]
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
    let top = "RAYON_NUM_THREADS=1 perf-hists top -b --symfs=. --interval 20ms -p 12 > out";
    with_perf(&scratch, recorder, top).succeeds();
}
