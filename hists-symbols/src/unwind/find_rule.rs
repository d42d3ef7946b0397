//! Finds the unwind rule for one address: from its call frame information, or else from what kind
//! of code it is.

use gimli::{AArch64, BaseAddresses, CfaRule, EndianSlice, LittleEndian, Register, RegisterRule};
use gimli::{UnwindContext, UnwindExpression, UnwindSection, Vendor, X86_64};

use super::epilogue::infer_rule;
use super::machine_code::MachineCode;
use super::registers::Isa;
use super::rule::{FrameAddress, Recovery, Rule};
use super::thread_start;
use crate::dwarf::call_frames::{CallFrameEntry, CallFrameFormat};
use crate::{Binary, SymbolRef};

/// Code within this many bytes after the entry point may be the start-up stub.
const ENTRY_STUB_SIZE: u64 = 128;

impl Rule {
    /// Finds the rule for a file offset. `is_return` says that `offset` is one less than a return
    /// address. With `infers`, code without call frame information gets a rule from its
    /// instructions, which perf does not attempt.
    pub fn find(
        isa: Isa,
        binary: &Binary,
        offset: u64,
        is_return: bool,
        infers: bool,
        scratch: &mut UnwindContext<usize>,
    ) -> Option<Self> {
        binary.architecture().and_then(Isa::of).filter(|&own| own == isa)?;
        let (code, next) = (MachineCode::of(binary), offset.checked_add(is_return.into())?);
        if code.is_some_and(|code| code.is_signal_trampoline(next)) {
            return Some(Self::of_signal_frame(isa));
        }
        let address = binary.link_address(offset)?;
        let entry = binary.generated_frame_entry(offset);
        if let Some(entry) = entry.or_else(|| binary.call_frame_entry(address)) {
            let mut rule = Self::of_entry(isa, entry, address, scratch)?;
            rule.is_frameless |= isa == Isa::Aarch64 && sets_frame_pointer(binary.code(offset, 4));
            return Some(rule);
        }
        let symbol = binary.symbol_at(offset);
        let outermost =
            || Self { return_address: Recovery::Undefined, ..Self::of_first_instruction(isa) };
        // The dynamic linker's entry point has no call frame information, and nor has musl's.
        let is_near_entry =
            binary.entry_point().is_some_and(|entry| address.wrapping_sub(entry) < ENTRY_STUB_SIZE);
        if is_near_entry
            && symbol.as_ref().is_none_or(|symbol| symbol.name.text().contains("start"))
        {
            return Some(outermost());
        }
        // The PLT stubs of most linkers have no call frame information either.
        let has_no_frame =
            |symbol: &SymbolRef| symbol.start == offset || symbol.name.bytes().ends_with(b"@plt");
        if !is_return && symbol.as_ref().is_some_and(has_no_frame) {
            return Some(Self::of_first_instruction(isa));
        }
        // A JIT compiler has calling conventions of its own.
        let code = code.filter(|_| infers && binary.jit_loads().is_empty());
        let starts_thread = |code| {
            symbol.is_some_and(|symbol| thread_start::has_start_name(symbol.name.bytes()))
                || thread_start::exits_with_result(code, next)
        };
        if is_return && code.is_some_and(starts_thread) {
            return Some(outermost());
        }
        let inferred = code.and_then(|code| infer_rule(code, next, is_return));
        inferred.or_else(|| is_near_entry.then(outermost))
    }

    fn of_first_instruction(isa: Isa) -> Self {
        let (pushed, return_address) = match isa {
            Isa::X86_64 => (8, Recovery::At(-8)),
            Isa::Aarch64 => (0, Recovery::In(AArch64::X30)),
        };
        Self {
            frame_address: FrameAddress::Offset(isa.stack_pointer(), pushed),
            return_address,
            saved: Box::default(),
            is_signal_frame: false,
            is_signed: false,
            is_frameless: isa == Isa::Aarch64,
            is_inferred: false,
        }
    }

    /// The rule that reads the kernel's `sigcontext`. musl and aarch64's vdso have no call frame
    /// information for it.
    fn of_signal_frame(isa: Isa) -> Self {
        // The program counter follows the other registers.
        let (start, order): (i64, Vec<u16>) = match isa {
            Isa::X86_64 => (40, (8..=15).chain([5, 4, 6, 3, 1, 0, 2, 7]).collect()),
            Isa::Aarch64 => (312, (0..=31).collect()),
        };
        let slots = order.iter().zip(0..).map(|(&n, slot)| (Register(n), Recovery::At(8 * slot)));
        Self {
            frame_address: FrameAddress::Offset(isa.stack_pointer(), start),
            return_address: Recovery::At(8 * order.len() as i64),
            saved: slots.collect(),
            is_signal_frame: true,
            is_signed: false,
            is_frameless: false,
            is_inferred: false,
        }
    }

    fn of_entry(
        isa: Isa,
        entry: CallFrameEntry,
        address: u64,
        scratch: &mut UnwindContext<usize>,
    ) -> Option<Self> {
        let vendor = if isa == Isa::Aarch64 { Vendor::AArch64 } else { Vendor::Default };
        match entry.format {
            CallFrameFormat::EhFrame => {
                let mut section = gimli::EhFrame::new(entry.section, LittleEndian);
                section.set_address_size(8);
                section.set_vendor(vendor);
                Self::of_row(isa, &section, entry, address, scratch)
            }
            CallFrameFormat::DebugFrame => {
                let mut section = gimli::DebugFrame::new(entry.section, LittleEndian);
                section.set_address_size(8);
                section.set_vendor(vendor);
                Self::of_row(isa, &section, entry, address, scratch)
            }
        }
    }

    fn of_row<'a, S: UnwindSection<EndianSlice<'a, LittleEndian>>>(
        isa: Isa,
        section: &S,
        entry: CallFrameEntry,
        address: u64,
        scratch: &mut UnwindContext<usize>,
    ) -> Option<Self> {
        let bases = BaseAddresses::default().set_eh_frame(entry.section_address);
        let fde = section.fde_from_offset(&bases, entry.offset.into(), S::cie_from_offset).ok()?;
        let row = fde.unwind_info_for_address(section, &bases, scratch, address).ok()?;
        let bytes = |code: UnwindExpression<usize>| Some(code.get(section).ok()?.0.slice().into());
        let recovery = |register, rule| match rule {
            RegisterRule::SameValue => Some(Recovery::In(register)),
            RegisterRule::Offset(offset) => Some(Recovery::At(offset)),
            RegisterRule::ValOffset(offset) => Some(Recovery::Is(offset)),
            RegisterRule::Register(other) => Some(Recovery::In(other)),
            RegisterRule::Expression(code) => bytes(code).map(Recovery::AtExpression),
            RegisterRule::ValExpression(code) => bytes(code).map(Recovery::IsExpression),
            _ => Some(Recovery::Undefined),
        };
        let link = fde.cie().return_address_register();
        let saved = row.registers().filter(|(register, _)| *register < isa.program_counter());
        let saved =
            saved.map(|(register, rule)| Some((*register, recovery(*register, rule.clone())?)));
        Some(Self {
            frame_address: match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    FrameAddress::Offset(register, offset)
                }
                CfaRule::Expression(code) => FrameAddress::Expression(bytes(code)?),
            },
            return_address: match row.register(link) {
                Some(rule) => recovery(link, rule)?,
                None if link == X86_64::RA && isa == Isa::X86_64 => Recovery::Undefined,
                None => Recovery::In(link),
            },
            saved: saved.collect::<Option<_>>()?,
            is_signal_frame: fde.is_signal_trampoline(),
            is_frameless: isa == Isa::Aarch64
                && matches!(row.register(link), None | Some(RegisterRule::SameValue)),
            is_signed: isa == Isa::Aarch64
                && row.register(AArch64::RA_SIGN_STATE) == Some(RegisterRule::Constant(1)),
            is_inferred: false,
        })
    }
}

/// `add x29, sp, #N`. Before it, a prologue has saved the link register but not yet linked its
/// frame.
fn sets_frame_pointer(instruction: Option<&[u8]>) -> bool {
    let word = instruction.and_then(|bytes| bytes.try_into().ok()).map(u32::from_le_bytes);
    word.is_some_and(|word| word & 0xffc0_03ff == 0x9100_03fd)
}
