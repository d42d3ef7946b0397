//! A field's text where no print format tells of it, as perf derives that from its type.

use super::digits::{join, push_hex, push_number};
use crate::format::{Cursor, PayloadField, Shape};

/// Whether an integer field is shown in hex.
pub fn is_hex(field: &PayloadField) -> bool {
    field.c_type.contains('*') || (field.c_type.contains("long") && !field.is_signed)
}

/// `None` if the payload is too short.
pub fn write(field: &PayloadField, payload: Cursor, out: &mut Vec<u8>) -> Option<()> {
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    match field.shape {
        Shape::Integer if is_hex(field) => push_hex(field.bits(payload)?, out),
        Shape::Integer => match field.integer(payload)? {
            value if value < 0 && field.is_signed => {
                out.push(b'-');
                push_number(value.unsigned_abs(), 10, 1, out);
            }
            value => push_number(value as u64, 10, 1, out),
        },
        // Unlike perf, take any UTF-8 for text.
        Shape::Text
            if str::from_utf8(field.text(payload)?).is_ok_and(|text| {
                text.bytes().all(|byte| is_printable(&byte) || !byte.is_ascii())
            }) =>
        {
            out.extend(field.text(payload)?);
        }
        Shape::Text | Shape::Array(_) => {
            out.extend(b"ARRAY[");
            let bytes = field.data(payload)?.rest().iter();
            join(bytes, b", ", out, |&byte, out| push_number(byte.into(), 16, 2, out));
            out.push(b']');
        }
    }
    Some(())
}
