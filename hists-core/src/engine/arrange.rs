//! Grouping, ordering and limiting a report's entries, which is the work of `perf-sort`.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::by_section::BySection;
use super::classify::Classifier;
use super::comparison::change::Spreads;
use super::comparison::compare;
use super::merge::combine;
use super::order::Order;
use super::ratios::Ratios;
use super::tally::tally;
use super::value_lists::ValueLists;
use super::{collapse, statistics};
use crate::model::{Id, Meta, Profile, typed_ids};
use crate::names::containing;
use crate::report::*;
use crate::{Error, Result};

/// Applies the report's [`Layout`]: it forms groups, compares the sides of a diff, orders, and
/// drops what is past the limits. Groups from an earlier arrangement are formed anew.
pub fn arrange(profile: &Profile, report: &mut Report) -> Result<()> {
    drop_children_of_hierarchy(profile, report)?;
    let levels = report.levels();
    for section in &mut report.sections {
        let order = Order::new(profile, &report.query, &report.layout);
        Arranger { order, levels: &levels, ratios: &Ratios::default() }.select(section)?;
    }
    let ratios = &Ratios::of(profile, report);
    let Report { query, layout, sections } = report;
    if profile.meta.sides.is_empty() {
        layout.method = None;
    } else {
        layout.method.get_or_insert(Method::DeltaAbs);
    }
    let reads_rows = levels.len() > 1 || layout.method == Some(Method::Change);
    let mut parts = BySection::new(profile, if reads_rows { sections.len() } else { 0 });
    sections.iter_mut().try_for_each(|section| {
        let order = Order::new(parts.of(&section.series), query, layout);
        Arranger { order, levels: &levels, ratios }.section(section)
    })
}

/// Turns Children off if the layout is a hierarchy and nobody has asked for them, as perf does.
/// [`arrange`] starts with this step, which may make the sections anew. Call it first yourself if
/// you change the sections before you arrange them.
pub fn drop_children_of_hierarchy(profile: &Profile, report: &mut Report) -> Result<()> {
    if report.layout.nesting != Nesting::Hierarchy || report.query.children != Children::Default {
        return Ok(());
    }
    report.query.children = Children::Off;
    if report.query.keys.contains(&Key::Parent) {
        // With Children the parent is the outermost match, and without them the innermost, so the
        // entries have to be made again. The totals stay, as they count filtered rows too.
        let sections = collapse(profile, &report.query)?.report.sections;
        let earlier = std::mem::replace(&mut report.sections, sections);
        for section in &mut report.sections {
            if let Some(old) = earlier.iter().find(|old| old.series == section.series) {
                section.totals.clone_from(&old.totals);
            }
        }
    }
    let mut parts = BySection::new(profile, report.sections.len());
    for section in &mut report.sections {
        section
            .entries
            .retain(|entry| entry.costs.iter().any(|cost| cost.samples > 0 || cost.period > 0));
        for entry in &mut section.entries {
            entry.depth = 0;
            entry.costs.iter_mut().for_each(|cost| {
                (cost.children_samples, cost.children) = (cost.samples, cost.period)
            });
        }
        statistics::fill(
            parts.of(&section.series),
            &report.query,
            &section.series,
            &mut section.entries,
        )?;
    }
    Ok(())
}

struct Arranger<'a> {
    order: Order<'a>,
    /// The result of [`Report::levels`].
    levels: &'a [usize],
    ratios: &'a Ratios,
}

typed_ids! {
    /// Identifies a group among those of its level.
    GroupId;
}

/// The entries of one level, by the group that they are in.
struct MembersByGroup {
    /// The values of each group.
    groups: ValueLists<GroupId>,
    members: Vec<Vec<Entry>>,
}

impl MembersByGroup {
    /// Groups `entries` by their first `keys` values.
    fn new(entries: Vec<Entry>, keys: usize) -> Self {
        let (mut groups, mut members) = (ValueLists::<GroupId>::new(keys), Vec::<Vec<_>>::new());
        for entry in entries {
            let group = groups.intern(entry.values[..keys].iter().copied());
            match members.get_mut(group.index()) {
                Some(known) => known.push(entry),
                None => members.push(vec![entry]),
            }
        }
        Self { groups, members }
    }

    fn take(&mut self, head: &Entry) -> Vec<Entry> {
        let group = self.groups.position(&head.values);
        group.map_or_else(Vec::new, |group| std::mem::take(&mut self.members[group.index()]))
    }
}

impl Arranger<'_> {
    /// Drops earlier groups, and the entries that the layout's filters reject.
    fn select(&self, section: &mut Section) -> Result<()> {
        let Order { query, layout, .. } = self.order;
        let mut members = std::mem::take(&mut section.entries);
        members.retain(|entry| entry.values.len() == query.keys.len());
        if let Some(text) = &layout.symbol_filter {
            self.filter_symbols(text, &mut members, section)?;
        }
        if layout.baseline_only {
            members.retain(compare::is_paired);
        }
        section.entries = members;
        Ok(())
    }

    fn section(&self, section: &mut Section) -> Result<()> {
        let Order { query, layout, profile, .. } = self.order;
        let mut members = std::mem::take(&mut section.entries);
        if layout.relative {
            section.totals.clone_from(&section.selected);
        }
        let mut levels: Vec<MembersByGroup> = Vec::new();
        for (depth, &keys) in self.levels.iter().enumerate().rev() {
            self.ratios.fill(&mut members, &section.series);
            if layout.method == Some(Method::Change) {
                let spreads = Spreads::new(profile, &leading(query, keys), section)?;
                spreads.compare(&mut members, section);
            }
            let Some(above) = depth.checked_sub(1).map(|above| self.levels[above]) else { break };
            let level = MembersByGroup::new(members, above);
            members = self.groups(&level, above, section)?;
            levels.push(level);
        }
        // `top_each` spares the outermost groups, and a report without groups is one group.
        let top_each = self.order.layout.top_each.filter(|_| levels.is_empty());
        section.entries = self.lines(members, &mut levels, &section.totals, top_each);
        Ok(())
    }

    fn filter_symbols(
        &self,
        text: &str,
        entries: &mut Vec<Entry>,
        section: &mut Section,
    ) -> Result<()> {
        let Order { query, profile, .. } = self.order;
        let position = position_of_symbol(&query.keys).ok_or_else(|| {
            Error::usage("--symbol-filter needs the key `symbol`; add it to perf-collapse --sort")
        })?;
        let key = query.keys[position];
        let passes = containing(text);
        entries.retain(|it| passes(&Cell::new(profile, key, it.values[position]).in_full().name()));
        if !query.has_children() {
            section.selected = sum(entries, section.series.len(), &profile.meta)?.costs;
        }
        Ok(())
    }

    /// Makes the head entry of each group in `level`. A head has values for the first `keys` keys.
    fn groups(&self, level: &MembersByGroup, keys: usize, section: &Section) -> Result<Vec<Entry>> {
        let Order { query, profile, .. } = self.order;
        let mut from_rows = FxHashMap::default();
        if query.has_children() {
            // A sample is in the Children of many members, but counts only once for their group.
            // The group's Children must therefore come from the rows, and not from a sum.
            let (query, rows) = (leading(query, keys), profile.rows.rows.len());
            let mut classifier = Classifier::new(profile, &query)?;
            let groups = tally(&mut classifier, &section.series, 0..rows, &mut vec![false; rows])?;
            from_rows.extend(groups.entries.into_iter().map(|group| (group.values, group.costs)));
        }
        let head = |members: &Vec<Entry>| {
            let values = &members[0].values[..keys];
            let mut head = sum(members, section.series.len(), &profile.meta)?;
            for (cost, exact) in
                head.costs.iter_mut().zip(from_rows.get(values).into_iter().flatten())
            {
                (cost.children_samples, cost.children) = (exact.children_samples, exact.children);
            }
            Ok(Entry { values: values.to_vec(), ..head })
        };
        let mut heads = level.members.par_iter().map(head).collect::<Result<Vec<_>>>()?;
        statistics::fill(profile, &leading(query, keys), &section.series, &mut heads)?;
        Ok(heads)
    }

    /// Orders and limits `entries`, and puts each group's members after its head. The last item of
    /// `below` holds those members, and `whole` is the cost that counts as 100%. The recursion is
    /// at most as deep as there are keys.
    fn lines(
        &self,
        mut entries: Vec<Entry>,
        below: &mut [MembersByGroup],
        whole: &[Cost],
        top_each: Option<u32>,
    ) -> Vec<Entry> {
        let layout = self.order.layout;
        if let Some(method) = layout.method.filter(|&method| method != Method::Change) {
            entries
                .iter_mut()
                .for_each(|entry| entry.comparisons = compare::shares(method, entry, whole));
        }
        if let Some(limit) = layout.percent_limit {
            // In an event group the leader decides. In a diff, any side may.
            let deciding = if layout.method.is_some() { whole.len() } else { 1 };
            let reaches =
                |(cost, whole): (&Cost, &Cost)| percent(cost.children, whole.children) >= limit;
            entries.retain(|entry| entry.costs.iter().zip(whole).take(deciding).any(reaches));
        }
        let top = layout.top.into_iter().chain(top_each).min();
        entries = self.order.sort(entries, top.map_or(usize::MAX, |top| top as usize));
        let Some((level, below)) = below.split_last_mut() else { return entries };
        let mut lines = Vec::with_capacity(2 * entries.len());
        for group in entries {
            let whole = if layout.nesting == Nesting::Hierarchy { whole } else { &group.costs };
            let members = self.lines(level.take(&group), below, whole, layout.top_each);
            lines.push(group);
            lines.extend(members);
        }
        lines
    }
}

/// The position of the key that [`Layout::symbol_filter`] tests.
pub fn position_of_symbol(keys: &[Key]) -> Option<usize> {
    keys.iter().position(|key| matches!(key, Key::Symbol | Key::SymbolOffset | Key::SymbolTo))
}

/// The query for groups under the first `keys` keys.
fn leading(query: &Query, keys: usize) -> Query {
    Query { keys: query.keys[..keys].to_vec(), ..query.clone() }
}

/// Adds up the costs and measures of `entries`. The sums are checked, because a script may have set
/// the numbers to anything.
pub(super) fn sum(entries: &[Entry], series: usize, meta: &Meta) -> Result<Entry> {
    let mut sum = Entry { costs: vec![Cost::default(); series], ..Entry::default() };
    for entry in entries {
        for (sum, cost) in sum.costs.iter_mut().zip(&entry.costs) {
            *sum = added(sum, cost)?;
        }
        for new in &entry.measures {
            match sum
                .measures
                .iter_mut()
                .find(|old| (old.index, old.column) == (new.index, new.column))
            {
                Some(old) => old.amount = combine(meta, Some(old.amount), new)?,
                None => sum.measures.push(*new),
            }
        }
    }
    sum.measures.sort_by_key(|measured| (measured.index, measured.column));
    Ok(sum)
}

/// Adds two costs. Children cannot be added, because one sample may be in both. The result has the
/// lower bound of its Children, which callers replace if they have the rows.
pub(crate) fn added(a: &Cost, b: &Cost) -> Result<Cost> {
    let add = |a: u64, b: u64| a.checked_add(b).ok_or_else(Error::overflow);
    let (samples, period) = (add(a.samples, b.samples)?, add(a.period, b.period)?);
    Ok(Cost {
        samples,
        period,
        kernel: add(a.kernel, b.kernel)?,
        user: add(a.user, b.user)?,
        children_samples: samples.max(a.children_samples).max(b.children_samples),
        children: period.max(a.children).max(b.children),
    })
}
