//! Pairs each thread's entries with its exits.

use std::collections::BTreeMap;

use hists_core::stream::Ending;
use rustc_hash::FxHashMap;

use super::interval::{Activity, Extent, Interval};
use super::marks::{Callee, Mark, Site, What};

/// In calls that are nested deeper, the kernel sets no return probe in user code.
const MAX_USER_DEPTH: usize = 64;
/// Beyond this depth the outermost calls are taken to have been left without a return.
const MAX_DEPTH: usize = 1024;
/// The number with which `rt_sigreturn` exits, as it has replaced the registers.
const NO_SYSCALL: i32 = -1;

/// The calls that have no duration, by callee.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    pub paired: u64,
    pub without_exit: BTreeMap<Callee, u64>,
    pub without_entry: BTreeMap<Callee, u64>,
    /// How often calls were nested too deep to be paired.
    pub too_deep: u64,
    /// The paired calls that lay within another.
    pub nested: u64,
}

struct Call {
    callee: Callee,
    address: u64,
    in_user: bool,
    site: Site,
    cpu: i32,
    entered: u64,
    /// The paired calls within it that no call between has counted as nested.
    inner: u64,
}

#[derive(Default)]
pub struct Spans {
    /// By thread, its open calls, the outermost first.
    threads: FxHashMap<i32, Vec<Call>>,
    ledger: Ledger,
}

impl Ledger {
    fn abandon(&mut self, calls: impl IntoIterator<Item = Call>) {
        calls.into_iter().for_each(|call| *self.without_exit.entry(call.callee).or_default() += 1);
    }
}

impl Spans {
    pub fn step(&mut self, mark: &Mark, out: &mut Vec<Interval>) {
        // Each processor's idle thread has id 0.
        let thread =
            if mark.task.tid == 0 { -2 - mark.cpu.max(0) % (1 << 30) } else { mark.task.tid };
        match mark.what {
            What::Entry { site, callee, address, in_user } => {
                let (cpu, entered) = (mark.cpu, mark.time);
                self.enter(thread, Call { callee, address, in_user, site, cpu, entered, inner: 0 });
            }
            What::Return { callee, address } => {
                out.extend(self.exit(thread, mark, callee, address))
            }
            What::Exit | What::Fork => {
                self.ledger.abandon(self.threads.remove(&thread).unwrap_or_default());
            }
            // The exit that comes next may be that of a later call.
            What::Lost => self.abandon_all(),
            _ => {}
        }
    }

    fn enter(&mut self, thread: i32, call: Call) {
        let open = self.threads.entry(thread).or_default();
        let is_syscall = |call: &Call| matches!(call.callee, Callee::Syscall(_));
        // System calls do not nest.
        if is_syscall(&call)
            && let Some(earlier) = open.iter().rposition(is_syscall)
        {
            self.ledger.abandon(open.drain(earlier..));
        }
        if open.len() == MAX_DEPTH {
            self.ledger.abandon(open.drain(..MAX_DEPTH / 2));
        }
        open.push(call);
    }

    fn exit(
        &mut self,
        thread: i32,
        mark: &Mark,
        callee: Callee,
        address: Option<u64>,
    ) -> Option<Interval> {
        let open = self.threads.entry(thread).or_default();
        let pairs = |call: &Call| match (call.callee, callee) {
            (Callee::Syscall(_), Callee::Syscall(NO_SYSCALL)) => true,
            (Callee::Probe(_), _) if address.is_some() => address == Some(call.address),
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
        // An exception or a longjmp has left those within it.
        self.ledger.abandon(open.drain(position + 1..));
        let call = open.pop()?;
        self.ledger.paired += 1;
        self.ledger.nested += call.inner;
        if let Some(outer) = open.last_mut() {
            outer.inner += 1;
        }
        let length = mark.time.saturating_sub(call.entered);
        Some(Interval {
            task: mark.task,
            cpu: call.cpu,
            end: mark.time,
            length,
            site: Some(call.site),
            activity: Activity::Call(call.callee),
            extent: Extent::Timed(length),
        })
    }

    fn abandon_all(&mut self) {
        self.ledger.abandon(std::mem::take(&mut self.threads).into_values().flatten());
    }

    pub fn conclude(&mut self, ending: Ending) {
        match ending {
            Ending::Tick => self.threads.retain(|_, open| !open.is_empty()),
            Ending::End => self.abandon_all(),
        }
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut Site> {
        self.threads.values_mut().flatten().map(|call| &mut call.site)
    }

    pub fn ledger(&self) -> &Ledger {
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

    fn entry(callee: Callee) -> What {
        let in_user = matches!(callee, Callee::Probe(_));
        What::Entry { site: Site::default(), callee, address: 0x1000, in_user }
    }

    fn exit(callee: Callee) -> What {
        What::Return { callee, address: None }
    }

    /// The marks are one nanosecond apart.
    fn play(marks: &[What]) -> (Vec<(Callee, u64)>, Ledger) {
        let (mut spans, mut out) = (Spans::default(), Vec::new());
        for (time, &what) in (1..).zip(marks) {
            spans.step(&Mark { time, task: Task { pid: 1, tid: 1 }, cpu: 0, what }, &mut out);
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
        assert_eq!(calls, [(READ, 1), (F, 3), (F, 5)]);
        assert_eq!(ledger, Ledger { paired: 3, nested: 2, ..Ledger::default() });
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
        for between in [What::Lost, What::Exit] {
            assert_eq!(play(&[entry(READ), between, exit(READ)]).0, []);
        }
    }

    #[test]
    fn exits_pair_without_a_number_or_a_name() {
        assert_eq!(play(&[entry(READ), exit(Callee::Syscall(NO_SYSCALL))]).0, [(READ, 1)]);
        let by_address = |address| What::Return { callee: G, address: Some(address) };
        assert_eq!(play(&[entry(F), by_address(0x2000), by_address(0x1000)]).0, [(F, 2)]);
    }

    #[test]
    fn recursion_beyond_the_kernels_limit_is_not_paired_wrongly() {
        let nested = |depth| play(&[vec![entry(F); depth], vec![exit(F); 64]].concat());
        assert_eq!(nested(64).0.len(), 64);
        let (calls, ledger) = nested(65);
        assert_eq!((calls.len(), ledger.too_deep), (0, 1));
    }
}
