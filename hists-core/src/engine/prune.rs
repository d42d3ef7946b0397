//! Takes frames out of stacks, and decides which remaining frame gets each stack's Self.
//!
//! Self goes to the innermost frame that is left. If that frame is inlined, the cost has its line,
//! but belongs to its *holder*, the real function that it was inlined into. Take a sample in the
//! stack `main`, `total` (inlined), `vector::size` (inlined), which is `main` at `vector.h:988`.
//! Without the last frame it is `main` at the line of `total` that calls `size`.
//!
//! A holder may itself be taken out:
//!
//! - `--hide` gives all of a function's Self to its caller, and so that of its inlined frames too.
//! - The other filters say which frames the user wants to see. The outermost inlined frame that is
//!   left becomes the holder. So a lambda keeps its cost when the `std::sort` around it goes.
//!
//! The page's `data/reshape.js` follows the same rules, and its tests compare the two.

use rustc_hash::FxHashMap;

use crate::model::{Id, Label, Location, LocationId, Meta, Row, StackId, Tables};
use crate::source::describes_line;

/// For each filter that is set, whether each location matches it.
pub(super) struct Rules {
    pub roots: Option<Vec<bool>>,
    pub own: Option<Vec<bool>>,
    pub only: Option<Vec<bool>>,
    pub hidden: Option<Vec<bool>>,
}

/// What became of the real function around a frame.
#[derive(Clone, Copy, Default, PartialEq)]
enum Holder {
    Kept(LocationId),
    Hidden,
    /// A filter other than `--hide` took the real function out, and the next inlined frame that is
    /// kept takes its place.
    #[default]
    Vacant,
}

/// What became of a stack.
#[derive(Clone, Copy, Default)]
struct Outcome {
    stack: StackId,
    has_root: bool,
    holder: Holder,
    /// Whether the innermost frame is inlined, and it or a frame out to its holder was taken out.
    has_lost_inlined: bool,
    /// Whether any frame from the innermost out to its holder was taken out.
    has_lost_any: bool,
    /// The holder that gets the stack's Self, and the frame at whose source line that Self is
    /// shown.
    payer: Option<(LocationId, LocationId)>,
}

pub(super) struct Pruner {
    rules: Rules,
    /// What has become of each stack, by its old id.
    outcomes: Vec<Outcome>,
    /// For each column, whether it [describes a line](describes_line).
    is_of_line: Vec<bool>,
    joined: FxHashMap<(LocationId, LocationId), LocationId>,
}

/// Whether `location` passes a filter that keeps what it matches.
fn passes(matches: &Option<Vec<bool>>, location: LocationId) -> bool {
    matches.as_ref().is_none_or(|matches| matches[location.index()])
}

impl Rules {
    fn hides(&self, location: LocationId) -> bool {
        self.hidden.as_ref().is_some_and(|hidden| hidden[location.index()])
    }

    fn allows_by_name(&self, location: LocationId) -> bool {
        passes(&self.only, location) && !self.hides(location)
    }
}

impl Pruner {
    /// Replaces the stacks of `tables`. Each row must then go through [`row`](Self::row).
    pub fn new(rules: Rules, meta: &Meta, tables: &mut Tables) -> Self {
        let old = std::mem::replace(&mut tables.stacks, Tables::default().stacks);
        let mut outcomes = vec![Outcome::default()];
        for node in &old.items()[1..] {
            let (outer, frame) = (outcomes[node.caller.index()], node.location);
            let has_root = outer.has_root || passes(&rules.roots, frame);
            let is_kept = has_root && rules.allows_by_name(frame) && passes(&rules.own, frame);
            let is_inlined = tables.symbols[tables.locations[frame].symbol].inlined;
            let holder = match if is_inlined { outer.holder } else { Holder::Vacant } {
                Holder::Vacant if is_kept => Holder::Kept(frame),
                Holder::Vacant if !is_inlined && rules.hides(frame) => Holder::Hidden,
                holder => holder,
            };
            let has_lost_any = !is_kept || is_inlined && outer.has_lost_any;
            outcomes.push(Outcome {
                stack: if is_kept { tables.intern_frame(outer.stack, frame) } else { outer.stack },
                has_root,
                holder,
                has_lost_inlined: is_inlined && has_lost_any,
                has_lost_any,
                payer: match holder {
                    Holder::Kept(holder) if is_kept => Some((holder, frame)),
                    _ => outer.payer,
                },
            });
        }
        let is_of_line = meta.columns.iter().map(describes_line).collect();
        Self { rules, outcomes, is_of_line, joined: FxHashMap::default() }
    }

    /// The row with what is left of its stack, or `None` if no frame is left to get its Self.
    pub fn row(&mut self, row: Row, tables: &mut Tables) -> Option<Row> {
        let Outcome { stack, has_root, has_lost_inlined, payer, .. } =
            self.outcomes[row.stack.index()];
        let (rules, sampled) = (&self.rules, row.location);
        let is_allowed =
            (has_root || passes(&rules.roots, sampled)) && rules.allows_by_name(sampled);
        if is_allowed && passes(&rules.own, sampled) && !has_lost_inlined {
            return Some(Row { stack, ..row });
        }
        if let Some((holder, line)) = payer {
            return Some(Row { stack, location: self.join(holder, line, tables), ..row });
        }
        // Under `--own-code`, a sample without any of the program's frames stays in the function
        // where it was taken.
        (is_allowed && rules.own.is_some()).then(|| {
            let frames = (row.stack != StackId::EMPTY).then_some(sampled);
            Row { stack: tables.intern_stack(frames), ..row }
        })
    }

    /// A location in the function of `holder`, at the line of `line`.
    fn join(&mut self, holder: LocationId, line: LocationId, tables: &mut Tables) -> LocationId {
        if holder == line {
            return holder;
        }
        *self.joined.entry((holder, line)).or_insert_with(|| {
            let labels_of = |frame: LocationId, of_line: bool| {
                let labels = tables.labels[tables.locations[frame].labels].iter().copied();
                Vec::from_iter(labels.filter(|it| self.is_of_line[it.column.index()] == of_line))
            };
            let mut labels: Vec<Label> = [labels_of(holder, false), labels_of(line, true)].concat();
            labels.sort_unstable();
            let location =
                Location { labels: tables.labels.intern(labels), ..tables.locations[holder] };
            tables.locations.intern(location)
        })
    }
}
