//! What an event counts, however its name is spelled.
//!
//! perf calls one counter `cycles:P`, `cpu/cycles/P` or `cpu-cycles:ppp`, depending on its version
//! and on the command line. On a hybrid processor it also opens the counter once for each kind of
//! core, as `cpu_core/cycles/P` and `cpu_atom/cycles/P`. An [`Identity`] says which counter,
//! privilege levels and kind of core a series stands for.
//!
//! The identity comes from the event's name and from the `event` line of its run's header, which
//! gives the type and the configuration. Saved streams and the text of `perf script` have both too,
//! or at least the name.

mod header_line;
pub mod latency;
mod levels;
mod name;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::header_line::Configuration;
use self::header_line::HeaderLine;
pub use self::levels::Levels;
use self::name::Name;
use crate::model::{Id, Meta, Profile, SeriesId};
use crate::{Error, Result};

/// One way to identify what an event counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// The event's name, without its PMU, its modifiers and the terms that only affect sampling.
    Named(String),
    /// What the kernel was asked to count.
    Configured(Configuration),
}

/// What a series counts. Two series are one event if they share a counter and agree in the rest.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The named counter, and then the configured one if the header gives it.
    pub counters: Vec<Counter>,
    /// The privilege levels at which it counts.
    pub levels: Levels,
    /// The PMU of one kind of core, such as `cpu_atom`. `None` stands for all cores.
    pub core_kind: Option<String>,
    /// The unit of its periods, which `--weight` may have changed.
    pub unit: Option<String>,
    /// The event's name without the kind of core.
    pub(crate) name_on_all_cores: String,
}

/// The identity of each series of `profile`.
pub fn identities(profile: &Profile) -> Vec<Identity> {
    let lines = header_line::by_event(&profile.meta);
    let mut occurrences: FxHashMap<(u32, &str), usize> = FxHashMap::default();
    let mut identities = Vec::new();
    for (at, series) in profile.meta.series.iter().enumerate() {
        let key = (series.side, series.event.as_str());
        let earlier = *occurrences.entry(key).and_modify(|count| *count += 1).or_default();
        let line = lines.get(&key).and_then(|lines| lines.get(earlier));
        identities.push(identity(&series.event, line, profile.unit(SeriesId::at(at))));
    }
    // Arm names a PMU after its core even where all cores are alike. Intel does so only on hybrids.
    let kinds: FxHashSet<&str> = identities.iter().flat_map(|it| it.core_kind.as_deref()).collect();
    if kinds.len() == 1 && !kinds.iter().any(|kind| kind.starts_with(name::INTEL_HYBRID)) {
        identities.iter_mut().for_each(|identity| identity.core_kind = None);
    }
    identities
}

/// The series of the event that a user calls `name`, for all sides and kinds of core. The name may
/// leave out modifiers and the PMU, unless several events then fit it.
pub fn find(name: &str, meta: &Meta, identities: &[Identity]) -> Result<Vec<SeriesId>> {
    let counter = Counter::Named(Name::parse(name).counter);
    let is_bare = !name.contains([':', '/']);
    let tests: [&dyn Fn(usize) -> bool; 4] = [
        &|at| meta.series[at].event == name,
        &|at| identities[at].name_on_all_cores == name,
        &|at| is_bare && identities[at].counters.contains(&counter),
        &|at| {
            meta.series[at].event.split_once(':').is_some_and(|(_, tracepoint)| tracepoint == name)
        },
    ];
    let mut fitting =
        tests.iter().map(|fits| Vec::from_iter((0..identities.len()).filter(|&at| fits(at))));
    let found = fitting.find(|found| !found.is_empty()).unwrap_or_default();
    let places = FxHashSet::from_iter(
        found.iter().map(|&at| (meta.series[at].side, &identities[at].core_kind)),
    );
    if places.len() < found.len() {
        let events = Vec::from_iter(found.iter().map(|&at| meta.series[at].event.as_str()));
        return Err(Error::usage(format!(
            "`{name}` fits the events {}; name one in full",
            events.join(", ")
        )));
    }
    Ok(found.into_iter().map(SeriesId::at).collect())
}

fn identity(event: &str, line: Option<&HeaderLine>, unit: Option<&str>) -> Identity {
    let is_tracepoint = line.is_some_and(|line| line.is_tracepoint);
    let name = if is_tracepoint { Name::opaque(event) } else { Name::parse(event) };
    let configured = line.and_then(|line| line.configuration.clone()).map(Counter::Configured);
    Identity {
        counters: [Counter::Named(name.counter)].into_iter().chain(configured).collect(),
        levels: line.and_then(|line| line.levels?.common(name.levels)).unwrap_or(name.levels),
        core_kind: name.core_kind.or_else(|| Some(format!("type {}", line?.core_pmu?))),
        unit: unit.map(String::from),
        name_on_all_cores: name.on_all_cores,
    }
}

/// Gives a series another event name. A tracepoint's list of fields is then found under both names.
pub fn rename(profile: &mut Profile, series: SeriesId, name: &str) {
    let meta = &mut profile.meta;
    let old = std::mem::replace(&mut meta.series[series.index()].event, name.to_owned());
    if let Some(fields) = meta.tracepoints.get(&old) {
        meta.tracepoints.insert(name.to_owned(), fields.clone());
    }
}
