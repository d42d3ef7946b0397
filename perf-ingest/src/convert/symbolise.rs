//! Symbolises new sites in parallel: it finds their functions, inlined frames, source lines and
//! frame facts, and demangles the names. It gives out no ids.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use hists_core::demangle::{demangle, may_be_mangled};
use hists_core::model::{Level, ObjectKind, SymbolId};
use hists_symbols::unwind::{FrameFacts, Inspector, MachineCode, Role};
use hists_symbols::{Binary, SourceFrame, SymbolRef};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::return_addresses::{self, Found};
use super::sites::Site;
use super::{DecodeContext, Settings};
use crate::machine::{Dso, DsoId};

/// The sites of one task. With source lines, all sites of a binary form one task instead.
const TASK_SITES: usize = 2048;
const TASK_SITES_WITH_INLINES: usize = 256;
/// Downloads wait for the network, so there may be more of them than cores.
const MOST_DOWNLOADS: usize = 8;

/// What a file says about a site.
#[derive(Default)]
pub struct Description<'a> {
    pub function: Option<SymbolRef<'a>>,
    /// Whether the function has no symbol, and so only the bounds that the unwind tables give it.
    pub is_stripped: bool,
    /// The function's id, if it has one already.
    pub symbol: Option<SymbolId>,
    /// Innermost first. The last is the function itself. Empty if there is no debug data.
    pub frames: Vec<SourceFrame>,
    /// The binary that has the debug data, and the address that was looked up in it.
    pub origin: Option<(&'a Binary, u64)>,
    pub facts: FrameFacts,
}

impl Description<'_> {
    pub fn has_name(&self) -> bool {
        self.function.is_some() && !self.is_stripped
    }
}

/// The outcome of one task.
#[derive(Default)]
pub struct TaskResult<'a> {
    pub descriptions: Vec<Description<'a>>,
    /// The demangled names of the new functions, by their mangled names.
    pub demangled: FxHashMap<String, String>,
    /// For each new function into which several were folded, the names of all of them, by its
    /// start.
    pub folded: FxHashMap<u64, Vec<String>>,
}

/// The functions that have an id already, and so need not be demangled again.
pub trait KnownNames: Sync {
    fn symbol(&self, dso: DsoId, function: &SymbolRef) -> Option<SymbolId>;
    fn has_inlined(&self, mangled: &str) -> bool;
}

/// Downloads the missing files of `regions`, if debuginfod servers were given.
pub fn download(regions: &[&[Site]], context: DecodeContext) {
    let dsos = &context.machine.dsos;
    if dsos.finder().debuginfod().is_some() {
        let next = AtomicUsize::new(0);
        let download = || {
            while let Some(sites) = regions.get(next.fetch_add(1, Ordering::Relaxed)) {
                // Asking what the binary lacks makes it look for its debug file.
                dsos.binary(sites[0].region.dso()).ok().map(|binary| binary.shortcoming());
            }
        };
        thread::scope(|scope| {
            for _ in 1..regions.len().min(MOST_DOWNLOADS) {
                // If no thread can be started, the downloads run one after another.
                hists_core::stage::new_thread()
                    .and_then(|it| it.spawn_scoped(scope, download))
                    .ok();
            }
            download();
        });
    }
}

/// Describes the sites of `regions`, in their order. `binaries` gets the file of each.
pub fn regions<'a>(
    regions: &[&'a [Site]],
    binaries: &'a mut [Option<Arc<Binary>>],
    context: DecodeContext<'a>,
    seen: &impl KnownNames,
) -> Vec<(&'a [Site], Option<&'a Binary>, Vec<TaskResult<'a>>)> {
    let mut tasks = Vec::from_iter(regions.iter().zip(binaries));
    // Reading /proc/kallsyms is slow, so the kernel comes last, when workers have nothing else to
    // do.
    tasks.sort_by_key(|(sites, _)| sites[0].region.level() == Level::Kernel);
    let tasks = tasks.into_par_iter().with_max_len(1);
    let mut described = Vec::from_par_iter(tasks.map(|(&sites, binary)| {
        let (id, dsos) = (sites[0].region.dso(), &context.machine.dsos);
        *binary = dsos.binary(id).ok();
        let binary = Option::as_deref(binary);
        (sites, binary, describe(sites, dsos.get(id), binary, context.settings, seen))
    }));
    described.sort_by_key(|(sites, ..)| sites[0].region);
    described
}

/// Describes the sites of one region. They are sorted by address, and the results keep that order.
fn describe<'a>(
    sites: &[Site],
    dso: &'a Dso,
    binary: Option<&'a Binary>,
    settings: &Settings,
    seen: &impl KnownNames,
) -> Vec<TaskResult<'a>> {
    let region = sites[0].region;
    let judges_chains = settings.judges_chains && region.level() == Level::User;
    let Some(binary) = binary else {
        // Stacks, heaps and unmapped memory hold no code to return to.
        let has_no_code = region.dso() == DsoId::UNKNOWN || dso.identity.kind == ObjectKind::Other;
        let role = if judges_chains && has_no_code { Role::Unmapped } else { Role::Ordinary };
        let whole = |size| SymbolRef { name: dso.name.as_bytes().into(), start: 0, size };
        let (function, facts) = (dso.sole_function.map(whole), FrameFacts::of_role(role));
        let describe = |_| Description { function, facts, ..Description::default() };
        return vec![TaskResult {
            descriptions: sites.iter().map(describe).collect(),
            ..TaskResult::default()
        }];
    };
    let task = |sites: &[Site]| {
        // A JIT compiler may return to code that it has patched since.
        let code = MachineCode::of(binary)
            .filter(|_| judges_chains && dso.identity.kind != ObjectKind::Jit);
        let mut inspector = code.map(Inspector::new);
        let describe = |site| in_binary(site, binary, inspector.as_mut(), settings);
        let mut descriptions = Vec::from_iter(sites.iter().map(describe));
        if !settings.like_perf && matches!(dso.identity.kind, ObjectKind::File | ObjectKind::Vdso) {
            bound_stripped_functions(&mut descriptions, binary);
        }
        // This is a separate loop, so that its cache misses overlap.
        for Description { function, symbol, .. } in &mut descriptions {
            *symbol = function.and_then(|function| seen.symbol(sites[0].region.dso(), &function));
        }
        let demangled = settings.demangle.then(|| new_names(&descriptions, seen));
        // The kernel has many aliases, and is never linked with folding.
        let folded = (dso.identity.kind == ObjectKind::File).then(|| folded(&descriptions, binary));
        TaskResult {
            descriptions,
            demangled: demangled.unwrap_or_default(),
            folded: folded.unwrap_or_default(),
        }
    };
    // The first look-up builds the file's tables. Doing it here spares the tasks from waiting for
    // each other.
    binary.symbol_at(sites[0].address);
    if !settings.source_lines {
        let inlines = settings.inlines(sites[0].region.level());
        inlines.then(|| binary.inlined_at(sites[0].address));
        let size = if inlines { TASK_SITES_WITH_INLINES } else { TASK_SITES };
        return sites.par_chunks(size).map(task).collect();
    }
    // A binary's source lines are read by one thread at a time.
    vec![task(sites)]
}

#[inline]
fn in_binary<'a>(
    site: &Site,
    binary: &'a Binary,
    inspector: Option<&mut Inspector>,
    settings: &Settings,
) -> Description<'a> {
    let found @ Found { function, address, .. } = return_addresses::find(site, binary, settings);
    let facts = match inspector {
        Some(inspector) => inspector.facts(site.address, site.is_return, function.as_ref()),
        None if site.is_return && site.region.level() == Level::Kernel && !settings.like_perf => {
            FrameFacts::of_role(return_addresses::kernel_role(&found))
        }
        None => FrameFacts::default(),
    };
    let frames = if settings.source_lines {
        binary.source_frames(address)
    } else if settings.inlines(site.region.level()) {
        let mut frames = binary.inlined_at(address);
        frames.push(SourceFrame { function: None, file: None, line: None });
        frames
    } else {
        Vec::new()
    };
    Description {
        function,
        frames,
        origin: Some((binary, address)),
        facts,
        ..Description::default()
    }
}

/// Gives a function without a name to each site that no symbol covers, but an unwind entry does.
fn bound_stripped_functions(descriptions: &mut [Description], binary: &Binary) {
    let mut bounds: Option<Range<u64>> = None;
    for description in descriptions.iter_mut().filter(|it| it.function.is_none()) {
        let Some((_, address)) = description.origin else { continue };
        // Sites come in order, so most are in the same function as the one before.
        bounds =
            bounds.filter(|it| it.contains(&address)).or_else(|| binary.function_bounds(address));
        if let Some(Range { start, end }) = bounds {
            description.function =
                Some(SymbolRef { name: [][..].into(), start, size: end - start });
            description.is_stripped = true;
        }
    }
}

fn folded(descriptions: &[Description], binary: &Binary) -> FxHashMap<u64, Vec<String>> {
    let new = descriptions.iter().filter(|it| it.symbol.is_none() && it.has_name());
    let mut starts = Vec::from_iter(new.filter_map(|it| Some(it.function?.start)));
    starts.dedup();
    let all = starts.into_iter().map(|start| (start, binary.folded_at(start)));
    all.filter(|(_, names)| !names.is_empty()).collect()
}

fn new_names(descriptions: &[Description], seen: &impl KnownNames) -> FxHashMap<String, String> {
    let mut demangled = FxHashMap::default();
    let mut last_start = None;
    for Description { function, symbol, frames, .. } in descriptions {
        let own = function.as_ref().filter(|it| last_start.replace(it.start) != Some(it.start));
        let own = own.filter(|_| symbol.is_none()).map(|it| it.name.text());
        let inlined = frames.iter().rev().skip(1).filter_map(|frame| frame.function.as_deref());
        let inlined = inlined.filter(|name| may_be_mangled(name) && !seen.has_inlined(name));
        for name in own.as_deref().filter(|name| may_be_mangled(name)).into_iter().chain(inlined) {
            if !demangled.contains_key(name) {
                demangled.insert(name.to_owned(), demangle(name).into_owned());
            }
        }
    }
    demangled
}
