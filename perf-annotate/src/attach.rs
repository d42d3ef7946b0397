//! `--attach`: the code of the hot functions and of their costly callers goes into the stream, for
//! a reader who has no binary.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hists_core::listing::{self as attached, SourceFile};
use hists_core::model::Profile;
use hists_core::report::Report;
use hists_core::{Result, stage};
use hists_symbols::bytes::check_mapped_files;
use hists_symbols::disassemble::Flow;

use crate::callers::Callers;
use crate::costs::Queries;
use crate::functions::{FunctionId, Functions};
use crate::listing::{Annotator, Instruction, Listing};
use crate::options::Options;

/// The limit on the instructions of all listings together, which keeps them to a few megabytes.
const MAX_INSTRUCTIONS: usize = 50_000;
/// How many source lines are attached before and after a line that has code.
const CONTEXT: u32 = 3;
/// A gap of up to this many lines between lines that have code is filled, so that a function can be
/// read as a whole.
const LONGEST_GAP: u32 = 30;
/// Generated source can have a whole program on one line, so lines are cut to this many bytes.
const LONGEST_LINE: usize = 400;

/// Replaces the profile's listings with those that the command line asks for.
pub fn attach(profile: &mut Profile, options: &Options) -> Result<()> {
    profile.meta.omitted.check_addresses(None)?;
    let listings = listings(profile, options)?;
    check_mapped_files()?;
    profile.attachments_mut().remove_kind(attached::KIND);
    listings.iter().try_for_each(|listing| listing.attach_to(profile))
}

fn listings(profile: &Profile, options: &Options) -> Result<Vec<attached::Listing>> {
    let Some(report) = profile.report.as_ref().filter(|it| !it.sections.is_empty()) else {
        return Ok(Vec::new());
    };
    let queries = Queries::new(profile, &report.query);
    let mut annotator = Annotator::new(profile, report, &queries, options)?;
    let (mut listings, mut room) = (Vec::new(), MAX_INSTRUCTIONS);
    for (section, id) in chosen(&annotator, report)? {
        let mut listing = annotator.listing(id, section);
        if listing.instructions.is_empty() {
            continue;
        }
        if listing.instructions.len() > room {
            keep_only_recorded(&mut listing, id, profile, &annotator.functions);
        }
        room = room.saturating_sub(listing.instructions.len());
        listings.push(convert(&listing, &mut annotator));
    }
    Ok(listings)
}

/// The functions to attach, each once and with the index of a table in which it has cost. The
/// hottest come first, and then their callers. Every series contributes its own, because the later
/// side of a diff may be another build altogether.
fn chosen(annotator: &Annotator, report: &Report) -> Result<Vec<(usize, FunctionId)>> {
    let Annotator { options, functions, .. } = annotator;
    let object = options.object.as_deref();
    let named = annotator.named_functions()?;
    let wanted = |id| named.as_ref().map_or(functions.is_in(id, object), |ids| ids.contains(&id));
    let profile = annotator.profile;
    let rank_sampled =
        || Vec::from_iter(annotator.costs.iter().map(|costs| costs.ranking(functions, wanted)));
    let rank_callers = || {
        let callers = Callers::new(profile, functions);
        Vec::from_iter(report.sections.iter().map(|table| callers.rankings(table)))
    };
    let (of_sampled, of_callers) = stage::beside(rank_sampled, rank_callers);
    let mut ranked = Vec::new();
    for (section, mut ranking) in of_sampled.into_iter().enumerate() {
        for column in 0..report.sections[section].series.len() {
            ranking.sort_by_key(|function| Reverse(function.hits[column]));
            let sampled = ranking.iter().take_while(|it| it.hits[column] != Default::default());
            ranked.extend((0..options.top()).zip(sampled).map(|(rank, it)| (rank, section, it.id)));
        }
    }
    ranked.sort_unstable();
    let sampled = ranked.len();
    for (section, rankings) in of_callers.into_iter().enumerate() {
        for ranking in rankings {
            let ids = ranking.into_iter().filter(|&id| wanted(id));
            ranked.extend((0..options.top()).zip(ids).map(|(rank, id)| (rank, section, id)));
        }
    }
    ranked[sampled..].sort_unstable();
    let mut seen = BTreeSet::new();
    ranked.retain(|&(.., id)| seen.insert(id));
    Ok(ranked.into_iter().map(|(_, section, id)| (section, id)).collect())
}

/// Keeps the instructions that were sampled, and the calls that are in some stack.
fn keep_only_recorded(
    listing: &mut Listing,
    id: FunctionId,
    profile: &Profile,
    functions: &Functions,
) {
    let all = listing.instructions.len();
    let mut is_recorded = vec![false; all];
    let locations = profile.tables.locations.iter().map(|(at, _)| at);
    let own = locations.filter(|&at| functions.holding(at) == Some(id));
    own.filter_map(|at| listing.holding(functions.offset(at)))
        .for_each(|at| is_recorded[at] = true);
    let mut is_recorded = is_recorded.into_iter();
    listing.instructions.retain(|_| is_recorded.next() == Some(true));
    listing.notes.push(format!(
        "of its {all} instructions only those with cost are here, to keep the size down; \
         perf-annotate shows them all"
    ));
}

fn convert(listing: &Listing, annotator: &mut Annotator) -> attached::Listing {
    let mut paths: Vec<&str> = Vec::new();
    let outermost = listing.instructions.iter().find_map(|it| it.source.as_ref()?.frames.last());
    paths.extend(outermost.and_then(|line| line.file.as_deref()));
    let mut instructions = Vec::new();
    for instruction in &listing.instructions {
        let frames = instruction.source.iter().flat_map(|source| &source.frames);
        let mut lines = frames.map(|frame| {
            let file = frame.file.as_deref().map(|path| {
                paths.iter().position(|&known| known == path).unwrap_or_else(|| {
                    paths.push(path);
                    paths.len() - 1
                })
            });
            (file, frame.line)
        });
        let (file, line) = lines.next().unwrap_or_default();
        let inlined_at = lines.filter_map(|(file, line)| file.zip(line)).collect();
        let code = code(listing, instruction);
        instructions.push(attached::Instruction { file, line, inlined_at, ..code });
    }
    let with_text = annotator.options.needs_source_text();
    let file = |path: &str| SourceFile {
        path: path.to_owned(),
        lines: if with_text { excerpt(listing, path, annotator) } else { Vec::new() },
    };
    let files = paths.into_iter().map(file).collect();
    let (function, ipc) = (&listing.function, listing.runs.ipc());
    attached::Listing {
        symbol: function.name.clone(),
        dso: listing.object.clone(),
        path: listing.path.clone(),
        build_id: hex::encode(&listing.build_id),
        inode: annotator.profile.tables.objects[function.object].inode,
        start: function.start,
        size: function.size,
        notes: listing.notes.clone(),
        ipc: ipc.map(rounded),
        ipc_coverage: ipc.map(|_| rounded(listing.coverage())),
        files,
        instructions,
    }
}

fn code(listing: &Listing, instruction: &Instruction) -> attached::Instruction {
    let code = &instruction.code;
    let (flow, target) = match code.flow {
        Flow::Next => (attached::Flow::Next, None),
        Flow::Jump(offset) => (attached::Flow::Jump, listing.starting_at(offset)),
        Flow::Leave(_) => (attached::Flow::Leave, None),
        Flow::Call(_) => (attached::Flow::Call, None),
        Flow::Return => (attached::Flow::Return, None),
    };
    attached::Instruction {
        offset: code.offset,
        text: instruction.text(),
        flow,
        target,
        callee: code.callee.clone(),
        data: instruction.data.clone(),
        inlined: instruction.source.as_ref().and_then(|source| source.inlined()),
        ipc: instruction.runs.ipc().map(rounded),
        cycles: instruction.branches.mean_cycles().map(rounded),
        ..attached::Instruction::default()
    }
}

/// The lines of one file that have code or inlined calls in `listing`, and those around them.
fn excerpt(listing: &Listing, path: &str, annotator: &mut Annotator) -> Vec<(u32, String)> {
    let Some(file) = annotator.source_file(&listing.function, path) else { return Vec::new() };
    let places = listing.instructions.iter().flat_map(|it| &it.source).flat_map(|it| &it.frames);
    let own = places.filter(|place| place.file.as_deref() == Some(path));
    let with_code: BTreeSet<u32> =
        own.filter_map(|place| place.line).filter(|&it| it > 0).collect();
    let (mut numbers, mut before) = (BTreeSet::new(), None);
    for line in with_code {
        let near = before.filter(|before| line - before <= LONGEST_GAP);
        numbers.extend(near.unwrap_or(line.saturating_sub(CONTEXT))..=line.saturating_add(CONTEXT));
        before = Some(line);
    }
    let text = |number| {
        let text = file.line(number)?;
        let end = text.floor_char_boundary(LONGEST_LINE);
        Some((number, format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })))
    };
    numbers.into_iter().filter_map(text).collect()
}

fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
