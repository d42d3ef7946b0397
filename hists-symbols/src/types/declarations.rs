//! A source of types that knows functions and variables by name only, as the kernel's BTF does.

use std::sync::Arc;

use super::{Type, TypeId};

/// The types of a function's parameters and result.
#[derive(Clone, Debug, Default)]
pub struct Prototype {
    /// The parameters in order, without any `...`.
    pub parameters: Vec<TypeId>,
    /// `None` for `void`.
    pub result: Option<TypeId>,
}

/// Types, prototypes and variables, without the locations that DWARF has. The analysis starts from
/// the registers in which the calling convention passes the parameters.
pub trait Declarations: Send + Sync {
    /// The type with this id, after typedefs and qualifiers. `None` for `void`, and for damage.
    fn type_of(&self, id: TypeId) -> Option<Arc<Type>>;

    /// The prototype of the function whose symbol has exactly this name. `None` if several
    /// functions have the name and their prototypes differ.
    fn prototype(&self, symbol: &str) -> Option<Prototype>;

    /// The type of the global or per-CPU variable with this name, unless several have it.
    fn variable(&self, symbol: &str) -> Option<TypeId>;

    /// The per-CPU variable that holds an offset into the per-CPU area, with its own offset.
    fn per_cpu_variable(&self, offset: u64) -> Option<(u64, TypeId)>;
}
