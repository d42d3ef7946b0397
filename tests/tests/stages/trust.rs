//! The summary of what a profile leaves out, and `--strict`.

use hists_tests::recording::Fields;
use hists_tests::recording::PID;
use hists_tests::recording::abi::{misc, record};
use hists_tests::{Event, Mapping, Recording, Sample};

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
fn shares_are_those_of_the_worst_events_cost() {
    let mut recording = Recording::new([Event::new("faults"), Event::new("cycles")]);
    for event in [0; 500].into_iter().chain([1; 70]) {
        recording.named("main", |sample| sample.event(event));
    }
    recording.sample(Sample::at(0x1000).event(1).period(30));
    assert_noted(
        &recording,
        "30.0% of the cycles samples are outside every recorded mapping",
        true,
    );
}

#[test]
fn with_wall_time_a_sample_weighs_the_time_that_it_is_given() {
    const MS: u64 = 1_000_000;
    let (start, switch_out) = (1000 * MS, 1 << 13);
    let clock = Event { period: 100 * MS, ..Event::new("cpu-clock") };
    let switches = Event { kind: 1, config: 3, period: 1, ..Event::new("context-switches") };
    let mut recording = Recording::new(
        [clock, switches]
            .map(|event| Event { flags: event.flags | 1 << 26, ..event }.with_call_chains()),
    );
    let sleep = recording.at(0).function(PID, "sleep");
    let switch = |recording: &mut Recording, time, misc| {
        recording.at(start + time * MS).stamped(14, misc, (PID, PID), Fields::new());
    };
    // One sample without a name has 100 ms. Then 100 waits take 1 ms each, and a last one 200 ms.
    switch(&mut recording, 0, 0);
    recording.at(start + 100 * MS).sample(Sample::in_stack(&[0x1000]).period(100 * MS));
    for time in 100..=200 {
        let (frames, length) = if time == 200 { (127, 200) } else { (1, 1) };
        recording.at(start + time * MS).sample(Sample::in_stack(&vec![sleep; frames]).event(1));
        switch(&mut recording, time, switch_out);
        switch(&mut recording, time + length, 0);
    }
    let outcome = saved(&recording).run(&format!("{INGEST} --wall --strict perf.data")).exits(3);
    outcome
        .says("25.0% of the samples (by time) are outside")
        .says("50.0% of the stacks (by time) were cut");
}

#[test]
fn a_few_samples_that_carry_a_profile_are_pointed_out() {
    const BY_FREQUENCY: u64 = 1 << 10;
    let with_periods = |periods: &[u64]| {
        let event = Event::new("page-faults");
        let mut recording = Recording::new([Event { flags: event.flags | BY_FREQUENCY, ..event }]);
        periods.iter().for_each(|&period| _ = recording.named("main", |it| it.period(period)));
        recording
    };
    let said = "80.0% of page-faults rests on 2 samples, so its shares are mostly chance; \
                count every event, with -c 1";
    assert_noted(&with_periods(&[1, 1, 18, 240, 100, 240]), said, false);
    for even in [&[1; 5][..], &[50; 100]] {
        assert_eq!(saved(&with_periods(even)).run(&format!("{INGEST} perf.data")).stderr, "");
    }
}

#[test]
fn stack_copies_of_a_32_bit_process_count_as_cut() {
    const ABI_32: u64 = 1;
    let mut recording = Recording::new([Event::new("cycles").with_user_stacks(0x1ff)]);
    let ip = recording.function(PID, "main");
    let head = Fields::new().u64s(&[100, ip]).i32(PID).i32(PID).u64s(&[u64::MAX / 2, 0, 1]);
    let registers = Fields::new().u64(ABI_32).u64s(&[0, 0, 0, 0, 0, 0, 0x8000, 0x8000, ip]);
    let fields = head.counted(&[]).and(registers).u64s(&[8, 0, 8]);
    recording.raw(record::SAMPLE, misc::USER, fields);
    assert_noted(&recording, "100.0% of the stacks were cut because only x86-64", true);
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
