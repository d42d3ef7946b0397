//! What a filtered stream remembers of its filters, so that its shares stay the same when it is
//! given other keys, merged or compared.
//!
//! Filters such as `--comms` and `--focus` drop rows but leave the totals alone. The dropped rows
//! are therefore kept in [`Tables::dropped`], without their names and stacks. Scripts and exports
//! never see them as rows. A later `perf-collapse` [restores](take_dropped) them, so that `--time`,
//! `--weight` and merging treat them like any others.
//!
//! Filters such as `--dsos` also reject single frames of the rows that they keep. Those frames get
//! the label `perf._unselected`, as do the restored rows. The [selection](earlier_selection) of
//! frames without that label then stands for all earlier filters, whatever they were.

use rustc_hash::FxHashMap;

use super::Merger;
use super::classify::Classifier;
use crate::model::*;
use crate::report::{Key, Query, Selection};
use crate::{Error, Result};

const UNSELECTED: &str = "perf._unselected";
/// The function name of a restored row that had a function. `-U` must keep such rows, and drop the
/// unresolved ones.
const STAND_IN: &str = "[filtered out]";
/// More branches than this do not fit in a sample record, so a greater count is damage.
const MAX_BRANCHES: usize = 4096;

/// Keeps the cost of `rows`, which filters have taken out of `profile`, in [`Tables::dropped`].
pub fn keep_dropped(profile: &mut Profile, rows: &Rows) -> Result<()> {
    if rows.rows.is_empty() {
        return Ok(());
    }
    let Profile { meta, tables, .. } = &*profile;
    let is_numeric =
        Vec::from_iter((0..meta.columns.len()).map(|at| profile.is_numeric(Id::at(at))));
    // The dropped rows are merged to save room. For that, each row's ids are replaced by ids into
    // these small tables, which hold only what is kept.
    let mut codes = Table::<LocationId, (u8, bool, usize)>::default();
    let mut numbers = Table::<LabelsId, Vec<Label>>::default();
    let mut runs = Table::<ThreadId, Option<RunId>>::default();
    let (mut merger, mut numbers_of) = (Merger::default(), FxHashMap::default());
    for (row, measures) in rows.iter() {
        let Location { level, symbol, .. } = tables.locations[row.location];
        let code = (level as u8, tables.has_name(symbol), tables.branches[row.branches].len());
        let labels = *numbers_of.entry(row.labels).or_insert_with(|| {
            let all = tables.labels[row.labels].iter().copied();
            numbers.intern(all.filter(|label| is_numeric[label.column.index()]).collect())
        });
        let (thread, location) = (runs.intern(tables.threads[row.thread].run), codes.intern(code));
        let (stack, branches) = (StackId::EMPTY, BranchesId::NONE);
        merger.add(&Row { thread, location, stack, branches, labels, ..*row }, measures, meta)?;
    }
    let describe = |(row, measures): (&Row, &[Measured])| {
        let Row { series, cpu, time, count, period, .. } = *row;
        let (level, has_function, branches) = codes[row.location];
        let level = [Level::User, Level::Kernel, Level::Hypervisor, Level::Guest][level as usize];
        let label = |it: &Label| Some((it.column.index(), it.number?));
        let labels = numbers[row.labels].iter().filter_map(label).collect();
        let measures = measures.iter().map(|it| (it.column.index(), it.amount)).collect();
        let (series, run) = (series.index(), runs[row.thread].map(|run| run.0));
        DroppedRow {
            series,
            run,
            cpu,
            time,
            count,
            period,
            level,
            has_function,
            branches,
            labels,
            measures,
        }
    };
    let dropped = DroppedRows {
        series: meta.series.iter().map(|series| (series.event.clone(), series.side)).collect(),
        columns: meta.columns.iter().map(|column| column.name.clone()).collect(),
        rows: merger.finish().iter().map(describe).collect(),
    };
    profile.tables.dropped = Some(dropped);
    Ok(())
}

/// Removes the dropped rows from `profile`, and returns them in its ids. Rows of an event or a run
/// that a script has since removed are left out.
pub fn take_dropped(profile: &mut Profile) -> Result<Rows> {
    let mut rows = Rows::default();
    let Some(dropped) = profile.tables.dropped.take() else { return Ok(rows) };
    let unselected = unselected_label(profile)?;
    let Profile { meta, tables, .. } = profile;
    let series = series_named(&dropped.series, meta);
    let columns = Vec::from_iter(dropped.columns.iter().map(|name| meta.column_named(name)));
    let column = |at: usize, is_wanted: fn(Scope) -> bool| {
        columns.get(at).copied()?.filter(|id| is_wanted(meta.columns[id.index()].scope))
    };
    let name = tables.strings.intern_ref(STAND_IN);
    let function = tables.symbols.intern(Symbol { name, ..Symbol::default() });
    let unselected = tables.labels.intern(vec![unselected]);
    for row in dropped.rows {
        let DroppedRow { run, cpu, time, count, period, labels, measures, .. } = row;
        let has_run = run.is_none_or(|run| (run as usize) < meta.runs.len());
        let Some(&Some(series)) = series.get(row.series).filter(|_| has_run) else { continue };
        let DroppedRow { level, has_function, branches, .. } = row;
        let symbol = if has_function { function } else { SymbolId::NONE };
        let location = Location { symbol, level, labels: unselected, ..Location::default() };
        let location = tables.locations.intern(location);
        let branch = Branch { from: location, to: location, ..Branch::default() };
        let branches = tables.branches.intern(vec![branch; branches.min(MAX_BRANCHES)]);
        let thread = Thread { run: run.map(RunId), pid: -1, tid: -1, comm: StrId::EMPTY };
        let thread = tables.threads.intern(thread);
        let mut labels = Vec::from_iter(labels.into_iter().filter_map(|(at, number)| {
            let column = column(at, |scope| scope == Scope::Row)?;
            Some(Label {
                column,
                value: tables.strings.intern(number.to_string()),
                number: Some(number),
            })
        }));
        labels.sort_unstable();
        labels.dedup_by_key(|label| label.column);
        let (labels, stack) = (tables.labels.intern(labels), StackId::EMPTY);
        let measures = measures.into_iter().filter_map(|(at, amount)| {
            Some((column(at, |scope| matches!(scope, Scope::Measure(_)))?, amount))
        });
        let row =
            Row { series, thread, location, stack, branches, labels, cpu, time, count, period };
        rows.push(row, measures);
    }
    Ok(rows)
}

/// A profile of only the rows that filters have taken out of `profile`, if there are any.
pub fn dropped_profile(profile: &Profile) -> Result<Option<Profile>> {
    if profile.tables.dropped.is_none() {
        return Ok(None);
    }
    let mut dropped = Profile { meta: profile.meta.clone(), ..Profile::default() };
    dropped.tables.merge_named(&profile.tables);
    dropped.rows = take_dropped(&mut dropped)?;
    Ok(Some(dropped))
}

/// Finds the series for each event name and side. If an event was recorded twice, first matches
/// first and second matches second.
fn series_named(names: &[(String, u32)], meta: &Meta) -> Vec<Option<SeriesId>> {
    let mut ids: FxHashMap<(&str, u32), Vec<SeriesId>> = FxHashMap::default();
    for (at, series) in meta.series.iter().enumerate().rev() {
        ids.entry((&series.event, series.side)).or_default().push(SeriesId::at(at));
    }
    names.iter().map(|(event, side)| ids.get_mut(&(event.as_str(), *side))?.pop()).collect()
}

fn unselected_label(profile: &mut Profile) -> Result<Label> {
    let column = profile.meta.declare(Column::new(UNSELECTED, "Unselected", Scope::Location));
    if profile.meta.columns[column.index()].scope != Scope::Location {
        return Err(Error::failed(format!("the column `{UNSELECTED}` is reserved; rename it")));
    }
    Ok(Label::text(column, profile.tables.strings.intern_ref("yes")))
}

/// Labels the locations that the selections of `query` reject.
pub fn label_unselected(profile: &mut Profile, query: &Query) -> Result<()> {
    let meta = &profile.meta;
    let is_new = |it: &&Selection| it.key.is_of_location(meta) && !it.key.is_internal(meta);
    let selections = Vec::from_iter(query.selections.iter().filter(is_new).cloned());
    if selections.is_empty() {
        return Ok(());
    }
    let of_frames = Query { selections, ..Query::default() };
    let mut classifier = Classifier::new(profile, &of_frames)?;
    let ids = (0..profile.tables.locations.len()).map(LocationId::at);
    let is_rejected = Vec::from_iter(ids.map(|id| classifier.place(id).is_none()));
    let label = unselected_label(profile)?;
    let Tables { locations, labels, .. } = &mut profile.tables;
    let mut known = FxHashMap::default();
    for (location, _) in locations.items_mut().iter_mut().zip(is_rejected).filter(|it| it.1) {
        location.labels = *known.entry(location.labels).or_insert_with(|| {
            let mut own = labels[location.labels].clone();
            own.retain(|other| other.column != label.column);
            own.push(label);
            own.sort_unstable();
            labels.intern(own)
        });
    }
    if !query.has_children() {
        profile.meta.omitted.callees = true;
    }
    Ok(())
}

/// A selection that rejects everything that earlier filters rejected. `None` if there were no such
/// filters.
pub fn earlier_selection(meta: &Meta) -> Option<Selection> {
    let key = Key::Column(meta.column_named(UNSELECTED)?);
    Some(Selection { key, names: vec![String::new()] })
}
