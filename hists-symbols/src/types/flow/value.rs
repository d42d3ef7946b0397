//! What is known about the value in a register, and how arithmetic changes that.
//!
//! A value is `base + offset + stride * i`, for some unknown integer `i`. For example, with `s`
//! pointing to a `struct shop` whose array `items` is at offset 16 and has elements of 72 bytes,
//! `&s->items[i]` has that structure as its base, the offset 16 and the stride 72. The stride is
//! what tells an index into an array from a move to some other field.

use std::sync::Arc;

use crate::types::access::Unknown;
use crate::types::function::Space;
use crate::types::layout;
use crate::types::model::Neighbours;
use crate::types::program::TypeRef;

/// No object lies below this address. Rust uses such addresses for empty collections.
const FIRST_PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value<'a> {
    pub base: Base<'a>,
    pub offset: i64,
    /// Zero if the value is exact.
    pub stride: i64,
    /// Names `i`, so that `8 * i + i` is seen to have the stride 9. Zero if it has no name.
    pub symbol: u32,
    /// The part of the offset that was added to `i` while that had 32 bits, or taken from it before
    /// a global's address was added. It mostly belongs to the source's index, as in
    /// `table[c - '0']`, but a compiler may have put a field's offset there.
    pub slack: i32,
    /// How much larger the offset is on some other path, or for another value of an index. A
    /// compiler may choose between two fields by computing their offsets, so this must not lead to
    /// another field.
    pub spread: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base<'a> {
    /// A value that a correct program does not use, such as a register that a call has destroyed.
    Undefined,
    /// A number or a pointer, and the reason for not knowing more.
    Unknown(Unknown),
    Number,
    /// The difference of two pointers. Adding it to a pointer may lead to another object.
    Distance,
    /// The frame address.
    Frame,
    /// The start of an address space.
    Static(Space),
    Object(Object<'a>),
}

/// An object that is known only by its type.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    pub ty: TypeRef<'a>,
    pub neighbours: Neighbours,
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.ty, other.ty) && self.neighbours == other.neighbours
    }
}

impl<'a> Value<'a> {
    pub const UNDEFINED: Self = Self::exact(Base::Undefined, 0);
    pub const UNKNOWN: Self = Self::unknown(Unknown::NoVariable);
    pub const NUMBER: Self = Self::varying(Base::Number);

    pub const fn exact(base: Base<'a>, offset: i64) -> Self {
        Self { base, offset, stride: 0, symbol: 0, slack: 0, spread: 0 }
    }

    const fn varying(base: Base<'a>) -> Self {
        Self { base, offset: 0, stride: 1, symbol: 0, slack: 0, spread: 0 }
    }

    pub const fn unknown(cause: Unknown) -> Self {
        Self::varying(Base::Unknown(cause))
    }

    pub fn object(ty: TypeRef<'a>, offset: i64, neighbours: Neighbours) -> Self {
        Self::exact(Base::Object(Object { ty, neighbours }), offset)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.base, Base::Frame | Base::Static(_) | Base::Object(_))
    }

    pub fn constant(&self) -> Option<i64> {
        (self.base == Base::Number && self.stride == 0).then_some(self.offset)
    }

    /// Whether using the value as an address would fault.
    pub fn is_null(&self) -> bool {
        self.constant().is_some_and(|it| it.unsigned_abs() < FIRST_PAGE)
    }

    pub fn moved(self, by: i64) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let (stride, symbol) = match (self, other) {
            (it, Self { stride: 0, .. }) | (Self { stride: 0, .. }, it) => (it.stride, it.symbol),
            _ if self.shares_symbol(&other) => {
                (self.stride.wrapping_add(other.stride), self.symbol)
            }
            _ => (gcd(self.stride, other.stride), 0),
        };
        let base = match (self.base, other.base) {
            (Base::Undefined, _) | (_, Base::Undefined) => return Self::UNDEFINED,
            _ if self.shares_symbol(&other) && !self.is_pointer() && !other.is_pointer() => {
                Base::Number
            }
            (Base::Number, base) | (base, Base::Number) => base,
            // An offset in the thread-local block already identifies its variable, so adding the
            // thread pointer changes nothing.
            (Base::Static(Space::Thread), base @ Base::Static(Space::ThreadLocal))
            | (base @ Base::Static(Space::ThreadLocal), Base::Static(Space::Thread)) => base,
            (Base::Unknown(a), Base::Unknown(b)) => Base::Unknown(a.max(b)),
            (Base::Unknown(_), base) | (base, Base::Unknown(_)) if base != Base::Distance => base,
            _ => return Self::unknown(Unknown::Arithmetic),
        };
        let slack = self.slack_beside(other).wrapping_add(other.slack_beside(self));
        let mut spread = self.spread.saturating_add(other.spread);
        // The common divisor hides the longer stride, which may be the distance between two fields.
        if spread == 0 && symbol == 0 && self.stride != 0 && other.stride != 0 {
            spread = self.stride.unsigned_abs().max(other.stride.unsigned_abs()) as i32;
        }
        Self { base, offset: self.offset.wrapping_add(other.offset), stride, symbol, slack, spread }
    }

    /// The slack, when this value is added to `other`. An index that starts below zero, as in
    /// `table[i - 8]`, must not make a global variable pass for the one before it.
    fn slack_beside(self, other: Self) -> i32 {
        let is_index = !self.is_pointer() && self.stride > 0 && self.spread == 0;
        let is_variable = matches!(other.base, Base::Static(_)) && other.stride == 0;
        match is_index && is_variable && self.offset < 0 && self.slack == 0 {
            true => self.offset.wrapping_sub(self.offset.rem_euclid(self.stride)) as i32,
            false => self.slack,
        }
    }

    fn shares_symbol(&self, other: &Self) -> bool {
        self.symbol != 0 && self.symbol == other.symbol
    }

    /// This value, if it is a fixed distance from an `unknown` one that is in fact a `pointer`.
    pub fn given(self, unknown: Self, pointer: Self) -> Option<Self> {
        let is_plain = |it: Self| matches!(it.base, Base::Unknown(_)) && it.stride == 1;
        (self.shares_symbol(&unknown)
            && is_plain(self)
            && is_plain(unknown)
            && pointer.is_pointer())
        .then(|| pointer.moved(self.offset.wrapping_sub(unknown.offset)))
    }

    pub fn times(self, factor: i64) -> Self {
        match self.base {
            _ if factor == 1 => self,
            Base::Undefined => self,
            _ if factor == -1 && self.is_pointer() => Self::varying(Base::Distance),
            Base::Number | Base::Unknown(_) => Self {
                base: Base::Number,
                offset: self.offset.wrapping_mul(factor),
                stride: self.stride.wrapping_mul(factor),
                symbol: self.symbol,
                slack: self.slack.wrapping_mul(factor as i32),
                spread: self.spread.saturating_mul(factor as i32),
            },
            _ => Self { stride: factor, ..Self::NUMBER },
        }
    }

    pub fn minus(self, other: Self) -> Self {
        match other.is_pointer() {
            true => Self::varying(Base::Distance),
            false => self.plus(other.times(-1)),
        }
    }

    /// The low 32 bits.
    pub fn narrowed(self) -> Self {
        match self.base {
            Base::Undefined => self,
            Base::Static(_) if self.stride == 0 && i32::try_from(self.offset).is_ok() => self,
            Base::Number | Base::Unknown(_) => {
                let offset = i64::from(self.offset as i32);
                let slack = offset - offset.checked_rem_euclid(self.stride).unwrap_or(offset);
                Self { base: Base::Number, offset, slack: slack as i32, ..self }
            }
            _ => Self::NUMBER,
        }
    }

    pub fn masked(self, mask: i64) -> Self {
        let step = 1 << mask.trailing_zeros().min(32);
        match self.base {
            Base::Undefined => self,
            Base::Number if self.stride == 0 => Self::exact(Base::Number, self.offset & mask),
            // This clears the tag that a program keeps in the low bits of an aligned pointer.
            Base::Object(object)
                if (!mask).cast_unsigned() < object.ty.alignment && self.offset == 0 =>
            {
                self
            }
            // A mask that keeps 48 bits may be there to clear a tag in the high bits.
            _ if self.is_pointer() && !(0..1 << 40).contains(&mask) => {
                Self::unknown(Unknown::Arithmetic)
            }
            Base::Unknown(_) if !(0..1 << 40).contains(&mask) => {
                Self { stride: step, ..Self::varying(self.base) }
            }
            _ => Self { stride: step, ..Self::NUMBER },
        }
    }

    /// A value with this base and offset, whose stride also reaches every value of `other`.
    pub fn widened(self, other: Self) -> Self {
        let distance = self.offset.wrapping_sub(other.offset);
        let spread = if self.spread == 0 { other.spread } else { self.spread };
        Self { stride: gcd(gcd(self.stride, other.stride), distance), symbol: 0, spread, ..self }
    }
}

pub fn gcd(a: i64, b: i64) -> i64 {
    layout::gcd(a.unsigned_abs(), b.unsigned_abs()).cast_signed()
}
