//! From chunks of records to rows.
//!
//! A batch of chunks takes three rounds, and each round works on three batches at once.
//!
//! 1. Workers [`decode`] its chunks, against a table of sites that stands still during a round.
//! 2. The sites that were new are named, several files at once. When the round has ended they join
//!    the table, and workers give the stacks their ids.
//! 3. One thread gives out the other ids, in the order of the chunks.
//!
//! So the stream's bytes are the same for any number of threads.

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
mod return_addresses;
mod sample_fields;
mod settings;
mod sites;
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
pub use self::sample_fields::SampleFields;
pub use self::settings::{Addresses, Settings};
use self::sites::{NamedSite, Site, Sites};
use crate::input::Chunk;
use crate::machine::{DsoId, Machine};
use hists_symbols::unwind::Role;

pub struct Converter<'a> {
    pub output: Assembler<'a>,
    /// Both start afresh with each tick.
    sites: Sites,
    names: LocationBuilder,
    /// In their first, second and third round. They are kept for their memory.
    batches: [ChunkBatch; 3],
    scratches: WorkerScratches,
}

impl<'a> Converter<'a> {
    /// For a recording of so many bytes, if that is known.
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
        // Empty batches at the end push the last ones out.
        for chunks in batches.chain([Vec::new(), Vec::new()]) {
            let Self { output, sites, names, batches: [decoding, naming, named], scratches } = self;
            decoding.chunks = chunks;
            let in_order = || {
                output.add(named.iter(), sites, names, context)?;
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
        self.output.add_aggregated(sums, &self.sites, &self.names, context.settings)
    }

    /// Answers the open queries of the second batch, and then does what had to wait for them.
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
        output.identify_stacks(batch.decoded(), sites, context);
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
        // Before the sink goes to work, which in one process can use their memory.
        (self.sites, self.names, self.batches, self.scratches) = Default::default();
        check_mapped_files()?;
        self.output.finish(machine, ending)
    }
}

/// For each of the `new` sites that may be an interrupted instruction and not a return address, the
/// site that it then is, unless that has a name already.
fn interrupted_sites(new: &[NamedSite], sites: &Sites) -> Vec<Site> {
    let ambiguous = new.iter().filter(|named| named.facts.role == Role::BetweenFunctions);
    let exact = ambiguous.map(|named| Site { is_return: false, ..named.site });
    let is_new = |site: &Site| new.binary_search_by_key(&site.rank(), |it| it.site.rank()).is_ok();
    exact.filter(|site| !is_new(site) && sites.plain(*site).is_none()).collect()
}
