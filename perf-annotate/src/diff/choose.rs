//! Chooses the functions to compare, and pairs each function of one side with its counterpart on
//! the other.
//!
//! Functions are matched by name, so that two builds pair even if their files have different names.
//! A side may have several functions of one name: a compiler's clones and cold parts, or unrelated
//! static functions.

use std::collections::{BTreeMap, BTreeSet};

use hists_core::Result;
use hists_core::engine::diff::runs_of_side;
use hists_core::model::ObjectId;

use super::sides::{NEW, OLD};
use crate::functions::FunctionId;
use crate::listing::Annotator;

/// A function of the baseline and its counterpart on a later side. Either may be absent.
#[derive(Clone, Copy)]
pub struct Counterparts {
    /// The position of the table in the report.
    pub section: usize,
    /// The position of the later side in that table.
    pub later: usize,
    /// The old function and the new.
    pub functions: [Option<FunctionId>; 2],
}

/// The functions of one name that have samples on each side, and how far their cost moved.
#[derive(Default)]
struct Namesakes {
    sides: [Vec<FunctionId>; 2],
    moved: f64,
}

/// The pairs of functions that the command line asks for. There is at least one.
pub fn chosen(annotator: &Annotator) -> Result<Vec<Counterparts>> {
    let (options, functions) = (annotator.options, &annotator.functions);
    let object = options.object.as_deref();
    let named = annotator.named_functions()?;
    let name = named.as_ref().map(|ids| functions.name(ids[0]));
    let mut chosen = Vec::new();
    for (section, costs) in annotator.costs.iter().enumerate() {
        let ranking = costs.ranking(functions, |id| name.is_none_or(|it| it == functions.name(id)));
        for later in 1..costs.series().len() {
            let mut by_name: BTreeMap<&str, Namesakes> = BTreeMap::new();
            for (side, column, sign) in [(OLD, 0, -1.0), (NEW, later, 1.0)] {
                let runs = runs_of_side(&annotator.profile.meta, column as u32) as f64;
                for function in ranking.iter().filter(|it| it.hits[column] != Default::default()) {
                    let namesakes = by_name.entry(functions.name(function.id)).or_default();
                    namesakes.sides[side].push(function.id);
                    namesakes.moved += sign * function.hits[column].period as f64 / runs;
                }
            }
            let is_wanted = |id: &FunctionId| functions.is_in(*id, object);
            let mut all = Vec::from_iter(by_name.into_values());
            all.retain(|it| it.sides.iter().flatten().any(is_wanted));
            all.sort_by(|a, b| b.moved.abs().total_cmp(&a.moved.abs()));
            let builds = [0, later].map(|column| builds(annotator, section, column));
            let pairs =
                all.into_iter().take(options.top()).flat_map(|it| pair(annotator, it.sides));
            let pairs = pairs.filter(|pair| pair.iter().flatten().any(is_wanted));
            chosen.extend(pairs.map(|pair| {
                let functions = complete(annotator, pair, &builds);
                Counterparts { section, later, functions }
            }));
        }
    }
    if let (Some(ids), true) = (named, chosen.is_empty()) {
        let builds = [0, 1].map(|column| builds(annotator, 0, column));
        let functions = builds.each_ref().map(|builds| namesake_in(annotator, ids[0], builds));
        let functions = if functions == [None; 2] { [None, Some(ids[0])] } else { functions };
        chosen.push(Counterparts { section: 0, later: 1, functions });
    }
    if chosen.is_empty() { Err(annotator.nothing_sampled()) } else { Ok(chosen) }
}

/// Pairs functions of one name: those in objects of one name first, and then those nearest in size.
fn pair(annotator: &Annotator, [old, new]: [Vec<FunctionId>; 2]) -> Vec<[Option<FunctionId>; 2]> {
    let about = |id| {
        let function = annotator.functions.get(id);
        (annotator.profile.tables.object_name(function.object), function.size)
    };
    let mut candidates = Vec::new();
    for (old_rank, &a) in old.iter().enumerate() {
        for (new_rank, &b) in new.iter().enumerate() {
            let ((a_object, a_size), (b_object, b_size)) = (about(a), about(b));
            let distance = (a != b, a_object != b_object, a_size.abs_diff(b_size));
            candidates.push((distance, old_rank, new_rank));
        }
    }
    candidates.sort_unstable();
    let (mut partners, mut taken) = (vec![None; old.len()], vec![false; new.len()]);
    for (_, old_rank, new_rank) in candidates {
        if partners[old_rank].is_none() && !taken[new_rank] {
            (partners[old_rank], taken[new_rank]) = (Some(new[new_rank]), true);
        }
    }
    let unpaired = new.iter().zip(taken).filter(|(_, taken)| !taken);
    let pairs = old.into_iter().zip(partners).map(|(old, new)| [Some(old), new]);
    pairs.chain(unpaired.map(|(&new, _)| [None, Some(new)])).collect()
}

/// Fills in the absent side of a pair. A side that has no samples in a function can still show its
/// code, if a stack passed through it.
fn complete(
    annotator: &Annotator,
    pair: [Option<FunctionId>; 2],
    builds: &[Builds; 2],
) -> [Option<FunctionId>; 2] {
    [OLD, NEW]
        .map(|side| pair[side].or_else(|| namesake_in(annotator, pair[1 - side]?, &builds[side])))
}

/// The builds that ran on one side, and the functions in which that side has samples.
struct Builds {
    objects: BTreeSet<ObjectId>,
    sampled: Vec<bool>,
}

fn builds(annotator: &Annotator, section: usize, column: usize) -> Builds {
    let Annotator { profile, functions, costs, .. } = annotator;
    let series = costs[section].series()[column];
    let mut sampled = vec![false; functions.ids().len()];
    for row in profile.rows.rows.iter().filter(|row| row.series == series) {
        if let Some(id) = functions.holding(row.location) {
            sampled[id.index()] = true;
        }
    }
    let ids = functions.ids().filter(|id| sampled[id.index()]);
    Builds { objects: ids.map(|id| functions.build(functions.get(id).object)).collect(), sampled }
}

/// A function in these builds that has the same name as `id` and no samples on that side. `id`
/// itself is preferred.
fn namesake_in(annotator: &Annotator, id: FunctionId, builds: &Builds) -> Option<FunctionId> {
    let functions = &annotator.functions;
    std::iter::once(id).chain(functions.ids()).find(|&other| {
        functions.name(other) == functions.name(id)
            && !builds.sampled[other.index()]
            && builds.objects.contains(&functions.build(functions.get(other).object))
    })
}
