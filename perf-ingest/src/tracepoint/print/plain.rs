//! A field's text where no print format tells of it, as perf derives that from its type.

use super::digits::{join, push_bytes, push_hex, push_number, push_signed};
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
        Shape::Integer => push_decimal(field, field.integer(payload)?, out),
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
            push_bytes(field.data(payload)?.rest(), b", ", out);
            out.push(b']');
        }
    }
    Some(())
}

/// Appends an array's numbers as a list in JSON. `None` if the payload is too short.
pub fn write_json(field: &PayloadField, payload: Cursor, out: &mut Vec<u8>) -> Option<()> {
    out.push(b'[');
    join(field.elements(payload)?, b",", out, |element, out| push_decimal(field, element, out));
    out.push(b']');
    Some(())
}

fn push_decimal(field: &PayloadField, value: i64, out: &mut Vec<u8>) {
    if field.is_signed { push_signed(value, out) } else { push_number(value as u64, 10, 1, out) }
}
