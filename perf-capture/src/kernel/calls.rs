//! The system calls for which the standard library and rustix have no safe form.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use perf_event_open_sys::{bindings, ioctls, perf_event_open};
use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};

use super::attribute::{ATTRIBUTE_BYTES, Attribute};

/// The thread id by which a system call refers to its own thread.
pub const CALLING_THREAD: i32 = 0;

static FIRST_LIMIT_OF_FILES: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// One event of one thread on one processor, with its copies in the threads that inherit it.
pub struct OpenEvent(File);

impl OpenEvent {
    pub fn open(Attribute(mut raw): Attribute, tid: i32, cpu: i32) -> io::Result<Self> {
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: The attribute is larger than the size that it states, and holds no pointers.
        let descriptor = checked(unsafe { perf_event_open(&raw mut raw, tid, cpu, -1, flags) })?;
        // SAFETY: The descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { File::from_raw_fd(descriptor) }))
    }

    /// The number by which the event's records name it.
    pub fn id(&self) -> io::Result<u64> {
        let mut id = 0;
        // SAFETY: The descriptor is an open event's, and the kernel writes one `u64`.
        checked(unsafe { ioctls::ID(self.0.as_raw_fd(), &raw mut id) }).map(|_| id)
    }

    pub fn set_enabled(&self, is_enabled: bool) -> io::Result<()> {
        let call = if is_enabled { ioctls::ENABLE } else { ioctls::DISABLE };
        // SAFETY: The descriptor is an open event's, and the argument is a number.
        checked(unsafe { call(self.0.as_raw_fd(), 0) }).map(drop)
    }

    /// Makes the event write to the ring of `owner`.
    pub fn write_to(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: Both descriptors are those of open events.
        checked(unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), owner.0.as_raw_fd()) }).map(drop)
    }

    /// While its ring is paused, the kernel drops records before it has copied anything.
    pub fn set_paused(&self, is_paused: bool) -> io::Result<()> {
        // SAFETY: The descriptor is an open event's, and the argument is a number.
        checked(unsafe { ioctls::PAUSE_OUTPUT(self.0.as_raw_fd(), is_paused.into()) }).map(drop)
    }

    /// How many of its records found no room, if it was opened with `PERF_FORMAT_LOST`.
    pub fn lost_records(&self) -> Option<u64> {
        let mut words = [[0; 8]; 2];
        let length = (&self.0).read(words.as_flattened_mut()).ok()?;
        (length == size_of_val(&words)).then_some(u64::from_ne_bytes(words[1]))
    }
}

impl AsFd for OpenEvent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The attribute as a recording holds it.
pub fn bytes_of(Attribute(raw): &Attribute) -> &[u8; ATTRIBUTE_BYTES] {
    const { assert!(size_of::<bindings::perf_event_attr>() >= ATTRIBUTE_BYTES) };
    // SAFETY: The structure is large enough, and consists of numbers without padding.
    unsafe { &*std::ptr::from_ref(raw).cast() }
}

/// The time in nanoseconds on one of the kernel's clocks.
pub fn time_on(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: The kernel writes one `timespec`.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The time on the records' clock.
pub fn now() -> u64 {
    time_on(libc::CLOCK_MONOTONIC)
}

/// The id of the calling thread.
pub fn own_tid() -> i32 {
    // SAFETY: The call has no arguments, and cannot fail.
    unsafe { libc::gettid() }
}

/// Asks the scheduler to run the calling thread soon after it wakes, even on a busy machine. Since
/// Linux 6.12 any user can have that by asking for a short time slice. Only root may also raise the
/// priority, without which a thread among hundreds of busy ones gets too little time to keep up
/// with them.
pub fn ask_for_quick_wakeups() {
    const SHORTEST_TURN: u64 = 100_000;
    const HIGHEST_PRIORITY: i32 = -20;
    // SAFETY: The argument is a number.
    if unsafe { libc::sched_getscheduler(CALLING_THREAD) } != libc::SCHED_OTHER {
        // The user has chosen a policy, as with `chrt`.
        return;
    }
    let nice = rustix::process::getpriority_process(None).unwrap_or(0);
    for sched_nice in [HIGHEST_PRIORITY, nice] {
        let settings = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: libc::SCHED_OTHER as u32,
            sched_flags: 0,
            sched_nice,
            sched_priority: 0,
            sched_runtime: SHORTEST_TURN,
            sched_deadline: 0,
            sched_period: 0,
        };
        // SAFETY: The kernel reads as many bytes as the settings say that they have.
        if unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const settings, 0) } == 0 {
            return;
        }
    }
}

/// Makes the kernel send the command a SIGTERM when the thread that started it ends. The command
/// also gets the limit on open files that we were started with.
pub fn prepare(command: &mut Command) {
    let limit_of_files = *FIRST_LIMIT_OF_FILES;
    // SAFETY: Between fork and exec, the closure makes two system calls, and neither allocates nor
    // takes a lock.
    unsafe {
        command.pre_exec(move || {
            setrlimit(Resource::Nofile, limit_of_files)?;
            Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
        });
    }
}

/// Lets this process open as many files as it may, since each event of each thread takes one on
/// each processor.
pub fn allow_many_files() {
    let maximum = FIRST_LIMIT_OF_FILES.maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
}
