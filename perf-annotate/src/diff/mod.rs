//! A function on two sides of a diff: its instructions paired, with the cost of each on both.

mod align;
mod change;
mod choose;
mod sheet;
mod stretches;

use std::collections::BTreeMap;

use hists_core::model::{Id, Meta};
use hists_core::{Error, Result};

pub use align::Pair;
pub use change::Change;
pub use sheet::DiffSheet;

use self::change::Share;
use self::choose::Counterparts;
use crate::costs::Hits;
use crate::listing::{Annotator, Instruction, Listing, Source, SourceLine};
use crate::options::PercentType;

/// The baseline's place in every array of two.
pub const OLD: usize = 0;
/// The later side's.
pub const NEW: usize = 1;

/// One function under one event.
pub struct Diff {
    /// The function's name.
    pub symbol: String,
    /// The event's name.
    pub event: String,
    /// The old side and the new.
    pub sides: [Side; 2],
    /// Every instruction of both, in order.
    pub pairs: Vec<Pair>,
    /// The cost of each pair.
    pub changes: Vec<Change>,
    /// The source lines that have cost, by how far it moved.
    pub lines: Vec<MovedLine>,
    /// The cost of the whole function.
    pub total: Change,
    /// What is missing or doubtful, each with its remedy.
    pub notes: Vec<String>,
}

/// One side of a [`Diff`].
pub struct Side {
    /// What the stream calls it.
    pub name: String,
    /// How many recordings it has.
    pub runs: usize,
    /// The cost of the whole event.
    pub global: Hits,
    /// The function, if this side is known to have it.
    pub listing: Option<Listing>,
}

/// The cost of one source line on both sides.
pub struct MovedLine {
    /// The line, as the new side has it, if it does.
    pub source: Source,
    /// The side whose line that is.
    pub side: usize,
    /// Its cost.
    pub change: Change,
    /// The position of its pair that moved most.
    pub pair: usize,
}

/// Turns costs into percentages of one whole, so that those of the two sides can be compared. As
/// shares of each side's own total, code that did not change would seem to have.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The side whose cost for each run is 100%.
    pub of: usize,
    factors: [f64; 2],
    by_samples: bool,
}

impl Scale {
    /// The old and the new percentage.
    pub fn shares(&self, hits: [Hits; 2]) -> [f64; 2] {
        [OLD, NEW].map(|side| self.factors[side] * amount(hits[side], self.by_samples))
    }

    /// The new percentage less the old.
    pub fn moved(&self, change: &Change) -> f64 {
        let [old, new] = self.shares(change.hits);
        new - old
    }
}

fn amount(hits: Hits, by_samples: bool) -> f64 {
    (if by_samples { hits.samples } else { hits.period }) as f64
}

/// How many recordings a side has.
fn runs(meta: &Meta, side: usize) -> usize {
    meta.runs.iter().filter(|run| run.side as usize == side).count().max(1)
}

/// The functions that the command line asks for. There is at least one.
pub fn chosen(annotator: &mut Annotator) -> Result<Vec<Diff>> {
    if annotator.profile.meta.sides.len() < 2 {
        return Err(Error::usage(
            "--diff needs the stream of a diff: perf-collapse --diff OLD NEW | perf-annotate --diff",
        ));
    }
    choose::chosen(annotator)?.into_iter().map(|it| Diff::new(annotator, it)).collect()
}

impl Diff {
    fn new(annotator: &mut Annotator, counterparts: Counterparts) -> Result<Self> {
        let Counterparts { section, later, functions } = counterparts;
        let (meta, columns) = (&annotator.profile.meta, [0, later]);
        let events = annotator.costs[section].events();
        let sides = [OLD, NEW].map(|side| Side {
            name: meta.sides[columns[side]].clone(),
            runs: runs(meta, columns[side]),
            global: events[columns[side]].global,
            listing: functions[side]
                .map(|id| without_outdated_text(annotator.listing(id, section))),
        });
        let name = functions.into_iter().flatten().map(|id| annotator.functions.name(id)).next();
        let mut diff = Self {
            symbol: name.unwrap_or_default().to_owned(),
            event: meta.series[annotator.costs[section].series()[0].index()].event.clone(),
            notes: sides.iter().flat_map(Side::notes).collect(),
            sides,
            pairs: Vec::new(),
            changes: Vec::new(),
            lines: Vec::new(),
            total: Change::default(),
        };
        diff.align(functions[OLD] == functions[NEW]);

        let shares = diff.shares(annotator, counterparts);
        let compare = |parts, shares: &mut dyn Iterator<Item = Share>| {
            change::compare(annotator.profile, later, parts, shares)
        };
        (diff.changes, diff.total) = compare(diff.pairs.len(), &mut shares.iter().copied())?;
        let (mut lines, line_of_pair) = diff.source_lines();
        let mut by_line =
            shares.iter().filter_map(|it| Some(Share { part: line_of_pair[it.part]?, ..*it }));
        let (changes, _) = compare(lines.len(), &mut by_line)?;
        lines.iter_mut().zip(changes).for_each(|(line, change)| line.change = change);
        lines.retain(|line| line.change.hits != [Hits::default(); 2]);
        let scale = diff.scale(PercentType::LocalPeriod);
        lines.sort_by(|a, b| scale.moved(&b.change).abs().total_cmp(&scale.moved(&a.change).abs()));
        Ok(Self { lines, ..diff })
    }

    /// The instruction that one side has in a pair.
    pub fn instruction(&self, pair: &Pair, side: usize) -> Option<&Instruction> {
        Some(&self.sides[side].listing.as_ref()?.instructions[pair.at[side]?])
    }

    /// Percentages are of the old side's cost, unless it has none.
    pub fn scale(&self, kind: PercentType) -> Scale {
        let whole = |side: usize| {
            let hits =
                if kind.is_global() { self.sides[side].global } else { self.total.hits[side] };
            amount(hits, kind.is_hits()) / self.sides[side].runs as f64
        };
        let of = if whole(OLD) > 0.0 || whole(NEW) == 0.0 { OLD } else { NEW };
        let factor = |side: &Side| 100.0 / whole(of).max(f64::EPSILON) / side.runs as f64;
        Scale { of, factors: self.sides.each_ref().map(factor), by_samples: kind.is_hits() }
    }

    /// The positions of the pairs that have cost, by how far it moved.
    pub fn by_change(&self) -> Vec<usize> {
        let scale = self.scale(PercentType::LocalPeriod);
        let moved = |at: usize| scale.moved(&self.changes[at]).abs();
        let has_cost = |&at: &usize| self.changes[at].hits != [Hits::default(); 2];
        let mut pairs = Vec::from_iter((0..self.pairs.len()).filter(has_cost));
        pairs.sort_by(|&a, &b| moved(b).total_cmp(&moved(a)));
        pairs
    }

    fn align(&mut self, is_one_build: bool) {
        let listings = self.sides.each_ref().map(|side| side.listing.as_ref());
        let [old, new] = listings.map(|listing| {
            Vec::from_iter(listing.iter().flat_map(|it| &it.instructions).map(|it| &it.code))
        });
        let whole = [0..old.len(), 0..new.len()];
        let has_code = listings.iter().all(|it| it.is_some_and(|it| it.address.is_some()));
        self.pairs = if is_one_build {
            align::together(whole, true).collect()
        } else if !has_code {
            align::apart(whole).collect()
        } else if old.len().max(new.len()) > align::MOST_ALIGNED {
            let most = align::MOST_ALIGNED;
            self.notes
                .push(format!("with more than {most} instructions, its sides are not aligned"));
            align::apart(whole).collect()
        } else {
            align::align([&old, &new])
        };
    }

    /// The rows of both sides, each with its pair.
    fn shares<'a>(&self, annotator: &Annotator<'a>, of: Counterparts) -> Vec<Share<'a>> {
        let (mut shares, functions) = (Vec::new(), &annotator.functions);
        for (side, column) in [(OLD, 0), (NEW, of.later)] {
            let Some((id, listing)) = of.functions[side].zip(self.sides[side].listing.as_ref())
            else {
                continue;
            };
            let own = (0..self.pairs.len()).filter(|&at| self.pairs[at].at[side].is_some());
            let pair_of_instruction: Vec<usize> = own.collect();
            let samples = annotator.costs[of.section].samples_in(functions, id);
            shares.extend(samples.filter(|it| it.column == column).filter_map(|it| {
                let part =
                    pair_of_instruction[listing.holding(functions.offset(it.row.location))?];
                Some(Share { row: it.row, hits: it.hits, side, part })
            }));
        }
        shares
    }

    /// The source lines, still without their cost, and each pair's line. An instruction that is
    /// gone counts for the new line that most of its old line's instructions went to.
    fn source_lines(&self) -> (Vec<MovedLine>, Vec<Option<usize>>) {
        let source = |pair: &Pair, side| self.instruction(pair, side)?.source.as_ref();
        fn place(source: &Source) -> (Option<&str>, Option<u32>) {
            (source.frames[0].file.as_deref(), source.frames[0].line)
        }
        let mut votes: BTreeMap<_, BTreeMap<_, (usize, &Source)>> = BTreeMap::new();
        for pair in &self.pairs {
            if let Some((old, new)) = source(pair, OLD).zip(source(pair, NEW)) {
                votes.entry(place(old)).or_default().entry(place(new)).or_insert((0, new)).0 += 1;
            }
        }
        let winners = votes.into_iter().filter_map(|(old, candidates)| {
            Some((old, candidates.into_values().max_by_key(|&(votes, _)| votes)?.1))
        });
        let winners = BTreeMap::from_iter(winners);
        let successor = |old| winners.get(&place(old)).copied();
        let scale = self.scale(PercentType::LocalPeriod);
        let moved = |at: usize| scale.moved(&self.changes[at]).abs();
        let (mut lines, mut known) = (Vec::<MovedLine>::new(), BTreeMap::new());
        let line_of = |(at, pair)| {
            let old = source(pair, OLD);
            let new = source(pair, NEW).or_else(|| successor(old?));
            let (side, source) = new.map(|it| (NEW, it)).or(old.map(|it| (OLD, it)))?;
            let line = *known.entry((side, place(source))).or_insert_with(|| {
                let (source, change) = (source.clone(), Change::default());
                lines.push(MovedLine { source, side, change, pair: at });
                lines.len() - 1
            });
            if moved(at) > moved(lines[line].pair) {
                lines[line].pair = at;
            }
            Some(line)
        };
        let line_of_pair = self.pairs.iter().enumerate().map(line_of).collect();
        (lines, line_of_pair)
    }
}

impl Side {
    fn notes(&self) -> Vec<String> {
        let name = &self.name;
        match &self.listing {
            Some(listing) => {
                let inlined = host(listing).map(|host| {
                    format!("it is inlined: this is the code of {host}, with its own samples alone")
                });
                listing.notes.iter().chain(&inlined).map(|it| format!("in {name}, {it}")).collect()
            }
            None => {
                vec![format!("{name} has no samples of it: it is cold, inlined or absent there")]
            }
        }
    }
}

/// Where one build inlines a function that the other calls, a diff gives that function the extent
/// of the one that holds its code. This is that one's name.
fn host(listing: &Listing) -> Option<&str> {
    let is_own = |line: &SourceLine| line.function.as_deref() == Some(&listing.function.name);
    listing.instructions.iter().find_map(|instruction| {
        let (outermost, inlined) = instruction.source.as_ref()?.frames.split_last()?;
        outermost.function.as_deref().filter(|_| !is_own(outermost) && inlined.iter().any(is_own))
    })
}

/// One checkout is usually edited between the builds, and its text would then mislabel the old.
fn without_outdated_text(mut listing: Listing) -> Listing {
    for source in listing.instructions.iter_mut().filter_map(|it| it.source.as_mut()) {
        source.text.take_if(|_| source.outdated);
    }
    listing
}
