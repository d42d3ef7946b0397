//! The thread that copies files into the build-id cache, so that a large one holds up no sample.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hists_core::model::KERNEL;
use hists_core::stage;
use hists_symbols::keep::{CacheWriter, JitFile};
use hists_symbols::{Binary, ObjectIdentity};
use rustc_hash::FxHashMap;

use crate::machine::DsoId;

/// How often the copies of JIT files are brought up to date.
const UPDATE_INTERVAL: Duration = Duration::from_millis(500);

/// Work for the copier. The bytes in a job are the id under which the cache files the copy.
pub enum Job {
    Binary(Box<ObjectIdentity>, Arc<Binary>, Vec<u8>),
    Kernel(Vec<u8>),
    /// Holds a JIT file open, in case a sample needs it.
    Follow(DsoId, JitFile),
    /// Copies a followed file from now on.
    KeepFollowed(DsoId, PathBuf, Vec<u8>),
    /// Copies the rest of a followed file, and closes it.
    Release(DsoId),
}

pub struct Copier {
    jobs: Sender<Job>,
    thread: JoinHandle<Option<String>>,
}

impl Copier {
    pub fn start(cache: CacheWriter) -> io::Result<Self> {
        let (jobs, receiver) = mpsc::channel();
        let copies = Copies { cache, followed: FxHashMap::default(), failures: None };
        let thread = stage::new_thread()?.name("copier".into());
        Ok(Self { jobs, thread: thread.spawn(move || copies.run(&receiver))? })
    }

    pub fn send(&self, job: Job) {
        // The thread ends early only by a panic, which `finish` passes on.
        self.jobs.send(job).ok();
    }

    /// Waits for all jobs. Returns a warning if some failed.
    pub fn finish(self) -> Option<String> {
        drop(self.jobs);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Followed {
    file: JitFile,
    /// The file's recorded path and its copy id, once it is needed.
    copy: Option<(PathBuf, Vec<u8>)>,
}

struct Copies {
    cache: CacheWriter,
    followed: FxHashMap<DsoId, Followed>,
    /// The first failure in words, and the number of later ones.
    failures: Option<(String, usize)>,
}

impl Copies {
    fn run(mut self, jobs: &Receiver<Job>) -> Option<String> {
        let mut next_update = Instant::now() + UPDATE_INTERVAL;
        loop {
            match jobs.recv_timeout(next_update.duration_since(Instant::now())) {
                Ok(job) => self.carry_out(job),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if Instant::now() >= next_update {
                self.update_all();
                next_update = Instant::now() + UPDATE_INTERVAL;
            }
        }
        self.update_all();
        let (first, more) = self.failures?;
        let more = if more == 0 { String::new() } else { format!(", nor of {more} more files") };
        Some(format!(
            "{} got no copy of {first}{more}; its names are lost if it is changed or removed, so \
             run `perf-hists archive` before that",
            self.cache.folder().display()
        ))
    }

    fn carry_out(&mut self, job: Job) {
        match job {
            Job::Binary(identity, binary, id) => {
                let outcome = self.cache.keep_binary(&identity, &binary, &id);
                self.note(&identity.path, outcome);
            }
            Job::Kernel(build_id) => {
                let outcome = self.cache.keep_kernel(&build_id);
                self.note(KERNEL.as_ref(), outcome);
            }
            Job::Follow(dso, file) => _ = self.followed.insert(dso, Followed { file, copy: None }),
            Job::KeepFollowed(dso, path, id) => {
                self.followed.entry(dso).and_modify(|followed| followed.copy = Some((path, id)));
                self.update(dso);
            }
            Job::Release(dso) => {
                self.update(dso);
                self.followed.remove(&dso);
            }
        }
    }

    fn update_all(&mut self) {
        Vec::from_iter(self.followed.keys().copied()).into_iter().for_each(|dso| self.update(dso));
    }

    fn update(&mut self, dso: DsoId) {
        let Some(Followed { file, copy }) = self.followed.get_mut(&dso) else { return };
        let Some((_, id)) = copy else { return file.open_latest() };
        if let Err(error) = self.cache.keep_jit_file(file, id)
            && let Some((path, _)) = copy.take()
        {
            self.note(&path, Err(error));
        }
    }

    fn note(&mut self, path: &Path, outcome: io::Result<()>) {
        match (outcome, &mut self.failures) {
            (Ok(()), _) => {}
            (Err(_), Some((_, more))) => *more += 1,
            (Err(error), none) => *none = Some((format!("{} ({error})", path.display()), 0)),
        }
    }
}
