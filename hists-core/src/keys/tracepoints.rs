//! Resolves perf's ways of naming tracepoint fields to the stream's names, which are `EVENT.FIELD`.

use super::table::{TRACE, TRACE_FIELDS};
use crate::model::Meta;
use crate::{Error, Result};

/// A wider table is useless, and costly because every entry has a value for every column.
const MAX_COLUMNS: usize = 200;
/// An error message lists at most this many events.
const LISTED_EVENTS: usize = 8;

#[derive(Clone, Copy)]
struct Tracepoint<'a> {
    /// Such as `sched:sched_switch`.
    event: &'a str,
    /// Such as `sched_switch.prev_comm` and `sched_switch.prev_pid`.
    fields: &'a [String],
}

impl<'a> Tracepoint<'a> {
    fn of_event(event: &'a str, meta: &'a Meta) -> Option<Self> {
        Some(Self { event, fields: meta.tracepoints.get(event)? })
    }

    fn all(meta: &'a Meta) -> impl Iterator<Item = Self> {
        meta.tracepoints.iter().map(|(event, fields)| Self { event, fields })
    }

    /// The tracepoints that `part` may mean: `%1` for the first event, a name, or part of a name.
    fn named(part: &str, meta: &'a Meta) -> Vec<Self> {
        if let Some(Ok(number)) = part.strip_prefix('%').map(str::parse::<usize>) {
            let series = number.checked_sub(1).and_then(|index| meta.series.get(index));
            return Vec::from_iter(series.and_then(|it| Self::of_event(&it.event, meta)));
        }
        let is_exact = |it: &Self| it.event == part || it.event.split(':').nth(1) == Some(part);
        match Vec::from_iter(Self::all(meta).filter(is_exact)) {
            exact if !exact.is_empty() => exact,
            _ => Self::all(meta).filter(|it| it.event.contains(part)).collect(),
        }
    }

    /// Each field's full name, split at its dot.
    fn fields(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.fields.iter().filter_map(|name| name.rsplit_once('.'))
    }

    fn has(self, field: &str) -> bool {
        let field = field.split(['/', '[']).next().unwrap_or(field);
        field.starts_with("common_") || self.fields().any(|(_, own)| own == field)
    }
}

/// Whether every event is a tracepoint.
pub fn are_all_events(meta: &Meta) -> bool {
    let events = meta.series.iter().map(|series| series.event.as_str());
    let mut events = events.filter(|event| !event.starts_with("dummy"));
    events.all(|event| Tracepoint::of_event(event, meta).is_some())
}

/// Replaces `trace_fields`, `*` and `EVENT.*` in `names` with the fields that they stand for.
pub fn expand_all<'a>(names: impl Iterator<Item = &'a str>, meta: &Meta) -> Result<Vec<String>> {
    Ok(names.map(|name| expand(name, meta)).collect::<Result<Vec<_>>>()?.concat())
}

fn expand(name: &str, meta: &Meta) -> Result<Vec<String>> {
    let tracepoints = match name.strip_suffix(".*") {
        _ if meta.column_named(name).is_some() => Vec::new(),
        Some(event) => Tracepoint::named(event, meta),
        None if name == "*" || TRACE_FIELDS.is_named(name) => Tracepoint::all(meta).collect(),
        None => Vec::new(),
    };
    let fields = tracepoints.iter().flat_map(|tracepoint| tracepoint.fields);
    match Vec::from_iter(fields.cloned()) {
        names if names.is_empty() => Ok(vec![name.to_owned()]),
        names if names.len() <= MAX_COLUMNS => Ok(names),
        names => Err(Error::usage(format!(
            "`{name}` stands for {} fields, and the limit is {MAX_COLUMNS}; \
             ask for those of one event, as EVENT.*",
            names.len()
        ))),
    }
}

/// The stream's name for a field whose event the user wrote differently, if only one event matches.
pub(super) fn full_name(name: &str, meta: &Meta) -> Option<String> {
    let (event, field) = name.rsplit_once('.')?;
    let [tracepoint] = Tracepoint::named(event, meta)[..] else { return None };
    Some(format!("{}.{field}", tracepoint.fields().next()?.0))
}

/// Improves the error `unknown`, for a missing column `name`, with what is known of the
/// tracepoints.
pub(super) fn explain(name: &str, unknown: Error, meta: &Meta) -> Error {
    let (event, field) = name.rsplit_once('.').unwrap_or(("", name));
    let (all, meant) = (Vec::from_iter(Tracepoint::all(meta)), Tracepoint::named(event, meta));
    let is_theirs = [TRACE.name, TRACE_FIELDS.name].contains(&name);
    let text = match &meant[..] {
        _ if all.is_empty() && is_theirs => {
            format!("the key `{name}` needs tracepoints; record with `perf record -e SYSTEM:EVENT`")
        }
        _ if all.is_empty() => return unknown,
        [] => format!("no event is called `{event}`; the tracepoints are {}", events(&all)),
        [_, _, ..] if !event.is_empty() => format!("`{event}` may mean {}", events(&meant)),
        _ if name == TRACE.name || meant.iter().any(|tracepoint| tracepoint.has(field)) => format!(
            "the stream has no values for `{name}`; name it in perf-ingest --columns, \
             and in --keep of any earlier perf-collapse"
        ),
        _ if event.is_empty() => format!("{unknown}; {}", fields(&meant)),
        _ => format!("unknown field `{field}`; {}", fields(&meant)),
    };
    Error::usage(text)
}

fn events(tracepoints: &[Tracepoint]) -> String {
    listed(tracepoints, ", ", |tracepoint| tracepoint.event.to_owned())
}

fn fields(tracepoints: &[Tracepoint]) -> String {
    listed(tracepoints, "; ", |tracepoint| {
        let names = Vec::from_iter(tracepoint.fields().map(|(_, field)| field));
        format!("the fields of {} are {}", tracepoint.event, names.join(", "))
    })
}

fn listed(tracepoints: &[Tracepoint], separator: &str, text: fn(&Tracepoint) -> String) -> String {
    let more = tracepoints.len().saturating_sub(LISTED_EVENTS);
    let more = (more > 0).then(|| format!("and there are {more} more events"));
    Vec::from_iter(tracepoints.iter().take(LISTED_EVENTS).map(text).chain(more)).join(separator)
}
