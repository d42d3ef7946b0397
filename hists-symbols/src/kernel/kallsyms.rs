//! Reads the kernel's list of its own and its modules' symbols.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fmt, fs};

use hists_core::stage::beside;

use crate::Reason;
use crate::bytes::Bytes;
use crate::symbols::names::NameId;
use crate::symbols::table::{AliasRule, Binding, Kind, RawSymbol, SymbolList, SymbolTable};

/// A recorded mapping of this size or more covers more than the kernel's image.
const LARGEST_KERNEL: u64 = 256 << 20;
/// Few lines are shorter, so this gives an estimate of the number of symbols.
const SHORT_LINE_BYTES: usize = 32;

/// The text of a kallsyms file: lines of `ADDRESS TYPE NAME`, and a tab and `[MODULE]`.
pub struct Kallsyms {
    pub text: Bytes,
    /// Where the first line of a module starts, so that modules need not scan the whole kernel.
    modules_from: usize,
    /// The kernel's own symbols, under each [`AliasRule`].
    kernel: [OnceLock<Result<Arc<SymbolTable>, Reason>>; 2],
}

/// A kallsyms file that is read only once, however many clones of this handle there are.
#[derive(Clone, Default)]
pub struct SharedKallsyms(Arc<OnceLock<Result<Kallsyms, Reason>>>);

impl SharedKallsyms {
    pub(crate) fn get_or_read(&self, path: &Path) -> Result<&Kallsyms, Reason> {
        let read = || Ok(Kallsyms::new(fs::read(path)?.into()));
        self.0.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

impl fmt::Debug for SharedKallsyms {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("SharedKallsyms").finish_non_exhaustive()
    }
}

struct Line<'a> {
    start: u64,
    name: &'a [u8],
    /// The offset of the name in the text.
    offset: u32,
    binding: Binding,
    is_code: bool,
    module: Option<&'a [u8]>,
}

impl Kallsyms {
    pub fn new(text: Bytes) -> Self {
        let first_tab = memchr::memchr(b'\t', &text).unwrap_or(text.len());
        let modules_from = line_start(&text, first_tab);
        Self { text, modules_from, kernel: Default::default() }
    }

    /// The kernel's own symbols, and the address of the one called `anchor`.
    pub fn kernel(
        &self,
        anchor: Option<&str>,
        rule: AliasRule,
    ) -> Result<(Arc<SymbolTable>, Option<u64>), Reason> {
        let table = self.kernel[rule as usize]
            .get_or_init(|| self.kernel_table(rule).map(Arc::new))
            .clone()?;
        let named = |name: &str| self.own(0..self.text.len()).find(|it| it.name == name.as_bytes());
        let anchor = anchor.and_then(named);
        Ok((table, anchor.map(|line| line.start)))
    }

    /// The lines in `range` that belong to no module.
    fn own(&self, range: Range<usize>) -> impl Iterator<Item = Line<'_>> {
        lines(&self.text[..range.end], range.start).filter(|line| line.module.is_none())
    }

    fn list<'a>(&self, lines: impl Iterator<Item = Line<'a>>, capacity: usize) -> SymbolList {
        let mut list = SymbolList::default();
        let text = list.names.add_text(self.text.clone(), *b"\t\r\n");
        list.symbols.reserve(capacity);
        list.symbols.extend(lines.map(|Line { start, name, offset, binding, .. }| RawSymbol {
            name: NameId { text, offset },
            start,
            size: 0,
            binding,
            kind: if is_section_boundary(name) { Kind::Label } else { Kind::Unsized },
        }));
        list
    }

    fn kernel_table(&self, rule: AliasRule) -> Result<SymbolTable, Reason> {
        // Every worker waits for this table, so a second thread parses half of the lines. With one
        // thread, the report of a short recording takes about 10% longer.
        let middle = line_start(&self.text, self.text.len() / 2);
        let room = self.modules_from / SHORT_LINE_BYTES;
        let (mut list, second_half) = beside(
            || self.list(self.own(0..middle), room),
            || self.list(self.own(middle..self.text.len()), room / 2),
        );
        list.append(second_half);
        if list.symbols.is_empty() {
            return Err(Reason::damaged("it lists no kernel symbols"));
        }
        if list.symbols.iter().all(|symbol| symbol.start == 0) {
            return Err(Reason::HiddenKernelAddresses);
        }
        list.resolve(rule);
        Ok(SymbolTable::new(list))
    }

    /// Whether a kernel that perf saw mapped with this size cannot be the one that is listed.
    pub fn contradicts_size(&self, size: u64) -> bool {
        let address_of = |name: &str| {
            let end =
                memchr::memmem::find(&self.text, format!(" {name}\n").as_bytes())? + 1 + name.len();
            let start = line_start(&self.text, end);
            Some(parse(&self.text, start..end)?.start).filter(|&address| address != 0)
        };
        let [starts, ends] = [["_text", "_stext"], ["_etext", "_edata"]]
            .map(|names| Vec::from_iter(names.into_iter().filter_map(address_of)));
        // Old recorders let the mapping reach to the first module, or to the end of memory.
        (1..LARGEST_KERNEL).contains(&size)
            && !(starts.is_empty() || ends.is_empty())
            && !starts.iter().any(|start| ends.contains(&start.wrapping_add(size)))
    }

    /// The symbols of a module, provided that it is listed where the recording saw it.
    pub fn module(&self, name: &str, load_address: u64, rule: AliasRule) -> Option<SymbolTable> {
        let own: Vec<_> = lines(&self.text, self.modules_from)
            .filter(|line| line.module == Some(name.as_bytes()))
            .collect();
        // Any other address means another boot or another load, and maybe other code.
        let first_page = load_address..load_address.saturating_add(4096);
        own.iter().find(|line| line.is_code && first_page.contains(&line.start))?;
        let mut list = self.list(own.into_iter(), 0);
        list.resolve(rule);
        Some(SymbolTable::new(list))
    }
}

/// kallsyms has neither types nor sizes, so the labels that the kernel's linker script puts around
/// sections are known by their names. `__lock_text_start`, for one, shares its address with the
/// first spinlock function.
fn is_section_boundary(name: &[u8]) -> bool {
    const BOUNDS: [&[u8]; 6] =
        [b"_text", b"_stext", b"_etext", b"_sinittext", b"_einittext", b"__pi__text"];
    const ENDINGS: [&[u8]; 4] = [b"_text_start", b"_text_end", b"_thunk_start", b"_thunk_end"];
    name.starts_with(b"_")
        && (BOUNDS.contains(&name) || ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// The start of the line that holds the byte at `offset`.
fn line_start(text: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |before| before + 1)
}

fn lines(text: &[u8], from: usize) -> impl Iterator<Item = Line<'_>> {
    let mut start = from;
    let ends = memchr::memchr_iter(b'\n', &text[from..]).map(move |end| from + end);
    let ends = ends.chain([text.len()]);
    ends.filter_map(move |end| parse(text, std::mem::replace(&mut start, end + 1)..end))
}

#[inline]
fn parse(text: &[u8], range: Range<usize>) -> Option<Line<'_>> {
    let line = text[range.clone()].trim_ascii_end();
    let (address, rest) = line.split_at(memchr::memchr(b' ', line)?);
    let [b' ', kind, b' ', rest @ ..] = rest else { return None };
    let binding = match kind {
        b'T' | b'D' | b'B' => Binding::Global,
        b't' | b'd' | b'b' | b'w' => Binding::Local,
        b'W' => Binding::Weak,
        _ => return None,
    };
    let (name, module) = match rest.ends_with(b"]").then(|| memchr::memchr(b'\t', rest)).flatten() {
        Some(tab) => (&rest[..tab], Some(rest[tab..].strip_prefix(b"\t[")?.strip_suffix(b"]")?)),
        None => (rest, None),
    };
    // ARM marks code and data with symbols such as `$x`.
    (!matches!(name.first()?, b'$' | b'\t' | b'\r')).then_some(Line {
        start: hexadecimal(address)?,
        name,
        offset: (range.start + line.len() - rest.len()).try_into().ok()?,
        binding,
        is_code: matches!(kind, b'T' | b't' | b'W' | b'w'),
        module,
    })
}

/// With `u64::from_str_radix` in place of this, the report of a short recording takes about 13%
/// longer.
#[inline]
fn hexadecimal(digits: &[u8]) -> Option<u64> {
    let (mut padded, mut bytes) = ([b'0'; 16], [0; 8]);
    let start = padded.len().checked_sub(digits.len()).filter(|_| !digits.is_empty())?;
    padded[start..].copy_from_slice(digits);
    // No branch depends on a digit, because the processor could not predict it.
    let is_valid = padded.iter().fold(true, |valid, digit| valid & digit.is_ascii_hexdigit());
    let values = padded.map(|digit| (digit & 0xf) + 9 * (digit >> 6));
    for (byte, [high, low]) in bytes.iter_mut().zip(values.as_chunks().0) {
        *byte = high << 4 | low;
    }
    is_valid.then_some(u64::from_be_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use super::AliasRule::*;
    use super::*;

    const TEXT: &str = "ffffffff81000000 T _text\nffffffff81000000 t startup\n\
        ffffffff81000040 T schedule\nffffffff81000050 r constant\nffffffff81000060 t $x\n\
        not a line\nffffffff81000064 t \tnameless\n\
        ffffffffc0001020 t second\t[snd_hda]\nffffffffc0001000 t first\t[snd_hda]";

    #[test]
    fn the_kernel_has_its_own_code_and_data() {
        let (table, anchor) =
            Kallsyms::new(Vec::from(TEXT).into()).kernel(Some("_text"), FunctionsFirst).unwrap();
        assert_eq!(anchor, Some(0xffffffff81000000));
        assert_eq!(table.at(0xffffffff81000001).unwrap().name.text(), "startup");
        assert_eq!(table.at(0xffffffff81000068).unwrap().name.text(), "schedule");
        assert!(table.at(0xffffffffc0001000).is_none());
    }

    #[test]
    fn the_start_of_a_section_does_not_take_its_first_function() {
        let text = "1000 T _raw_spin_trylock\n1000 T __lock_text_start\n1040 T __lock_text_end\n";
        let kallsyms = Kallsyms::new(Vec::from(text).into());
        let name = |rule, address| {
            kallsyms.kernel(None, rule).unwrap().0.at(address).unwrap().name.text().into_owned()
        };
        assert_eq!(name(FunctionsFirst, 0x1010), "_raw_spin_trylock");
        assert_eq!(name(FunctionsFirst, 0x1040), "__lock_text_end");
        assert_eq!(name(LikePerf, 0x1010), "__lock_text_start");
    }

    #[test]
    fn a_copy_with_windows_line_ends_has_the_same_names() {
        let kallsyms = Kallsyms::new(Vec::from(TEXT.replace('\n', "\r\n")).into());
        let (table, anchor) = kallsyms.kernel(Some("_text"), FunctionsFirst).unwrap();
        assert_eq!(anchor, Some(0xffffffff81000000));
        assert_eq!(table.at(0xffffffff81000041).unwrap().name.text(), "schedule");
        let module = kallsyms.module("snd_hda", 0xffffffffc0001000, FunctionsFirst).unwrap();
        assert_eq!(module.at(0xffffffffc0001020).unwrap().name.text(), "second");
    }

    #[test]
    fn a_module_must_be_where_it_was_recorded() {
        let kallsyms = Kallsyms::new(Vec::from(TEXT).into());
        let table = kallsyms.module("snd_hda", 0xffffffffc0001000, FunctionsFirst).unwrap();
        assert_eq!(table.at(0xffffffffc000101f).unwrap().name.text(), "first");
        assert!(kallsyms.module("snd_hda", 0xffffffffc0000000, FunctionsFirst).is_none());
        assert!(kallsyms.module("snd", 0xffffffffc0001000, FunctionsFirst).is_none());
    }

    #[test]
    fn the_size_of_the_code_tells_kernels_apart() {
        let kallsyms = Kallsyms::new(Vec::from("1000 T _text\n5000 T _etext\n").into());
        let sizes = [0x4000, 0x4010, 0, u64::MAX];
        assert_eq!(sizes.map(|size| kallsyms.contradicts_size(size)), [false, true, false, false]);
    }

    #[test]
    fn zeros_mean_hidden_addresses() {
        let hidden = Kallsyms::new(Vec::from("00 T _text\n00 T f\n").into());
        assert_eq!(hidden.kernel(None, FunctionsFirst).err(), Some(Reason::HiddenKernelAddresses));
    }
}
