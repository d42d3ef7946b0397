//! A worker's job: one chunk of records becomes drafts of rows, which lack only their ids.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use hists_core::model::{Id, Level, SeriesId};
use rustc_hash::FxHashMap;

use super::World;
use super::chains::{Frame, Walker};
use super::extras;
use super::locate::Locator;
use super::sites::{Miss, Site, SiteId, Sites};
use crate::format::{Attribute, Record, Sample, kind};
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

pub struct Draft {
    pub time: u64,
    pub period: u64,
    pub series: SeriesId,
    /// A position in [`Decoded::threads`].
    pub slot: u32,
    pub site: SiteId,
    pub cpu: i32,
    /// How many outer frames the stack shares with the last stack of its slot.
    pub kept: u16,
    /// How many it takes from [`Decoded::frames`].
    pub fresh: u16,
    /// Whether it takes one of [`Decoded::extras`].
    pub has_extras: bool,
}

/// A sample that needs the slow path.
pub struct Extra {
    /// Its record's offset in the chunk.
    pub offset: usize,
    /// Its part of [`Decoded::places`].
    pub places: Range<usize>,
}

#[derive(Default)]
pub struct Decoded {
    pub drafts: Vec<Draft>,
    pub threads: Vec<Sampled>,
    /// The frames that stacks do not share, each stack's outermost first.
    pub frames: Vec<SiteId>,
    pub extras: Vec<Extra>,
    /// The sites of [`extras::addresses`].
    pub places: Vec<SiteId>,
    pub misses: Vec<Miss>,
    pub faults: Faults,
}

impl Decoded {
    fn clear(&mut self) {
        self.drafts.clear();
        self.threads.clear();
        self.frames.clear();
        self.extras.clear();
        self.places.clear();
        self.misses.clear();
        self.faults = Faults::default();
    }
}

/// What is known of a [`Sampled`] thread while its chunk is decoded.
struct Slot<'a> {
    ids: (i32, i32),
    span: RangeInclusive<u64>,
    locator: Locator<'a>,
    last_stack: Vec<Frame>,
}

pub struct Decoder<'a> {
    world: World<'a>,
    sites: &'a Sites,
    walker: Walker<'a>,
    output: &'a mut Decoded,
    slots: Vec<Slot<'a>>,
    slot_of_thread: FxHashMap<(i32, i32), usize>,
    last_slot: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(
        world: World<'a>,
        sites: &'a Sites,
        unwinder: &'a mut Unwinder,
        output: &'a mut Decoded,
    ) -> Self {
        output.clear();
        let (slots, slot_of_thread, last_slot) = Default::default();
        let walker = Walker::new(world, unwinder);
        Self { world, sites, walker, output, slots, slot_of_thread, last_slot }
    }

    pub fn decode(mut self, chunk: &Chunk) {
        let scanner = self.world.scanner;
        let (events, timed) = (&scanner.events, scanner.events.are_timed());
        for (offset, record) in Record::all(&chunk.bytes, scanner.order) {
            if record.kind != kind::SAMPLE {
                continue;
            }
            let parsed = events.of_sample(&record).and_then(|event| {
                let attribute = &events.list()[event].attribute;
                Some((SeriesId::at(event), attribute, Sample::parse(&record, attribute)?))
            });
            let Some((series, attribute, sample)) = &parsed else {
                let inner = if chunk.bytes.is_mapped() { offset as u64 } else { 0 };
                self.output.faults.malformed.get_or_insert((0, chunk.offset + inner)).0 += 1;
                continue;
            };
            let moment = if timed { sample.time } else { chunk.position + offset as u64 };
            let slot = self.slot(sample, moment);
            self.draft(*series, attribute, sample, slot, offset);
        }
    }

    #[inline]
    fn slot(&mut self, sample: &Sample, moment: u64) -> usize {
        let ids = (sample.pid, sample.tid);
        let fits = |slot: &Slot| slot.ids == ids && slot.span.contains(&moment);
        if !self.slots.get(self.last_slot).is_some_and(fits) {
            let known = self.slot_of_thread.get(&ids).filter(|&&slot| fits(&self.slots[slot]));
            self.last_slot = known.copied().unwrap_or_else(|| self.add_slot(ids, moment));
        }
        self.last_slot
    }

    #[inline(never)]
    fn add_slot(&mut self, ids @ (pid, tid): (i32, i32), moment: u64) -> usize {
        let situation = self.world.machine.situation(pid, tid, moment);
        let locator = Locator::new(&situation, &self.world.machine.images);
        self.output.threads.push(Sampled { pid, tid, name: situation.name.cloned(), moment });
        self.slots.push(Slot { ids, span: situation.span, locator, last_stack: Vec::new() });
        self.slot_of_thread.insert(ids, self.slots.len() - 1);
        self.slots.len() - 1
    }

    #[inline]
    fn draft(
        &mut self,
        series: SeriesId,
        attribute: &Attribute,
        sample: &Sample,
        slot: usize,
        offset: usize,
    ) {
        let (locator, level) = (&mut self.slots[slot].locator, sample.mode.level());
        locator.jit_time = attribute.has_public_clock().then_some(sample.time);
        let (site, _) = site_at(locator, sample.ip, level, false);
        let site = self.sites.look_up(site, 0, &mut self.output.misses);
        let (kept, fresh) = match self.world.settings.wants_stacks(attribute) {
            true => self.stack(attribute, sample, slot),
            false => (0, 0),
        };
        let has_extras = extras::are_wanted(attribute);
        if has_extras {
            self.extra(attribute, sample, slot, offset);
        }
        let (time, period, cpu, slot) = (sample.time, sample.period, sample.cpu, slot as u32);
        let draft = Draft { time, period, series, slot, site, cpu, kept, fresh, has_extras };
        self.output.drafts.push(draft);
    }

    /// Looks up the frames in which a stack differs from its thread's last.
    #[inline(never)]
    fn stack(&mut self, attribute: &Attribute, sample: &Sample, slot: usize) -> (u16, u16) {
        let Slot { locator, last_stack, .. } = &mut self.slots[slot];
        let stack = self.walker.walk(attribute, sample, locator, &mut self.output.faults);
        if stack.is_empty() {
            return (0, 0);
        }
        let outside_in = stack.iter().rev().zip(last_stack.iter().rev());
        let kept = outside_in.take_while(|(new, old)| new == old).count();
        let kept = if locator.is_volatile() { 0 } else { kept };
        let (settings, fresh) = (self.world.settings, stack.len() - kept);
        for frame in stack[..fresh].iter().rev() {
            let is_return = frame.is_return && settings.reads_debug_data(frame.level);
            let (site, bias) = site_at(locator, frame.address, frame.level, is_return);
            let bias = if settings.keep_bias { bias } else { 0 };
            self.output.frames.push(self.sites.look_up(site, bias, &mut self.output.misses));
        }
        std::mem::swap(stack, last_stack);
        (kept as u16, fresh as u16)
    }

    #[inline(never)]
    fn extra(&mut self, attribute: &Attribute, sample: &Sample, slot: usize, offset: usize) {
        let (locator, first) = (&mut self.slots[slot].locator, self.output.places.len());
        for address in extras::addresses(attribute, sample) {
            let level = locator.level_of(address);
            let (site, bias) = site_at(locator, address, level, false);
            let bias = if self.world.settings.keep_bias { bias } else { 0 };
            self.output.places.push(self.sites.look_up(site, bias, &mut self.output.misses));
        }
        self.output.extras.push(Extra { offset, places: first..self.output.places.len() });
    }
}

/// The site of a virtual address, and the bias of its mapping.
#[inline]
fn site_at(locator: &mut Locator, address: u64, level: Level, is_return: bool) -> (Site, u64) {
    let mapping = locator.find(address, level);
    let address = address.wrapping_sub(mapping.bias);
    (Site { address, image: mapping.image, level, is_return }, mapping.bias)
}
