//! Tells from the stack of a sleep what the thread waits for.

use hists_core::model::{Level, LocationId, StackId, Tables};
use rustc_hash::FxHashMap;

use super::marks::SampleSite;

/// Only this many of the innermost user frames are examined. Those further out are the program's
/// own, and their names may be anything.
const LIBRARY_FRAMES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitKind {
    Timer,
    /// The end of a child process.
    Child,
    /// The end of a thread.
    Join,
    /// A lock, a condition, a barrier or a semaphore. Only a thread that still runs can release it.
    Lock,
    /// A futex whose purpose the stack does not tell, so either a join or a lock.
    Futex,
    Pipe,
    /// Any of several files, and perhaps a timer.
    Poll,
    Unknown,
}

impl WaitKind {
    /// What a function of the kernel or of the C library waits for.
    fn of_function(name: &str) -> Option<Self> {
        let of_word = |word| match word {
            "nanosleep" | "usleep" => Some(Self::Timer),
            "wait4" | "waitpid" | "waitid" | "sigsuspend" => Some(Self::Child),
            "join" | "clockjoin" | "timedjoin" if name.contains("pthread") => Some(Self::Join),
            "mutex" | "rwlock" | "cond" | "barrier" if name.contains("pthread") => Some(Self::Lock),
            "sem" if name.contains("wait") => Some(Self::Lock),
            "futex" => Some(Self::Futex),
            "pipe" => Some(Self::Pipe),
            "poll" | "ppoll" | "epoll" | "select" | "pselect" => Some(Self::Poll),
            _ => None,
        };
        name.split(['_', '.', '@']).find_map(of_word)
    }

    fn of_stack(stack: StackId, tables: &Tables) -> Self {
        let in_kernel = |&frame: &LocationId| tables.locations[frame].level == Level::Kernel;
        let kernel_frames = tables.frames(stack).take_while(in_kernel).count();
        let name = |frame| &*tables.strings[tables.symbols[tables.locations[frame].symbol].name];
        let frames = tables.frames(stack).take(kernel_frames + LIBRARY_FRAMES);
        let mut kinds = frames.filter_map(|frame| Self::of_function(name(frame)));
        match kinds.next() {
            Some(Self::Futex) => {
                kinds.find(|outer| matches!(outer, Self::Join | Self::Lock)).unwrap_or(Self::Futex)
            }
            innermost => innermost.unwrap_or(Self::Unknown),
        }
    }
}

/// Caches the kind of each stack. The ids are those of one tick.
#[derive(Default)]
pub struct WaitKinds(FxHashMap<StackId, WaitKind>);

impl WaitKinds {
    pub fn of(&mut self, site: Option<SampleSite>, tables: &Tables) -> WaitKind {
        let Some(SampleSite { stack, .. }) = site else { return WaitKind::Unknown };
        *self.0.entry(stack).or_insert_with(|| WaitKind::of_stack(stack, tables))
    }
}
