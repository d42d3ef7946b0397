//! Finds the thread id for a row that is made from marks.

use std::ops::RangeInclusive;

use hists_core::model::{RunId, Tables, Thread, ThreadId};
use rustc_hash::FxHashMap;

use super::marks::Task;
use crate::machine::Machine;

/// Caches each thread's id, with the moments at which the thread had the name that the id stands
/// for.
#[derive(Default)]
pub struct ThreadIds(FxHashMap<Task, (RangeInclusive<u64>, ThreadId)>);

impl ThreadIds {
    /// The id of `task` under the name that it had `at` that moment.
    #[inline]
    pub fn id(&mut self, task: Task, at: u64, tables: &mut Tables, machine: &Machine) -> ThreadId {
        if let Some((_, id)) = self.0.get(&task).filter(|(span, _)| span.contains(&at)) {
            return *id;
        }
        let Task { pid, tid } = task;
        let mut intern = |name: Option<&str>, id: i32| match name {
            Some(name) => tables.strings.intern_ref(name),
            None => tables.strings.intern(format!(":{id}")),
        };
        let situation = machine.thread_state(pid, tid, at);
        let comm = intern(situation.name.map(|name| &**name), tid);
        let last_names =
            [pid, tid].map(|id| ((RunId(0), id), intern(machine.last_name(id, at), id)));
        tables.last_names.extend(last_names);
        let id = tables.threads.intern(Thread { run: Some(RunId(0)), pid, tid, comm });
        self.0.insert(task, (situation.span, id));
        id
    }
}
