//! Converts chunks of records to rows.
//!
//! A *site* is an address within a mapped file. Millions of samples share a few thousand sites, so
//! each site is symbolised once and then found in a table. Workers read that table without locks,
//! which is safe because it changes only between rounds.
//!
//! A batch of chunks takes three rounds, and each round works on three batches at once:
//!
//! 1. Workers [`decode`] the chunks. A look-up of a site that is not in the table stays *open*.
//! 2. The new sites are symbolised, several files at once. At the end of the round they join the
//!    table, the open look-ups are answered, and workers look the stacks up in their tree.
//! 3. One thread gives ids to the new stacks and threads, and writes the rows, in the order of the
//!    chunks.
//!
//! No id depends on which worker was first, so the stream's bytes are the same for any number of
//! threads.

mod aggregate;
mod assemble;
mod batch;
mod chains;
mod context;
mod decode;
mod decoded;
mod extras;
mod false_frames;
mod frame_cache;
mod location_labels;
mod locations;
mod mappings;
mod merge;
mod new_stacks;
pub mod parallelism;
mod payload_cache;
mod process_labels;
mod return_addresses;
mod sample_fields;
mod settings;
mod sites;
mod stack_copy;
mod stacks;
mod symbolise;
mod trust_costs;

use std::ops::Range;

use hists_core::model::*;
use hists_core::stream::{Ending, Sink};
use hists_core::{Error, Result};
use hists_symbols::bytes::check_mapped_files;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::aggregate::Aggregator;
use self::assemble::Assembler;
use self::batch::{ChunkBatch, WorkerScratches};
pub use self::chains::MAX_FRAMES;
pub use self::context::DecodeContext;
use self::locations::LocationBuilder;
pub use self::mappings::{Locator, MappingCache};
pub use self::process_labels::ProcessLabels;
pub use self::sample_fields::SampleFields;
pub use self::settings::{Addresses, Settings};
use self::sites::{NamedSite, Site, Sites};
pub use self::stack_copy::StackCopy;
use crate::input::Chunk;
use crate::machine::{DsoId, Machine};
use hists_symbols::unwind::Role;

pub struct Converter<'a> {
    pub output: Assembler<'a>,
    /// `sites` and `names` hold ids, so they are emptied at each tick of a live run.
    sites: Sites,
    names: LocationBuilder,
    /// The batches in their first, second and third round. Their buffers are reused.
    batches: [ChunkBatch; 3],
    scratches: WorkerScratches,
}

impl<'a> Converter<'a> {
    /// `bytes` is the size of the recording, or zero for a pipe.
    pub fn new(meta: Meta, sink: &'a mut dyn Sink, bytes: u64) -> Self {
        Self {
            output: Assembler::new(meta, sink, bytes),
            sites: Sites::default(),
            names: LocationBuilder::default(),
            batches: Default::default(),
            scratches: WorkerScratches::default(),
        }
    }

    /// Converts `batches` in order, and hands each to `done`.
    pub fn convert(
        &mut self,
        batches: impl Iterator<Item = Vec<Chunk>>,
        context: DecodeContext,
        mut done: impl FnMut(&[Chunk]) + Send,
    ) -> Result<()> {
        self.sites.keeps_all_biases = context.settings.virtual_addresses;
        // Two empty batches take the last real ones through their remaining rounds.
        for chunks in batches.chain([Vec::new(), Vec::new()]) {
            let Self { output, sites, names, batches: [decoding, naming, named], scratches } = self;
            decoding.chunks = chunks;
            let in_order = || {
                output.add(named, sites, names, context)?;
                let is_read_again = |batch: &ChunkBatch| {
                    output.durations.is_some() || output.elapsed.is_some() || batch.has_extras()
                };
                if is_read_again(named) {
                    named.release_pages();
                }
                if !is_read_again(naming) {
                    naming.release_pages();
                }
                done(&std::mem::take(&mut named.chunks));
                let (missing, Assembler { profile, trust, .. }) =
                    (sites.missing(&naming.open_answers()), output);
                let mut new = names.describe(&missing, context, profile, trust);
                let interrupted = interrupted_sites(&new, sites);
                new.extend(names.describe(&interrupted, context, profile, trust));
                Ok::<_, Error>(new)
            };
            let new = rayon::join(in_order, || decoding.decode(context, sites, scratches)).0?;
            check_mapped_files()?;
            self.complete(&new, context);
            self.batches.rotate_right(1);
        }
        let sums = self.scratches.all().map(|scratch| {
            // The next call may have other settings, under which a frame has another location.
            scratch.forget_frames();
            std::mem::take(&mut scratch.sums)
        });
        self.output.add_aggregated(sums, &self.sites, &self.names, context)
    }

    /// Ends a round. The `new` sites join the table, which answers the open queries of the batch in
    /// its second round. That batch can then be aggregated, and its stacks are looked up.
    fn complete(&mut self, new: &[NamedSite], context: DecodeContext) {
        let settings = context.settings;
        let Self { output, sites, batches: [_, batch, _], scratches, .. } = self;
        sites.learn(new);
        sites.complete(&mut batch.open_answers(), &mut output.profile.tables);
        let plain = batch
            .decoded()
            .iter_mut()
            .filter(|decoded| Aggregator::can_aggregate(decoded, settings));
        let plain = Vec::from_iter(plain).into_par_iter();
        plain.for_each(|decoded| scratches.own().sums.take_from(decoded));
        output.find_stacks(batch.decoded(), sites, context);
    }

    /// Makes rows of the waits and calls that have been concluded, so that the trust summary has them.
    pub fn write_durations(&mut self, machine: &Machine) -> Result<()> {
        self.output.write_durations(machine)?;
        self.output.flush_trust_costs(&self.names, true);
        Ok(())
    }

    /// The addresses of the functions that have been met, by DSO.
    pub fn functions(&self) -> FxHashMap<DsoId, Vec<Range<u64>>> {
        self.names.functions()
    }

    /// Ends the run, or a tick of it.
    pub fn finish(&mut self, machine: &Machine, ending: Ending) -> Result<()> {
        // These are freed first, so that a later stage in this process can reuse their memory.
        (self.sites, self.names, self.batches, self.scratches) = Default::default();
        check_mapped_files()?;
        self.output.finish(machine, ending)
    }
}

/// A kernel address between two functions is a return address, unless an interrupt stopped the
/// second function at its first instruction. Only the stack can tell which, so such an address is
/// symbolised both ways. This returns the sites for the second reading that are still unknown.
fn interrupted_sites(new: &[NamedSite], sites: &Sites) -> Vec<Site> {
    let ambiguous = new.iter().filter(|named| named.facts.role == Role::BetweenFunctions);
    let exact = ambiguous.map(|named| Site { is_return: false, ..named.site });
    let is_new = |site: &Site| new.binary_search_by_key(&site.rank(), |it| it.site.rank()).is_ok();
    exact.filter(|site| !is_new(site) && sites.plain(*site).is_none()).collect()
}
