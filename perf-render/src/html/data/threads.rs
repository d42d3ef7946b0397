//! The threads that a page's rows belong to, and the wakers that ended their waits.

use hists_core::keys;
use hists_core::model::{ColumnId, LabelsId, Profile, Row, StrId, Table, typed_ids};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

typed_ids! {
    /// Names a waker: a name such as `flusher` or `[hardirq]`, and a thread's id if it has one.
    WakerId(
        /// The row is no wait, or its waker was not recorded.
        NONE
    );
}

/// Numbers threads in the order in which they are first seen.
pub struct Threads<'a> {
    profile: &'a Profile,
    /// The key `cmdline`, if rows have it and the page may show it.
    command_line: Option<ColumnId>,
    positions: FxHashMap<i32, u32>,
    /// Each thread's latest row, which tells what it ran after its last `exec`. `None` is the
    /// placeholder for all threads.
    latest: Vec<Option<&'a Row>>,
}

impl<'a> Threads<'a> {
    pub fn new(profile: &'a Profile, shows_command_lines: bool) -> Self {
        let command_line = keys::CMDLINE.find(&profile.meta).filter(|_| shows_command_lines);
        Self { profile, command_line, positions: FxHashMap::default(), latest: Vec::new() }
    }

    /// The index of the row's thread. `None` gives a single placeholder for all threads.
    pub fn position(&mut self, row: Option<&'a Row>) -> u32 {
        let id = row.map_or(-1, |row| self.profile.tables.threads[row.thread].tid);
        let position = *self.positions.entry(id).or_insert_with(|| {
            self.latest.push(row);
            self.latest.len() as u32 - 1
        });
        // Times are rounded to slices, so rows can tie. The row that has the thread's last name
        // then counts as the later one.
        let lateness = |row: &Row| {
            (row.time, self.profile.tables.threads[row.thread].comm == self.last_name(row))
        };
        if self.command_line.is_some()
            && row.map(lateness) > self.latest[position as usize].map(lateness)
        {
            self.latest[position as usize] = row;
        }
        position
    }

    fn last_name(&self, row: &Row) -> StrId {
        let tables = &self.profile.tables;
        let thread = tables.threads[row.thread];
        let last = thread.run.and_then(|run| tables.last_names.get(&(run, thread.tid)));
        last.copied().unwrap_or(thread.comm)
    }

    pub fn pack(&self) -> Value {
        let tables = &self.profile.tables;
        let describe = |row: &Option<&Row>| {
            let thread = row.map(|row| tables.threads[row.thread]);
            let name = row.map_or(StrId::EMPTY, |row| self.last_name(row));
            let command_line = row.and_then(|row| tables.label(row.labels, self.command_line?));
            json!({
                "id": thread.map_or(-1, |thread| thread.tid),
                "process": thread.map_or(-1, |thread| thread.pid),
                "name": tables.strings[name],
                "commandLine": command_line.map(|text| &tables.strings[text]),
            })
        };
        self.latest.iter().map(describe).collect()
    }
}

/// Numbers the wakers of a profile's rows, from 1.
pub struct Wakers<'a> {
    profile: &'a Profile,
    /// The keys `waker` and `waker_tid`.
    columns: [Option<ColumnId>; 2],
    list: Table<WakerId, (StrId, Option<i64>)>,
    of_labels: FxHashMap<LabelsId, WakerId>,
}

impl<'a> Wakers<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let columns = [keys::WAKER, keys::WAKER_TID].map(|key| key.find(&profile.meta));
        let (list, of_labels) = (vec![(StrId::EMPTY, None)].into(), FxHashMap::default());
        Self { profile, columns, list, of_labels }
    }

    pub fn of(&mut self, row: &Row) -> WakerId {
        let [Some(name), id] = self.columns else { return WakerId::NONE };
        let tables = &self.profile.tables;
        *self.of_labels.entry(row.labels).or_insert_with(|| {
            let name = tables.label(row.labels, name).unwrap_or(StrId::EMPTY);
            let id = id.and_then(|id| tables.label_number(row.labels, id));
            self.list.intern((name, id.and_then(|id| i64::try_from(id.rounded().0).ok())))
        })
    }

    /// Whether any row has had a waker.
    pub fn has_any(&self) -> bool {
        self.list.len() > 1
    }

    pub fn pack(&self) -> Value {
        let strings = &self.profile.tables.strings;
        let wakers = self.list.items().iter();
        wakers.map(|&(name, id)| json!({ "name": strings[name], "id": id })).collect()
    }
}
