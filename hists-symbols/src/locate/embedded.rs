//! The symbol tables that a recording carries within itself, as those of simpleperf do.
//!
//! These tables were made on the recorded machine, so they can be trusted. But they have only
//! names. A file that is known to be the one that ran is therefore preferred, because it may have
//! lines and code as well.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hists_core::model::KERNEL;
use hists_core::model::ObjectKind;
use rustc_hash::FxHashMap;

use crate::binary::placement::Placement;
use crate::kernel::kallsyms::Kallsyms;
use crate::object_identity::module_name;
use crate::symbols::table::{AliasRule, Binding, SymbolList, SymbolTable};
use crate::{Binary, ObjectIdentity};

/// A function in an [`EmbeddedTable`].
#[derive(Clone, Debug, Default)]
pub struct EmbeddedSymbol {
    /// Its link address.
    pub start: u64,
    /// Its length in bytes.
    pub size: u64,
    /// Its name, still mangled.
    pub name: Vec<u8>,
}

/// The functions of one object.
#[derive(Clone, Debug, Default)]
pub struct EmbeddedTable {
    /// The link address at which the object's code starts.
    pub code_address: u64,
    /// The offset of that code in the file, or in a loaded module. If it is unknown, the code is
    /// taken to start where its mapping does.
    pub code_offset: Option<u64>,
    /// The functions, in any order.
    pub symbols: Vec<EmbeddedSymbol>,
}

/// All the symbols in a recording.
#[derive(Clone, Default)]
pub struct EmbeddedSymbols {
    tables: FxHashMap<PathBuf, EmbeddedTable>,
    kallsyms: Option<Arc<Kallsyms>>,
}

impl fmt::Debug for EmbeddedSymbols {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_set().entries(self.tables.keys()).finish()
    }
}

impl EmbeddedSymbols {
    /// The table of the object that was mapped from `path`, to be filled.
    pub fn table_mut(&mut self, path: &Path) -> &mut EmbeddedTable {
        let is_kernel = path.to_string_lossy().starts_with(KERNEL);
        self.tables.entry(if is_kernel { KERNEL.into() } else { path.into() }).or_default()
    }

    /// Adds a copy of the recorded machine's `/proc/kallsyms`.
    pub fn set_kallsyms(&mut self, text: Vec<u8>) {
        self.kallsyms = Some(Arc::new(Kallsyms::new(text.into())));
    }

    /// The names that the recording has for an object.
    pub(super) fn binary(&self, identity: &ObjectIdentity, rule: AliasRule) -> Option<Binary> {
        let own = |path: &Path| self.tables.get(path).filter(|table| !table.symbols.is_empty());
        let kernel = || own(KERNEL.as_ref()).map(|table| table.build(rule));
        let kallsyms = self.kallsyms.as_deref();
        let (table, shift) = match (identity.kind, own(&identity.path)) {
            (ObjectKind::Kernel, _) => {
                (kallsyms.and_then(|it| Some(it.kernel(None, rule).ok()?.0)).or_else(kernel)?, 0)
            }
            // Symbols that have come from kallsyms have the addresses at which they ran.
            (ObjectKind::Module, None) => {
                let (name, start) = (module_name(&identity.path), identity.load_address);
                let listed = kallsyms.and_then(|it| it.module(&name, start, rule));
                (listed.map(Arc::new).or_else(kernel)?, start)
            }
            (ObjectKind::Jit, table) => (table?.build(rule), 0),
            (_, table) => {
                let (table, first_mapping) = (table?, identity.code_mappings.first());
                let offset = table.code_offset.or(first_mapping.map(|mapping| mapping.offset));
                (table.build(rule), table.code_address.wrapping_sub(offset.unwrap_or(0)))
            }
        };
        Some(Binary::from_embedded(&identity.path, table, Placement::Shifted(shift)))
    }
}

impl EmbeddedTable {
    fn build(&self, rule: AliasRule) -> Arc<SymbolTable> {
        let mut list = SymbolList::default();
        for EmbeddedSymbol { start, size, name } in &self.symbols {
            list.add_synthetic(name, *start, *size, Binding::Global);
        }
        list.resolve(rule);
        Arc::new(SymbolTable::new(list))
    }
}
