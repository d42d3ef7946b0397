//! The summary of what a profile leaves out, and `--strict`.

use hists_tests::recording::PID;
use hists_tests::{Mapping, Recording, Sample};

use crate::ingested::{INGEST, saved};

/// So many samples, with nothing wrong.
fn sound(samples: usize) -> Recording {
    Recording::of_stacks(&vec![("main", 1); samples])
}

/// Asserts the one line that ingest has to say, and whether `--strict` minds.
#[track_caller]
fn assert_noted(recording: &Recording, said: &str, is_severe: bool) {
    let scratch = saved(recording);
    let lenient = scratch.run(&format!("{INGEST} perf.data")).succeeds().says(said);
    assert_eq!(lenient.stderr.lines().count(), 1, "{}", lenient.stderr);
    let strict = scratch.run(&format!("{INGEST} --strict perf.data"));
    assert!(strict.exits(if is_severe { 3 } else { 0 }).bytes == lenient.bytes);
    scratch.write("saved", lenient.bytes);
    let header = scratch.stdout("perf-collapse saved | perf-sort | perf-render --header");
    assert!(header.contains(said), "{header}");
}

#[test]
fn a_sound_recording_passes_in_silence() {
    let outcome = saved(&sound(3)).run(&format!("{INGEST} --strict perf.data")).succeeds();
    assert_eq!(outcome.stderr, "");
}

#[test]
fn missing_names_come_with_their_share_cause_and_remedy() {
    for (unnamed, is_severe) in [(9, false), (10, true)] {
        let mut recording = sound(100 - unnamed);
        recording.map(Mapping::new(PID, 0x1000, 0x1000, "/lib/gone.so"));
        for _ in 0..unnamed {
            recording.sample(Sample::in_stack(&[0x1000]));
        }
        let said = format!(
            "{unnamed}.0% of the samples have no name in /lib/gone.so: the file is missing; give"
        );
        assert_noted(&recording, &said, is_severe);
    }
}

#[test]
fn a_changed_binary_is_named() {
    let mut recording = sound(99);
    recording.named("libz.so`inflate", |sample| sample).build_id("/bin/libz.so", &[7; 20]);
    assert_noted(&recording, "/bin/libz.so: the file has changed", true);
}

#[test]
fn lost_samples_are_counted_once() {
    assert_noted(sound(200).lost_samples(1), "lost 1 sample (0.5%)", false);
    assert_noted(sound(98).lost_records(2).lost_samples(2), "lost 2 samples (2.0%)", true);
}

#[test]
fn a_tiny_share_does_not_read_as_none() {
    assert_noted(sound(3000).lost_samples(1), "lost 1 sample (under 0.1%)", false);
    let mut recording = sound(3000);
    recording.named("libz.so`inflate", |sample| sample).build_id("/bin/libz.so", &[7; 20]);
    assert_noted(&recording, "under 0.1% of the samples have no name in /bin/libz.so", false);
}

#[test]
fn hidden_kernel_addresses_are_explained() {
    let mut recording = sound(1);
    recording.sample(Sample::in_stack(&[0xffff_ffff_8100_0000]));
    assert_noted(&recording, "kptr_restrict", true);
}

#[test]
fn stacks_at_the_kernels_limit_count_as_cut() {
    let mut recording = sound(3);
    recording.named(&["f"; 127].join(";"), |sample| sample);
    assert_noted(&recording, "25.0% of the stacks were cut at the kernel's limit of 127", true);
}

#[test]
fn trace_data_is_said_to_be_left_out() {
    assert_noted(sound(1).auxtrace(&[0; 64]), "skipped 64 bytes of hardware trace", true);
}

#[test]
fn a_recording_without_samples_is_not_to_be_trusted() {
    assert_noted(&sound(0), "the recording has no samples", true);
}
