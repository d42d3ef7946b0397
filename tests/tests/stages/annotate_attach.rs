//! `perf-annotate --attach`: listings that travel in the stream.

use hists_core::listing::{Flow, Listing, attached};
use hists_core::model::{Profile, Stage};
use hists_core::stream::Reader;
use hists_tests::recording::abi::branch;
use hists_tests::{Event, Scratch};

use crate::generated::*;
use crate::hardware::with_branches;

fn read(scratch: &Scratch, script: &str) -> (Profile, Vec<Listing>) {
    scratch.run(&format!("{script} > attached")).succeeds();
    let mut reader = Reader::open(Some(&scratch.path("attached"))).unwrap();
    let (profile, _) = reader.read_from(Stage::Raw).unwrap().unwrap();
    let listings = attached(&profile).unwrap();
    (profile, listings)
}

#[test]
fn a_listing_has_code_source_and_targets_and_rows_find_their_instructions() {
    let (profile, listings) =
        read(&sampled(), &format!("{SORTED} | perf-annotate --attach --source"));
    let [hot, leaf] = &listings[..] else { panic!("{listings:?}") };
    assert_eq!([&hot.symbol, &leaf.symbol], ["hot", "leaf"]);
    let (jump, call) = (&hot.instructions[3], &hot.instructions[4]);
    assert_eq!((jump.text.as_str(), jump.flow, jump.target), ("jne 2", Flow::Jump, Some(1)));
    assert_eq!((call.callee.as_deref(), call.file, call.line), (Some("leaf"), Some(0), Some(3)));
    assert_eq!(hot.files[0].lines[1], (2, "while (++n < 10);".to_owned()));
    let mut periods = [0; 6];
    for row in &profile.rows.rows {
        if let Some(at) = hot.instruction_at(&profile.tables, row.location) {
            periods[at] += row.period;
        }
    }
    assert_eq!(periods, [0, 18, 63, 0, 9, 0]);
}

#[test]
fn the_report_is_unchanged_and_later_stages_keep_the_listings() {
    let scratch = sampled();
    let table = |stage: &str| scratch.stdout(&format!("{SORTED} | {stage} | perf-render"));
    assert_eq!(table("perf-annotate --attach"), table("cat"));
    let script = format!("{SORTED} | perf-annotate --attach --top 1 --json | perf-collapse -s dso");
    assert_eq!(Vec::from_iter(read(&scratch, &script).1.iter().map(|it| &it.symbol)), ["hot"]);
}

#[test]
fn without_source_no_text_is_left_even_of_an_earlier_stage() {
    let scratch = sampled();
    let script = format!("{SORTED} | perf-annotate --attach --source | perf-annotate --attach");
    let (_, listings) = read(&scratch, &script);
    assert!(listings[0].files.iter().all(|file| file.lines.is_empty()));
    assert_eq!(listings[0].instructions[1].line, Some(2));
    assert!(!String::from_utf8_lossy(&scratch.read("attached")).contains("while"));
}

#[test]
fn ipc_comes_along() {
    let script = format!("{SORTED} | perf-annotate --attach hot");
    let (_, listings) = read(&with_branches(branch::ANY), &script);
    assert_eq!((listings[0].ipc, listings[0].instructions[3].cycles), (Some(0.73), Some(3.5)));
}

#[test]
fn missing_code_or_samples_never_stop_the_stream() {
    let scratch = sampled();
    scratch.run(&format!("{SORTED} > saved; rm jit-*.dump")).succeeds();
    let (_, listings) = read(&scratch, "perf-annotate --attach -i saved");
    assert!(listings[0].notes[0].contains("only offsets"), "{listings:?}");

    let (scratch, recording) = program([Event::new("cycles")]);
    let script = format!("{SORTED} | perf-annotate --attach");
    assert_eq!(read(scratch.record(&recording), &script).1, []);
}
