//! From chunks of records to rows.
//!
//! A batch of chunks goes through three steps. Workers [`decode`] them at once, against tables
//! that stand still meanwhile. The addresses that were new are then named, several files at once,
//! and the stacks that are known are found.
//! Last, while the next batch is decoded, one thread gives out ids in the order of the chunks, so
//! the stream's bytes are the same for any number of threads.

mod assemble;
mod chains;
mod condense;
mod decode;
mod decoded;
mod extras;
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
use self::decode::WorkerScratch;
use self::decoded::Decoded;
use self::names::Names;
pub use self::sample_fields::SampleFields;
use self::sites::Sites;
use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Field};
use crate::input::{Chunk, Scanner};
use crate::machine::{DsoId, Machine};

/// Which addresses get a location of their own. The others of a function share one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Addresses {
    #[default]
    All,
    Unnamed,
    /// Those in functions of this name. An object's unnamed ones share a location too.
    Of(String),
    /// They are not even looked up.
    None,
}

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
    pub addresses: Addresses,
    /// What rows keep. Those without a time can be merged by the workers.
    pub detail: Detail,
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
pub struct DecodeContext<'a> {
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

/// Chunks, and what the workers have made of each.
#[derive(Default)]
struct Batch {
    chunks: Vec<Chunk>,
    /// It may be longer.
    decoded: Vec<Decoded>,
}

impl Batch {
    fn decode(
        &mut self,
        context: DecodeContext,
        sites: &Sites,
        scratches: &[Mutex<WorkerScratch>],
    ) {
        self.decoded.resize_with(self.decoded.len().max(self.chunks.len()), Decoded::default);
        let tasks = self.chunks.par_iter().zip(&mut self.decoded).with_max_len(1);
        tasks.for_each(|(chunk, decoded)| {
            let scratch = &scratches[rayon::current_thread_index().unwrap_or(0)];
            let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
            decode::decode(chunk, context, sites, &mut scratch, decoded);
        });
    }
}

pub struct Converter<'a> {
    pub output: Assembler<'a>,
    cache: SymbolCache,
    /// The batch that has its names, and the one after it. Both are kept for their memory.
    named: Batch,
    decoding: Batch,
    /// One for each worker.
    scratches: Vec<Mutex<WorkerScratch>>,
}

impl<'a> Converter<'a> {
    /// For a recording of so many bytes, if that is known.
    pub fn new(meta: Meta, sink: &'a mut dyn Sink, bytes: u64) -> Self {
        Self {
            output: Assembler::new(meta, sink, bytes),
            cache: SymbolCache::default(),
            named: Batch::default(),
            decoding: Batch::default(),
            scratches: Vec::new(),
        }
    }

    /// Converts `batches` in order, and hands each to `done`.
    pub fn convert(
        &mut self,
        batches: impl Iterator<Item = Vec<Chunk>>,
        context: DecodeContext,
        mut done: impl FnMut(&[Chunk]) + Send,
    ) -> Result<()> {
        self.cache.sites.biases_all = context.settings.virtual_addresses;
        self.scratches.resize_with(rayon::current_num_threads(), Mutex::default);
        // An empty batch at the end pushes the last one out.
        for chunks in batches.chain([Vec::new()]) {
            let Self { output, cache, named, decoding, scratches } = self;
            decoding.chunks = chunks;
            let assemble = || {
                let added = output.add(named.chunks.iter().zip(&named.decoded), cache, context);
                added.map(|()| done(&named.chunks))
            };
            rayon::join(assemble, || decoding.decode(context, &cache.sites, scratches)).0?;
            check_mapped_files()?;
            self.name_new_sites(context);
            let Batch { chunks, decoded } = &mut self.decoding;
            self.output.prepare(&mut decoded[..chunks.len()], &self.cache.sites);
            std::mem::swap(&mut self.named, &mut self.decoding);
        }
        self.decoding.chunks.clear();
        Ok(())
    }

    fn name_new_sites(&mut self, context: DecodeContext) {
        let Batch { chunks, decoded } = &mut self.decoding;
        let mut answers =
            Vec::from_iter(decoded[..chunks.len()].iter_mut().flat_map(Decoded::answers));
        answers.retain(|answers| !answers.open.is_empty());
        let SymbolCache { sites, names } = &mut self.cache;
        let Assembler { profile, trust, .. } = &mut self.output;
        let new = names.describe(&Sites::missing(&answers), context, profile, trust);
        sites.learn(&new, &profile.tables);
        sites.complete(&mut answers, &mut profile.tables);
    }

    /// The addresses of the functions that have been met, by DSO.
    pub fn functions(&self) -> FxHashMap<DsoId, Vec<Range<u64>>> {
        self.cache.names.functions()
    }

    /// Ends the run, or a tick of it.
    pub fn finish(&mut self, machine: &Machine, ending: Ending) -> Result<()> {
        // Before the sink goes to work, which in one process can use their memory.
        (self.cache, self.named, self.decoding, self.scratches) = Default::default();
        check_mapped_files()?;
        self.output.finish(machine, ending)
    }
}
