//! A tracepoint's `format` file, and the fields of the payloads that it describes.
//!
//! kprobes and uprobes have the same files. A payload is a [`Cursor`], so it knows its byte order.

use super::{Cursor, Order};

/// The most fields in one format. It is twice what the kernel allows a probe.
const MAX_FIELDS: usize = 256;

#[derive(Debug)]
pub struct Tracepoint {
    pub id: u64,
    pub system: String,
    pub name: String,
    /// The fields in the format's order, which starts with the `common_` fields.
    pub fields: Vec<PayloadField>,
    /// The arguments of a C `printf`, which make a line of text from a payload.
    pub print_format: String,
    /// The size of the recorded kernel's `long` and pointers.
    pub long_size: u8,
}

#[derive(Clone, Debug)]
pub struct PayloadField {
    pub name: String,
    /// As declared, without `__data_loc` or brackets.
    pub c_type: String,
    pub shape: Shape,
    pub is_signed: bool,
    storage: Storage,
    offset: u16,
    size: u16,
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Integer,
    Text,
    /// Integers of so many bytes each. A struct is an array of its bytes.
    Array(u8),
}

/// Where a field's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Storage {
    Inline,
    /// From the field's offset to the payload's end.
    Trailing,
    /// `__data_loc`: the field holds their length and their offset in the payload.
    Dynamic,
    /// `__rel_loc`: the same, with an offset from the field's end.
    Relative,
}

impl Tracepoint {
    /// `None` if the name, the id or any field makes no sense.
    pub fn parse(system: &str, text: &str, long_size: u8) -> Option<Self> {
        let (layout, print_format) = text.split_once("\nprint fmt:").unwrap_or((text, ""));
        let lines = |key| layout.lines().filter_map(move |line| line.trim().strip_prefix(key));
        let fields = lines("field:").map(|line| PayloadField::parse(line, long_size));
        Some(Self {
            id: lines("ID:").next()?.trim().parse().ok()?,
            system: system.to_owned(),
            name: lines("name:").next()?.trim().to_owned(),
            fields: fields.collect::<Option<Vec<_>>>().filter(|all| all.len() <= MAX_FIELDS)?,
            print_format: print_format.trim().to_owned(),
            long_size,
        })
    }

    /// Such as `sched:sched_switch`.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.system, self.name)
    }

    pub fn field(&self, name: &str) -> Option<&PayloadField> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The fields but for those that every tracepoint starts with.
    pub fn own_fields(&self) -> &[PayloadField] {
        let common = self.fields.iter().take_while(|field| field.name.starts_with("common_"));
        &self.fields[common.count()..]
    }
}

impl PayloadField {
    /// Reads `char comm[16]; offset:8; size:16; signed:0;`. The first kernels had no `signed`.
    fn parse(line: &str, long_size: u8) -> Option<Self> {
        let (declaration, properties) = line.split_once(';')?;
        let property = |key: &str| -> Option<u16> {
            properties.split(';').find_map(|it| it.trim().strip_prefix(key))?.trim().parse().ok()
        };
        let (offset, size) = (property("offset:")?, property("size:")?);
        let Declaration { storage, c_type, name, length } = Declaration::parse(declaration)?;
        let storage = match storage {
            Storage::Inline if size == 0 => Storage::Trailing,
            Storage::Dynamic | Storage::Relative if size != 4 => return None,
            storage => storage,
        };
        let is_word = |size: &u16| matches!(size, 1 | 2 | 4 | 8);
        let shape = if storage == Storage::Inline && length.is_none() {
            if is_word(&size) { Shape::Integer } else { Shape::Array(1) }
        } else if c_type.trim_start_matches("const ") == "char" {
            Shape::Text
        } else {
            let counted = length.and_then(|length| size.checked_div(length.parse().ok()?));
            let counted = counted.filter(|_| storage == Storage::Inline).filter(is_word);
            let named = || IntegerType::named(&c_type, long_size).map(|it| it.size);
            Shape::Array(counted.map(|size| size as u8).or_else(named).unwrap_or(1))
        };
        let is_signed = property("signed:").is_some_and(|signed| signed != 0);
        Some(Self { name: name.to_owned(), c_type, shape, is_signed, storage, offset, size })
    }

    /// The same bytes, as an array of integers of 1, 2, 4 or 8 bytes.
    pub fn into_array_of(self, size: u8) -> Self {
        Self { shape: Shape::Array(size), ..self }
    }

    /// The size of an integer, or of each element of anything else.
    pub fn element_size(&self) -> u8 {
        match self.shape {
            Shape::Integer => self.size as u8,
            Shape::Text => 1,
            Shape::Array(size) => size,
        }
    }

    /// The offset of the first byte after the field. The data that a dynamic field points to does
    /// not count.
    pub fn end(&self) -> usize {
        usize::from(self.offset) + usize::from(self.size)
    }

    /// The field's bytes, wherever they are. `None` if the payload is too short for them.
    #[inline]
    pub fn data<'a>(&self, payload: Cursor<'a>) -> Option<Cursor<'a>> {
        let mut field = payload.at(self.offset.into())?;
        let base = match self.storage {
            Storage::Inline => return field.take(self.size.into()),
            Storage::Trailing => return Some(field),
            Storage::Dynamic => 0,
            Storage::Relative => u64::from(self.offset) + 4,
        };
        let place = u64::from(field.u32()?);
        payload.at(base + (place & 0xffff))?.take(place >> 16)
    }

    /// An integer's bits, extended with zeros whether it is signed or not.
    #[inline]
    pub fn bits(&self, payload: Cursor) -> Option<u64> {
        self.element(payload, 0)
    }

    /// The [`bits`](Self::bits) of an array's element.
    #[inline]
    pub fn element(&self, payload: Cursor, index: u64) -> Option<u64> {
        let size = self.element_size();
        let mut element = self.data(payload)?.at(index.checked_mul(size.into())?)?;
        match size {
            8 => element.u64(),
            4 => element.u32().map(u64::from),
            2 => element.u16().map(u64::from),
            _ => element.u8().map(u64::from),
        }
    }

    /// An integer, extended with its sign if it has one. The largest unsigned ones wrap.
    #[inline]
    pub fn integer(&self, payload: Cursor) -> Option<i64> {
        Some(self.integer_type().extend(self.bits(payload)?) as i64)
    }

    /// Every element of an array, extended as by [`integer`](Self::integer).
    pub fn elements<'a>(&self, payload: Cursor<'a>) -> Option<impl Iterator<Item = i64> + use<'a>> {
        let (data, kind) = (self.data(payload)?, self.integer_type());
        let shift_in = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        Some(data.rest().chunks_exact(kind.size.into()).map(move |bytes| {
            kind.extend(match data.order() {
                Order::Little => bytes.iter().rev().fold(0, shift_in),
                Order::Big => bytes.iter().fold(0, shift_in),
            }) as i64
        }))
    }

    /// A string's bytes, without its end.
    #[inline]
    pub fn text<'a>(&self, payload: Cursor<'a>) -> Option<&'a [u8]> {
        Some(self.data(payload)?.until_nul())
    }

    #[inline]
    pub fn integer_type(&self) -> IntegerType {
        IntegerType { size: self.element_size(), is_signed: self.is_signed }
    }
}

/// The C part of a field's line.
struct Declaration<'a> {
    storage: Storage,
    c_type: String,
    name: &'a str,
    /// What stands between the brackets after the name.
    length: Option<&'a str>,
}

impl<'a> Declaration<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (storage, text) = match text.trim().split_once(' ')? {
            ("__data_loc", rest) => (Storage::Dynamic, rest),
            ("__rel_loc", rest) => (Storage::Relative, rest),
            _ => (Storage::Inline, text.trim()),
        };
        let (text, length) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((text, length)) => (text.trim_end(), Some(length.trim())),
            None => (text, None),
        };
        let c_type = text.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
        let name = Some(&text[c_type.len()..]).filter(|name| !name.is_empty())?;
        // User probes declare their arrays as `u32[] name`.
        let (c_type, length) = match c_type.split_once('[') {
            Some((c_type, _)) => (c_type, length.or(Some(""))),
            None => (c_type, length),
        };
        Some(Self { storage, c_type: c_type.trim().to_owned(), name, length })
    }
}

/// One of C's integer types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerType {
    /// 1, 2, 4 or 8 bytes.
    pub size: u8,
    pub is_signed: bool,
}

impl IntegerType {
    pub const INT: Self = Self { size: 4, is_signed: true };

    pub fn unsigned(self) -> Self {
        Self { is_signed: false, ..self }
    }

    /// The integer type that the kernel's source calls `c_type`, if it is a common one.
    pub fn named(c_type: &str, long_size: u8) -> Option<Self> {
        let words = || c_type.split_whitespace().map(|word| word.trim_start_matches('_'));
        let has = |wanted| words().any(|word| word == wanted);
        let (size, is_signed) = match words().rfind(|&word| word != "const")? {
            _ if c_type.contains('*') => (long_size, false),
            _ if words().filter(|&word| word == "long").count() == 2 => (8, true),
            _ if has("long") => (long_size, true),
            _ if has("short") => (2, true),
            "char" | "s8" | "int8_t" => (1, true),
            "u8" | "uint8_t" | "bool" => (1, false),
            "s16" | "int16_t" => (2, true),
            "u16" | "uint16_t" | "le16" | "be16" => (2, false),
            "int" | "signed" | "unsigned" | "s32" | "int32_t" | "pid_t" => (4, true),
            "u32" | "uint32_t" | "le32" | "be32" | "gfp_t" | "dev_t" => (4, false),
            "s64" | "int64_t" | "loff_t" | "ktime_t" => (8, true),
            "u64" | "uint64_t" | "le64" | "be64" | "sector_t" => (8, false),
            "ssize_t" => (long_size, true),
            "size_t" | "cpumask_t" => (long_size, false),
            _ => return None,
        };
        Some(Self { size, is_signed: is_signed && !has("unsigned") })
    }

    /// Cuts `bits` to this type's size, and fills the rest with its sign or with zeros.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        let spare = 64 - 8 * u32::from(self.size);
        if self.is_signed {
            ((bits << spare) as i64 >> spare) as u64
        } else {
            bits << spare >> spare
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(declaration: &str, offset: u16, size: u16, signed: u8) -> PayloadField {
        let line = format!("{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};");
        PayloadField::parse(&line, 8).unwrap()
    }

    #[test]
    fn declarations_give_names_and_shapes() {
        for (declaration, size, shape) in [
            ("const char * x", 8, Shape::Integer),
            ("void *x", 8, Shape::Integer),
            ("char x[TASK_COMM_LEN]", 16, Shape::Text),
            ("char x[]", 0, Shape::Text),
            ("__data_loc char[] x", 4, Shape::Text),
            ("unsigned long x[6]", 48, Shape::Array(8)),
            ("__u8 x[sizeof(struct sockaddr_in6)]", 28, Shape::Array(1)),
            ("__data_loc u32[] x", 4, Shape::Array(4)),
            ("__data_loc cpumask_t x", 4, Shape::Array(8)),
            ("struct timespec x", 16, Shape::Array(1)),
        ] {
            let field = field(declaration, 8, size, 0);
            assert_eq!((field.name.as_str(), field.shape), ("x", shape), "{declaration}");
        }
    }

    #[test]
    fn integers_follow_their_sign_and_the_byte_order() {
        let [little, big] =
            [Order::Little, Order::Big].map(|it| Cursor::new(b"\0\xfe\xff\x01\0", it));
        assert_eq!(field("short x", 1, 2, 1).integer(little), Some(-2));
        assert_eq!(field("short x", 1, 2, 1).integer(big), Some(-257));
        assert_eq!(field("u16 x", 1, 2, 0).integer(little), Some(65534));
        assert_eq!(field("u64 x", 1, 8, 0).integer(little), None);
        let array = field("s16 x[2]", 1, 4, 1);
        assert_eq!(Vec::from_iter(array.elements(big).unwrap()), [-257, 256]);
        assert_eq!([1, 2].map(|index| array.element(little, index)), [Some(1), None]);
    }

    #[test]
    fn dynamic_strings_are_followed_but_not_past_the_end() {
        let payload = Cursor::new(b"\x08\0\x03\0\x03\0\x02\0ab\0c\0", Order::Little);
        assert_eq!(field("__data_loc char[] x", 0, 4, 0).text(payload), Some(&b"ab"[..]));
        assert_eq!(field("__rel_loc char[] x", 4, 4, 0).text(payload), Some(&b"c"[..]));
        assert_eq!(field("__data_loc char[] x", 8, 4, 0).text(payload), None);
    }
}
