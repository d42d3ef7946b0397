//! The only module that calls bincode.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::{Deserialize, Serialize};

/// bincode checks each length against this limit before it allocates. It counts a number at its
/// size in memory, which is eight times what a small number takes in a frame.
const MAX_ITEM_BYTES: usize = 8 * super::MAX_PAYLOAD;

const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_ITEM_BYTES>> =
    bincode::config::standard().with_limit();

/// Appends to a vector. bincode's own adapter would check for an I/O error after every number.
struct Appender<'a>(&'a mut Vec<u8>);

impl Writer for Appender<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

/// Appends the bytes of `item`.
#[inline]
pub(super) fn put(out: &mut Vec<u8>, item: impl Serialize) {
    bincode::serde::encode_into_writer(item, Appender(out), CONFIG)
        .expect("every wire type can be encoded, and a vector takes any bytes");
}

/// Removes one item from the front of `bytes`, or returns `None` if they are malformed.
#[inline]
pub(super) fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (item, used) = bincode::serde::borrow_decode_from_slice(bytes, CONFIG).ok()?;
    *bytes = &bytes[used..];
    Some(item)
}

/// Passes each item of `payload` to `keep`, which returns `None` to refuse one.
#[inline]
pub(super) fn take_each<'a, T: Deserialize<'a>>(
    mut payload: &'a [u8],
    mut keep: impl FnMut(T) -> Option<()>,
) -> Option<()> {
    while !payload.is_empty() {
        keep(take(&mut payload)?)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_length_is_refused() {
        let mut bytes = Vec::new();
        put(&mut bytes, (1_u64 << 60, "text"));
        assert_eq!(take::<String>(&mut &bytes[..]), None);
        assert_eq!(take::<Vec<u64>>(&mut &bytes[..]), None);
    }
}
