//! The names of symbols. A large program has far more symbols than a profile meets, so names stay
//! in their string tables. A name's length is found, and its bytes are checked as UTF-8, only when
//! it is asked for.

use std::borrow::Cow;

use crate::bytes::Bytes;

/// Three bytes, any of which ends a name.
pub type Terminators = [u8; 3];

/// The terminators of an ELF string table.
pub const NUL: Terminators = [0; 3];

/// A symbol's name, still mangled. Its end is searched for only when it is read.
#[derive(Clone, Copy, Debug)]
pub struct SymbolName<'a> {
    rest: &'a [u8],
    terminators: Option<Terminators>,
}

impl<'a> From<&'a [u8]> for SymbolName<'a> {
    fn from(whole: &'a [u8]) -> Self {
        Self { rest: whole, terminators: None }
    }
}

impl<'a> SymbolName<'a> {
    /// The name as the file has it.
    pub fn bytes(self) -> &'a [u8] {
        let end = self.terminators.and_then(|[a, b, c]| memchr::memchr3(a, b, c, self.rest));
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// The name as text. Bytes that are not UTF-8 are replaced.
    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// A symbol of a binary. Within one binary, its start address identifies it.
#[derive(Clone, Copy, Debug)]
pub struct SymbolRef<'a> {
    /// The symbol's name.
    pub name: SymbolName<'a>,
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub size: u64,
}

/// One of the string tables in [`Names`].
#[derive(Clone, Copy, Debug)]
pub struct TextId(u8);

/// Where a name starts.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)]
pub struct NameId {
    pub text: TextId,
    pub offset: u32,
}

/// The string table for names that no file has, such as `puts@plt`.
const SYNTHETIC: TextId = TextId(u8::MAX);

/// The few string tables that hold the names of one list of symbols.
#[derive(Clone, Default)]
pub struct Names {
    texts: Vec<(Bytes, Terminators)>,
    synthetic: Vec<u8>,
}

impl Names {
    pub fn add_text(&mut self, text: Bytes, terminators: Terminators) -> TextId {
        self.texts.push((text, terminators));
        TextId(self.texts.len() as u8 - 1)
    }

    /// Takes over the string tables of `other`, and returns a function that translates its ids into
    /// ours.
    pub fn append(&mut self, other: Self) -> impl Fn(NameId) -> NameId + use<> {
        let before = self.texts.len() as u8;
        self.texts.extend(other.texts);
        move |id| NameId { text: TextId(id.text.0 + before), ..id }
    }

    pub fn add_synthetic(&mut self, name: &[u8]) -> NameId {
        let offset = self.synthetic.len() as u32;
        self.synthetic.extend(name.iter().chain(&[0]));
        NameId { text: SYNTHETIC, offset }
    }

    #[inline]
    pub fn get(&self, NameId { text, offset }: NameId) -> SymbolName<'_> {
        let (text, terminators) = match self.texts.get(usize::from(text.0)) {
            Some((text, terminators)) => (&text[..], *terminators),
            None => (&self.synthetic[..], NUL),
        };
        SymbolName { rest: &text[offset as usize..], terminators: Some(terminators) }
    }
}
