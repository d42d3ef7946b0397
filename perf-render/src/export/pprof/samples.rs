//! Encodes samples on all cores. Each sample spells out its whole stack, which is most of the file.

use std::io::{self, Write};
use std::ops::Range;

use hists_core::pprof::{SAMPLE_FIELD, Sample};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};
use rayon::prelude::*;

use super::locations::Locations;
use crate::export::stack_samples::Frames;

/// The field of a [`Sample`] that holds its location ids.
const LOCATIONS_FIELD: u32 = 1;
const TASK_SAMPLES: usize = 1024;
const MOST_SAMPLES: usize = 32 * TASK_SAMPLES;
const MOST_BYTES: usize = 8 << 20;

/// Samples whose stacks are yet to be encoded.
#[derive(Default)]
pub struct PendingSamples {
    /// Each sample's frames, and its part of `other_fields`.
    samples: Vec<(Frames, Range<usize>)>,
    other_fields: Vec<u8>,
}

impl PendingSamples {
    /// Adds a sample that has the values and the labels of `rest`. Returns whether it is time to
    /// [`write`](Self::write).
    pub fn push(&mut self, frames: Frames, rest: &Sample) -> bool {
        let start = self.other_fields.len();
        rest.encode_raw(&mut self.other_fields);
        self.samples.push((frames, start..self.other_fields.len()));
        self.samples.len() == MOST_SAMPLES || self.other_fields.len() >= MOST_BYTES
    }

    /// Writes the samples as fields of a profile, and removes them.
    pub fn write(&mut self, locations: &Locations, out: &mut impl Write) -> io::Result<()> {
        let encode = |samples: &[(Frames, Range<usize>)]| {
            let (mut bytes, mut ids) = (Vec::new(), Vec::new());
            for (frames, other_fields) in samples {
                ids.clear();
                locations.for_each_id(*frames, |id| encode_varint(id, &mut ids));
                // A field's key takes one byte.
                let of_ids = 1 + encoded_len_varint(ids.len() as u64) + ids.len();
                start_field(SAMPLE_FIELD, of_ids + other_fields.len(), &mut bytes);
                start_field(LOCATIONS_FIELD, ids.len(), &mut bytes);
                bytes.extend_from_slice(&ids);
                bytes.extend_from_slice(&self.other_fields[other_fields.clone()]);
            }
            bytes
        };
        let pieces = Vec::from_par_iter(self.samples.par_chunks(TASK_SAMPLES).map(encode));
        self.samples.clear();
        self.other_fields.clear();
        pieces.iter().try_for_each(|piece| out.write_all(piece))
    }
}

fn start_field(field: u32, length: usize, out: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, out);
    encode_varint(length as u64, out);
}
