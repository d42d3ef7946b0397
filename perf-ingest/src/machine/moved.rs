//! Code that a process has moved onto anonymous memory, as runtimes do to get huge pages.
//!
//! perf records no unmapping. So an anonymous mapping over a file's code is either that code,
//! moved, or a JIT's where a library used to be. It counts as moved only if the file cannot have
//! been unloaded.

use std::ops::Range;

use hists_core::model::ObjectKind;

use super::address_space::Mapping;
use super::dsos::Dsos;
use super::process::Process;
use crate::format::Features;

const PAGE: u64 = 4096;
const HUGE_PAGE: u64 = 2 << 20;

/// If mapping `new` into `process` shows that a file's code was moved to anonymous memory, this
/// returns the file's mapping to put over that memory. A `snapshot` is perf's listing of a process
/// that was already running, in which all mappings exist at once.
pub(super) fn restored(
    process: &Process,
    new: Mapping,
    snapshot: bool,
    dsos: &mut Dsos,
    features: &Features,
) -> Option<Mapping> {
    let is_file =
        |dsos: &Dsos, mapping: &Mapping| dsos.get(mapping.dso).identity.kind == ObjectKind::File;
    let is_anonymous = |dsos: &Dsos, mapping: &Mapping| {
        let identity = &dsos.get(mapping.dso).identity;
        identity.kind == ObjectKind::Jit
            || identity.path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:")
    };
    if snapshot {
        // A snapshot has no mapping under the anonymous one, but the rest of the file is mapped
        // next to it.
        let before = process.space.find(new.start.checked_sub(1)?);
        let (anonymous, file) =
            if is_anonymous(dsos, &new) { (new, before) } else { (before, new) };
        let could_reach = file.bias < anonymous.last && anonymous.dso != file.dso;
        let is_pair = could_reach && is_anonymous(dsos, &anonymous) && is_file(dsos, &file);
        return is_pair
            .then(|| code_under(anonymous, file, dsos, features))?
            .map(|(moved, _)| moved);
    }
    if !is_anonymous(dsos, &new) {
        return None;
    }
    [new.start.midpoint(new.last), new.start, new.last].into_iter().find_map(|address| {
        let old = process.space.find(address);
        let was_there_before_exec = process.before_exec.as_ref().is_some_and(|space| {
            let earlier = space.find(address);
            (earlier.dso, earlier.bias) == (old.dso, old.bias)
        });
        if !is_file(dsos, &old) || old.dso == new.dso || was_there_before_exec {
            return None;
        }
        let (moved, code) = code_under(new, old, dsos, features)?;
        let all_huge_pages = code.start.checked_next_multiple_of(HUGE_PAGE) == Some(new.start)
            && (code.end - code.end % HUGE_PAGE).checked_sub(1) == Some(new.last);
        (all_huge_pages || is_never_unloaded(old, process, dsos, features)).then_some(moved)
    })
}

/// The part of `anonymous` at which `file` has code, as a mapping of that file, and the addresses
/// of all that code.
fn code_under(
    anonymous: Mapping,
    file: Mapping,
    dsos: &mut Dsos,
    features: &Features,
) -> Option<(Mapping, Range<u64>)> {
    dsos.layout(file.dso, features).code.iter().find_map(|offsets| {
        let start = file.bias.wrapping_add(offsets.start - offsets.start % PAGE);
        let end = file.bias.wrapping_add(offsets.end.checked_next_multiple_of(PAGE)?);
        let moved = Mapping {
            start: start.max(anonymous.start),
            last: anonymous.last.min(end.checked_sub(1)?),
            ..file
        };
        (moved.start <= moved.last && file.start < end && start <= file.last)
            .then_some((moved, start..end))
    })
}

/// Whether `file` is the program, or a library that the program was linked with.
fn is_never_unloaded(
    file: Mapping,
    process: &Process,
    dsos: &mut Dsos,
    features: &Features,
) -> bool {
    let Some(program) = process.program else { return false };
    // The program asks for `libfoo.so.1`, and the mapped file is called `libfoo.so.1.2.3`.
    let name = dsos.get(file.dso).name.clone();
    file.dso == program.dso
        || dsos.layout(program.dso, features).needed.iter().any(|needed| name.starts_with(needed))
}
