//! The three ways to read a recording: one file or pipe, a folder of files, and a live pipe.

use std::time::{Duration, Instant};

use hists_core::stream::Ending;
use hists_core::{Error, Result};

use super::Session;
use crate::input::{Chunk, DataFile, Step};
use crate::time_order::Horizon;

impl Session<'_> {
    fn advance(&mut self, file: &mut DataFile, deadline: Option<Instant>) -> Result<bool> {
        let step = file.advance(&mut self.scanner, deadline);
        self.take_side_records();
        self.hold_traces()?;
        Ok(step.map_err(|error| Error::from(error).at(self.name))? == Step::More
            && !self.must_stop())
    }

    /// Ctrl-C also reaches the recorder behind a pipe, which then ends the input by itself.
    pub(super) fn must_stop(&mut self) -> bool {
        self.scanner.incidents.interrupted |= !self.is_pipe && self.options.ui.is_interrupted();
        self.scanner.incidents.interrupted
    }

    pub(super) fn read(&mut self, file: &mut DataFile) -> Result<()> {
        while self.advance(file, None)? {
            self.progress.set("reading", file.offset());
            self.release_if_full()?;
        }
        Ok(())
    }

    /// Reads the folder of `perf record --threads`. Its files have no rounds, and any of them may
    /// hold the mappings that another's samples need, so all are scanned before any is converted.
    /// Compressed files are read a second time for their samples, which saves holding them in
    /// memory.
    pub(super) fn read_directory(&mut self, files: &mut [DataFile]) -> Result<()> {
        let (mut mapped, mut read) = (Vec::new(), 0);
        for file in &mut *files {
            while self.advance(file, None)? {
                self.progress.set("reading", read + file.offset());
                self.keep_mapped_chunks(&mut mapped);
            }
            self.keep_mapped_chunks(&mut mapped);
            read += file.size();
        }
        if files.iter().any(DataFile::is_compressed) {
            // Each file starts again at the earliest time.
            self.horizon = Horizon::default();
        } else if self.options.time_order {
            mapped.sort_by_key(|chunk| chunk.moments.0);
        }
        self.scanner.chunks.extend(mapped);
        self.is_scanned = !files.iter().any(DataFile::is_compressed);
        self.release(u64::MAX, 0)?;
        self.scanner.replaying = true;
        for mut file in files.iter().filter(|file| file.is_compressed()).map(DataFile::rewound) {
            while self.advance(&mut file, None)? {
                self.scanner.chunks.retain(|chunk| !chunk.bytes.is_mapped());
                if self.scanner.held_bytes >= self.batch_bytes {
                    self.release(u64::MAX, 0)?;
                }
            }
            self.scanner.chunks.retain(|chunk| !chunk.bytes.is_mapped());
        }
        Ok(())
    }

    /// Takes all chunks from the scanner. Those that are mapped from a file cost no memory, and are
    /// kept.
    fn keep_mapped_chunks(&mut self, mapped: &mut Vec<Chunk>) {
        let chunks = std::iter::from_fn(|| self.scanner.take_chunk(|_| true));
        mapped.extend(chunks.filter(|chunk| chunk.bytes.is_mapped()));
    }

    /// Follows a live pipe, and ends a tick at each `interval`. A tick converts all that has
    /// arrived, because an idle recorder may not end its round for a long time.
    pub(super) fn follow(&mut self, file: &mut DataFile, interval: Duration) -> Result<()> {
        let (mut tick, mut previous_latest) = (Instant::now() + interval, 0);
        while self.advance(file, Some(tick))? {
            self.release_if_full()?;
            if Instant::now() >= tick {
                self.convert_traces()?;
                self.release(u64::MAX, 0)?;
                if !self.awaits_events() {
                    self.conclude(self.scanner.settled().max(previous_latest), Ending::Tick)?;
                    self.converter.finish(&self.machine, Ending::Tick)?;
                }
                // State is kept for one more tick, for the samples that other processors' buffers
                // still hold.
                let past = std::mem::replace(&mut previous_latest, self.scanner.latest());
                self.machine.forget_before(past);
                self.scanner.forget_chains_before(past);
                // After a stall, missed ticks are skipped, and half an interval is left for
                // reading.
                tick = (tick + interval).max(Instant::now() + interval / 2);
            }
        }
        Ok(())
    }
}
