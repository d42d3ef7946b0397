//! The limits on a pprof file. Its samples and tables refer to each other by number, so a small
//! file can describe more than any memory holds: 100,000 references to a location of 50,000 lines
//! take 300 KB, and stand for five billion frames.

use hists_core::Result;
use hists_core::limits::Limit;
use hists_core::pprof::Profile;

pub const FILE: Limit = Limit::new(1 << 30, "1 GiB for a pprof file, unpacked");
/// A field is decoded whole, and can then take 24 times its size.
pub const FIELD: Limit = Limit::new(16 << 20, "16 MiB for one sample, location or string");
pub const VALUES: Limit = Limit::new(16_000_000, "16,000,000 values other than zero");
pub const LABEL: Limit = Limit::new(8 << 20, "8 MiB for a sample's label");
pub const TYPE_NAME: Limit = Limit::new(4096, "4,096 bytes for a sample type's name and unit");
pub const PATTERN: Limit = Limit::new(1 << 20, "1 MiB for a pattern of frames to drop");
/// Each use of a string counts.
pub const TEXT: Limit = Limit::new(2 << 30, "2 GiB of names and labels, counting each use");

const TABLE_ITEMS: Limit = Limit::new(10_000_000, "10,000,000 items in a pprof file's tables");
const FRAMES_PER_LOCATION: usize = 32;
const FURTHER_FRAMES: Limit =
    Limit::new(16_000_000, "32 frames for each location in its samples, and 16,000,000 more");

/// Counts the items of a profile's tables while those grow.
#[derive(Default)]
pub struct TableSize {
    counted_locations: usize,
    lines: usize,
}

impl TableSize {
    pub fn check(&mut self, profile: &Profile) -> Result<()> {
        let Profile { sample_types, mappings, locations, functions, strings, comments, .. } =
            profile;
        self.lines +=
            locations[self.counted_locations..].iter().map(|it| it.lines.len()).sum::<usize>();
        self.counted_locations = locations.len();
        let code = mappings.len() + locations.len() + self.lines + functions.len();
        TABLE_ITEMS.check(code + sample_types.len() + strings.len() + comments.len())
    }
}

/// Counts the frames that the samples' locations have expanded to.
#[derive(Default)]
pub struct Expansion {
    locations: usize,
    frames: usize,
}

impl Expansion {
    pub fn add(&mut self, locations: usize, frames: usize) -> Result<()> {
        (self.locations, self.frames) = (self.locations + locations, self.frames + frames);
        FURTHER_FRAMES.check(self.frames.saturating_sub(FRAMES_PER_LOCATION * self.locations))
    }
}
