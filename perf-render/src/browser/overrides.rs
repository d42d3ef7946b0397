//! The filters, keys and nesting that the user chooses in the browser, on top of the pipeline's.

use std::borrow::Cow;
use std::ops::Range;

use hists_core::engine::{StackFilters, Totals, arrange, filtered, label_callers, recollapse};
use hists_core::keys::CALLER;
use hists_core::model::{Profile, Row};
use hists_core::names::{NamePattern, without_arguments};
use hists_core::ongoing::OngoingColumns;
use hists_core::report::{Field, Key, Layout, Nesting, Query, Report, Selection};
use hists_core::{Error, Result};

use crate::overview::activity::Clock;

/// Holds names rather than ids, so that it applies to every tick of a live run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewOverrides {
    /// In the order in which the user applied them.
    pub steps: Vec<Narrowing>,
    /// As for `--sort`.
    pub keys: Option<String>,
    /// If set, a hierarchy is shown flat, and any other layout as a hierarchy.
    pub nesting_flipped: bool,
}

/// One step towards fewer samples or frames, which Esc undoes.
#[derive(Clone, Debug, PartialEq)]
pub enum Narrowing {
    Zoom(Selection),
    /// What to do with a function, and its name.
    Stacks(StackFilter, String),
    /// A regular expression for the frames to keep.
    Only(String),
    OwnCode,
    FoldRecursion,
    /// The [moments](Clock::moment) to keep.
    Time(Range<u64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackFilter {
    Focus,
    Ignore,
    Hide,
    RootAt,
}

impl StackFilter {
    pub const ALL: [Self; 4] = [Self::Focus, Self::Ignore, Self::Hide, Self::RootAt];

    /// The filter's name, which is also the name of its option in perf-collapse.
    pub fn name(self) -> &'static str {
        match self {
            Self::Focus => "focus",
            Self::Ignore => "ignore",
            Self::Hide => "hide",
            Self::RootAt => "root-at",
        }
    }
}

impl Narrowing {
    /// Whether this step replaces `earlier`. There is only one root, choice of frames and time.
    pub fn replaces(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Zoom(new), Self::Zoom(old)) => new.key == old.key,
            (Self::Stacks(StackFilter::RootAt, _), Self::Stacks(StackFilter::RootAt, _))
            | (Self::Only(_), Self::Only(_))
            | (Self::Time(_), Self::Time(_)) => true,
            _ => self == earlier,
        }
    }

    pub fn describe(&self, profile: &Profile) -> String {
        match self {
            Self::Zoom(zoom) => {
                format!("zoom {} {}", zoom.key.name(&profile.meta), zoom.names.join(","))
            }
            Self::Stacks(filter, function) => {
                format!("{} {}", filter.name(), without_arguments(function))
            }
            Self::Only(pattern) => format!("only {pattern}"),
            Self::OwnCode => "own code".into(),
            Self::FoldRecursion => "recursion folded".into(),
            Self::Time(moments) => {
                Clock::of(profile).map(|clock| clock.describe(moments)).unwrap_or_default()
            }
        }
    }
}

/// A run's profile and report with the overrides applied.
pub struct OverriddenRun<'a> {
    /// The profile with every override but the time range. The activity strip is drawn from it.
    pub at_any_time: Cow<'a, Profile>,
    in_time: Option<Profile>,
    pub report: Cow<'a, Report>,
}

impl OverriddenRun<'_> {
    /// The profile behind the report.
    pub fn profile(&self) -> &Profile {
        self.in_time.as_ref().unwrap_or(&self.at_any_time)
    }
}

impl ViewOverrides {
    pub fn time(&self) -> Option<&Range<u64>> {
        self.steps.iter().find_map(|step| match step {
            Narrowing::Time(moments) => Some(moments),
            _ => None,
        })
    }

    /// The regular expression for the frames to keep, if the user has given one.
    pub fn only(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| match step {
            Narrowing::Only(pattern) => Some(pattern.as_str()),
            _ => None,
        })
    }

    pub fn zooms(&self) -> impl Iterator<Item = &Selection> {
        self.steps.iter().filter_map(|step| match step {
            Narrowing::Zoom(selection) => Some(selection),
            _ => None,
        })
    }

    /// For each function that was given to `filter`, a regular expression that matches just it.
    pub fn patterns(&self, filter: StackFilter) -> impl Iterator<Item = String> {
        self.steps.iter().filter_map(move |step| match step {
            Narrowing::Stacks(own, name) if *own == filter => {
                Some(format!("^{}$", regex::escape(name)))
            }
            _ => None,
        })
    }

    /// Applies the overrides, by adding up the rows behind `base` again.
    pub fn apply<'a>(&self, profile: &'a Profile, base: &'a Report) -> Result<OverriddenRun<'a>> {
        let (at_any_time, report) = (Cow::Borrowed(profile), Cow::Borrowed(base));
        let mut overridden = OverriddenRun { at_any_time, in_time: None, report };
        if *self == Self::default() {
            return Ok(overridden);
        }
        if profile.rows.rows.is_empty() && base.sections.iter().any(|old| !old.entries.is_empty()) {
            return Err(Error::failed(
                "the stream has no rows, so its entries cannot be added up in another way",
            ));
        }
        let (query, layout) = self.query_and_layout(profile, base)?;
        let filters = self.stack_filters()?;
        if filters.changes_rows() {
            filter_stacks(&filters, overridden.at_any_time.to_mut())?;
        }
        let mut totals = None;
        if let Some((clock, moments)) = Clock::of(profile).zip(self.time()) {
            // As with `--time`, percentages are of everything in the range, including filtered
            // rows.
            let mut in_time = only_in(profile, clock, moments);
            let totals = totals.insert(Totals::of_rows(&in_time, query.mode)?);
            let dropped = filtered::dropped_profile(profile)?;
            if let Some(dropped) = &dropped
                && let Some(clock) = Clock::of(dropped)
            {
                totals.add(&Totals::of_rows(&only_in(dropped, clock, moments), query.mode)?)?;
            }
            filter_stacks(&filters, &mut in_time)?;
            overridden.in_time = Some(in_time);
        }
        let mut report = Report { layout, ..recollapse(overridden.profile(), base, &query)? };
        if let Some(totals) = totals {
            totals.restore(&mut report);
        }
        arrange(overridden.profile(), &mut report)?;
        Ok(OverriddenRun { report: Cow::Owned(report), ..overridden })
    }

    fn query_and_layout(&self, profile: &Profile, base: &Report) -> Result<(Query, Layout)> {
        let (mut query, mut layout) = (base.query.clone(), base.layout.clone());
        query.selections.extend(self.zooms().cloned());
        if let Some(names) = &self.keys {
            query.keys.clear();
            for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
                let key = Key::parse(name, &profile.meta)?;
                query.keys.extend((!query.keys.contains(&key)).then_some(key));
            }
            let gone = |field| matches!(field, Field::Key(key) if !query.keys.contains(&key));
            layout.order_by.retain(|order| !gone(order.field));
            layout.symbol_filter.take_if(|_| gone(Field::Key(Key::Symbol)));
        }
        layout.nesting = match (layout.nesting, self.nesting_flipped) {
            (Nesting::Hierarchy, true) => Nesting::Flat,
            (_, true) => Nesting::Hierarchy,
            (Nesting::GroupBy(keys), _) if keys as usize >= query.keys.len() => Nesting::Flat,
            (nesting, _) => nesting,
        };
        Ok((query, layout))
    }

    pub fn stack_filters(&self) -> Result<StackFilters> {
        let compile = |pattern: &str| {
            let refuse =
                |cause| Error::failed(format!("that is not a regular expression: {cause}"));
            pattern.parse::<NamePattern>().map_err(refuse)
        };
        let of = |filter| self.patterns(filter).map(|it| compile(&it)).collect::<Result<Vec<_>>>();
        Ok(StackFilters {
            focus: of(StackFilter::Focus)?,
            ignore: of(StackFilter::Ignore)?,
            hide: of(StackFilter::Hide)?,
            root_at: of(StackFilter::RootAt)?.pop(),
            only: self.only().map(compile).transpose()?,
            own_code: self.steps.contains(&Narrowing::OwnCode),
            fold_recursion: self.steps.contains(&Narrowing::FoldRecursion),
            ignore_callees: None,
        })
    }
}

fn filter_stacks(filters: &StackFilters, profile: &mut Profile) -> Result<()> {
    filters.apply(profile)?;
    if let Some(column) = CALLER.find(&profile.meta).filter(|_| filters.reshapes()) {
        label_callers(profile, column);
    }
    Ok(())
}

fn only_in(profile: &Profile, clock: Clock<'_>, moments: &Range<u64>) -> Profile {
    let (meta, tables) = (profile.meta.clone(), profile.tables.clone());
    let mut part = Profile { meta, tables, ..Profile::default() };
    let (columns, slice) = (OngoingColumns::of(&part.meta), part.meta.detail.time.unwrap_or(1));
    for (row, measures) in profile.rows.iter() {
        let moment = clock.moment(row);
        if moments.contains(&moment) {
            let is_first_slice = moment - moments.start < slice;
            let ongoing = columns.filter(|_| is_first_slice).and_then(|it| it.read(measures));
            let count = row.count.saturating_add(ongoing.map_or(0, |calls| calls.count));
            part.rows.push(Row { count, ..*row }, measures.iter().map(|it| (it.column, it.amount)));
        }
    }
    part
}
