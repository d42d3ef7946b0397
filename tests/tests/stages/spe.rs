//! Arm SPE. Where a test does not say otherwise, its values are those that perf 7.3 prints.

use hists_tests::recording::abi::sample;
use hists_tests::recording::spe::{NEOVERSE, Packets};
use hists_tests::recording::{ByteOrder, Compression, Fields, PID};
use hists_tests::{Recording, Scratch};

use crate::generated::columns;

const WORKER: i32 = PID + 1;
/// The ticks at second 2, which is after every mapping.
const LATER: u64 = 1_000_000_000 - 500;

/// A recording of two threads, and an address in their function `work`.
fn program(cores: &[u64], left_out: u64) -> (Recording, u64) {
    let mut recording = Recording::of_spe(cores, left_out);
    recording.comm(PID, PID, "app").comm(PID, WORKER, "worker");
    let work = recording.function(PID, "work");
    (recording, work)
}

fn saved(recording: &Recording) -> Scratch {
    let scratch = Scratch::new();
    scratch.record(recording);
    scratch
}

/// The sorted lines of a report with these options, in the named columns.
#[track_caller]
fn report(scratch: &Scratch, options: &str, names: &str) -> Vec<String> {
    let command = format!("perf-hists report -i perf.data --symfs=. --format csv {options}");
    let mut lines = columns(&scratch.stdout(&command), names);
    lines.sort();
    lines
}

/// The words of each line of `perf-hists script`.
#[track_caller]
fn script(scratch: &Scratch, options: &str) -> Vec<String> {
    let text = scratch.stdout(&format!("perf-hists script -i perf.data --symfs=. {options}"));
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// A load that misses every cache, a load that hits the first, a store and a branch.
fn mixed() -> Recording {
    let (mut recording, work) = program(&[NEOVERSE; 2], 0);
    let at = |latency| Packets::at(work).context(WORKER).latency(latency);
    let slow = at(300).load(0x0b00_0000_0000_7008, 14).events(&[2, 3, 4, 5, 8, 9, 10]);
    let first = [
        slow.with(0xb3, 1 << 63 | 0x9008).stamped(LATER),
        vec![0; 5],
        at(2).store(0x7000).stamped(LATER + 2),
    ];
    let second = [
        at(4).load(0x7010, 0).events(&[2, 4]).stamped(LATER + 1),
        at(1).branch(work).stamped(LATER + 3),
    ];
    recording.trace_block(0, -1, &first.concat()).trace_block(1, -1, &second.concat());
    recording
}

#[test]
fn an_operation_is_a_sample_of_each_event_that_it_belongs_to() {
    let expected = "branch|1 instructions|4 l1d-access|2 l1d-miss|1 llc-access|1 llc-miss|1 memory|3 \
                    remote-access|1 tlb-access|2 tlb-miss|1";
    let mut recording = mixed();
    let scratch = saved(&recording);
    let (file, pipe) = (recording.file(), recording.pipe());
    (recording.byte_order, recording.compression) = (ByteOrder::Big, Some(Compression::Padded));
    for bytes in [file, pipe, recording.file()] {
        scratch.write("perf.data", bytes);
        assert_eq!(
            report(&scratch, "-n -s sym --symbols work", "event,samples").join(" "),
            expected
        );
    }
}

#[test]
fn buffers_are_merged_by_time() {
    let lines = script(&saved(&mixed()), "--itrace=i --ns -F comm,cpu,time,sym,ip");
    let starts =
        ["[000] 2.000000000", "[001] 2.000000002", "[000] 2.000000004", "[001] 2.000000006"];
    assert_eq!(lines.len(), starts.len());
    for (line, start) in lines.iter().zip(starts) {
        assert!(line.starts_with(&format!("worker {start}:")) && line.ends_with("work"), "{line}");
    }
}

#[test]
fn an_access_has_its_addresses_latency_and_source() {
    let keys = "daddr,local_weight,mem,snoop,tlb,op,cache,memory,dtlb";
    let scratch = saved(&mixed());
    assert_eq!(
        report(&scratch, &format!("--itrace=M --mem-mode -s {keys}"), keys),
        [
            "0x7000|2|N/A|N/A|N/A|Store|Other|Other|Other",
            "0x7008|300|Remote RAM hit|None|Walker miss|Load|Other|RAM|Miss",
            "0x7010|4|L1 hit|None|Walker hit|Load|L1|Other|Other",
        ]
    );
    let physical = report(&scratch, "--itrace=a -s phys_daddr", "phys_daddr");
    assert!(physical[0].ends_with("9008"), "{physical:?}");
}

#[test]
fn each_kind_of_core_has_its_own_codes_for_sources() {
    let (ampere, hisilicon, unknown) = (0xc00f_ac40, 0x480f_d060, 0x410f_d030);
    let sources = |cores: &[u64]| {
        let (mut recording, work) = program(cores, 0);
        let load = Packets::at(work).context(PID).load(8, 9).events(&[2, 3, 8, 21, 23]);
        for cpu in 0..cores.len().max(1) as i32 {
            recording.trace_block(cpu, -1, &load.clone().stamped(LATER));
        }
        report(&saved(&recording), "--itrace=M -s cpu,mem,snoop", "cpu,mem,snoop")
    };
    assert_eq!(
        sources(&[NEOVERSE, ampere, hisilicon, unknown]),
        ["0|L2 hit|HitM or Peer", "1|L2 hit|None", "2|Remote RAM hit|HitM", "3|L3 hit|HitM"]
    );
    assert_eq!(sources(&[]), ["0|L2 hit|HitM or Peer"]);
}

/// perf takes the missing packet for the code of the first-level cache.
#[test]
fn a_load_without_a_source_is_placed_by_its_events() {
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let load = Packets::at(work).context(PID).with(0x49, 0).events(&[2, 3, 8, 9]);
    let scratch = saved(recording.trace_block(0, -1, &load.stamped(LATER)));
    assert_eq!(report(&scratch, "--itrace=M -s mem", "mem"), ["L3 miss"]);
    assert_eq!(report(&scratch, "--itrace=M -s mem --like-perf", "mem"), ["L1 hit"]);
}

/// perf reads only the switches out of a recording of whole processors.
#[test]
fn switches_tell_the_thread_where_no_packet_does() {
    const SWITCH: u32 = 14;
    const SWITCH_CPU_WIDE: u32 = 15;
    const OUT: u16 = 1 << 13;
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let trace = [0, 100, 200].map(|ticks| Packets::at(work).stamped(LATER + ticks));
    recording.trace_block(0, -1, &trace.concat());
    let next = Fields::new().i32(PID).i32(WORKER);
    recording.at(2_000_000_100).stamped(SWITCH_CPU_WIDE, OUT, (PID, PID), next);
    recording.at(2_000_000_300).stamped(SWITCH, 0, (PID, PID), Fields::new());
    assert_eq!(script(&saved(&recording), "-F comm"), ["app", "worker", "app"]);
}

#[test]
fn a_thread_s_own_buffer_needs_no_times() {
    let (mut recording, work) = program(&[NEOVERSE], sample::TIME | sample::CPU);
    recording.trace_block(-1, WORKER, &Packets::at(work).load(8, 8).ended());
    let scratch = saved(&recording);
    let keys = "comm,symbol,mem";
    assert_eq!(report(&scratch, &format!("--itrace=M -s {keys}"), keys), ["worker|work|L2 hit"]);
}

#[test]
fn operations_without_a_time_or_a_thread_are_noted() {
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let scratch = saved(recording.trace_block(0, PID, &Packets::at(work).ended()));
    assert_eq!(report(&scratch, "-s comm,sym", "comm,symbol"), ["app|work"]);
    let outcome = scratch.run("perf-ingest --symfs=. perf.data").succeeds();
    outcome.says("1 operation had no timestamp").says("1 operation named no thread");
}

/// perf makes samples of the fragments.
#[test]
fn damage_costs_only_the_operation_that_it_hits() {
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let at = |latency| Packets::at(work).context(PID).latency(latency);
    // An address and a counter of kinds that do not exist yet must not replace the first ones.
    let extended = at(1).bytes(&[0x21]).with(0xb0, 5).bytes(&[0x21]).with(0x98, 77);
    let (cut, split) = (at(4).stamped(LATER), at(5).stamped(LATER));
    let first =
        [extended.stamped(LATER), at(2).bytes(&[0xff]).stamped(LATER), at(3).stamped(LATER)];
    recording.trace_block(0, -1, &first.concat()).trace_block(0, -1, &cut[..14]);
    recording.trace_block(0, -1, &split[..14]).trace_block(0, -1, &split[14..]);
    let scratch = saved(&recording);
    assert_eq!(
        report(&scratch, "-s local_weight,sym", "local_weight,symbol"),
        ["1|work", "3|work", "5|work"]
    );
    scratch
        .run("perf-ingest --symfs=. --strict perf.data")
        .exits(3)
        .says("2 parts of the SPE trace");
}

#[test]
fn a_long_trace_comes_whole_down_a_pipe_and_in_part_from_a_cut_file() {
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let load = |ticks| Packets::at(work).context(PID).load(8, 0).stamped(LATER + ticks);
    let trace = Vec::from_iter((0..10_000).flat_map(load));
    let scratch = saved(recording.trace_block(0, -1, &trace));
    let pipe = recording.pipe();
    scratch.write("pipe", &pipe).write("cut", &pipe[..pipe.len() - trace.len() / 2 + 3]);
    let samples = |source| {
        let rest = "--symfs=. --itrace=M --batch-bytes 4096 --time-order | perf-collapse -s sym | \
                    perf-sort | perf-render -n --format csv";
        columns(&scratch.stdout(&format!("{source} {rest}")), "samples")
    };
    assert_eq!(samples("cat pipe | perf-ingest"), ["10000"]);
    assert_eq!(samples("cat pipe | perf-ingest --interval 100s"), ["10000"]);
    assert_eq!(samples("perf-ingest cut"), ["5000"]);
}

#[test]
fn c2c_counts_each_access_once() {
    let (mut recording, work) = program(&[NEOVERSE; 2], 0);
    let load = Packets::at(work).context(PID).load(0x7000, 9).events(&[2, 3, 4]).stamped(LATER);
    let store = Packets::at(work).context(WORKER).store(0x7008).events(&[2]).stamped(LATER);
    let scratch = saved(recording.trace_block(0, -1, &load.repeat(3)).trace_block(1, -1, &store));
    let table = scratch.stdout("perf-hists c2c -i perf.data --symfs=. --format csv");
    assert_eq!(columns(&table, "offset,hitm,loads,stores"), ["0x0|3|3|0", "0x8|0|0|1"]);
}

#[test]
fn vector_operations_have_the_key_simd() {
    let (mut recording, work) = program(&[NEOVERSE], 0);
    let kinds =
        [(0x48, 0x04, 0), (0x48, 0x08, 0), (0x49, 0x0c, 0), (0x49, 0x0c, 17), (0x48, 0x88, 0)];
    let trace = kinds.map(|(header, subclass, event)| {
        Packets::at(work).context(PID).with(header, subclass).events(&[event]).stamped(LATER)
    });
    assert_eq!(
        report(&saved(recording.trace_block(0, -1, &trace.concat())), "--itrace=i -s simd", "simd"),
        ["[.] ASE", "[.] SME", "[d] SVE", "[f] SVE", "[p] SVE"]
    );
}

#[test]
fn itrace_chooses_events_and_thins_them_out() {
    let scratch = saved(&mixed());
    let lines = script(&scratch, "--itrace=bi2i -F period,event");
    assert_eq!(lines, ["2 instructions:", "2 branch:", "2 instructions:"]);
    scratch.run("perf-ingest --no-itrace perf.data").says("bytes of hardware trace");
    for (value, cause) in
        [("i100us", "counts operations"), ("Mg", "call chains"), ("e", "no event")]
    {
        scratch.run(&format!("perf-ingest --itrace={value} perf.data")).exits(2).says(cause);
    }
}

#[test]
fn a_shrunk_recording_and_an_archive_keep_the_trace() {
    let scratch = saved(&mixed());
    let expected = report(&scratch, "-n -s local_weight", "event,samples,local_weight");
    scratch.stdout("perf-ingest --symfs=. perf.data --shrink shrunk");
    scratch.stdout("perf-ingest --symfs=. perf.data --archive case.tar");
    for copy in ["shrunk", "case.tar"] {
        scratch.write("perf.data", scratch.read(copy));
        assert_eq!(report(&scratch, "-n -s local_weight", "event,samples,local_weight"), expected);
    }
}
