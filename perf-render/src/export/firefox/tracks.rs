//! Divides the samples among tracks, one for each thread and event.

use std::rc::Rc;

use hists_core::model::{Id, Profile, Row, RunId, Thread};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A run or a tick, with its rows.
pub struct Part {
    pub profile: Profile,
    /// How many runs of the stream had ended before it.
    pub input: usize,
}

/// Identifies a run by its [`Part::input`], and by its id within that part.
type RunKey = (usize, Option<RunId>);

pub struct Process {
    /// The process id, made unique among all runs.
    pub id: String,
    pub name: String,
    /// The time of its first sample.
    pub start: u64,
}

pub struct Track {
    pub process: Rc<Process>,
    /// The thread id, made unique among all tracks.
    pub id: String,
    pub name: String,
    pub is_main: bool,
    /// In the order of their times. There is at least one.
    pub samples: Vec<TrackSample>,
}

#[derive(Clone, Copy)]
pub struct TrackSample {
    /// Nanoseconds since the first sample of the run. Runs have clocks of their own, and all start
    /// at zero.
    pub time: u64,
    pub part: u32,
    row: u32,
}

impl TrackSample {
    #[inline]
    pub fn row<'a>(&self, parts: &'a [Part]) -> (&'a Profile, &'a Row) {
        let profile = &parts[self.part as usize].profile;
        (profile, &profile.rows.rows[self.row as usize])
    }

    fn thread(&self, parts: &[Part]) -> (RunKey, Thread) {
        let (profile, row) = self.row(parts);
        let thread = profile.tables.threads[row.thread];
        ((parts[self.part as usize].input, thread.run), thread)
    }

    /// The name that the thread `id` had last.
    fn name_of<'a>(&self, id: i32, parts: &'a [Part]) -> &'a str {
        let (tables, (_, thread)) = (&self.row(parts).0.tables, self.thread(parts));
        let last = tables.last_names.get(&(thread.run.unwrap_or_default(), id));
        &tables.strings[last.copied().unwrap_or(thread.comm)]
    }
}

/// The tracks, by the start of their process, and with a main thread before the others.
pub fn of(parts: &[Part]) -> Vec<Track> {
    let mut lists = samples_by_track(parts);
    lists.iter_mut().for_each(|samples| samples.par_sort_by_key(|sample| sample.time));
    lists.sort_by_key(|samples| (samples[0].thread(parts).0.0, samples[0].time));
    let (mut starts, mut processes) = (FxHashMap::default(), FxHashMap::default());
    let (mut process_ids, mut thread_ids) = (UniqueIds::default(), UniqueIds::default());
    let track = |mut samples: Vec<TrackSample>| {
        let (first, (run, Thread { pid, tid, .. })) = (samples[0], samples[0].thread(parts));
        let start = *starts.entry(run).or_insert(first.time);
        samples.iter_mut().for_each(|sample| sample.time -= start);
        let process = processes.entry((run, pid)).or_insert_with(|| {
            let name = first.name_of(pid, parts).to_owned();
            Rc::new(Process { id: process_ids.next(pid), name, start: samples[0].time })
        });
        let ((profile, row), name) = (first.row(parts), first.name_of(tid, parts));
        // The profiler names a main thread after its process, which would hide the event.
        let (name, is_main) = match &profile.meta.series[..] {
            [_] => (name.to_owned(), pid == tid && tid >= 0),
            series => (format!("{name} ({})", series[row.series.index()].event), false),
        };
        Track { process: process.clone(), id: thread_ids.next(tid), name, is_main, samples }
    };
    let mut tracks = Vec::from_iter(lists.into_iter().map(track));
    tracks.sort_by_cached_key(|it| {
        (it.process.start, it.process.id.clone(), !it.is_main, it.samples[0].time, it.name.clone())
    });
    tracks
}

/// The samples of each track, with their times on the recording's clock.
fn samples_by_track(parts: &[Part]) -> Vec<Vec<TrackSample>> {
    let (mut lists, mut by_identity) = (Vec::<Vec<_>>::new(), FxHashMap::default());
    for (Part { profile, .. }, part) in parts.iter().zip(0..) {
        let mut known = FxHashMap::default();
        for (row, position) in profile.rows.rows.iter().zip(0..) {
            let sample = TrackSample { time: row.time, part, row: position };
            let track = *known.entry((row.thread, row.series)).or_insert_with(|| {
                let (run, Thread { pid, tid, .. }) = sample.thread(parts);
                let event = &profile.meta.series[row.series.index()].event;
                // A thread without an id is identified by its name.
                let name = (tid < 0).then(|| sample.name_of(tid, parts));
                *by_identity.entry((run, pid, tid, event, name)).or_insert_with(|| {
                    lists.push(Vec::new());
                    lists.len() - 1
                })
            });
            lists[track].push(sample);
        }
    }
    lists
}

/// The profiler tells processes and threads apart by their ids, so a repeated 7 becomes `7.1`.
#[derive(Default)]
struct UniqueIds(FxHashMap<i32, u32>);

impl UniqueIds {
    fn next(&mut self, id: i32) -> String {
        let id = id.max(0);
        match self.0.entry(id).and_modify(|repeats| *repeats += 1).or_default() {
            0 => id.to_string(),
            repeats => format!("{id}.{repeats}"),
        }
    }
}
