//! Starting threads where the system may refuse them, as under `ulimit -u` or a container's limit.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::{env, io, thread};

use rayon::ThreadPoolBuilder;

type Job = Box<dyn FnOnce() + Send>;

static POOL_IS_MAIN_THREAD: AtomicBool = AtomicBool::new(false);

/// A builder for a thread that may use rayon. It fails if the system has refused the worker
/// threads: the main thread is then rayon's only worker, and would deadlock by waiting for the new
/// thread.
pub fn new_thread() -> io::Result<thread::Builder> {
    if POOL_IS_MAIN_THREAD.load(Relaxed) {
        return Err(io::Error::other("the system refused an earlier one"));
    }
    Ok(thread::Builder::new())
}

/// Runs `own` on this thread and `other` on a new one, or one after the other if the system refuses
/// a thread. Unlike `rayon::join`, this steals no other work while it waits, so it may be called
/// under a lock if neither function uses rayon.
pub fn beside<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let thread = new_thread().and_then(|it| it.spawn_scoped(scope, &other));
        let own = own();
        match thread {
            Ok(thread) => (own, thread.join().unwrap_or_else(|panic| resume_unwind(panic))),
            Err(_) => (own, other()),
        }
    })
}

/// A thread that is started before it gets its job. If the system refuses the thread, the caller
/// still owns the job and can run it itself, which `thread::spawn` does not allow.
pub struct IdleThread(Sender<Job>);

impl IdleThread {
    /// Starts the thread. It ends with its job, or when this is dropped.
    pub fn start(name: &str) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel::<Job>();
        new_thread()?.name(name.into()).spawn(move || receiver.recv().map(|job| job()))?;
        Ok(Self(sender))
    }

    /// Gives the thread its job.
    pub fn run(self, job: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(job)).expect("the thread waits for this");
    }
}

/// Starts rayon's global pool: a worker for each processor, or else the calling thread alone.
/// rayon gives its global pool one attempt, so the threads are started before it is asked.
pub(super) fn start_pool() {
    let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|number| number.parse().ok());
    let wanted = asked.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let workers: io::Result<Vec<_>> = (0..wanted).map(|_| IdleThread::start("worker")).collect();
    let builder = ThreadPoolBuilder::new();
    // This fails only if the program has started the pool itself, and that pool is then used.
    let _ = match workers {
        Ok(mut workers) => builder
            .num_threads(wanted)
            .spawn_handler(|worker| {
                workers.pop().ok_or(io::ErrorKind::WouldBlock)?.run(|| worker.run());
                Ok(())
            })
            .build_global(),
        Err(_) => {
            let built = builder.num_threads(1).use_current_thread().build_global();
            built.inspect(|()| POOL_IS_MAIN_THREAD.store(true, Relaxed))
        }
    };
}
