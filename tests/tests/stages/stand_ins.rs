//! Files that stand in for the one that ran: debug files, copies with other file offsets, a file
//! that was overwritten in place, and the cached parts of another machine's kernel.

use std::fs::File;
use std::time::{Duration, SystemTime};

use hists_symbols::{Finder, SearchOptions};
use hists_tests::recording::PID;
use hists_tests::{Mapping, Recording, Sample, Scratch};

use crate::programs::*;

const PAGE: u64 = 4096;
/// `cold` is so long that it gets the samples of `hot` if the offsets are a page out.
const SOURCE: &str = r#"volatile int sink;
__attribute__((noinline)) void hot(void) { sink = 7; /* the hot line */ }
void cold(void) { __asm__(".skip 0x4000"); }
int main(void) { hot(); }
"#;

fn number(hex: &str) -> u64 {
    u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap()
}

/// The mapping that a loader would make of the code of `prog`, and the address of `hot` in it.
fn loaded(scratch: &Scratch, base: u64) -> (Mapping, u64) {
    let header = scratch.stdout("readelf -lW prog | grep 'LOAD.*R E'");
    let fields = Vec::from_iter(header.split_whitespace().skip(1).take(4).map(number));
    let (offset, address, size) = (fields[0], fields[1], fields[3]);
    let (start, padding) = (base + address / PAGE * PAGE, address % PAGE);
    let path = scratch.path("prog");
    let mapping =
        Mapping::new(PID, start, (size + padding).next_multiple_of(PAGE), path.to_str().unwrap());
    let hot = number(&scratch.stdout("nm prog | grep ' hot$'")[..16]);
    (mapping.offset(offset - padding).build_id(&ID), base + hot)
}

/// A program that is gone, but for `kept.debug` and `kept.copy`.
fn gone(flags: &str, base: u64) -> (Scratch, Mapping, u64) {
    let scratch = Scratch::new();
    scratch.compile("prog", SOURCE, &format!("{WITH_ID} -fno-toplevel-reorder {flags}"));
    let (mapping, hot) = loaded(&scratch, base);
    scratch.run("objcopy --only-keep-debug prog kept.debug && mv prog kept.copy").succeeds();
    (scratch, mapping, hot)
}

fn record(scratch: &Scratch, mappings: impl IntoIterator<Item = Mapping>, address: u64) {
    let mut recording = Recording::default();
    mappings.into_iter().for_each(|mapping| _ = recording.map(mapping));
    scratch.record(recording.sample(Sample::at(address).thread(PID, PID)));
}

#[test]
fn the_mappings_say_where_the_code_was_in_the_file_that_ran() {
    for (flags, base) in [
        ("-no-pie -Wl,-z,separate-code", 0),
        ("-no-pie -Wl,-z,noseparate-code", 0),
        ("-pie -fPIE -Wl,-z,separate-code", BASE),
        ("-shared -fPIC -Wl,-z,noseparate-code", BASE),
    ] {
        let (scratch, mapping, hot) = gone(flags, base);
        for moved_by in [0, PAGE] {
            record(&scratch, [mapping.clone().offset(mapping.offset + moved_by)], hot);
            for file in ["kept.debug", "kept.copy"] {
                let (names, _) = ingested(&scratch, &format!("--files-from {file} perf.data"));
                assert_eq!(names, ["hot"], "{flags}, moved by {moved_by}, from {file}");
            }
        }
        let given = "--files-from kept.copy";
        let listing =
            scratch.stdout(&format!("perf-ingest {given} perf.data | {ANNOTATE} {given}"));
        assert!(listing.contains("the hot line"), "{flags}: {listing}");
        scratch.run("perf-ingest --files-from kept.debug --archive a.tar perf.data").succeeds();
        assert_eq!(ingested(&scratch, "a.tar").0, ["hot"], "{flags}, from an archive");
    }
}

#[test]
fn a_debug_file_lends_names_only_if_it_fits_the_mappings() {
    let (scratch, whole, hot) = gone("-pie -fPIE -Wl,-z,separate-code", BASE);
    let first_page = Mapping { size: PAGE, ..whole.clone() };
    let rest = Mapping { start: whole.start + PAGE, size: whole.size - PAGE, ..whole.clone() };
    record(&scratch, [first_page.clone(), rest.offset(whole.offset + PAGE)], hot);
    assert_eq!(ingested(&scratch, "--files-from kept.debug perf.data").0, ["hot"]);
    record(&scratch, [first_page], hot);
    let (names, outcome) = ingested(&scratch, "--files-from kept.debug perf.data");
    assert_eq!(names, ["?"]);
    outcome.says("its debug file alone is not enough; give the file that ran");
}

#[test]
fn a_file_that_is_overwritten_in_place_after_it_ran_lends_no_names() {
    const SECOND: u64 = 1_000_000_000;
    let (scratch, hot) = compiled(WITH_ID);
    let mut recording = Recording::default();
    recording.hostname(&this_host()).build_id(scratch.path("prog").to_str().unwrap(), &ID);
    add_sample(recording.at(SECOND), mapping_of(&scratch, "prog"), hot);
    recording.at(101 * SECOND).sample(Sample::at(BASE + hot).thread(PID, PID));
    scratch.record(&recording);
    // The recording's file lives for 110 s, so the program was mapped within its first 10 s.
    let set_date = |file, seconds| {
        let date = SystemTime::now() + Duration::from_secs(seconds);
        File::open(scratch.path(file)).unwrap().set_modified(date).unwrap();
    };
    set_date("perf.data", 110);
    for (written, name) in [(5, "hot"), (50, "?"), (200, "hot")] {
        set_date("prog", written);
        let (names, outcome) = ingested(&scratch, "perf.data");
        assert_eq!(names, [name; 2], "written after {written} s");
        assert_eq!(outcome.stderr.contains("--buildid-mmap"), name == "?");
    }
}

const KERNEL: u64 = 0xffff_ffff_8100_0000;
const VDSO: u64 = 0x7fff_0000_0000;

/// As recent versions of perf write it: the build ids are in the mappings, and the vdso has none.
fn recording_without_a_table(kernel_id: &[u8], in_vdso: u64) -> Recording {
    let mut recording = Recording::default();
    recording.map(Mapping::kernel(KERNEL, 1 << 20).build_id(kernel_id));
    add_sample(&mut recording, Mapping::new(PID, VDSO, 1 << 16, "[vdso]"), in_vdso);
    recording
}

#[test]
fn modules_and_the_vdso_go_by_the_build_id_in_the_kernels_mapping() {
    const MODULE: u64 = 0xffff_ffff_c000_0000;
    const ENTRY: &str = "cache/.build-id/ab/01020304050607";
    let (scratch, hot) = compiled("-O1 -shared -fPIC");
    let mut recording = recording_without_a_table(&ID, hot);
    recording.map(Mapping::module(MODULE, PAGE, "/lib/modules/0.1/snd.ko").build_id(&[7; 20]));
    scratch.record(recording.sample(Sample::at(MODULE + 0x11)));
    assert_eq!(ingested(&scratch, "perf.data").0, ["?", "?"], "this kernel is another");

    let kallsyms = format!("{KERNEL:x} T _text\n{:x} t play\t[snd]\n", MODULE + 0x10);
    scratch.write(&format!("{ENTRY}/kallsyms"), kallsyms);
    let script = format!(
        "mv prog {ENTRY}/vdso && tar cf cache.tar -C cache .build-id && \
         perf-ingest --buildid-dir cache --archive ours.tar perf.data"
    );
    scratch.run(&script).succeeds();
    for input in ["--buildid-dir cache perf.data", "--files-from cache.tar perf.data", "ours.tar"] {
        assert_eq!(ingested(&scratch, input).0, ["hot", "play"], "{input}");
    }
}

#[test]
#[ignore = "needs perf"]
fn the_running_vdso_is_added_to_its_kernels_entry_in_the_cache() {
    let scratch = Scratch::new();
    let id = scratch.stdout("perf buildid-list -k");
    let entry = format!(".build-id/{}/{}", &id[..2], id[2..].trim());
    let finder = Finder::new(SearchOptions {
        buildid_dir: Some(scratch.root().into()),
        ..SearchOptions::default()
    });
    finder.cache_running_vdso().unwrap();
    assert!(!scratch.path(".build-id").exists());
    scratch.write(&format!("{entry}/kallsyms"), "");
    finder.cache_running_vdso().unwrap();
    let exported = scratch.stdout(&format!("nm -D {entry}/vdso | grep ' T .*_clock_gettime'"));

    // The same kernel has the same vdso, so under it the cache is not needed.
    let id =
        Vec::from_iter((0..id.trim().len()).step_by(2).map(|at| number(&id[at..at + 2]) as u8));
    scratch.record(&recording_without_a_table(&id, number(&exported[..16])));
    assert!(ingested(&scratch, "--symfs . perf.data").0[0].ends_with("_clock_gettime"));
}
