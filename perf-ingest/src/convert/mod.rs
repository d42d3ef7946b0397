//! From chunks of records to rows.
//!
//! A batch of chunks goes through three steps. Workers [`decode`] them at once, against tables
//! that stand still meanwhile. The addresses that were new are then named, several files at once.
//! Last, one thread gives out ids in the order of the chunks, so the stream's bytes are the same
//! for any number of threads.

mod chains;
mod decode;
mod extras;
mod index;
mod locate;
mod names;
mod sites;
mod stacks;

use std::sync::{Mutex, PoisonError};

use hists_core::Result;
use hists_core::model::*;
use hists_core::objects::Architecture;
use hists_core::stream::{Ending, Writer};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::chains::MAX_FRAMES;
use self::decode::{Decoded, Workbench};
use self::extras::Extras;
use self::names::Names;
use self::sites::Sites;
use self::stacks::Stacks;
use crate::format::{Attribute, Field};
use crate::input::{Chunk, Scanner};
use crate::machine::Machine;
use crate::trust::Tally;

/// Rows go to the writer in groups that stay in the processor's cache.
const ROWS_PER_WRITE: usize = 4096;

/// What to make of samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How many of a stack's innermost frames are kept.
    pub max_stack: usize,
    pub demangle: bool,
    /// Inline frames in user code, as unwound stacks have them.
    pub inline_user: bool,
    /// Inline frames everywhere, and the column `func`.
    pub inline_all: bool,
    pub source_lines: bool,
    /// Whether frames without a name keep their virtual address.
    pub keep_bias: bool,
    pub architecture: Option<Architecture>,
}

impl Settings {
    /// Whether an event's rows get stacks.
    #[inline]
    pub fn wants_stacks(&self, attribute: &Attribute) -> bool {
        let recorded = attribute.has(Field::CallChain) || attribute.has_stack_copies();
        self.max_stack > 0 && (recorded || self.inline_all)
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
}

/// The ids that have been given out. They start afresh with each tick.
#[derive(Default)]
struct Ids {
    sites: Sites,
    names: Names,
    stacks: Stacks,
    /// For each thread id, the earliest moment at which it was sampled.
    first_sampled: FxHashMap<i32, u64>,
}

pub struct Converter {
    pub profile: Profile,
    pub tally: Tally,
    writer: Writer,
    ids: Ids,
    extras: Extras,
    rows: Rows,
    /// The workers' output, kept for its memory.
    decoded: Vec<Decoded>,
    /// One for each worker.
    workbenches: Vec<Mutex<Workbench>>,
}

impl Converter {
    pub fn new(meta: Meta, writer: Writer) -> Self {
        let profile = Profile { meta, ..Profile::default() };
        let (tally, ids, extras, rows, decoded, workbenches) = Default::default();
        Self { profile, tally, writer, ids, extras, rows, decoded, workbenches }
    }

    /// Makes room in the largest tables for a recording of this size. Room that is never used
    /// costs nothing, whereas growing would copy them into fresh memory again and again.
    pub fn expect(&mut self, bytes: u64) {
        fn reserve<I, T>(table: &mut Table<I, T>, room: u64) {
            let mut items = Vec::from(std::mem::take(table));
            items.try_reserve((room.min(256 << 20) as usize) / size_of::<T>()).ok();
            *table = items.into();
        }
        reserve(&mut self.profile.tables.stacks, bytes / 4);
        reserve(&mut self.profile.tables.locations, bytes / 4);
    }

    pub fn convert(&mut self, chunks: &[Chunk], world: World) -> Result<()> {
        let mut decoded = std::mem::take(&mut self.decoded);
        decoded.resize_with(decoded.len().max(chunks.len()), Decoded::default);
        self.workbenches.resize_with(rayon::current_num_threads(), Mutex::default);
        let (sites, workbenches) = (&self.ids.sites, &self.workbenches);
        chunks.par_iter().zip(&mut decoded).for_each(|(chunk, output)| {
            let workbench = &workbenches[rayon::current_thread_index().unwrap_or(0)];
            let mut workbench = workbench.lock().unwrap_or_else(PoisonError::into_inner);
            decode::decode(chunk, world, sites, &mut workbench, output);
        });

        let batch = &mut decoded[..chunks.len()];
        let Ids { sites, names, .. } = &mut self.ids;
        let mut answers: Vec<_> = batch.iter_mut().map(|decoded| &mut decoded.answers).collect();
        let new = names.describe(sites.admit(&answers), world, &mut self.profile, &mut self.tally);
        sites.complete(new.into_iter(), &mut answers, &mut self.profile.tables);

        for (chunk, decoded) in chunks.iter().zip(batch) {
            self.assemble(chunk, decoded, world);
            if self.rows.rows.len() >= ROWS_PER_WRITE {
                self.write_rows()?;
            }
        }
        self.decoded = decoded;
        Ok(())
    }

    /// Turns one chunk's drafts into rows.
    #[inline(never)]
    fn assemble(&mut self, chunk: &Chunk, decoded: &Decoded, world: World) {
        let threads: Vec<_> = decoded.threads.iter().map(|thread| self.thread(thread)).collect();
        let Self { profile, tally, rows, ids: Ids { sites, names, stacks, .. }, .. } = self;
        tally.add(decoded.drafts.len(), &decoded.faults);
        stacks.start_chunk(threads.len());
        let (mut found, mut extras) =
            (decoded.answers.found.as_slice(), decoded.extras.iter().peekable());
        for (position, draft) in decoded.drafts.iter().enumerate() {
            let mut take = |count: usize| found.split_off(..count).unwrap_or_default();
            let (slot, mut stack) = (usize::from(draft.slot), StackId::EMPTY);
            if draft.kept + draft.fresh > 0 {
                let fresh = take(draft.fresh.into()).iter().map(|&found| sites.shape(found));
                stack = stacks.next(slot, draft.kept, fresh, &mut profile.tables.stacks);
            }
            let extra = extras.next_if(|extra| extra.draft == position);
            let (places, own) = (take(extra.map_or(0, |extra| extra.places)), take(1)[0]);
            if own.is_unnamed() {
                tally.count_unnamed(names.gap(draft.region));
            }
            let row = Row {
                series: SeriesId(draft.event.into()),
                thread: threads[slot],
                location: sites.shape(own).sampled,
                stack,
                cpu: draft.cpu,
                time: draft.time,
                count: 1,
                period: draft.period,
                ..Row::default()
            };
            match extra {
                None => rows.rows.push(row),
                Some(extra) => {
                    let places: Vec<_> = places.iter().map(|found| found.frame()).collect();
                    let record = &chunk.bytes[extra.offset..];
                    self.extras.push(row, (record, &places), world, names, profile, rows);
                }
            }
        }
    }

    fn thread(&mut self, thread: &decode::Sampled) -> ThreadId {
        let (tables, &decode::Sampled { pid, tid, moment, .. }) =
            (&mut self.profile.tables, thread);
        for id in [pid, tid] {
            let first = self.ids.first_sampled.entry(id).or_insert(moment);
            *first = moment.min(*first);
        }
        let comm = match &thread.name {
            Some(name) => tables.strings.intern_ref(&**name),
            None => tables.strings.intern(format!(":{tid}")),
        };
        tables.threads.intern(Thread { run: Some(RunId(0)), pid, tid, comm })
    }

    fn write_rows(&mut self) -> Result<()> {
        self.writer.write_rows(&self.profile, &self.rows)?;
        self.rows.clear();
        Ok(())
    }

    /// Ends the run, or a tick of it.
    pub fn finish(&mut self, machine: &Machine, ending: Ending) -> Result<()> {
        let tables = &mut self.profile.tables;
        let mut sampled: Vec<_> = self.ids.first_sampled.drain().collect();
        sampled.sort_unstable();
        for (tid, moment) in sampled {
            let name =
                machine.last_name(tid, moment).map_or_else(|| format!(":{tid}"), String::from);
            tables.last_names.insert((RunId(0), tid), tables.strings.intern(name));
        }
        self.write_rows()?;
        self.writer.finish(&self.profile, ending)?;
        if ending == Ending::Tick {
            (self.profile.tables, self.ids, self.workbenches) = Default::default();
            self.extras.forget_ids();
        }
        Ok(())
    }
}
