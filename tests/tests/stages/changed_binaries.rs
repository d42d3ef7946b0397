//! A binary that was rebuilt, replaced or damaged never gives wrong names.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use hists_core::model::ObjectKind;
use hists_symbols::unwind::{Inspector, MachineCode};
use hists_symbols::{ObjectIdentity, Reason, RecordingContext, SearchOptions};

use crate::compiled::{BY_ID, ID, Program, WITH_ID, finder_for, name, source};

const REBUILD: &str = "cc -O2 -Dhot=innocent -o new prog.c && mv new prog";

#[test]
fn a_rebuilt_or_deleted_binary_comes_from_the_cache_or_not_at_all() {
    for (change, reason) in [(REBUILD, Reason::BuildIdMismatch), ("rm prog", Reason::Missing)] {
        let program = Program::new(WITH_ID).then("cp prog original").then(change);
        assert_eq!(program.hot_is(&program.finder(), &program.wanted(&ID)), Err(reason));
        let program = program.then(&format!("install -D original cache/{BY_ID}/elf"));
        assert_eq!(program.hot_is(&program.finder(), &program.wanted(&ID)).unwrap(), "hot");
    }
}

#[test]
fn without_a_build_id_a_newer_file_lends_nothing() {
    let program = Program::new(WITH_ID);
    let earlier = SystemTime::now() - Duration::from_secs(3600);
    let recording = RecordingContext { written_at: Some(earlier), ..RecordingContext::default() };
    let finder = finder_for(program.search(), recording.clone());
    let (with_id, without) = (program.wanted(&ID), program.wanted(&[]));
    assert_eq!(program.hot_is(&finder, &without), Err(Reason::NewerThanRecording));
    assert_eq!(program.hot_is(&finder, &with_id).unwrap(), "hot");
    let symfs =
        finder_for(SearchOptions { symfs: Some("/".into()), ..program.search() }, recording);
    assert_eq!(program.hot_is(&symfs, &without).unwrap(), "hot");
    File::open(&without.path).unwrap().set_modified(earlier).unwrap();
    assert_eq!(program.hot_is(&finder, &without).unwrap(), "hot");
    let deleted = ObjectIdentity { path: program.scratch.path("prog (deleted)"), ..without };
    assert_eq!(program.hot_is(&finder, &deleted), Err(Reason::Replaced));
}

#[test]
fn a_file_replaced_while_recording_lends_nothing_despite_its_build_id() {
    let program = Program::new(WITH_ID);
    let inode = program.scratch.path("prog").metadata().unwrap().ino();
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    let from = |start| {
        let (started_at, written_at) = (Some(start), Some(start + 2 * hour));
        finder_for(
            program.search(),
            RecordingContext { started_at, written_at, ..RecordingContext::default() },
        )
    };
    let mapped = |inode, superseded| ObjectIdentity { inode, superseded, ..program.wanted(&ID) };
    for (start, wanted, lends) in [
        (now - hour, mapped(inode + 1, false), false),
        (now - hour, mapped(inode, false), true),
        (now - hour, mapped(0, false), true),
        // It was installed before the recording, or after it, as on another machine.
        (now + hour, mapped(inode + 1, false), true),
        (now - 3 * hour, mapped(inode + 1, false), true),
        (now + hour, mapped(inode + 1, true), false),
        (now + hour, mapped(inode, true), true),
    ] {
        let expected = if lends { Ok("hot".into()) } else { Err(Reason::Replaced) };
        assert_eq!(program.hot_is(&from(start), &wanted), expected, "{start:?} {wanted:?}");
    }
}

#[test]
fn only_regular_files_are_opened() {
    let program = Program::new("").then("rm prog && mkfifo prog");
    for kind in [ObjectKind::File, ObjectKind::Jit] {
        let opened =
            program.hot_is(&program.finder(), &ObjectIdentity { kind, ..program.wanted(&[]) });
        assert_eq!(opened, Err(Reason::Unreadable("not a regular file".into())));
    }
}

#[test]
fn damage_anywhere_in_a_file_costs_at_most_its_names() {
    let program = Program::new(WITH_ID);
    let intact = program.scratch.read("prog");
    let (mut named, mut refused) = (0, 0);
    for at in (0..intact.len() - 8).step_by(4).filter(|&at| intact[at..at + 8] != [0; 8]) {
        let mut bytes = intact.clone();
        bytes[at..at + 8].fill(0xff);
        program.scratch.write("prog", bytes);
        match program.open() {
            Ok(binary) => {
                named += usize::from(name(&binary, program.hot) == "hot");
                binary.source_frames(program.hot);
                binary.code(program.hot, 4);
                binary.symbol_at_link(program.hot);
                if let Some(code) = MachineCode::of(&binary) {
                    Inspector::new(code).facts(program.hot, false, None);
                }
            }
            Err(Reason::Damaged(_)) => refused += 1,
            Err(other) => panic!("damage at {at} is reported as: {other}"),
        }
    }
    assert!(refused > 0 && named > 10 * refused, "{named} named, {refused} refused");
}

#[test]
fn damaged_debug_data_leaves_the_symbols() {
    let program = Program::new(WITH_ID).then("objcopy --update-section .debug_info=prog.c prog");
    let binary = program.open().unwrap();
    assert_eq!((name(&binary, program.hot), source(&binary, program.hot)), ("hot".into(), vec![]));
    assert!(matches!(binary.shortcoming(), Some(Reason::Damaged(_))));
}
