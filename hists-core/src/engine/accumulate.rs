//! Merging whole profiles: hosts of a fleet, sides of a diff, ticks of a live run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Merger;
use super::import::Importer;
use crate::model::*;
use crate::{Error, Result};

/// Rows merge much faster in batches. A batch of this size stays in the processor's cache.
const BATCH_ROWS: usize = 4096;

/// Merges profiles one at a time, so it needs memory only for the result and for one input.
///
/// Events and columns are matched by name. The result's numbers depend neither on the order of the
/// inputs, nor on which of them were merged beforehand.
pub struct Accumulator {
    merged: Profile,
    rows: Merger,
    /// The list of series that every input has had so far, until two differ.
    common_series: Option<Vec<Series>>,
    inputs: usize,
}

impl Accumulator {
    /// Starts empty. `detail` says whether threads keep their ids and their runs.
    pub fn new(detail: Detail) -> Self {
        let merged = Profile { meta: Meta { detail, ..Meta::default() }, ..Profile::default() };
        Self { merged, rows: Merger::default(), common_series: None, inputs: 0 }
    }

    /// The meta of the result so far.
    pub fn meta(&self) -> &Meta {
        &self.merged.meta
    }

    /// Adds a profile, whose runs come after those so far.
    pub fn add(&mut self, profile: &Profile) -> Result<()> {
        let first_run = self.merged.meta.runs.len() as u32;
        self.merged.meta.runs.extend_from_slice(&profile.meta.runs);
        self.add_rows(profile, first_run, |_| ())
    }

    /// Adds a later tick of the runs that were added last. Lost samples add up, and the rest of
    /// what is known of a run is replaced.
    ///
    /// Returns the tick's rows in the ids of a [`snapshot`](Self::snapshot), without their
    /// measures. It returns `None` once ticks have differed in their series.
    pub fn add_tick(&mut self, profile: &Profile) -> Result<Option<Rows>> {
        let runs = &mut self.merged.meta.runs;
        let first_run = runs.len().saturating_sub(profile.meta.runs.len());
        let older: Vec<Run> = runs.splice(first_run.., profile.meta.runs.iter().cloned()).collect();
        for (run, older) in runs[first_run..].iter_mut().zip(older) {
            run.lost_samples =
                run.lost_samples.checked_add(older.lost_samples).ok_or_else(Error::overflow)?;
        }
        let mut added = Rows::default();
        self.add_rows(profile, first_run as u32, |row| added.rows.push(row))?;
        Ok(self.common_series.is_some().then_some(added))
    }

    fn add_rows(
        &mut self,
        profile: &Profile,
        first_run: u32,
        mut on_row: impl FnMut(Row),
    ) -> Result<()> {
        check_units(&self.merged, profile)?;
        let (Profile { meta, tables, .. }, from) = (&mut self.merged, &profile.meta);
        tables.merge_named(&profile.tables);
        meta.omitted.merge(&from.omitted);
        from.presets.iter().for_each(|preset| preset.set(meta));
        for (event, fields) in &from.tracepoints {
            meta.tracepoints.entry(event.clone()).or_insert_with(|| fields.clone());
        }
        let sides = FxHashSet::from_iter(from.series.iter().map(|new| new.side));
        let is_first_of_its_side = !meta.series.iter().any(|known| sides.contains(&known.side));
        meta.detail = common_detail(meta.detail, from.detail)?;
        if from.sides.len() > meta.sides.len() {
            meta.sides.clone_from(&from.sides);
        }
        self.inputs += 1;
        if self.inputs == 1 {
            self.common_series = Some(from.series.clone());
        }
        self.common_series.take_if(|common| *common != from.series);
        let series = pair_series(&mut meta.series, &from.series);
        let columns = from
            .columns
            .iter()
            .map(|column| pair_column(meta, column))
            .collect::<Result<Vec<_>>>()?;
        let mut importer = Importer::new(&profile.tables, tables, &columns, first_run, meta.detail);
        // Rows of different sides never merge, and two builds have few stacks in common. Looking
        // for equal stacks is worth its time only among the runs of one side.
        if !from.sides.is_empty() && is_first_of_its_side {
            importer.append_stacks(&profile.rows.rows);
        }
        let (mut rows, mut batch) = (profile.rows.iter(), Rows::default());
        for _ in profile.rows.rows.chunks(BATCH_ROWS) {
            batch.clear();
            for (row, own) in rows.by_ref().take(BATCH_ROWS) {
                let row = Row { series: series[row.series.index()], ..importer.row(row) };
                batch.push(row, own.iter().map(|own| (columns[own.column.index()], own.amount)));
                on_row(row);
            }
            self.rows.add_all(&batch, Row::clone, meta)?;
        }
        Ok(())
    }

    /// The tables of the result so far.
    pub fn tables(&self) -> &Tables {
        &self.merged.tables
    }

    /// How many merged rows there are.
    pub fn row_count(&self) -> usize {
        self.rows.row_count()
    }

    /// Lets `edit` change or drop the rows merged so far, and then merges them again. `edit` must
    /// not change other parts of the profile.
    pub fn edit_rows(&mut self, edit: impl FnOnce(&mut Profile)) -> Result<()> {
        self.merged.rows = std::mem::take(&mut self.rows).finish();
        edit(&mut self.merged);
        let rows = std::mem::take(&mut self.merged.rows);
        rows.iter().try_for_each(|(row, measures)| self.rows.add(row, measures, &self.merged.meta))
    }

    /// A copy of what [`finish`](Self::finish) would give now.
    pub fn snapshot(&mut self) -> Profile {
        // The stacks are copied without their hash index, which is larger than they are and seldom
        // needed.
        let stacks = std::mem::take(&mut self.merged.tables.stacks);
        let mut copy = self.merged.clone();
        copy.tables.stacks = stacks.items().to_vec().into();
        self.merged.tables.stacks = stacks;
        copy.rows = self.rows.snapshot();
        with_series(copy, self.common_series.clone())
    }

    /// The merged profile, without a report.
    pub fn finish(self) -> Profile {
        with_series(Profile { rows: self.rows.finish(), ..self.merged }, self.common_series)
    }
}

fn with_series(mut merged: Profile, common: Option<Vec<Series>>) -> Profile {
    match common {
        Some(common) => merged.meta.series = common,
        None if merged.meta.sides.is_empty() => order_series_by_name(&mut merged),
        None => {}
    }
    merged
}

/// The costs of one event can be added or compared only if all inputs give them in the same unit.
fn check_units(merged: &Profile, new: &Profile) -> Result<()> {
    let events = merged.meta.series.iter().map(|series| &series.event);
    let ids = FxHashMap::from_iter(events.zip((0..).map(SeriesId)));
    for (id, series) in (0..).map(SeriesId).zip(&new.meta.series) {
        let Some(known) = ids.get(&series.event).map(|&known| merged.unit(known)) else { continue };
        if known != new.unit(id) {
            return Err(Error::failed(format!(
                "its {} counts {}, and an earlier input's {}; give all of them the same --weight",
                series.event,
                new.unit(id).unwrap_or("events"),
                known.unwrap_or("events")
            )));
        }
    }
    Ok(())
}

fn common_detail(a: Detail, b: Detail) -> Result<Detail> {
    let time = match a.time.zip(b.time) {
        Some((a, b)) if a.max(b) % a.min(b) != 0 => {
            return Err(Error::usage(format!(
                "slices of {a} ns and of {b} ns do not merge; use one --time-quantum throughout"
            )));
        }
        both => both.map(|(a, b)| a.max(b)),
    };
    Ok(Detail {
        cpu: a.cpu && b.cpu,
        time,
        thread_ids: a.thread_ids && b.thread_ids,
        runs: a.runs && b.runs,
    })
}

/// Returns the id in `merged` of each of `series`, and adds those that are new. If an event was
/// recorded twice, first matches first and second matches second.
fn pair_series(merged: &mut Vec<Series>, series: &[Series]) -> Vec<SeriesId> {
    let mut free: FxHashMap<(&str, u32), Vec<SeriesId>> = FxHashMap::default();
    for (at, old) in merged.iter().enumerate().rev() {
        free.entry((&old.event, old.side)).or_default().push(SeriesId::at(at));
    }
    let known = series.iter().map(|new| free.get_mut(&(new.event.as_str(), new.side))?.pop());
    let (known, mut ids) = (Vec::from_iter(known), Vec::new());
    for (new, known) in series.iter().zip(known) {
        let id = known.unwrap_or_else(|| {
            // Event groups are kept only if all inputs have the same series. `finish` then restores
            // them.
            merged.push(Series { group: None, ..new.clone() });
            SeriesId::at(merged.len() - 1)
        });
        merged[id.index()].call_stacks |= new.call_stacks;
        merged[id.index()].branch_stacks |= new.branch_stacks;
        merged[id.index()].has_intervals |= new.has_intervals;
        ids.push(id);
    }
    ids
}

fn pair_column(meta: &mut Meta, column: &Column) -> Result<ColumnId> {
    let id = meta.declare(column.clone());
    if meta.columns[id.index()].scope == column.scope {
        return Ok(id);
    }
    Err(Error::failed(format!(
        "the column `{}` is of another kind in an earlier input; rename one of them",
        column.name
    )))
}

/// Orders the series by name. When inputs have different events, the order in which those were
/// first seen would depend on the order of the inputs.
fn order_series_by_name(profile: &mut Profile) {
    let mut series: Vec<(usize, Series)> = profile.meta.series.drain(..).enumerate().collect();
    series.sort_by(|(_, a), (_, b)| a.event.cmp(&b.event));
    let mut moved = vec![SeriesId(0); series.len()];
    for (old, series) in series {
        moved[old] = SeriesId::at(profile.meta.series.len());
        profile.meta.series.push(series);
    }
    profile.rows.rows.iter_mut().for_each(|row| row.series = moved[row.series.index()]);
}
