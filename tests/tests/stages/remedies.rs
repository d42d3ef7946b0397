//! Each remedy of the trust summary is followed, on a recording that calls for it.

use hists_tests::recording::abi::feature;
use hists_tests::recording::{Fields, PID};
use hists_tests::{Mapping, Recording, Scratch};

use crate::ingested::fields_of;
use crate::programs::*;

const REBUILD: &str = "cc -O2 -Dhot=innocent -o new prog.c && mv new prog";

/// Asserts that the sample has no name, that the summary says all of `said`, and that `options`
/// bring the name back.
#[track_caller]
fn assert_cured(scratch: &Scratch, said: &[&str], options: &str) {
    let (names, outcome) = ingested(scratch, "perf.data");
    assert_eq!(names, ["?"]);
    said.iter().fold(outcome, |outcome, text| outcome.says(text));
    let (names, outcome) = ingested(scratch, &format!("{options} perf.data"));
    assert_eq!((names, outcome.stderr), (vec!["hot".into()], String::new()));
}

/// `prog`, which has a build id and a sample, and its copy `kept/build-1`.
fn recorded_with_id() -> Scratch {
    let (scratch, hot) = compiled(WITH_ID);
    let mapping = mapping_of(&scratch, "prog");
    scratch
        .write("perf.data", sampled_in(mapping.clone(), hot).build_id(&mapping.path, &ID).file());
    scratch.run("install -D prog kept/build-1").succeeds();
    scratch
}

#[test]
fn a_missing_or_rebuilt_file_is_known_by_its_build_id() {
    for (loss, cause) in [("rm prog", "is missing"), (REBUILD, "has changed")] {
        let scratch = recorded_with_id();
        scratch.run(&format!("{loss}; cc -Dhot=innocent -o kept/prog prog.c")).succeeds();
        for copy in ["kept/build-1", "kept"] {
            let said = [cause, "give the file that ran with --files-from"];
            assert_cured(&scratch, &said, &format!("--files-from {copy}"));
        }
        assert_eq!(ingested(&scratch, "--files-from kept/prog perf.data").0, ["?"]);
        let listing = scratch.stdout("perf-hists annotate --stdio --files-from kept hot");
        assert!(listing.contains("the hot line"), "{listing}");
    }
}

#[test]
fn without_a_build_id_a_copy_is_known_by_its_name() {
    let (scratch, hot) = compiled("-O1");
    scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog"), hot).file());
    scratch.run(&format!("install -D prog kept/prog; cp prog other; {REBUILD}")).succeeds();
    assert_cured(&scratch, &["under its own name, with --files-from"], "--files-from kept/prog");
    assert_eq!(ingested(&scratch, "--files-from other perf.data").0, ["?"]);
}

#[test]
fn a_stripped_file_takes_its_names_from_a_copy_or_a_debug_file() {
    let scratch = recorded_with_id();
    scratch
        .run("objcopy --only-keep-debug prog symbols; strip -o new prog; mv new prog")
        .succeeds();
    for copy in ["kept/build-1", "symbols"] {
        let said = ["is stripped", "an unstripped copy with --files-from"];
        assert_cured(&scratch, &said, &format!("--files-from {copy}"));
    }
}

#[test]
fn a_damaged_file_gives_way_to_an_intact_one() {
    let scratch = recorded_with_id();
    scratch.run("install -D prog root/$PWD/prog; truncate -s 100 prog").succeeds();
    assert_cured(&scratch, &["is damaged", "an intact copy with --symfs"], "--symfs root");
}

#[test]
fn builds_that_shared_a_path_need_their_ids_in_the_mappings() {
    let (scratch, hot) = compiled(WITH_ID);
    let first = mapping_of(&scratch, "prog");
    scratch.run(&format!("install -D prog kept/prog; {REBUILD}")).succeeds();
    let record = |first: Mapping| {
        let second = Mapping { pid: PID + 1, ..mapping_of(&scratch, "prog") };
        scratch.write("perf.data", sampled_in(first, hot).map(second).file());
    };
    record(first.clone());
    let (names, outcome) = ingested(&scratch, "--files-from kept perf.data");
    assert_eq!(names, ["?"]);
    outcome.says("record again with --buildid-mmap, and keep each build for --files-from");
    record(first.build_id(&ID));
    assert_eq!(ingested(&scratch, "--files-from kept perf.data").0, ["hot"]);
}

#[test]
fn what_files_from_cannot_use_is_refused() {
    let scratch = recorded_with_id();
    scratch.run("mkdir empty; head -c 100 prog > cut").succeeds();
    for (path, said) in [("empty", "no binary"), ("cut", "damaged"), ("typo", "No such file")] {
        scratch
            .run(&format!("perf-ingest --files-from {path} perf.data"))
            .exits(1)
            .says(path)
            .says(said);
    }
}

#[test]
fn a_kernel_needs_its_own_options_also_under_symfs() {
    let mut recording = Recording::default();
    recording.feature(feature::OSRELEASE, Fields::new().sized_text("2.6.9"));
    recording.named("kernel`hot", |sample| sample);
    let scratch = Scratch::new();
    scratch.record(&recording);
    let said = "give that kernel's --kallsyms or --vmlinux";
    assert_cured(&scratch, &[said], "--kallsyms kallsyms");
    ingested(&scratch, "--symfs . perf.data").1.says(said);
}

/// `main` calls `down` as often as its first argument says, with 1 KiB of stack each time.
const DEEP: &str = "#include <stdlib.h>
    volatile long sink;
    __attribute__((noipa)) void leaf(void) { volatile int n = 1; for (long i = 0; i < 60000000; i++) sink += n; }
    __attribute__((noipa)) void down(int n) { volatile char room[1024]; room[0] = n; n ? down(n - 1) : leaf(); sink += room[0]; }
    int main(int count, char **words) { down(atoi(words[1])); return 0; }";
const RECORD: &str = "perf record -q -N -o perf.data -e cpu-clock:u -F 499";

/// Whether the stacks of `leaf` reach `main`, and what the summary says.
fn reach_main(scratch: &Scratch, options: &str) -> (bool, String) {
    let (_, outcome) = ingested(scratch, &format!("{options} perf.data"));
    let mut stacks = fields_of(&outcome.stdout, "stack");
    stacks.retain(|stack| stack.ends_with("leaf"));
    let whole = stacks.iter().filter(|stack| stack.contains("main;down")).count();
    (2 * whole > stacks.len(), outcome.stderr)
}

/// Builds `source` with `flags`, and records it with `--call-graph METHOD`.
fn record_and_reach_main(
    scratch: &Scratch,
    source: &str,
    (flags, method): (&str, &str),
    depth: u32,
) -> (bool, String) {
    scratch.compile("prog", source, flags);
    scratch.run(&format!("{RECORD} --call-graph {method} ./prog {depth}")).succeeds();
    reach_main(scratch, "")
}

#[test]
#[ignore = "needs perf"]
fn the_advice_for_cut_stacks_makes_them_whole() {
    let scratch = Scratch::new();
    let (plain, framed) = ("-O1", "-O1 -fno-omit-frame-pointer");
    for (depth, cut, advice, cured) in [
        (20, (plain, "dwarf"), "record with --call-graph dwarf,65528", (plain, "dwarf,65528")),
        (90, (plain, "dwarf,65528"), "can copy no more; build with -fno-omit", (framed, "fp")),
        (20, (framed, "fp,16"), "16 frames; record with --call-graph fp,127", (framed, "fp,127")),
    ] {
        let (is_whole, said) = record_and_reach_main(&scratch, DEEP, cut, depth);
        assert!(!is_whole && said.contains(advice), "{cut:?}: {said}");
        assert!(record_and_reach_main(&scratch, DEEP, cured, depth).0, "{cured:?}");
    }
}

/// Such code is unwound by following its instructions to a return.
#[test]
#[ignore = "needs perf"]
fn code_without_unwind_tables_needs_them_only_if_it_never_returns() {
    let scratch = Scratch::new();
    let record = |source, flags| record_and_reach_main(&scratch, source, (flags, "dwarf"), 1);
    let without_tables = "-O1 -fno-asynchronous-unwind-tables -fno-unwind-tables";
    let (is_whole, said) = record(DEEP, without_tables);
    assert!(is_whole && !said.contains("were cut"), "{said}");

    let never_returns = DEEP.replace("sink += room[0];", "exit(room[0]);");
    let (is_whole, said) = record(&never_returns, without_tables);
    assert!(!is_whole && said.contains("with -fasynchronous-unwind-tables"), "{said}");
    assert!(record(&never_returns, "-O1 -fasynchronous-unwind-tables").0);
}

#[test]
#[ignore = "needs perf"]
#[cfg(target_arch = "x86_64")]
fn the_advice_for_skipped_callers_brings_them_back() {
    let scratch = Scratch::new();
    let flags = "-O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer";
    let (has_caller, said) = record_and_reach_main(&scratch, DEEP, (flags, "fp"), 0);
    assert!(!has_caller && said.contains("record with --call-graph dwarf"), "{said}");
    for cured in
        [(flags, "dwarf"), ("-O1 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", "fp")]
    {
        let (has_caller, said) = record_and_reach_main(&scratch, DEEP, cured, 0);
        assert!(has_caller && !said.contains("lack a caller"), "{cured:?}: {said}");
    }
}

#[test]
#[ignore = "needs perf"]
fn a_missing_file_that_cuts_stacks_is_named_though_it_has_no_samples() {
    let scratch = Scratch::new();
    let between = "void between(void (*call)(void)) { volatile int n; call(); n = 1; }";
    scratch.compile("between.so", between, "-O1 -shared -fPIC -fomit-frame-pointer");
    let source =
        format!("void between(void (*)(void));\n{}", DEEP.replace(": leaf()", ": between(leaf)"));
    scratch.compile("prog", &source, "-O1 -fomit-frame-pointer $PWD/between.so");
    let script =
        format!("{RECORD} --buildid-mmap --call-graph dwarf ./prog 1 && mv between.so kept");
    scratch.run(&script).succeeds();
    let (is_whole, said) = reach_main(&scratch, "");
    let advice = "between.so); give the file that ran with --files-from";
    assert!(!is_whole && said.contains(advice), "{said}");
    assert!(reach_main(&scratch, "--files-from kept").0);
}
