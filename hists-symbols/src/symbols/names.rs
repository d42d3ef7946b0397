//! The names of symbols. A large program has far more than a profile meets, so they stay in their
//! string tables, and only those that are asked for are measured and made into text.

use std::borrow::Cow;

use crate::Function;
use crate::bytes::Bytes;

/// The bytes of which any ends a name.
pub type Ends = [u8; 3];

/// Those of an ELF string table.
pub const NUL: Ends = [0; 3];

/// A name whose end may be yet to be found.
#[derive(Clone, Copy, Debug)]
pub struct LazyName<'a> {
    rest: &'a [u8],
    ends: Option<Ends>,
}

impl<'a> From<&'a [u8]> for LazyName<'a> {
    fn from(whole: &'a [u8]) -> Self {
        Self { rest: whole, ends: None }
    }
}

impl<'a> LazyName<'a> {
    /// As the file has it.
    pub fn bytes(self) -> &'a [u8] {
        let end = self.ends.and_then(|[a, b, c]| memchr::memchr3(a, b, c, self.rest));
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// As text, still mangled.
    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// A [`Function`] whose name has not been read.
#[derive(Clone, Copy, Debug)]
pub struct LazyFunction<'a> {
    /// Its name.
    pub name: LazyName<'a>,
    /// Its first address.
    pub start: u64,
    /// Its length in bytes.
    pub size: u64,
}

impl<'a> From<LazyFunction<'a>> for Function<'a> {
    fn from(LazyFunction { name, start, size }: LazyFunction<'a>) -> Self {
        Self { name: name.text(), start, size }
    }
}

/// One of the texts in [`Names`].
#[derive(Clone, Copy, Debug)]
pub struct TextId(u8);

/// Where a name starts.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)]
pub struct NameId {
    pub text: TextId,
    pub offset: u32,
}

/// The text of the names that no file has.
const MADE_UP: TextId = TextId(u8::MAX);

/// The few texts that hold the names of one list of symbols.
#[derive(Clone, Default)]
pub struct Names {
    texts: Vec<(Bytes, Ends)>,
    made_up: Vec<u8>,
}

impl Names {
    pub fn add_text(&mut self, text: Bytes, ends: Ends) -> TextId {
        self.texts.push((text, ends));
        TextId(self.texts.len() as u8 - 1)
    }

    /// Takes the texts of `other`, and returns what makes its ids into ours.
    pub fn append(&mut self, other: Self) -> impl Fn(NameId) -> NameId + use<> {
        let before = self.texts.len() as u8;
        self.texts.extend(other.texts);
        move |id| NameId { text: TextId(id.text.0 + before), ..id }
    }

    pub fn make_up(&mut self, name: &[u8]) -> NameId {
        let offset = self.made_up.len() as u32;
        self.made_up.extend(name.iter().chain(&[0]));
        NameId { text: MADE_UP, offset }
    }

    #[inline]
    pub fn get(&self, NameId { text, offset }: NameId) -> LazyName<'_> {
        let (text, ends) = match self.texts.get(usize::from(text.0)) {
            Some((text, ends)) => (&text[..], *ends),
            None => (&self.made_up[..], NUL),
        };
        LazyName { rest: &text[offset as usize..], ends: Some(ends) }
    }
}
