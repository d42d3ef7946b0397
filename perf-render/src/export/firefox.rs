//! The Firefox Profiler's processed format: a track for each thread and event, with every sample at
//! its time. A wait becomes both a marker and a sample whose weight is its length.

use std::sync::Arc;

use fxprof_processed_profile as fx;
use hists_core::durations::has_intervals;
use hists_core::engine::JoinedSeries;
use hists_core::keys::find_column;
use hists_core::model::*;
use hists_core::stream::{Batch, Ending};
use hists_core::ui::Ui;
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use crate::export::sample_writer::SampleWriter;
use crate::output::Output;

const MILLISECOND: u64 = 1_000_000;

/// The file is one document, so all runs and ticks are held until the last.
#[derive(Default)]
pub struct Firefox {
    rows: Rows,
    parts: Vec<Profile>,
    /// For each part, the number of runs that ended before it.
    runs: Vec<usize>,
    ended: usize,
    ui: Ui,
}

impl Firefox {
    pub fn new(ui: Ui) -> Self {
        Self { ui, ..Self::default() }
    }
}

impl SampleWriter for Firefox {
    fn rows(&mut self, _: &mut Output, _: &Profile, batch: &Batch) -> Result<()> {
        self.rows.rows.extend_from_slice(&batch.rows.rows);
        Ok(())
    }

    fn end_part(&mut self, _: &mut Output, profile: Profile, ending: Ending) -> Result<()> {
        let mut rows = std::mem::take(&mut self.rows);
        rows.rows.sort_by_key(|row| row.time);
        if profile.meta.detail.time.is_none() && ending == Ending::End {
            self.ui.warn(
                "the samples' times were merged away, so there is no timeline; save with --keep time",
            );
        }
        // A tick of a later stage replaces the one before it.
        if profile.meta.stage == Stage::Raw || ending == Ending::End {
            let mut part = Profile { rows, report: None, ..profile };
            if let Some(joined) = JoinedSeries::of(&part) {
                joined.apply(&mut part)?;
            }
            self.parts.push(part);
            self.runs.push(self.ended);
        }
        self.ended += usize::from(ending == Ending::End);
        Ok(())
    }

    fn close(self: Box<Self>, out: &mut Output) -> Result<()> {
        let mut builder = Builder::new(&self.parts);
        for (part, run) in self.parts.into_iter().zip(self.runs) {
            builder.add(&part, run)?;
        }
        Ok(serde_json::to_writer(std::io::BufWriter::new(out), &builder.document)
            .map_err(std::io::Error::from)?)
    }
}

/// Identifies a run by the index of its profile in the stream, and its id within that profile.
type RunKey = (usize, Option<RunId>);

struct Track {
    thread: fx::ThreadHandle,
    /// The nanoseconds left over from rounding weights to milliseconds, carried to the next sample.
    remainder: u64,
}

struct Builder {
    document: fx::Profile,
    user: fx::CategoryHandle,
    kernel: fx::CategoryHandle,
    generated: fx::CategoryHandle,
    waiting: fx::CategoryHandle,
    /// The time of each run's first sample. Runs have clocks of their own, and all start at zero.
    starts: FxHashMap<RunKey, u64>,
    processes: FxHashMap<(RunKey, i32), fx::ProcessHandle>,
    /// Indexed by process, thread id and event. A thread without an id is identified by its name.
    tracks: FxHashMap<(fx::ProcessHandle, i32, String), Track>,
}

/// The Firefox handles for one profile's locations and stacks.
struct Handles {
    frames: Vec<fx::FrameInfo>,
    stacks: FxHashMap<(fx::ThreadHandle, StackId), fx::StackHandle>,
}

impl Builder {
    fn new(parts: &[Profile]) -> Self {
        let runs = || parts.iter().flat_map(|part| &part.meta.runs);
        let length = |run: &Run| run.span.map_or(0, |(first, last)| last.saturating_sub(first));
        let start = runs().find_map(|run| Some(run.written?.saturating_sub(length(run))));
        let start = fx::ReferenceTimestamp::from_millis_since_unix_epoch(
            (start.unwrap_or(0) / MILLISECOND) as f64,
        );
        let product = runs().map(|run| run.label.as_str()).find(|label| !label.is_empty());
        let interval = fx::SamplingInterval::from_nanos(
            parts.iter().find_map(usual_interval).unwrap_or(MILLISECOND),
        );
        let mut document = fx::Profile::new(product.unwrap_or("perf"), start, interval);
        // Otherwise the Firefox Profiler would ask a symbol server for the names.
        document.set_symbolicated(true);
        Self {
            user: document.add_category("User", fx::CategoryColor::Yellow),
            kernel: document.add_category("Kernel", fx::CategoryColor::Orange),
            generated: document.add_category("JIT", fx::CategoryColor::Green),
            waiting: document.add_category("Waiting", fx::CategoryColor::LightBlue),
            document,
            starts: FxHashMap::default(),
            processes: FxHashMap::default(),
            tracks: FxHashMap::default(),
        }
    }

    fn add(&mut self, profile: &Profile, run: usize) -> Result<()> {
        let mut handles =
            Handles { frames: self.frames(&profile.tables), stacks: FxHashMap::default() };
        let mut keys = FxHashMap::default();
        for row in &profile.rows.rows {
            let run = (run, profile.tables.threads[row.thread].run);
            let time = row.time.saturating_sub(*self.starts.entry(run).or_insert(row.time));
            let key = keys
                .entry((row.thread, row.series))
                .or_insert_with(|| self.track(profile, row, run, time));
            let Track { thread, remainder } = self.tracks.get_mut(key).expect("it was just added");
            let (thread, mut weight) = (*thread, row.count);
            let is_interval = has_intervals(profile, row.series);
            if is_interval {
                let nanoseconds = row.period.saturating_add(*remainder);
                (weight, *remainder) = (nanoseconds / MILLISECOND, nanoseconds % MILLISECOND);
            } else if profile.unit(row.series) == Some("bytes") {
                weight = row.period;
            }
            let mut stack = self.stack(thread, &profile.tables, row, &mut handles);
            let wait =
                Wait::of(profile, row, &mut self.document, self.waiting).filter(|_| is_interval);
            let busy = if wait.is_none() && is_clock(profile, row.series) { row.period } else { 0 };
            if let Some(wait) = wait {
                let (frame, category_pair) = (fx::Frame::Label(wait.state), self.waiting.into());
                let frame = self.document.intern_frame(
                    thread,
                    fx::FrameInfo { frame, category_pair, flags: fx::FrameFlags::empty() },
                );
                let timing = fx::MarkerTiming::Interval(
                    timestamp(time),
                    timestamp(time.saturating_add(row.period)),
                );
                let marker = self.document.add_marker(thread, timing, wait);
                self.document.set_marker_stack(thread, marker, Some(stack));
                stack = self.document.intern_stack(thread, Some(stack), frame);
            }
            let too_large = |_| {
                Error::failed("a sample weighs more than this format can hold; use --format pprof")
            };
            let weight = i32::try_from(weight).map_err(too_large)?;
            self.document.add_sample(
                thread,
                timestamp(time),
                Some(stack),
                fx::CpuDelta::from_nanos(busy),
                weight,
            );
        }
        Ok(())
    }

    /// Returns the key of a row's track, and adds the track if it is new.
    fn track(
        &mut self,
        profile: &Profile,
        row: &Row,
        run: RunKey,
        time: u64,
    ) -> (fx::ProcessHandle, i32, String) {
        let (meta, tables, document) = (&profile.meta, &profile.tables, &mut self.document);
        let Thread { pid, tid, comm, .. } = tables.threads[row.thread];
        let last_name =
            |id| tables.last_names.get(&(run.1.unwrap_or_default(), id)).copied().unwrap_or(comm);
        let process = *self.processes.entry((run, pid)).or_insert_with(|| {
            document.add_process(
                &tables.strings[last_name(pid)],
                pid.max(0).cast_unsigned(),
                timestamp(time),
            )
        });
        let (event, name) =
            (&meta.series[row.series.index()].event, &tables.strings[last_name(tid)]);
        let key = (process, tid, if tid < 0 { format!("{event} {name}") } else { event.clone() });
        self.tracks.entry(key.clone()).or_insert_with(|| {
            // The profiler names a main thread after its process, which would hide the event.
            let is_only_event = meta.series.len() == 1;
            let is_main = is_only_event && pid == tid && tid >= 0;
            let thread =
                document.add_thread(process, tid.max(0).cast_unsigned(), timestamp(time), is_main);
            document.set_thread_name(
                thread,
                &if is_only_event { name.clone() } else { format!("{name} ({event})") },
            );
            if has_intervals(profile, row.series) {
                document.set_thread_samples_weight_type(thread, fx::WeightType::TracingMs);
            } else if profile.unit(row.series) == Some("bytes") {
                document.set_thread_samples_weight_type(thread, fx::WeightType::Bytes);
            }
            Track { thread, remainder: 0 }
        });
        key
    }

    /// The frame of each location. The format links a function to a library only through an address
    /// in a symbol table, so each object gets a table of its functions at addresses 0, 1, 2 and so
    /// on.
    fn frames(&mut self, tables: &Tables) -> Vec<fx::FrameInfo> {
        let mut functions: Vec<Table<SymbolId, String>> =
            vec![Table::default(); tables.objects.len()];
        let addresses: Vec<_> = tables
            .locations
            .iter()
            .map(|(id, location)| {
                functions[location.object.index()].intern_ref(&*tables.frame_name(id)).0
            })
            .collect();
        let libraries: Vec<_> = tables
            .objects
            .iter()
            .zip(functions)
            .map(|((id, object), names)| {
                let symbol = |(name, address)| fx::Symbol { address, size: Some(1), name };
                let symbols = fx::SymbolTable::new(
                    Vec::from(names).into_iter().zip(0..).map(symbol).collect(),
                );
                let (name, path) =
                    (tables.object_name(id).to_owned(), tables.strings[object.path].clone());
                self.document.add_lib(fx::LibraryInfo {
                    debug_name: name.clone(),
                    debug_path: path.clone(),
                    name,
                    path,
                    // With a real id, the profiler would fetch the code at the made-up addresses.
                    debug_id: fx::debugid::DebugId::nil(),
                    code_id: None,
                    arch: None,
                    symbol_table: Some(Arc::new(symbols)),
                })
            })
            .collect();
        let frame = |(location, address): (&Location, u32)| {
            let category = match (location.level, tables.objects[location.object].kind) {
                (Level::User, ObjectKind::Jit) => self.generated,
                (Level::User, _) => self.user,
                _ => self.kernel,
            };
            let frame = fx::Frame::RelativeAddressFromInstructionPointer(
                libraries[location.object.index()],
                address,
            );
            fx::FrameInfo { frame, category_pair: category.into(), flags: fx::FrameFlags::empty() }
        };
        tables.locations.items().iter().zip(addresses).map(frame).collect()
    }

    fn stack(
        &mut self,
        thread: fx::ThreadHandle,
        tables: &Tables,
        row: &Row,
        handles: &mut Handles,
    ) -> fx::StackHandle {
        let (mut new, mut stack) = (Vec::new(), row.stack);
        while stack != StackId::EMPTY && !handles.stacks.contains_key(&(thread, stack)) {
            new.push(stack);
            stack = tables.stacks[stack].caller;
        }
        let mut push = |caller, location: LocationId| {
            let frame =
                self.document.intern_frame(thread, handles.frames[location.index()].clone());
            self.document.intern_stack(thread, caller, frame)
        };
        let mut handle = handles.stacks.get(&(thread, stack)).copied();
        for stack in new.into_iter().rev() {
            handle = Some(push(handle, tables.stacks[stack].location));
            handles.stacks.extend(handle.map(|handle| ((thread, stack), handle)));
        }
        handle.unwrap_or_else(|| push(None, row.location))
    }
}

fn timestamp(nanoseconds: u64) -> fx::Timestamp {
    fx::Timestamp::from_nanos_since_reference(nanoseconds)
}

/// Whether a series' periods are nanoseconds, and so show how busy a thread was.
fn is_clock(profile: &Profile, series: SeriesId) -> bool {
    let event = &profile.meta.series[series.index()].event;
    has_intervals(profile, series)
        || event.starts_with("cpu-clock")
        || event.starts_with("task-clock")
}

/// The median time between a thread's samples, which the profiler uses as the length of a sample.
fn usual_interval(profile: &Profile) -> Option<u64> {
    let mut latest = FxHashMap::default();
    let gap = |row: &Row| {
        Some(row.time - latest.insert((row.thread, row.series), row.time)?).filter(|&gap| gap > 0)
    };
    let mut gaps: Vec<u64> = profile.rows.rows.iter().filter_map(gap).collect();
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(middle).1)
}

/// The marker of a time in which a thread did not run.
struct Wait {
    state: fx::StringHandle,
    waker: fx::StringHandle,
    category: fx::CategoryHandle,
}

impl Wait {
    fn of(
        profile: &Profile,
        row: &Row,
        document: &mut fx::Profile,
        category: fx::CategoryHandle,
    ) -> Option<Self> {
        let tables = &profile.tables;
        let label = |name| {
            Some(
                tables.strings[tables.label(row.labels, find_column(name, &profile.meta)?)?]
                    .as_str(),
            )
        };
        let state = document.intern_string(label("state").filter(|&state| state != "running")?);
        Some(Self {
            state,
            waker: document.intern_string(label("waker").unwrap_or_default()),
            category,
        })
    }
}

impl fx::StaticSchemaMarker for Wait {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "Wait";
    const FIELDS: &'static [fx::StaticSchemaMarkerField] = &[fx::StaticSchemaMarkerField {
        key: "waker",
        label: "Woken by",
        format: fx::MarkerFieldFormat::String,
        flags: fx::MarkerFieldFlags::SEARCHABLE,
    }];

    fn name(&self, _: &mut fx::Profile) -> fx::StringHandle {
        self.state
    }

    fn category(&self, _: &mut fx::Profile) -> fx::CategoryHandle {
        self.category
    }

    fn string_field_value(&self, _: u32) -> fx::StringHandle {
        self.waker
    }

    fn number_field_value(&self, _: u32) -> f64 {
        unreachable!("it has no field that is a number")
    }
}
