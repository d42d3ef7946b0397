//! The tree of threads that perf's `--tasks` prints and, for `--mmaps`, what each had mapped.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::rc::Rc;

use hists_core::text::printable;

use crate::format::{Change, Features, Mmap, Mode};

/// Deeper threads are indented no further, so that a chain of forks cannot make huge lines.
const MOST_INDENT: usize = 200;

struct Task {
    pid: i32,
    tid: i32,
    name: String,
    /// The position of the thread that started it, and that thread's id.
    parent: Option<(usize, i32)>,
    /// Its position in [`Tasks::spaces`].
    space: usize,
}

/// What a process has mapped, by start address. A fork shares it until either process changes it.
type Space = Rc<BTreeMap<u64, Mmap>>;

/// Every thread of a recording, as it was at its end.
#[derive(Default)]
pub struct Tasks {
    all: Vec<Task>,
    /// The position of the latest thread with each id.
    by_tid: BTreeMap<i32, usize>,
    spaces: Vec<Space>,
}

impl Tasks {
    /// `changes` are in time order.
    pub fn after(changes: Vec<Change>) -> Self {
        let mut tasks = Self::default();
        let idle = tasks.find(0, 0);
        tasks.all[idle].name = "swapper".into();
        changes.into_iter().for_each(|change| tasks.apply(change));
        tasks
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Rename { pid, tid, name, is_exec, .. } => {
                let task = self.find(pid, tid);
                self.all[task].name = name;
                if is_exec {
                    self.spaces[self.all[task].space] = Space::default();
                }
            }
            Change::Fork { pid, tid, parent_pid, parent_tid, inherits_mappings } => {
                let parent = self.find(parent_pid, parent_tid);
                if inherits_mappings {
                    self.by_tid.remove(&tid);
                }
                let child = self.find(pid, tid);
                if inherits_mappings && pid != parent_pid {
                    let inherited = Rc::clone(&self.spaces[self.all[parent].space]);
                    self.spaces[self.all[child].space] = inherited;
                }
                self.all[child].name = self.all[parent].name.clone();
                // A parent always comes before its child, so damaged records can make no circle.
                self.all[child].parent = (parent < child).then_some((parent, parent_tid));
            }
            Change::Map(mmap) if mmap.mode != Mode::Kernel && mmap.pid > 0 => {
                let task = self.find(mmap.pid, mmap.pid);
                map(Rc::make_mut(&mut self.spaces[self.all[task].space]), *mmap);
            }
            _ => {}
        }
    }

    /// The position of a thread, which is added if it is new.
    fn find(&mut self, pid: i32, tid: i32) -> usize {
        if let Some(&known) = self.by_tid.get(&tid) {
            return known;
        }
        let leader = (pid != tid).then(|| self.find(pid, pid));
        let space = leader.map_or(self.spaces.len(), |leader| self.all[leader].space);
        self.spaces.extend(leader.is_none().then(Space::default));
        self.all.push(Task { pid, tid, name: format!(":{tid}"), parent: None, space });
        self.by_tid.insert(tid, self.all.len() - 1);
        self.all.len() - 1
    }

    /// Writes each thread beneath its parent. With `features`, its mappings follow it.
    pub fn write(&self, out: &mut dyn Write, features: Option<&Features>) -> io::Result<()> {
        let mut children = BTreeMap::<Option<usize>, Vec<usize>>::new();
        for (position, task) in self.all.iter().enumerate() {
            children.entry(task.parent.map(|(parent, _)| parent)).or_default().push(position);
        }
        children.values_mut().for_each(|list| list.sort_by_key(|&at| self.all[at].tid));
        let below = |parent, depth: usize| {
            children.get(&parent).into_iter().flatten().rev().map(move |&child| (child, depth))
        };
        writeln!(out, "# {:>8} {:>8} {:>8}  comm", "pid", "tid", "ppid")?;
        let mut waiting = Vec::from_iter(below(None, 1));
        while let Some((position, depth)) = waiting.pop() {
            let Task { pid, tid, name, parent, space } = &self.all[position];
            let depth = if *tid == 0 { 0 } else { depth.min(MOST_INDENT) };
            let (parent, indent) = (parent.map_or(-1, |(_, tid)| tid), " ".repeat(depth));
            writeln!(out, "  {pid:8} {tid:8} {parent:8} |{indent}{}", printable(name))?;
            if let Some(features) = features {
                for mmap in self.spaces[*space].values() {
                    writeln!(out, "{:32}{indent}{}", "", describe(mmap, features))?;
                }
            }
            waiting.extend(below(Some(position), depth + 1));
        }
        Ok(())
    }
}

fn end(mmap: &Mmap) -> u64 {
    mmap.start.saturating_add(mmap.size)
}

/// Adds a mapping, and cuts back those that it overlaps.
fn map(space: &mut BTreeMap<u64, Mmap>, new: Mmap) {
    let overlapped = space.range(..end(&new)).rev().take_while(|(_, old)| end(old) > new.start);
    for old in Vec::from_iter(overlapped.map(|(_, old)| old.clone())) {
        space.remove(&old.start);
        for (start, end) in [(old.start, new.start), (end(&new), end(&old))] {
            if start < end {
                let offset = old.offset.wrapping_add(start - old.start);
                space.insert(start, Mmap { start, size: end - start, offset, ..old.clone() });
            }
        }
    }
    space.insert(new.start, new);
}

fn describe(mmap: &Mmap, features: &Features) -> String {
    let listed = || features.build_ids.get(&mmap.path).map(hex::encode);
    let identity = match (mmap.inode, mmap.build_id.is_empty()) {
        (0, true) => listed().unwrap_or_default(),
        (0, false) => hex::encode(&mmap.build_id),
        (inode, _) => inode.to_string(),
    };
    let (Mmap { start, offset, .. }, path) = (mmap, mmap.path.to_string_lossy());
    let (end, permissions) = (end(mmap), mmap.permissions());
    format!("{start:08x}-{end:08x} {permissions} {offset:08x} {identity} {}", printable(&path))
}
