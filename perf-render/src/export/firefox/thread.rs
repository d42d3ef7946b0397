//! Builds the tables that the format has for each track, which it calls a thread. A table is an
//! object with a list for each of its columns, and refers to the rows of other tables by position.

use std::borrow::Cow;

use hists_core::durations::has_intervals;
use hists_core::index::Index;
use hists_core::keys::find_column;
use hists_core::model::*;
use hists_core::{Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::functions::{Category, FunctionId, Functions};
use super::tracks::{Part, Track, TrackSample};

pub const MILLISECOND: u64 = 1_000_000;
/// The type of a marker, which is the name of the struct [`Wait`].
pub const WAIT_MARKER: &str = "Wait";
/// The format's numbers for a resource that is a library, and for a marker that has a length.
const LIBRARY_RESOURCE: u32 = 1;
const INTERVAL_PHASE: u8 = 1;

/// The tables that grow with the samples are typed, as a [`Value`] would take ten times the memory.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadTables {
    samples: SampleTable,
    stack_table: StackTable,
    markers: MarkerTable,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleTable {
    length: usize,
    weight_type: &'static str,
    stack: Vec<u32>,
    time_deltas: Vec<f64>,
    weight: Vec<i32>,
    /// In microseconds.
    #[serde(rename = "threadCPUDelta")]
    busy: Vec<u64>,
}

#[derive(Default, Serialize)]
struct StackTable {
    length: usize,
    prefix: Vec<Option<u32>>,
    frame: Vec<u32>,
}

/// A marker for each time in which the thread did not run.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct MarkerTable {
    length: usize,
    name: Vec<StrId>,
    start_time: Vec<f64>,
    end_time: Vec<f64>,
    data: Vec<Wait>,
    category: Vec<u8>,
    phase: Vec<u8>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
struct Wait {
    cause: Cause,
    waker: StrId,
}

#[derive(Serialize)]
struct Cause {
    stack: u32,
}

pub struct ThreadBuilder<'a> {
    parts: &'a [Part],
    pub functions: Functions<'a>,
    /// How many tracks have been begun.
    tracks: u32,
    /// For each stack of each part: the last track that had it, and its position in that track.
    known_stacks: Vec<Vec<(u32, u32)>>,
    /// A buffer for the nodes of a stack that are new to the track, innermost first.
    new_nodes: Vec<StackId>,
    stacks: StackTable,
    /// Finds a stack by its prefix and its function. An index holds no zero, so stacks count from
    /// 1.
    stack_index: Index<2>,
    /// The track's functions. A frame has the position of its function.
    frames: Table<FunctionId, FunctionId>,
}

impl<'a> ThreadBuilder<'a> {
    pub fn new(parts: &'a [Part]) -> Self {
        let unknown = parts.iter().map(|part| vec![(0, 0); part.profile.tables.stacks.len()]);
        let (functions, known_stacks) = (Functions::new(parts), unknown.collect());
        let (tracks, new_nodes, stacks, stack_index, frames) = Default::default();
        Self { parts, functions, tracks, known_stacks, new_nodes, stacks, stack_index, frames }
    }

    pub fn build(&mut self, track: &Track) -> Result<ThreadTables> {
        self.tracks += 1;
        let mut strings = Strings::default();
        let (samples, markers) = self.samples(&track.samples, &mut strings)?;
        self.stack_index = Index::default();
        let mut rest = json!({
            "name": track.name,
            "tid": track.id,
            "isMainThread": track.is_main,
            "registerTime": milliseconds(track.samples[0].time),
            "unregisterTime": null,
            "processName": track.process.name,
            "pid": track.process.id,
            "processType": "default",
            "processStartupTime": milliseconds(track.process.start),
            "processShutdownTime": null,
            "pausedRanges": [],
            "showMarkersInTimeline": false,
            "nativeSymbols": table(0, json!({ "address": 0, "functionSize": 0, "libIndex": 0, "name": 0 })),
        });
        [rest["frameTable"], rest["funcTable"], rest["resourceTable"]] =
            self.take_functions(&mut strings);
        rest["stringArray"] = json!(strings.items());
        Ok(ThreadTables { samples, markers, stack_table: std::mem::take(&mut self.stacks), rest })
    }

    fn samples(
        &mut self,
        samples: &[TrackSample],
        strings: &mut Strings<'a>,
    ) -> Result<(SampleTable, MarkerTable)> {
        let (profile, first) = samples[0].row(self.parts);
        let is_interval = has_intervals(profile, first.series);
        let is_size = profile.unit(first.series) == Some("bytes");
        let is_clock = is_clock(profile, first.series);
        let weight_type = match (is_interval, is_size) {
            (true, _) => "tracing-ms",
            (false, true) => "bytes",
            (false, false) => "samples",
        };
        let mut table = SampleTable { length: samples.len(), weight_type, ..Default::default() };
        // The nanoseconds left over from rounding a weight to milliseconds go to the next sample.
        let (mut markers, mut last_time, mut remainder) = (MarkerTable::default(), 0, 0);
        for &sample in samples {
            let (profile, row) = sample.row(self.parts);
            let mut weight = if is_size { row.period } else { row.count };
            let mut stack = self.stack(sample.part as usize, row);
            let mut busy = if is_clock { row.period } else { 0 };
            if is_interval {
                let nanoseconds = row.period.saturating_add(remainder);
                (weight, remainder) = (nanoseconds / MILLISECOND, nanoseconds % MILLISECOND);
                if let Some([state, waker]) = state_and_waker(profile, row) {
                    let wait = Wait { cause: Cause { stack }, waker: strings.intern(waker.into()) };
                    markers.push(strings.intern(state.into()), sample.time, row.period, wait);
                    let state = self.functions.of_state(state);
                    (stack, busy) = (self.callee(Some(stack), state), 0);
                }
            }
            let too_large = |_| {
                Error::failed("a sample weighs more than this format can hold; use --format pprof")
            };
            table.weight.push(weight.try_into().map_err(too_large)?);
            table.stack.push(stack);
            table.time_deltas.push(milliseconds(sample.time - last_time));
            table.busy.push(busy / 1000);
            last_time = sample.time;
        }
        Ok((table, markers))
    }

    /// The position of a row's stack in the stack table.
    fn stack(&mut self, part: usize, row: &Row) -> u32 {
        let (nodes, mut outer) = (&self.parts[part].profile.tables.stacks, row.stack);
        while outer != StackId::EMPTY && self.known_stacks[part][outer.index()].0 != self.tracks {
            self.new_nodes.push(outer);
            outer = nodes[outer].caller;
        }
        let mut stack = (outer != StackId::EMPTY).then(|| self.known_stacks[part][outer.index()].1);
        while let Some(node) = self.new_nodes.pop() {
            let function = self.functions.at(part, nodes[node].location);
            let callee = self.callee(stack, function);
            (self.known_stacks[part][node.index()], stack) = ((self.tracks, callee), Some(callee));
        }
        stack.unwrap_or_else(|| {
            let function = self.functions.at(part, row.location);
            self.callee(None, function)
        })
    }

    /// Finds or adds the stack that has `function` inside `prefix`.
    #[inline]
    fn callee(&mut self, prefix: Option<u32>, function: FunctionId) -> u32 {
        let key = [prefix.map_or(0, |prefix| prefix + 1), function.0];
        let counted = self.stack_index.get_or_insert_with(key, || {
            self.stacks.prefix.push(prefix);
            self.stacks.frame.push(self.frames.intern(function).0);
            self.stacks.length += 1;
            self.stacks.length as u32
        });
        counted - 1
    }

    /// The tables of the track's frames, of their functions, and of those functions' libraries.
    fn take_functions(&mut self, strings: &mut Strings<'a>) -> [Value; 3] {
        let frames = std::mem::take(&mut self.frames);
        let functions = || frames.items().iter().map(|&id| &self.functions.list[id]);
        let mut used = Table::<ObjectId, ObjectId>::default();
        let mut resource = |library: Option<_>| library.map_or(-1, |it| used.intern(it).0.into());
        let resources: Vec<i64> = functions().map(|it| resource(it.library)).collect();
        let of_frames = json!({
            "func": Value::from_iter(0..frames.len()),
            "category": Value::from_iter(functions().map(|it| it.category as u32)),
            "subcategory": 0, "address": -1, "inlineDepth": 0, "innerWindowID": 0,
            "nativeSymbol": null, "line": null, "column": null,
        });
        let of_functions = json!({
            "name": Value::from_iter(functions().map(|it| strings.intern(it.name.clone()).0)),
            "resource": resources,
            "isJS": false, "relevantForJS": false,
            "fileName": null, "lineNumber": null, "columnNumber": null,
        });
        let name = |&library| strings.intern(self.functions.libraries[library].0.into()).0;
        let of_libraries = json!({
            "lib": Value::from_iter(used.items().iter().map(|library| library.0)),
            "name": Value::from_iter(used.items().iter().map(name)),
            "type": LIBRARY_RESOURCE, "host": null,
        });
        let length = frames.len();
        [table(length, of_frames), table(length, of_functions), table(used.len(), of_libraries)]
    }
}

type Strings<'a> = Table<StrId, Cow<'a, str>>;

/// Completes a table of `length` rows. A column that is not a list has that value in every row.
fn table(length: usize, mut columns: Value) -> Value {
    let all = columns.as_object_mut().into_iter().flat_map(|columns| columns.values_mut());
    all.filter(|it| !it.is_array()).for_each(|it| *it = vec![it.take(); length].into());
    columns["length"] = length.into();
    columns
}

impl MarkerTable {
    fn push(&mut self, name: StrId, start: u64, length: u64, wait: Wait) {
        self.length += 1;
        self.name.push(name);
        self.start_time.push(milliseconds(start));
        self.end_time.push(milliseconds(start.saturating_add(length)));
        self.data.push(wait);
        self.category.push(Category::Waiting as u8);
        self.phase.push(INTERVAL_PHASE);
    }
}

/// `None` if the row is of a time in which its thread ran.
fn state_and_waker<'a>(profile: &'a Profile, row: &Row) -> Option<[&'a str; 2]> {
    let tables = &profile.tables;
    let label =
        |name| Some(&*tables.strings[tables.label(row.labels, find_column(name, &profile.meta)?)?]);
    Some([label("state").filter(|&state| state != "running")?, label("waker").unwrap_or_default()])
}

pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / MILLISECOND as f64
}

/// Whether a series' periods are nanoseconds, and so show how busy a thread was.
fn is_clock(profile: &Profile, series: SeriesId) -> bool {
    has_intervals(profile, series) || profile.meta.series[series.index()].is_clock()
}
