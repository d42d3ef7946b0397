//! A shrunk recording has call chains in place of copies of the stack, and gives the same reports.

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

use hists_tests::recording::abi::{context, sample};
use hists_tests::recording::{ByteOrder, Compression, PID};
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::ingested::{INGEST, fields_of, saved};
use crate::programs::*;
use crate::support::sampled::{HOST, Sampled};

/// The rows of `input`, and then its trust summary.
fn rows_and_notes(scratch: &Scratch, input: &str) -> String {
    let script =
        format!("{INGEST} --json --srcline {input} 2> said | grep '\"row\"'; cut -d: -f3- said");
    scratch.stdout(&script)
}

#[test]
fn inlined_frames_signal_frames_and_the_causes_of_cuts_survive() {
    let source = r#"
        FUNCTION(leaf, SAMPLE())
        static inline __attribute__((always_inline)) void inlined(void) { leaf(); sink++; }
        FUNCTION(large, volatile char room[16384]; room[0] = 1; leaf())
        void handler(int signal) { leaf(); _Exit((save_maps(), 0)); }
        __attribute__((noinline)) void faults(volatile int *nowhere) { *nowhere = 0; }
        int *volatile nowhere;
        int main(void) {
            volatile char secret[] = "hunter2 hunter2 hunter2";
            inlined(); large(); signal(SIGSEGV, handler); faults(nowhere);
            return secret[0];
        }"#;
    let Sampled(scratch) = Sampled::new(HOST, source, "-g -DCOPIED=8192");
    scratch.run("perf-hists shrink -o small.data").succeeds().says("small.data has 3 samples");
    let read = |input| {
        let outcome = scratch.run(&format!("perf-ingest --json --srcline < {input}")).succeeds();
        let rows = outcome.stdout.lines().filter(|line| line.contains("\"row\""));
        (Vec::from_iter(rows).join("\n"), outcome.stderr)
    };
    let (rows, notes) = read("small.data");
    assert!(fields_of(&rows, "stack")[0].ends_with(";main;inlined;leaf"), "{rows}");
    assert!(notes.contains("where the recorded copy of the stack ends"), "{notes}");
    assert_eq!((rows, notes), read("perf.data"));
    scratch
        .run("perf-hists archive --source -o case.tar && tar xf case.tar -O perf.data > packed")
        .succeeds();
    assert_eq!(read("case.tar"), read("perf.data"));
    let has_secret = |file| scratch.read(file).windows(7).any(|text| text == b"hunter2");
    assert_eq!(["perf.data", "small.data", "packed"].map(has_secret), [true, false, false]);
    assert_eq!(scratch.stdout("stat -c %a small.data"), "600\n");
}

/// Samples with fields on both sides of their stack copies, among other records.
fn with_many_kinds_of_record() -> Recording {
    let copies = Event::new("cycles").with_user_stacks(HOST.registers);
    let fields = sample::IDENTIFIER | sample::RAW | sample::WEIGHT;
    let chains = Event::new("faults").with_call_chains().with(sample::IDENTIFIER);
    let mut recording = Recording::new([copies.with(fields), chains]);
    recording.arch(HOST.arch).hostname("vault-7");
    let [hot, schedule] = ["jit`hot", "kernel`schedule"].map(|name| recording.function(PID, name));
    for weight in 1..40 {
        let registers = vec![hot; HOST.registers.count_ones() as usize];
        let (chain, raw, stack) = (vec![context::KERNEL, schedule], vec![7; 4], vec![0; 4096]);
        recording.sample(Sample { chain, raw, registers, stack, weight, ..Sample::at(hot) });
        recording.named("main;parse", |sample| sample.event(1)).round();
    }
    recording.auxtrace(&[1; 24]).lost_samples(9).named("main;last", |sample| sample.event(1));
    recording
}

#[test]
fn every_form_gives_the_same_rows_once_it_is_shrunk() {
    for (byte_order, compression) in [
        (ByteOrder::Little, None),
        (ByteOrder::Big, None),
        (ByteOrder::Little, Some(Compression::Padded)),
    ] {
        let mut recording = with_many_kinds_of_record();
        (recording.byte_order, recording.compression) = (byte_order, compression);
        let scratch = saved(&recording);
        scratch.write("piped", recording.pipe()).write_all("folder", recording.directory());
        let expected = rows_and_notes(&scratch, "perf.data");
        assert!(expected.contains("schedule") && expected.contains("lost 9"), "{expected}");
        for arguments in [
            "perf.data --shrink small",
            "perf.data --shrink - | cat > small",
            "piped --shrink small",
            "folder --shrink small",
            "--shrink small < <(cat piped)",
            "--shrink - < <(cat piped) | cat > small",
        ] {
            scratch.run(&format!("rm -f small; {INGEST} {arguments}")).succeeds();
            assert_eq!(rows_and_notes(&scratch, "small"), expected, "{arguments}");
            assert!(scratch.read("small").len() < 20_000, "{arguments}");
        }
    }
}

#[test]
fn what_a_damaged_recording_lacks_is_still_told() {
    let scratch = saved(&Recording::of_stacks(&[("main;parse", 30)]));
    scratch.write("cut", Recording::of_stacks(&[("main;parse", 30)]).killed());
    scratch.run(&format!("{INGEST} cut --shrink small")).succeeds().says("unfinished");
    scratch.run(&format!("{INGEST} small --strict > /dev/null")).exits(3).says("unfinished");
}

#[test]
fn lost_switches_are_not_told_as_a_share_of_the_samples() {
    let events = ["cycles", "short-waits"];
    let mut recording = Recording::new(
        events.map(|name| Event::new(name).with_call_chains().with(sample::IDENTIFIER)),
    );
    recording.named("main;parse", |sample| sample).lost_records(500);
    let scratch = saved(&recording);
    scratch.run("perf-hists shrink -o small").succeeds().says("; 500 records were lost");
    scratch.run(&format!("{INGEST} small > /dev/null")).says("lost 500 records while");
}

#[test]
fn no_recording_is_lost_to_a_shrunk_one() {
    let scratch = saved(&Recording::of_stacks(&[("main", 1)]));
    scratch.run("perf-hists shrink -o ./perf.data").exits(2).says("it is an input");
    scratch.run("cp perf.data other; perf-hists shrink -o other").succeeds().says("other.old");
    scratch.run("echo 'main 1' | perf-hists shrink -i - -o perf.data").exits(2);
    scratch.run("perf-hists shrink -o .").exits(2).says("it is a folder");
    scratch.run("cmp perf.data other.old").succeeds();
}

#[test]
fn a_recording_that_is_a_folder_is_moved_aside_but_no_other_folder_is() {
    let recording = Recording::of_stacks(&[("main", 1)]);
    for input in ["perf.data", "< <(cat piped)"] {
        let scratch = saved(&recording);
        scratch.write("piped", recording.pipe()).write_all("out", recording.directory());
        scratch.run(&format!("touch out/notes; {INGEST} --shrink out {input}")).exits(2);
        scratch.run(&format!("rm out/notes; {INGEST} --shrink out {input}")).succeeds();
        assert_eq!(rows_and_notes(&scratch, "out"), rows_and_notes(&scratch, "out.old"));
        scratch.run("test -f out -a -f out.old/data").succeeds();
    }
}

/// `perf-ingest --shrink perf.data`, and the recording that it has been sent so far.
struct LiveShrinker<'a> {
    scratch: &'a Scratch,
    process: Child,
    recording: Recording,
    sent_bytes: usize,
}

impl<'a> LiveShrinker<'a> {
    /// `setup` is shell code that runs first.
    fn start(scratch: &'a Scratch, setup: &str) -> Self {
        let mut command = scratch.command("bash");
        command.args(["-c", &format!("{setup} exec perf-ingest --shrink perf.data 2> said")]);
        let mut recording = Recording::new([Event::new("named-by-a-feature")]);
        recording.hostname(&this_host());
        let process = command.stdin(Stdio::piped()).spawn().unwrap();
        Self { scratch, process, recording, sent_bytes: 0 }
    }

    fn send(&mut self) {
        let bytes = self.recording.pipe();
        // It may have failed already, which its status then tells.
        self.process.stdin.as_ref().unwrap().write_all(&bytes[self.sent_bytes..]).ok();
        self.sent_bytes = bytes.len();
    }

    /// Sends the new records, and waits until the file has so many `samples`.
    fn send_and_wait(&mut self, samples: usize) {
        self.send();
        let count = "perf-ingest --json perf.data | grep -c '\"row\"'";
        while self.scratch.run(count).stdout.trim() != samples.to_string() {
            assert!(self.process.try_wait().unwrap().is_none(), "it has ended");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Ends the input, and returns the exit status.
    fn finish(mut self) -> Option<i32> {
        self.send();
        self.process.wait().unwrap().code()
    }
}

#[test]
fn a_killed_shrinker_leaves_its_samples_with_their_description_and_the_earlier_file() {
    let (scratch, hot) = compiled(WITH_ID);
    scratch.write("perf.data", "earlier");
    let mut live = LiveShrinker::start(&scratch, "");
    for samples in 1..3 {
        add_sample(&mut live.recording, mapping_of(&scratch, "prog"), hot);
        live.send_and_wait(samples);
    }
    live.process.kill().unwrap();
    assert_eq!(live.finish(), None);
    let (functions, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(functions, ["hot", "hot"]);
    assert!(outcome.says("unfinished").stdout.contains("named-by-a-feature"));
    assert_eq!(scratch.read("perf.data.old"), b"earlier");
}

#[test]
fn a_file_that_cannot_grow_stays_whole() {
    let (scratch, hot) = compiled(WITH_ID);
    let mut live = LiveShrinker::start(&scratch, "trap '' XFSZ; ulimit -f 64;");
    add_sample(&mut live.recording, mapping_of(&scratch, "prog"), hot);
    live.send_and_wait(1);
    (0..5000).for_each(|_| _ = live.recording.sample(Sample::at(BASE + hot)));
    assert_eq!(live.finish(), Some(1));
    assert!(scratch.stdout("cat said").contains("it has the recording up to a second ago"));
    let (functions, outcome) = ingested(&scratch, "perf.data");
    assert!(!functions.is_empty() && functions.iter().all(|function| function == "hot"));
    assert!(
        !outcome.stderr.contains("is damaged") && outcome.stdout.contains("named-by-a-feature")
    );
}

#[test]
fn each_build_at_a_path_keeps_its_names_and_its_code() {
    for flags in ["-O1 -g -Wl,--build-id", "-O1 -g -Wl,--build-id=none"] {
        let scratch = Scratch::new();
        let mut live = LiveShrinker::start(&scratch, "");
        for (samples, function) in [(1, "first"), (2, "second")] {
            // The old file keeps its inode in use, as a made-up mapping has no generation.
            scratch.run("! test -e prog || mv prog old").succeeds();
            scratch.compile("prog", &PROGRAM.replace("hot", function), flags);
            let offset = offset_of(&scratch, "objdump", "prog", function);
            add_sample(&mut live.recording, mapping_of(&scratch, "prog"), offset);
            live.send_and_wait(samples);
        }
        assert_eq!(live.finish(), Some(0));
        scratch.run("rm prog old").succeeds();
        let (functions, outcome) = ingested(&scratch, "--strict perf.data");
        assert_eq!(functions, ["first", "second"], "{flags}: {}", outcome.stderr);
        assert!(
            scratch.stdout(&format!("perf-ingest perf.data | {ANNOTATE} first")).contains("ret")
        );
        assert_eq!(scratch.stdout("find .debug ! -type l -perm /077"), "");
    }
}

#[test]
fn a_perf_map_keeps_its_names_once_it_is_deleted_or_replaced() {
    let (scratch, _) = compiled(WITH_ID);
    let running = Running::start(&scratch, "exec ./prog");
    let (pid, path) = (running.pid, format!("/tmp/perf-{}.map", running.pid));
    let mut map = fs::File::create(&path).unwrap();
    writeln!(map, "1000 10 early").unwrap();
    let mut live = LiveShrinker::start(&scratch, "");
    live.recording.map(Mapping::new(pid, 0x1000, 0x1000, "//anon"));
    live.recording.sample(Sample::at(0x1000).thread(pid, pid));
    live.send_and_wait(1);
    fs::remove_file(&path).unwrap();
    writeln!(map, "1010 10 late").unwrap();
    live.recording.sample(Sample::at(0x1010).thread(pid, pid)).exit(pid, pid);
    drop(running);
    assert_eq!(live.finish(), Some(0));
    assert_eq!(ingested(&scratch, "perf.data").0, ["early", "late"]);
    fs::write(&path, "1000 20 of_a_later_process\n").unwrap();
    let functions = ingested(&scratch, "perf.data").0;
    fs::remove_file(&path).unwrap();
    assert_eq!(functions, ["early", "late"]);
}
