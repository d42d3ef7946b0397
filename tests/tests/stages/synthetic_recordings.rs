//! The synthetic recordings are only worth testing with if perf itself reads them as intended.

use hists_tests::recording::abi::{branch, sample};
use hists_tests::recording::{ByteOrder, Compression, PID};
use hists_tests::{Branch, Event, Recording, Sample, Scratch};

/// What `perf script` prints of `perf.data`, with single spaces. `$PERF` picks the perf.
fn perf_script(scratch: &Scratch, fields: &str) -> String {
    let options = "-i perf.data --symfs=. --kallsyms=kallsyms";
    let text =
        scratch.stdout(&format!("touch kallsyms; ${{PERF:-perf}} script {options} -F {fields}"));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn recording_of(events: impl IntoIterator<Item = Event>) -> Recording {
    let mut recording = Recording::new(events);
    recording.attribute_size = 128; // perf refuses attributes that are newer than itself
    recording.comm(PID, PID, "app");
    recording
}

#[test]
#[ignore = "needs perf"]
fn perf_reads_every_form() {
    let mut recording = recording_of([Event::new("cycles").with_call_chains()]);
    recording.named("main;libc.so`read;kernel`schedule", |sample| sample.period(30));
    recording.fork((PID, PID), (PID, 8)).part(0).comm(PID, 8, "worker");
    recording.cgroup(1, "/a").lost_samples(2).ksymbol(0xffff_ffff_c000_0000, 64, "bpf_prog_1");
    recording.part(1).named("main;parse", |sample| sample.thread(PID, 8).period(5)).exit(PID, 8);
    let check = |form: &str, write: &dyn Fn(&Scratch) -> &Scratch| {
        let scratch = Scratch::new();
        write(scratch.write_all(".", recording.symbol_files()));
        let expected = "app 30 cycles: ffffffff81001000 schedule 1000 read 1000 main \
                        worker 5 cycles: 1040 parse 1000 main";
        assert_eq!(perf_script(&scratch, "comm,period,event,ip,sym"), expected, "{form}");
    };
    let mut swapped = recording.clone();
    swapped.byte_order = ByteOrder::Big;
    let mut packed = recording.clone();
    packed.compression = Some(Compression::Unpadded);
    check("file", &|scratch| scratch.write("perf.data", recording.file()));
    check("pipe", &|scratch| scratch.write("perf.data", recording.pipe()));
    check("directory", &|scratch| scratch.write_all("perf.data", recording.directory()));
    check("big-endian", &|scratch| scratch.write("perf.data", swapped.file()));
    check("zstd", &|scratch| scratch.write("perf.data", packed.file()));
}

#[test]
#[ignore = "needs perf"]
fn perf_reads_group_counts() {
    let mut recording =
        recording_of(["cycles", "instructions"].map(|name| Event::new(name).with_group_counts()));
    recording.group("{anon_group}", 0..2);
    recording.named("f", |sample| Sample { counts: vec![10, 7], ..sample });
    recording.named("g", |sample| Sample { counts: vec![30, 8], ..sample });
    assert_eq!(
        perf_script(Scratch::new().record(&recording), "period,event"),
        "10 cycles: 7 instructions: 20 cycles: 1 instructions:"
    );
}

#[test]
#[ignore = "needs perf"]
fn perf_reads_the_fields_that_follow_those_of_varying_size() {
    let event = Event::new("cycles").with_branches(branch::ANY | branch::HW_INDEX);
    let event = event.with_user_stacks(0b11).without(sample::CALLCHAIN);
    let mut recording = recording_of([event.with(sample::RAW | sample::WEIGHT | sample::ADDR)]);
    recording.named("f", |sample| Sample {
        raw: vec![1; 9],
        branches: vec![Branch::new(0x10, 0x20, 7)],
        registers: vec![1, 2],
        stack: vec![0; 20],
        weight: 99,
        ..sample
    });
    let text = perf_script(Scratch::new().record(&recording), "weight,brstack,uregs");
    assert!(text.starts_with("99 ABI:2 AX:0x1 BX:0x2 0x10/0x20/P/-/-/7"), "{text}");
}
