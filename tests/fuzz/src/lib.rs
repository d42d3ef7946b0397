//! What the targets for perf-ingest share.

use std::io::Seek;
use std::sync::LazyLock;

use hists_core::model::Stage;
use hists_core::stream::{Form, Reader, Writer};
use perf_ingest::{Input, Options};
use tempfile::TempDir;

/// Keeps the paths that the fuzzer invents away from this machine's files.
static EMPTY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Whatever ingest makes of `bytes`, it does not panic, and what it writes can be read.
pub fn ingest(bytes: Vec<u8>) {
    let (inline, no_inline) = (bytes.len() % 3 == 1, bytes.len() % 3 == 2);
    ingest_with(bytes, Options { inline, no_inline, ..Options::default() });
}

/// The same, with these options.
pub fn ingest_with(bytes: Vec<u8>, mut options: Options) {
    let Ok(input) = Input::from_bytes("input", bytes) else { return };
    options.search.symfs = Some(EMPTY.path().into());
    let mut stream = tempfile::tempfile().unwrap();
    let writer = Writer::new(stream.try_clone().unwrap(), Form::Binary);
    if perf_ingest::ingest(input, &options, writer).is_ok() {
        stream.rewind().unwrap();
        match Reader::new(stream, "output").unwrap().read_from(Stage::Raw) {
            Ok(profile) => assert!(profile.is_some()),
            // Ingest adds nothing up, so it is the reader that refuses insane periods.
            Err(error) => assert!(error.to_string().contains("a sum is too large"), "{error}"),
        }
    }
}
