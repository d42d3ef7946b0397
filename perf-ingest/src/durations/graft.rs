//! Repairs the stack of a call that was made within a probed call.
//!
//! A return probe replaces the function's return address with that of a trampoline. A stack that
//! is sampled within the function therefore ends there, or has a false frame there. The stack at
//! the function's entry was still whole, so the inner call's frames are put on top of that one:
//!
//! | Stack | Frames |
//! |---|---|
//! | at the entry of `serve` | `main`, `serve` |
//! | at the entry of `load`, as sampled | the trampoline, `serve`, `load` |
//! | grafted | `main`, `serve`, `load` |

use hists_core::model::{LocationId, StackId, SymbolId, Tables};
use rustc_hash::FxHashMap;

use super::marks::SampleSite;

/// The stacks that have been grafted, by the outer and the inner stack.
#[derive(Default)]
pub struct Grafts(FxHashMap<(StackId, StackId), StackId>);

impl Grafts {
    /// The stack of the call at `inner`, which was made within the probed call at `outer`.
    pub fn stack(&mut self, outer: SampleSite, inner: SampleSite, tables: &mut Tables) -> StackId {
        if outer.stack == StackId::EMPTY || inner.stack == StackId::EMPTY {
            return inner.stack;
        }
        *self.0.entry((outer.stack, inner.stack)).or_insert_with(|| {
            let frames = grafted(outer, inner, tables);
            tables.intern_stack(frames)
        })
    }
}

/// The frames, outermost first.
fn grafted(outer: SampleSite, inner: SampleSite, tables: &Tables) -> Vec<LocationId> {
    let from_root = |site: SampleSite| {
        let mut frames = Vec::from_iter(tables.frames(site.stack));
        frames.reverse();
        frames
    };
    let (outer_frames, inner_frames) = (from_root(outer), from_root(inner));
    let symbol = |frame: LocationId| tables.locations[frame].symbol;
    let last_in_function_of = |site: SampleSite, frames: &[LocationId]| {
        let function = Some(symbol(site.location)).filter(|&it| it != SymbolId::NONE)?;
        frames.iter().rposition(|&frame| symbol(frame) == function)
    };
    // In a recursive call, the innermost frame of the outer call's function is the inner call's.
    let callee = last_in_function_of(inner, &inner_frames).unwrap_or(inner_frames.len() - 1);
    let callers = &inner_frames[..callee];
    let (kept_outer, first_inner) = last_in_function_of(outer, &outer_frames)
        .zip(last_in_function_of(outer, callers))
        // At a function's entry, frame pointers skip its caller, which may be the outer call.
        .unwrap_or_else(|| {
            let shared = callers.iter().zip(&outer_frames).take_while(|(a, b)| a == b).count();
            let unnamed = callers[shared..].iter().take_while(|&&it| symbol(it) == SymbolId::NONE);
            (outer_frames.len(), shared + unnamed.count())
        });
    [&outer_frames[..kept_outer], &inner_frames[first_inner..]].concat()
}
