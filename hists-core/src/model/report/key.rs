//! Sort keys and their names.

use serde::{Deserialize, Serialize};

use crate::model::{BUILT_IN_PREFIX, ColumnId, Id, Meta, Scope};
use crate::{Error, Result};

/// A sort key. Rows belong to the same entry if they have the same value for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// The thread's name at the time.
    Comm,
    /// The *thread* id, as in perf, with the thread's last name.
    Pid,
    /// The same as [`Pid`](Self::Pid), under an accurate name.
    Tid,
    /// The process id, with its leader's last name.
    Tgid,
    /// The run's label.
    Run,
    /// The object's short name.
    Dso,
    /// The function, or the address where there is none.
    Symbol,
    /// The function and the offset within it.
    SymbolOffset,
    /// The processor.
    Cpu,
    /// The slice of time.
    Time,
    /// The frame that matches [`Query::parent`](super::Query::parent).
    Parent,
    /// The object of a branch's source.
    DsoFrom,
    /// The object of a branch's target.
    DsoTo,
    /// The function of a branch's source.
    SymbolFrom,
    /// The function of a branch's target.
    SymbolTo,
    /// Whether a branch was mispredicted.
    Mispredict,
    /// The cycles that led up to a branch.
    Cycles,
    /// Whether a branch aborted a transaction.
    Abort,
    /// Whether a branch was inside a transaction.
    InTx,
    /// A key column.
    Column(ColumnId),
    /// A numeric key column whose value is printed multiplied by the entry's samples, like perf's
    /// `weight`.
    Total(ColumnId),
}

/// The name and the heading of each built-in key. An abbreviation means the first name that it
/// fits, so the order follows perf's.
const BUILT_IN: [(&str, &str, Key); 19] = [
    ("pid", "    Pid:Command", Key::Pid),
    ("comm", "Command", Key::Comm),
    ("dso", "Shared Object", Key::Dso),
    ("symbol", "Symbol", Key::Symbol),
    ("parent", "Parent symbol", Key::Parent),
    ("cpu", "CPU", Key::Cpu),
    ("time", "Time", Key::Time),
    ("symoff", "Symbol Offset", Key::SymbolOffset),
    ("tid", "    Tid:Command", Key::Tid),
    ("tgid", "   Tgid:Command", Key::Tgid),
    ("run", "Run", Key::Run),
    ("dso_from", "Source Shared Object", Key::DsoFrom),
    ("dso_to", "Target Shared Object", Key::DsoTo),
    ("symbol_from", "Source Symbol", Key::SymbolFrom),
    ("symbol_to", "Target Symbol", Key::SymbolTo),
    ("mispredict", "Branch Mispredicted", Key::Mispredict),
    ("cycles", "Basic Block Cycles", Key::Cycles),
    ("abort", "Transaction abort", Key::Abort),
    ("in_tx", "Branch in transaction", Key::InTx),
];

/// The name of each [`Key::Total`], and the name of the column that it multiplies.
const TOTALS: [(&str, &str); 3] = [
    ("weight", "local_weight"),
    ("ins_lat", "local_ins_lat"),
    ("p_stage_cyc", "local_p_stage_cyc"),
];

/// Each alias, with the name of the key that it stands for.
const ALIASES: [(&str, &str); 4] = [
    ("host", "run"),
    ("symbol_iaddr", "symoff"),
    ("retire_lat", "p_stage_cyc"),
    ("local_retire_lat", "local_p_stage_cyc"),
];

/// The keys of perf that are not supported, with the nearest alternative.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("type typeoff typecln", "`symbol_daddr` names the variable that was accessed"),
    ("cgroup_id", "record with `perf record --all-cgroups`, and use `cgroup`"),
    ("overhead_guest_sys overhead_guest_us", "the key `symbol` marks a guest's samples with [g]"),
    ("ipc_lbr ipc_null", "perf-render -F +ipc shows IPC"),
    ("simd", "use perf report for it"),
];

/// The columns that `perf-collapse` makes when they are asked for.
const DERIVED: [&str; 3] = ["caller", "event", "symbol_size"];

/// The columns that `perf-ingest` writes only on demand, and how to get them.
const ON_DEMAND: [(&str, &str); 6] = [
    ("srcline srcfile", "add --srcline to perf-ingest"),
    ("func", "add --inline to perf-ingest"),
    (
        "local_weight weight local_ins_lat ins_lat local_p_stage_cyc p_stage_cyc",
        "record with `perf record -W` or `perf mem record`",
    ),
    (
        "mem tlb snoop locked blocked symbol_daddr dso_daddr dcacheline",
        "record with `perf record -d` or `perf mem record`",
    ),
    ("transaction", "record with `perf record --transaction`"),
    ("cgroup", "record with `perf record --all-cgroups`"),
];

/// The names that exports give to the parts of an entry other than keys. A built-in column with one
/// of these names keeps its `perf.` prefix, so that the two do not collide.
const ENTRY_FIELDS: &str = "type event side samples period children overhead about beside";

impl Key {
    /// The key that `name` stands for, in any case and perhaps abbreviated. A column's exact name
    /// wins over an abbreviation.
    pub fn parse(name: &str, meta: &Meta) -> Result<Self> {
        let known = Self::all(meta);
        let lower = name.to_lowercase();
        let starts = |known: &str| !name.is_empty() && known.to_lowercase().starts_with(&lower);
        let on_demand = |fits: &dyn Fn(&str) -> bool| {
            ON_DEMAND
                .iter()
                .find_map(|(names, how)| Some((names.split(' ').find(|n| fits(n))?, how)))
        };
        if let Some(&key) = known.iter().find(|key| key.name(meta) == name) {
            return Ok(key);
        }
        let column = meta.column_named(name).or_else(|| meta.built_in_column(name));
        if let Some(key) = column.map(Self::Column).filter(|key| known.contains(key)) {
            return Ok(key);
        }
        if column.is_some() {
            return Err(Error::usage(format!(
                "`{name}` is a measure, not a key; write its values as text to split rows by it"
            )));
        }
        let abbreviated = known.iter().find(|key| starts(key.name(meta)));
        if let (Some(&key), None) = (abbreviated, on_demand(&|known| known == lower)) {
            return Ok(key);
        }
        if let Some(key) =
            meta.find_column(name).map(Self::Column).filter(|key| known.contains(key))
        {
            return Ok(key);
        }
        if let Some((_, key)) = ALIASES.iter().find(|(alias, _)| *alias == lower) {
            return Self::parse(key, meta);
        }
        if let Some((_, nearest)) =
            UNSUPPORTED.iter().find(|(it, _)| it.split(' ').any(|it| it == name))
        {
            return Err(Error::usage(format!("perf's key `{name}` is not supported; {nearest}")));
        }
        if DERIVED.contains(&name) {
            return Err(Error::usage(format!(
                "the entries have no key `{name}`; add it to perf-collapse --sort"
            )));
        }
        if let Some((name, how)) = on_demand(&starts) {
            return Err(Error::usage(format!(
                "the stream has no data for the key `{name}`; {how}"
            )));
        }
        let underived = DERIVED.into_iter().filter(|name| meta.find_column(name).is_none());
        let names: Vec<&str> = known
            .iter()
            .filter(|key| !key.is_internal(meta))
            .map(|key| key.name(meta))
            .chain(underived)
            .collect();
        let nearest = names.iter().min_by_key(|known| strsim::damerau_levenshtein(known, &lower));
        let hint = nearest
            .filter(|nearest| strsim::damerau_levenshtein(nearest, &lower) <= 2)
            .map_or_else(String::new, |nearest| format!(" (did you mean `{nearest}`?)"));
        Err(Error::usage(format!("unknown key `{name}`{hint}; the keys are {}", names.join(", "))))
    }

    /// The built-in keys, and the keys of the columns in `meta`.
    pub fn all(meta: &Meta) -> Vec<Self> {
        let is_key = |id: &ColumnId| !matches!(meta.columns[id.index()].scope, Scope::Measure(_));
        let columns = (0..meta.columns.len()).map(ColumnId::at).filter(is_key);
        let totals = TOTALS.iter().filter_map(|(.., column)| meta.column_named(column));
        let built_in = BUILT_IN.iter().map(|&(.., key)| key);
        built_in
            .chain(columns.map(Self::Column))
            .chain(totals.filter(is_key).map(Self::Total))
            .collect()
    }

    /// The key's full name.
    pub fn name(self, meta: &Meta) -> &str {
        self.name_and_title(meta).0
    }

    /// The key's heading in a table.
    pub fn title(self, meta: &Meta) -> &str {
        self.name_and_title(meta).1
    }

    /// Whether it has a value only in [`Mode::Branches`](super::Mode::Branches).
    pub fn needs_branches(self) -> bool {
        matches!(self, Self::DsoFrom | Self::DsoTo | Self::SymbolFrom | Self::SymbolTo)
            || matches!(self, Self::Mispredict | Self::Cycles | Self::Abort | Self::InTx)
    }

    /// Whether it is a column that [only the stages use](crate::model::Column::is_internal).
    pub fn is_internal(self, meta: &Meta) -> bool {
        matches!(self, Self::Column(column) if meta.columns[column.index()].is_internal())
    }

    /// Whether each frame of a stack has a value of its own.
    pub fn is_of_location(self, meta: &Meta) -> bool {
        match self {
            Self::Dso | Self::Symbol | Self::SymbolOffset => true,
            Self::Column(column) => meta.columns[column.index()].scope == Scope::Location,
            _ => false,
        }
    }

    fn name_and_title(self, meta: &Meta) -> (&str, &str) {
        let (Self::Column(id) | Self::Total(id)) = self else {
            let found = BUILT_IN.iter().find(|(.., key)| *key == self);
            return found.map_or(("", ""), |&(name, title, _)| (name, title));
        };
        let column = &meta.columns[id.index()];
        let total = TOTALS.iter().find(|(.., of)| self == Self::Total(id) && *of == column.name);
        let is_free = |short: &&str| {
            !ENTRY_FIELDS.split(' ').any(|own| own == *short) && meta.column_named(short).is_none()
        };
        let short = column.name.strip_prefix(BUILT_IN_PREFIX).filter(is_free);
        total.map_or((short.unwrap_or(&column.name), &column.title), |&(name, _)| {
            (name, column.title.trim_start_matches("Local "))
        })
    }
}
