//! Tells from the unwind tables how far a chain of frame pointers can be trusted.
//!
//! The kernel takes the frame pointer register for the address of a *frame record*, which holds the
//! caller's frame pointer and a return address. That is right only if the function has made such a
//! record. A function that leaves the register alone passes on the record of a function further
//! out, so the chain skips a caller but stays true. A function that keeps data in the register
//! sends the kernel through arbitrary memory, and all that the kernel finds there is false.
//!
//! These facts depend only on the address, and are worked out once, when the address is named.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, EhFrame, LittleEndian, RegisterRule, UnwindContext};
use gimli::{UnwindSection, UnwindTableRow, Vendor};
use rustc_hash::FxHashSet;

use super::instruction::{Effect, Flow};
use super::machine_code::MachineCode;
use super::registers::Isa;
use super::thread_start;
use crate::SymbolRef;
use crate::dwarf::call_frames::CallFrameFormat;

/// The search for a function's first write to the frame pointer gives up after this many
/// instructions. The register is then assumed to keep the caller's value.
const MAX_INSTRUCTIONS: usize = 4096;

/// What the frame pointer register holds at an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FramePointer {
    /// The machine code is not available, as for a JIT compiler with only a perf map.
    #[default]
    Unknown,
    /// The code has no `.eh_frame` entry. Go's code keeps frame pointers, whereas assembly and musl
    /// may not.
    Undescribed,
    /// The address of the function's own frame record.
    Own,
    /// Whatever the caller had in the register.
    Inherited,
    /// Data that is no frame pointer.
    Overwritten,
}

/// The part that a frame plays in its stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// None of the special cases below.
    #[default]
    Ordinary,
    /// No call returns to this address, so it may be any word from memory.
    NoReturnAddress,
    /// No code is mapped at this address.
    Unmapped,
    /// `main`, or library code that calls `main` or a thread's function. No caller of it is missed.
    ThreadStart,
    /// The code that calls the library's `ThreadStart`, such as `_start` or `clone3`.
    Outermost,
    /// The kernel's entry for an interrupt. The next frame is the interrupted instruction.
    InterruptEntry,
    /// A kernel address that ends one function and starts the next. It is taken for the return
    /// address of a call in the first, unless an `InterruptEntry` shows that the second was
    /// interrupted there.
    BetweenFunctions,
}

/// What is known about any frame at one address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameFacts {
    /// What the frame pointer register holds there.
    pub frame_pointer: FramePointer,
    /// The part that the frame plays in its stack.
    pub role: Role,
}

impl FrameFacts {
    /// The facts for a frame whose frame pointer is unknown.
    pub fn of_role(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// Whether the frame can change the verdict on a stack that goes on beyond it.
    pub fn is_notable(self) -> bool {
        self.role != Role::Ordinary
            || matches!(self.frame_pointer, FramePointer::Inherited | FramePointer::Overwritten)
    }
}

/// Works out the facts for user code in one binary. It is fastest with addresses in order.
pub struct Inspector<'a> {
    code: MachineCode<'a>,
    /// The function of the latest address.
    function: Option<FrameEntry>,
    scratch: UnwindContext<usize>,
}

/// What the unwind table says of the frame pointer in a stretch of code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RowState {
    Known(FramePointer),
    /// The caller's value has been saved. Only the instructions tell what the register holds now.
    Saved,
}

/// The code of one entry in the unwind table.
struct FrameEntry {
    offsets: Range<u64>,
    /// The rows of the unwind table, each with the offset at which it ends.
    rows: Vec<(u64, RowState)>,
    is_outermost: bool,
    /// Analysed when an address first falls in a [`RowState::Saved`].
    prologue: Option<Prologue>,
}

impl<'a> Inspector<'a> {
    /// An inspector for the binary that holds `code`.
    pub fn new(code: MachineCode<'a>) -> Self {
        Self { code, function: None, scratch: UnwindContext::new() }
    }

    /// The facts for `offset`, which is in `symbol`, and is a return address if `is_return`.
    pub fn facts(
        &mut self,
        offset: u64,
        is_return: bool,
        symbol: Option<&SymbolRef>,
    ) -> FrameFacts {
        let call = if is_return { self.code.call_before(offset) } else { None };
        if is_return && call.is_none() && !self.code.is_return_address(offset) {
            return FrameFacts::of_role(Role::NoReturnAddress);
        }
        let within = offset.saturating_sub(call.is_some().into());
        if !self.function.as_ref().is_some_and(|function| function.offsets.contains(&within)) {
            self.function = FrameEntry::at(self.code, within, &mut self.scratch);
        }
        let frame_pointer = match &mut self.function {
            Some(function) => function.frame_pointer(self.code, within, offset),
            None => FramePointer::Undescribed,
        };
        FrameFacts { frame_pointer, role: self.role(offset, call, symbol, frame_pointer) }
    }

    fn role(
        &self,
        offset: u64,
        call: Option<Flow>,
        symbol: Option<&SymbolRef>,
        frame_pointer: FramePointer,
    ) -> Role {
        let name = symbol.map(|symbol| symbol.name.bytes());
        let calls_pointer = call == Some(Flow::Call(None));
        if self.function.as_ref().is_some_and(|function| function.is_outermost) {
            return Role::Outermost;
        }
        if name.is_some_and(|name| name.starts_with(b"__libc_start_main")) && !calls_pointer {
            return Role::Outermost;
        }
        let starts_by_its_code = || match &self.function {
            Some(FrameEntry { offsets, .. }) => {
                (name.is_none() && thread_start::never_returns(self.code, offsets.clone()))
                    || (frame_pointer != FramePointer::Own
                        && thread_start::is_thread_routine(self.code, offsets.start))
            }
            None => thread_start::exits_with_result(self.code, offset),
        };
        let is_start = name
            .is_some_and(|name| name == b"main" || thread_start::has_start_name(name))
            || (calls_pointer && starts_by_its_code());
        if is_start { Role::ThreadStart } else { Role::Ordinary }
    }
}

impl FrameEntry {
    fn at(code: MachineCode, offset: u64, scratch: &mut UnwindContext<usize>) -> Option<Self> {
        let address = code.binary.link_address(offset)?;
        // Go keeps frame pointers, but its `.debug_frame` does not mention them.
        let entry = code.binary.call_frame_entry(address);
        let entry = entry.filter(|entry| entry.format == CallFrameFormat::EhFrame)?;
        let mut section = EhFrame::new(entry.section, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(if code.isa == Isa::Aarch64 {
            Vendor::AArch64
        } else {
            Vendor::Default
        });
        let bases = BaseAddresses::default().set_eh_frame(entry.section_address);
        let fde = section.fde_from_offset(&bases, entry.offset.into(), EhFrame::cie_from_offset);
        let fde = fde.ok()?;
        let offset_of = |other: u64| offset.wrapping_add(other.wrapping_sub(address));
        let (mut rows, mut is_outermost) = (Vec::new(), false);
        let mut table = fde.rows(&section, &bases, scratch).ok()?;
        while let Some(row) = table.next_row().ok()? {
            let return_address = row.register(fde.cie().return_address_register());
            is_outermost |= return_address == Some(RegisterRule::Undefined);
            let state = match fde.is_signal_trampoline() {
                true => RowState::Known(FramePointer::Inherited),
                false => RowState::of(code.isa, row),
            };
            rows.push((offset_of(row.end_address()), state));
        }
        let offsets = offset_of(fde.initial_address())..offset_of(fde.end_address());
        offsets.contains(&offset).then_some(Self { offsets, rows, is_outermost, prologue: None })
    }

    /// What the register holds during the instruction that contains the byte `within`. `resumed` is
    /// the offset at which execution goes on.
    fn frame_pointer(&mut self, code: MachineCode, within: u64, resumed: u64) -> FramePointer {
        match self.rows.get(self.rows.partition_point(|row| row.0 <= within)) {
            None => FramePointer::Unknown,
            Some(&(_, RowState::Known(frame_pointer))) => frame_pointer,
            // A function's cold part has an entry of its own, which starts after the prologue.
            Some(_) if self.rows[0].1 == RowState::Saved && code.isa == Isa::X86_64 => {
                FramePointer::Overwritten
            }
            Some(_) if self.rows[0].1 == RowState::Saved => FramePointer::Unknown,
            Some(_) => {
                let follow = || Prologue::follow(code, self.offsets.clone());
                self.prologue.get_or_insert_with(follow).frame_pointer(resumed)
            }
        }
    }
}

impl RowState {
    fn of(isa: Isa, row: &UnwindTableRow<usize>) -> Self {
        let slot = match row.register(isa.frame_pointer()) {
            None | Some(RegisterRule::SameValue) => return Self::Known(FramePointer::Inherited),
            Some(RegisterRule::Offset(slot)) => slot,
            // GCC describes the record of a function that realigns its stack by an expression.
            Some(RegisterRule::Expression(_)) => return Self::Known(FramePointer::Own),
            Some(_) => return Self::Saved,
        };
        let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else {
            return Self::Saved;
        };
        let is_record = isa == Isa::Aarch64 || slot == -16;
        match offset.saturating_add(slot) {
            0 if register == isa.frame_pointer() && is_record => Self::Known(FramePointer::Own),
            // Compilers leave the rule standing after the register has been popped.
            ..0 if register == isa.stack_pointer() => Self::Known(FramePointer::Inherited),
            _ => Self::Saved,
        }
    }
}

/// The part of a function that runs before anything is written to the frame pointer register. It
/// can be long: glibc's system call wrappers save the register at once, but use it only on a slow
/// path.
struct Prologue {
    offsets: FxHashSet<u64>,
    /// Whether every path through the prologue could be followed.
    is_whole: bool,
    /// Whether the register is then pointed at a frame record.
    makes_record: bool,
}

impl Prologue {
    fn follow(code: MachineCode, function: Range<u64>) -> Self {
        let (frame_pointer, stack_pointer) = (code.isa.frame_pointer(), code.isa.stack_pointer());
        let mut prologue =
            Self { offsets: FxHashSet::default(), is_whole: true, makes_record: false };
        // Each offset comes with whether the frame pointer is all that has been pushed before it.
        let mut waiting = vec![(function.start, None)];
        while let Some((offset, pushed_only_frame_pointer)) = waiting.pop() {
            if !prologue.offsets.insert(offset) || !function.contains(&offset) {
                continue;
            }
            let instruction = code.instruction(offset);
            let Some(instruction) =
                instruction.filter(|_| prologue.offsets.len() < MAX_INSTRUCTIONS)
            else {
                prologue.is_whole = false;
                break;
            };
            if let Some(write) =
                instruction.effects().find(|it| it.written() == Some(frame_pointer))
            {
                let is_from_stack =
                    matches!(write, Effect::Set { from, .. } if from == stack_pointer);
                prologue.makes_record |= is_from_stack
                    && (code.isa == Isa::Aarch64 || pushed_only_frame_pointer == Some(true));
                continue;
            }
            let pushed =
                instruction.effects().fold(
                    pushed_only_frame_pointer,
                    |pushed, effect| match effect {
                        Effect::Store { from, .. } => {
                            Some(pushed.is_none() && from == frame_pointer)
                        }
                        _ if effect.written() == Some(stack_pointer) => pushed.map(|_| false),
                        _ => pushed,
                    },
                );
            let next = offset + instruction.length;
            match instruction.flow {
                Flow::Next | Flow::Call(_) => waiting.push((next, pushed)),
                Flow::Branch(target) => waiting.extend([(next, pushed), (target, pushed)]),
                Flow::Jump(target) => waiting.push((target, pushed)),
                Flow::IndirectJump => prologue.is_whole = false,
                Flow::Return | Flow::Stop => {}
            }
        }
        prologue
    }

    fn frame_pointer(&self, offset: u64) -> FramePointer {
        match self {
            _ if self.offsets.contains(&offset) => FramePointer::Inherited,
            Self { makes_record: true, .. } => FramePointer::Own,
            Self { is_whole: true, .. } => FramePointer::Overwritten,
            Self { is_whole: false, .. } => FramePointer::Inherited,
        }
    }
}
