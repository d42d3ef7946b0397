//! The binary form: a magic and a version, then frames.
//!
//! A frame is a tag byte, the payload's length, the payload, and a CRC-32 of those three. Most
//! payloads are bincode items, one after another, so a long table splits anywhere. Rows and stack
//! nodes come by the million, and are packed by column instead.
//!
//! | Module | Job |
//! |---|---|
//! | `encoder`, `decoder`, `items` | profiles to frames, frames to items, and items to profiles |
//! | `wire`, `adapter`, `codec` | the bytes of an item, by serde and bincode |
//! | `packed` | the bytes of rows, stack nodes and field values |
//! | `unrolled` | faster readers for locations, entries and measures |
//! | `version1` | the frames that were different in version 1 |

mod adapter;
mod codec;
mod decoder;
mod encoder;
mod items;
mod packed;
mod unrolled;
mod version1;
mod wire;

pub(super) use decoder::Decoder;
pub(super) use encoder::Encoder;

pub(super) const MAGIC: &[u8; 8] = crate::magic::STREAM;
const VERSION: u32 = 2;

/// The bytes before a frame's payload: its tag and its length.
const FRAME_HEAD: usize = 5;
const MAX_PAYLOAD: usize = 8 << 20;
/// The most rows or stack nodes in a frame. A batch of rows then fits the processor's cache.
const MAX_PACKED: usize = 8192;

/// The tags, which say what a frame holds.
mod tag {
    pub const META: u8 = 1;
    pub const RUNS: u8 = 2;
    pub const STRINGS: u8 = 3;
    pub const OBJECTS: u8 = 4;
    pub const SYMBOLS: u8 = 5;
    pub const LABELS: u8 = 6;
    pub const LOCATIONS: u8 = 7;
    pub const THREADS: u8 = 8;
    pub const STACKS: u8 = 9;
    pub const BRANCHES: u8 = 10;
    pub const LAST_NAMES: u8 = 11;
    pub const ROWS: u8 = 12;
    pub const REPORT: u8 = 13;
    pub const SECTION: u8 = 14;
    pub const ENTRIES: u8 = 15;
    pub const TICK: u8 = 16;
    pub const END: u8 = 17;
    pub const FIELDS: u8 = 18;
    pub const FIELD_VALUES: u8 = 19;
    pub const ATTACHMENT: u8 = 20;
    pub const CODE_SEGMENTS: u8 = 21;
    pub const MAPPED_SIZES: u8 = 22;
    pub const JOINED_FUNCTIONS: u8 = 23;
    pub const DROPPED: u8 = 24;
    pub const DROPPED_ROWS: u8 = 25;
    pub const LINE_HASHES: u8 = 26;
    pub const ORIGINS: u8 = 27;
    pub const ARCHIVES: u8 = 28;
}
