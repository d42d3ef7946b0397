//! The one place that knows bincode.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::{Deserialize, Serialize};

/// Without a limit, a damaged length aborts the process. It counts decoded bytes, not encoded.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 128 << 20 }>> =
    bincode::config::standard().with_limit();

pub(super) fn put(out: &mut Vec<u8>, item: &impl Serialize) {
    bincode::serde::encode_into_std_write(item, out, CONFIG)
        .expect("a vector takes any bytes, and the model has no type that bincode refuses");
}

/// Takes an item from the front of `bytes`.
pub(super) fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (item, used) = bincode::serde::borrow_decode_from_slice(bytes, CONFIG).ok()?;
    *bytes = &bytes[used..];
    Some(item)
}
