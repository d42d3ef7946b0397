//! Reads numbers and text in the recording's byte order, without ever passing the end.

/// The byte order of the machine that recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Little,
    Big,
}

/// The bytes that are still to be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    order: Order,
}

macro_rules! numbers {
    ($($number:ident),*) => {$(
        #[inline]
        pub fn $number(&mut self) -> Option<$number> {
            let (bytes, rest) = self.rest.split_first_chunk()?;
            self.rest = rest;
            Some(match self.order {
                Order::Little => $number::from_le_bytes(*bytes),
                Order::Big => $number::from_be_bytes(*bytes),
            })
        }
    )*};
}

impl<'a> Cursor<'a> {
    numbers!(u8, u16, u32, i32, u64);

    #[inline]
    pub fn new(bytes: &'a [u8], order: Order) -> Self {
        Self { rest: bytes, order }
    }

    #[inline]
    pub fn order(&self) -> Order {
        self.order
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        let bytes;
        (bytes, self.rest) = self.rest.split_at_checked(usize::try_from(length).ok()?)?;
        Some(bytes)
    }

    /// A cursor over the next `length` bytes.
    #[inline]
    pub fn take(&mut self, length: u64) -> Option<Self> {
        Some(Self::new(self.bytes(length)?, self.order))
    }

    /// A cursor that starts `offset` bytes further on.
    #[inline]
    pub fn at(mut self, offset: u64) -> Option<Self> {
        self.bytes(offset)?;
        Some(self)
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Option<Words<'a>> {
        Some(Words { words: self.bytes(count.checked_mul(8)?)?.as_chunks().0, order: self.order })
    }

    /// A count, and then that many words.
    #[inline]
    pub fn counted_words(&mut self) -> Option<Words<'a>> {
        let count = self.u64()?;
        self.words(count)
    }

    /// All the whole words that are left.
    pub fn rest_as_words(&self) -> Words<'a> {
        Words { words: self.rest.as_chunks().0, order: self.order }
    }

    /// What is left, up to its first zero byte.
    pub fn until_nul(&self) -> &'a [u8] {
        self.rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// [`until_nul`](Self::until_nul), as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.until_nul()).into_owned()
    }

    /// Reads text and the zero that ends it.
    pub fn terminated(&mut self) -> Option<&'a [u8]> {
        let text = self.until_nul();
        self.bytes(text.len() as u64 + 1).map(|_| text)
    }

    /// A length of 32 bits, and then that many bytes.
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()?;
        self.bytes(length.into())
    }

    /// A length, and then text padded to that length.
    pub fn counted_text(&mut self) -> Option<String> {
        Some(Self::new(self.counted()?, self.order).text())
    }
}

/// An array of 64-bit words, decoded on access.
#[derive(Clone, Copy, Debug, Default)]
pub struct Words<'a> {
    words: &'a [[u8; 8]],
    order: Order,
}

impl<'a> Words<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + 'a {
        self.words.iter().map(move |&word| match self.order {
            Order::Little => u64::from_le_bytes(word),
            Order::Big => u64::from_be_bytes(word),
        })
    }

    /// The words in runs of `length`, without any remainder.
    pub fn runs(self, length: usize) -> impl Iterator<Item = Cursor<'a>> {
        self.words.chunks_exact(length).map(move |run| Cursor::new(run.as_flattened(), self.order))
    }

    #[inline]
    pub fn get(self, index: u8) -> Option<Cursor<'a>> {
        Some(Cursor::new(self.words.get(usize::from(index))?, self.order))
    }

    /// The first `count` words. There must be at least that many.
    #[inline]
    pub fn first(self, count: usize) -> Self {
        Self { words: &self.words[..count], ..self }
    }

    /// The last `count` words. There must be at least that many.
    #[inline]
    pub fn last(self, count: usize) -> Self {
        Self { words: &self.words[self.len() - count..], ..self }
    }

    /// The length of the longest suffix that both arrays have in common.
    #[inline]
    pub fn common_suffix(self, other: Self) -> usize {
        let pairs = self.words.iter().rev().zip(other.words.iter().rev());
        pairs.take_while(|(own, other)| own == other).count()
    }

    /// The words before the first that passes `test`, and the rest.
    #[inline]
    pub fn split_before(self, test: impl Fn(u64) -> bool) -> (Self, Self) {
        let (before, rest) = self.words.split_at(self.iter().position(test).unwrap_or(self.len()));
        (Self { words: before, ..self }, Self { words: rest, ..self })
    }

    #[inline]
    pub fn split_first(self) -> Option<(u64, Self)> {
        Some((self.iter().next()?, Self { words: self.words.get(1..)?, ..self }))
    }
}
