//! Data types, in a form that does not depend on the format that described them.
//!
//! A type owns the types that it holds by value, so a layout can be shown without its binary. A
//! pointer has only the id of its target, because types point to each other in circles, and because
//! most targets are never needed.

use std::ops::Range;
use std::sync::Arc;

/// Identifies a type within the DWARF or BTF that describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u64);

/// A type, without qualifiers such as `const`.
#[derive(Debug, PartialEq, Eq)]
pub struct Type {
    /// The name, such as `struct order`, `long int`, `char*` or `alloc::string::String`. A typedef
    /// names a structure only if the structure has no name of its own.
    pub name: String,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes, which is at least 1.
    pub alignment: u64,
    /// What the type is made of.
    pub kind: Kind,
    /// Whether a class has virtual bases, which follow its members at offsets that may vary.
    pub has_virtual_base: bool,
    /// For a pointer, what lies beside its target.
    pub(super) neighbours: Neighbours,
}

/// What lies before and after an object. A later kind says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Neighbours {
    /// Other variables, as the object is a whole variable, or a header that other data follows.
    Variables,
    /// Possibly the rest of some larger structure, as with a reference.
    Unknown,
    /// Possibly more objects of the same type, as with a plain pointer.
    Alike,
    /// Surely more objects of the same type, as with a slice.
    Elements,
    /// Rust's hash table has its entries below the pointer, and its control bytes from there up.
    Buckets,
}

/// What a [`Type`] is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An integer, character, boolean or enumeration without fields.
    Integer,
    /// A floating-point number.
    Float,
    /// A pointer or reference, with its target. `void*` has none.
    Pointer(Option<TypeId>),
    /// A function, with the type of its result.
    Function(Option<TypeId>),
    /// An array. One with several dimensions is an array of arrays.
    Array {
        /// The type of each element.
        element: Arc<Type>,
        /// How many elements there are. A flexible array does not say, and has the size 0.
        count: Option<u64>,
    },
    /// A structure or class, with its members in the order of their offsets.
    Struct(Vec<Member>),
    /// A union. A Rust enum is a union of its variants, and of its tag if that has bytes of its
    /// own.
    Union(Vec<Member>),
    /// A type that is declared, and whose definition is not known.
    Opaque,
}

/// A field or base class of a structure or union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The name. It is empty for a base class, and for an anonymous structure or union.
    pub name: String,
    /// The member's type.
    pub ty: Arc<Type>,
    /// The offset of the member's first byte.
    pub offset: u64,
    /// The bits of a bit field, counted from the lowest bit of the byte at `offset`.
    pub bits: Option<Range<u32>>,
    /// Whether the member is a base class.
    pub is_base: bool,
}

impl Type {
    /// Makes a type with the alignment that its parts require.
    pub fn new(name: String, size: u64, kind: Kind) -> Self {
        let of_size = 1 << size.trailing_zeros().min(4);
        let alignment = match &kind {
            Kind::Integer | Kind::Float | Kind::Pointer(_) => of_size,
            Kind::Array { element, .. } => element.alignment,
            Kind::Struct(members) | Kind::Union(members) => {
                let is_packed =
                    |it: &Member| it.bits.is_none() && !it.offset.is_multiple_of(it.ty.alignment);
                let widest = members.iter().map(|it| it.ty.alignment).fold(1, u64::max);
                if members.iter().any(is_packed) || !size.is_multiple_of(widest) {
                    1
                } else {
                    widest
                }
            }
            Kind::Function(_) | Kind::Opaque => 1,
        };
        Self { name, size, alignment, kind, has_virtual_base: false, neighbours: Neighbours::Alike }
    }

    /// The members of a structure or union. Other types have none.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            Kind::Struct(members) | Kind::Union(members) => members,
            _ => &[],
        }
    }

    /// The size without the virtual bases, which is what a class takes up as a base of another.
    pub fn size_as_base(&self) -> u64 {
        let end = |it: &Member| match it.is_base {
            true => it.offset.saturating_add(it.ty.size_as_base()),
            false => it.bytes().end,
        };
        match self.has_virtual_base {
            true => self.members().iter().map(end).max().unwrap_or(0),
            false => self.size,
        }
    }

    /// Whether the type ends in a flexible array, so that an object may be larger than `size`.
    /// Older code gives such an array one element.
    pub fn is_open_ended(&self) -> bool {
        match &self.kind {
            Kind::Array { count, .. } => matches!(count, None | Some(0 | 1)),
            Kind::Struct(members) => members.last().is_some_and(|it| it.ty.is_open_ended()),
            _ => false,
        }
    }
}

impl Member {
    /// The bytes that the member takes up in its structure.
    pub fn bytes(&self) -> Range<u64> {
        let size = self.bits.as_ref().map_or(self.ty.size, |bits| bits.end.div_ceil(8).into());
        self.offset..self.offset.saturating_add(size)
    }
}
