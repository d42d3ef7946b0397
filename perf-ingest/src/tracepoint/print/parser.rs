//! Parses the arguments of a print format: C expressions, after the preprocessor.
//!
//! Every function returns `None` for what cannot be evaluated outside the kernel, such as a call.

use super::number::{Number, Operator};
use super::text::{Names, Text};
use super::tokens::{Token, tokens};
use crate::format::{IntegerType, PayloadField, Shape, Tracepoint};

/// Parsing recurses this deep at most. The kernel's formats reach about 40.
const MAX_NESTING: usize = 80;
/// The most operators that are not constant in one format, because evaluating recurses once for
/// each.
const MAX_OPERATORS: usize = 250;

/// What an expression stands for.
pub enum Operand {
    Number(Number),
    Text(Text),
    /// An array in the payload, or the address of a field.
    Bytes(PayloadField),
}

impl Operand {
    pub fn into_number(self) -> Option<Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn into_bytes(self) -> Option<PayloadField> {
        if let Self::Bytes(field) = self { Some(field) } else { None }
    }

    pub fn into_text(self) -> Text {
        match self {
            Self::Number(address) if address.is_unknown() => Text::unknown(),
            Self::Number(address) => Text::Pointer(address),
            Self::Text(text) => text,
            Self::Bytes(field) => Text::Field(field),
        }
    }
}

/// The template of a tracepoint's print format, and its arguments.
pub fn parse(tracepoint: &Tracepoint) -> Option<(String, Vec<Operand>)> {
    let tokens = tokens(&tracepoint.print_format, tracepoint.long_size)?;
    let mut parser = Parser { rest: &tokens, tracepoint, nesting: 0, operators: 0 };
    let (template, mut arguments) = (parser.string()?, Vec::new());
    while parser.eat(",") {
        arguments.push(parser.expression()?);
    }
    parser.rest.is_empty().then_some((template, arguments))
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    tracepoint: &'a Tracepoint,
    nesting: usize,
    operators: usize,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a Token<'a>> {
        self.rest.split_off_first()
    }

    fn eat(&mut self, mark: &'static str) -> bool {
        self.rest.first() == Some(&Token::Punctuation(mark)) && self.next().is_some()
    }

    fn expect(&mut self, mark: &'static str) -> Option<()> {
        self.eat(mark).then_some(())
    }

    fn string(&mut self) -> Option<String> {
        if let Token::String(text) = self.next()? { Some(text.clone()) } else { None }
    }

    fn field(&mut self) -> Option<PayloadField> {
        let Token::Name(name) = self.next()? else { return None };
        self.tracepoint.field(name).cloned()
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.nesting += 1;
        let parsed = if self.nesting <= MAX_NESTING { parse(self) } else { None };
        self.nesting -= 1;
        parsed
    }

    fn number(&mut self) -> Option<Number> {
        self.expression()?.into_number()
    }

    fn expression(&mut self) -> Option<Operand> {
        let test = self.binary(0)?;
        if !self.eat("?") {
            return Some(test);
        }
        let (test, yes) = (test.into_number()?, self.nested(Self::expression)?);
        self.expect(":")?;
        Some(match (yes, self.nested(Self::expression)?) {
            (Operand::Number(yes), Operand::Number(no)) => {
                Operand::Number(Number::choice(test, yes, no))
            }
            _ if test.is_unknown() => Operand::Text(Text::unknown()),
            (yes, no) => {
                Operand::Text(Text::Choice(test, [yes.into_text(), no.into_text()].into()))
            }
        })
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Option<Operand> {
        let mut left = self.nested(Self::unary)?;
        while let Some(Token::Punctuation(mark)) = self.rest.first()
            && let Some((operator, binding)) = Operator::spelled(mark)
            && binding > floor
        {
            self.next();
            let right = self.nested(|parser| parser.binary(binding))?.into_number()?;
            let result = Number::binary(operator, left.into_number()?, right);
            self.operators += usize::from(result.as_constant().is_none());
            left = (self.operators <= MAX_OPERATORS).then_some(Operand::Number(result))?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Operand> {
        let int = |value: i64| Number::constant(value as u64, IntegerType::INT);
        let (operator, left) = match self.rest {
            [Token::Punctuation("+"), ..] => (Operator::Add, int(0)),
            [Token::Punctuation("-"), ..] => (Operator::Subtract, int(0)),
            [Token::Punctuation("~"), ..] => (Operator::BitXor, int(-1)),
            [Token::Punctuation("!"), ..] => (Operator::Equal, int(0)),
            [Token::Punctuation("&"), Token::Name("REC"), Token::Punctuation("->"), rest @ ..] => {
                self.rest = rest;
                return Some(Operand::Bytes(self.field()?));
            }
            _ => return self.cast(),
        };
        self.next();
        let right = self.nested(Self::unary)?.into_number()?;
        Some(Operand::Number(Number::binary(operator, left, right)))
    }

    fn cast(&mut self) -> Option<Operand> {
        let before = self.rest;
        let Some(c_type) = self.type_name().filter(|c_type| self.is_cast_to(c_type)) else {
            self.rest = before;
            return self.indexed();
        };
        let kind = IntegerType::named(&c_type, self.tracepoint.long_size);
        Some(match (self.nested(Self::unary)?, kind) {
            // An unknown pointer such as `vmemmap_base` is taken for zero, as in perf. A page's
            // address then prints as the page's number.
            (Operand::Number(base), Some(kind)) if base.is_unknown() && c_type.contains('*') => {
                Operand::Number(Number::constant(0, kind))
            }
            (Operand::Number(number), Some(kind)) => Operand::Number(number.cast(kind)),
            (operand, _) => operand,
        })
    }

    /// Reads what may be the type of a cast: nothing but names and stars, in parentheses.
    fn type_name(&mut self) -> Option<String> {
        self.expect("(")?;
        let mut words = Vec::new();
        loop {
            match self.next()? {
                Token::Name(word) if words.last() != Some(&"*") => words.push(*word),
                Token::Punctuation("*") if !words.is_empty() => words.push("*"),
                Token::Punctuation(")") if !words.is_empty() => return Some(words.join(" ")),
                _ => return None,
            }
        }
    }

    /// We lack the kernel's typedefs, so `(name)` is a cast only if an operand must follow.
    fn is_cast_to(&self, c_type: &str) -> bool {
        c_type.contains(' ')
            || IntegerType::named(c_type, self.tracepoint.long_size).is_some()
            || match self.rest.first() {
                Some(Token::Punctuation(mark)) => ["(", "~", "!"].contains(mark),
                next => next.is_some(),
            }
    }

    fn indexed(&mut self) -> Option<Operand> {
        let operand = self.primary()?;
        if !self.eat("[") {
            return Some(operand);
        }
        let element = Number::element(&operand.into_bytes()?, self.number()?);
        self.expect("]").map(|()| Operand::Number(element))
    }

    fn primary(&mut self) -> Option<Operand> {
        let operand = match (self.next()?, self.rest) {
            (&Token::Number(value, kind), _) => Operand::Number(Number::constant(value, kind)),
            (Token::String(text), _) => Operand::Text(Text::Literal(text.clone())),
            (Token::Name("REC"), [Token::Punctuation("->"), rest @ ..])
            | (
                Token::Punctuation("("),
                [Token::Name("REC"), Token::Punctuation(")"), Token::Punctuation("->"), rest @ ..],
            ) => {
                self.rest = rest;
                match self.field()? {
                    field if field.shape == Shape::Integer => {
                        Operand::Number(Number::field(&field))
                    }
                    field => Operand::Bytes(field),
                }
            }
            (Token::Punctuation("("), _) => (self.expression()?, self.expect(")")?).0,
            (Token::Name("sizeof"), _) => {
                let kind = IntegerType::named(&self.type_name()?, self.tracepoint.long_size)?;
                Operand::Number(Number::constant(kind.size.into(), IntegerType::INT))
            }
            (Token::Name(function), [Token::Punctuation("("), rest @ ..]) => {
                self.rest = rest;
                (self.call(function)?, self.expect(")")?).0
            }
            (Token::Name(_), _) => Operand::Number(Number::UNKNOWN),
            (Token::Punctuation(_), _) => return None,
        };
        Some(operand)
    }

    fn call(&mut self, function: &str) -> Option<Operand> {
        Some(match function.replace("__get_rel_", "__get_").as_str() {
            "__get_str" | "__get_dynamic_array" | "__get_sockaddr" => Operand::Bytes(self.field()?),
            "__get_dynamic_array_len" => Operand::Number(Number::length(&self.field()?)),
            "__get_bitmask" => Operand::Text(Text::Bitmask(self.field()?)),
            "__get_cpumask" => Operand::Text(Text::CpuList(self.field()?)),
            "__builtin_expect" => (self.expression()?, self.expect(",")?, self.number()?).0,
            "__print_flags" | "__print_flags_u64" => {
                let (value, separator) = (self.number()?, (self.expect(",")?, self.string()?).1);
                Operand::Text(Text::Flags { value, separator, names: self.names()? })
            }
            "__print_symbolic" | "__print_symbolic_u64" => {
                Operand::Text(Text::Symbolic { value: self.number()?, names: self.names()? })
            }
            "__print_hex" | "__print_hex_str" => {
                let (field, length) = self.bytes_and_count()?;
                let separator: &[u8] = if function == "__print_hex" { b" " } else { b"" };
                Operand::Text(Text::Hex { field, length, separator })
            }
            "__print_array" => {
                let (field, count) = self.bytes_and_count()?;
                self.expect(",")?;
                let size =
                    self.number()?.as_constant().filter(|size| matches!(size, 1 | 2 | 4 | 8));
                let field = field.into_array_of(size? as u8);
                Operand::Text(Text::Array { field, count })
            }
            _ => return None,
        })
    }

    fn bytes_and_count(&mut self) -> Option<(PayloadField, Number)> {
        let field = self.expression()?.into_bytes()?;
        self.expect(",")?;
        Some((field, self.number()?))
    }

    /// `, { 1, "A" }, { 2, "B" }`. A name whose value is unknown is left out, so that the number
    /// is shown and not a guess.
    fn names(&mut self) -> Option<Names> {
        let mut names = Names::new();
        while self.eat(",") && self.eat("{") {
            if self.eat("}") {
                continue;
            }
            let (value, (), name) = (self.number()?, self.expect(",")?, self.expression()?);
            self.expect("}")?;
            if let (Some(value), Text::Literal(name)) = (value.as_constant(), name.into_text()) {
                names.push((value, name));
            }
        }
        Some(names)
    }
}
