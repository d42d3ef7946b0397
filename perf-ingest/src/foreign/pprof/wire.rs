//! The outermost fields of a protocol buffer, one at a time.

use hists_core::Error;
use prost::encoding::{WireType, decode_key, decode_varint};

/// `profile.proto` has 15 fields today.
const MAX_FIELD: u32 = 31;

pub struct WireField<'a> {
    pub number: u32,
    /// The field's bytes, including its key, so that they can be decoded as a message of their own.
    pub whole: &'a [u8],
    /// The message or the string that it holds.
    pub payload: &'a [u8],
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("its pprof data is damaged: {cause}; copy or write it again"))
}

/// The fields of a profile. `None` stands for the rest, if that is cut or makes no sense.
pub fn fields(mut rest: &[u8]) -> impl Iterator<Item = Option<WireField<'_>>> {
    std::iter::from_fn(move || {
        let field = (!rest.is_empty()).then(|| first(rest))?;
        rest = field.as_ref().map_or(&[], |field| &rest[field.whole.len()..]);
        Some(field)
    })
}

fn first(bytes: &[u8]) -> Option<WireField<'_>> {
    let (number, start, length) = head(bytes)?;
    let whole = bytes.get(..start.checked_add(length)?)?;
    Some(WireField { number, whole, payload: &whole[start..] })
}

/// A field's number, and the offset and the length of its payload.
fn head(bytes: &[u8]) -> Option<(u32, usize, usize)> {
    let mut rest = bytes;
    let (number, kind) = decode_key(&mut rest).ok().filter(|&(number, _)| number <= MAX_FIELD)?;
    let value = decode_varint(&mut rest).ok()?;
    let length = match (kind, number) {
        (WireType::Varint, 7..) => 0,
        (WireType::LengthDelimited, _) => value.try_into().ok()?,
        _ => return None,
    };
    Some((number, bytes.len() - rest.len(), length))
}

/// Whether `start`, the first bytes of a file, is a pprof profile. The format has no signature. So
/// the bytes must parse as fields, of which the last may be cut, and must include control
/// characters that no text has.
pub fn recognizes(start: &[u8]) -> bool {
    const LONGEST_HEAD: usize = 12;
    let whole_fields: Vec<_> = fields(start).flatten().map(|field| field.whole.len()).collect();
    let (fields, rest) = start.split_at(whole_fields.iter().sum());
    whole_fields.len() >= 2
        && fields.iter().any(|&byte| (1..b'\t').contains(&byte))
        && (rest.len() < LONGEST_HEAD || head(rest).is_some())
}
