//! Known machine code for the tests of annotation. A jitdump carries it, so that they run on any
//! processor.

use hists_tests::recording::{ByteOrder, Fields, PID};
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

pub const HOT: u64 = 0x1_0000;
pub const LEAF: u64 = 0x1_0100;
pub const X86_64: u32 = 62;
pub const SORTED: &str = "perf-ingest perf.data | perf-collapse | perf-sort";

/// 0: xor; 2: inc; 4: cmp; 7: jne 2; 9: call leaf; e: ret.
const HOT_CODE: &[u8] = b"\x31\xc0\xff\xc0\x83\xf8\x0a\x75\xf9\xe8\xf2\0\0\0\xc3";
/// 0: nop; 1: ret.
const LEAF_CODE: &[u8] = b"\x90\xc3";
const SOURCE: &str = "n = 0\nwhile (++n < 10);\nleaf()\n";

/// A folder with the jitdump of `hot` and `leaf`, and a recording that has mapped it.
pub fn program(events: impl IntoIterator<Item = Event>) -> (Scratch, Recording) {
    dumped(events, X86_64, &[("hot", HOT, HOT_CODE), ("leaf", LEAF, LEAF_CODE)])
}

/// The same for any functions. The one at [`HOT`] has source lines.
pub fn dumped(
    events: impl IntoIterator<Item = Event>,
    machine: u32,
    functions: &[(&str, u64, &[u8])],
) -> (Scratch, Recording) {
    let scratch = Scratch::new();
    let name = |text: &str| [text.as_bytes(), &[0]].concat();
    let record = |kind: u32, body: Fields| {
        let size = body.encode(ByteOrder::Little).len() as u32 + 16;
        Fields::new().u32(kind).u32(size).u64(1).and(body)
    };
    let source = name(scratch.write("app.js", SOURCE).path("app.js").to_str().unwrap());
    let mut lines = Fields::new().u64(HOT).u64(3);
    for (offset, line) in [(0, 1), (2, 2), (9, 3)] {
        lines = lines.u64(HOT + offset).u32(line).u32(0).bytes(&source);
    }
    let header = Fields::new().bytes(b"DTiJ").u32(1).u32(40).u32(machine).u32(0).i32(PID);
    let mut dump = header.u64s(&[0, 0]).and(record(2, lines));
    for (index, &(function, at, code)) in (0..).zip(functions) {
        let load = Fields::new().i32(PID).i32(PID).u64s(&[at, at, code.len() as u64, index]);
        dump = dump.and(record(0, load.bytes(&name(function)).bytes(code)));
    }
    let file = format!("jit-{PID}.dump");
    scratch.write(&file, dump.encode(ByteOrder::Little));

    let mut recording = Recording::new(events);
    recording.comm(PID, PID, "app").map(Mapping::new(PID, HOT, 0x1000, "//anon"));
    recording.map(Mapping::new(PID, 0x9_0000, 0x1000, scratch.path(&file).to_str().unwrap()));
    (scratch, recording)
}

/// [`program`], recorded with 90% of the period in `hot` and the rest in `leaf`.
pub fn sampled() -> Scratch {
    let (scratch, mut recording) = program([Event::new("cycles")]);
    for (address, period) in [(HOT + 2, 9), (HOT + 2, 9), (HOT + 5, 63), (HOT + 9, 9), (LEAF, 10)] {
        recording.sample(Sample::at(address).period(period));
    }
    scratch.record(&recording);
    scratch
}

/// The named columns of each line of some CSV, joined by `|`.
#[track_caller]
pub fn columns(text: &str, names: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let position = |name| {
        header.iter().position(|it| it == name).unwrap_or_else(|| panic!("no {name}:\n{text}"))
    };
    let positions: Vec<usize> = names.split(',').map(position).collect();
    let line = |record: csv::StringRecord| {
        Vec::from_iter(positions.iter().map(|&at| &record[at])).join("|")
    };
    reader.records().map(|record| line(record.unwrap())).collect()
}
