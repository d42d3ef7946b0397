//! `--c2c`: memory accesses by cache line and offset, where the cost is the loads that found their
//! line modified in another core's cache (HITM).
//!
//! Rows keep their threads and stacks. All rows of one offset get the same labels, which summarise
//! the threads and the code that access it, so each offset becomes one entry.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hists_core::engine::Merger;
use hists_core::model::*;
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use super::fields::{FieldColumns, LineFields};
use super::labels::{Labeller, source_line};
use super::sharing::{Accesses, BOTH, FALSE_SHARING, Sharing};

pub const KEYS: &str = "dcacheline,perf.process,perf.sharing,perf.between,perf.offset,\
                        perf.variable,perf.field,perf.threads,perf.cpus,perf.loaded_in,perf.stored_in";
pub const ADDRESS_FIELD: &str = "perf.daddr";
pub const ACCESS_FIELD: &str = "perf.access";
/// The sample fields that this view reads.
pub const FIELDS: [&str; 4] = [ADDRESS_FIELD, ACCESS_FIELD, "perf.phys_daddr", "symbol_daddr"];

const HEADINGS: [(&str, &str); 9] = [
    ("dcacheline", "Data Cacheline"),
    ("perf.process", "Process"),
    ("perf.sharing", "Sharing"),
    ("perf.offset", "Offset"),
    ("perf.variable", "Variable"),
    ("perf.threads", "Threads"),
    ("perf.cpus", "CPUs"),
    ("perf.loaded_in", "Loaded in"),
    ("perf.stored_in", "Stored in"),
];
/// The columns that exist only if some field is known: what contends in a line, and what is at an
/// offset.
const FIELD_HEADINGS: [(&str, &str); 2] = [("perf.between", "Between"), ("perf.field", "Field")];
/// The positions of the numeric columns among the [`HEADINGS`].
const LINE: usize = 0;
const OFFSET: usize = 3;
pub const LINE_BYTES: u64 = 64;
/// How many threads or code locations are named for an offset, busiest first.
const LISTED: usize = 3;

/// A run and a process in it. Kernel addresses belong to no process.
type AddressSpace = (Option<RunId>, Option<i32>);

/// A row that records a load or a store.
struct Access {
    space: AddressSpace,
    address: u64,
    /// Zero if it was not recorded.
    physical: u64,
    /// The label of `symbol_daddr`, if it names a variable.
    variable: Option<StrId>,
    counts: Accesses,
    row: Row,
}

/// Replaces the rows, and returns warnings. With `show_all`, lines without a HITM load are kept.
pub fn apply(profile: &mut Profile, show_all: bool) -> Result<Vec<String>> {
    let by_peers = !has_access(profile, "hitm") && has_access(profile, "peer");
    let mut accesses = accesses(profile, by_peers)?;
    join_shared_memory(&mut accesses);
    let line_of = |access: &Access| (access.space, access.address / LINE_BYTES);
    accesses.sort_by_key(|access| (access.space, access.address));

    let labeller = Labeller::new(HEADINGS, &mut profile.meta);
    profile.set_numeric(labeller.columns[LINE]);
    profile.set_numeric(labeller.columns[OFFSET]);
    let measures = Accesses::HEADINGS.map(|(name, title)| {
        profile.meta.declare(Column::new(name, title, Scope::Measure(Merge::Sum)))
    });
    let field_columns = FieldColumns::of(profile);
    let field_labeller = field_columns.map(|_| Labeller::new(FIELD_HEADINGS, &mut profile.meta));
    let series = one_series(&accesses, &mut profile.meta);
    let mut merger = Merger::default();
    for line in accesses.chunk_by(|a, b| line_of(a) == line_of(b)) {
        if !show_all && line.iter().all(|access| access.counts.hitm == 0) {
            continue;
        }
        let mut sharing = Sharing::default();
        for Access { address, counts, row, .. } in line {
            sharing.add(address % LINE_BYTES, profile.tables.threads[row.thread].tid, *counts);
        }
        let first_byte = line[0].address / LINE_BYTES * LINE_BYTES;
        let start = format!("{first_byte:#x}");
        let (process, verdict) = (process(line, &profile.tables), sharing.verdict());
        let (between, fields) = field_columns
            .map(|it| name_fields(line, verdict, it, &profile.tables))
            .unwrap_or_default();
        for at_offset in line.chunk_by(|a, b| a.address == b.address) {
            let [offset, variable, threads, cpus, loaders, storers] = describe(at_offset, profile);
            let texts = [
                &*start, &process, verdict, &offset, &variable, &threads, &cpus, &loaders, &storers,
            ];
            let numbers =
                [(LINE, first_byte.into()), (OFFSET, (at_offset[0].address - first_byte).into())];
            let mut labels = labeller.labels(texts, &numbers, &mut profile.tables);
            if let Some(labeller) = &field_labeller {
                let field =
                    fields.get(&(at_offset[0].address - first_byte)).map_or("", String::as_str);
                labels.extend(labeller.labels([&between, field], &[], &mut profile.tables));
                labels.sort_unstable();
            }
            // No other offset has these labels, so there is no need to look for an equal list.
            let labels = profile.tables.labels.push(labels);
            for Access { counts, row, .. } in at_offset {
                let amounts = counts.amounts();
                let measured =
                    |at| Measured { index: 0, column: measures[at], amount: amounts[at] };
                let row = Row { series, labels, period: counts.hitm, ..*row };
                merger.add(&row, &std::array::from_fn::<_, 4, _>(measured), &profile.meta)?;
            }
        }
    }
    profile.rows = merger.finish();
    let is_contended = accesses.iter().any(|access| access.counts.hitm > 0);
    let idle = "no load found its line modified in another core's cache; \
                --show-all lists the lines all the same";
    let peers = "the recording does not tell whether lines were modified, so HITM counts every \
                 load from another core's cache; a line that nobody stores to is harmless";
    let warnings = [(!is_contended && !show_all, idle), (by_peers, peers)];
    Ok(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect())
}

/// What contends in a `line` with this `verdict`, and the field at each of its offsets.
fn name_fields(
    line: &[Access],
    verdict: &str,
    columns: FieldColumns,
    tables: &Tables,
) -> (String, BTreeMap<u64, String>) {
    let mut fields = LineFields::default();
    for Access { address, counts, row, .. } in line {
        fields.add(address % LINE_BYTES, row, *counts, columns, tables);
    }
    (fields.contention([FALSE_SHARING, BOTH].contains(&verdict)), fields.names())
}

/// Whether any row's `access` is `kind` or `remote_` followed by `kind`.
fn has_access(Profile { meta, tables, rows, .. }: &Profile, kind: &str) -> bool {
    let column = meta.column_named(ACCESS_FIELD);
    let mut labels = rows.rows.iter().filter_map(|row| tables.label(row.labels, column?));
    labels.any(|label| tables.strings[label].ends_with(kind))
}

fn accesses(profile: &Profile, by_peers: bool) -> Result<Vec<Access>> {
    let (tables, [address, access, physical, symbol]) =
        (&profile.tables, FIELDS.map(|name| profile.meta.column_named(name)));
    let text = |row: &Row, column: Option<ColumnId>| {
        Some(tables.strings[tables.label(row.labels, column?)?].as_str())
    };
    let number =
        |row: &Row, column: Option<ColumnId>| tables.label_number(row.labels, column?)?.to_u64();
    // With Arm SPE, one access is a sample of several events. The event `memory` has each access
    // exactly once, so only its rows are used.
    let is_of_memory = Vec::from_iter(profile.meta.series.iter().map(|it| it.event == "memory"));
    let is_of_spe = is_of_memory.contains(&true);
    let rows =
        profile.rows.rows.iter().filter(|row| !is_of_spe || is_of_memory[row.series.index()]);
    let rows = rows.filter_map(|row| {
        let (thread, address) = (&tables.threads[row.thread], number(row, address)?);
        Some(Access {
            space: (thread.run, (address >> 63 == 0).then_some(thread.pid)),
            address: Some(address).filter(|&address| address != 0)?,
            physical: number(row, physical).unwrap_or(0),
            variable: symbol
                .and_then(|column| tables.label(row.labels, column))
                .filter(|&label| tables.strings[label].contains('+')),
            counts: Accesses::of(text(row, access)?, row.count, by_peers)?,
            row: *row,
        })
    });
    Some(rows.collect::<Vec<_>>()).filter(|rows| !rows.is_empty()).ok_or_else(|| {
        Error::usage(
            "--c2c needs the addresses of loads and stores; record with `perf c2c record` or \
             `perf mem record`, and give perf-ingest --columns daddr,access,phys_daddr,symbol_daddr",
        )
    })
}

/// Processes share a line if it has the same virtual and physical address in both. The physical
/// address alone would also join processes that owned a page one after another.
fn join_shared_memory(accesses: &mut [Access]) {
    let (mut first_at, mut joined) = (FxHashMap::default(), FxHashMap::default());
    for Access { space, address, physical, .. } in accesses.iter().filter(|it| it.physical != 0) {
        let line = address / LINE_BYTES;
        let first = *first_at.entry((space.0, line, physical / LINE_BYTES)).or_insert(*space);
        let first = joined.get(&(first, line)).copied().unwrap_or(first);
        joined.entry((*space, line)).or_insert(first);
    }
    for Access { space, address, .. } in accesses {
        *space = joined.get(&(*space, *address / LINE_BYTES)).copied().unwrap_or(*space);
    }
}

/// Joins the series, because loads and stores are separate events but belong in one table.
fn one_series(accesses: &[Access], meta: &mut Meta) -> SeriesId {
    let used: BTreeSet<_> = accesses.iter().map(|access| access.row.series.index()).collect();
    let used: Vec<_> = used.into_iter().map(|index| &meta.series[index]).collect();
    let event = Vec::from_iter(used.iter().map(|series| &*series.event)).join(", ");
    let call_stacks = used.iter().any(|series| series.call_stacks);
    let unit = used.iter().find(|series| series.event == event).and_then(|it| it.unit.clone());
    meta.series = vec![Series { event, call_stacks, unit, ..Series::default() }];
    SeriesId::at(0)
}

fn process(line: &[Access], tables: &Tables) -> String {
    if line[0].space.1.is_none() {
        return "[kernel]".to_owned();
    }
    busiest(line.iter().map(|access| {
        let Thread { run, pid, comm, .. } = tables.threads[access.row.thread];
        let name = run.and_then(|run| tables.last_names.get(&(run, pid))).unwrap_or(&comm);
        (format!("{pid}:{}", tables.strings[*name]), access.row.count)
    }))
}

/// The labels of one offset, in the order of [`HEADINGS`] from `perf.offset` on.
fn describe(accesses: &[Access], profile: &Profile) -> [String; 6] {
    let (tables, first) = (&profile.tables, &accesses[0]);
    let variable = first.variable.and_then(|label| Some(tables.strings[label].split_once("] ")?.1));
    let threads = accesses.iter().map(|Access { row, .. }| {
        let Thread { tid, comm, .. } = tables.threads[row.thread];
        (format!("{tid}:{}", tables.strings[comm]), row.count)
    });
    let places = |count: fn(&Accesses) -> u64| {
        let chosen = accesses.iter().filter(|access| count(&access.counts) > 0);
        busiest(chosen.map(|Access { row, .. }| {
            let function = tables.frame_name(row.location);
            match source_line(profile, row.location) {
                Some(line) => (format!("{function} {line}"), row.count),
                None => (function.into_owned(), row.count),
            }
        }))
    };
    [
        format!("{:#x}", first.address % LINE_BYTES),
        variable.unwrap_or_default().to_owned(),
        busiest(threads),
        ranges(accesses.iter().map(|access| access.row.cpu).filter(|&cpu| cpu >= 0).collect()),
        places(|counts| counts.loads),
        places(|counts| counts.stores),
    ]
}

fn busiest(mut samples: impl Iterator<Item = (String, u64)>) -> String {
    let Some(first) = samples.next() else { return String::new() };
    // Where accesses are spread over many lines, most have one sample, and need no counting.
    let Some(second) = samples.next() else { return first.0 };
    let (samples, mut counts) =
        ([first, second].into_iter().chain(samples), BTreeMap::<String, u128>::new());
    samples.for_each(|(name, count)| *counts.entry(name).or_default() += u128::from(count));
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let more = counts.len().saturating_sub(LISTED);
    let names = counts.into_iter().take(LISTED).map(|(name, _)| name);
    Vec::from_iter(names.chain((more > 0).then(|| format!("{more} more")))).join(", ")
}

/// Formats processor numbers as a list of ranges, such as `0,2-3`.
fn ranges(cpus: BTreeSet<i32>) -> String {
    let cpus = Vec::from_iter(cpus);
    let ranges = cpus.chunk_by(|a, b| b - a == 1).map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    });
    Vec::from_iter(ranges).join(",")
}
