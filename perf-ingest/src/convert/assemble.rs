//! The third round, which runs on one thread in the order of the chunks. It gives samples their
//! thread ids, makes rows of them, and writes the rows to the sink.

use hists_core::Result;
use hists_core::model::*;
use hists_core::stream::{Batch, Ending, Sink};
use rustc_hash::FxHashMap;

use super::aggregate::{Aggregator, Sum};
use super::batch::ChunkBatch;
use super::decoded::{Decoded, ParsedSample, ThreadVersion};
use super::extras::{Extras, ExtrasInput};
use super::locations::LocationBuilder;
use super::parallelism::Parallelism;
use super::sites::Sites;
use super::stacks::Stacks;
use super::trust_costs::{PendingTrustCounts, cost};
use super::{Addresses, DecodeContext, ProcessLabels};
use crate::data_types::TypeLabels;
use crate::durations::{Durations, Elapsed};
use crate::input::Chunk;
use crate::machine::Machine;
use crate::trust::{EventIndex, Faults, TrustCounts};

/// Rows are written to a stream in groups that fit in the processor's cache.
const ROWS_PER_WRITE: usize = 2048;
/// A stage in this process has a fixed cost for each call, so it gets larger groups.
const ROWS_PER_CALL: usize = 32 << 10;

#[repr(align(128))] // Avoids false sharing with the tables that workers read meanwhile.
pub struct Assembler<'a> {
    pub profile: Profile,
    pub trust: TrustCounts,
    /// With `--wall` or `--spans`, this replaces the samples' rows by rows for intervals of time.
    pub durations: Option<Durations>,
    /// With `--elapsed`, this adds the rows of the series `elapsed` to those of the samples.
    pub elapsed: Option<Elapsed>,
    /// This adds the keys `cmdline` and `ppid`, if they are asked for.
    pub process_labels: Option<ProcessLabels>,
    pub parallelism: Option<Parallelism>,
    /// With `--types`, this adds the key `type` and its like.
    pub type_labels: Option<TypeLabels>,
    sink: &'a mut dyn Sink,
    stacks: Stacks,
    trust_costs: PendingTrustCounts,
    /// For each thread id, the earliest moment at which it was sampled.
    first_sampled: FxHashMap<i32, u64>,
    extras: Extras,
    pub batch: Batch,
}

impl<'a> Assembler<'a> {
    /// Reserves room in the largest tables, in proportion to the recording's size in `bytes`. Pages
    /// that are never touched cost nothing, whereas growing a table would copy it again and again.
    /// Without the room, a pipeline's report of 160 MB of samples takes 2 to 6% longer.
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
            elapsed: None,
            process_labels: None,
            parallelism: None,
            type_labels: None,
            sink,
            stacks: Stacks::default(),
            trust_costs: PendingTrustCounts::default(),
            first_sampled: FxHashMap::default(),
            extras: Extras::default(),
            batch: Batch::default(),
        }
    }

    /// Looks a batch's stacks up in the tree, in parallel. It must be called before
    /// [`add`](Self::add).
    pub fn find_stacks(&self, batch: &mut [Decoded], sites: &Sites, context: DecodeContext) {
        self.stacks.find_all(batch, sites, &self.profile.tables.stacks, context);
    }

    pub fn add(
        &mut self,
        batch: &mut ChunkBatch,
        sites: &Sites,
        names: &LocationBuilder,
        context: DecodeContext,
    ) -> Result<()> {
        self.stacks.fill_gaps(batch.decoded(), sites, &mut self.profile.tables.stacks);
        let enough = self.enough_rows();
        for (chunk, decoded) in batch.iter() {
            let first = self.batch.rows.rows.len();
            self.add_chunk(chunk, decoded, sites, names, context);
            if let Some(labels) = &mut self.type_labels {
                labels.learn_landings(chunk, context.scanner, &self.profile.meta);
                self.add_types(first, names, context.machine);
            }
            if let Some(elapsed) = &mut self.elapsed {
                elapsed.add(chunk, &self.batch.rows.rows, context.scanner);
            }
            if let Some(durations) = &mut self.durations {
                durations.add(chunk, &self.batch.rows.rows, context.scanner);
                self.batch.clear();
                self.write_durations(context.machine)?;
            } else if let Some(elapsed) = &self.elapsed {
                elapsed.drop_wait_stacks(&mut self.batch);
            } else if self.batch.rows.rows.len() >= enough {
                self.write_rows(context.machine)?;
            }
            self.write_elapsed(false, context.machine)?;
        }
        // The machine forgets the past between two calls, so no row may wait for its labels.
        if self.process_labels.is_some() { self.write_rows(context.machine) } else { Ok(()) }
    }

    /// Writes the sums that the `workers` have aggregated since the last call, as rows.
    pub fn add_aggregated(
        &mut self,
        workers: impl Iterator<Item = Aggregator>,
        sites: &Sites,
        names: &LocationBuilder,
        DecodeContext { settings, machine, .. }: DecodeContext,
    ) -> Result<()> {
        let sums = Aggregator::gather(workers, |thread| self.thread(thread, settings.detail));
        self.trust.add(sums.iter().map(|sum| sum.count).sum(), &Faults::default());
        for sums in sums.chunks(self.enough_rows()) {
            let first = self.batch.rows.rows.len();
            for &Sum { thread, series, location, region, count, period } in sums {
                self.trust_costs.count(
                    series.index() as EventIndex,
                    location,
                    region,
                    cost(count, period),
                );
                let (location, cpu) = (sites.frames(location).sampled, Row::NO_CPU);
                let row = Row { series, thread, location, cpu, count, period, ..Row::default() };
                self.batch.rows.rows.push(row);
            }
            self.add_types(first, names, machine);
            self.write_rows(machine)?;
        }
        self.flush_trust_costs(names, settings.addresses != Addresses::None);
        Ok(())
    }

    /// With `--types`, labels the rows of the batch from the position `first` on.
    fn add_types(&mut self, first: usize, names: &LocationBuilder, machine: &Machine) {
        if let Some(labels) = &mut self.type_labels {
            let rows = &mut self.batch.rows.rows[first..];
            labels.add_to(rows, &mut self.profile, &machine.dsos, |object| names.dso_of(object));
        }
    }

    /// Brings `trust` up to date. `counts_unnamed` is false if no address was looked up.
    pub fn flush_trust_costs(&mut self, names: &LocationBuilder, counts_unnamed: bool) {
        self.trust_costs.flush(names, &self.profile.tables, counts_unnamed, &mut self.trust);
    }

    fn enough_rows(&mut self) -> usize {
        if self.sink.writer().is_some() { ROWS_PER_WRITE } else { ROWS_PER_CALL }
    }

    #[inline(never)]
    fn add_chunk(
        &mut self,
        chunk: &Chunk,
        decoded: &Decoded,
        sites: &Sites,
        names: &LocationBuilder,
        context: DecodeContext,
    ) {
        let threads: Vec<_> =
            decoded.threads.iter().map(|it| self.thread(it, context.settings.detail)).collect();
        self.count_trust_costs(decoded, sites);
        let Self { profile, batch, .. } = self;
        let mut stacks = decoded.stacks.iter();
        let mut row_of = |(sample, &sampled): (&ParsedSample, _)| Row {
            series: SeriesId(sample.event.into()),
            thread: threads[usize::from(sample.thread_index)],
            location: sites.frames(sampled).sampled,
            stack: stacks.next().copied().unwrap_or(StackId::EMPTY),
            cpu: sample.cpu,
            time: sample.time,
            count: sample.count.into(),
            period: sample.period,
            ..Row::default()
        };
        let samples = decoded.samples.iter().zip(&decoded.sampled.found);
        let mut extras = decoded.extras.as_slice();
        if extras.is_empty() {
            batch.fields.append(&decoded.fields, batch.rows.rows.len());
            return batch.rows.rows.extend(samples.map(row_of));
        }
        let mut read_ahead = chunk.bytes.read_ahead(extras.len());
        for (position, (sample, values)) in samples.zip(decoded.fields.by_row()).enumerate() {
            let row = row_of(sample);
            let extra = extras.first().filter(|extra| extra.sample == position);
            extras = &extras[usize::from(extra.is_some())..];
            match extra {
                None => {
                    batch.fields.copy(&decoded.fields, values, batch.rows.rows.len());
                    batch.rows.rows.push(row);
                }
                Some(extra) => {
                    read_ahead(extra.offset);
                    let sample = ExtrasInput {
                        record: &chunk.bytes[extra.offset..],
                        places: &decoded.places.found[extra.places.clone()],
                        line_bias: extra.line_bias,
                        fields: (&decoded.fields, values),
                    };
                    self.extras.push(row, sample, context, names, profile, batch);
                }
            }
        }
    }

    fn count_trust_costs(&mut self, decoded: &Decoded, sites: &Sites) {
        let (trust_costs, tables) = (&mut self.trust_costs, &self.profile.tables);
        if self.durations.is_some() {
            trust_costs.note_samples(decoded, sites, tables);
            let samples = decoded.samples.iter().map(|sample| u64::from(sample.count));
            return self.trust.add(samples.sum(), &decoded.faults);
        }
        let mut samples = 0;
        for (sample, &sampled) in decoded.samples.iter().zip(&decoded.sampled.found) {
            trust_costs.count(
                sample.event,
                sampled,
                sample.region,
                cost(sample.count.into(), sample.period),
            );
            samples += u64::from(sample.count);
        }
        trust_costs.count_cuts(decoded, tables);
        self.trust.add(samples, &decoded.faults);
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

    pub fn write_rows(&mut self, machine: &Machine) -> Result<()> {
        if let Some(parallelism) = &mut self.parallelism {
            parallelism.add_to(&mut self.batch.rows.rows, &mut self.profile.tables)?;
        }
        if let Some(labels) = &mut self.process_labels {
            labels.add_to(&mut self.batch.rows.rows, &mut self.profile.tables, machine);
        }
        self.sink.rows(&self.profile, &self.batch)?;
        self.batch.clear();
        Ok(())
    }

    pub fn write_durations(&mut self, machine: &Machine) -> Result<()> {
        while let Some(durations) = &mut self.durations
            && durations.next_rows(&mut self.batch, &mut self.profile, machine)
        {
            self.trust_costs.count_intervals(&self.batch.rows.rows);
            self.write_rows(machine)?;
        }
        Ok(())
    }

    /// With `--elapsed`, writes the batch with that series' rows, so that each chunk starts a batch.
    pub fn write_elapsed(&mut self, has_ended: bool, machine: &Machine) -> Result<()> {
        let Some(elapsed) = &mut self.elapsed else { return Ok(()) };
        elapsed.push_rows(has_ended, &mut self.batch, &mut self.profile, machine);
        self.write_rows(machine)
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
        self.write_rows(machine)?;
        (self.stacks, self.trust_costs) = Default::default();
        self.extras.forget_ids();
        self.parallelism.iter_mut().for_each(Parallelism::end_tick);
        self.process_labels.iter_mut().for_each(ProcessLabels::forget_ids);
        self.type_labels.iter_mut().for_each(TypeLabels::forget_ids);
        let mut next = Profile { meta: self.profile.meta.clone(), ..Profile::default() };
        if let Some(durations) = &mut self.durations {
            next.tables = durations.carry_over(&self.profile);
        }
        next.tables.merge_named(&self.profile.tables);
        self.sink.finish(std::mem::replace(&mut self.profile, next), ending)
    }
}
