//! Joins samples with the call chains that the kernel recorded later.
//!
//! With `--call-graph fp,defer`, a sample in the kernel has a *cookie* in place of its user frames.
//! Those follow in a record of their own, which `perf script --no-merge-callchains` prints as it
//! is:
//!
//! ```text
//! app  7  1.000010:  250000 cycles:
//!     ffffffff83bb5bf6 vfs_read+0x2e6 ([kernel.kallsyms])
//!            b00000006 (cookie) ([unknown])
//!
//! app  7  1.000020: DEFERRED CALLCHAIN [cookie: b00000006]
//!         7f18fe337fa7 read+0x7 (/lib/libc.so.6)
//! ```

use std::collections::BTreeMap;

use hists_core::model::LocationId;

use super::words::hex;

/// When the waiting samples have more frames than this, their deferred chains are taken to be
/// missing.
const MAX_WAITING_FRAMES: usize = 1 << 22;

/// A thread's id, if it was printed, and a cookie.
pub type ChainKey = (Option<i32>, u64);

pub struct WaitingSample {
    pub heading: String,
    /// The kernel's frames, innermost first.
    pub frames: Vec<LocationId>,
}

#[derive(Default)]
pub struct WaitingSamples {
    samples: BTreeMap<ChainKey, Vec<WaitingSample>>,
    frames: usize,
}

impl WaitingSamples {
    pub fn add(&mut self, key: ChainKey, sample: WaitingSample) {
        self.frames += sample.frames.len() + 1;
        self.samples.entry(key).or_default().push(sample);
    }

    pub fn is_full(&self) -> bool {
        self.frames > MAX_WAITING_FRAMES
    }

    /// The samples that one chain completes. A long system call has several.
    pub fn take(&mut self, key: ChainKey) -> Vec<WaitingSample> {
        let samples = self.samples.remove(&key).unwrap_or_default();
        self.frames -= samples.iter().map(|sample| sample.frames.len() + 1).sum::<usize>();
        samples
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = WaitingSample> + use<> {
        std::mem::take(self).samples.into_values().flatten()
    }
}

/// The cookie, if that is what the text of a frame holds.
pub fn cookie_of_frame(text: &str) -> Option<u64> {
    let (address, names) = text.split_once(' ')?;
    names.starts_with("(cookie)").then(|| hex(address))?
}

/// The fields of the thread and the cookie, if `line` is the heading of a deferred chain.
pub fn split_heading(line: &str) -> Option<(&str, u64)> {
    let (fields, cookie) = line.strip_suffix(']')?.rsplit_once("DEFERRED CALLCHAIN [cookie: ")?;
    Some((fields.trim_end(), hex(cookie)?))
}
