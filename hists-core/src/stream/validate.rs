//! Checks every id once, as a stream is read, so that later code can index tables without a panic.

use crate::model::*;
use crate::report::{Comparison, Entry, Field, Key, Nesting, Report, Section, Value};

/// An item of a stream that refers to other parts of the profile.
pub(super) trait Validate {
    /// Whether everything that the item refers to is in `profile` already.
    fn is_valid(&self, profile: &Profile) -> bool;
}

macro_rules! validate_by_bounds {
    ($($id:ty => $part:ident.$list:ident),*) => {$(
        impl Validate for $id {
            #[inline]
            fn is_valid(&self, profile: &Profile) -> bool {
                self.index() < profile.$part.$list.len()
            }
        }
    )*};
}

validate_by_bounds!(
    StrId => tables.strings, ObjectId => tables.objects, SymbolId => tables.symbols,
    LabelsId => tables.labels, LocationId => tables.locations,
    RunId => meta.runs, SeriesId => meta.series, ColumnId => meta.columns
);

macro_rules! validate_by_fields {
    ($($item:ty => $($field:tt)+),*) => {$(
        impl Validate for $item {
            #[inline]
            fn is_valid(&self, profile: &Profile) -> bool {
                $(self.$field.is_valid(profile))&&+
            }
        }
    )*};
}

validate_by_fields!(Object => name path);
validate_by_fields!(Symbol => name);
validate_by_fields!(Label => column value);
validate_by_fields!(Location => object symbol labels);
validate_by_fields!(Thread => run comm);
validate_by_fields!((RunId, i32, StrId) => 0 2);

impl Validate for String {
    fn is_valid(&self, _: &Profile) -> bool {
        true
    }
}

impl Validate for Column {
    /// A column is checked by itself only where it declares a field of samples.
    fn is_valid(&self, _: &Profile) -> bool {
        !self.name.is_empty() && self.scope == Scope::Row
    }
}

impl<T: Validate> Validate for Vec<T> {
    fn is_valid(&self, profile: &Profile) -> bool {
        self.iter().all(|item| item.is_valid(profile))
    }
}

impl<T: Validate> Validate for Option<T> {
    fn is_valid(&self, profile: &Profile) -> bool {
        self.iter().all(|item| item.is_valid(profile))
    }
}

impl Validate for Branch {
    fn is_valid(&self, profile: &Profile) -> bool {
        let in_order =
            self.block.is_none_or(|block| block.first <= block.last && block.last < block.of);
        in_order && self.from.is_valid(profile) && self.to.is_valid(profile)
    }
}

impl Validate for Meta {
    /// A newer meta must still give a meaning to every id that was valid under the older.
    fn is_valid(&self, profile: &Profile) -> bool {
        let older = &profile.meta;
        let is_valid_series = |series: &Series| {
            (series.side as usize) < self.sides.len().max(1)
                && series
                    .group
                    .as_ref()
                    .is_none_or(|(leader, _)| leader.index() < self.series.len())
        };
        // A column may gain a type or a unit, but its values stay where they are stored.
        let is_kept =
            |(old, new): (&Column, &Column)| old.name == new.name && old.scope == new.scope;
        self.series.len() >= older.series.len()
            && self.sides.len() >= older.sides.len()
            && self.columns.len() >= older.columns.len()
            && older.columns.iter().zip(&self.columns).all(is_kept)
            && self.detail.time != Some(0)
            && self.series.iter().all(is_valid_series)
    }
}

impl Validate for (RunId, Run) {
    fn is_valid(&self, profile: &Profile) -> bool {
        let meta = &profile.meta;
        self.0.index() <= meta.runs.len() && (self.1.side as usize) < meta.sides.len().max(1)
    }
}

impl Validate for Measured {
    fn is_valid(&self, profile: &Profile) -> bool {
        let column = profile.meta.columns.get(self.column.index());
        column.is_some_and(|column| matches!(column.scope, Scope::Measure(_)))
    }
}

impl Validate for Key {
    fn is_valid(&self, profile: &Profile) -> bool {
        match self {
            Self::Column(column) | Self::Total(column) => column.is_valid(profile),
            _ => true,
        }
    }
}

impl Validate for Value {
    #[inline]
    fn is_valid(&self, profile: &Profile) -> bool {
        match self {
            Self::Missing | Self::Number(_) | Self::Flag(_) | Self::Address { .. } => true,
            Self::Text(name) | Self::Task { name, .. } => name.is_valid(profile),
            Self::Run(run) => run.is_valid(profile),
            Self::Symbol { object, name, .. } => object.is_valid(profile) && name.is_valid(profile),
        }
    }
}

impl Validate for Report {
    fn is_valid(&self, profile: &Profile) -> bool {
        let (query, layout) = (&self.query, &self.layout);
        let nests = match layout.nesting {
            Nesting::GroupBy(keys) => (1..query.keys.len()).contains(&(keys as usize)),
            Nesting::Flat | Nesting::Hierarchy => true,
        };
        let known = |field| match field {
            Field::Measure(column) => column.is_valid(profile),
            Field::Key(key) => key.is_valid(profile),
            _ => true,
        };
        nests
            && !query.keys.is_empty()
            && query.keys.is_valid(profile)
            && query.selections.iter().all(|selection| selection.key.is_valid(profile))
            && layout.order_by.iter().all(|order| known(order.field))
    }
}

impl Validate for Section {
    fn is_valid(&self, profile: &Profile) -> bool {
        let series = self.series.len();
        series > 0
            && self.series.is_valid(profile)
            && [self.totals.len(), self.selected.len()] == [series; 2]
            && fit(&self.comparisons, series)
    }
}

impl Validate for Entry {
    /// An entry is checked against the last section, because that is where it will be added.
    fn is_valid(&self, profile: &Profile) -> bool {
        let Some(report) = &profile.report else { return false };
        let Some(section) = report.sections.last() else { return false };
        let (keys, values) = (report.query.keys.len(), self.values.len());
        let nests = match report.layout.nesting {
            Nesting::Flat => values == keys,
            Nesting::GroupBy(leading) => values == keys || values == leading as usize,
            Nesting::Hierarchy => (1..=keys).contains(&values),
        };
        nests
            && self.costs.len() == section.series.len()
            && fit(&self.comparisons, self.costs.len())
            && self.values.is_valid(profile)
            && self.measures.is_valid(profile)
            && self.measures.iter().all(|measured| (measured.index as usize) < self.costs.len())
    }
}

/// There must be no comparisons, or one for each series after the baseline.
fn fit(comparisons: &[Comparison], series: usize) -> bool {
    comparisons.is_empty() || comparisons.len() + 1 == series
}
