//! Expressions whose value is text: strings, and the kernel's `__print_*` helpers.

use super::digits::{join, push_bytes, push_hex, push_number};
use super::number::Number;
use crate::format::{Cursor, Order, PayloadField};

/// What a print format may ask of the recorded kernel.
pub trait Kernel {
    /// Appends the name of the function at `address`, and returns the offset in it.
    fn write_function(&self, address: u64, out: &mut Vec<u8>) -> Option<u64>;
    /// The constant string at `address`.
    fn string(&self, address: u64) -> Option<&str>;
}

/// Values or bits, and their names.
pub type Names = Vec<(u64, String)>;

#[derive(Clone, Debug)]
pub enum Text {
    Literal(String),
    Field(PayloadField),
    /// The address of one of the kernel's constant strings.
    Pointer(Number),
    Choice(Number, Box<[Text; 2]>),
    Flags {
        value: Number,
        separator: String,
        names: Names,
    },
    Symbolic {
        value: Number,
        names: Names,
    },
    Hex {
        field: PayloadField,
        length: Number,
        separator: &'static [u8],
    },
    Array {
        field: PayloadField,
        count: Number,
    },
    /// In words of 32 bits, the highest first.
    Bitmask(PayloadField),
    /// As ranges, such as `0,2-3`.
    CpuList(PayloadField),
}

impl Text {
    /// What stands for a value that the recording does not tell.
    pub fn unknown() -> Self {
        Self::Literal("?".into())
    }

    pub fn reads(&self, name: &str) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Choice(test, texts) => test.reads(name) || texts.iter().any(|it| it.reads(name)),
            Self::Pointer(value) | Self::Flags { value, .. } | Self::Symbolic { value, .. } => {
                value.reads(name)
            }
            Self::Field(field)
            | Self::Hex { field, .. }
            | Self::Array { field, .. }
            | Self::Bitmask(field)
            | Self::CpuList(field) => field.name == name,
        }
    }

    /// `None` if the payload is too short.
    pub fn write(&self, payload: Cursor, kernel: &dyn Kernel, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Literal(text) => out.extend(text.as_bytes()),
            Self::Field(field) => out.extend(field.text(payload)?),
            Self::Pointer(address) => {
                let address = address.value(payload)?;
                match kernel.string(address) {
                    Some(text) => out.extend(text.as_bytes()),
                    None => push_number(address, 16, 1, out),
                }
            }
            Self::Choice(test, texts) => {
                texts[usize::from(test.value(payload)? == 0)].write(payload, kernel, out)?;
            }
            Self::Flags { value, separator, names } => {
                write_flags(unsigned(value, payload)?, separator, names, out);
            }
            Self::Symbolic { value, names } => {
                let bits = unsigned(value, payload)?;
                let is_named = |(named, _): &&(u64, _)| *named == value.kind.extend(bits);
                match names.iter().find(is_named) {
                    Some((_, name)) => out.extend(name.as_bytes()),
                    None => push_hex(bits, out),
                }
            }
            Self::Hex { field, length, separator } => {
                let (bytes, length) = (field.data(payload)?.rest(), length.value(payload)?);
                push_bytes(&bytes[..bytes.len().min(length as usize)], separator, out);
            }
            Self::Array { field, count } => {
                let kind = field.integer_type().unsigned();
                let elements = field.elements(payload)?.take(count.value(payload)? as usize);
                join(elements, b" ", out, |it, out| {
                    push_number(kind.extend(it as u64), 10, 1, out)
                });
            }
            Self::Bitmask(field) => {
                let bytes = lowest_first(field, payload)?;
                join(bytes.chunks(4).rev(), b",", out, |word, out| {
                    word.iter().rev().for_each(|&byte| push_number(byte.into(), 16, 2, out));
                });
            }
            Self::CpuList(field) => write_ranges(&lowest_first(field, payload)?, out),
        }
        Some(())
    }
}

fn unsigned(value: &Number, payload: Cursor) -> Option<u64> {
    Some(value.kind.unsigned().extend(value.value(payload)?))
}

/// A name may stand for several bits, and the first that fits takes them.
fn write_flags(mut bits: u64, separator: &str, names: &Names, out: &mut Vec<u8>) {
    let mut before = "";
    for (mask, name) in names {
        if *mask != 0 && bits & mask == *mask {
            out.extend(std::mem::replace(&mut before, separator).as_bytes());
            out.extend(name.as_bytes());
            bits &= !mask;
        }
    }
    if bits != 0 {
        out.extend(before.as_bytes());
        push_hex(bits, out);
    }
}

/// The bytes of a mask, which is an array of words.
fn lowest_first(field: &PayloadField, payload: Cursor) -> Option<Vec<u8>> {
    let mut bytes = field.data(payload)?.rest().to_vec();
    if payload.order() == Order::Big {
        bytes.chunks_mut(field.element_size().into()).for_each(<[u8]>::reverse);
    }
    Some(bytes)
}

fn write_ranges(mask: &[u8], out: &mut Vec<u8>) {
    let set: Vec<_> =
        (0..8 * mask.len()).filter(|bit| mask[bit / 8] >> (bit % 8) & 1 != 0).collect();
    join(set.chunk_by(|a, b| a + 1 == *b), b",", out, |range, out| {
        push_number(range[0] as u64, 10, 1, out);
        if let [_, .., last] = range {
            out.push(b'-');
            push_number(*last as u64, 10, 1, out);
        }
    });
}
