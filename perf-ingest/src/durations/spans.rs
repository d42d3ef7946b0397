//! `--spans`: pairs the entries of each thread's calls with their exits.

use std::collections::BTreeMap;

use hists_core::model::Tables;
use hists_core::stream::Ending;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graft::Grafts;
use super::interval::{Activity, Extent, Interval};
use super::marks::{Callee, Mark, MarkKind, SampleSite};
use super::own_time::OwnTime;
use super::pairs::{Link, OpenSpans};

/// The kernel sets return probes in user code only for calls that are nested up to this depth.
const MAX_USER_DEPTH: usize = 64;
/// Beyond this depth the outermost calls are taken to have been left without a return.
const MAX_DEPTH: usize = 1024;
/// The number with which `rt_sigreturn` exits, as it has replaced the registers.
const NO_SYSCALL: i32 = -1;

/// Counts the calls that were paired and, by callee, those that could not be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallLedger {
    pub paired: u64,
    pub without_exit: BTreeMap<Callee, u64>,
    pub without_entry: BTreeMap<Callee, u64>,
    /// How often calls were nested too deep to be paired.
    pub too_deep: u64,
}

struct Call {
    callee: Callee,
    address: u64,
    in_user: bool,
    site: SampleSite,
    cpu: i32,
    entered: u64,
    own_time: OwnTime,
    /// Whether the call is an exec. Its exit has the new program's number for the call, which may
    /// differ.
    has_execed: bool,
}

#[derive(Default)]
pub struct Spans {
    /// By thread, its open calls, the outermost first.
    threads: FxHashMap<i32, Vec<Call>>,
    /// The ids of the 32-bit processes.
    processes_32_bit: FxHashSet<i32>,
    grafts: Grafts,
    pairs: OpenSpans,
    ledger: CallLedger,
}

impl Call {
    fn is_syscall(&self) -> bool {
        matches!(self.callee, Callee::Syscall(_) | Callee::Syscall32(_))
    }

    /// The intervals of a call that returns at `mark`: one, unless it has others within it.
    fn intervals(&self, mark: &Mark, out: &mut Vec<Interval>) {
        let (whole, parts) =
            (mark.time.saturating_sub(self.entered), self.own_time.until(mark.time));
        let nested = whole.saturating_sub(parts.clone().map(|part| part.end - part.start).sum());
        let mut extent =
            if nested == 0 { Extent::Timed(whole) } else { Extent::Outer { whole, nested } };
        for part in parts {
            if !part.is_empty() || extent != Extent::Resumed(whole) {
                out.push(Interval {
                    task: mark.task,
                    cpu: self.cpu,
                    end: part.end,
                    length: part.end - part.start,
                    site: Some(self.site),
                    activity: Activity::Call(self.callee),
                    extent,
                });
            }
            extent = Extent::Resumed(whole);
        }
    }
}

impl CallLedger {
    fn abandon(&mut self, calls: impl IntoIterator<Item = Call>) {
        self.count_unended(calls.into_iter().map(|call| call.callee));
    }

    fn count_unended(&mut self, callees: impl IntoIterator<Item = Callee>) {
        callees.into_iter().for_each(|callee| *self.without_exit.entry(callee).or_default() += 1);
    }
}

/// Gives up on the open calls from `position` on. The calls that returned within those have been
/// counted, so they are no part of the own time of the call that remains.
fn abandon_from(position: usize, open: &mut Vec<Call>, ledger: &mut CallLedger) {
    let (kept, abandoned) = open.split_at_mut(position);
    if let Some(outer) = kept.last_mut() {
        abandoned
            .iter()
            .flat_map(|call| call.own_time.excluded())
            .for_each(|inner| outer.own_time.exclude(inner));
    }
    ledger.abandon(open.drain(position..));
}

impl Spans {
    pub fn step(&mut self, mark: &Mark, tables: &mut Tables, out: &mut Vec<Interval>) {
        // All idle threads have the id 0, so each gets a negative id from its processor.
        let thread =
            if mark.task.tid == 0 { -2 - mark.cpu.max(0) % (1 << 30) } else { mark.task.tid };
        match mark.what {
            MarkKind::Entry { site, callee, address, in_user } => {
                let (callee, cpu, entered) = (self.in_process(callee, mark), mark.cpu, mark.time);
                let (own_time, has_execed) = (OwnTime::since(entered), false);
                self.enter(
                    thread,
                    Call { callee, address, in_user, site, cpu, entered, own_time, has_execed },
                    tables,
                );
            }
            MarkKind::Return { callee, address } => {
                if let Some(call) = self.exit(thread, mark, self.in_process(callee, mark), address)
                {
                    call.intervals(mark, out);
                }
            }
            MarkKind::Begin { site, pair, value } => {
                let link = value.map_or(Link::Thread(thread), Link::Value);
                self.ledger.count_unended(self.pairs.begin(pair, link, site, mark));
            }
            MarkKind::End { pair, value } => {
                let link = value.map_or(Link::Thread(thread), Link::Value);
                let span = self.pairs.end(pair, link, mark.time);
                match span {
                    Some(_) => self.ledger.paired += 1,
                    None => *self.ledger.without_entry.entry(Callee::Pair(pair)).or_default() += 1,
                }
                out.extend(span);
            }
            MarkKind::Exit => self.abandon_thread(thread),
            MarkKind::Fork { parent } => {
                self.abandon_thread(thread);
                self.set_32_bit(mark.task.pid, self.processes_32_bit.contains(&parent.pid));
            }
            MarkKind::Vdso { is_32_bit } => self.set_32_bit(mark.task.pid, is_32_bit),
            MarkKind::Exec => {
                let open = self.threads.get_mut(&thread).into_iter().flatten();
                open.for_each(|call| call.has_execed = call.is_syscall());
            }
            // After lost records, the next exit may belong to a later call.
            MarkKind::Lost => self.abandon_all(),
            _ => {}
        }
    }

    fn set_32_bit(&mut self, pid: i32, is_32_bit: bool) {
        match is_32_bit {
            true => self.processes_32_bit.insert(pid),
            false => self.processes_32_bit.remove(&pid),
        };
    }

    /// System calls have other numbers in a 32-bit process.
    fn in_process(&self, callee: Callee, mark: &Mark) -> Callee {
        match callee {
            Callee::Syscall(number) if self.processes_32_bit.contains(&mark.task.pid) => {
                Callee::Syscall32(number)
            }
            _ => callee,
        }
    }

    fn enter(&mut self, thread: i32, mut call: Call, tables: &mut Tables) {
        let open = self.threads.entry(thread).or_default();
        // A thread that has spun for a mutex in vain begins to wait for it again, asleep.
        if matches!(call.callee, Callee::Lock(_))
            && open.last().is_some_and(|last| last.address == call.address)
        {
            return;
        }
        // System calls do not nest.
        if call.is_syscall()
            && let Some(earlier) = open.iter().rposition(Call::is_syscall)
        {
            abandon_from(earlier, open, &mut self.ledger);
        }
        if open.len() == MAX_DEPTH {
            self.ledger.abandon(open.drain(..MAX_DEPTH / 2));
        }
        if let Some(outer) = open.iter().rfind(|outer| matches!(outer.callee, Callee::Probe(_))) {
            call.site.stack = self.grafts.stack(outer.site, call.site, tables);
        }
        open.push(call);
    }

    fn exit(
        &mut self,
        thread: i32,
        mark: &Mark,
        callee: Callee,
        address: Option<u64>,
    ) -> Option<Call> {
        let open = self.threads.entry(thread).or_default();
        let pairs = |call: &Call| match (call.callee, callee) {
            (_, Callee::Syscall(number) | Callee::Syscall32(number))
                if call.has_execed || call.is_syscall() && number == NO_SYSCALL =>
            {
                true
            }
            (Callee::Probe(_) | Callee::Lock(_), _) if address.is_some() => {
                address == Some(call.address)
            }
            (entered, left) => entered == left,
        };
        let mut position = open.iter().rposition(pairs);
        // Either the innermost calls will have no exit, or the outermost were left by a jump.
        if position.is_some_and(|position| open[position].in_user)
            && open.len() > MAX_USER_DEPTH
            && open.iter().filter(|call| call.in_user).count() > MAX_USER_DEPTH
        {
            self.ledger.too_deep += 1;
            self.ledger.abandon(open.drain(..));
            position = None;
        }
        let Some(position) = position else {
            *self.ledger.without_entry.entry(callee).or_default() += 1;
            return None;
        };
        // Any calls that are still open within this one were left by an exception or a longjmp.
        abandon_from(position + 1, open, &mut self.ledger);
        let call = open.pop()?;
        self.ledger.paired += 1;
        if let Some(outer) = open.last_mut() {
            outer.own_time.exclude(call.entered..mark.time);
        }
        Some(call)
    }

    fn abandon_thread(&mut self, thread: i32) {
        self.ledger.abandon(self.threads.remove(&thread).unwrap_or_default());
        self.ledger.count_unended(self.pairs.abandon(Link::Thread(thread)));
    }

    fn abandon_all(&mut self) {
        self.ledger.abandon(std::mem::take(&mut self.threads).into_values().flatten());
        self.ledger.count_unended(self.pairs.abandon_all());
    }

    pub fn conclude(&mut self, ending: Ending) {
        // The next tick has tables of its own.
        self.grafts = Grafts::default();
        match ending {
            Ending::Tick => self.threads.retain(|_, open| !open.is_empty()),
            Ending::End => self.abandon_all(),
        }
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut SampleSite> {
        self.threads.values_mut().flatten().map(|call| &mut call.site).chain(self.pairs.sites())
    }

    pub fn ledger(&self) -> &CallLedger {
        &self.ledger
    }
}

#[cfg(test)]
mod tests {
    use super::super::marks::Task;
    use super::*;

    const READ: Callee = Callee::Syscall(0);
    const WRITE: Callee = Callee::Syscall(1);
    const F: Callee = Callee::Probe(0);
    const G: Callee = Callee::Probe(1);

    fn entry(callee: Callee) -> MarkKind {
        let in_user = matches!(callee, Callee::Probe(_));
        MarkKind::Entry { site: SampleSite::default(), callee, address: 0x1000, in_user }
    }

    fn exit(callee: Callee) -> MarkKind {
        MarkKind::Return { callee, address: None }
    }

    /// The marks are one nanosecond apart.
    fn play(marks: &[MarkKind]) -> (Vec<(Callee, u64)>, CallLedger) {
        let (mut spans, mut out) = (Spans::default(), Vec::new());
        for (time, &what) in (1..).zip(marks) {
            let mark = Mark { time, task: Task { pid: 1, tid: 1 }, cpu: 0, what };
            spans.step(&mark, &mut Tables::default(), &mut out);
        }
        spans.conclude(Ending::End);
        let call = |interval: &Interval| match interval.activity {
            Activity::Call(callee) => (callee, interval.length),
            Activity::State(..) => panic!("{interval:?}"),
        };
        (out.iter().map(call).collect(), spans.ledger)
    }

    #[test]
    fn calls_nest_and_recurse() {
        let (calls, ledger) =
            play(&[entry(F), entry(F), entry(READ), exit(READ), exit(F), exit(F)]);
        assert_eq!(calls, [(READ, 1), (F, 1), (F, 1), (F, 1), (F, 1)]);
        assert_eq!(ledger, CallLedger { paired: 3, ..CallLedger::default() });
    }

    #[test]
    fn a_call_within_an_abandoned_one_counts_once() {
        let (calls, _) = play(&[entry(F), entry(G), entry(READ), exit(READ), exit(F)]);
        assert_eq!(calls, [(READ, 1), (F, 2), (F, 1)]);
    }

    #[test]
    fn calls_that_lack_an_end_are_counted() {
        let marks =
            [exit(READ), entry(F), entry(G), exit(F), entry(READ), entry(WRITE), exit(READ)];
        let (calls, ledger) = play(&marks);
        assert_eq!(calls, [(F, 2)]);
        assert_eq!(ledger.without_entry, [(READ, 2)].into());
        assert_eq!(ledger.without_exit, [(READ, 1), (WRITE, 1), (G, 1)].into());
    }

    #[test]
    fn nothing_pairs_across_a_loss_or_an_exit() {
        for between in [MarkKind::Lost, MarkKind::Exit] {
            assert_eq!(play(&[entry(READ), between, exit(READ)]).0, []);
        }
    }

    #[test]
    fn exits_pair_without_a_number_or_a_name() {
        assert_eq!(play(&[entry(READ), exit(Callee::Syscall(NO_SYSCALL))]).0, [(READ, 1)]);
        let by_address = |address| MarkKind::Return { callee: G, address: Some(address) };
        assert_eq!(play(&[entry(F), by_address(0x2000), by_address(0x1000)]).0, [(F, 2)]);
    }

    #[test]
    fn recursion_beyond_the_kernels_limit_is_not_paired_wrongly() {
        let nested = |depth| play(&[vec![entry(F); depth], vec![exit(F); 64]].concat());
        assert_eq!(nested(64).1.paired, 64);
        let (calls, ledger) = nested(65);
        assert_eq!((calls.len(), ledger.too_deep), (0, 1));
    }
}
