//! C structures as lists of fields, which become bytes once the byte order is known.

/// The order of a file's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ByteOrder {
    /// As on x86 and aarch64.
    #[default]
    Little,
    /// As on s390x.
    Big,
}

#[derive(Clone, Debug)]
enum Field {
    Number { value: u64, size: usize },
    Bits(Vec<(u64, u32)>),
    Bytes(Vec<u8>),
}

/// The contents of a record or a feature.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    fields: Vec<Field>,
    size: usize,
}

impl Fields {
    /// No fields yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, size: usize, field: Field) -> Self {
        self.fields.push(field);
        self.size += size;
        self
    }

    /// Appends two bytes.
    pub fn u16(self, value: u16) -> Self {
        self.with(2, Field::Number { value: value.into(), size: 2 })
    }

    /// Appends four bytes.
    pub fn u32(self, value: u32) -> Self {
        self.with(4, Field::Number { value: value.into(), size: 4 })
    }

    /// Appends four bytes, such as a process id.
    pub fn i32(self, value: i32) -> Self {
        self.u32(value.cast_unsigned())
    }

    /// Appends eight bytes.
    pub fn u64(self, value: u64) -> Self {
        self.with(8, Field::Number { value, size: 8 })
    }

    /// Appends eight bytes for each value.
    pub fn u64s(self, values: &[u64]) -> Self {
        values.iter().copied().fold(self, Self::u64)
    }

    /// Appends the number of values, then the values.
    pub fn counted(self, values: &[u64]) -> Self {
        self.u64(values.len() as u64).u64s(values)
    }

    /// Appends a 64-bit word of C bit fields, as values and widths in the order of declaration.
    pub fn bits(self, fields: impl Into<Vec<(u64, u32)>>) -> Self {
        self.with(8, Field::Bits(fields.into()))
    }

    /// Appends bytes as they are.
    pub fn bytes(self, bytes: &[u8]) -> Self {
        self.padded(bytes, bytes.len())
    }

    /// Appends bytes, cut or filled with zeros to `size`.
    pub fn padded(self, bytes: &[u8], size: usize) -> Self {
        let mut bytes = bytes.to_vec();
        bytes.resize(size, 0);
        self.with(size, Field::Bytes(bytes))
    }

    /// Appends a record's text, with zeros up to a multiple of eight bytes.
    pub fn text(self, text: impl AsRef<[u8]>) -> Self {
        self.padded(text.as_ref(), (text.as_ref().len() + 1).next_multiple_of(8))
    }

    /// Appends a feature's text: its padded length, then its bytes.
    pub fn sized_text(self, text: &str) -> Self {
        let size = (text.len() + 1).next_multiple_of(64);
        self.u32(size as u32).padded(text.as_bytes(), size)
    }

    /// Appends other fields.
    pub fn and(mut self, other: Self) -> Self {
        self.fields.extend(other.fields);
        self.size += other.size;
        self
    }

    /// These fields behind a record header.
    pub(super) fn into_record(self, kind: u32, misc: u16) -> Self {
        let size = u16::try_from(self.size + 8).expect("a record holds less than 64 KiB");
        Self::new().u32(kind).u16(misc).u16(size).and(self)
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// The bytes.
    pub fn encode(&self, order: ByteOrder) -> Vec<u8> {
        let number = |value: u64, size: usize| match order {
            ByteOrder::Little => value.to_le_bytes()[..size].to_vec(),
            ByteOrder::Big => value.to_be_bytes()[8 - size..].to_vec(),
        };
        let encode = |field: &Field| match field {
            Field::Number { value, size } => number(*value, *size),
            Field::Bits(fields) => number(pack(fields, order), 8),
            Field::Bytes(bytes) => bytes.clone(),
        };
        self.fields.iter().flat_map(encode).collect()
    }
}

/// Compilers for big-endian machines fill a word from its most significant bit.
fn pack(fields: &[(u64, u32)], order: ByteOrder) -> u64 {
    let (mut word, mut used) = (0, 0);
    for &(value, width) in fields {
        word |= value << if order == ByteOrder::Little { used } else { 64 - used - width };
        used += width;
    }
    word
}
