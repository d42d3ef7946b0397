//! One `%` of a print format, with its argument.

use super::addresses::AddressKind;
use super::digits::{push_hex, push_number};
use super::number::Number;
use super::parser::Operand;
use super::text::{Kernel, Text};
use crate::format::{Cursor, IntegerType, PayloadField};

/// Widths and precisions are limited to this, so that a format cannot fill the memory.
const MAX_WIDTH: usize = 1024;

#[derive(Clone, Debug)]
pub struct Conversion {
    /// Any of `-`, `+`, space, `#` and `0`.
    flags: String,
    width: Option<Number>,
    precision: Option<Number>,
    subject: Subject,
}

#[derive(Clone, Debug)]
enum Subject {
    /// An integer that has been cast to the conversion's type, and the conversion's letter.
    Integer(Number, char),
    Character(Number),
    Pointer(Number),
    Function {
        address: Number,
        with_offset: bool,
    },
    Address(PayloadField, AddressKind),
    Text(Text),
}

impl Conversion {
    /// Takes what follows a `%` off `template`, and what it prints off `arguments`.
    pub fn parse(
        template: &mut &str,
        arguments: &mut impl Iterator<Item = Operand>,
        long_size: u8,
    ) -> Option<Self> {
        let flags = take_while(template, |it| "-+ #0".contains(it)).to_owned();
        let width = count(template, arguments)?;
        let precision = match take_while(template, |it| it == '.') {
            "" => None,
            _ => count(template, arguments)?.or(Some(Number::constant(0, IntegerType::INT))),
        };
        let size = match take_while(template, |it| "hlLzZt".contains(it)) {
            "hh" => 1,
            "h" => 2,
            "" => 4,
            "ll" | "L" => 8,
            _ => long_size,
        };
        let letter = template.chars().next()?;
        *template = &template[letter.len_utf8()..];
        let subject = match (letter, arguments.next()?) {
            ('p', argument) => pointer(template, argument, long_size)?,
            ('s', argument) => Subject::Text(argument.into_text()),
            (_, Operand::Number(number)) if number.is_unknown() => Subject::Text(Text::unknown()),
            ('c', argument) => Subject::Character(argument.into_number()?),
            ('d' | 'i' | 'u' | 'x' | 'X' | 'o', argument) => {
                let kind = IntegerType { size, is_signed: matches!(letter, 'd' | 'i') };
                Subject::Integer(argument.into_number()?.cast(kind), letter)
            }
            _ => return None,
        };
        Some(Self { flags, width, precision, subject })
    }

    pub fn reads(&self, name: &str) -> bool {
        match &self.subject {
            Subject::Integer(number, _)
            | Subject::Character(number)
            | Subject::Pointer(number)
            | Subject::Function { address: number, .. } => number.reads(name),
            Subject::Address(field, _) => field.name == name,
            Subject::Text(text) => text.reads(name),
        }
    }

    /// Whether its argument is this integer field, and no function of it.
    pub fn is_of_field(&self, name: &str) -> bool {
        match &self.subject {
            Subject::Integer(number, _)
            | Subject::Character(number)
            | Subject::Pointer(number)
            | Subject::Function { address: number, .. }
            | Subject::Text(Text::Pointer(number)) => number.is_field(name),
            _ => false,
        }
    }

    /// The argument, if the conversion prints it as a decimal number without leading zeros.
    pub fn as_decimal(&self) -> Option<&Number> {
        match &self.subject {
            Subject::Integer(number, 'd' | 'i' | 'u') if !self.flags.contains('0') => Some(number),
            _ => None,
        }
    }

    /// `None` if the payload is too short.
    pub fn write(&self, payload: Cursor, kernel: &dyn Kernel, out: &mut Vec<u8>) -> Option<()> {
        let bounded = |count: &Option<Number>| match count {
            Some(count) => count.value(payload).map(|it| usize::try_from(it as i64).ok()),
            None => Some(None),
        };
        let width = bounded(&self.width)?.unwrap_or(0).min(MAX_WIDTH);
        let (precision, start) = (bounded(&self.precision)?, out.len());
        match &self.subject {
            Subject::Integer(number, letter) => {
                let value = number.value(payload)?;
                let is_negative = number.kind.is_signed && (value as i64) < 0;
                let (radix, prefix) = self.radix_and_prefix(*letter, value, is_negative);
                let fills = self.flags.contains('0') && !self.flags.contains('-');
                let digits = if fills { width.saturating_sub(prefix.len()) } else { 1 };
                out.extend(prefix.as_bytes());
                let size = if is_negative { value.wrapping_neg() } else { value };
                push_number(size, radix, precision.unwrap_or(digits).min(MAX_WIDTH), out);
                if *letter == 'X' {
                    out[start..].make_ascii_uppercase();
                }
            }
            Subject::Character(number) => {
                out.extend(Some(number.value(payload)? as u8).filter(|&byte| byte != 0));
            }
            Subject::Pointer(address) => match address.value(payload)? {
                0 => out.extend(b"(nil)"),
                address => push_hex(address, out),
            },
            Subject::Function { address, with_offset } => {
                let address = address.value(payload)?;
                match kernel.write_function(address, out) {
                    Some(offset) if *with_offset => {
                        out.push(b'+');
                        push_hex(offset, out);
                    }
                    Some(_) => {}
                    None => push_hex(address, out),
                }
            }
            Subject::Address(field, kind) => kind.write(field.data(payload)?, out),
            Subject::Text(text) => {
                text.write(payload, kernel, out)?;
                out.truncate(precision.map_or(usize::MAX, |most| start.saturating_add(most)));
            }
        }
        let padding = width.saturating_sub(out.len() - start);
        if padding > 0 {
            out.resize(out.len() + padding, b' ');
            out[start..].rotate_right(if self.flags.contains('-') { 0 } else { padding });
        }
        Some(())
    }

    fn radix_and_prefix(&self, letter: char, value: u64, is_negative: bool) -> (u64, &'static str) {
        let is_marked = value != 0 && self.flags.contains('#');
        match letter {
            'x' | 'X' => (16, if is_marked { "0x" } else { "" }),
            'o' => (8, if is_marked { "0" } else { "" }),
            _ if is_negative => (10, "-"),
            'd' | 'i' if self.flags.contains('+') => (10, "+"),
            _ => (10, ""),
        }
    }
}

fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|it| !test(it)).unwrap_or(text.len()));
    taken
}

/// A width or a precision, if there is one: digits, or a star for the next argument.
fn count(
    template: &mut &str,
    arguments: &mut impl Iterator<Item = Operand>,
) -> Option<Option<Number>> {
    Some(match take_while(template, |it| it == '*' || it.is_ascii_digit()) {
        "" => None,
        "*" => Some(arguments.next()?.into_number()?.cast(IntegerType::INT)),
        digits => Some(Number::constant(digits.parse::<u16>().ok()?.into(), IntegerType::INT)),
    })
}

/// The kernel takes all the letters and digits after `%p` to say what is pointed to.
fn pointer(template: &mut &str, argument: Operand, long_size: u8) -> Option<Subject> {
    let extension = take_while(template, |it| it.is_ascii_alphanumeric());
    let address = match argument {
        Operand::Bytes(field) => {
            return Some(Subject::Address(field, AddressKind::spelled(extension)?));
        }
        Operand::Number(number) if number.is_unknown() => {
            return Some(Subject::Text(Text::unknown()));
        }
        argument => argument.into_number()?.cast(IntegerType { size: long_size, is_signed: false }),
    };
    Some(match extension.chars().next() {
        Some('s' | 'f') => Subject::Function { address, with_offset: false },
        Some('S' | 'F' | 'B') => Subject::Function { address, with_offset: true },
        _ => Subject::Pointer(address),
    })
}
