//! The fields of a sample that hold its stack, and how a shrunk recording has them.

use hists_core::perf_data::marker;

use super::sample::{CUT_CODE_MASK, CUT_CODE_SHIFT, counter_words};
use super::{Attribute, Builder, Cursor, Field, Record, Sample, kind};

const WORD_BYTES: usize = 8;

/// A sample's body, without the user's registers and the copy of the stack.
pub struct StackFields<'a> {
    before_chain: &'a [u8],
    chain: &'a [u8],
    after_chain: &'a [u8],
    after_copy: &'a [u8],
}

impl<'a> StackFields<'a> {
    pub fn parse(record: &Record<'a>, attribute: &Attribute) -> Option<Self> {
        let since =
            |start: Cursor<'a>, now: Cursor| &start.rest()[..start.rest().len() - now.rest().len()];
        let (mut body, mut skipped) = (record.body, Sample::default());
        body.words(attribute.layout.words.into())?;
        if attribute.has(Field::Read) {
            counter_words(&mut body, attribute.read_format)?;
        }
        let before_chain = since(record.body, body);
        let length = if attribute.has(Field::CallChain) { body.u64()? } else { 0 };
        let chain = body.bytes(length.checked_mul(WORD_BYTES as u64)?)?;
        let chain_end = body;
        skipped.parse_payload_and_branches(&mut body, attribute)?;
        let after_chain = since(chain_end, body);
        skipped.parse_user_state(&mut body, attribute)?;
        Some(Self { before_chain, chain, after_chain, after_copy: body.rest() })
    }

    /// Leaves out all but so many `words` at the start of the call chain.
    pub fn keep_of_chain(&mut self, words: usize) {
        self.chain = &self.chain[..self.chain.len().min(words * WORD_BYTES)];
    }

    /// The size of the record with no more frames. It has a header and the chain's length too.
    fn size(&self) -> usize {
        let fields = [self.before_chain, self.chain, self.after_chain, self.after_copy];
        2 * WORD_BYTES + fields.iter().map(|field| field.len()).sum::<usize>()
    }

    /// How many frames fit into the record, after their marker.
    pub fn room(&self) -> usize {
        (usize::from(u16::MAX).saturating_sub(self.size()) / WORD_BYTES).saturating_sub(1)
    }

    /// Writes the sample with the user's `frames` at the end of its call chain. They must fit.
    pub fn write_shrunk(&self, record: &Record, frames: &[u64], cut_code: u16, out: &mut Builder) {
        let added = frames.len() + usize::from(!frames.is_empty());
        let misc = record.misc & !(CUT_CODE_MASK << CUT_CODE_SHIFT) | cut_code << CUT_CODE_SHIFT;
        out.u32(kind::SAMPLE).u16(misc).u16((self.size() + added * WORD_BYTES) as u16);
        out.raw(self.before_chain).u64((self.chain.len() / WORD_BYTES + added) as u64);
        out.raw(self.chain);
        if !frames.is_empty() {
            frames.iter().fold(out.u64(marker::USER), |out, &frame| out.u64(frame));
        }
        out.raw(self.after_chain).raw(self.after_copy);
    }
}
