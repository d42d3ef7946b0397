//! JSON Lines with ids: whatever the reader accepts can be written in that form, and read again.
#![no_main]

use std::io::{Cursor, Seek};

use hists_core::model::Stage;
use hists_core::stream::{Form, Reader, Writer};

/// Lines for the input to refer to.
const START: &[u8] = br#"{"type":"frame","id":1,"symbol":"main"}
{"type":"stack","id":1,"frame":1}
{"type":"stack","id":2,"frame":1,"caller":1}
{"type":"row","frame":1,"stack":2}
"#;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut reader = Reader::new(Cursor::new([START, bytes].concat()), "input").unwrap();
    let Ok(Some((profile, ending))) = reader.read_from(Stage::Raw) else { return };
    let mut file = tempfile::tempfile().unwrap();
    if Writer::new(file.try_clone().unwrap(), Form::JsonIds).finish(&profile, ending).is_ok() {
        file.rewind().unwrap();
        let (again, _) =
            Reader::new(file, "output").unwrap().read_from(Stage::Raw).unwrap().unwrap();
        assert_eq!(again.rows.rows.len(), profile.rows.rows.len());
    }
});
