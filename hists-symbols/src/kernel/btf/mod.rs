//! BTF, the compact description of its own types that most kernels carry.
//!
//! It has the layouts of types, the prototypes of functions and the types of per-CPU variables, but
//! no locations of local variables. `records` finds its parts, and this module turns them into
//! [`Type`]s as they are asked for.

mod records;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use hists_core::locks::locked;
use rustc_hash::FxHashMap;

use self::records::{Record, Records, kind};
use crate::bytes::Bytes;
use crate::types::{Declarations, Kind, Member, Prototype, Type, TypeId};

/// Real types are nested far less deeply, so one that passes this limit holds itself.
const DEEPEST: u32 = 100;
/// Data types are found only in 64-bit code.
const POINTER_SIZE: u64 = 8;
const PER_CPU_SECTION: &str = ".data..percpu";

/// The numbers of types by name. `None` stands for several that differ.
type TypesByName = FxHashMap<Box<str>, Option<u32>>;

/// The BTF of a kernel, or of a module.
pub struct Btf {
    records: Arc<Records>,
    /// The kernel that a module's BTF builds on.
    base: Option<Arc<Btf>>,
    prototypes: TypesByName,
    variables: TypesByName,
    /// The offset, the size and the type of each of the kernel's per-CPU variables, by offset.
    per_cpu: Vec<[u32; 3]>,
    cache: Mutex<FxHashMap<u32, Arc<Type>>>,
}

impl Btf {
    /// `None` if the bytes cannot be read. A module needs its `base`.
    pub fn parse(bytes: &Bytes, base: Option<Arc<Self>>) -> Option<Self> {
        let records = Records::parse(bytes, base.as_ref().map(|base| Arc::clone(&base.records)))?;
        let (mut prototypes, mut variables) = (TypesByName::default(), TypesByName::default());
        let mut per_cpu = Vec::new();
        for record in records.own() {
            let (name, number) = (records.text(record.name)?, record.size_or_type);
            let by_name = match record.kind {
                kind::FUNCTION => &mut prototypes,
                kind::VARIABLE => &mut variables,
                kind::SECTION if name == PER_CPU_SECTION => {
                    for [variable, offset, size] in record.items() {
                        per_cpu.push([offset, size, records.get(variable)?.size_or_type]);
                    }
                    continue;
                }
                _ => continue,
            };
            by_name.entry(name.into()).or_insert(Some(number)).take_if(|known| *known != number);
        }
        per_cpu.sort_unstable();
        let (records, cache) = (Arc::new(records), Mutex::default());
        Some(Self { records, base, prototypes, variables, per_cpu, cache })
    }

    /// Looks `name` up among the module's own, and then among the kernel's.
    fn named(&self, name: &str, among: fn(&Self) -> &TypesByName) -> Option<u32> {
        match among(self).get(name) {
            Some(&own) => own,
            None => self.base.as_ref()?.named(name, among),
        }
    }

    /// The record that is behind a number's qualifiers and typedefs, with the outermost typedef's
    /// name.
    fn resolve(&self, mut number: u32) -> Option<(Record<'_>, Option<&str>)> {
        let mut typedef = None;
        for _ in 0..DEEPEST {
            let record = self.records.get(number)?;
            match record.kind {
                kind::TYPEDEF => typedef = typedef.or(self.records.text(record.name)),
                kind::VOLATILE | kind::CONST | kind::RESTRICT | kind::TYPE_TAG => {}
                _ => return Some((record, typedef)),
            }
            number = record.size_or_type;
        }
        None
    }

    /// `None` for `void`, with any qualifiers.
    fn id(&self, number: u32) -> Option<TypeId> {
        self.resolve(number).map(|_| TypeId(number.into()))
    }

    fn name(&self, number: u32, depth: u32) -> String {
        let Some((record, typedef)) = self.resolve(number).filter(|_| depth < DEEPEST) else {
            return "void".into();
        };
        let own = self.records.text(record.name).unwrap_or_default();
        let keyword = match record.kind {
            kind::UNION => "union",
            kind::FORWARD if record.flag => "union",
            kind::STRUCT | kind::FORWARD => "struct",
            kind::ENUM | kind::WIDE_ENUM => "enum",
            _ => "",
        };
        let is_named_structure = matches!(keyword, "struct" | "union") && !own.is_empty();
        match (typedef.filter(|_| !is_named_structure), record.kind) {
            (Some(typedef), _) => typedef.into(),
            (_, kind::POINTER) => self.name(record.size_or_type, depth + 1) + "*",
            (_, kind::PROTOTYPE) => self.name(record.size_or_type, depth + 1) + "()",
            (_, kind::ARRAY) => {
                let [element, _, count] = record.items().next().unwrap_or_default();
                let mut name = self.name(element, depth + 1);
                let count = if count == 0 { String::new() } else { count.to_string() };
                name.insert_str(name.find('[').unwrap_or(name.len()), &format!("[{count}]"));
                name
            }
            _ => format!("{keyword} {own}").trim().into(),
        }
    }

    fn build(&self, number: u32, depth: u32) -> Option<Arc<Type>> {
        let cache = || locked(&self.cache);
        if let Some(known) = cache().get(&number) {
            return Some(Arc::clone(known));
        }
        let (record, _) = self.resolve(number).filter(|_| depth < DEEPEST)?;
        let size = u64::from(record.size_or_type);
        let (size, kind) = match record.kind {
            kind::INTEGER | kind::ENUM | kind::WIDE_ENUM => (size, Kind::Integer),
            kind::FLOAT => (size, Kind::Float),
            kind::POINTER => (POINTER_SIZE, Kind::Pointer(self.id(record.size_or_type))),
            kind::PROTOTYPE => (0, Kind::Function(self.id(record.size_or_type))),
            kind::STRUCT => (size, Kind::Struct(self.members(record, depth)?)),
            kind::UNION => (size, Kind::Union(self.members(record, depth)?)),
            kind::FORWARD => (0, Kind::Opaque),
            kind::ARRAY => {
                let [element, _, count] = record.items().next()?;
                let (element, count) = (self.build(element, depth + 1)?, u64::from(count));
                let size = element.size.checked_mul(count)?;
                (size, Kind::Array { element, count: (count > 0).then_some(count) })
            }
            _ => return None,
        };
        let built = Arc::new(Type::new(self.name(number, 0), size, kind));
        Some(Arc::clone(cache().entry(number).or_insert(built)))
    }

    fn members(&self, record: Record, depth: u32) -> Option<Vec<Member>> {
        let member = |[name, number, place]: [u32; 3]| {
            let (first_bit, width) = match record.flag {
                true => (place & 0xff_ffff, place >> 24),
                false => self.old_bit_field(number, place).unwrap_or((place, 0)),
            };
            Some(Member {
                name: self.records.text(name)?.into(),
                ty: self.build(number, depth + 1)?,
                offset: (first_bit / 8).into(),
                bits: (width > 0).then(|| first_bit % 8..first_bit % 8 + width),
                is_base: false,
            })
        };
        record.items().map(member).collect()
    }

    /// The first bit and the width of a bit field in the older form, where its integer type has both.
    fn old_bit_field(&self, number: u32, first_bit: u32) -> Option<(u32, u32)> {
        let (integer, _) = self.resolve(number).filter(|(it, _)| it.kind == kind::INTEGER)?;
        let [encoding] = integer.items().next()?;
        let (shift, width) = (encoding >> 16 & 0xff, encoding & 0xff);
        let is_whole = u64::from(width) == 8 * u64::from(integer.size_or_type);
        (!is_whole).then_some((first_bit.checked_add(shift)?, width))
    }
}

impl Declarations for Btf {
    fn type_of(&self, id: TypeId) -> Option<Arc<Type>> {
        self.build(id.0.try_into().ok()?, 0)
    }

    fn prototype(&self, symbol: &str) -> Option<Prototype> {
        let record = self.records.get(self.named(symbol, |btf| &btf.prototypes)?);
        let record = record.filter(|record| record.kind == kind::PROTOTYPE)?;
        // A last parameter of the type 0 stands for `...`.
        let parameters = record.items().map_while(|[_, number]| self.id(number)).collect();
        Some(Prototype { parameters, result: self.id(record.size_or_type) })
    }

    fn variable(&self, symbol: &str) -> Option<TypeId> {
        self.id(self.named(symbol, |btf| &btf.variables)?)
    }

    fn per_cpu_variable(&self, offset: u64) -> Option<(u64, TypeId)> {
        // Where a module's own per-CPU variables lie is decided only when it is loaded.
        if let Some(kernel) = &self.base {
            return kernel.per_cpu_variable(offset);
        }
        let after = self.per_cpu.partition_point(|&[start, ..]| u64::from(start) <= offset);
        let [start, size, number] = self.per_cpu[after.checked_sub(1)?];
        (offset - u64::from(start) < size.into()).then_some((start.into(), self.id(number)?))
    }
}
