//! The first round: a worker parses one chunk of records into samples, and looks up their
//! addresses.

use std::ops::RangeInclusive;

use hists_core::model::{Level, ObjectKind};
use hists_core::prefetch::{AHEAD_BYTES, CACHE_LINE_BYTES, prefetch};
use hists_symbols::unwind::Unwinder;
use rustc_hash::FxHashMap;

use super::aggregate::Aggregator;
use super::chains::{LastStack, RawFrame, Walk, Walker};
use super::decoded::{Cut, Decoded, Extra, ParsedSample, ThreadVersion};
use super::extras;
use super::frame_cache::FrameCache;
use super::mappings::{Locator, MappingCache};
use super::merge::SampleMerger;
use super::payload_cache::PayloadCache;
use super::sample_fields::{EventFields, FieldFault, FieldInput};
use super::sites::{Region, Site, SiteQuery, Sites};
use super::{Addresses, DecodeContext, Settings};
use crate::format::{Attribute, Head, Order, Record, Sample, Streak, kind};
use crate::hardware;
use crate::input::Chunk;
use crate::machine::DsoId;
use crate::trust::Faults;

/// The addresses to look up. Each list has its answers in the [`Decoded`] field of the same name.
#[derive(Default)]
struct Queries {
    sampled: Vec<SiteQuery>,
    frames: FrameCache,
    places: Vec<SiteQuery>,
}

/// What a worker keeps from one chunk to the next.
#[derive(Default)]
#[repr(align(128))] // Avoids false sharing between workers.
pub struct WorkerScratch {
    unwinder: Unwinder,
    mappings: MappingCache,
    queries: Queries,
    merger: SampleMerger,
    /// Holds a chunk's samples until they are merged. The worker reuses this buffer for every
    /// chunk, so it stays in the processor's cache, which the batch's own buffers do not.
    unmerged: Vec<ParsedSample>,
    pub sums: Aggregator,
}

impl WorkerScratch {
    pub fn forget_frames(&mut self) {
        self.queries.frames = FrameCache::default();
    }
}

/// The worker's state for one [`ThreadVersion`] while its chunk is decoded.
struct ThreadDecoder<'a> {
    ids: (i32, i32),
    span: RangeInclusive<u64>,
    locator: Locator<'a>,
    last_stack: LastStack<'a>,
}

struct Decoder<'a> {
    context: DecodeContext<'a>,
    walker: Walker<'a>,
    mappings: &'a MappingCache,
    queries: &'a mut Queries,
    output: &'a mut Decoded,
    thread_decoders: Vec<ThreadDecoder<'a>>,
    index_of_thread: FxHashMap<(i32, i32), usize>,
    last_thread: usize,
    wants_data: bool,
    /// A buffer for the text of one field.
    text: Vec<u8>,
    payloads: PayloadCache<'a>,
}

pub fn decode(
    chunk: &Chunk,
    context: DecodeContext,
    sites: &Sites,
    WorkerScratch { unwinder, mappings, queries, merger, unmerged, sums }: &mut WorkerScratch,
    output: &mut Decoded,
) {
    let merges = context.settings.detail.time.is_none();
    if merges {
        std::mem::swap(&mut output.samples, unmerged);
    }
    output.samples.clear();
    output.threads.clear();
    output.frames.found.clear();
    output.extras.clear();
    output.cuts.clear();
    output.skipping.clear();
    output.fields.clear();
    output.faults = Faults::default();
    let decoder = Decoder {
        context,
        walker: Walker::new(context, unwinder),
        mappings,
        queries,
        output,
        thread_decoders: Vec::new(),
        index_of_thread: FxHashMap::default(),
        last_thread: 0,
        wants_data: hardware::wants_data(&context.settings.columns),
        text: Vec::new(),
        payloads: PayloadCache::default(),
    };
    decoder.read(chunk);
    note_heaviest(output, context);
    let Queries { sampled, frames, places } = queries;
    frames.resolve_misses(sites, &mut output.frames);
    sites.answer(places, &mut output.places);
    match context.settings.addresses {
        Addresses::None => sites.answer_by_level(sampled, &mut output.sampled),
        _ => sites.answer(sampled, &mut output.sampled),
    }
    places.clear();
    sampled.clear();
    if merges {
        match Aggregator::can_aggregate(output, context.settings) {
            true => sums.take_from(output),
            false => merger.merge_and_drop_times(output),
        }
        std::mem::swap(&mut output.samples, unmerged);
        output.samples.clone_from(unmerged);
    }
}

/// Notes the largest periods. This must run before samples are merged, as merging adds their
/// periods.
fn note_heaviest(Decoded { samples, faults, .. }: &mut Decoded, context: DecodeContext) {
    let varies = |it: &Attribute| it.is_by_frequency() && !it.is_clock();
    let events = context.scanner.events.list();
    if let [sole] = events
        && !varies(&sole.attribute)
    {
        return;
    }
    for run in samples.chunk_by(|a, b| a.event == b.event) {
        if varies(&events[usize::from(run[0].event)].attribute) {
            faults.heaviest.add(run[0].event, run.iter().map(|sample| sample.period));
        }
    }
}

impl<'a> Decoder<'a> {
    fn read(self, chunk: &'a Chunk) {
        // Each byte order gets its own copy of the loop, in which the order is a constant.
        match self.context.scanner.order {
            Order::Little => self.read_in(Order::Little, chunk),
            Order::Big => self.read_in(Order::Big, chunk),
        }
    }

    #[inline(always)]
    fn read_in(mut self, order: Order, chunk: &'a Chunk) {
        let timed = self.context.scanner.events.are_timed();
        let (mut rest, mut read_ahead) = (&chunk.bytes[..], chunk.bytes.read_ahead(chunk.samples));
        while let Ok(Some(record)) = Record::first(rest, order) {
            let offset = chunk.bytes.len() - rest.len();
            read_ahead(offset);
            let position = (!timed).then_some(chunk.position + offset as u64);
            rest = &rest[record.size()..];
            if record.size() > AHEAD_BYTES {
                prefetch_large_record(rest, record.size());
            }
            if record.kind == kind::SAMPLE
                && self.sample(&record, offset, position, &mut rest).is_none()
            {
                let inner = if chunk.bytes.is_mapped() { offset as u64 } else { 0 };
                self.output.faults.malformed.get_or_insert((0, chunk.offset + inner)).0 += 1;
            }
        }
        self.probe_frame_cache();
    }

    /// Decodes one sample, and returns `None` if it is malformed. If the next records in `rest`
    /// continue a [`Streak`], they are decoded too and removed from `rest`.
    #[inline(always)]
    fn sample(
        &mut self,
        record: &Record<'a>,
        offset: usize,
        position: Option<u64>,
        rest: &mut &[u8],
    ) -> Option<()> {
        let (events, settings) = (&self.context.scanner.events, self.context.settings);
        let event = events.of_sample(record)?;
        let attribute = &events.list()[event].attribute;
        let head @ Head { mode, ip, pid, tid, time, cpu, period } = Head::parse(record, attribute)?;
        let thread_index = self.thread_index((pid, tid), position.unwrap_or(time));
        self.thread_decoders[thread_index].locator.jit_time =
            attribute.has_public_clock().then_some(time);
        let (mut kept, mut fresh) = (0, 0);
        let has_stack_or_extras =
            settings.wants_stacks(attribute) || extras::may_be_wanted(attribute);
        if has_stack_or_extras {
            (kept, fresh) = self.read_stack_and_extras(*record, attribute, thread_index, offset)?;
        }
        let fields = self.context.fields.of_event(event);
        if let Some(fields) = fields {
            self.read_fields(fields, *record, attribute, thread_index, cpu)?;
        }
        let ThreadDecoder { locator, span, .. } = &self.thread_decoders[thread_index];
        let has_addresses = settings.addresses != Addresses::None;
        let SiteQuery { site, bias } = match has_addresses {
            false => SiteQuery { site: Site::nowhere(mode.level()), bias: 0 },
            true => query(locator, ip, mode.level(), false),
        };
        let bias_mask = if settings.virtual_addresses { u64::MAX } else { 0 };
        self.queries.sampled.push(SiteQuery { site, bias: bias & bias_mask });
        // Both fit in 16 bits, because a chunk's size and the number of events are limited.
        let (region, event, thread_index) = (site.region, event as u16, thread_index as u16);
        let sample =
            ParsedSample { count: 1, time, period, cpu, region, event, thread_index, kept, fresh };
        self.output.samples.push(sample);
        let is_plain = !has_stack_or_extras
            && fields.is_none()
            && position.is_none()
            && !locator.has_jitdump();
        if is_plain
            && has_addresses
            && let Some(streak) = Streak::of(record, head, attribute, span)
        {
            let output = (&mut self.output.samples, &mut self.queries.sampled);
            *rest = add_streak(rest, streak, (event, thread_index), locator, bias_mask, output);
        }
        Some(())
    }

    #[inline]
    fn thread_index(&mut self, ids: (i32, i32), moment: u64) -> usize {
        if !self
            .thread_decoders
            .get(self.last_thread)
            .is_some_and(|thread| thread.fits(ids, moment))
        {
            self.last_thread = self.other_thread_index(ids, moment);
        }
        self.last_thread
    }

    #[inline(never)]
    fn other_thread_index(&mut self, ids @ (pid, tid): (i32, i32), moment: u64) -> usize {
        let thread_index = self.index_of_thread.entry(ids).or_insert(usize::MAX);
        if !self.thread_decoders.get(*thread_index).is_some_and(|thread| thread.fits(ids, moment)) {
            let state = self.context.machine.thread_state(pid, tid, moment);
            let locator = Locator::new(&state, &self.context.machine.dsos, self.mappings);
            *thread_index = self.thread_decoders.len();
            self.output.threads.push(ThreadVersion { pid, tid, name: state.name.cloned(), moment });
            let last_stack = LastStack::default();
            self.thread_decoders.push(ThreadDecoder { ids, span: state.span, locator, last_stack });
        }
        *thread_index
    }

    #[inline(always)]
    fn read_fields(
        &mut self,
        fields: &EventFields,
        record: Record<'a>,
        attribute: &Attribute,
        thread_index: usize,
        cpu: i32,
    ) -> Option<()> {
        let (locator, output) = (&self.thread_decoders[thread_index].locator, &mut *self.output);
        let (scanner, dsos) = (self.context.scanner, &self.context.machine.dsos);
        let source = FieldInput { record, thread_index, attribute, cpu, scanner, dsos, locator };
        let row = output.samples.len();
        match fields.read(&source, row, &mut output.fields, &mut self.text, &mut self.payloads) {
            Ok(()) => {}
            Err(FieldFault::Malformed) => return None,
            Err(FieldFault::Payload(fault)) => output.faults.payloads[fault as usize] += 1,
        }
        Some(())
    }

    /// Queues the look-ups for the sample's stack, branches and data addresses. Returns the stack's
    /// numbers of kept and of fresh frames.
    #[inline(never)]
    fn read_stack_and_extras(
        &mut self,
        record: Record<'a>,
        attribute: &Attribute,
        thread_index: usize,
        offset: usize,
    ) -> Option<(u16, u16)> {
        let (sample, settings) = (&Sample::parse(&record, attribute)?, self.context.settings);
        let mut counts = (0, 0);
        if settings.wants_stacks(attribute) {
            let ThreadDecoder { locator, last_stack, .. } = &mut self.thread_decoders[thread_index];
            let faults = &mut self.output.faults;
            let Walk { kept, fresh, cut } =
                self.walker.walk(attribute, sample, locator, last_stack, faults);
            if let Some(reason) = cut {
                self.output.cuts.push(Cut {
                    sample: self.output.samples.len(),
                    reason,
                    location: None,
                });
            }
            counts = (kept as u16, self.queries.frames.add(fresh, thread_index, locator) as u16);
            if self.queries.frames.is_full() || locator.has_jitdump() {
                self.probe_frame_cache();
            }
        }
        if extras::are_wanted(attribute, sample) {
            let (first, locator) =
                (self.queries.places.len(), &self.thread_decoders[thread_index].locator);
            self.queries.places.extend(extras::branch_ends(attribute, sample).map(|address| {
                let level = locator.level_of(address);
                as_frame(query(locator, address, level, false), settings)
            }));
            let mut line_bias = 0;
            let data = hardware::data_addresses(attribute, sample).filter(|_| self.wants_data);
            for address in data.into_iter().flatten() {
                let mut query = query(locator, address, locator.level_of(address), false);
                line_bias = std::mem::take(&mut query.bias);
                // A heap has millions of addresses and no names, so one site stands for them all.
                let dso = self.context.machine.dsos.get(query.site.region.dso());
                if dso.identity.kind == ObjectKind::Other && dso.sole_function.is_none() {
                    query.site.address = 0;
                }
                self.queries.places.push(query);
            }
            let places = first..self.queries.places.len();
            self.output.extras.push(Extra {
                sample: self.output.samples.len(),
                offset,
                places,
                line_bias,
            });
        }
        Some(counts)
    }

    fn probe_frame_cache(&mut self) {
        let (thread_decoders, settings) = (&self.thread_decoders, self.context.settings);
        self.queries.frames.probe_cache(&mut self.output.frames, |thread_index, frame| {
            as_frame(query_frame(&thread_decoders[thread_index].locator, frame, settings), settings)
        });
    }
}

impl ThreadDecoder<'_> {
    #[inline]
    fn fits(&self, ids: (i32, i32), moment: u64) -> bool {
        self.ids == ids && (*self.span.start()..=*self.span.end()).contains(&moment)
    }
}

/// Prefetches the record at the start of `bytes`, on the guess that it has a copy of the stack and
/// this `size`. The unwinder reads the copy's start, and the record ends with the copy's length.
/// Without this, a report of 90 MB of such records takes about 2% longer.
fn prefetch_large_record(bytes: &[u8], size: usize) {
    (0..AHEAD_BYTES).step_by(CACHE_LINE_BYTES).for_each(|line| prefetch(bytes, line));
    prefetch(bytes, size - 1);
}

/// Decodes the samples at the start of `bytes` that continue the `streak`, and returns the
/// remaining bytes.
#[inline(never)]
fn add_streak<'a>(
    mut bytes: &'a [u8],
    streak: Streak,
    (event, thread_index): (u16, u16),
    locator: &Locator,
    bias_mask: u64,
    (samples, queries): (&mut Vec<ParsedSample>, &mut Vec<SiteQuery>),
) -> &'a [u8] {
    while let Some(Head { mode, ip, time, cpu, period, .. }) = streak.take(&mut bytes) {
        // Without this prefetch and the one in the survey's `hop`, a report of 360 MB of samples
        // without stacks takes up to 5% longer.
        prefetch(bytes, AHEAD_BYTES);
        let SiteQuery { site, bias } = query(locator, ip, mode.level(), false);
        queries.push(SiteQuery { site, bias: bias & bias_mask });
        let (region, kept, fresh) = (site.region, 0, 0);
        samples.push(ParsedSample {
            count: 1,
            time,
            period,
            cpu,
            region,
            event,
            thread_index,
            kept,
            fresh,
        });
    }
    bytes
}

#[inline(always)]
fn query(locator: &Locator, address: u64, level: Level, is_return: bool) -> SiteQuery {
    let (dso, bias) = locator.find(address, level);
    let (address, region) = (address.wrapping_sub(bias), Region::new(dso, level));
    SiteQuery { site: Site { address, region, is_return }, bias }
}

#[inline(always)]
fn query_frame(locator: &Locator, frame: RawFrame, settings: &Settings) -> SiteQuery {
    let RawFrame { address, level, is_return } = frame;
    if settings.like_perf || !is_return {
        return query(locator, address, level, is_return & settings.reads_debug_data(level));
    }
    // A call can be the last instruction of its mapping, as each JIT-compiled function has its own.
    let mut call = query(locator, address.wrapping_sub(1), level, true);
    call.site.address = call.site.address.wrapping_add(1);
    if call.site.region.dso() == DsoId::UNKNOWN {
        query(locator, address, level, true)
    } else {
        call
    }
}

#[inline(always)]
fn as_frame(query: SiteQuery, settings: &Settings) -> SiteQuery {
    SiteQuery { bias: if settings.keep_bias { query.bias } else { 0 }, ..query }
}
