//! The rest of the program, as one function sees it: types, global variables and callees. The
//! answers come from DWARF if that describes the function, and otherwise from declarations.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::code::instruction::WORD;
use super::code::jump_tables::Constants;
use super::declarations::Declarations;
use super::dwarf::DebugTypes;
use super::function::{Callee, Function, Space};
use super::image::Image;
use super::links::{Link, Links};
use super::model::{Kind, Type, TypeId};

/// Functions of the C and C++ runtimes that never return. Their callers' debug data may not say so.
const NEVER_RETURNING: [&str; 16] = [
    "abort",
    "exit",
    "_exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "pthread_exit",
    "__assert_fail",
    "__stack_chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "__clang_call_terminate",
    "panic",
];

/// A type that lives as long as the analysis of a function.
pub type TypeRef<'a> = &'a Arc<Type>;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// DWARF, with the function's unit.
    Dwarf(&'a DebugTypes, usize),
    Declarations(&'a dyn Declarations),
    Nothing,
}

/// A variable outside the stack: its first address, and its type.
type Global<'a> = (u64, TypeRef<'a>);

pub struct Program<'a> {
    pub image: &'a dyn Image,
    pub links: &'a Links,
    pub function: &'a Function,
    source: Source<'a>,
    /// Keeps each type alive for as long as a [`TypeRef`] can refer to it.
    arena: &'a Arena<Arc<Type>>,
    // The analysis asks the same questions each time that it passes an instruction.
    types: RefCell<FxHashMap<TypeId, Option<TypeRef<'a>>>>,
    definitions: RefCell<FxHashMap<&'a str, Option<TypeRef<'a>>>>,
    globals: RefCell<FxHashMap<(Space, u64), Option<Global<'a>>>>,
    callees: RefCell<FxHashMap<u64, Callee>>,
}

impl<'a> Program<'a> {
    pub fn new(
        image: &'a dyn Image,
        links: &'a Links,
        function: &'a Function,
        source: Source<'a>,
        arena: &'a Arena<Arc<Type>>,
    ) -> Self {
        let (types, definitions, globals, callees) = Default::default();
        Self { image, links, function, source, arena, types, definitions, globals, callees }
    }

    pub fn has_types(&self) -> bool {
        !matches!(self.source, Source::Nothing)
    }

    pub fn type_of(&self, id: TypeId) -> Option<TypeRef<'a>> {
        *self.types.borrow_mut().entry(id).or_insert_with(|| {
            let ty = match self.source {
                Source::Dwarf(dwarf, _) => dwarf.type_of(id),
                Source::Declarations(declarations) => declarations.type_of(id),
                Source::Nothing => None,
            };
            Some(&*self.arena.alloc(ty?))
        })
    }

    /// The type itself, or its definition if it is only declared.
    pub fn defined(&self, ty: TypeRef<'a>) -> Option<TypeRef<'a>> {
        match (&ty.kind, self.source) {
            (Kind::Opaque, Source::Dwarf(dwarf, unit)) => {
                let find = || Some(&*self.arena.alloc(dwarf.definition(&ty.name, unit)?));
                *self.definitions.borrow_mut().entry(&ty.name).or_insert_with(find)
            }
            (Kind::Opaque, _) => None,
            _ => Some(ty),
        }
    }

    /// The variable that holds an address.
    pub fn global_at(&self, space: Space, address: u64) -> Option<Global<'a>> {
        if space == Space::Thread {
            let block = self.links.thread_locals?.cast_unsigned();
            let (start, ty) = self.global_at(Space::ThreadLocal, address.wrapping_sub(block))?;
            return Some((start.wrapping_add(block), ty));
        }
        *self.globals.borrow_mut().entry((space, address)).or_insert_with(|| {
            let (start, id) = self.find_global(space, address)?;
            let ty = self.defined(self.type_of(id)?)?;
            (address.checked_sub(start)? < ty.size || ty.is_open_ended()).then_some((start, ty))
        })
    }

    fn find_global(&self, space: Space, address: u64) -> Option<(u64, TypeId)> {
        // The addresses in a kernel module's code are filled in only when it is loaded.
        if self.image.is_unlinked() {
            return None;
        }
        let symbol = self.image.symbol(address);
        match (self.source, space) {
            (Source::Dwarf(dwarf, unit), Space::ThreadLocal) => {
                // GCC for aarch64 gives thread-local variables no location.
                let by_symbol = || {
                    let (start, name) =
                        self.links.thread_local_symbol(self.image.with_symbols()?, address)?;
                    Some((start, dwarf.variable_named(unit, name)?))
                };
                let own = dwarf.variable_in(unit, space, address).or_else(by_symbol);
                own.or_else(|| dwarf.variable_anywhere(space, address))
            }
            (Source::Dwarf(dwarf, unit), _) => {
                dwarf.variable_in(unit, Space::Global, address).or_else(|| {
                    // Literals have no symbol, and are not worth a search of every unit.
                    let symbol = symbol?;
                    let declared = dwarf.variable_named(unit, symbol.name.bytes());
                    let declared = declared.map(|ty| (symbol.start, ty));
                    declared.or_else(|| dwarf.variable_anywhere(Space::Global, address))
                })
            }
            (Source::Declarations(declarations), Space::Global | Space::PerCpu) => {
                let per_cpu =
                    || declarations.per_cpu_variable(address).filter(|_| space == Space::PerCpu);
                per_cpu()
                    .or_else(|| Some((symbol?.start, declarations.variable(&symbol?.name.text())?)))
            }
            _ => None,
        }
    }

    /// The type of a variable in another binary.
    pub fn imported_variable(&self, name: &str) -> Option<TypeRef<'a>> {
        let Source::Dwarf(dwarf, unit) = self.source else { return None };
        self.type_of(dwarf.variable_named(unit, name.as_bytes())?)
    }

    /// What the entry of the GOT at an address holds.
    pub fn got_entry(&self, address: u64) -> Option<Link> {
        self.image.is_in_got(address).then(|| match self.links.at(address) {
            Some(link) => link.clone(),
            None => self.pointer(address).map_or(Link::Other, Link::Address),
        })
    }

    /// The name of the function at an address, or behind the entry of the GOT at that address.
    pub fn function_name(&self, address: u64) -> Option<String> {
        let address = match self.got_entry(address) {
            Some(Link::Import(name)) => return Some(name),
            Some(Link::Address(address)) => address,
            _ => address,
        };
        let name = self.image.symbol(address)?.name.text();
        Some(name.split('@').next()?.to_owned())
    }

    /// The function that a call goes to, from the address that it returns to and from its target.
    /// The target may be an entry of the GOT.
    pub fn callee(&self, returns_to: u64, target: Option<u64>) -> Callee {
        let calls = &self.function.calls;
        if let Ok(at) = calls.binary_search_by_key(&returns_to, |call| call.0) {
            return calls[at].1;
        }
        let Some(target) = target.filter(|_| !self.image.is_unlinked()) else {
            return Callee::default();
        };
        *self.callees.borrow_mut().entry(target).or_insert_with(|| {
            let name = self.function_name(target).unwrap_or_default();
            let mut callee = self.find_callee(target, &name).unwrap_or_default();
            callee.never_returns |= NEVER_RETURNING.contains(&name.as_str())
                || (name.starts_with("_ZSt") && name.contains("__throw_"));
            callee
        })
    }

    fn find_callee(&self, target: u64, name: &str) -> Option<Callee> {
        let target = match self.got_entry(target) {
            Some(Link::Address(address)) => address,
            _ => target,
        };
        match self.source {
            Source::Dwarf(..) if self.image.is_folded(target) => None,
            Source::Dwarf(dwarf, unit) => {
                dwarf.callee_at(target).or_else(|| dwarf.callee_named(unit, name.as_bytes()))
            }
            Source::Declarations(declarations) => {
                Some(Callee { result: declarations.prototype(name)?.result, never_returns: false })
            }
            Source::Nothing => None,
        }
    }
}

impl Constants for Program<'_> {
    fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.image.bytes(address, size)
    }

    fn pointer(&self, address: u64) -> Option<u64> {
        match self.links.at(address) {
            Some(&Link::Address(target)) => Some(target),
            Some(_) => None,
            None => Some(u64::from_le_bytes(*self.bytes(address, WORD)?.first_chunk()?)),
        }
    }
}
