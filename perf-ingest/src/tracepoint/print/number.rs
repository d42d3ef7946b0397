//! Integer expressions over a payload, with C's types. Constant parts are worked out as they are
//! built, so that a sample pays only for what depends on it.

use crate::format::{Cursor, IntegerType, PayloadField};

#[derive(Clone, Debug)]
pub struct Number {
    pub kind: IntegerType,
    node: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Constant(u64),
    /// The value depends on a name that the kernel left unexpanded, such as an enum's or `jiffies`.
    Unknown,
    Field(PayloadField),
    Element(PayloadField, Box<Number>),
    /// The bytes that a dynamic array takes.
    Length(PayloadField),
    Cast(Box<Number>),
    /// Holds the type in which the operands are evaluated. For a comparison, that is not the
    /// result's type.
    Binary(Operator, IntegerType, Box<[Number; 2]>),
    Choice(Box<[Number; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Unequal,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl Operator {
    /// The operator, and how tightly it binds.
    pub fn spelled(mark: &str) -> Option<(Self, u8)> {
        Some(match mark {
            "*" => (Self::Multiply, 10),
            "/" => (Self::Divide, 10),
            "%" => (Self::Remainder, 10),
            "+" => (Self::Add, 9),
            "-" => (Self::Subtract, 9),
            "<<" => (Self::ShiftLeft, 8),
            ">>" => (Self::ShiftRight, 8),
            "<" => (Self::Less, 7),
            "<=" => (Self::LessOrEqual, 7),
            ">" => (Self::Greater, 7),
            ">=" => (Self::GreaterOrEqual, 7),
            "==" => (Self::Equal, 6),
            "!=" => (Self::Unequal, 6),
            "&" => (Self::BitAnd, 5),
            "^" => (Self::BitXor, 4),
            "|" => (Self::BitOr, 3),
            "&&" => (Self::And, 2),
            "||" => (Self::Or, 1),
            _ => return None,
        })
    }

    /// What C leaves undefined, such as a division by zero, is zero.
    fn apply(self, kind: IntegerType, left: u64, right: u64) -> u64 {
        let wide = |bits| match kind.is_signed {
            true => i128::from(kind.extend(bits) as i64),
            false => i128::from(kind.extend(bits)),
        };
        let (a, b) = (wide(left), wide(right));
        (match self {
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b).unwrap_or(0),
            Self::Remainder => a.checked_rem(b).unwrap_or(0),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::ShiftLeft => a << right.min(64),
            Self::ShiftRight => a >> right.min(64),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Greater => (a > b).into(),
            Self::GreaterOrEqual => (a >= b).into(),
            Self::Equal => (a == b).into(),
            Self::Unequal => (a != b).into(),
            Self::BitAnd => a & b,
            Self::BitXor => a ^ b,
            Self::BitOr => a | b,
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
        }) as u64
    }
}

/// C's usual arithmetic conversions.
fn common(a: IntegerType, b: IntegerType) -> IntegerType {
    let size = a.size.max(b.size).max(IntegerType::INT.size);
    IntegerType { size, is_signed: [a, b].iter().all(|it| it.is_signed || it.size < size) }
}

impl Number {
    pub const UNKNOWN: Self = Self { kind: IntegerType::INT, node: Node::Unknown };

    pub fn constant(value: u64, kind: IntegerType) -> Self {
        Self { kind, node: Node::Constant(kind.extend(value)) }
    }

    pub fn field(field: &PayloadField) -> Self {
        Self { kind: field.integer_type(), node: Node::Field(field.clone()) }
    }

    pub fn element(field: &PayloadField, index: Self) -> Self {
        Self { kind: field.integer_type(), node: Node::Element(field.clone(), index.into()) }
            .folded()
    }

    pub fn length(field: &PayloadField) -> Self {
        Self { kind: IntegerType::INT, node: Node::Length(field.clone()) }
    }

    pub fn cast(self, kind: IntegerType) -> Self {
        // Most conversions cast a field to the type that it has, which each sample would pay for.
        if kind == self.kind {
            return self;
        }
        Self { kind, node: Node::Cast(self.into()) }.folded()
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        use Operator::*;
        let both = common(left.kind, right.kind);
        let (working, kind) = match operator {
            ShiftLeft | ShiftRight => [common(left.kind, left.kind); 2].into(),
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | Unequal | And | Or => {
                (both, IntegerType::INT)
            }
            _ => (both, both),
        };
        Self { kind, node: Node::Binary(operator, working, [left, right].into()) }.folded()
    }

    pub fn choice(test: Self, yes: Self, no: Self) -> Self {
        Self { kind: common(yes.kind, no.kind), node: Node::Choice([test, yes, no].into()) }
            .folded()
    }

    fn operands(&self) -> &[Self] {
        match &self.node {
            Node::Element(_, inner) | Node::Cast(inner) => std::slice::from_ref(inner),
            Node::Binary(.., operands) => &operands[..],
            Node::Choice(operands) => &operands[..],
            _ => &[],
        }
    }

    fn folded(self) -> Self {
        if self.operands().iter().any(Self::is_unknown) {
            return Self::UNKNOWN;
        }
        let is_constant = self.operands().iter().all(|it| it.as_constant().is_some());
        // Whatever reads a field fails on the empty payload.
        match is_constant.then(|| self.value(Cursor::default())).flatten() {
            Some(value) => Self::constant(value, self.kind),
            None => self,
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.node, Node::Unknown)
    }

    pub fn as_constant(&self) -> Option<u64> {
        if let Node::Constant(value) = self.node { Some(value) } else { None }
    }

    /// Whether the expression is only the field `name`, perhaps with casts.
    pub fn is_field(&self, name: &str) -> bool {
        match &self.node {
            Node::Field(field) => field.name == name,
            Node::Cast(inner) => inner.is_field(name),
            _ => false,
        }
    }

    pub fn reads(&self, name: &str) -> bool {
        matches!(&self.node, Node::Field(field) | Node::Element(field, _) if field.name == name)
            || self.operands().iter().any(|operand| operand.reads(name))
    }

    /// Extended to 64 bits as its type says. `None` if the payload is too short.
    #[inline(always)]
    pub fn value(&self, payload: Cursor) -> Option<u64> {
        match &self.node {
            // Most expressions are a bare field, which is read here without a call.
            Node::Field(field) => Some(self.kind.extend(field.bits(payload)?)),
            _ => self.evaluate(payload),
        }
    }

    #[inline(never)]
    fn evaluate(&self, payload: Cursor) -> Option<u64> {
        Some(self.kind.extend(match &self.node {
            Node::Constant(value) => *value,
            Node::Unknown => 0,
            Node::Field(field) => field.bits(payload)?,
            Node::Element(field, index) => {
                // Formats index past a dynamic array that happens to be short.
                field.data(payload)?;
                field.element(payload, index.value(payload)?).unwrap_or(0)
            }
            Node::Length(field) => field.data(payload)?.rest().len() as u64,
            Node::Cast(inner) => inner.value(payload)?,
            Node::Binary(operator, kind, operands) => {
                operator.apply(*kind, operands[0].value(payload)?, operands[1].value(payload)?)
            }
            Node::Choice(operands) => {
                let [test, yes, no] = &**operands;
                if test.value(payload)? != 0 { yes } else { no }.value(payload)?
            }
        }))
    }
}
