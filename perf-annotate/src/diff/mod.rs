//! A function on two sides of a diff: its instructions paired, with the cost of each on both.

mod align;
mod change;
mod choose;
mod notes;
mod sheet;
mod sides;
mod stretches;

use std::collections::BTreeMap;

use hists_core::engine::diff::runs_of_side;
use hists_core::model::Id;
use hists_core::{Error, Result};

pub use align::Pair;
pub use change::Change;
pub use sheet::DiffSheet;
pub use sides::{NEW, OLD};

use self::change::PartRow;
use self::choose::Counterparts;
use self::notes::Note;
use self::sides::Side;
use crate::hits::Hits;
use crate::listing::{Annotator, Instruction, InstructionSource, Listing};
use crate::options::PercentType;

/// One function under one event.
pub struct Diff {
    pub symbol: String,
    pub event: String,
    /// The old side and the new.
    pub sides: [Side; 2],
    /// Every instruction of both sides, in order.
    pub pairs: Vec<Pair>,
    /// The cost of each pair.
    pub changes: Vec<Change>,
    /// The source lines that have cost. The line whose cost changed most comes first.
    pub lines: Vec<MovedLine>,
    /// The cost of the whole function.
    pub total: Change,
    pub notes: Vec<Note>,
}

/// The cost of one source line on both sides.
pub struct MovedLine {
    /// The line in the new source. A line that the new side lacks is given in the old source.
    pub source: InstructionSource,
    /// The side from which `source` was taken.
    pub side: usize,
    pub change: Change,
    /// The position of the line's pair whose cost changed most.
    pub pair: usize,
}

/// Turns the costs of both sides into percentages of one total, so that they can be compared.
///
/// Each side's own total would mislead. If one loop doubles from 50 to 100 samples while another
/// stays at 50, the second would seem to fall from 50% to 33%. Against the old total, the loops go
/// from 50% to 100% and from 50% to 50%.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The side whose cost per run is 100%.
    pub base_side: usize,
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
            runs: runs_of_side(meta, columns[side] as u32) as usize,
            global: events[columns[side]].global,
            listing: functions[side]
                .map(|id| without_outdated_text(annotator.listing(id, section))),
        });
        let name = functions.into_iter().flatten().map(|id| annotator.functions.name(id)).next();
        let mut diff = Self {
            symbol: name.unwrap_or_default().to_owned(),
            event: meta.series[annotator.costs[section].series()[0].index()].event.clone(),
            notes: notes::of_sides(&sides),
            sides,
            pairs: Vec::new(),
            changes: Vec::new(),
            lines: Vec::new(),
            total: Change::default(),
        };
        diff.align(functions[OLD] == functions[NEW]);

        let rows = diff.rows_by_pair(annotator, counterparts);
        let compare = |parts, rows: &mut dyn Iterator<Item = PartRow>| {
            change::compare(annotator.profile, later, parts, rows)
        };
        (diff.changes, diff.total) = compare(diff.pairs.len(), &mut rows.iter().copied())?;
        let (mut lines, line_of_pair) = diff.source_lines();
        let mut by_line =
            rows.iter().filter_map(|it| Some(PartRow { part: line_of_pair[it.part]?, ..*it }));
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
        let base_side = if whole(OLD) > 0.0 || whole(NEW) == 0.0 { OLD } else { NEW };
        let factor = |side: &Side| 100.0 / whole(base_side).max(f64::EPSILON) / side.runs as f64;
        Scale { base_side, factors: self.sides.each_ref().map(factor), by_samples: kind.is_hits() }
    }

    /// The positions of the pairs that have cost. The pair whose cost changed most comes first.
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
        } else if old.len().max(new.len()) > align::MAX_ALIGNED {
            let most = align::MAX_ALIGNED;
            let text = format!("with more than {most} instructions, its sides are not aligned");
            self.notes.push(Note::new(text));
            align::apart(whole).collect()
        } else {
            align::align([&old, &new])
        };
    }

    /// The rows of both sides, each assigned to the pair that holds its instruction.
    fn rows_by_pair<'a>(&self, annotator: &Annotator<'a>, of: Counterparts) -> Vec<PartRow<'a>> {
        let (mut rows, functions) = (Vec::new(), &annotator.functions);
        for (side, column) in [(OLD, 0), (NEW, of.later)] {
            let Some((id, listing)) = of.functions[side].zip(self.sides[side].listing.as_ref())
            else {
                continue;
            };
            let own = (0..self.pairs.len()).filter(|&at| self.pairs[at].at[side].is_some());
            let pair_of_instruction: Vec<usize> = own.collect();
            let samples = annotator.costs[of.section].samples_in(functions, id);
            rows.extend(samples.filter(|it| it.column == column).filter_map(|it| {
                let part =
                    pair_of_instruction[listing.holding(functions.offset(it.row.location))?];
                Some(PartRow { row: it.row, hits: it.hits, side, part })
            }));
        }
        rows
    }

    /// The source lines, still without their cost, and for each pair the index of its line.
    ///
    /// Line numbers shift between builds, so lines are matched through their instructions. An
    /// instruction that only the old side has counts for the new line to which most other
    /// instructions of its old line were paired.
    fn source_lines(&self) -> (Vec<MovedLine>, Vec<Option<usize>>) {
        let source = |pair: &Pair, side| self.instruction(pair, side)?.source.as_ref();
        fn place(source: &InstructionSource) -> (Option<&str>, Option<u32>) {
            (source.frames[0].file.as_deref(), source.frames[0].line)
        }
        let mut votes: BTreeMap<_, BTreeMap<_, (usize, &InstructionSource)>> = BTreeMap::new();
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

/// Removes the text of source files that are newer than the binary. Usually one checkout is edited
/// between the two builds, and its text would mislabel the old side.
fn without_outdated_text(mut listing: Listing) -> Listing {
    for source in listing.instructions.iter_mut().filter_map(|it| it.source.as_mut()) {
        source.text.take_if(|_| source.outdated);
    }
    listing
}
