//! Writes numbers and text in the recording's byte order, as [`Cursor`](super::Cursor) reads them.

use super::Order;

/// perf pads the strings of its features to a multiple of this.
const TEXT_ALIGNMENT: usize = 64;

/// The bytes that have been written.
#[derive(Default)]
pub struct Builder {
    pub bytes: Vec<u8>,
    order: Order,
}

macro_rules! numbers {
    ($($number:ident),*) => {$(
        #[inline]
        pub fn $number(&mut self, number: $number) -> &mut Self {
            self.raw(&match self.order {
                Order::Little => number.to_le_bytes(),
                Order::Big => number.to_be_bytes(),
            })
        }
    )*};
}

impl Builder {
    numbers!(u16, u32, u64);

    pub fn new(order: Order) -> Self {
        Self { bytes: Vec::new(), order }
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// `bytes`, and then zeros up to `length`.
    pub fn padded(&mut self, bytes: &[u8], length: usize) -> &mut Self {
        self.raw(bytes).raw(&vec![0; length - bytes.len()])
    }

    /// A length, and then that many bytes.
    pub fn counted(&mut self, bytes: &[u8]) -> &mut Self {
        self.u32(bytes.len() as u32).raw(bytes)
    }

    /// A length, and then text padded to that length.
    pub fn counted_text(&mut self, text: &str) -> &mut Self {
        let length = (text.len() + 1).next_multiple_of(TEXT_ALIGNMENT);
        self.u32(length as u32).padded(text.as_bytes(), length)
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }
}
