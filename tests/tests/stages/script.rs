//! The text of `perf script`.

use hists_tests::recording::abi::sample;
use hists_tests::recording::{Compression, Fields, PID};
use hists_tests::{Event, Recording, Sample, Scratch};

use crate::front::NAMES;
use crate::ingested::saved;

/// Three samples of two threads, which are not in time order in the file.
pub fn three_samples() -> Recording {
    let event = Event::new("cpu-clock").with_call_chains().with(sample::CPU);
    let mut recording = Recording::new([event]);
    recording.hostname("web1").at(1).comm(PID, PID, "app").at(1).comm(PID, PID + 1, "pool 1");
    for frame in ["main", "libc.so`memcpy", "kernel`send"] {
        recording.at(1).function(PID, frame);
    }
    for (time, tid, cpu, stack) in [
        (2_000_000_500, PID, 0, "main;libc.so`memcpy"),
        (3_500_000_000, PID, 0, "main"),
        (2_250_000_000, PID + 1, 1, "main;kernel`send"),
    ] {
        recording.at(time).named(stack, |it| it.thread(PID, tid).cpu(cpu).period(250));
    }
    recording
}

#[track_caller]
fn lines(scratch: &Scratch, options: &str) -> Vec<String> {
    let text = scratch.stdout(&format!("perf-hists script {NAMES} {options}"));
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn it_is_perfs_text_in_time_order_and_that_of_its_pipeline() {
    let (scratch, other) = (saved(&three_samples()), PID + 1);
    let text = scratch.stdout(&format!("perf-hists script {NAMES}"));
    let main = "\t         1001000 main+0x0 (/bin/app)\n\n";
    let expected = [
        &format!("app {PID:7} [000]     2.000000:        250 cpu-clock: \n"),
        "\t         2001000 memcpy+0x0 (/bin/libc.so)\n",
        main,
        &format!("pool 1 {other:7} [001]     2.250000:        250 cpu-clock: \n"),
        "\tffffffff81001000 send+0x0 ([kernel.kallsyms])\n",
        main,
        &format!("app {PID:7} [000]     3.500000:        250 cpu-clock: \n"),
        main,
    ];
    assert_eq!(text, expected.concat());
    assert_eq!(
        scratch.stdout(&scratch.stdout(&format!("perf-hists script {NAMES} --pipeline"))),
        text
    );
    let unordered = format!("perf-ingest {NAMES} perf.data | perf-render --format script");
    scratch.run(&unordered).succeeds().says("add --time-order");
}

#[test]
fn fields_and_times_are_chosen_as_in_perf() {
    let scratch = saved(&three_samples());
    for (options, first) in [
        ("-G -F ip,sym", "2001000 memcpy".to_owned()),
        (
            "-G -F +pid -F -period,-dso --ns",
            format!("app {PID}/{PID} [000] 2.000000500: cpu-clock: 2001000 memcpy+0x0"),
        ),
        ("-G -F sw:misc,ip,dsoff -F hw:comm", "U 2001000 (/bin/libc.so+0x1000)".to_owned()),
    ] {
        assert_eq!(lines(&scratch, options)[0], first, "{options}");
    }
    assert_eq!(lines(&scratch, "-F time --reltime"), ["0.000000:", "0.249999:", "1.499999:"]);
    assert_eq!(lines(&scratch, "-F time --deltatime"), ["0.000000:", "0.249999:", "1.250000:"]);
    assert!(lines(&scratch, "--header").contains(&"# hostname : web1".to_owned()));
    scratch.run("perf-hists script -F insn").exits(2).says("`insn` is not supported");
    scratch.run("perf-hists script -F +smy").exits(2).says("`smy` is neither a field");
}

#[test]
fn the_filters_choose_samples() {
    let scratch = saved(&three_samples());
    let other_thread = format!("--tid {}", PID + 1);
    for (filter, symbols) in [
        ("-c 'pool 1'", "send"),
        (&other_thread, "send"),
        ("--dsos /bin/libc.so,app", "memcpy main"),
        ("-S main", "main"),
        ("-C 0", "memcpy main"),
        ("--time 2.1,", "send main"),
        ("--time +1,", "main"),
        ("--focus '^main$' --ignore kernel", "memcpy main"),
        ("--where event=cpu-clock --where cpu=1", "send"),
    ] {
        let found = lines(&scratch, &format!("-G -F ip,sym {filter}"));
        let found = Vec::from_iter(found.iter().filter_map(|line| line.split(' ').nth(1)));
        assert_eq!(found.join(" "), symbols, "{filter}");
    }
    scratch.run("perf-hists script -c nobody").succeeds().says("matches nothing for `nobody`");
    scratch.run("perf-hists script --where taem=a").exits(2).says("unknown key `taem`");
}

#[test]
fn a_tracepoint_prints_its_payload_and_is_filtered_by_it() {
    let event =
        Event::tracepoint("demo:write", &[("int size", 4, true)], r#""size=%d", REC->size"#);
    let mut recording = Recording::new([event]);
    recording.comm(PID, PID, "app");
    for size in [7, 300] {
        let raw = recording.payload(Fields::new().i32(size));
        recording.named("main", |it| Sample { raw, ..it });
    }
    let scratch = saved(&recording);
    assert_eq!(
        lines(&scratch, "-F -time,-tid,-cpu"),
        ["app demo:write: size=7", "app demo:write: size=300"]
    );
    assert_eq!(lines(&scratch, "-F comm,size --where 'size>100'"), ["app size=300"]);
    assert_eq!(lines(&scratch, "-F trace --where size=7"), ["size=7"]);
}

#[test]
fn every_form_of_a_recording_comes_out_in_time_order() {
    let mut recording = Recording::new([Event::new("cycles")]);
    recording.at(1).comm(PID, PID, "app");
    for round in 0..40 {
        for processor in 0..3 {
            recording.part(processor as usize);
            for step in 0..50 {
                recording
                    .at(1000 * (1 + 150 * round + 3 * step + processor))
                    .sample(Sample::at(16));
            }
        }
        recording.round();
    }
    let expected: Vec<_> = (1..=6000).map(|time| format!("0.{time:06}:")).collect();
    let scratch = saved(&recording);
    scratch.write("piped", recording.pipe()).write_all("folder", recording.directory());
    recording.compression = Some(Compression::Padded);
    scratch.write("packed", recording.file()).write_all("packed-folder", recording.directory());
    for input in ["perf.data", "<(cat piped)", "folder", "packed", "packed-folder"] {
        let found = lines(&scratch, &format!("-F time --batch-bytes 2000 -i {input}"));
        assert!(found == expected, "{input}");
    }
}

#[test]
fn names_stay_text_and_merged_rows_are_pointed_out() {
    let scratch = Scratch::new();
    scratch.write("stacks", "main;a\x1b[2Jb 3\n");
    let outcome =
        scratch.run("perf-hists script -i stacks").succeeds().says("a line may stand for many");
    assert!(outcome.stdout.contains(r"a\u{1b}[2Jb"), "{}", outcome.stdout);
}

#[test]
#[ignore = "needs perf, and the right to record"]
fn perf_prints_the_same_of_a_fresh_recording() {
    let scratch = Scratch::new();
    scratch
        .stdout("perf record -qN -e cpu-clock:u -F 999 -o perf.data \"$EXAMPLES/demo/wordcount\"");
    let words = |text: String| Vec::from_iter(text.split_whitespace().map(String::from));
    let (ours, theirs) =
        (words(scratch.stdout("perf-hists script")), words(scratch.stdout("perf script")));
    assert!(ours.len() > 1000 && ours == theirs);
}
