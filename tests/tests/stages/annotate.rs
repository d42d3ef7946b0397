//! `perf-annotate`'s listings: what they count, what they show, and how they fail.

use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};
use serde_json::{Value, json};

use crate::generated::*;

const PROGRAM: &str = "volatile int sink;
static inline __attribute__((always_inline)) void inner(void) {
    sink = 7;
}
__attribute__((noinline)) void hot(void) {
    inner();
}
int main(void) { hot(); }
";
const BASE: u64 = 0x5000_0000;

#[track_caller]
fn listed(scratch: &Scratch, before: &str, options: &str, names: &str) -> Vec<String> {
    columns(&scratch.stdout(&format!("{before} | perf-annotate --format csv {options}")), names)
}

/// The address and the file offset of `hot`.
fn place_of_hot(scratch: &Scratch, objdump: &str, file: &str) -> (u64, u64) {
    let listing = scratch.stdout(&format!("LC_ALL=C {objdump} -dF {file}"));
    let found = listing.lines().find_map(|line| {
        line.split_once(" <hot> (File Offset: 0x").filter(|_| line.ends_with(':'))
    });
    let (address, offset) = found.unwrap();
    let number = |text| u64::from_str_radix(text, 16).unwrap();
    (number(address), number(offset.trim_end_matches("):")))
}

/// Writes `perf.data` with one sample at the start of `hot` in `file`, and saves its stream.
fn record_hot(scratch: &Scratch, objdump: &str, file: &str, stream: &str) {
    let (_, offset) = place_of_hot(scratch, objdump, file);
    let mut recording = Recording::default();
    recording.map(Mapping::new(PID, BASE, 1 << 24, scratch.path(file).to_str().unwrap()));
    scratch.record(recording.sample(Sample::at(BASE + offset)));
    scratch.run(&format!("{SORTED} > {stream}")).succeeds();
}

/// A folder with [`PROGRAM`] as `src/prog`, and its stream as `saved`.
fn compiled() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("src/prog", PROGRAM, "-O2 -g -Wl,--build-id");
    record_hot(&scratch, "objdump", "src/prog", "saved");
    scratch
}

#[test]
fn the_text_has_summary_source_labels_and_arrows() {
    let text = sampled().stdout(&format!("{SORTED} | perf-annotate -n hot"));
    let expected = "\
4 samples, 90.00% of cycles; percentages are local-period

Hottest lines
   90.00  app.js:2  while (++n < 10);
   10.00  app.js:3  leaf()

 Percent Samples Jumps Offset
                               app.js:1  n = 0
                            0      xor    %eax,%eax
                               app.js:2  while (++n < 10);
   20.00       2     1      2:     inc    %eax
   70.00       1            4      cmp    $0xa,%eax
                            7    ↑ jne    2
                               app.js:3  leaf()
   10.00       1            9    → call   leaf
                            e    ← ret

";
    assert_eq!(text.split_once('\n').unwrap().1, expected);
}

#[test]
fn percentages_are_local_or_global_and_by_period_or_hits() {
    let scratch = sampled();
    for (kind, expected) in [
        ("local-period", "20.00"),
        ("global-period", "18.00"),
        ("local-hits", "50.00"),
        ("global-hits", "40.00"),
    ] {
        let options = format!("--percent-type {kind} -M intel hot");
        let lines = listed(
            &scratch,
            SORTED,
            &options,
            "offset,samples,period,percent,jumps_in,instruction",
        );
        assert_eq!(lines[1], format!("0x2|2|18|{expected}|1|inc eax"));
    }
}

#[test]
fn json_has_the_whole_listing() {
    let text = sampled().stdout(&format!("{SORTED} --json | perf-annotate --format json hot"));
    let listing: Value = serde_json::from_str(&text).unwrap();
    assert_eq!([&listing["symbol"], &listing["address"]], ["hot", "0x10000"]);
    assert_eq!(
        listing["lines"][0]["costs"],
        json!([{"samples": 3, "period": 81, "percent": 90.0}])
    );
    let jump = &listing["instructions"][3];
    assert_eq!([&jump["instruction"], &jump["jump_to"]], ["jne 2", "0x2"]);
    assert_eq!((&jump["source"][0]["line"], &jump["ipc"]), (&json!(2), &Value::Null));
}

#[test]
fn without_a_symbol_the_stream_s_order_decides() {
    let (scratch, mut recording) = program([Event::new("cycles").with_call_chains()]);
    recording
        .sample(Sample::in_stack(&[LEAF, HOT + 14]).period(9))
        .sample(Sample::in_stack(&[HOT]));
    scratch.record(&recording);
    let first = |stages: &str| {
        listed(&scratch, &format!("perf-ingest perf.data | {stages}"), "--top 1", "symbol")
            .pop()
            .unwrap()
    };
    // Children put `hot` first, but annotation is about Self.
    assert_eq!(first("perf-collapse | perf-sort"), "leaf");
    assert_eq!(first("perf-collapse"), "leaf");
    assert_eq!(first("perf-collapse | perf-sort --order-by symbol"), "hot");
    assert_eq!(first("perf-collapse -S hot | perf-sort"), "hot");
}

#[test]
fn only_the_rows_of_surviving_entries_count() {
    let (scratch, mut recording) = program([Event::new("cycles")]);
    recording.comm(PID, PID + 1, "helper").sample(Sample::at(HOT).period(7));
    scratch.record(recording.sample(Sample::at(HOT + 2).thread(PID, PID + 1).period(3)));
    let shares = |stages: &str| {
        let before = format!("perf-ingest perf.data | {stages}");
        listed(&scratch, &before, "--percent-type global-period hot", "percent")[..2].join(" ")
    };
    assert_eq!(shares("perf-collapse | perf-sort"), "70.00 30.00");
    assert_eq!(shares("perf-collapse --comms helper | perf-sort"), "0.00 30.00");
    assert_eq!(
        shares("perf-collapse --comms helper | perf-sort --percentage relative"),
        "0.00 100.00"
    );
    assert_eq!(shares("perf-collapse | perf-sort --group-by comm --top 1"), "70.00 0.00");
    assert_eq!(shares("perf-collapse | perf-sort --hierarchy --percent-limit 50"), "70.00 0.00");
}

#[test]
fn each_member_of_a_group_has_a_column() {
    let (scratch, mut recording) = program([Event::new("cycles"), Event::new("misses")]);
    recording
        .group("{anon_group}", 0..2)
        .sample(Sample::at(HOT))
        .sample(Sample::at(HOT + 2).event(1));
    scratch.record(&recording);
    let text = scratch.stdout(&format!("{SORTED} | perf-annotate --no-source"));
    assert!(text.contains("of misses [2]\n\n Percent [1] Percent [2] "), "{text}");
    let mut lines = listed(&scratch, SORTED, "", "event,offset,samples");
    lines.retain(|line| !line.ends_with("|0"));
    assert_eq!(lines, ["cycles|0x0|1", "misses|0x2|1"]);
}

#[test]
fn stray_jumps_and_hostile_names_stay_text() {
    // A jump into the `mov`, one out of the function, and the `mov`.
    let code = b"\xeb\x03\x74\x70\xb8\x90\x90\x90\xc3";
    let (scratch, mut recording) =
        dumped([Event::new("cycles")], X86_64, &[("=x\x1b[2J", HOT, code)]);
    scratch.record(recording.sample(Sample::at(HOT)));
    let lines = listed(&scratch, SORTED, "", "jumps_in,instruction");
    assert_eq!(
        lines,
        ["0|jmp 5 # inside the instruction at 4", "0|je 0x10074", "0|mov $0xc3909090,%eax"]
    );
    assert!(listed(&scratch, SORTED, "", "symbol")[0].starts_with("'=x"));
    assert!(scratch.stdout(&format!("{SORTED} | perf-annotate")).starts_with(r"=x\u{1b}[2J"));
}

#[test]
fn source_has_its_inline_context_and_may_move() {
    let scratch = compiled();
    let line = "prog.c:3  sink = 7;  (inlined: inner at prog.c:6)";
    let outcome = scratch.run("perf-annotate -i saved hot").succeeds();
    assert!(outcome.stdout.contains(line) && outcome.stderr.is_empty(), "{outcome:?}");
    assert!(!scratch.stdout("perf-annotate -i saved --no-source hot").contains("prog.c"));

    scratch
        .run("mkdir -p new/src && mv src/prog.c new/src && touch -d tomorrow new/src/prog.c")
        .succeeds();
    scratch
        .run("perf-annotate -i saved hot")
        .succeeds()
        .says("src/prog.c; if the source has moved, give --prefix");
    let depth = scratch.root().canonicalize().unwrap().components().count() - 1;
    let moved = scratch.run(&format!("perf-annotate -i saved --prefix new --prefix-strip {depth}"));
    assert!(moved.succeeds().says("source is newer than the binary").stdout.contains(line));
}

#[test]
fn a_long_line_is_cut_and_a_source_past_the_limit_is_said_to_be() {
    let scratch = Scratch::new();
    let comment = format!("sink = 7; /*{}*/", "x".repeat(100_000));
    scratch.compile("prog", &PROGRAM.replace("sink = 7;", &comment), "-O2 -g");
    record_hot(&scratch, "objdump", "prog", "saved");
    let listing = scratch.stdout("perf-annotate -i saved hot");
    assert!(listing.contains("sink = 7; /*xxx") && listing.contains("x…") && listing.len() < 5000);
    let outcome = scratch.run("truncate -s 129M prog.c; perf-annotate -i saved hot").succeeds();
    assert!(!outcome.says("past the limit of 128 MiB").stderr.contains("--prefix"));
}

#[test]
fn the_omitted_code_of_a_huge_function_has_no_raw_bytes() {
    let code = vec![0x90; 600 << 10];
    let (scratch, mut recording) = dumped([Event::new("cycles")], X86_64, &[("hot", HOT, &code)]);
    scratch.record(recording.sample(Sample::at(HOT + 2)));
    let listing = scratch.stdout(&format!("{SORTED} | perf-annotate --asm-raw hot"));
    assert!(listing.contains("90") && listing.lines().all(|line| line.len() < 200));
}

#[test]
fn without_the_binary_that_ran_there_are_offsets() {
    let scratch = compiled();
    let offsets_only = |cause: &str| {
        let outcome = scratch.run("perf-annotate -i saved --format csv hot").succeeds().says(cause);
        assert_eq!(columns(&outcome.stdout, "offset,samples,jumps_in,instruction"), ["0x0|1||"]);
    };
    scratch
        .run("install -D src/prog old/$PWD/src/prog && cc -o src/prog src/prog.c -Wl,--build-id")
        .succeeds();
    offsets_only("build id");
    scratch.run("rm src/prog").succeeds();
    offsets_only("missing");
    assert!(scratch.stdout("perf-annotate -i saved --symfs old hot").contains("ret"));
}

#[test]
fn an_unsupported_architecture_is_named() {
    let (scratch, mut recording) = dumped([Event::new("cycles")], 40, &[("hot", HOT, &[0; 8])]);
    scratch.record(recording.sample(Sample::at(HOT + 4)));
    let outcome = scratch.run(&format!("{SORTED} | perf-annotate --format csv")).succeeds();
    assert_eq!(
        columns(&outcome.says("can be disassembled").stdout, "offset,percent"),
        ["0x4|100.00"]
    );
}

#[test]
fn two_builds_of_one_name_stay_apart() {
    let scratch = compiled();
    scratch.compile("other/prog", PROGRAM, "-O0 -Wl,--build-id");
    record_hot(&scratch, "objdump", "other/prog", "second");
    let merged = "perf-collapse saved second saved | perf-sort";
    let outcome = scratch.run(&format!("{merged} | perf-annotate --format csv hot")).succeeds();
    let mut lines =
        columns(&outcome.says("2 functions are called `hot`").stdout, "offset,samples,dso");
    lines.retain(|line| line.starts_with("0x0|"));
    assert_eq!(lines, ["0x0|2|prog", "0x0|1|prog"]);
    let chosen = listed(&scratch, merged, "--object $PWD/other/prog hot", "samples");
    assert_eq!(chosen.iter().filter(|count| *count != "0").collect::<Vec<_>>(), ["1"]);
}

#[test]
fn a_kernel_function_comes_from_a_vmlinux() {
    const MOVED: u64 = 0xffff_ffff_8100_0000;
    let scratch = Scratch::new();
    scratch.compile("image", PROGRAM, "-O2 -g -no-pie");
    let hot = place_of_hot(&scratch, "objdump", "image").0 + MOVED;
    let mut recording = Recording::default();
    scratch.record(recording.map(Mapping::kernel(MOVED, 1 << 24)).sample(Sample::at(hot)));
    scratch.write("kallsyms", format!("{MOVED:x} T _text\n{hot:x} T hot\n{:x} T end\n", hot + 11));
    let annotate = "perf-ingest --kallsyms kallsyms perf.data | perf-collapse | perf-annotate";
    scratch.run(&format!("{annotate} --symfs .")).succeeds().says("--vmlinux");
    assert!(scratch.stdout(&format!("{annotate} --vmlinux image")).contains("sink = 7;"));
}

#[test]
fn wrong_names_and_streams_get_a_remedy() {
    let scratch = sampled();
    let fails =
        |options: &str| scratch.run(&format!("{SORTED} | perf-annotate {options}")).exits(1);
    fails("lead").says("no function `lead`; the nearest names are: leaf, hot");
    fails("--object libc hot").says("`hot` is not in libc; give --object one of: [JIT]");
    fails("--object libc").says("no function in `libc` has samples");
    scratch.run("perf-ingest perf.data | perf-annotate").exits(1).says("perf-collapse");

    scratch.write("rows", r#"{"type":"row","symbol":"made_up"}"#);
    let outcome = scratch.run("perf-collapse rows | perf-annotate").succeeds();
    assert!(outcome.says("only offsets").stdout.contains("100.00"));
}

#[test]
fn the_hosts_of_an_inlined_function_are_named_in_order() {
    let scratch = Scratch::new();
    let row =
        |host| format!(r#"{{"type":"row","stack":[{{"symbol":"tiny","inlined":true}},"{host}"]}}"#);
    scratch.write("rows", ["write", "close", "open", "close"].map(row).join("\n"));
    let outcome = scratch.run("perf-collapse rows | perf-annotate tiny").exits(1);
    outcome.says("`tiny` is inlined; annotate a function that holds it: close, open, write");
}

/// Holds a function with many kinds of instruction against objdump.
fn agrees_with_objdump(tools: &str) {
    let scratch = Scratch::new();
    let cases =
        (0..40).map(|n| format!("case {n}: t[{n}] += x * {n}.5; x ^= far(x >> {n} % 9); break;"));
    let cases: String = cases.collect();
    scratch.write(
        "big.c",
        format!(
            "double t[40]; __attribute__((noipa)) int far(int x) {{ return x; }}
             __attribute__((noipa)) int hot(int x) {{ while (x) switch (x % 41) {{ {cases} }} return 1; }}
             int main(int n, char **_) {{ return hot(n); }}"
        ),
    );
    scratch.run(&format!("{tools}gcc -O2 -o big big.c")).succeeds();
    let objdump = format!("{tools}objdump");
    record_hot(&scratch, &objdump, "big", "saved");
    let (start, _) = place_of_hot(&scratch, &objdump, "big");
    let theirs = scratch.stdout(&format!("{objdump} --disassemble=hot --no-show-raw-insn big"));
    let theirs = theirs.lines().filter_map(|line| {
        let (address, text) = line.trim().split_once(":\t")?;
        Some((u64::from_str_radix(address, 16).ok()? - start, text.split_whitespace().next()?))
    });
    let theirs: Vec<_> = theirs.collect();
    let ours = listed(&scratch, "cat saved", "hot", "offset,instruction");
    assert_eq!(ours.len(), theirs.len());
    for (line, (offset, mnemonic)) in ours.iter().zip(theirs) {
        // objdump spells out the idle prefixes of padding.
        let mnemonic = if ["cs", "data16"].contains(&mnemonic) { "nopw" } else { mnemonic };
        assert_eq!(line.split(' ').next().unwrap(), format!("{offset:#x}|{mnemonic}"));
    }
    assert!(
        ours.iter().any(|line| line.ends_with(" far"))
            && ours.iter().any(|line| line.contains("# t"))
    );
}

#[test]
#[ignore = "needs gcc"]
fn native_code_agrees_with_objdump() {
    agrees_with_objdump("");
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu"]
fn aarch64_code_agrees_with_objdump() {
    agrees_with_objdump("aarch64-linux-gnu-");
}
