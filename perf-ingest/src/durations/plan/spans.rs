//! The events that `--spans` uses.

use std::collections::BTreeMap;

use hists_core::{Error, Result};

use super::{EventRole, TimingPlan};
use crate::format::{Event, Tracepoint};
use crate::input::Scanner;
use crate::pair::TracepointPair;

fn spans_refusal(cause: &str) -> Error {
    Error::failed(format!(
        "--spans: {cause}; record system calls with `perf-hists record --spans`. For a function, \
         record both the probes that `perf probe -x BINARY -a FUNCTION -a FUNCTION%return` adds, \
         and for the kernel's locks `-e 'lock:contention_*'`. --pair takes any two tracepoints"
    ))
}

impl TimingPlan {
    pub(super) fn assign_for_spans(
        &mut self,
        pairs: &[TracepointPair],
        scanner: &Scanner,
    ) -> Result<()> {
        let events = scanner.events.list();
        pairs.iter().try_for_each(|pair| self.assign_pair(pair, events))?;
        if pairs.is_empty() {
            self.assign_syscalls(events);
            self.assign_probes(events);
            let locks = Tracepoints::new(events, |tracepoint| tracepoint.system == "lock");
            if let [Some(begin), Some(end)] =
                ["contention_begin", "contention_end"].map(|name| locks.get("lock", name))
            {
                self.assign_locks(begin, end);
            }
        }
        let mut used =
            events.iter().zip(&self.roles).filter(|it| !matches!(it.1, EventRole::Unused));
        if used.clone().next().is_none() {
            return Err(spans_refusal("the recording has no pair of an entry and an exit"));
        }
        if let Some((event, _)) = used.find(|(event, _)| !event.attribute.samples_every_event()) {
            let cause = format!("only some of the events {} were sampled (-F, -c)", event.name);
            return Err(spans_refusal(&cause));
        }
        match scanner.events.are_timed() {
            true => Ok(()),
            false => Err(spans_refusal("the recording has no times")),
        }
    }

    /// Where both kinds were recorded, `raw_syscalls` has all the calls that `syscalls` has.
    fn assign_syscalls(&mut self, events: &[Event]) {
        for (system, number) in [("raw_syscalls", ["id"; 2]), ("syscalls", ["__syscall_nr", "nr"])]
        {
            let known = Tracepoints::new(events, |tracepoint| tracepoint.system == system);
            for (name, &(entry, tracepoint)) in &known.0 {
                let exit = name.1.strip_prefix("sys_enter").map(|call| format!("sys_exit{call}"));
                let field =
                    |it: &Tracepoint| number.iter().find_map(|name| it.field(name)).cloned();
                if let Some((exit, exit_tracepoint)) =
                    exit.and_then(|name| known.get(system, &name))
                    && let (Some(on_entry), Some(on_exit)) =
                        (field(tracepoint), field(exit_tracepoint))
                {
                    self.roles[entry] = EventRole::SyscallEntry { number: on_entry };
                    self.roles[exit] = EventRole::SyscallExit { number: on_exit };
                }
            }
            if self.has(|role| matches!(role, EventRole::SyscallEntry { .. })) {
                return;
            }
        }
    }

    fn assign_probes(&mut self, events: &[Event]) {
        let entries = Tracepoints::new(events, |it| it.field("__probe_ip").is_some());
        let returns = Tracepoints::new(events, |it| it.field("__probe_ret_ip").is_some());
        let entry_role = |tracepoint: &Tracepoint| EventRole::ProbeEntry {
            address: tracepoint.field("__probe_ip").cloned(),
        };
        let mut pairs_by_address = false;
        for (&(system, name), &(event, tracepoint)) in returns.0.iter() {
            // `perf probe` calls a pair of probes `NAME` and `NAME__return`. The kernel calls them
            // `NAME__entry` and `NAME__exit`.
            let named = [name.replacen("__return", "", 1), name.replacen("__exit", "__entry", 1)];
            let entry = named.iter().find_map(|name| entries.get(system, name));
            match entry {
                Some((entry, tracepoint)) => self.roles[entry] = entry_role(tracepoint),
                None if entries.0.is_empty() => continue,
                None => pairs_by_address = true,
            }
            let function = tracepoint.field("__probe_func").cloned();
            self.roles[event] =
                EventRole::ProbeReturn { entry: entry.map(|it| it.0 as u16), function };
        }
        for &(event, tracepoint) in entries.0.values() {
            if pairs_by_address {
                self.roles[event] = entry_role(tracepoint);
            }
            if let Some(function) = tracepoint.name.strip_suffix("__entry") {
                self.names[event] = function.to_owned();
            }
        }
    }
}

/// Some of the recorded tracepoints, by system and name. One that was recorded twice counts once.
struct Tracepoints<'a>(BTreeMap<(&'a str, &'a str), (usize, &'a Tracepoint)>);

impl<'a> Tracepoints<'a> {
    fn new(events: &'a [Event], test: impl Fn(&Tracepoint) -> bool) -> Self {
        let described = events.iter().enumerate().filter_map(|(position, event)| {
            let tracepoint = event.tracepoint.as_deref().filter(|tracepoint| test(tracepoint))?;
            Some(((&*tracepoint.system, &*tracepoint.name), (position, tracepoint)))
        });
        Self(described.collect())
    }

    fn get(&self, system: &str, name: &str) -> Option<(usize, &'a Tracepoint)> {
        let by_name: &BTreeMap<(&str, &str), _> = &self.0;
        by_name.get(&(system, name)).copied()
    }
}
