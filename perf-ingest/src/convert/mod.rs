//! From chunks of records to rows.
//!
//! A batch of chunks goes through three steps. Workers [`decode`] them at once, against tables
//! that stand still meanwhile. The addresses that were new are then named, several files at once.
//! Last, while the next batch is decoded, one thread gives out ids in the order of the chunks, so
//! the stream's bytes are the same for any number of threads.

mod assemble;
mod chains;
mod decode;
mod extras;
mod index;
mod locate;
mod location_labels;
mod look_up;
mod names;
mod sample_fields;
mod sites;
mod stacks;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use hists_core::Result;
use hists_core::bytes::check_mapped_files;
use hists_core::flow::Sink;
use hists_core::model::*;
use hists_core::objects::Architecture;
use hists_core::stream::Ending;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::assemble::Assembler;
pub use self::chains::MAX_FRAMES;
use self::decode::{Decoded, Workbench};
use self::names::Names;
pub use self::sample_fields::SampleFields;
use self::sites::Sites;
use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Field};
use crate::input::{Chunk, Scanner};
use crate::machine::{DsoId, Machine};

/// What to make of samples.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How many of a stack's innermost frames are kept.
    pub max_stack: usize,
    pub demangle: bool,
    /// Inline frames in user code, as unwound stacks have them.
    pub inline_user: bool,
    /// Inline frames everywhere, and the column `func`.
    pub inline_all: bool,
    pub source_lines: bool,
    pub full_source_path: bool,
    /// Whether frames without a name keep their virtual address.
    pub keep_bias: bool,
    /// Whether all frames do, and sampled addresses too.
    pub virtual_addresses: bool,
    pub architecture: Option<Architecture>,
    pub columns: ColumnChoice,
    /// Whether data addresses are labels, as the first release wrote them, and not fields.
    pub labels_addresses: bool,
    /// Whether all fields become labels.
    pub labels_fields: bool,
}

impl Settings {
    /// Whether an event's rows get stacks.
    #[inline]
    pub fn wants_stacks(&self, attribute: &Attribute) -> bool {
        let recorded = attribute.has(Field::CallChain)
            || attribute.has_stack_copies()
            || attribute.has_off_cpu_payloads();
        self.max_stack > 0 && (recorded || self.inline_all) && !attribute.ignores_stacks
    }

    fn inlines(&self, level: Level) -> bool {
        self.inline_all || (self.inline_user && level == Level::User)
    }

    fn reads_debug_data(&self, level: Level) -> bool {
        self.source_lines || self.inlines(level)
    }
}

/// What stands still while a batch is converted.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub scanner: &'a Scanner,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub fields: &'a SampleFields,
}

/// The ids of addresses, which workers read. They start afresh with each tick.
#[derive(Default)]
pub struct SymbolCache {
    sites: Sites,
    names: Names,
}

pub struct Converter<'a> {
    pub output: Assembler<'a>,
    known: SymbolCache,
    /// The workers' output for two batches, kept for its memory.
    decoded: [Vec<Decoded>; 2],
    /// One for each worker.
    workbenches: Vec<Mutex<Workbench>>,
}

impl<'a> Converter<'a> {
    /// For a recording of so many bytes, if that is known.
    pub fn new(meta: Meta, sink: &'a mut dyn Sink, bytes: u64) -> Self {
        let (known, decoded, workbenches) = Default::default();
        Self { output: Assembler::new(meta, sink, bytes), known, decoded, workbenches }
    }

    /// Converts `batches` in order, and hands each to `done`.
    pub fn convert(
        &mut self,
        mut batches: impl Iterator<Item = Vec<Chunk>>,
        world: World,
        mut done: impl FnMut(&[Chunk]),
    ) -> Result<()> {
        let Self { output, known, decoded: [ready, fresh], workbenches } = self;
        known.sites.biases_all = world.settings.virtual_addresses;
        workbenches.resize_with(rayon::current_num_threads(), Mutex::default);
        let mut waiting = Vec::new();
        loop {
            let next = batches.next().unwrap_or_default();
            fresh.resize_with(fresh.len().max(next.len()), Decoded::default);
            let decode_next = || {
                next.par_iter().zip(&mut *fresh).with_max_len(1).for_each(|(chunk, decoded)| {
                    let workbench = &workbenches[rayon::current_thread_index().unwrap_or(0)];
                    let mut workbench = workbench.lock().unwrap_or_else(PoisonError::into_inner);
                    decode::decode(chunk, world, &known.sites, &mut workbench, decoded);
                });
            };
            rayon::join(|| output.add(waiting.iter().zip(&*ready), known, world), decode_next).0?;
            done(&waiting);
            check_mapped_files()?;
            if next.is_empty() {
                return Ok(());
            }
            let mut answers: Vec<_> =
                fresh[..next.len()].iter_mut().map(|decoded| &mut decoded.answers).collect();
            let (SymbolCache { sites, names }, profile) = (&mut *known, &mut output.profile);
            let new = names.describe(sites.admit(&answers), world, profile, &mut output.tally);
            sites.complete(new.into_iter(), &mut answers, &mut profile.tables);
            std::mem::swap(ready, fresh);
            waiting = next;
        }
    }

    /// The addresses of the functions that have been met, by DSO.
    pub fn functions(&self) -> FxHashMap<DsoId, Vec<Range<u64>>> {
        self.known.names.functions()
    }

    /// Ends the run, or a tick of it.
    pub fn finish(&mut self, machine: &Machine, ending: Ending) -> Result<()> {
        // Before the sink goes to work, which in one process can use their memory.
        (self.known, self.decoded, self.workbenches) = Default::default();
        check_mapped_files()?;
        self.output.finish(machine, ending)
    }
}
