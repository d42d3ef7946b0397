//! The header at the start of a recording.

use std::ops::Range;

use hists_core::magic;
use hists_core::perf_data::PIPE_HEADER_SIZE;

use super::{Attribute, Cursor, Events, Features, Order, feature};

/// A shrunk recording that lacks its last records has this as the offset of the header's table of
/// event types, which perf has long ceased to use.
pub const ENDS_EARLY: u64 = 1;
/// The first headers ended before the feature bits.
const FILE_HEADER_SIZES: Range<u64> = 72..4096;
/// The size of today's header, which ends with those bits.
pub const FILE_HEADER_SIZE: u64 = 104;
/// A section is an offset and a size.
pub const SECTION_SIZE: u64 = 16;

/// How a recording is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A header that points to the attributes, the records and the features.
    File,
    /// Nothing but records.
    Pipe,
}

impl Form {
    /// What the first bytes announce. `None` if they are not the start of a recording.
    pub fn of(start: &[u8]) -> Option<(Self, Order)> {
        let order = match start.first_chunk()? {
            magic::RECORDING => Order::Little,
            magic::BIG_ENDIAN_RECORDING => Order::Big,
            _ => return None,
        };
        let piped = Cursor::new(&start[8..], order).u64() == Some(PIPE_HEADER_SIZE as u64);
        Some((if piped { Self::Pipe } else { Self::File }, order))
    }
}

/// The header of the file form, with all that it points to but the records.
#[derive(Debug)]
pub struct FileHeader {
    pub events: Events,
    pub features: Features,
    /// Where the records start.
    pub data_offset: u64,
    /// The size of the records, which is zero until the recorder finishes.
    pub data_size: u64,
    /// The offset of the first feature that could not be read.
    pub broken_feature: Option<u64>,
    pub ends_early: bool,
    /// Where the file has each event's attribute and ids, and each feature.
    pub event_bytes: Vec<(Range<usize>, Range<usize>)>,
    pub feature_bytes: Vec<(u64, Range<usize>)>,
}

impl FileHeader {
    /// Fails, with the cause, only if no record could be understood.
    pub fn parse(file: Cursor) -> Result<Self, &'static str> {
        let word = |offset| {
            file.at(offset).and_then(|mut field| field.u64()).ok_or("it ends inside its header")
        };
        let size = word(8)?;
        if !FILE_HEADER_SIZES.contains(&size) {
            return Err("its header is damaged");
        }
        let mut header = Self {
            events: Events::default(),
            features: Features::default(),
            data_offset: word(40)?,
            data_size: word(48)?,
            broken_feature: None,
            ends_early: word(56) == Ok(ENDS_EARLY),
            event_bytes: Vec::new(),
            feature_bytes: Vec::new(),
        };
        header.read_events(file, word(16)?, word(24)?, word(32)?)?;
        if header.data_offset < size {
            return Err("its header is damaged");
        }
        if header.data_size != 0 && size >= FILE_HEADER_SIZE {
            header.read_features(file, [word(72)?, word(80)?, word(88)?, word(96)?]);
        }
        Ok(header)
    }

    fn read_events(
        &mut self,
        file: Cursor,
        stride: u64,
        offset: u64,
        size: u64,
    ) -> Result<(), &'static str> {
        const BROKEN: &str = "its list of events is cut or damaged";
        let mut list = file.at(offset).and_then(|mut rest| rest.take(size)).ok_or(BROKEN)?;
        // Lists of ids do not overlap, so together they fit in the file.
        let mut room = file.rest().len();
        while !list.rest().is_empty() {
            let mut entry = list.take(stride).ok_or(BROKEN)?;
            let start = range_in(file, entry).start;
            let attribute = Attribute::parse(&mut entry).ok_or(BROKEN)?;
            let ids = section(file, &mut entry).ok_or(BROKEN)?;
            room = room.checked_sub(ids.rest().len()).ok_or(BROKEN)?;
            self.events.add(attribute, ids.rest_as_words().iter())?;
            self.event_bytes.push((start..start + attribute.size as usize, range_in(file, ids)));
        }
        if self.events.list().is_empty() { Err("it lists no event") } else { Ok(()) }
    }

    /// Reads the features that `bits` lists.
    fn read_features(&mut self, file: Cursor, mut bits: [u64; 4]) {
        // A 32-bit recorder writes the bits as 32-bit words. Every recorder names its host.
        let has_host_name = |bits: u64| bits >> feature::HOST_NAME & 1 != 0;
        if file.order() == Order::Big && !has_host_name(bits[0]) && has_host_name(bits[0] >> 32) {
            bits = bits.map(|word| word.rotate_left(32));
        }
        let mut entry = self.data_offset.saturating_add(self.data_size);
        for number in
            (0..256).filter(|&number| bits[number as usize / 64] >> (number % 64) & 1 != 0)
        {
            let body = file.at(entry).and_then(|mut entry| section(file, &mut entry));
            match body.filter(|&body| self.features.read(number, body, &mut self.events).is_some())
            {
                Some(body) => self.feature_bytes.push((number, range_in(file, body))),
                None => _ = self.broken_feature.get_or_insert(entry),
            }
            entry = entry.saturating_add(SECTION_SIZE);
        }
    }
}

/// Follows the offset and the size at `pointer`.
fn section<'a>(file: Cursor<'a>, pointer: &mut Cursor) -> Option<Cursor<'a>> {
    file.at(pointer.u64()?)?.take(pointer.u64()?)
}

/// The offsets of a `part` of `file`.
fn range_in(file: Cursor, part: Cursor) -> Range<usize> {
    let start = part.rest().as_ptr().addr() - file.rest().as_ptr().addr();
    start..start + part.rest().len()
}
