//! Merges equal samples within a chunk, for `--omit times`.
//!
//! Workers do this, so that the single thread that writes rows, and every later stage, has far
//! fewer rows to handle. Unlike [`aggregate`](super::aggregate), it keeps thread ids and fields.
//!
//! Without this step, a report of 320 MB of system calls by command and id takes 60% longer.

use std::hash::BuildHasher;

use hists_core::model::{Datum, Row};
use hists_core::stream::{FieldValue, Fields};
use rustc_hash::FxBuildHasher;

use super::decoded::{Decoded, ParsedSample};
use super::sites::PackedLocation;

/// Each slot holds only the last sample that hashed to it. Equal samples that are missed for that
/// reason are merged by a later stage.
const CACHE_SLOTS: usize = 4096;
const NO_SAMPLE: u32 = u32::MAX;

#[derive(Default)]
pub struct SampleMerger {
    /// For each hash, the position of the last kept sample that had it.
    recent: Vec<u32>,
    /// The fields of those samples.
    fields: Fields,
}

impl SampleMerger {
    pub fn merge_and_drop_times(&mut self, decoded: &mut Decoded) {
        // Samples with stacks or extras are not merged. A stack is stored as its difference from
        // the previous stack, and few such samples are equal anyway.
        if decoded.can_merge_samples() {
            self.merge(decoded);
        }
        decoded.samples.iter_mut().for_each(|it| (it.time, it.cpu) = (0, Row::NO_CPU));
    }

    fn merge(&mut self, Decoded { samples, fields, sampled, .. }: &mut Decoded) {
        self.recent.clear();
        self.recent.resize(CACHE_SLOTS, NO_SAMPLE);
        self.fields.clear();
        let mut values_of_kept: Vec<&[FieldValue]> = Vec::with_capacity(samples.len());
        let mut open = sampled.open.iter_mut();
        for (position, values) in (0..samples.len()).zip(fields.by_row()) {
            let (sample, location) = (samples[position], sampled.found[position]);
            let next = values_of_kept.len();
            if location == PackedLocation::OPEN {
                open.next().into_iter().for_each(|query| query.position = next);
            } else {
                let hash =
                    FxBuildHasher.hash_one((location, identity(&sample), hash_of(fields, values)));
                let recent = &mut self.recent[hash as usize % CACHE_SLOTS];
                let other = *recent as usize;
                if other < next
                    && (sampled.found[other], identity(&samples[other]))
                        == (location, identity(&sample))
                    && are_equal(fields, values_of_kept[other], values)
                    && let Some(period) = samples[other].period.checked_add(sample.period)
                {
                    samples[other].period = period;
                    samples[other].count += 1;
                    continue;
                }
                *recent = next as u32;
            }
            (samples[next], sampled.found[next]) = (sample, location);
            self.fields.copy(fields, values, next);
            values_of_kept.push(values);
        }
        samples.truncate(values_of_kept.len());
        sampled.found.truncate(samples.len());
        std::mem::swap(fields, &mut self.fields);
    }
}

#[inline]
fn identity(sample: &ParsedSample) -> u32 {
    u32::from(sample.thread_index) << 16 | u32::from(sample.event)
}

#[inline]
fn hash_of(fields: &Fields, values: &[FieldValue]) -> u64 {
    values.iter().fold(0, |hash, value| {
        let Datum { number, text } = fields.datum(value);
        let of_text = if text.is_empty() { 0 } else { FxBuildHasher.hash_one(text) };
        FxBuildHasher.hash_one((hash ^ of_text, number))
    })
}

#[inline]
fn are_equal(fields: &Fields, a: &[FieldValue], b: &[FieldValue]) -> bool {
    let is_equal = |(a, b): (&FieldValue, &FieldValue)| {
        let (one, other) = (fields.datum(a), fields.datum(b));
        (a.field, one.number, one.text.len()) == (b.field, other.number, other.text.len())
            && (one.text.is_empty() || one.text == other.text)
    };
    a.len() == b.len() && a.iter().zip(b).all(is_equal)
}
