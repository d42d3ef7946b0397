//! Finds the raw addresses of a sample's stack, from its call chain, its LBR entries or its copy of
//! the stack.
//!
//! A thread's consecutive stacks mostly have the same outer frames. A stack is therefore described
//! by the number of outer frames that it *keeps* from the thread's last stack, and by its *fresh*
//! inner frames. After `main;parse;lex`, the stack `main;parse;alloc` keeps two frames and has one
//! fresh frame. Only fresh frames are looked up.
//!
//! A *plain* chain is one that the kernel delivered whole, so that it can be read in place.

use hists_core::model::Level;
use hists_symbols::Architecture;
use hists_symbols::unwind::{Unwinder, without_signature};

use super::DecodeContext;
use super::mappings::Locator;
use super::stack_copy::{StackCopy, code_at};
use crate::format::{Attribute, Field, Sample, Words, marker};
use crate::trust::{DEFERRED_CHAIN_LIMIT, Faults, Truncation, USUAL_CHAIN_LIMIT};

/// The most frames that a stack keeps. No record has room for half as many.
pub const MAX_FRAMES: usize = 32_767;

/// The link register's bit in the mask of aarch64's user registers.
const LINK_REGISTER: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawFrame {
    pub address: u64,
    pub level: Level,
    /// Whether this is a return address, which is just after its call instruction.
    pub is_return: bool,
}

impl RawFrame {
    fn exact(address: u64, level: Level) -> Self {
        Self { address, level, is_return: false }
    }
}

/// Consecutive frames of a call chain that have one privilege level, innermost first.
#[derive(Clone, Copy)]
pub struct ChainPart<'a> {
    pub level: Level,
    pub addresses: Words<'a>,
}

impl ChainPart<'_> {
    #[inline(always)]
    pub fn frames(self) -> impl DoubleEndedIterator<Item = RawFrame> + ExactSizeIterator {
        let level = self.level;
        let frame = move |(depth, address)| RawFrame { address, level, is_return: depth > 0 };
        self.addresses.iter().enumerate().map(frame)
    }
}

/// The frames that a stack does not share with its thread's last, innermost first.
pub enum FreshFrames<'a> {
    /// The frames of a plain call chain, still in their record.
    Parts(&'a [ChainPart<'a>]),
    Frames(&'a [RawFrame]),
}

/// A sample's stack.
pub struct Walk<'a> {
    /// How many outer frames it shares with its thread's last stack.
    pub kept: usize,
    pub fresh: FreshFrames<'a>,
    pub cut: Option<Truncation>,
}

/// A thread's last stack, for comparison with its next. Only one field is in use at a time.
#[derive(Default)]
pub struct LastStack<'a> {
    /// For a plain call chain, the return addresses of its outermost privilege level.
    callers: (Level, Words<'a>),
    /// For any other stack, all its frames.
    frames: Vec<RawFrame>,
}

pub struct Walker<'a> {
    context: DecodeContext<'a>,
    unwinder: &'a mut Unwinder,
    parts: Vec<ChainPart<'a>>,
    frames: Vec<RawFrame>,
    unwound: Vec<u64>,
}

impl<'a> Walker<'a> {
    pub fn new(context: DecodeContext<'a>, unwinder: &'a mut Unwinder) -> Self {
        unwinder.set_like_perf(context.settings.like_perf);
        Self { context, unwinder, parts: Vec::new(), frames: Vec::new(), unwound: Vec::new() }
    }

    #[inline]
    pub fn walk<'b>(
        &'b mut self,
        attribute: &Attribute,
        sample: &Sample<'a>,
        locator: &Locator,
        last: &'b mut LastStack<'a>,
        faults: &mut Faults,
    ) -> Walk<'b> {
        let is_plain = sample.chain.len() > 0
            && sample.chain.len() <= self.context.settings.max_stack
            && !(attribute.has_lbr_call_stacks() || attribute.has_dwarf_stacks())
            && !self.has_link_register(attribute)
            && !locator.has_jitdump();
        if is_plain && let Some(kept) = self.plain_chain(sample.chain, &mut last.callers) {
            let fresh: usize = self.parts.iter().map(|part| part.addresses.len()).sum();
            let cut = cut_by_depth(kept + fresh, attribute, faults);
            last.frames.clear();
            return Walk { kept, fresh: FreshFrames::Parts(&self.parts), cut };
        }
        let cut = self.whole_stack(attribute, sample, locator, faults);
        let outside_in = self.frames.iter().rev().zip(last.frames.iter().rev());
        let kept = outside_in.take_while(|(new, old)| new == old).count();
        let kept = if locator.has_jitdump() { 0 } else { kept };
        std::mem::swap(&mut self.frames, &mut last.frames);
        last.callers = Default::default();
        Walk { kept, fresh: FreshFrames::Frames(&last.frames[..last.frames.len() - kept]), cut }
    }

    /// Puts the frames that `chain` does not share with the last `callers` in `self.parts`, and
    /// returns how many frames it shares. Returns `None` if the chain turns out not to be plain.
    #[inline(always)]
    fn plain_chain(&mut self, chain: Words<'a>, callers: &mut (Level, Words<'a>)) -> Option<usize> {
        // The innermost shared address is read again. It may be the first of its level in this
        // chain, and is then no return address.
        let mut kept = chain.common_suffix(callers.1).saturating_sub(1);
        loop {
            self.parts.clear();
            let Ok(None) = self.split(chain.first(chain.len() - kept)) else { return None };
            let ChainPart { level, addresses } = *self.parts.last()?;
            if kept == 0 || level == callers.0 {
                *callers = (level, chain.last((kept + addresses.len()).saturating_sub(1)));
                return Some(kept);
            }
            kept = 0;
        }
    }

    fn whole_stack(
        &mut self,
        attribute: &Attribute,
        sample: &Sample<'a>,
        locator: &Locator,
        faults: &mut Faults,
    ) -> Option<Truncation> {
        self.parts.clear();
        let mut cut = self.call_chain(sample, attribute, faults).err();
        self.frames.clear();
        self.parts.iter().for_each(|part| self.frames.extend(part.frames()));
        if cut != Some(Truncation::UnknownMarker) {
            if attribute.has_lbr_call_stacks() {
                self.replace_user_part_by_branches(sample);
            } else if attribute.is_unwound_from_copies() {
                cut = self.unwind(attribute, sample, locator).err().or(cut);
            } else if attribute.has_unwound_chains() {
                // The unwinder has moved each caller's address into its call already.
                self.frames.iter_mut().for_each(|it| it.is_return &= it.level != Level::User);
                cut = Truncation::of_code(sample.cut_code).or(cut);
            } else if self.has_link_register(attribute) {
                self.add_caller_of_leaf(attribute, sample, locator);
            }
        }
        if self.frames.is_empty()
            && (attribute.has_dwarf_stacks() || !attribute.has(Field::CallChain))
        {
            self.frames.push(RawFrame::exact(sample.ip, sample.mode.level()));
        }
        let max_stack = self.context.settings.max_stack;
        self.frames.truncate(max_stack);
        // If `--max-stack` has cut the stack anyway, it lacks nothing that would be shown.
        cut.filter(|_| self.frames.len() < max_stack)
    }

    fn call_chain(
        &mut self,
        sample: &Sample<'a>,
        attribute: &Attribute,
        faults: &mut Faults,
    ) -> Result<(), Truncation> {
        let cookie = self.split(sample.chain)?;
        let is_kernels =
            |it: &&ChainPart| it.level != Level::User || !attribute.has_unwound_chains();
        let frames = |parts: &[ChainPart]| {
            parts.iter().filter(is_kernels).map(|part| part.addresses.len()).sum::<usize>()
        };
        let own = frames(&self.parts);
        let mut cut = cut_by_depth(own, attribute, faults);
        if let Some(cookie) = cookie {
            let deferred = self.context.scanner.deferred_chain(sample.tid, cookie);
            self.split(deferred.ok_or(Truncation::DeferredChainMissing)?)?;
            if frames(&self.parts) - own == DEFERRED_CHAIN_LIMIT {
                cut = Some(Truncation::DeferredLimit);
            }
        }
        cut.map_or(Ok(()), Err)
    }

    /// Splits a chain at its markers into `self.parts`. If the user part of the chain is deferred
    /// to a later record, this returns the cookie that identifies that record.
    #[inline(always)]
    fn split(&mut self, mut chain: Words<'a>) -> Result<Option<u64>, Truncation> {
        let mut level = Level::User;
        loop {
            let (addresses, rest) = chain.split_before(|word| word >= marker::LOWEST);
            if addresses.len() > 0 || rest.len() == 0 {
                self.parts.push(ChainPart { level, addresses });
            }
            let Some((marker, rest)) = rest.split_first() else { return Ok(None) };
            chain = rest;
            level = match marker {
                marker::USER => Level::User,
                marker::KERNEL => Level::Kernel,
                marker::HYPERVISOR => Level::Hypervisor,
                marker::DEFERRED => return Ok(Some(rest.iter().next().unwrap_or(0))),
                _ => {
                    self.parts.clear();
                    return Err(Truncation::UnknownMarker);
                }
            };
        }
    }

    #[inline]
    fn has_link_register(&self, attribute: &Attribute) -> bool {
        self.context.settings.architecture == Some(Architecture::Aarch64)
            && attribute.user_registers >> LINK_REGISTER & 1 == 1
    }

    /// On aarch64 a leaf makes no frame record, so the kernel's chain goes on with its caller's caller.
    fn add_caller_of_leaf(
        &mut self,
        attribute: &Attribute,
        sample: &Sample,
        locator: &Locator,
    ) -> Option<()> {
        let lower_registers = attribute.user_registers & ((1 << LINK_REGISTER) - 1);
        let signed = sample.registers.iter().nth(lower_registers.count_ones() as usize)?;
        let caller =
            RawFrame { address: without_signature(signed), level: Level::User, is_return: true };
        let leaf = self.frames.iter().position(|frame| frame.level == Level::User)?;
        let dsos = &self.context.machine.dsos;
        if self.frames.get(leaf + 1) != Some(&caller)
            && code_at(locator, caller.address).is_some()
            && self.unwinder.is_frameless(dsos, code_at(locator, self.frames[leaf].address)?)
        {
            self.frames.insert(leaf + 1, caller);
        }
        Some(())
    }

    fn replace_user_part_by_branches(&mut self, sample: &Sample) {
        let has_user_part = sample.chain.iter().any(|word| word == marker::USER);
        if let Some(newest) = sample.branches().next().filter(|_| has_user_part) {
            self.frames.retain(|frame| frame.level != Level::User);
            let calls = [newest.to].into_iter().chain(sample.branches().map(|branch| branch.from));
            self.frames.extend(calls.map(|address| RawFrame::exact(address, Level::User)));
        }
    }

    fn unwind(
        &mut self,
        attribute: &Attribute,
        sample: &Sample,
        locator: &Locator,
    ) -> Result<(), Truncation> {
        self.frames.retain(|frame| frame.level != Level::User);
        let room = self.context.settings.max_stack.saturating_sub(self.frames.len());
        let (architecture, dsos) = (self.context.settings.architecture, &self.context.machine.dsos);
        let copy = StackCopy { attribute, sample, architecture, locator, dsos };
        let outcome = copy.unwind(self.unwinder, room, &mut self.unwound);
        self.frames
            .extend(self.unwound.iter().map(|&address| RawFrame::exact(address, Level::User)));
        outcome
    }
}

/// The cut to report if a chain with this number of `frames` may have reached the kernel's limit.
#[inline]
fn cut_by_depth(frames: usize, attribute: &Attribute, faults: &mut Faults) -> Option<Truncation> {
    let limit = attribute.chain_limit();
    if limit != USUAL_CHAIN_LIMIT {
        return (frames == limit).then_some(Truncation::StatedLimit(limit));
    }
    faults.longest_chain = faults.longest_chain.max(frames);
    // `kernel.perf_event_max_stack` may have been raised, and people choose round numbers.
    let is_round =
        || frames.is_multiple_of(64) || frames.is_multiple_of(50) || (frames + 1).is_power_of_two();
    (frames >= limit && is_round()).then_some(Truncation::UnstatedLimit(frames))
}
