//! The series that hold an event's latency overhead.
//!
//! A sample that was taken while four threads ran accounts for a quarter as much elapsed time as
//! one that was taken while one thread ran. Its *latency* is thus its period divided by its
//! [parallelism](crate::keys::PARALLELISM). `perf-collapse --latency` adds a series of those costs
//! for each event, as `latency of cycles` for `cycles`, and a table shows the two side by side.

use crate::keys::find_column;
use crate::model::report::Field;
use crate::model::{Id, Meta, SeriesId};
use crate::preset::Preset;

/// Starts the name of such a series. The event's name follows.
pub const PREFIX: &str = "latency of ";

/// perf's names for the numbers of such a series.
const FIELDS: [(&str, Field); 2] =
    [("latency", Field::Overhead), ("latency_children", Field::Children)];

/// Whether `name` stands for one of those numbers, in a stream without a column of that name.
pub fn is_field(name: &str) -> bool {
    FIELDS.iter().any(|&(known, _)| known == name)
}

/// The number of the latency series that `name` stands for. A column of that name wins.
pub fn field(name: &str, meta: &Meta) -> Option<Field> {
    let &(_, field) = FIELDS.iter().find(|&&(known, _)| known == name)?;
    find_column(name, meta).is_none().then_some(field)
}

/// Whether the series holds the latency of another.
pub fn is_series(meta: &Meta, id: SeriesId) -> bool {
    meta.series[id.index()].event.starts_with(PREFIX)
}

/// The series whose latency the series `id` holds. If an event was recorded twice, its second
/// latency series belongs to its second series.
pub fn source(meta: &Meta, id: SeriesId) -> Option<SeriesId> {
    let own = &meta.series[id.index()];
    let source_event = own.event.strip_prefix(PREFIX)?;
    let named = |event| {
        let series = meta.series.iter().enumerate();
        series.filter(move |(_, it)| it.side == own.side && it.event == event).map(|(at, _)| at)
    };
    let repeat = named(own.event.as_str()).position(|at| at == id.index())?;
    named(source_event).nth(repeat).map(SeriesId::at)
}

/// Whether latency comes before overhead, and so orders the entries and weighs their call graphs.
pub fn leads(meta: &Meta) -> bool {
    Preset::LatencyFirst.is_set(meta) || Preset::LatencyAlone.is_set(meta)
}

/// The advice for a stream that has no such series.
pub const REMEDY: &str = "the entries have no latency; add --latency to perf-collapse";
