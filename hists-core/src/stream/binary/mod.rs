//! The binary form: a magic and a version, then frames.
//!
//! A frame is a tag byte, the payload's length, the payload, and a CRC-32 of those three. Most
//! payloads are bincode items, one after another, so a long table splits anywhere. Rows and stack
//! nodes come by the million, and are packed by column instead.

mod codec;
mod decoder;
mod encoder;
mod packed;
mod wire;

pub(super) use decoder::Decoder;
pub(super) use encoder::Encoder;

pub(super) const MAGIC: &[u8; 8] = b"PERFHIST";
const VERSION: u32 = 1;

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
    /// A reader that does not know a tag with this bit may skip the frame.
    pub const SKIPPABLE: u8 = 0x80;
    pub const FIELDS: u8 = 0x91;
    pub const FIELD_VALUES: u8 = 0x92;
    pub const ATTACHMENT: u8 = 0x93;
}
