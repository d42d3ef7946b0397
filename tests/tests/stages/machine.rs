//! A sample gets the name and the mappings that its thread had at its time.

use hists_tests::recording::abi::{flag, misc, sample};
use hists_tests::{Event, Mapping, Recording, Sample};

use crate::ingested::samples;

const KERNEL: u64 = 0xffff_ffff_8100_0000;
const MODULES: u64 = 0xffff_ffff_c000_0000;

fn at(address: u64, pid: i32, tid: i32) -> Sample {
    Sample::at(address).thread(pid, tid)
}

fn file(pid: i32, start: u64, size: u64, name: &str) -> Mapping {
    Mapping::new(pid, start, size, &format!("/lib/{name}"))
}

#[test]
fn a_child_inherits_what_its_parent_had_at_the_fork() {
    let mut recording = Recording::default();
    recording.comm(1, 1, "sh").map(file(1, 0x1000, 0x1000, "sh")).fork((1, 1), (2, 2));
    recording.comm(1, 1, "renamed").map(file(1, 0x1000, 0x1000, "later"));
    recording.sample(at(0x1000, 2, 2)).sample(at(0x1000, 1, 1));
    recording.exec(2, "cc").map(file(2, 0x1000, 0x1000, "cc")).sample(at(0x1000, 2, 2));
    assert_eq!(samples(&recording, "comm,dso"), ["sh sh", "renamed later", "cc cc"]);
}

#[test]
fn a_process_older_than_the_recording_inherits_no_mappings() {
    let mut recording = Recording::default();
    recording.comm(1, 1, "sh").map(file(1, 0x1000, 0x1000, "sh")).synthesized_fork((1, 1), (2, 2));
    recording.comm(2, 2, "cc").sample(at(0x1000, 2, 2));
    assert_eq!(samples(&recording, "comm,dso"), ["cc ?"]);
}

#[test]
fn threads_share_their_processs_mappings() {
    let mut recording = Recording::default();
    recording.comm(1, 1, "app").fork((1, 1), (1, 2)).map(file(1, 0x1000, 0x1000, "plugin"));
    recording.exit(1, 1).sample(at(0x1000, 1, 2));
    assert_eq!(samples(&recording, "comm,dso"), ["app plugin"]);
}

#[test]
fn a_reused_id_starts_afresh() {
    let mut recording = Recording::default();
    recording.comm(1, 1, "init").comm(2, 2, "old").map(file(2, 0x1000, 0x1000, "old"));
    recording.sample(at(0x1000, 2, 2)).exit(2, 2).fork((1, 1), (2, 2)).sample(at(0x1000, 2, 2));
    assert_eq!(samples(&recording, "comm,dso"), ["old old", "init ?"]);
}

#[test]
fn a_mapping_cuts_a_hole_in_what_it_overlaps() {
    let mut recording = Recording::default();
    recording.map(file(1, 0x1000, 0x3000, "outer").offset(0x100));
    recording.map(file(1, 0x2000, 0x1000, "inner"));
    for address in [0x1fff, 0x2001, 0x3000] {
        recording.sample(at(address, 1, 1));
    }
    assert_eq!(samples(&recording, "dso,address"), ["outer 0x10ff", "inner 0x1", "outer 0x2100"]);
}

#[test]
fn time_decides_and_not_the_order_in_the_file() {
    let mut recording = Recording::default();
    recording.at(40).sample(at(0x1000, 1, 1)).round();
    recording.at(30).map(file(1, 0x1000, 0x1000, "second")).at(30).comm(1, 1, "after");
    recording.at(20).sample(at(0x1000, 1, 1));
    recording.at(10).map(file(1, 0x1000, 0x1000, "first")).at(10).comm(1, 1, "before");
    assert_eq!(samples(&recording, "comm,dso"), ["after second", "before first"]);
}

#[test]
fn without_times_the_order_in_the_file_decides() {
    let event = Event::new("cycles").without(sample::TIME);
    let flags = event.flags & !flag::SAMPLE_ID_ALL;
    let mut recording = Recording::new([Event { flags, ..event }]);
    for name in ["first", "second"] {
        recording.map(file(1, 0x1000, 0x1000, name)).sample(at(0x1000, 1, 1));
    }
    assert_eq!(samples(&recording, "dso"), ["first", "second"]);
}

#[test]
fn threads_without_a_name_are_called_as_in_perf() {
    let mut recording = Recording::default();
    recording.sample(at(0x1000, 0, 0)).sample(at(0x1000, 5, 6));
    assert_eq!(samples(&recording, "comm"), ["swapper", ":6"]);
}

#[test]
fn the_kernel_has_modules_and_programs_that_come_and_go() {
    let mut recording = Recording::default();
    recording.map(Mapping::kernel(KERNEL, 0x1000));
    recording.map(Mapping::module(MODULES, 0x1000, "/lib/modules/6.1/snd-pcm.ko.xz"));
    let program = MODULES + 0x2000;
    recording.sample(at(KERNEL, 1, 1)).sample(at(MODULES, 1, 1));
    recording.ksymbol(program, 64, "bpf_prog_f").sample(at(program + 8, 1, 1));
    recording.remove_ksymbol(program, 64, "bpf_prog_f").sample(at(program + 8, 1, 1));
    assert_eq!(
        samples(&recording, "dso,symbol"),
        ["[kernel.kallsyms] ?", "[snd_pcm] ?", "bpf_prog_f bpf_prog_f", "? ?"]
    );
}

#[test]
fn a_guests_address_is_not_looked_up_in_the_host() {
    let mut recording = Recording::default();
    recording.named("kernel`schedule", |sample| Sample { mode: misc::GUEST_KERNEL, ..sample });
    assert_eq!(samples(&recording, "privilege,symbol"), ["guest ?"]);
}
