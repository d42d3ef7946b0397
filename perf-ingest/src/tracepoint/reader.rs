//! How one sample field is made from a payload: its number, and the text that perf shows for it.

use super::print::{Kernel, Number, Printer, plain};
use crate::format::{Cursor, IntegerType, PayloadField, Shape, Tracepoint};
use hists_core::model::{Datum, ValueType};

/// Whether a field's text is what its event's line shows for it, or its bare value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Pretty,
    Raw,
}

#[derive(Debug)]
pub enum Reader {
    Text(Printer),
    /// Without a printer, the type alone gives the text.
    Integer(Number, ValueType, Option<Printer>),
    List(PayloadField, Printer),
}

impl Reader {
    /// `line` is the tracepoint's print format, if that could be compiled.
    pub fn of_field(
        tracepoint: &Tracepoint,
        line: Option<&Printer>,
        field: &PayloadField,
        style: Style,
    ) -> Self {
        let name = field.name.as_str();
        let word = line.filter(|_| style == Style::Pretty).and_then(|line| line.word_of(name));
        match field.shape {
            Shape::Text => Self::Text(word.unwrap_or_else(|| Printer::plain(field))),
            Shape::Array(_) => {
                Self::List(field.clone(), word.unwrap_or_else(|| Printer::plain(field)))
            }
            // The kernel widens every argument of a system call, and prints it in hex.
            Shape::Integer if tracepoint.system == "syscalls" && style == Style::Pretty => {
                let declared = IntegerType::named(&field.c_type, tracepoint.long_size);
                let kind = declared.unwrap_or(field.integer_type());
                let names = word.filter(|word| !word.is_of_field(name));
                Self::integer(field, Number::field(field).cast(kind), names)
            }
            Shape::Integer => {
                let printer = word.or_else(|| line?.conversion_of(name));
                let decimal = printer.as_ref().and_then(Printer::as_decimal);
                match decimal.filter(|number| number.is_field(name)) {
                    Some(number) => Self::Integer(number.clone(), decimal_of(number), None),
                    None => Self::integer(field, Number::field(field), printer),
                }
            }
        }
    }

    /// Only pointers are `Hex`, which JSON has as strings. Any other number stays one there.
    fn integer(field: &PayloadField, number: Number, printer: Option<Printer>) -> Self {
        if field.c_type.contains('*') {
            return Self::Integer(number, ValueType::Hex, printer);
        }
        let is_hex = plain::is_hex(field) && !number.kind.is_signed;
        let printer = printer.or_else(|| is_hex.then(|| Printer::plain(field)));
        let value_type = decimal_of(&number);
        Self::Integer(number, value_type, printer)
    }

    /// One number of an array.
    pub fn of_element(field: &PayloadField, index: u32) -> Self {
        let index = Number::constant(index.into(), IntegerType::INT.unsigned());
        let number = Number::element(field, index);
        let value_type = decimal_of(&number);
        Self::Integer(number, value_type, None)
    }

    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Text(_) => ValueType::Text,
            Self::Integer(_, value_type, _) => *value_type,
            Self::List(..) => ValueType::List,
        }
    }

    /// The value, whose text lies in `buffer`. `None` if the payload is too short for it.
    #[inline]
    pub fn read<'a>(
        &self,
        payload: Cursor,
        kernel: &dyn Kernel,
        buffer: &'a mut Vec<u8>,
    ) -> Option<Datum<'a>> {
        let (number, printer) = match self {
            Self::Integer(number, _, None) => {
                return Some(Datum { number: number.value(payload)?, text: "" });
            }
            Self::Integer(number, _, Some(printer)) => (number.value(payload)?, printer),
            Self::Text(printer) | Self::List(_, printer) => (0, printer),
        };
        printer.write(payload, kernel, buffer)?;
        // The lossy conversion is several times slower than this test, even if it changes nothing.
        if !buffer.is_ascii() {
            *buffer = String::from_utf8_lossy(buffer).into_owned().into();
        }
        let number = match self {
            Self::List(field, _) => {
                (buffer.len() as u64, plain::write_json(field, payload, buffer)?).0
            }
            _ => number,
        };
        Some(Datum { number, text: str::from_utf8(buffer).ok()? })
    }
}

fn decimal_of(number: &Number) -> ValueType {
    if number.kind.is_signed { ValueType::Signed } else { ValueType::Unsigned }
}
