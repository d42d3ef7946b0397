//! Print formats: the C `printf` with which the kernel would show a payload.
//!
//! A format is compiled once into [`Piece`]s, which are then written for each sample. The text is
//! the same as perf's, except that arithmetic has C's types and that an unknown constant is not
//! taken for zero unless it is cast to a pointer.

mod addresses;
mod conversion;
mod digits;
mod number;
mod parser;
pub mod plain;
mod text;
mod tokens;

use self::conversion::Conversion;
pub use self::number::Number;
pub use self::text::Kernel;
use crate::format::{Cursor, PayloadField, Tracepoint};

/// A longer line is cut. The largest payload has as many bytes.
const MAX_LINE: usize = 64 << 10;

#[derive(Clone, Debug)]
enum Piece {
    Literal(String),
    Conversion(Box<Conversion>),
    Plain(PayloadField),
}

/// Makes text from payloads.
#[derive(Clone, Debug)]
pub struct Printer(Vec<Piece>);

impl Printer {
    /// The tracepoint's own line. `None` if that takes something that only the kernel can do.
    pub fn compile(tracepoint: &Tracepoint) -> Option<Self> {
        let (template, arguments) = parser::parse(tracepoint)?;
        let (mut rest, mut arguments) = (template.trim_end_matches('\n'), arguments.into_iter());
        let (mut pieces, mut literal) = (Vec::new(), String::new());
        while let Some((before, after)) = rest.split_once('%') {
            literal += before;
            rest = after;
            if let Some(after) = rest.strip_prefix('%') {
                literal.push('%');
                rest = after;
                continue;
            }
            let conversion = Conversion::parse(&mut rest, &mut arguments, tracepoint.long_size)?;
            pieces.push(Piece::Literal(std::mem::take(&mut literal)));
            pieces.push(Piece::Conversion(conversion.into()));
        }
        pieces.push(Piece::Literal(literal + rest));
        Some(Self(pieces))
    }

    /// A line of `start`, and then each field's name and value.
    pub fn of_fields(start: &str, tracepoint: &Tracepoint) -> Self {
        let fields = tracepoint.own_fields().iter().flat_map(|field| {
            [Piece::Literal(format!(" {}=", field.name)), Piece::Plain(field.clone())]
        });
        Self([Piece::Literal(start.into())].into_iter().chain(fields).collect())
    }

    /// A field, as its type suggests.
    pub fn plain(field: &PayloadField) -> Self {
        Self(vec![Piece::Plain(field.clone())])
    }

    /// The word that follows a field's name in this line, such as the `%s%s` of `prev_state=%s%s`.
    pub fn word_of(&self, name: &str) -> Option<Self> {
        self.0.iter().enumerate().find_map(|(position, piece)| {
            let Piece::Literal(text) = piece else { return None };
            let (before, after) = text.rsplit_once(name)?;
            let start = after.strip_prefix(['=', ':', ' '])?.trim_start();
            if before.ends_with(|it: char| it.is_alphanumeric() || it == '_') || start.contains(' ')
            {
                return None;
            }
            // The bracket that ends `(flags=%s)` is no part of the value.
            let ends = if before.ends_with(['(', '[']) { ",;)]" } else { ",;" };
            let mut word = vec![Piece::Literal(start.to_owned())];
            let mut rest = self.0[position + 1..].iter().peekable();
            while let Some(piece) = rest.next() {
                match piece {
                    Piece::Literal(text) if text.contains(' ') || rest.peek().is_none() => {
                        let end = text.split(' ').next()?.trim_end_matches(|it| ends.contains(it));
                        word.push(Piece::Literal(end.to_owned()));
                        break;
                    }
                    piece => word.push(piece.clone()),
                }
            }
            Some(Self(word)).filter(|word| word.conversions().any(|it| it.reads(name)))
        })
    }

    /// The conversion of this line that prints an integer field itself, if one does.
    pub fn conversion_of(&self, name: &str) -> Option<Self> {
        self.0.windows(2).find_map(|pair| match pair {
            [Piece::Literal(before), piece @ Piece::Conversion(it)] if it.is_of_field(name) => {
                let prefix = if before.ends_with("0x") { "0x" } else { "" };
                Some(Self(vec![Piece::Literal(prefix.into()), piece.clone()]))
            }
            _ => None,
        })
    }

    /// Whether the printer prints only this integer field, in whatever base.
    pub fn is_of_field(&self, name: &str) -> bool {
        self.conversions().all(|conversion| conversion.is_of_field(name))
    }

    /// The number that the printer prints, if it prints only one, in decimal.
    pub fn as_decimal(&self) -> Option<&Number> {
        let mut pieces =
            self.0.iter().filter(|piece| !matches!(piece, Piece::Literal(it) if it.is_empty()));
        match (pieces.next()?, pieces.next()) {
            (Piece::Conversion(conversion), None) => conversion.as_decimal(),
            _ => None,
        }
    }

    fn conversions(&self) -> impl Iterator<Item = &Conversion> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Conversion(conversion) => Some(&**conversion),
            _ => None,
        })
    }

    /// Replaces `out` with the text. `None` if the payload is too short for it.
    pub fn write(&self, payload: Cursor, kernel: &dyn Kernel, out: &mut Vec<u8>) -> Option<()> {
        out.clear();
        for piece in &self.0 {
            match piece {
                Piece::Literal(text) => out.extend(text.as_bytes()),
                Piece::Conversion(conversion) => conversion.write(payload, kernel, out)?,
                Piece::Plain(field) => plain::write(field, payload, out)?,
            }
            if out.len() > MAX_LINE {
                out.truncate(MAX_LINE);
                break;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests;
