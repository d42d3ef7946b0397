//! The rings of all processors, as large as this user may lock in memory.
//!
//! Each processor has a ring for each [`Channel`]. A flood of samples thus never costs a mapping or
//! a context switch, and each kind of record wakes the reader as early as it needs to.

use std::io;
use std::ops::{Index, IndexMut};

use hists_core::{Error, Result, units};

use super::rights;
use super::ring::{Ring, Tally};

/// The smallest ring, which holds two samples with the largest copies of a stack.
const LEAST_BYTES: usize = 128 << 10;
const MOST_BYTES: usize = 16 << 20;
/// The limit on the sample rings of all processors together.
const MOST_LOCKED_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Samples,
    /// Mappings, names, forks and exits. Each wakes the reader, while the process can still be
    /// asked for its command line.
    SideBand,
    /// With `--wall`, every context switch and wake-up.
    Switches,
    /// With `--wall`, copies of the stack at those switches that the budget allows.
    WaitStacks,
}

impl Channel {
    /// The size of its rings if those for samples have `bytes`.
    fn size(self, bytes: usize) -> usize {
        let size = match self {
            Self::Samples => bytes,
            Self::SideBand => (bytes / 16).clamp(32 << 10, 1 << 20),
            Self::Switches => (bytes / 2).clamp(64 << 10, 8 << 20),
            Self::WaitStacks => (bytes / 2).clamp(LEAST_BYTES, 8 << 20),
        };
        size.max(rustix::param::page_size())
    }
}

pub struct Buffers {
    rings: [Vec<Ring>; 4],
    /// The size of each ring for samples.
    pub sample_bytes: usize,
}

impl Buffers {
    /// Maps rings for these channels. Those for samples have the size that the user has `asked`
    /// for.
    pub fn map(channels: &[Channel], cpus: &[i32], asked: Option<usize>) -> Result<Self> {
        let largest = (MOST_LOCKED_BYTES / cpus.len()).clamp(LEAST_BYTES, MOST_BYTES);
        let mut bytes = asked.unwrap_or(1 << largest.ilog2());
        // A user may lock `ulimit -l` plus `perf_event_mlock_kb`, and shares the latter with their
        // other recordings. The only way to learn what is left is to try.
        loop {
            match Self::of_size(bytes, channels, cpus) {
                Ok(buffers) => return Ok(buffers),
                Err(error) if !matches!(error.raw_os_error(), Some(libc::EPERM | libc::ENOMEM)) => {
                    return Err(rights::refusal(&error, "your processes"));
                }
                Err(_) if asked.is_none() && bytes > LEAST_BYTES => bytes /= 2,
                Err(_) => {
                    let other =
                        if asked.is_some() { "leave out -m" } else { "end other recordings" };
                    return Err(Error::failed(format!(
                        "you may not lock buffers of {} for each of {} processors; {other}, or \
                         raise `ulimit -l` or kernel.perf_event_mlock_kb",
                        units::size(bytes as u64),
                        cpus.len()
                    )));
                }
            }
        }
    }

    fn of_size(sample_bytes: usize, channels: &[Channel], cpus: &[i32]) -> io::Result<Self> {
        let mut buffers = Self { rings: Default::default(), sample_bytes };
        for &channel in channels {
            let size = channel.size(sample_bytes);
            let wake_bytes = if channel == Channel::SideBand { 1 } else { size / 4 };
            for &cpu in cpus {
                buffers[channel].push(Ring::new(cpu, size, wake_bytes)?);
            }
        }
        Ok(buffers)
    }

    /// Drops all records so far but those of the side band, which later samples need.
    pub fn start_afresh(&mut self) {
        for channel in [Channel::Samples, Channel::WaitStacks, Channel::Switches] {
            self[channel].iter_mut().for_each(Ring::start_afresh);
        }
    }

    /// Counts the records that were read and lost. The stacks of waits are left out, because the
    /// budget drops them on purpose.
    pub fn tally(&self) -> Tally {
        let counted = [Channel::Samples, Channel::SideBand, Channel::Switches];
        let rings = counted.into_iter().flat_map(|channel| &self[channel]);
        rings.map(|ring| ring.tally).fold(Tally::default(), Tally::plus)
    }

    pub fn all(&self) -> impl Iterator<Item = &Ring> {
        self.rings.iter().flatten()
    }
}

impl Index<Channel> for Buffers {
    type Output = Vec<Ring>;

    fn index(&self, channel: Channel) -> &Vec<Ring> {
        &self.rings[channel as usize]
    }
}

impl IndexMut<Channel> for Buffers {
    fn index_mut(&mut self, channel: Channel) -> &mut Vec<Ring> {
        &mut self.rings[channel as usize]
    }
}
