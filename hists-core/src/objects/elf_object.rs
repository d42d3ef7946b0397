//! An ELF binary together with its debug files. Everything here takes link addresses, and is
//! parsed on first use.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::call_frames::{CallFrameEntry, CallFrames};
use super::codec::Codec;
use super::dwarf::DebugData;
use super::elf::Elf;
use super::roots::Roots;
use super::symbols::{Binding, Listed, SymbolTable};
use super::{Function, SourceFrame, Unavailable, elf_symbols, plt};

pub struct ElfObject {
    /// The file that ran, or its debug file if nothing else was found.
    pub binary: Elf,
    debug_file: Option<Elf>,
    /// Where the binary is, or would be had it not come from a cache.
    home: PathBuf,
    roots: Arc<Roots>,
    symbols: OnceLock<SymbolTable>,
    got: OnceLock<SymbolTable>,
    debug_data: OnceLock<Option<Mutex<DebugData>>>,
    call_frames: CallFrames,
    /// The first damage that was met in its debug data.
    damage: OnceLock<Unavailable>,
}

impl ElfObject {
    pub fn new(binary: Elf, debug_file: Option<Elf>, home: PathBuf, roots: Arc<Roots>) -> Self {
        Self {
            binary,
            debug_file,
            home,
            roots,
            symbols: OnceLock::new(),
            got: OnceLock::new(),
            debug_data: OnceLock::new(),
            call_frames: CallFrames::default(),
            damage: OnceLock::new(),
        }
    }

    fn files(&self) -> impl Iterator<Item = &Elf> {
        self.debug_file.iter().chain([&self.binary])
    }

    /// The file that has a symbol table beyond the exported names.
    pub fn with_symtab(&self) -> Option<&Elf> {
        self.files().find(|file| file.section(".symtab").is_some())
    }

    pub fn shortcoming(&self) -> Option<Unavailable> {
        let is_stripped =
            self.with_symtab().is_none() && self.binary.section(".gnu_debugdata").is_none();
        self.damage.get().cloned().or(is_stripped.then_some(Unavailable::Stripped))
    }

    /// Keeps the error for [`Self::shortcoming`].
    pub fn tolerate<T>(&self, result: Result<T, Unavailable>) -> Option<T> {
        result.map_err(|damage| self.damage.get_or_init(|| damage)).ok()
    }

    pub fn symbol_at(&self, address: u64) -> Option<Function<'_>> {
        let build = || match self.with_symtab() {
            Some(full) => elf_symbols::table(&self.binary, Some(full)),
            None => {
                let mini = self.tolerate(self.mini_debug_info()).flatten();
                elf_symbols::table(&self.binary, mini.as_ref())
            }
        };
        self.symbols.get_or_init(build).at(address)
    }

    /// Some distributions leave a compressed symbol table in the binaries that they strip.
    fn mini_debug_info(&self) -> Result<Option<Elf>, Unavailable> {
        let Some(packed) = self.binary.contents(".gnu_debugdata")? else { return Ok(None) };
        Elf::new(&self.binary.path, Codec::Xz.expand(&packed)?).map(Some)
    }

    pub fn got_entry_at(&self, address: u64) -> Option<Function<'_>> {
        let named = |(start, target)| {
            let plt::Target::Named(name) = target else { return None };
            let (name, size) = ([name, b"@got"].concat(), self.binary.address_size.into());
            Some(Listed { name: name.into(), start, size, binding: Binding::Local })
        };
        let entries = || plt::got_entries(&self.binary).into_iter().filter_map(named);
        self.got.get_or_init(|| SymbolTable::new(&Vec::from_iter(entries()))).at(address)
    }

    pub fn source_frames(&self, address: u64, with_lines: bool) -> Option<Vec<SourceFrame>> {
        let load = || {
            let file = self.files().find(|file| file.has_dwarf())?;
            self.tolerate(DebugData::new(file, &self.home, self.roots.clone())).map(Mutex::new)
        };
        let data = self.debug_data.get_or_init(load).as_ref()?;
        let data = data.lock().unwrap_or_else(PoisonError::into_inner);
        self.tolerate(data.frames(address, with_lines))
    }

    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        let data = self.debug_data.get()?.as_ref()?;
        data.lock().unwrap_or_else(PoisonError::into_inner).first_line(address, depth)
    }

    pub fn call_frame_entry(&self, address: u64) -> Option<CallFrameEntry<'_>> {
        self.call_frames.entry(&self.binary, self.files(), address)
    }
}
