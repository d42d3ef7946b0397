//! A batch of chunks that go through the rounds together, and the workers' scratch space.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hists_core::locks::locked;
use rayon::prelude::*;

use super::DecodeContext;
use super::decode::{WorkerScratch, decode};
use super::decoded::Decoded;
use super::sites::{Answers, Sites};
use crate::input::Chunk;

/// One scratch space for each worker. No other worker takes its lock.
pub struct WorkerScratches(Vec<Mutex<WorkerScratch>>);

impl Default for WorkerScratches {
    fn default() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }
}

impl WorkerScratches {
    pub fn all(&mut self) -> impl Iterator<Item = &mut WorkerScratch> {
        self.0.iter_mut().map(|scratch| scratch.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    /// The scratch space of the calling worker.
    pub fn own(&self) -> MutexGuard<'_, WorkerScratch> {
        locked(&self.0[rayon::current_thread_index().unwrap_or(0)])
    }
}

#[derive(Default)]
pub struct ChunkBatch {
    pub chunks: Vec<Chunk>,
    /// One for each chunk. Surplus entries from earlier batches are kept to reuse their buffers.
    decoded: Vec<Decoded>,
}

impl ChunkBatch {
    pub fn decode(&mut self, context: DecodeContext, sites: &Sites, scratches: &WorkerScratches) {
        self.decoded.resize_with(self.decoded.len().max(self.chunks.len()), Decoded::default);
        let tasks = self.chunks.par_iter().zip(&mut self.decoded).with_max_len(1);
        tasks.for_each(|(chunk, decoded)| {
            decode(chunk, context, sites, &mut scratches.own(), decoded)
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Chunk, &Decoded)> {
        self.chunks.iter().zip(&self.decoded)
    }

    pub fn decoded(&mut self) -> &mut [Decoded] {
        &mut self.decoded[..self.chunks.len()]
    }

    /// The lists of answers that still have open queries.
    pub fn open_answers(&mut self) -> Vec<&mut Answers> {
        let answers = self.decoded().iter_mut().flat_map(Decoded::answers);
        answers.filter(|answers| !answers.open.is_empty()).collect()
    }

    /// Whether some records will be parsed again in the third round, so that their pages are still
    /// needed.
    pub fn has_extras(&self) -> bool {
        self.iter().any(|(_, decoded)| !decoded.extras.is_empty())
    }

    /// Gives the chunks' pages back to the kernel, with one system call for adjacent chunks.
    pub fn release_pages(&self) {
        let Some(mut done) = self.chunks.first().map(|chunk| chunk.bytes.clone()) else { return };
        for chunk in &self.chunks {
            if !done.extend_to(&chunk.bytes) {
                std::mem::replace(&mut done, chunk.bytes.clone()).release();
            }
        }
        done.release();
    }
}
