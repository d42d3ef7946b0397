//! Recognises the library code that calls `main` or a thread's function.
//!
//! A stack that reaches this code has all of the program's frames, though it may not reach
//! `_start`: Debian's glibc has no frame pointers, and musl has no unwind tables either. These
//! functions are local to their library, so without its debug package they have no name, and are
//! known by their code.

use std::ops::Range;

use super::epilogue::can_return;
use super::instruction::Flow;
use super::machine_code::MachineCode;
use super::registers::Isa;

/// The start functions of glibc, musl, libstdc++ and Go.
const NAMES: [&str; 12] = [
    "__libc_start_call_main",
    "__libc_start_main",
    "__libc_start_main_impl",
    "start_thread",
    "libc_start_main_stage2",
    "__clone",
    "clone",
    "execute_native_thread_routine",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "runtime.mstart",
    "runtime.mstart.abi0",
];

/// No library's start function comes near this size in bytes.
const LARGEST_START_FUNCTION: u64 = 4096;
/// `lea OFFSET(%rip), %rdx`, which sets the third argument of a call.
const LOAD_THIRD_ARGUMENT: [u8; 3] = [0x48, 0x8d, 0x15];
/// A thread's routine is defined in the source file that starts the thread, and so within this many
/// bytes of that code. Searching a whole binary would read all of it from the disk.
const NEARBY: u64 = 32 << 10;
/// The most instructions that are expected between an argument and its call.
const ARGUMENT_DISTANCE: usize = 16;

pub fn has_start_name(name: &[u8]) -> bool {
    let unversioned = name.split(|&byte| byte == b'@').next().unwrap_or(name);
    NAMES.iter().any(|known| known.as_bytes() == unversioned)
}

/// Whether the return address `offset` is that of `f` in `exit(f(...))`, where `f` is a pointer and
/// `exit` is any function that never returns.
pub fn exits_with_result(code: MachineCode, offset: u64) -> bool {
    let next_call = || {
        let first = code.instruction(offset)?;
        match first.flow {
            Flow::Next => Some(code.instruction(offset + first.length)?.flow),
            flow => Some(flow),
        }
    };
    code.call_before(offset) == Some(Flow::Call(None))
        && matches!(next_call(), Some(Flow::Call(Some(callee))) if !can_return(code, callee))
}

/// Whether a small function has no way back to its caller, as glibc's start functions have none.
pub fn never_returns(code: MachineCode, function: Range<u64>) -> bool {
    let mut offset = function.start;
    while function.end - function.start <= LARGEST_START_FUNCTION
        && function.contains(&offset)
        && let Some(instruction) = code.instruction(offset)
    {
        match instruction.flow {
            Flow::Return | Flow::IndirectJump => return false,
            Flow::Jump(target) if !function.contains(&target) => return false,
            _ => offset += instruction.length,
        }
    }
    offset >= function.end
}

/// Whether the function that starts at `entry` is passed to `pthread_create`. A library such as
/// libstdc++, libgomp or GLib starts its threads in such a function, which calls the program's.
/// Only x86-64 code is searched.
pub fn is_thread_routine(code: MachineCode, entry: u64) -> bool {
    let segment = code.binary.code_ranges().into_iter().find(|range| range.contains(&entry));
    let Some(segment) = segment.filter(|_| code.isa == Isa::X86_64) else { return false };
    let start = entry.saturating_sub(NEARBY).max(segment.start);
    let size = entry.saturating_add(NEARBY).min(segment.end) - start;
    let bytes = code.binary.code(start, size).unwrap_or_default();
    memchr::memmem::find_iter(bytes, &LOAD_THIRD_ARGUMENT).any(|position| {
        let operand = position + LOAD_THIRD_ARGUMENT.len();
        let next = start + operand as u64 + 4;
        let target = |&distance| next.wrapping_add_signed(i32::from_le_bytes(distance).into());
        bytes[operand..].first_chunk().map(target) == Some(entry) && creates_thread(code, next)
    })
}

/// Whether the first call after `offset` is one of `pthread_create`.
fn creates_thread(code: MachineCode, mut offset: u64) -> bool {
    for _ in 0..ARGUMENT_DISTANCE {
        let Some(instruction) = code.instruction(offset) else { break };
        match instruction.flow {
            Flow::Next | Flow::Branch(_) => offset += instruction.length,
            Flow::Call(Some(callee)) => {
                let symbol = code.binary.symbol_at(callee);
                return symbol.is_some_and(|it| it.name.bytes().starts_with(b"pthread_create"));
            }
            _ => break,
        }
    }
    false
}
