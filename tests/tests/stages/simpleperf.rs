//! Recordings of simpleperf, with its own records and its symbol tables.

use hists_tests::Scratch;

use crate::generated::columns;

const FILES: u64 = 128;
const FILES2: u64 = 132;
const KERNEL_CODE: u64 = 0xffff_ffff_8100_0000;
/// Each function's link address, size and name. The code is linked for 0x5000.
const FUNCTIONS: [(u64, u64, &str); 2] = [(0x5000, 0x100, "_Z5parsev"), (0x5100, 0x100, "emit")];
const NAMED: [&str; 2] = ["parse|3", "emit|1"];

fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn with_size(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 8 * 8 + 8, 0);
    bytes
}

fn record(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    let size = (8 + body.len()) as u16;
    [&kind.to_le_bytes()[..], &misc.to_le_bytes(), &size.to_le_bytes(), body].concat()
}

/// A record that is too long for its header is written in pieces. Its `misc` then has the upper half
/// of its size.
fn own_record(kind: u32, body: &[u8]) -> Vec<u8> {
    record(kind, ((8 + body.len()) >> 16) as u16, body)
}

const THREAD: u64 = 7 << 32 | 7;

fn sample(mode: u16, address: u64) -> Vec<u8> {
    record(9, mode, &words(&[address, THREAD, 1000, 1]))
}

/// A mapping from the offset 0x1000 on, with three samples in its first function and one in its second.
fn sampled_mapping(path: &str, start: u64, protection: u64) -> Vec<u8> {
    let fields = words(&[THREAD, start, 0x1000, 0x1000, 0, 0, 0, protection]);
    let mapping = record(10, 2, &[fields, padded(path)].concat());
    [mapping, sample(2, start + 0x10).repeat(3), sample(2, start + 0x110)].concat()
}

fn app() -> Vec<u8> {
    sampled_mapping("/data/app/base.apk!/lib/libshop.so", 0x7000_0000, 5)
}

fn recording(data: &[u8], features: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut attribute = words(&[112 << 32 | 1, 0, 1, 0x107, 0, 0x300]);
    attribute.resize(128, 0);
    let (start, size) = (104 + attribute.len() as u64, data.len() as u64);
    let (mut bits, mut table) = ([0; 4], Vec::new());
    let mut offset = start + size + 16 * features.len() as u64;
    for (number, body) in features {
        bits[*number as usize / 64] |= 1 << (number % 64);
        table.extend(words(&[offset, body.len() as u64]));
        offset += body.len() as u64;
    }
    let header = words(&[104, 128, 104, 128, start, size, 0, 0]);
    let bodies = features.iter().flat_map(|(_, body)| body.clone()).collect();
    [b"PERFILE2".into(), header, words(&bits), attribute, data.into(), table, bodies].concat()
}

fn old_table(path: &str, kind: u32, code_address: u64, code_offset: Option<u64>) -> Vec<u8> {
    let mut body = [path.as_bytes(), &[0], &kind.to_le_bytes(), &words(&[code_address])].concat();
    body.extend(2_u32.to_le_bytes());
    for (start, size, name) in FUNCTIONS {
        body.extend(
            [&words(&[start])[..], &(size as u32).to_le_bytes(), name.as_bytes(), &[0]].concat(),
        );
    }
    body.extend(words(code_offset.as_slice()));
    with_size(&body)
}

/// A protocol buffer whose numbers take two bytes or three.
fn new_table(path: &str) -> Vec<u8> {
    let number = |field: u8, value: u64| match value {
        ..0x4000 => vec![field << 3, value as u8 | 0x80, (value >> 7) as u8],
        _ => vec![field << 3, value as u8 | 0x80, (value >> 7) as u8 | 0x80, (value >> 14) as u8],
    };
    let nested = |field: u8, body: &[u8]| [&[field << 3 | 2, body.len() as u8], body].concat();
    let mut body = [nested(1, path.as_bytes()), number(2, 2), number(3, 0x5000)].concat();
    for (start, size, name) in FUNCTIONS {
        body.extend(nested(
            4,
            &[number(1, start), number(2, size), nested(3, name.as_bytes())].concat(),
        ));
    }
    with_size(&[body, nested(6, &number(1, 0x1000))].concat())
}

fn functions(data: &[u8], features: &[(u64, Vec<u8>)]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("perf.data", recording(data, features));
    let report = "perf-hists report -i perf.data --strict -s sym --format csv";
    columns(&scratch.stdout(report), "symbol,samples")
}

#[test]
fn names_come_from_each_generation_of_tables() {
    let path = "/data/app/base.apk!/lib/libshop.so";
    assert_eq!(functions(&app(), &[(FILES2, new_table(path))]), NAMED);
    for code_offset in [Some(0x1000), None] {
        assert_eq!(functions(&app(), &[(FILES, old_table(path, 2, 0x5000, code_offset))]), NAMED);
    }
    let mut records = own_record(32770, &[words(&[2, 9, 0x5000]), padded(path)].concat());
    for (start, size, name) in FUNCTIONS {
        records.extend(own_record(32771, &[words(&[start, size, 9]), padded(name)].concat()));
    }
    assert_eq!(functions(&[records, app()].concat(), &[]), NAMED);
}

#[test]
fn compiled_java_is_named_by_its_virtual_addresses() {
    let path = "/data/perf.data_jit_app_cache:0-800";
    let table = old_table(path, 2, 0x5000, Some(0x40));
    assert_eq!(functions(&sampled_mapping(path, 0x5000, 0x4000), &[(FILES, table)]), NAMED);
}

#[test]
fn the_kernels_symbols_come_in_pieces() {
    let lines = (0..4001).map(|it| format!("{:x} T f{it}\n", KERNEL_CODE + 16 * it));
    let whole = own_record(32769, &with_size(String::from_iter(lines).as_bytes()));
    let pieces = whole.chunks(60_001).flat_map(|piece| own_record(32772, piece));
    let split = [pieces.collect(), own_record(32773, &[])].concat();
    let fields = words(&[u32::MAX.into(), 0, u64::MAX, 0]);
    let mapping = record(1, 1, &[fields, padded("[kernel.kallsyms]")].concat());
    let unwinding = own_record(32775, &[0; 24]);
    let data = [split, mapping, unwinding, sample(1, KERNEL_CODE + 16 * 4000)].concat();
    assert_eq!(functions(&data, &[]), ["f4000|1"]);
}

#[test]
fn an_archive_keeps_the_names_and_a_cut_table_is_reported() {
    let (scratch, mut table) = (Scratch::new(), new_table("/data/app/base.apk!/lib/libshop.so"));
    scratch.write("perf.data", recording(&app(), &[(FILES2, table.clone())]));
    scratch.run("perf-ingest perf.data --archive packed.tar").succeeds();
    let report = scratch.stdout("perf-hists report -i packed.tar -s sym --format csv");
    assert_eq!(columns(&report, "symbol,samples"), NAMED);
    table.pop();
    scratch.write("cut.data", recording(&app(), &[(FILES2, table)]));
    scratch.run("perf-ingest cut.data >out").succeeds().says("damaged");
}

#[test]
fn a_table_past_the_limit_is_refused() {
    let table = with_size(&vec![0; (64 << 20) + 1]);
    let scratch = Scratch::new();
    scratch.write("perf.data", recording(&app(), &[(FILES2, table)]));
    scratch.run("perf-ingest perf.data >out").exits(1).says("limit of 64 MiB");
}
