//! The one step that runs in order: samples get their threads and stacks, and go out as rows.

use hists_core::Result;
use hists_core::flow::{Batch, Sink};
use hists_core::model::*;
use hists_core::stream::Ending;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::decoded::{Decoded, KnownStacks, ThreadVersion};
use super::extras::{ExtraSample, Extras};
use super::sites::Sites;
use super::stacks::Stacks;
use super::{Addresses, DecodeContext, SymbolCache};
use crate::durations::Durations;
use crate::input::Chunk;
use crate::machine::Machine;
use crate::trust::TrustCounts;

/// Rows go to a stream in groups that stay in the processor's cache.
const ROWS_PER_WRITE: usize = 2048;
/// A stage in this process gets enough to share them out among the workers.
const ROWS_PER_CALL: usize = 32 << 10;

pub struct Assembler<'a> {
    pub profile: Profile,
    pub trust: TrustCounts,
    /// With `--wall` or `--spans`, what takes the samples and gives other rows for them.
    pub durations: Option<Durations>,
    sink: &'a mut dyn Sink,
    stacks: Stacks,
    /// For each thread id, the earliest moment at which it was sampled.
    first_sampled: FxHashMap<i32, u64>,
    extras: Extras,
    pub batch: Batch,
}

impl<'a> Assembler<'a> {
    /// The largest tables get room for a recording of so many `bytes`. Room that is never used
    /// costs nothing, whereas growing would copy them into fresh memory again and again.
    pub fn new(meta: Meta, sink: &'a mut dyn Sink, bytes: u64) -> Self {
        fn reserve<I, T>(table: &mut Table<I, T>, room: u64) {
            let mut items = Vec::from(std::mem::take(table));
            items.try_reserve((room.min(256 << 20) as usize) / size_of::<T>()).ok();
            *table = items.into();
        }
        let mut profile = Profile { meta, ..Profile::default() };
        reserve(&mut profile.tables.stacks, bytes / 4);
        reserve(&mut profile.tables.locations, bytes / 4);
        Self {
            profile,
            trust: TrustCounts::default(),
            durations: None,
            sink,
            stacks: Stacks::default(),
            first_sampled: FxHashMap::default(),
            extras: Extras::default(),
            batch: Batch::default(),
        }
    }

    /// The part of [`add`](Self::add) that workers can do. It must come first.
    pub fn prepare(&self, batch: &mut [Decoded], sites: &Sites) {
        let (stacks, nodes) = (&self.stacks, &self.profile.tables.stacks);
        if batch.iter().any(|decoded| !decoded.frames.found.is_empty()) {
            batch.par_iter_mut().for_each(|decoded| stacks.find(decoded, sites, nodes));
        } else {
            batch.iter_mut().for_each(|decoded| decoded.stacks = KnownStacks::default());
        }
    }

    pub fn add<'b>(
        &mut self,
        batch: impl Iterator<Item = (&'b Chunk, &'b Decoded)>,
        cache: &SymbolCache,
        context: DecodeContext,
    ) -> Result<()> {
        let enough = if self.sink.writer().is_some() { ROWS_PER_WRITE } else { ROWS_PER_CALL };
        for (chunk, decoded) in batch {
            self.add_chunk(chunk, decoded, cache, context);
            if let Some(durations) = &mut self.durations {
                durations.add(chunk, &self.batch.rows.rows, context.scanner);
                self.batch.clear();
                self.write_durations(context.machine)?;
            } else if self.batch.rows.rows.len() >= enough {
                self.write_rows()?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add_chunk(
        &mut self,
        chunk: &Chunk,
        decoded: &Decoded,
        cache: &SymbolCache,
        context: DecodeContext,
    ) {
        let threads: Vec<_> =
            decoded.threads.iter().map(|it| self.thread(it, context.settings.detail)).collect();
        let Self { profile, trust, batch, stacks, .. } = self;
        let SymbolCache { sites, names } = cache;
        trust.add(
            decoded.samples.iter().map(|sample| u64::from(sample.count)).sum(),
            &decoded.faults,
        );
        stacks.start_chunk(decoded);
        let mut fresh = 0..0;
        let mut last_reason = None;
        let mut extras = decoded.extras.as_slice();
        let samples =
            decoded.samples.iter().zip(&decoded.sampled.found).zip(decoded.fields.by_row());
        for (position, ((sample, &sampled), values)) in samples.enumerate() {
            let (slot, count) = (usize::from(sample.slot), u64::from(sample.count));
            let mut stack = StackId::EMPTY;
            if sample.kept + sample.fresh > 0 {
                fresh = fresh.end..fresh.end + usize::from(sample.fresh);
                let frames =
                    (&decoded.frames.found[fresh.clone()], &decoded.stacks.by_frame[fresh.clone()]);
                stack = stacks.next((slot, sample.kept), frames, sites, &mut profile.tables.stacks);
            }
            if sampled.is_unnamed() && context.settings.addresses != Addresses::None {
                last_reason.take_if(|(region, _)| *region != sample.region);
                let reason = || (sample.region, names.unresolved_reason(sample.region));
                trust.count_unnamed(last_reason.get_or_insert_with(reason).1, count);
            } else if sampled.is_folded() {
                let function = names.folded(profile.tables.locations[sampled.frame()].symbol);
                trust.count_folded(function, count);
            }
            let row = Row {
                series: SeriesId(sample.event.into()),
                thread: threads[slot],
                location: sites.frames(sampled).sampled,
                stack,
                cpu: sample.cpu,
                time: sample.time,
                count,
                period: sample.period,
                ..Row::default()
            };
            let extra = extras.first().filter(|extra| extra.sample == position);
            extras = &extras[usize::from(extra.is_some())..];
            match extra {
                None => {
                    batch.fields.copy(&decoded.fields, values, batch.rows.rows.len());
                    batch.rows.rows.push(row);
                }
                Some(extra) => {
                    let sample = ExtraSample {
                        record: &chunk.bytes[extra.offset..],
                        places: &decoded.places.found[extra.places.clone()],
                        line_bias: extra.line_bias,
                        fields: (&decoded.fields, values),
                    };
                    self.extras.push(row, sample, context, names, profile, batch);
                }
            }
        }
        if context.settings.labels_fields {
            batch.fields.move_to_labels(&mut batch.rows, profile);
        }
    }

    fn thread(&mut self, thread: &ThreadVersion, detail: Detail) -> ThreadId {
        let (tables, &ThreadVersion { pid, tid, moment, .. }) = (&mut self.profile.tables, thread);
        let comm = match &thread.name {
            Some(name) => tables.strings.intern_ref(&**name),
            None => tables.strings.intern(format!(":{tid}")),
        };
        if !detail.thread_ids {
            return tables.threads.intern(Thread { run: Some(RunId(0)), pid: -1, tid: -1, comm });
        }
        for id in [pid, tid] {
            let first = self.first_sampled.entry(id).or_insert(moment);
            *first = moment.min(*first);
        }
        tables.threads.intern(Thread { run: Some(RunId(0)), pid, tid, comm })
    }

    fn write_rows(&mut self) -> Result<()> {
        self.sink.rows(&self.profile, &self.batch)?;
        self.batch.clear();
        Ok(())
    }

    fn write_durations(&mut self, machine: &Machine) -> Result<()> {
        while let Some(durations) = &mut self.durations
            && durations.next_rows(&mut self.batch, &mut self.profile, machine)
        {
            self.write_rows()?;
        }
        Ok(())
    }

    /// Ends the run, or a tick of it, after which ids start afresh.
    pub fn finish(&mut self, machine: &Machine, ending: Ending) -> Result<()> {
        self.write_durations(machine)?;
        let tables = &mut self.profile.tables;
        let mut sampled: Vec<_> = self.first_sampled.drain().collect();
        sampled.sort_unstable();
        for (tid, moment) in sampled {
            let name =
                machine.last_name(tid, moment).map_or_else(|| format!(":{tid}"), String::from);
            tables.last_names.insert((RunId(0), tid), tables.strings.intern(name));
        }
        self.write_rows()?;
        self.stacks = Stacks::default();
        self.extras.forget_ids();
        let mut next = Profile { meta: self.profile.meta.clone(), ..Profile::default() };
        if let Some(durations) = &mut self.durations {
            next.tables = durations.carry_over(&self.profile);
        }
        next.attachments_mut().clone_from(self.profile.attachments());
        self.sink.finish(std::mem::replace(&mut self.profile, next), ending)
    }
}
