//! The questions about data types that a [`Binary`] answers.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::Binary;
use crate::elf::Elf;
use crate::types::{Access, Analysed, DebugTypes, Declarations, Image, Landing, Unknown};
use crate::{Architecture, SymbolRef};

impl Binary {
    /// The access that caused each sample, in order. Functions are analysed in parallel.
    pub fn accesses_of_samples(&self, samples: &[(u64, Landing)]) -> Vec<Access> {
        samples
            .par_iter()
            .map(|&(address, landing)| self.access_of_sample(address, landing))
            .collect()
    }

    /// The access that caused a sample. Each function is analysed once, on the first thread to ask.
    pub fn access_of_sample(&self, address: u64, landing: Landing) -> Access {
        match self.analysed(address) {
            Ok((link_address, function)) => {
                let access = function.charge(link_address, landing);
                Access {
                    address: self.address_of_link(access.address).unwrap_or(address),
                    ..access
                }
            }
            Err(cause) => Access::unknown(address, cause),
        }
    }

    /// Every instruction that touches memory in the function around an address, in order.
    pub fn accesses_in_function(&self, address: u64) -> Result<Vec<Access>, Unknown> {
        let (_, function) = self.analysed(address)?;
        let accesses = function.accesses.iter().filter(|access| access.direction.is_some());
        let placed =
            |it: &Access| Some(Access { address: self.address_of_link(it.address)?, ..it.clone() });
        Ok(accesses.filter_map(placed).collect())
    }

    /// Sets the types to use for the functions that DWARF does not describe. The first call wins,
    /// and must come before any question about accesses.
    pub fn use_declarations(&self, declarations: Arc<dyn Declarations>) {
        self.analyses.declarations.get_or_init(|| declarations);
    }

    /// The link address of an address, and the function around it.
    fn analysed(&self, address: u64) -> Result<(u64, Arc<Analysed>), Unknown> {
        match self.link_address(address) {
            // A runtime puts new code where old code was, and describes no variables.
            _ if !self.jit_loads().is_empty() => Err(Unknown::NoDebugData),
            Some(link_address) if self.has_code() => {
                Ok((link_address, self.analyses.function(&Linked(self), link_address)?))
            }
            _ => Err(Unknown::NoCode),
        }
    }
}

/// A view of a binary in which every address is a link address.
struct Linked<'a>(&'a Binary);

impl Image for Linked<'_> {
    fn architecture(&self) -> Option<Architecture> {
        self.0.architecture()
    }

    fn elf(&self) -> Option<&Elf> {
        Some(&self.0.elf()?.binary)
    }

    fn debug_types(&self) -> Option<&DebugTypes> {
        self.0.elf()?.debug_types()
    }

    fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.0.loaded(address, size)
    }

    fn symbol(&self, address: u64) -> Option<SymbolRef<'_>> {
        self.0.own_symbol_at_link(address)
    }

    fn with_symbols(&self) -> Option<&Elf> {
        self.0.elf()?.with_symtab()
    }

    fn function_bounds(&self, address: u64) -> Option<Range<u64>> {
        let by_symbol = self.symbol(address).map(|it| (it.start, it.start.saturating_add(it.size)));
        let (start, end) = by_symbol.or_else(|| Some(self.0.call_frame_entry(address)?.code))?;
        (start < end).then_some(start..end)
    }

    fn is_folded(&self, start: u64) -> bool {
        self.0.elf().is_some_and(|object| !object.folded_at(start).is_empty())
    }
}
