//! Disassembles aarch64. Capstone gives the text, and the few encodings that hold addresses are
//! decoded here.

use capstone::arch::BuildsCapstone;
use capstone::arch::arm64::ArchMode;
use capstone::{Capstone, CsResult};
use rustc_hash::FxHashSet;

use super::code::{Code, Decoded, Flow, blank_target};
use crate::aarch64::Encoding;

const WIDTH: usize = 4;

pub fn disassemble(code: &Code) -> CsResult<Vec<Decoded>> {
    let capstone = Capstone::new().arm64().mode(ArchMode::Arm).build()?;
    let words = Encoding::all(code.bytes);
    let placed = (0_u64..).step_by(WIDTH).zip(words.iter().copied());
    let mut found = Vec::new();
    for (offset, word) in placed {
        if code.omits(offset..offset + WIDTH as u64, &mut found) {
            continue;
        }
        found.push(Decoded {
            offset,
            ..describe(&capstone, word, code.start.wrapping_add(offset), code)?
        });
    }

    let jump_target = |decoded: &Decoded| match decoded.flow {
        Flow::Jump(target) => Some(target),
        _ => None,
    };
    let targets: FxHashSet<u64> = found.iter().filter_map(jump_target).collect();
    let mut pages = Pages::default();
    for decoded in &mut found {
        let offset = decoded.offset;
        let word = words[offset as usize / WIDTH];
        if decoded.is_omitted() {
            pages = Pages::default();
            continue;
        }
        if targets.contains(&offset) {
            pages = Pages::default();
        }
        let data = pages.step(word, code.start.wrapping_add(offset));
        decoded.comment = data.and_then(|address| code.name(address));
        if !matches!(decoded.flow, Flow::Next | Flow::Jump(_)) || decoded.mnemonic == "b" {
            pages = Pages::default();
        }
    }
    Ok(found)
}

fn describe(capstone: &Capstone, word: Encoding, address: u64, code: &Code) -> CsResult<Decoded> {
    let instructions = capstone.disasm_count(&word.0.to_le_bytes(), address, 1)?;
    let Some(instruction) = instructions.first() else {
        let operands = format!("{:#010x}", word.0);
        return Ok(Decoded { mnemonic: ".inst".to_owned(), operands, ..Decoded::default() });
    };
    let mnemonic = match instruction.mnemonic().unwrap_or_default() {
        // Each condition has two names, and these are objdump's.
        "b.lo" => "b.cc".to_owned(),
        "b.hs" => "b.cs".to_owned(),
        other => other.to_owned(),
    };
    let operands = instruction.op_str().unwrap_or_default();
    let (flow, operands) = match (word.branch_distance(), mnemonic.as_str()) {
        (Some(0), "b" | "bl") if code.unrelocated => blank_target(mnemonic == "bl"),
        (Some(distance), _) => {
            let target = address.wrapping_add_signed(distance);
            let (flow, name) = if mnemonic == "bl" { code.call(target) } else { code.jump(target) };
            let others = operands.rfind(' ').map_or("", |space| &operands[..=space]);
            (flow, format!("{others}{name}"))
        }
        (None, "adr" | "adrp") => (Flow::Next, operands.replace('#', "")),
        (None, "ret" | "retaa" | "retab" | "eret") => (Flow::Return, operands.to_owned()),
        (None, "br" | "braa" | "brab" | "braaz" | "brabz") => {
            (Flow::Leave(None), operands.to_owned())
        }
        (None, name) if name.starts_with("blr") => (Flow::Call(None), operands.to_owned()),
        (None, _) => (Flow::Next, operands.to_owned()),
    };
    Ok(Decoded { mnemonic, operands, flow, ..Decoded::default() })
}

/// What `adrp` left in each register. An address takes two instructions: `adrp` gives its page,
/// and an `add`, a load or a store the rest.
#[derive(Default)]
struct Pages([Option<u64>; 32]);

impl Pages {
    /// Notes what an instruction does to the registers, and returns the address that it uses.
    fn step(&mut self, word: Encoding, address: u64) -> Option<u64> {
        let register = |lowest| word.field(lowest, 5) as usize;
        if word.is(0x9f00_0000, 0x9000_0000) {
            self.0[register(0)] = Some(word.relative_address(address));
            return None;
        }
        let in_page = |scale: u32| {
            self.0[register(5)]
                .map(|page| page.wrapping_add(u64::from(word.field(10, 12)) << scale))
        };
        let used = match word {
            _ if word.is(0x9f00_0000, 0x1000_0000) => Some(word.relative_address(address)), // adr
            _ if word.is(0xffc0_0000, 0x9100_0000) => in_page(0),                           // add
            _ if word.is(0xff80_0000, 0x3d80_0000) => in_page(4), // ldr and str of 16 bytes
            _ if word.is(0x3b00_0000, 0x3900_0000) => in_page(word.field(30, 2)), // ldr, str
            _ => None,
        };
        // Most instructions write the register in their lowest field, and a load of a pair writes a
        // second. Forgetting a page needlessly costs only a name.
        self.0[register(0)] = None;
        if word.is(0x3a00_0000, 0x2800_0000) {
            self.0[register(10)] = None;
        }
        used
    }
}
