//! Reads types, variables and functions from DWARF.
//!
//! Only the units that hold the functions which are asked about are parsed, and those that they
//! refer to. All units are searched only for what a unit merely declares: a structure that it has
//! no definition of, or a global variable that it does not mention.

mod entry;
mod function;
mod index;
mod location;
mod names;
mod rust;
mod sections;
mod types;
mod units;

use std::sync::Arc;

pub use self::function::FunctionId;
use self::sections::Sections;
use self::units::Units;
use super::function::{Callee, Function, Space};
use super::model::{Type, TypeId};
use crate::Reason;
use crate::dwarf::Files;

self_cell::self_cell!(
    /// The DWARF of one binary. Addresses are link addresses, and units are known by their
    /// position.
    pub struct DebugTypes {
        owner: Sections,
        #[not_covariant]
        dependent: Units,
    }
);

impl DebugTypes {
    pub fn load(files: Files) -> Result<Self, Reason> {
        Self::try_new(Sections::load(files)?, |sections| Units::new(sections).map_err(Reason::from))
    }

    pub fn function_at(&self, address: u64) -> Option<FunctionId> {
        self.with_dependent(|_, units| function::find(units, address))
    }

    pub fn function(&self, id: FunctionId) -> Option<Function> {
        self.with_dependent(|_, units| function::read(units, id))
    }

    /// The function that starts at an address.
    pub fn callee_at(&self, address: u64) -> Option<Callee> {
        let id = self.function_at(address).filter(|id| id.entry == address)?;
        self.with_dependent(|_, units| Some(function::callee(&units.entry(id.die)?)))
    }

    /// The function that a unit declares under the name of a symbol.
    pub fn callee_named(&self, unit: usize, name: &[u8]) -> Option<Callee> {
        self.with_dependent(|_, units| {
            Some(function::callee(&index::declared(units, unit, gimli::DW_TAG_subprogram, name)?))
        })
    }

    pub fn type_of(&self, id: TypeId) -> Option<Arc<Type>> {
        self.with_dependent(|_, units| types::build(units, id.into()))
    }

    /// The definition of a type that `unit` only declares.
    pub fn definition(&self, name: &str, unit: usize) -> Option<Arc<Type>> {
        self.with_dependent(|_, units| types::build(units, index::definition(units, name, unit)?))
    }

    /// The first address and the type of the variable of a unit that holds an address.
    pub fn variable_in(&self, unit: usize, space: Space, address: u64) -> Option<(u64, TypeId)> {
        self.with_dependent(|_, units| {
            sized(units, index::variable_in(units, unit, space, address)?, address)
        })
    }

    /// As [`Self::variable_in`], for any unit.
    pub fn variable_anywhere(&self, space: Space, address: u64) -> Option<(u64, TypeId)> {
        self.with_dependent(|_, units| {
            sized(units, index::variable_anywhere(units, space, address)?, address)
        })
    }

    /// The type of the variable that a unit declares under the name of a symbol.
    pub fn variable_named(&self, unit: usize, name: &[u8]) -> Option<TypeId> {
        let name = name.split(|&byte| byte == b'@').next()?;
        self.with_dependent(|_, units| {
            index::declared(units, unit, gimli::DW_TAG_variable, name)?.type_id()
        })
    }
}

/// Keeps the variable that starts last before an address only if it reaches that far.
fn sized(units: &Units, (start, die): (u64, units::Die), address: u64) -> Option<(u64, TypeId)> {
    let id = units.entry(die)?.type_id()?;
    (address - start < types::build(units, id.into())?.size).then_some((start, id))
}
