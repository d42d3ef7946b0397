//! Shrinks a recording as it comes down a pipe.
//!
//! Each processor has its own buffer, so a sample can arrive before the mapping that it needs.
//! Records are therefore held for a *tick*. They are then unwound and written, and what only
//! earlier samples could need is forgotten, so that memory does not grow with time.

use std::time::{Duration, Instant};

use hists_core::Result;
use hists_core::model::ObjectKind;
use hists_symbols::is_jitdump;

use super::keeper::Keeper;
use super::writer::ShrunkWriter;
use crate::input::{DataFile, Scanner, Step};
use crate::machine::Machine;
use crate::sources::{self, Dates};
use crate::{Options, meta};

const TICK: Duration = Duration::from_millis(250);
/// When this many more bytes are held, those that are ready do not wait for the tick.
const BATCH_BYTES: usize = 16 << 20;
/// When this many bytes are held, they are written even if the recorder has ended no round.
const MOST_HELD_BYTES: usize = 256 << 20;
/// Past threads and mappings are kept for this many nanoseconds, for samples that come late.
const REMEMBERED: u64 = 3_000_000_000;
/// Older threads and mappings are dropped once in this many nanoseconds of the recording.
const SWEEP_INTERVAL: u64 = 1_000_000_000;

struct Follower<'a, 'b> {
    scanner: &'a mut Scanner,
    machine: &'a mut Machine,
    writer: &'a mut ShrunkWriter<'b>,
    dates: Dates,
    options: &'a Options,
    /// Copies the recording's files. `None` if the recording has ended already.
    keeper: Option<Keeper>,
    /// How many of the scanner's waiting changes the keeper has seen.
    foreseen: usize,
    swept_to: u64,
}

pub fn follow(
    pipe: &mut DataFile,
    scanner: &mut Scanner,
    machine: &mut Machine,
    dates: Dates,
    writer: &mut ShrunkWriter,
    options: &Options,
) -> Result<()> {
    scanner.keeps_all_records = true;
    let keeper = writer.is_live().then(|| Keeper::new(machine, options)).transpose()?;
    let mut tick = writer.is_live().then(|| Instant::now() + TICK);
    let mut follower =
        Follower { scanner, machine, writer, dates, options, keeper, foreseen: 0, swept_to: 0 };
    let (mut latest_at_last_tick, mut next_batch) = (0, BATCH_BYTES);
    while pipe.advance(follower.scanner, tick)? == Step::More {
        follower.foresee();
        let (settled, held) = (follower.scanner.settled(), follower.scanner.held_bytes);
        if tick.is_some_and(|tick| Instant::now() >= tick) {
            // An idle recorder may not end its round for a long time.
            follower.release(settled.max(latest_at_last_tick))?;
            follower.writer.flush(follower.scanner)?;
            (latest_at_last_tick, tick) = (follower.scanner.latest(), Some(Instant::now() + TICK));
        } else if held >= next_batch {
            follower.release(if held < MOST_HELD_BYTES { settled } else { u64::MAX })?;
        } else {
            continue;
        }
        next_batch = follower.scanner.held_bytes + BATCH_BYTES;
    }
    follower.foresee();
    follower.release(u64::MAX)?;
    follower.keeper.into_iter().for_each(|keeper| keeper.finish(&options.ui));
    Ok(())
}

impl Follower<'_, '_> {
    /// Shows new mappings to the keeper at once, as their files may be gone in a tick.
    fn foresee(&mut self) {
        let changes = self.scanner.waiting_changes();
        if let Some(keeper) = &mut self.keeper {
            keeper.started = self.scanner.features.started.unwrap_or(keeper.started);
            keeper.foresee(&changes[self.foreseen..], self.machine, &mut self.writer.description);
        }
        self.foreseen = changes.len();
    }

    /// Applies the changes up to `moment`, and hands the chunks up to it to the writer.
    fn release(&mut self, moment: u64) -> Result<()> {
        let Self { scanner, machine, writer, options, .. } = self;
        for (moment, change) in Vec::from_iter(scanner.take_changes(moment)) {
            machine.apply(moment, change, &scanner.features);
        }
        self.foreseen = scanner.waiting_changes().len();
        let settings = meta::settings(scanner, options);
        let recording = sources::provenance(scanner, self.dates, &settings, options);
        let is_of_this_host = recording.is_of_this_host;
        machine.dsos.describe(&scanner.features, recording);
        // A perf map has only names, which unwinding does not need.
        machine.dsos.reopen_outdated(|it| it.kind == ObjectKind::Jit && is_jitdump(&it.path));
        let ready = std::iter::from_fn(|| scanner.take_chunk(|chunk| chunk.moments.1 <= moment));
        let ready = Vec::from_iter(ready);
        writer.add(&ready, scanner, machine)?;
        let sampled = writer.take_sampled();
        if let Some(keeper) = self.keeper.as_mut().filter(|_| is_of_this_host) {
            keeper.keep(sampled, machine, &mut writer.description);
        }
        self.forget_before(moment);
        Ok(())
    }

    fn forget_before(&mut self, moment: u64) {
        let waiting = self.scanner.chunks.iter().map(|chunk| chunk.moments.0);
        let past = waiting.fold(moment.min(self.scanner.latest()), u64::min);
        let past = past.saturating_sub(REMEMBERED);
        if past.saturating_sub(self.swept_to) >= SWEEP_INTERVAL {
            self.machine.forget_before(past);
            self.scanner.forget_chains_before(past);
            self.keeper.iter_mut().for_each(|keeper| keeper.sweep(self.machine));
            self.swept_to = past;
        }
    }
}
