//! Pairs the instructions of two builds by what they do.
//!
//! Addresses, the choice of registers and the layout of the stack frame change with any edit, so
//! they are ignored. Constants, the offsets of fields, and the names of callees and data are
//! compared. For example, `mov 0x8(%rdi),%eax` matches `mov 0x8(%rsi),%ecx`, but not `mov
//! 0x10(%rdi),%eax`.

use std::ops::Range;

use hists_symbols::disassemble::{Decoded, Flow};

use super::stretches::stretches;

/// The most instructions that are aligned. Beyond this, the time for two sides with little in
/// common grows faster than their length.
pub const MAX_ALIGNED: usize = 50_000;
const FRAME_REGISTERS: [&str; 6] = ["rsp", "rbp", "esp", "ebp", "sp", "x29"];
const VECTOR_REGISTERS: [&str; 3] = ["xmm", "ymm", "zmm"];

/// One line of the diff: an instruction of each side, or of only one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The positions of the instructions in the old and the new listing.
    pub at: [Option<usize>; 2],
    /// Whether both sides have an instruction, and the two do the same thing.
    pub same: bool,
}

impl Pair {
    /// The word for this kind of pair in CSV and JSON.
    pub fn name(&self) -> &'static str {
        self.name_and_mark().0
    }

    /// The mark that is printed between the sides, as in `diff -y`.
    pub fn mark(&self) -> &'static str {
        self.name_and_mark().1
    }

    fn name_and_mark(&self) -> (&'static str, &'static str) {
        match self.at {
            [Some(_), Some(_)] if self.same => ("same", " "),
            [Some(_), Some(_)] => ("changed", "|"),
            [Some(_), None] => ("gone", "<"),
            [None, _] => ("new", ">"),
        }
    }
}

/// Pairs the instructions of both sides, keeping their order. A first pass pairs instructions that
/// do the same thing. In the gaps that it leaves, a second pass pairs those that have the same
/// mnemonic.
pub fn align(code: [&[&Decoded]; 2]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let texts = code.map(|side| Vec::from_iter(side.iter().map(|code| normalised(code))));
    let mnemonics = code.map(|side| Vec::from_iter(side.iter().map(|code| mnemonic(code))));
    for (matches, stretch) in stretches(&texts, code.map(|side| 0..side.len())) {
        if matches {
            pairs.extend(together(stretch, true));
            continue;
        }
        for (matches, stretch) in stretches(&mnemonics, stretch) {
            match matches {
                true => pairs.extend(together(stretch, false)),
                false => pairs.extend(apart(stretch)),
            }
        }
    }
    pairs
}

/// The instructions in these ranges, none of them paired.
pub fn apart([old, new]: [Range<usize>; 2]) -> impl Iterator<Item = Pair> {
    let sides = old.map(|at| [Some(at), None]).chain(new.map(|at| [None, Some(at)]));
    sides.map(|at| Pair { at, same: false })
}

/// The instructions in two ranges of one length, each with its counterpart.
pub fn together([old, new]: [Range<usize>; 2], same: bool) -> impl Iterator<Item = Pair> {
    old.zip(new).map(move |(old, new)| Pair { at: [Some(old), Some(new)], same })
}

fn mnemonic(code: &Decoded) -> &str {
    if code.mnemonic.contains("nop") { "nop" } else { &code.mnemonic }
}

/// A normalised text, which is equal for two instructions that do the same thing.
fn normalised(code: &Decoded) -> String {
    let name = mnemonic(code);
    match code.flow {
        _ if name == "nop" => name.to_owned(),
        Flow::Jump(target) => {
            format!("{name} {}", if target <= code.offset { "up" } else { "down" })
        }
        Flow::Call(Some(_)) | Flow::Leave(Some(_)) => {
            format!("{name} {}", code.callee.as_deref().map_or("", stem))
        }
        _ => {
            let data = code.comment.as_deref().map_or("", stem);
            format!("{name} {} {data}", operands(code))
        }
    }
}

/// A symbol's name without an offset such as `+0x10`, and without a compiler's suffix such as
/// `.isra.0`.
fn stem(symbol: &str) -> &str {
    let symbol = symbol.rsplit_once("+0x").map_or(symbol, |(name, _)| name);
    let digit_or_clone = |suffix: &str| {
        suffix.starts_with(|c: char| c.is_ascii_digit())
            || ["isra", "constprop", "part", "cold", "lto_priv", "llvm"].contains(&suffix)
    };
    let mut stem = symbol;
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, suffix)| digit_or_clone(suffix)) {
        stem = rest;
    }
    stem
}

/// The operands without register names, and without numbers that are addresses or stack offsets.
fn operands(code: &Decoded) -> String {
    let words = || code.operands.split(|c: char| !c.is_ascii_alphanumeric());
    let has_address = code.comment.is_some()
        || code.mnemonic.starts_with("adr")
        || words().any(|word| word == "rip" || FRAME_REGISTERS.contains(&word));
    let mut shape = String::new();
    let mut is_constant = false;
    for part in code.operands.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = part.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        shape += match word.chars().next() {
            None => "",
            Some('0'..='9') if has_address && (!is_constant || code.comment.is_some()) => "",
            Some('0'..='9') => word,
            _ => VECTOR_REGISTERS.into_iter().find(|it| word.starts_with(it)).unwrap_or("r"),
        };
        let after = &part[word.len()..];
        shape += if has_address && matches!(after, "+" | "-") { "" } else { after };
        is_constant = after == "$";
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str) -> Vec<Decoded> {
        let decoded = |(offset, line): (u64, &str)| {
            let (line, comment) =
                line.split_once(" # ").map_or((line, None), |it| (it.0, Some(it.1)));
            let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
            let flow = match mnemonic {
                "jne" => Flow::Jump(operands.parse().unwrap()),
                "call" => Flow::Call(Some(0)),
                _ => Flow::Next,
            };
            let callee = (mnemonic == "call").then(|| operands.into());
            let (mnemonic, operands) = (mnemonic.into(), operands.into());
            Decoded { offset, mnemonic, operands, comment: comment.map(Into::into), callee, flow }
        };
        (0..).zip(text.split("; ")).map(decoded).collect()
    }

    fn marks(old: &str, new: &str) -> String {
        let sides = [code(old), code(new)];
        let [old, new] = sides.each_ref().map(Vec::from_iter);
        let pairs = align([&old, &new]);
        for (side, code) in sides.iter().enumerate() {
            assert!(pairs.iter().filter_map(|pair| pair.at[side]).eq(0..code.len()));
        }
        pairs.iter().map(|pair| pair.mark().replace(' ', "=")).collect()
    }

    #[test]
    fn places_and_registers_do_not_count() {
        let old =
            "mov 0x20(%rip),%rax # sink; mov %rax,0x8(%rsp); call f.isra.0; nopl 0x0(%rax); jne 0";
        let new = "push %rbx; mov 0x99(%rip),%rdx # sink; mov %rdx,-0x18(%rbp); call f; nop; jne 1";
        assert_eq!(marks(old, new), ">=====");
    }

    #[test]
    fn constants_fields_widths_and_names_do() {
        let old =
            "cmp $0x8,%eax; mov 0x8(%rdi),%eax; addps %xmm0,%xmm1; call f; incl 0x2(%rip) # a";
        let new =
            "cmp $0x9,%eax; mov 0x10(%rdi),%eax; addps %ymm0,%ymm1; call g; incl 0x2(%rip) # b";
        assert_eq!(marks(old, new), "|||||");
    }

    #[test]
    fn code_that_both_sides_have_pairs_amid_thousands_of_differences() {
        let stretch = |name: &str, step: usize, modulus: usize| {
            let line = |number: usize| format!("{name} ${},%eax", number * step % modulus);
            Vec::from_iter((0..3000).map(line)).join("; ")
        };
        let side = |step| {
            [stretch("add", step, 101), stretch("xor", 1, 3000), stretch("sub", step, 101)]
                .join("; ")
        };
        assert!(marks(&side(3), &side(7)).contains(&"=".repeat(3000)));
    }

    #[test]
    fn other_operations_stand_apart() {
        assert_eq!(marks("inc %eax; shr $0x3,%eax; ret", "inc %eax; div %ecx; ret"), "=<>=");
    }
}
