//! Makes listings on demand, so that only the functions that are shown are disassembled.

use std::collections::BTreeSet;
use std::ops::Range;

use hists_core::data_types::AccessColumns;
use hists_core::demangle::demangle;
use hists_core::model::{ObjectId, ObjectKind, Profile, Symbol, Tables};
use hists_core::report::Report;
use hists_core::{Error, Result};
use hists_symbols::disassemble::{Code, Decoded, Syntax, WHOLE, disassemble};
use hists_symbols::types::{Access, Target};
use hists_symbols::{Binary, LARGEST_FUNCTION, SymbolRef};

use super::instruction::{BlockRuns, Instruction};
use super::model::Listing;
use crate::binaries::Binaries;
use crate::costs::{Costs, Queries};
use crate::functions::{Function, FunctionId, Functions};
use crate::hits::Histogram;
use crate::options::Options;
use crate::sources::{SourceFile, Sources};

/// A listing takes up to a kilobyte for each instruction, so a function of more bytes than this is
/// shown in excerpts. The excerpts together cover [`EXCERPT_BYTES`].
const LARGEST_WHOLE_LISTING: u64 = 512 << 10;
const EXCERPT_BYTES: u64 = 128 << 10;

/// Makes the listing of any function of one profile.
pub struct Annotator<'a> {
    pub profile: &'a Profile,
    pub options: &'a Options,
    pub functions: Functions<'a>,
    /// The costs under each table of the report.
    pub costs: Vec<Costs<'a>>,
    /// The source files that listings have needed.
    sources: Sources,
    binaries: Binaries<'a>,
}

impl<'a> Annotator<'a> {
    /// Fails if the report has no table.
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        queries: &'a Queries,
        options: &'a Options,
    ) -> Result<Self> {
        let costs = report.sections.iter().map(|it| Costs::new(profile, report, it, queries));
        let costs = costs.collect::<Result<Vec<_>>>()?;
        if costs.is_empty() {
            return Err(Error::failed(
                "the stream has no samples; check the earlier stages' filters",
            ));
        }
        Ok(Self {
            profile,
            options,
            functions: Functions::new(&profile.tables),
            costs,
            binaries: Binaries::new(profile, options)?,
            sources: Sources::new(options.prefix.clone(), options.prefix_strip.unwrap_or(0)),
        })
    }

    /// The listings that the command line asks for. There is at least one.
    pub fn chosen(&mut self) -> Result<Vec<Listing>> {
        let chosen = match &self.options.symbol {
            Some(name) => self.named(name)?,
            None => self.hottest()?,
        };
        Ok(chosen.into_iter().map(|(section, id)| self.listing(id, section)).collect())
    }

    /// Follows a jump or a call in `from` to the link address `address`. Returns the listing of the
    /// function there, which need not have samples, and the offset of the address in it.
    pub fn follow(&mut self, from: &Listing, address: u64) -> Option<(Listing, u64)> {
        let binary = self.binaries.holding(&from.function).ok()?;
        let address = binary.address_of_link(address)?;
        let object = from.function.object;
        let function = match binary.symbol_at(address) {
            Some(SymbolRef { name, start, size }) => {
                Function { object, name: demangle(&name.text()).into_owned(), start, size }
            }
            None => stripped_function(&self.profile.tables, object, &binary, address)?,
        };
        let (id, offset) =
            (self.functions.starting_at(object, function.start), address - function.start);
        Some((self.list(function, id, from.section), offset))
    }

    /// The functions that have the name on the command line, or `None` if no name was given.
    pub fn named_functions(&self) -> Result<Option<Vec<FunctionId>>> {
        let Options { symbol, object, .. } = self.options;
        symbol.as_deref().map(|name| self.functions.named(name, object.as_deref())).transpose()
    }

    /// Each function of this name, in each table where it has samples.
    fn named(&self, name: &str) -> Result<Vec<(usize, FunctionId)>> {
        let matches = self.functions.named(name, self.options.object.as_deref())?;
        let mut chosen = Vec::new();
        for (section, costs) in self.costs.iter().enumerate() {
            let sampled = costs.ranking(&self.functions, |id| matches.contains(&id));
            chosen.extend(sampled.into_iter().map(|it| (section, it.id)));
        }
        if chosen.is_empty() {
            chosen = matches.into_iter().map(|id| (0, id)).collect();
        }
        let distinct: BTreeSet<FunctionId> = chosen.iter().map(|&(_, id)| id).collect();
        if distinct.len() > 1 && !self.options.wants_view() {
            let places: Vec<String> = distinct.iter().map(|&id| self.place(id)).collect();
            let (count, places) = (places.len(), places.join(", "));
            self.options.ui.warn(format!(
                "{count} functions are called `{name}`, and each is listed: in {places}; \
                 --object chooses among objects"
            ));
        }
        Ok(chosen)
    }

    fn place(&self, id: FunctionId) -> String {
        let Function { object, start, .. } = self.functions.get(id);
        format!("{} at {start:#x}", self.profile.tables.object_name(object))
    }

    /// The first few functions of each table.
    fn hottest(&self) -> Result<Vec<(usize, FunctionId)>> {
        let object = self.options.object.as_deref();
        let mut chosen = Vec::new();
        for (section, costs) in self.costs.iter().enumerate() {
            let ranking = costs.ranking(&self.functions, |id| self.functions.is_in(id, object));
            chosen.extend(ranking.into_iter().take(self.options.top()).map(|it| (section, it.id)));
        }
        if chosen.is_empty() { Err(self.nothing_sampled()) } else { Ok(chosen) }
    }

    /// The error for a profile in which no function has samples.
    pub fn nothing_sampled(&self) -> Error {
        match &self.options.object {
            Some(object) => Error::failed(format!(
                "no function in `{object}` has samples; `perf-collapse -s dso` lists the objects"
            )),
            None => Error::failed(
                "no sample is in a named function; check the earlier stages' filters, and what \
                 perf-ingest said about symbols",
            ),
        }
    }

    /// The listing of one of the profile's functions, under one table.
    pub fn listing(&mut self, id: FunctionId, section: usize) -> Listing {
        self.list(self.functions.get(id), Some(id), section)
    }

    /// One of the files that `function` was compiled from.
    pub fn source_file(&mut self, function: &Function, path: &str) -> Option<&SourceFile> {
        self.sources.file(&*self.binaries.holding(function).ok()?, path).ok()
    }

    fn list(&mut self, function: Function, id: Option<FunctionId>, section: usize) -> Listing {
        let (tables, costs) = (&self.profile.tables, &self.costs[section]);
        let histogram = id.map(|id| costs.histogram(&self.functions, id)).unwrap_or_default();
        let object = &tables.objects[function.object];
        let mut listing = Listing {
            object: tables.object_name(function.object).to_owned(),
            path: tables.strings[object.path].clone(),
            build_id: object.build_id.clone(),
            function,
            section,
            events: costs.events(),
            address: None,
            instructions: Vec::new(),
            runs: BlockRuns::default(),
            hot_lines: Vec::new(),
            has_data_types: false,
            notes: Vec::new(),
        };
        let binary = self.binaries.holding(&listing.function).and_then(|binary| {
            let (opened, start) = (&*binary, listing.function.start);
            rayon::in_place_scope(|scope| {
                // The first lookup of a line parses the function's debug data, which can overlap
                // with disassembling.
                if self.options.needs_lines() {
                    scope.spawn(move |_| _ = opened.source_frames(start));
                }
                self.add_code(&mut listing, &histogram, opened)
            })?;
            Ok(binary)
        });
        if let Err(why) = &binary {
            let file = listing.file();
            listing.notes.push(format!("only offsets can be shown, not the code in {file}: {why}"));
            listing.instructions = blank_instructions(&histogram);
        }
        if histogram.hits.is_empty() {
            listing
                .notes
                .push("it has no samples of its own, or earlier stages left them out".into());
        }
        listing.add_hits(&histogram);
        listing.add_branches(&histogram);
        listing.mark_jumps();
        if let (Ok(binary), true) = (binary, self.options.needs_lines()) {
            listing.add_lines(&binary);
            if self.options.needs_source_text() {
                listing.add_source_text(&binary, &mut self.sources);
            }
            listing.hot_lines = listing.sum_lines();
        }
        if self.options.code_with_type || self.options.attach && self.has_data_types() {
            self.add_data_types(&mut listing);
        }
        listing
    }

    /// Whether the stream was made with `perf-ingest --types`.
    pub fn has_data_types(&self) -> bool {
        AccessColumns::of(&self.profile.meta).is_some()
    }

    /// Gives each instruction the data that it touches, unless that has been done.
    pub fn add_data_types(&mut self, listing: &mut Listing) {
        if std::mem::replace(&mut listing.has_data_types, true) {
            return;
        }
        let Ok(binary) = self.binaries.with_types(&listing.function) else { return };
        let start = listing.function.start;
        let accesses = binary.accesses_in_function(start).unwrap_or_else(|cause| {
            listing.notes.push(format!("no data types can be shown: {}", cause.describe()));
            Vec::new()
        });
        for Access { address, target, .. } in accesses {
            let is_known = matches!(target, Target::Data(_) | Target::Canary);
            let position = address.checked_sub(start).and_then(|it| listing.starting_at(it));
            if let Some(position) = position.filter(|_| is_known) {
                listing.instructions[position].data = Some(target.to_string());
            }
        }
    }

    fn add_code(
        &self,
        listing: &mut Listing,
        histogram: &Histogram,
        binary: &Binary,
    ) -> Result<(), String> {
        let Function { object, start, size, .. } = listing.function;
        match size {
            0 => return Err("the stream does not say where it ends; use perf-ingest's rows".into()),
            1..=LARGEST_FUNCTION => {}
            _ => return Err(format!("it has {size} bytes, and the limit is {LARGEST_FUNCTION}")),
        }
        let (Some(architecture), Some(bytes), Some(address)) =
            (binary.architecture(), binary.code(start, size), binary.link_address(start))
        else {
            let path = binary.path().display();
            return Err(format!(
                "{path} lacks its bytes; give --symfs a folder with the whole file"
            ));
        };
        let tables = &self.profile.tables;
        let symbol_at = &|address| match binary.symbol_at_link(address) {
            Some(found) => Some((demangle(&found.name.text()).into_owned(), found.start)),
            None => {
                let found =
                    stripped_function(tables, object, binary, binary.address_of_link(address)?)?;
                Some((found.name, binary.link_address(found.start)?))
            }
        };
        let unrelocated = tables.objects[object].kind == ObjectKind::Module;
        let excerpts = (size > LARGEST_WHOLE_LISTING).then(|| excerpts(histogram));
        if excerpts.is_some() {
            listing
                .notes
                .push(format!("it has {size} bytes, so only the code around its samples is shown"));
        }
        let wanted = excerpts.as_deref().unwrap_or(WHOLE);
        let code = Code { bytes, start: address, unrelocated, wanted, symbol_at };
        let decoded = disassemble(
            architecture,
            &code,
            self.options.disassembler_style.unwrap_or(Syntax::Att),
        )?;
        listing.instructions = decoded.into_iter().map(instruction).collect();
        listing.address = Some(address);
        if self.options.asm_raw {
            listing.add_bytes(bytes);
        }
        Ok(())
    }
}

/// The function without a symbol that holds an address, named as perf-ingest names it.
fn stripped_function(
    tables: &Tables,
    object: ObjectId,
    binary: &Binary,
    address: u64,
) -> Option<Function> {
    let Range { start, end } = binary.function_bounds(address)?;
    let name = Symbol::stripped_name(tables.object_name(object), start);
    Some(Function { object, name, start, size: end - start })
}

/// The offsets that have a sample or a branch.
fn sampled_offsets(histogram: &Histogram) -> BTreeSet<u64> {
    let sampled = histogram.hits.keys().map(|&(offset, _)| offset);
    sampled.chain(histogram.branches.keys().copied()).collect()
}

/// The code on both sides of each sampled offset.
fn excerpts(histogram: &Histogram) -> Vec<Range<u64>> {
    let offsets = sampled_offsets(histogram);
    let margin = EXCERPT_BYTES / 2 / offsets.len().max(1) as u64;
    let around = |offset: u64| offset.saturating_sub(margin)..offset.saturating_add(margin + 1);
    offsets.into_iter().map(around).collect()
}

/// A line for each sampled offset.
fn blank_instructions(histogram: &Histogram) -> Vec<Instruction> {
    sampled_offsets(histogram)
        .into_iter()
        .map(|offset| instruction(Decoded { offset, ..Decoded::default() }))
        .collect()
}

fn instruction(code: Decoded) -> Instruction {
    Instruction { code, ..Instruction::default() }
}
