//! What the analysis asks of a binary.

use std::ops::Range;

use super::dwarf::DebugTypes;
use crate::elf::Elf;
use crate::{Architecture, SymbolRef};

/// A view of a binary in which every address is a link address.
pub trait Image {
    fn architecture(&self) -> Option<Architecture>;
    /// The file that ran, unless the code comes from a copy of the kernel's memory.
    fn elf(&self) -> Option<&Elf>;
    fn debug_types(&self) -> Option<&DebugTypes>;
    fn bytes(&self, address: u64, size: u64) -> Option<&[u8]>;
    fn symbol(&self, address: u64) -> Option<SymbolRef<'_>>;
    /// The file that has the full symbol table.
    fn with_symbols(&self) -> Option<&Elf>;
    /// The code of the function around an address, by its symbol or its unwind table.
    fn function_bounds(&self, address: u64) -> Option<Range<u64>>;
    /// Whether several functions share the code that starts at an address.
    fn is_folded(&self, start: u64) -> bool;

    /// Whether the addresses in the code have yet to be filled in, as in a kernel module.
    fn is_unlinked(&self) -> bool {
        self.elf().is_some_and(|elf| elf.relocatable)
    }

    fn section_name(&self, address: u64) -> &[u8] {
        let mut sections = self.elf().into_iter().flat_map(|elf| &elf.sections).rev();
        let holder = sections.find(|it| it.allocated && address.wrapping_sub(it.address) < it.size);
        holder.map_or(&[], |section| &section.name)
    }

    fn is_in_got(&self, address: u64) -> bool {
        self.section_name(address).starts_with(b".got")
    }

    fn is_read_only(&self, address: u64) -> bool {
        let name = self.section_name(address);
        [".rodata", ".data.rel.ro", ".got", ".text"]
            .iter()
            .any(|it| name.starts_with(it.as_bytes()))
    }

    /// Whether a plain number in an instruction may be the address of something in this binary.
    fn is_fixed_address(&self, number: i64) -> bool {
        /// x86 kernels are linked within the last two gigabytes.
        const KERNEL: Range<i64> = -(1 << 31)..-(1 << 24);
        let Some(elf) = self.elf() else { return KERNEL.contains(&number) };
        let mut segments = elf.segments.iter().filter(|it| it.address != 0);
        elf.has_fixed_addresses
            && segments.any(|it| number.cast_unsigned().wrapping_sub(it.address) < it.memory_size)
    }
}
