//! Turns the merged profile into the output: applies rewrites, views and stack filters, adds up the
//! entries, and passes the result on.

use hists_core::engine::{Collapsed, Totals, collapse, drop_unresolved, filtered};
use hists_core::model::{Id, Profile, Rows, SeriesId, Stage};
use hists_core::report::Query;
use hists_core::stream::{Ending, Fields, Sink, Writer};
use hists_core::{Result, stage};

use crate::derive::{Derived, is_derived};
use crate::intake::Findings;
use crate::live::RunningReport;
use crate::map::Mapper;
use crate::options::Options;
use crate::views::View;
use crate::{breakdown, latency, needs, pairing, query};

pub struct ReportWriter<'a> {
    options: &'a Options,
    next: &'a mut dyn Sink,
    ticked: bool,
    running: RunningReport,
    mapper: Mapper,
}

impl<'a> ReportWriter<'a> {
    pub fn new(options: &'a Options, next: &'a mut dyn Sink) -> Self {
        Self {
            options,
            next,
            ticked: false,
            running: RunningReport::default(),
            mapper: Mapper::default(),
        }
    }

    /// Writes a run or a tick. If `arrived` is given, those rows are the only change since the last
    /// tick.
    pub fn write(
        &mut self,
        mut profile: Profile,
        arrived: Option<Rows>,
        mut findings: Findings,
        ending: Ending,
    ) -> Result<()> {
        let options = self.options;
        self.ticked |= ending == Ending::Tick;
        let is_live = self.ticked || profile.meta.live;
        (profile.meta.stage, profile.meta.live) = (Stage::Collapsed, self.ticked);
        let strings = profile.tables.strings.len();
        let mut warnings = pairing::pair(&mut profile, options);
        if profile.rows.rows.is_empty() && !(options.cpu.is_empty() && options.time.is_empty()) {
            warnings.push("no sample is left; check --time and --cpu, which needs a recording made with --sample-cpu".into());
        }
        if options.decay && !is_live {
            warnings
                .push("--decay does nothing without ticks; add --interval to perf-ingest".into());
        }
        if options.hide_unresolved {
            drop_unresolved(&mut profile)?;
        }
        // A derived key has no values to rewrite until it has been computed.
        let (derived_rewrites, rewrites): (Vec<_>, Vec<_>) =
            options.rewrite.iter().partition(|rewrite| is_derived(&rewrite.key, &profile.meta));
        for rewrite in rewrites {
            warnings.extend(rewrite.apply(&mut profile)?);
        }
        if let Some(view) = View::of(options) {
            warnings.extend(view.apply(&mut profile, options)?);
        }
        latency::apply(&mut profile, options)?;
        crate::durations::declare_statistics(&mut profile, &options.percentiles)?;
        let asked = needs::required_keys(options).chain(needs::kept_names(options));
        let derived = Derived::declare(asked, &mut profile.meta);
        // Filters and warnings see the names that maps give, unless a map must wait for a derived
        // key, which in turn depends on the filters.
        let maps_wait = needs::mapped_names(options).any(|name| is_derived(name, &profile.meta));
        let maps = options.map.iter().map(|map| map.declare(&mut profile.meta));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        if !maps_wait {
            self.mapper.apply(&maps, &mut profile, options.parent.as_ref())?;
        }
        let query = query::build(options, &profile, &mut findings)?;
        warnings.append(&mut findings.warnings);
        breakdown::apply(&mut profile, options, &query)?;
        let filters = options.stack_filters();
        let mut totals =
            filters.drops_rows().then(|| Totals::of_rows(&profile, query.mode)).transpose()?;
        let filtered_stacks = filters.apply(&mut profile)?;
        let mut dropped = filtered_stacks.dropped;
        warnings.extend(filtered_stacks.warnings);
        let series = profile.meta.series.clone();
        derived.fill(&mut profile, &query, &options.ui)?;
        for rewrite in derived_rewrites {
            warnings.extend(rewrite.apply(&mut profile)?);
        }
        if maps_wait {
            self.mapper.apply(&maps, &mut profile, options.parent.as_ref())?;
        }
        if let Some(totals) = totals.as_mut().filter(|_| profile.meta.series != series) {
            totals.join_by_side(&series)?;
            for row in &mut dropped.rows {
                row.series = SeriesId(series[row.series.index()].side);
            }
        }

        let selects = query.exclude_other || !query.selections.is_empty();
        let changes_rows = options.hide_unresolved
            || !options.rewrite.is_empty()
            || View::of(options).is_some()
            || filters.changes_rows()
            || !maps.is_empty()
            || !derived.is_empty()
            || !options.keep.is_empty()
            || latency::is_asked(options, &profile.meta)
            || profile.tables.strings.len() > strings;
        let is_plain = !selects && !changes_rows && RunningReport::suits(&profile, &query);
        if ending == Ending::Tick && is_plain && !options.decay {
            profile.report = Some(self.running.update(&mut profile, &query, arrived)?);
            return self.next.finish(profile, ending);
        }
        self.running.forget();
        let mut collapsed = if selects {
            let collapsed = collapse(&profile, &query)?;
            profile.rows.move_rejected(|row| collapsed.used[row], &mut dropped);
            filtered::label_unselected(&mut profile, &query)?;
            collapsed
        } else if let Some(writer) = self.next.writer() {
            collapse_while_writing(&mut profile, &query, writer)?
        } else {
            collapse(&profile, &query)?
        };
        // As in pprof, percentages stay relative to all samples when stacks are filtered out.
        totals.inspect(|totals| totals.restore(&mut collapsed.report));
        filtered::keep_dropped(&mut profile, &dropped)?;
        for (key, name) in &collapsed.unmatched {
            warnings.push(format!(
                "the filter on {} matches nothing for `{name}`",
                key.name(&profile.meta)
            ));
        }
        if ending == Ending::End {
            warnings.iter().for_each(|text| options.ui.warn(text));
        }
        profile.report = Some(collapsed.report);
        self.next.finish(profile, ending)
    }
}

/// Writes the rows while the entries are added up, so that the next stage can start reading.
fn collapse_while_writing(
    profile: &mut Profile,
    query: &Query,
    writer: &mut Writer,
) -> Result<Collapsed> {
    let write = || writer.write_rows(profile, &profile.rows, &Fields::default());
    let (written, collapsed) = stage::beside(write, || collapse(profile, query));
    profile.rows.clear();
    written.and(collapsed)
}
