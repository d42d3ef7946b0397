//! What `perf-capture` adds to perf's format, and `perf-ingest` reads.
//!
//! Each addition is within a type of record that perf knows, so perf reads such a recording too.

/// A record that names a thread may go on, after the name and its padding, with this mark, a length
/// of 32 bits, and the words of the process's command line, each ended by a NUL.
pub const ARGUMENTS_MARK: &[u8; 4] = b"ARGV";

/// The event whose samples are totals of short waits. A sample's period is the total in
/// nanoseconds, and its payload is a [`WaitNote`].
pub const SHORT_WAITS_EVENT: &str = "short-waits";

/// The address of a sample about waits whose stack is not known. No kernel has code here.
pub const NO_STACK_ADDRESS: u64 = 0xffff_ffff_ffff_0010;

/// Why a thread is not running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitState {
    /// The thread waits for a processor.
    Runnable,
    /// The thread waits for something other than a processor.
    Sleeping,
    /// The thread is in a sleep that no signal ends, as for a disk.
    Blocked,
}

impl WaitState {
    const ALL: [Self; 3] = [Self::Runnable, Self::Sleeping, Self::Blocked];

    /// Reads the field `prev_state` of `sched:sched_switch`. `None` if the thread has exited. The
    /// bits that are tested mean the same in every kernel.
    pub fn after_switch(bits: u64) -> Option<Self> {
        const UNINTERRUPTIBLE: u64 = 0x02;
        const DEAD: u64 = 0x30;
        /// Before Linux 4.14, an idle kernel thread had this bit set as well as `UNINTERRUPTIBLE`.
        const NO_LOAD: u64 = 0x400;
        // The bit that says "preempted" has moved, but was never in the lowest byte.
        match bits & 0xff {
            0 => Some(Self::Runnable),
            state if state & DEAD != 0 => None,
            state if state & UNINTERRUPTIBLE != 0 && bits & NO_LOAD == 0 => Some(Self::Blocked),
            _ => Some(Self::Sleeping),
        }
    }
}

/// What woke a thread. An interrupt runs in whichever thread it finds, so that thread is not the
/// waker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Waker {
    /// Another thread.
    Thread {
        /// The id of the waking thread's process.
        pid: i32,
        /// The id of the waking thread.
        tid: i32,
    },
    /// A device or a timer.
    HardInterrupt,
    /// Work that an interrupt left for later, such as a network packet.
    SoftInterrupt,
}

impl Waker {
    /// Reads the field `common_flags` of a `sched:sched_waking` that fired in this thread.
    pub fn of_wake_up(flags: u64, pid: i32, tid: i32) -> Self {
        const IN_HARD_INTERRUPT: u64 = 0x08;
        const IN_SOFT_INTERRUPT: u64 = 0x10;
        match flags {
            _ if flags & IN_HARD_INTERRUPT != 0 => Self::HardInterrupt,
            _ if flags & IN_SOFT_INTERRUPT != 0 => Self::SoftInterrupt,
            _ => Self::Thread { pid, tid },
        }
    }
}

/// Some short waits of one thread, whose switches are not in the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTotal {
    /// The state that the thread was in during all these waits.
    pub state: WaitState,
    /// What ended all these waits, if that is known.
    pub waker: Option<Waker>,
    /// The number of waits.
    pub count: u64,
    /// The length of the longest wait, in nanoseconds.
    pub longest: u64,
    /// Whether all the waits since [`WaitNote::TotalsBegin`] have now been recorded.
    pub is_last: bool,
}

/// The payload of a sample that `perf-capture` made about waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitNote {
    /// The sample has the stack of the wait that begins at its time.
    Stack,
    /// The thread was waiting already when the recording began.
    Found(WaitState),
    /// From now on, the thread's short waits have no switches, and are recorded only as totals.
    TotalsBegin,
    /// The total of some waits since [`TotalsBegin`](Self::TotalsBegin).
    Total(WaitTotal),
}

impl WaitNote {
    /// The size of a payload. It has a byte each for the kind of note, the state, the kind of waker
    /// and `is_last`. The waker's ids, the count and the longest follow, in little-endian order.
    pub const BYTES: usize = 28;

    /// Encodes the note as the payload of a sample.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        match self {
            Self::Stack => {}
            Self::Found(state) => bytes[..2].copy_from_slice(&[1, state as u8]),
            Self::TotalsBegin => bytes[0] = 2,
            Self::Total(WaitTotal { state, waker, count, longest, is_last }) => {
                let (waker, pid, tid) = match waker {
                    None => (0, 0, 0),
                    Some(Waker::Thread { pid, tid }) => (1, pid, tid),
                    Some(Waker::HardInterrupt) => (2, 0, 0),
                    Some(Waker::SoftInterrupt) => (3, 0, 0),
                };
                bytes[..4].copy_from_slice(&[3, state as u8, waker, is_last.into()]);
                bytes[4..12].copy_from_slice([pid, tid].map(i32::to_le_bytes).as_flattened());
                bytes[12..].copy_from_slice([count, longest].map(u64::to_le_bytes).as_flattened());
            }
        }
        bytes
    }

    /// Decodes the payload of a sample. Returns `None` if the payload is not a valid note.
    pub fn parse(payload: &[u8]) -> Option<Self> {
        let (&[kind, state, waker, is_last], rest) = payload.split_first_chunk()?;
        let state = *WaitState::ALL.get(usize::from(state))?;
        let id = |offset: usize| Some(i32::from_le_bytes(*rest.get(offset..)?.first_chunk()?));
        let number = |offset: usize| Some(u64::from_le_bytes(*rest.get(offset..)?.first_chunk()?));
        let thread = Waker::Thread { pid: id(0)?, tid: id(4)? };
        let wakers = [None, Some(thread), Some(Waker::HardInterrupt), Some(Waker::SoftInterrupt)];
        let (waker, count, longest) = (*wakers.get(usize::from(waker))?, number(8)?, number(16)?);
        let total = WaitTotal { state, waker, count, longest, is_last: is_last != 0 };
        [Self::Stack, Self::Found(state), Self::TotalsBegin, Self::Total(total)]
            .get(usize::from(kind))
            .copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_of_old_and_new_kernels() {
        use WaitState::*;
        let cases = [(0, Runnable), (0x100, Runnable), (0x1000, Runnable), (1, Sleeping)];
        let more = [(2, Blocked), (0x82, Blocked), (0x402, Sleeping), (0x80, Sleeping)];
        for (bits, state) in cases.into_iter().chain(more) {
            assert_eq!(WaitState::after_switch(bits), Some(state), "{bits:#x}");
        }
        assert_eq!([0x10, 0x20].map(WaitState::after_switch), [None, None]);
    }

    #[test]
    fn every_note_is_read_back_and_a_short_one_is_refused() {
        let (state, waker) = (WaitState::Blocked, Some(Waker::Thread { pid: 7, tid: 8 }));
        let total = WaitTotal { state, waker, count: 9, longest: 1 << 40, is_last: true };
        for note in
            [WaitNote::Stack, WaitNote::Found(state), WaitNote::TotalsBegin, WaitNote::Total(total)]
        {
            assert_eq!(WaitNote::parse(&note.to_bytes()), Some(note));
            assert_eq!(WaitNote::parse(&note.to_bytes()[..20]), None);
        }
    }
}
