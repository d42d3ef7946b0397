//! The tree of the recorded processes, and which of them have ended.
//!
//! A file in a container, or a deleted file, can be opened only through `/proc` of a running
//! process. The tree tells which processes are worth trying.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

/// A search visits at most this many processes, as the recording of a build has hundreds of
/// thousands.
const MOST_VISITED: usize = 10_000;
const MOST_ANCESTORS: usize = 16;

#[derive(Default)]
pub struct Family(FxHashMap<i32, Member>);

#[derive(Default)]
struct Member {
    parent: Option<i32>,
    /// The children that started with this process's mappings.
    inheritors: Vec<i32>,
    has_ended: bool,
}

impl Family {
    pub fn note(&mut self, pid: i32) {
        self.0.entry(pid).or_default();
    }

    pub fn fork(&mut self, parent: i32, child: i32, inherits_mappings: bool) {
        self.0.insert(child, Member { parent: Some(parent), ..Member::default() });
        self.0.entry(parent).or_default().inheritors.extend(inherits_mappings.then_some(child));
    }

    pub fn exit(&mut self, pid: i32) {
        self.0.entry(pid).and_modify(|member| member.has_ended = true);
    }

    pub fn revive(&mut self, pid: i32) {
        self.0.entry(pid).or_default().has_ended = false;
    }

    pub fn knows(&self, pid: i32) -> bool {
        self.0.contains_key(&pid)
    }

    /// The running processes among `mappers` and among the descendants that inherited their
    /// mappings, as a daemon does. Each is paired with the value of its mapper.
    pub fn survivors<T: Copy>(
        &self,
        mappers: impl Iterator<Item = (i32, T)>,
    ) -> impl Iterator<Item = (i32, T)> {
        let mut waiting = VecDeque::from_iter(mappers);
        let (mut visited, mut room) = (FxHashSet::default(), MOST_VISITED);
        std::iter::from_fn(move || {
            loop {
                let (pid, mapped) = waiting.pop_front()?;
                let Some(member) = self.0.get(&pid).filter(|_| visited.insert(pid)) else {
                    continue;
                };
                let inheritors = &member.inheritors[member.inheritors.len().saturating_sub(room)..];
                waiting.extend(inheritors.iter().rev().map(|&inheritor| (inheritor, mapped)));
                room -= inheritors.len();
                if !member.has_ended {
                    return Some((pid, mapped));
                }
            }
        })
    }

    /// The running ancestors of a process, the nearest first.
    pub fn ancestors(&self, pid: i32) -> impl Iterator<Item = i32> {
        let parent = |pid: &i32| self.0.get(pid)?.parent;
        let line = std::iter::successors(parent(&pid), parent).take(MOST_ANCESTORS);
        line.filter(|pid| self.0.get(pid).is_some_and(|member| !member.has_ended))
    }

    /// Drops the processes that are gone, unless they are the parent of a known process.
    pub fn retain(&mut self, is_present: impl Fn(i32) -> bool) {
        let parents = FxHashSet::from_iter(self.0.values().filter_map(|member| member.parent));
        self.0.retain(|&pid, _| is_present(pid) || parents.contains(&pid));
        let known = FxHashSet::from_iter(self.0.keys().copied());
        self.0
            .values_mut()
            .for_each(|member| member.inheritors.retain(|inheritor| known.contains(inheritor)));
    }
}
