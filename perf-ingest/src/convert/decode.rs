//! A worker's job: one chunk of records becomes drafts of rows, which lack only their ids.

use std::ops::RangeInclusive;
use std::sync::Arc;

use hists_core::flow::Fields;
use hists_core::model::{Level, ObjectKind};
use rustc_hash::FxHashMap;

use super::World;
use super::chains::{LastStack, Walker};
use super::extras;
use super::locate::{Locator, MappingCache};
use super::sample_fields::{EventFields, FieldSource};
use super::sites::{Answers, Region, Site, SiteQuery, Sites};
use crate::format::{Attribute, Head, Order, Record, Sample, kind};
use crate::hardware;
use crate::input::Chunk;
use crate::trust::Faults;
use crate::unwind::Unwinder;

/// A thread, for as long as its name and its mappings stay the same.
pub struct Sampled {
    pub pid: i32,
    pub tid: i32,
    pub name: Option<Arc<str>>,
    pub moment: u64,
}

/// A sample. It has one of the chunk's answers for each fresh frame, outermost first, then those
/// of its [`Extra`], and last that for its own address.
pub struct Draft {
    pub time: u64,
    pub period: u64,
    pub cpu: i32,
    pub region: Region,
    pub event: u16,
    /// A position in [`Decoded::threads`].
    pub slot: u16,
    /// How many outer frames the stack shares with the last stack of its slot.
    pub kept: u16,
    pub fresh: u16,
}

/// A sample that needs the slow path.
pub struct Extra {
    pub draft: usize,
    /// Its record's offset in the chunk.
    pub offset: usize,
    /// The number of its [`extras::branch_ends`], and after them its data addresses.
    pub places: usize,
    /// What to take from its cache line's address to get that within its DSO.
    pub line_bias: u64,
}

#[derive(Default)]
pub struct Decoded {
    pub drafts: Vec<Draft>,
    pub threads: Vec<Sampled>,
    pub extras: Vec<Extra>,
    /// By position in `drafts`, with the ids that the assembler's batch has declared.
    pub fields: Fields,
    pub answers: Answers,
    pub faults: Faults,
}

/// What a worker keeps from one chunk to the next.
#[derive(Default)]
pub struct Workbench {
    unwinder: Unwinder,
    mappings: MappingCache,
    queries: Vec<SiteQuery>,
}

/// What is known of a [`Sampled`] thread while its chunk is decoded.
struct Slot<'a> {
    ids: (i32, i32),
    span: RangeInclusive<u64>,
    locator: Locator<'a>,
    last_stack: LastStack<'a>,
}

struct Decoder<'a> {
    world: World<'a>,
    walker: Walker<'a>,
    mappings: &'a MappingCache,
    queries: &'a mut Vec<SiteQuery>,
    output: &'a mut Decoded,
    slots: Vec<Slot<'a>>,
    slot_of_thread: FxHashMap<(i32, i32), usize>,
    last_slot: usize,
    wants_data: bool,
    /// For the text of one field.
    text: Vec<u8>,
}

pub fn decode(
    chunk: &Chunk,
    world: World,
    sites: &Sites,
    Workbench { unwinder, mappings, queries }: &mut Workbench,
    output: &mut Decoded,
) {
    queries.clear();
    output.drafts.clear();
    output.threads.clear();
    output.extras.clear();
    output.fields.clear();
    output.faults = Faults::default();
    let (slots, slot_of_thread, last_slot) = Default::default();
    let wants_data = hardware::wants_data(&world.settings.columns);
    let walker = Walker::new(world, unwinder);
    Decoder {
        world,
        walker,
        mappings,
        queries,
        output,
        slots,
        slot_of_thread,
        last_slot,
        wants_data,
        text: Vec::new(),
    }
    .read(chunk);
    sites.answer(queries, &mut output.answers);
}

impl<'a> Decoder<'a> {
    fn read(self, chunk: &'a Chunk) {
        // Each order gets a loop of its own, in which it is a constant.
        match self.world.scanner.order {
            Order::Little => self.read_in(Order::Little, chunk),
            Order::Big => self.read_in(Order::Big, chunk),
        }
    }

    #[inline(always)]
    fn read_in(mut self, order: Order, chunk: &'a Chunk) {
        let timed = self.world.scanner.events.are_timed();
        chunk.bytes.warm(chunk.samples);
        for (offset, record) in Record::all(&chunk.bytes, order) {
            let position = (!timed).then_some(chunk.position + offset as u64);
            if record.kind == kind::SAMPLE && self.draft(&record, offset, position).is_none() {
                let inner = if chunk.bytes.is_mapped() { offset as u64 } else { 0 };
                self.output.faults.malformed.get_or_insert((0, chunk.offset + inner)).0 += 1;
            }
        }
    }

    /// Returns `None` if the sample is malformed.
    #[inline(always)]
    fn draft(&mut self, record: &Record<'a>, offset: usize, position: Option<u64>) -> Option<()> {
        let events = &self.world.scanner.events;
        let event = events.of_sample(record)?;
        let attribute = &events.list()[event].attribute;
        let Head { mode, ip, pid, tid, time, cpu, period, .. } = Head::parse(record, attribute)?;
        let slot = self.slot((pid, tid), position.unwrap_or(time));
        self.slots[slot].locator.jit_time = attribute.has_public_clock().then_some(time);
        let (mut kept, mut fresh) = (0, 0);
        if self.world.settings.wants_stacks(attribute) || extras::may_be_wanted(attribute) {
            (kept, fresh) = self.rest(*record, attribute, slot, offset)?;
        }
        if let Some(fields) = self.world.fields.of_event(event) {
            self.read_fields(fields, *record, attribute, slot, cpu)?;
        }
        let SiteQuery { site, bias } = query(&self.slots[slot].locator, ip, mode.level(), false);
        let bias = if self.world.settings.virtual_addresses { bias } else { 0 };
        self.queries.push(SiteQuery { site, bias });
        // A chunk has fewer samples, and a recording no more events, than these can count.
        let (region, event, slot) = (site.region, event as u16, slot as u16);
        self.output.drafts.push(Draft { time, period, cpu, region, event, slot, kept, fresh });
        Some(())
    }

    #[inline]
    fn slot(&mut self, ids: (i32, i32), moment: u64) -> usize {
        if !self.slots.get(self.last_slot).is_some_and(|slot| slot.fits(ids, moment)) {
            self.last_slot = self.other_slot(ids, moment);
        }
        self.last_slot
    }

    #[inline(never)]
    fn other_slot(&mut self, ids @ (pid, tid): (i32, i32), moment: u64) -> usize {
        let slot = self.slot_of_thread.entry(ids).or_insert(usize::MAX);
        if !self.slots.get(*slot).is_some_and(|slot| slot.fits(ids, moment)) {
            let state = self.world.machine.thread_state(pid, tid, moment);
            let locator = Locator::new(&state, &self.world.machine.dsos, self.mappings);
            *slot = self.slots.len();
            self.output.threads.push(Sampled { pid, tid, name: state.name.cloned(), moment });
            let last_stack = LastStack::default();
            self.slots.push(Slot { ids, span: state.span, locator, last_stack });
        }
        *slot
    }

    #[inline(never)]
    fn read_fields(
        &mut self,
        fields: &EventFields,
        record: Record<'a>,
        attribute: &Attribute,
        slot: usize,
        cpu: i32,
    ) -> Option<()> {
        let (sample, locator) = (&Sample::parse(&record, attribute)?, &self.slots[slot].locator);
        let (source, output) =
            (FieldSource { sample, cpu, world: self.world, locator }, &mut *self.output);
        if let Some(fault) =
            fields.read(&source, output.drafts.len(), &mut output.fields, &mut self.text)
        {
            output.faults.payloads[fault as usize] += 1;
        }
        Some(())
    }

    /// Queries the stack and the extras. Returns the numbers of kept and of fresh frames.
    #[inline(never)]
    fn rest(
        &mut self,
        record: Record<'a>,
        attribute: &Attribute,
        slot: usize,
        offset: usize,
    ) -> Option<(u16, u16)> {
        let (sample, settings) = (&Sample::parse(&record, attribute)?, self.world.settings);
        let Slot { locator, last_stack, .. } = &mut self.slots[slot];
        let bias_mask = if settings.keep_bias { u64::MAX } else { 0 };
        let masked = |query: SiteQuery| SiteQuery { bias: query.bias & bias_mask, ..query };
        let mut counts = (0, 0);
        if settings.wants_stacks(attribute) {
            let faults = &mut self.output.faults;
            let (kept, fresh) = self.walker.walk(attribute, sample, locator, last_stack, faults);
            self.queries.extend(fresh.iter().rev().map(|frame| {
                let is_return = frame.is_return & settings.reads_debug_data(frame.level);
                masked(query(locator, frame.address, frame.level, is_return))
            }));
            counts = (kept as u16, fresh.len() as u16);
        }
        if extras::are_wanted(attribute, sample) {
            let first = self.queries.len();
            self.queries.extend(extras::branch_ends(attribute, sample).map(|address| {
                let level = locator.level_of(address);
                masked(query(locator, address, level, false))
            }));
            let mut line_bias = 0;
            let data = hardware::data_addresses(attribute, sample).filter(|_| self.wants_data);
            for address in data.into_iter().flatten() {
                let mut query = query(locator, address, locator.level_of(address), false);
                line_bias = std::mem::take(&mut query.bias);
                // A heap has millions of addresses and no names, so one site stands for them all.
                let dso = self.world.machine.dsos.get(query.site.region.dso());
                if dso.wanted.kind == ObjectKind::Other && dso.sole_function.is_none() {
                    query.site.address = 0;
                }
                self.queries.push(query);
            }
            let (draft, places) = (self.output.drafts.len(), self.queries.len() - first);
            self.output.extras.push(Extra { draft, offset, places, line_bias });
        }
        Some(counts)
    }
}

impl Slot<'_> {
    #[inline]
    fn fits(&self, ids: (i32, i32), moment: u64) -> bool {
        self.ids == ids && (*self.span.start()..=*self.span.end()).contains(&moment)
    }
}

#[inline(always)]
fn query(locator: &Locator, address: u64, level: Level, is_return: bool) -> SiteQuery {
    let (dso, bias) = locator.find(address, level);
    let (address, region) = (address.wrapping_sub(bias), Region::new(dso, level));
    SiteQuery { site: Site { address, region, is_return }, bias }
}
