//! Rewrites the samples of a chunk: the user's registers and the copy of the stack leave each, and
//! the frames that they give join its call chain.

use hists_core::model::Level;
use hists_symbols::Architecture;
use hists_symbols::unwind::Unwinder;
use rustc_hash::FxHashSet;

use crate::convert::{Locator, MappingCache, StackCopy};
use crate::format::{
    Attribute, Builder, Field, Head, Mode, Record, Sample, StackFields, kind, marker,
};
use crate::input::{Chunk, Scanner};
use crate::machine::{DsoId, Machine};
use crate::trust::Truncation;

/// What is the same for all chunks of a batch.
#[derive(Clone, Copy)]
pub struct ShrinkContext<'a> {
    pub scanner: &'a Scanner,
    pub machine: &'a Machine,
    pub architecture: Option<Architecture>,
    pub like_perf: bool,
    /// Whether [`Tally::sampled`] is wanted.
    pub notes_files: bool,
}

/// What has become of some samples.
#[derive(Default)]
pub struct Tally {
    pub samples: u64,
    /// The stacks that were cut because a binary is missing.
    pub without_binary: u64,
    /// The samples that were left out, as it is unknown which of their bytes are the stack's.
    pub malformed: u64,
    /// The DSOs that have a sample, a caller or a branch.
    pub sampled: FxHashSet<DsoId>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.without_binary += other.without_binary;
        self.malformed += other.malformed;
        self.sampled.extend(other.sampled);
    }
}

/// One thread's caches, which it keeps from one chunk to the next.
#[derive(Default)]
pub struct SampleShrinker {
    unwinder: Unwinder,
    mappings: MappingCache,
    frames: Vec<u64>,
}

impl SampleShrinker {
    /// The records of `chunk`, with its samples shrunk.
    pub fn shrink(&mut self, chunk: &Chunk, context: ShrinkContext, tally: &mut Tally) -> Vec<u8> {
        let Scanner { order, events, .. } = context.scanner;
        let has_copies = events.any(|attribute| attribute.has(Field::UserStack));
        self.unwinder.set_like_perf(context.like_perf);
        let mut output = Builder::new(*order);
        for (offset, record) in Record::all(&chunk.bytes, *order) {
            let bytes = &chunk.bytes[offset..][..record.size()];
            let position = (!events.are_timed()).then_some(chunk.position + offset as u64);
            if record.kind != kind::SAMPLE {
                output.raw(bytes);
            } else if self.sample((&record, bytes), position, context, tally, &mut output).is_some()
            {
                tally.samples += 1;
            } else if has_copies {
                tally.malformed += 1;
            } else {
                output.raw(bytes);
            }
        }
        output.bytes
    }

    /// Writes one sample, unless it is malformed. In a recording without times, its `position` is
    /// its moment.
    fn sample(
        &mut self,
        (record, bytes): (&Record, &[u8]),
        position: Option<u64>,
        context: ShrinkContext,
        tally: &mut Tally,
        output: &mut Builder,
    ) -> Option<()> {
        let ShrinkContext { scanner, machine, architecture, .. } = context;
        let attribute = &scanner.events.list()[scanner.events.of_sample(record)?].attribute;
        if !attribute.has(Field::UserStack) && !context.notes_files {
            output.raw(bytes);
            return Some(());
        }
        let (head, sample) = (Head::parse(record, attribute)?, &Sample::parse(record, attribute)?);
        let state = machine.thread_state(head.pid, head.tid, position.unwrap_or(head.time));
        let mut locator = Locator::new(&state, &machine.dsos, &self.mappings);
        locator.jit_time = attribute.has_public_clock().then_some(head.time);
        self.frames.clear();
        if attribute.has(Field::UserStack) {
            let mut fields = StackFields::parse(record, attribute)?;
            let mut cut = None;
            if attribute.is_unwound_from_copies() {
                fields
                    .keep_of_chain(sample.chain.split_before(|word| word == marker::USER).0.len());
                let (locator, dsos) = (&locator, &machine.dsos);
                let copy = StackCopy { attribute, sample, architecture, locator, dsos };
                cut = copy.unwind(&mut self.unwinder, fields.room(), &mut self.frames).err();
            }
            tally.without_binary += u64::from(cut == Some(Truncation::NoBinary));
            fields.write_shrunk(record, &self.frames, cut.map_or(0, Truncation::code), output);
        } else {
            output.raw(bytes);
        }
        if context.notes_files {
            note_files(sample, attribute, &self.frames, &locator, context, &mut tally.sampled);
        }
        Some(())
    }
}

fn note_files(
    sample: &Sample,
    attribute: &Attribute,
    unwound: &[u64],
    locator: &Locator,
    context: ShrinkContext,
    sampled: &mut FxHashSet<DsoId>,
) {
    // A runtime may name the sampled code only later, and in any of these files.
    sampled.extend(locator.describers.iter().map(|describer| describer.dso));
    let mut last = DsoId::UNKNOWN;
    let mut note = |address, level| {
        let (dso, _) = locator.find(address, level);
        if std::mem::replace(&mut last, dso) != dso {
            sampled.insert(dso);
        }
    };
    note(sample.ip, if sample.mode == Mode::Kernel { Level::Kernel } else { Level::User });
    let is_deferred = |word: &u64| attribute.defers_user_chains() && *word == marker::DEFERRED;
    let cookie = sample.chain.iter().skip_while(|word| !is_deferred(word)).nth(1);
    let deferred = cookie.and_then(|cookie| context.scanner.deferred_chain(sample.tid, cookie));
    let branches = sample.branches().flat_map(|branch| [branch.from, branch.to]);
    let callers = sample.chain.iter().chain(deferred.unwrap_or_default().iter());
    for address in callers.chain(unwound.iter().copied()).chain(branches) {
        note(address, Level::User);
    }
}
