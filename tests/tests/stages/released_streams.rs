//! A stream that release 0.1 wrote means the same today.
//!
//! `golden/version-1-keys.hists` is never regenerated. The release made it from the JSON Lines
//! beside it, by `perf-collapse -b -p '^main$' -s KEYS | perf-sort`, with a key of every kind.
//! `version-2-keys.hists` is the same profile in version 2, and is never regenerated either.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::PathBuf;

use hists_core::model::Stage;
use hists_core::report::Key;
use hists_core::stream::{Form, Reader, Writer};
use hists_tests::{Scratch, project_root};

fn golden() -> PathBuf {
    project_root().join("tests/golden/version-1-keys.hists")
}

#[test]
fn every_key_keeps_its_number() {
    let bytes = fs::read(golden()).unwrap();
    let mut reader = Reader::new(Cursor::new(bytes), "golden").unwrap();
    let (profile, ending) = reader.read_from(Stage::Raw).unwrap().unwrap();
    let column = |name| profile.meta.column_named(name).unwrap();
    let expected = [
        Key::Comm,
        Key::Pid,
        Key::Tid,
        Key::Tgid,
        Key::Run,
        Key::Dso,
        Key::Symbol,
        Key::SymbolOffset,
        Key::Cpu,
        Key::Time,
        Key::Parent,
        Key::DsoFrom,
        Key::DsoTo,
        Key::SymbolFrom,
        Key::SymbolTo,
        Key::Mispredict,
        Key::Cycles,
        Key::Abort,
        Key::InTx,
        Key::Column(column("team")),
        Key::Total(column("local_weight")),
    ];
    assert_eq!(profile.report.as_ref().unwrap().query.keys, expected);

    let scratch = Scratch::new();
    let again = File::create(scratch.path("again")).unwrap();
    Writer::new(again, Form::Binary).finish(&profile, ending).unwrap();
    let version_2 = fs::read(golden().with_file_name("version-2-keys.hists")).unwrap();
    assert_eq!(scratch.read("again"), version_2);
}

#[test]
fn every_key_keeps_its_value() {
    assert_values(golden());
    assert_values(golden().with_file_name("version-2-keys.hists"));
}

fn assert_values(stream: PathBuf) {
    let csv = Scratch::new().stdout(&format!("perf-render --format csv '{}'", stream.display()));
    let lines: Vec<_> = csv.lines().map(|line| line.split(',')).collect();
    let [names, values] = lines.try_into().expect("a heading and one entry");
    let cells: Vec<_> = names.zip(values).map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(
        cells.join(" "),
        "comm=worker pid=8:worker tid=8:worker tgid=7:server run=web-1 dso=libc.so symbol=memcpy \
         symoff=memcpy+0x0 cpu=3 time=1.2 parent=main dso_from=app dso_to=libc.so \
         symbol_from=parse symbol_to=memcpy mispredict=true cycles=12 abort=false in_tx=true \
         team=storage weight=50 overhead=100 children= samples=2 period=2"
    );
}
