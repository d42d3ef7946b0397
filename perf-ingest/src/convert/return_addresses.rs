//! Finds the function and the source line of a return address.
//!
//! A return address is that of the instruction after a call. If the call never returns, the compiler
//! puts nothing there, and the address is the first of the next function. So a return address is looked
//! up one byte earlier, within the call. Its location keeps the recorded address, as `perf script`
//! prints it.

use hists_symbols::unwind::{MachineCode, Role};
use hists_symbols::{Binary, SymbolRef};

use super::Settings;
use super::sites::Site;

/// The kernel puts padding before each function, under these prefixes. Padding makes no calls.
const PADDING_PREFIXES: [&str; 2] = ["__pfx_", "__cfi_"];

/// The names of the kernel's entries for interrupts and exceptions, on x86-64 and on aarch64.
const INTERRUPT_PREFIXES: [&str; 6] =
    ["asm_", "ret_from_intr", "page_fault", "el1h_64_", "el1_irq", "el1_sync"];
const INTERRUPT_SUFFIX: &str = "_interrupt";

/// The function that a site belongs to.
pub struct Found<'a> {
    pub function: Option<SymbolRef<'a>>,
    /// The address to look up in the debug data.
    pub address: u64,
    /// Whether the site's own address starts another function.
    pub is_between_functions: bool,
}

pub fn find<'a>(site: &Site, binary: &'a Binary, settings: &Settings) -> Found<'a> {
    let own = binary.symbol_at(site.address);
    let exact = Found { function: own, address: site.address, is_between_functions: false };
    let Some(address) = site.address.checked_sub(1).filter(|_| site.is_return) else {
        return exact;
    };
    let is_first = own.is_some_and(|function| function.start == site.address);
    if settings.like_perf || (own.is_some() && !is_first) {
        return if is_first { exact } else { Found { address, ..exact } };
    }
    let function = binary.symbol_at(address);
    // A signal handler, or the function of a new context, "returns" to code that made no call.
    let follows_call = || match MachineCode::of(binary) {
        Some(code) => {
            code.call_before(site.address).is_some() && !code.is_signal_trampoline(site.address)
        }
        None => function.is_some_and(|function| !has_prefix(&function, &PADDING_PREFIXES)),
    };
    match is_first && !follows_call() {
        true => exact,
        false => Found { function, address, is_between_functions: is_first },
    }
}

/// The role of a return address in the kernel.
pub fn kernel_role(found: &Found) -> Role {
    let enters_interrupt = |function: SymbolRef| {
        has_prefix(&function, &INTERRUPT_PREFIXES)
            || function.name.bytes().ends_with(INTERRUPT_SUFFIX.as_bytes())
    };
    match found {
        Found { is_between_functions: true, .. } => Role::BetweenFunctions,
        _ if found.function.is_some_and(enters_interrupt) => Role::InterruptEntry,
        _ => Role::Ordinary,
    }
}

fn has_prefix(function: &SymbolRef, prefixes: &[&str]) -> bool {
    let name = function.name.bytes();
    prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}
