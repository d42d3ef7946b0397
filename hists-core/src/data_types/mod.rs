//! Which data each sample touched, as `perf-ingest --types` puts it into a stream.
//!
//! A row has keys such as `type` and `typeoff`, which are text for tables. The row also has a few
//! internal labels that give the same facts as numbers, and together form an [`Access`]. An access
//! names a [`Layout`], which is an attachment. A saved stream can therefore show the cost of each
//! field long after its binary is gone.
//!
//! A layout has no costs. Its reader adds them up from the rows, so it stays true under any later
//! filter or selection.

mod hot_fields;
mod layout;

pub use hot_fields::Scatter;
pub use layout::{Layout, Member, MemberKind};

use crate::keys;
use crate::model::{Column, ColumnId, Label, LabelsId, Meta, Scope, StrId, Tables, ValueType};

/// The size of a cache line, in bytes.
pub const CACHE_LINE: u64 = 64;

/// The value of `typecause` for a sample whose type is known.
pub const KNOWN: &str = "the type is known";
/// The value of `typecause` for a sample whose instruction touches no memory.
pub const NO_ACCESS: &str = "the instruction touches no memory";
/// The value of `typecause` for a return address, a saved register, a temporary or the canary.
pub const ON_STACK: &str = "a part of the stack that is no variable";

/// A type's name without the keyword that C puts before it, so `order` for `struct order`.
pub fn without_keyword(name: &str) -> &str {
    let keywords = ["struct ", "union ", "class ", "enum "];
    keywords.iter().find_map(|keyword| name.strip_prefix(keyword)).unwrap_or(name)
}

/// Whether an instruction reads or writes memory. It is the value of the key `typeop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// The instruction reads memory.
    Load,
    /// The instruction writes memory.
    Store,
    /// The instruction reads and then writes, as an increment does.
    Update,
}

impl Operation {
    /// The text of the key `typeop`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Update => "update",
        }
    }

    /// Whether it counts among the loads. An update counts as a load and as a store.
    pub fn loads(self) -> bool {
        self != Self::Store
    }

    /// Whether it counts among the stores.
    pub fn stores(self) -> bool {
        self != Self::Load
    }
}

/// Some bytes of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent {
    /// The offset of the first byte in the type.
    pub offset: u64,
    /// How many bytes there are.
    pub size: u64,
    /// The bits that matter, from the lowest bit of the first byte, if not all do.
    pub mask: Option<u64>,
}

/// What a row's instruction did to data of a known type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    /// The name under which the type's [`Layout`] is attached.
    pub layout: StrId,
    /// The bytes that were touched.
    pub extent: Extent,
    /// Whether the instruction read or wrote, if that is known.
    pub operation: Option<Operation>,
}

/// The columns in which rows hold their [`Access`].
#[derive(Clone, Copy, Debug)]
pub struct AccessColumns {
    /// In the order of [`INTERNAL_COLUMNS`].
    internal: [ColumnId; 4],
    operation: ColumnId,
}

const INTERNAL_COLUMNS: [(&str, ValueType); 4] = [
    ("perf._layout", ValueType::Text),
    ("perf._data_offset", ValueType::Unsigned),
    ("perf._data_size", ValueType::Unsigned),
    ("perf._data_mask", ValueType::Hex),
];

impl AccessColumns {
    /// Declares the columns, and the key `typeop`.
    pub fn declare(meta: &mut Meta) -> Self {
        let operation = meta.declare(keys::TYPEOP.column());
        let declare =
            |(name, holds)| meta.declare(Column::new(name, "", Scope::Row).with_type(holds));
        Self { internal: INTERNAL_COLUMNS.map(declare), operation }
    }

    /// `None` unless the stream was made with `perf-ingest --types`.
    pub fn of(meta: &Meta) -> Option<Self> {
        let [layout, offset, size, mask] =
            INTERNAL_COLUMNS.map(|(name, _)| meta.column_named(name));
        let internal = [layout?, offset?, size?, mask?];
        Some(Self { internal, operation: keys::TYPEOP.find(meta)? })
    }

    /// The labels that say which `extent` of which `layout` was touched.
    pub fn labels(&self, layout: StrId, extent: Extent, tables: &mut Tables) -> Vec<Label> {
        let [of_layout, offset, size, mask] = self.internal;
        let mut labels = vec![
            Label::text(of_layout, layout),
            Label::whole(offset, extent.offset, tables),
            Label::whole(size, extent.size, tables),
        ];
        labels.extend(extent.mask.map(|bits| Label {
            column: mask,
            value: tables.strings.intern(format!("{bits:#x}")),
            number: Some(bits.into()),
        }));
        labels
    }

    /// The access of a row with these `labels`, if its type is known.
    pub fn access(&self, labels: LabelsId, tables: &Tables) -> Option<Access> {
        let [layout, offset, size, mask] = self.internal;
        let number = |column| tables.label_number(labels, column)?.to_u64();
        let layout = tables.label(labels, layout)?;
        let extent = Extent { offset: number(offset)?, size: number(size)?, mask: number(mask) };
        let operation = tables.label(labels, self.operation).and_then(|text| {
            let mut all = [Operation::Load, Operation::Store, Operation::Update].into_iter();
            all.find(|operation| operation.name() == tables.strings[text])
        });
        Some(Access { layout, extent, operation })
    }
}
