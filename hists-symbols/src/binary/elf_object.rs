//! An ELF binary together with its debug files. Every address here is a link address. Each file is
//! found, and each table parsed, on first use.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::debug_file;
use crate::dwarf::call_frames::{CallFrameEntry, CallFrames};
use crate::dwarf::{DebugData, inlined_frames};
use crate::elf::{Elf, plt, symbols};
use crate::files::Contents;
use crate::files::backing_file::BackingFile;
use crate::go::GoTable;
use crate::sources::{SearchPath, installed_debug_files};
use crate::symbols::folded::Folded;
use crate::symbols::table::{AliasRule, Binding, SymbolList, SymbolTable};
use crate::types::DebugTypes;
use crate::{MissingInlines, Reason, SourceFrame, SymbolRef};

pub struct ElfObject {
    /// The file that ran, or its debug file if nothing else was found.
    pub binary: Elf,
    /// The binary's recorded path, relative to the roots of `search_path`.
    path: PathBuf,
    pub search_path: SearchPath,
    alias_rule: AliasRule,
    debug_file: OnceLock<Option<Elf>>,
    symbols: OnceLock<(SymbolTable, Folded)>,
    got: OnceLock<SymbolTable>,
    debug_data: OnceLock<Option<DebugData>>,
    debug_types: OnceLock<Option<DebugTypes>>,
    go: OnceLock<Option<GoTable>>,
    call_frames: CallFrames,
    /// The first damage that was met in the debug data.
    damage: OnceLock<Reason>,
}

impl ElfObject {
    pub fn new(binary: Elf, path: &Path, search_path: SearchPath, alias_rule: AliasRule) -> Self {
        Self {
            binary,
            path: path.into(),
            search_path,
            alias_rule,
            debug_file: OnceLock::new(),
            symbols: OnceLock::new(),
            got: OnceLock::new(),
            debug_data: OnceLock::new(),
            debug_types: OnceLock::new(),
            go: OnceLock::new(),
            call_frames: CallFrames::default(),
            damage: OnceLock::new(),
        }
    }

    fn debug_file(&self) -> Option<&Elf> {
        let find =
            || self.note_damage(debug_file::find(&self.binary, &self.path, &self.search_path))?;
        self.debug_file.get_or_init(find).as_ref()
    }

    /// The debug file and then the binary. The debug file is looked for only once the iterator is
    /// used.
    fn files(&self) -> impl Iterator<Item = &Elf> {
        std::iter::once_with(|| self.debug_file()).flatten().chain([&self.binary])
    }

    /// The file that has a symbol table beyond the exported names.
    pub fn with_symtab(&self) -> Option<&Elf> {
        self.files().find(|file| file.section(".symtab").is_some())
    }

    pub fn shortcoming(&self) -> Option<Reason> {
        let is_stripped =
            self.with_symtab().is_none() && self.binary.section(".gnu_debugdata").is_none();
        self.damage.get().cloned().or(is_stripped.then_some(Reason::Stripped))
    }

    /// Why inlined functions may have been missed. `None` until a line or an inlined function has
    /// been looked up.
    pub fn missing_inlines(&self) -> Option<MissingInlines> {
        let Some(data) = self.debug_data.get()? else {
            let has_unknown_layout = self.go.get()?.as_ref()?.lacks_inline_trees();
            return has_unknown_layout.then_some(MissingInlines::UnknownGoLayout);
        };
        data.missing_file().or_else(|| match self.damage.get()? {
            Reason::Damaged(cause) => Some(MissingInlines::Damaged(cause.clone())),
            _ => None,
        })
    }

    /// Turns an error into `None`, and keeps the first such error for [`Self::shortcoming`].
    fn note_damage<T>(&self, result: Result<T, Reason>) -> Option<T> {
        result.map_err(|damage| self.damage.get_or_init(|| damage)).ok()
    }

    #[inline]
    pub fn symbol_at(&self, address: u64) -> Option<SymbolRef<'_>> {
        let in_go_table = || self.with_symtab().is_none().then(|| self.go()?.at(address))?;
        self.symbols().0.at(address).or_else(in_go_table)
    }

    pub fn folded_at(&self, start: u64) -> Vec<String> {
        self.symbols().1.at(start)
    }

    fn symbols(&self) -> &(SymbolTable, Folded) {
        self.symbols.get_or_init(|| match self.with_symtab() {
            Some(full) => symbols::table(&self.binary, Some(full), self.alias_rule),
            None => {
                let mini = self.note_damage(self.mini_debug_info()).flatten();
                symbols::table(&self.binary, mini.as_ref(), self.alias_rule)
            }
        })
    }

    /// Some distributions leave a compressed symbol table in the binaries that they strip.
    fn mini_debug_info(&self) -> Result<Option<Elf>, Reason> {
        let Some(bytes) = self.binary.contents(".gnu_debugdata")? else { return Ok(None) };
        Elf::new(self.binary.place.clone(), Contents { bytes, modified: None }).map(Some)
    }

    fn go(&self) -> Option<&GoTable> {
        self.go.get_or_init(|| GoTable::new(&self.binary)).as_ref()
    }

    pub fn got_entry_at(&self, address: u64) -> Option<SymbolRef<'_>> {
        let table = || {
            let (mut list, size) = (SymbolList::default(), self.binary.address_size.into());
            for (start, target) in plt::got_entries(&self.binary) {
                if let plt::Target::Named(name) = target {
                    list.add_synthetic(&[name, b"@got"].concat(), start, size, Binding::Local);
                }
            }
            SymbolTable::new(list)
        };
        self.got.get_or_init(table).at(address)
    }

    fn dwarf(&self) -> Option<(&DebugData, &Elf)> {
        let file = self.files().find(|file| file.has_dwarf());
        let data = self
            .debug_data
            .get_or_init(|| Some(DebugData::new(file?, &self.path, &self.search_path)));
        data.as_ref().zip(file)
    }

    pub fn debug_types(&self) -> Option<&DebugTypes> {
        let load = || {
            let (data, file) = self.dwarf()?;
            self.note_damage(DebugTypes::load(data.files(file)))
        };
        self.debug_types.get_or_init(load).as_ref()
    }

    pub fn inlined_at(&self, address: u64) -> Option<Vec<SourceFrame>> {
        match self.dwarf() {
            Some((data, file)) => self.note_damage(data.inlined_at(file, address)),
            None => self.frames(address).map(inlined_frames),
        }
    }

    pub fn frames(&self, address: u64) -> Option<Vec<SourceFrame>> {
        match self.dwarf() {
            Some((data, file)) => self.note_damage(data.frames(file, address)),
            None => {
                Some(self.go()?.frames(&self.binary, address)?.into_iter().map(|it| it.0).collect())
            }
        }
    }

    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        match self.dwarf() {
            Some((data, file)) => data.first_line(file, address, depth),
            None => self.go()?.frames(&self.binary, address)?.get(depth)?.1,
        }
    }

    pub fn source_files(&self, function: Range<u64>) -> Option<Vec<String>> {
        match self.dwarf() {
            Some((data, file)) => self.note_damage(data.source_files(file, function)),
            None => self.go()?.source_files(function.start),
        }
    }

    pub fn call_frame_entry(&self, address: u64) -> Option<CallFrameEntry<'_>> {
        self.call_frames.entry(&self.binary, self.files(), address)
    }

    /// The binary, and then the other files in use, each with a path at which it would be found.
    pub fn backing_files(&self) -> Vec<BackingFile> {
        let mut parts = vec![self.binary.as_backing_file("binary", self.path.clone())];
        if let Some(file) = self.debug_file() {
            let by_link =
                || Some(self.path.with_file_name(".debug").join(self.binary.debug_link()?.0));
            let path = installed_debug_files(&self.binary.build_id).next().or_else(by_link);
            parts.extend(path.map(|path| file.as_backing_file("debug file", path)));
        }
        parts.extend(self.dwarf().into_iter().flat_map(|(data, _)| data.backing_files()));
        parts
    }
}
