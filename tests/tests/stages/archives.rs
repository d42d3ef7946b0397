//! A recording and its files in one archive.

use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::ingested::{INGEST, saved};
use crate::programs::*;

/// Leaves nothing but the archive.
const MOVE_AWAY: &str = "find . -mindepth 1 ! -name 'case.tar*' -delete";

#[test]
fn an_archive_names_and_annotates_once_the_files_are_gone() {
    let split = "objcopy --only-keep-debug prog dbg && objcopy -S --add-gnu-debuglink=dbg prog";
    for (flags, then) in [
        (WITH_ID, "true"),
        (WITH_ID, split),
        ("-g -Wl,--build-id=none", split),
        ("-g -gsplit-dwarf", "true"),
    ] {
        let (scratch, hot) = compiled(flags);
        scratch.run(then).succeeds();
        scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog"), hot).file());
        let rows = |input| {
            scratch
                .stdout(&format!("perf-ingest --json --srcline --inline {input} | grep '\"row\"'"))
        };
        let before = rows("perf.data");
        let list = scratch.stdout("perf-ingest perf.data --source --archive case.tar.zst");
        assert!(list.contains("packed   source") && !list.contains("missing"), "{list}");
        assert_eq!(scratch.stdout("stat -c %a case.tar.zst"), "600\n");
        scratch.run(MOVE_AWAY).succeeds();
        // Another build at the path is left alone.
        scratch.compile("prog", &PROGRAM.replace("hot", "innocent"), "-g");
        assert_eq!(
            [rows("case.tar.zst"), rows("< <(cat case.tar.zst)")],
            [before.clone(), before],
            "{flags}"
        );
        let outcome = scratch.run(&format!("perf-ingest case.tar.zst | {ANNOTATE} hot")).succeeds();
        assert!(
            outcome.stdout.contains("the hot line") && outcome.stderr.is_empty(),
            "{outcome:?}"
        );
    }
}

#[test]
fn kernel_symbols_perf_maps_and_folders_are_packed_and_what_is_missing_is_listed() {
    let mut recording = Recording::of_stacks(&[("main;jit`compiled;kernel`schedule", 1)]);
    add_sample(recording.part(0), Mapping::new(PID, 0x1000, 0x1000, "/lib/gone.so"), 0);
    let scratch = saved(&recording);
    scratch.write_all("folder", recording.directory());
    let list = scratch.stdout(&format!("{INGEST} folder --archive case.tar"));
    for line in [
        "packed   kernel symbols",
        "packed   perf map",
        "KiB  folder\n",
        "/lib/gone.so: the file is missing",
    ] {
        assert!(list.contains(line), "{list}");
    }
    scratch.run(MOVE_AWAY).succeeds();
    let outcome =
        ingested(&scratch, "case.tar").1.says("/lib/gone.so: the file is not in the archive");
    assert_eq!(
        crate::ingested::fields_of(&outcome.stdout, "stack"),
        ["main;compiled;schedule", "?"]
    );
}

#[test]
fn a_source_that_is_too_large_to_pack_is_listed_with_the_limit() {
    let (scratch, hot) = compiled(WITH_ID);
    scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog"), hot).file());
    let list = scratch
        .stdout("truncate -s 129M prog.c && perf-ingest perf.data --source --archive case.tar");
    assert!(list.contains("prog.c is larger than the limit of 128 MiB"), "{list}");
    assert!(!list.contains("packed   source"), "{list}");
}

#[test]
fn a_jitdump_is_packed_with_its_sources() {
    let scratch = crate::generated::sampled();
    scratch
        .run(&format!("perf-ingest perf.data --source --archive case.tar.zst && {MOVE_AWAY}"))
        .succeeds();
    let listing = scratch.stdout(&format!("perf-ingest case.tar.zst | {ANNOTATE} hot"));
    assert!(listing.contains("while (++n < 10)"), "{listing}");
}

#[test]
fn a_saved_stream_finds_its_archive_again() {
    let (scratch, hot) = compiled(WITH_ID);
    scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog"), hot).file());
    let script = format!(
        "perf-ingest perf.data --source --archive case.tar.zst && {MOVE_AWAY} && \
         perf-ingest case.tar.zst > saved && mv case.tar.zst moved"
    );
    scratch.run(&script).succeeds();
    scratch.run(&format!("< saved {ANNOTATE} hot")).says("give it with --files-from");
    assert!(
        scratch
            .stdout(&format!("< saved {ANNOTATE} --files-from moved hot"))
            .contains("the hot line")
    );
}

#[test]
#[ignore = "needs bzip2"]
fn perf_archives_output_is_a_source_of_files() {
    let (scratch, hot) = compiled(WITH_ID);
    scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog").build_id(&ID), hot).file());
    let script = "mkdir -p cache/.build-id/ab cache/bin/prog/ab01 && mv prog cache/bin/prog/ab01/elf && \
        ln -s ../../bin/prog/ab01 cache/.build-id/ab/01020304050607 && \
        tar cjf perf.symbols.tar.bz2 -C cache .build-id bin && \
        tar cjf all.tar.bz2 perf.data perf.symbols.tar.bz2";
    scratch.run(script).succeeds();
    for input in ["perf.data --files-from perf.symbols.tar.bz2", "all.tar.bz2"] {
        assert_eq!(ingested(&scratch, input).0, ["hot"]);
        assert!(scratch.stdout(&format!("perf-ingest {input} | {ANNOTATE} hot")).contains("ret"));
    }
    scratch
        .run("perf-ingest perf.symbols.tar.bz2")
        .exits(1)
        .says("holds no recording")
        .says("--files-from");
}

#[test]
fn paths_and_links_never_lead_out_of_an_archive() {
    let (scratch, hot) = compiled(WITH_ID);
    let mapping = Mapping { path: "/gone".into(), ..mapping_of(&scratch, "prog").build_id(&ID) };
    scratch.write("perf.data", sampled_in(mapping, hot).file());
    for target in ["$PWD/prog", "../../../../../../../..$PWD/prog", "01020304050607"] {
        let script = format!(
            "mkdir -p .build-id/ab && ln -sfn {target} .build-id/ab/01020304050607 && touch planted && \
             tar cPf case.tar .build-id perf.data $PWD/planted ../${{PWD##*/}}/planted && rm planted"
        );
        scratch.run(&script).succeeds();
        assert_eq!(ingested(&scratch, "case.tar").0, ["?"], "{target}");
        assert!(!scratch.path("planted").exists());
    }
}

#[test]
fn an_archive_that_is_cut_or_too_large_is_refused() {
    let scratch = saved(&Recording::of_stacks(&[("main", 1)]));
    scratch
        .run(&format!("{INGEST} perf.data --archive whole.tar && head -c 600 whole.tar > cut.tar"))
        .succeeds();
    scratch.run("perf-ingest cut.tar").exits(1).says("it ends inside perf.data");
    scratch
        .run("truncate -s 65G huge && { tar cf - huge || true; } | perf-ingest")
        .exits(1)
        .says("limit of 64 GiB");
}

#[test]
fn a_recording_that_shrinks_like_a_bomb_still_opens() {
    let mut recording = Recording::new([Event::new("cpu-clock")]);
    recording.sample(Sample::at(0x1000));
    let scratch = Scratch::new();
    scratch.write("perf.data", recording.file());
    scratch
        .run("truncate -s 300M perf.data && perf-ingest perf.data --archive case.tar.zst")
        .succeeds();
    assert_eq!(ingested(&scratch, "case.tar.zst").0, ["?"]);
}

#[test]
fn what_cannot_be_packed_is_refused_before_anything_is_written() {
    let recording = Recording::of_stacks(&[("main", 1)]);
    let scratch = saved(&recording);
    scratch.write("piped", recording.pipe()).write("folded", "main 1\n");
    for (script, said) in [
        ("perf-ingest perf.data --archive case.zip", "must end in .tar.zst"),
        ("perf-ingest perf.data --archive ./perf.data", "it is an input of this command"),
        ("perf-ingest --archive case.tar < <(cat piped)", "save it first"),
        ("perf-ingest folded --archive case.tar", "needs no archive"),
    ] {
        scratch.run(script).exits(2).says(said);
    }
    assert_eq!(scratch.stdout("find . -name 'case*'"), "");
}

#[test]
fn a_new_archive_keeps_the_earlier_ones() {
    let scratch = Scratch::new();
    for function in ["first", "second", "third"] {
        scratch.record(&Recording::of_stacks(&[(function, 1)]));
        scratch.run("perf-hists archive --symfs=. -o case.tar.zst").succeeds();
    }
    let functions =
        [".old", ".old.2", ""].map(|end| ingested(&scratch, &format!("case.tar.zst{end}")).0);
    assert_eq!(functions, [["first"], ["second"], ["third"]]);
}
