//! A function's code, as `perf-annotate --attach` puts it into a stream.
//!
//! A listing has no costs. Its reader adds them up from the rows, so it stays true under any later
//! filter or selection.

use serde::{Deserialize, Serialize};

use crate::model::{LocationId, ObjectKind, Profile, SymbolId, Tables};
use crate::{Error, Result};

/// The kind of attachment that holds a [`Listing`], as JSON.
pub const KIND: &str = "listing";
/// What stands between two calls in [`Instruction::inlined`].
pub const INLINED_IN: &str = ", in ";

/// One function of one build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    /// The function's name.
    pub symbol: String,
    /// The object's short name.
    pub dso: String,
    /// The object's recorded path.
    pub path: String,
    /// The object's build id in hexadecimal. Empty if it is unknown.
    pub build_id: String,
    /// The object's recorded inode, which tells builds apart where there is no build id.
    #[serde(with = "hexadecimal")]
    pub inode: u64,
    /// As [`Symbol::start`](crate::model::Symbol::start).
    #[serde(with = "hexadecimal")]
    pub start: u64,
    /// The function's length in bytes.
    pub size: u64,
    /// What is missing or doubtful, each with its remedy.
    pub notes: Vec<String>,
    /// The function's instructions per cycle, over the whole stream.
    pub ipc: Option<f64>,
    /// The percentage of the instructions that have an IPC.
    pub ipc_coverage: Option<f64>,
    /// The source files of the code. The file that defines the function comes first.
    pub files: Vec<SourceFile>,
    /// In the order of their offsets. If the code was not found, each sampled offset has a blank
    /// instruction.
    pub instructions: Vec<Instruction>,
}

/// The parts of a source file that a function was made of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceFile {
    /// The file's path when it was compiled.
    pub path: String,
    /// The number and the text of each line that has code, and of the lines around those, in order.
    pub lines: Vec<(u32, String)>,
}

/// One instruction. Samples at any address before the next instruction belong to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instruction {
    /// The distance in bytes from the function's start.
    pub offset: u64,
    /// The mnemonic and operands.
    pub text: String,
    /// Where execution goes next.
    #[serde(skip_serializing_if = "Flow::is_next")]
    pub flow: Flow,
    /// For a jump, the position of the instruction that it leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<usize>,
    /// For a call or a jump out of the function, where it leads, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee: Option<String>,
    /// The position of its source file in [`Listing::files`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<usize>,
    /// The line number in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The calls that inlined that line, as in `inner at prog.c:6`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
    /// The position of the file, and the line, of each of those calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<(usize, u32)>,
    /// The data that it touches, as the key `typeoff` has it, if that was asked for and is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The instructions per cycle of the blocks that contain this instruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipc: Option<f64>,
    /// For a branch, the mean cycles since the taken branch before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<f64>,
}

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flow {
    /// To the next instruction.
    #[default]
    Next,
    /// A jump within the function, which may be conditional.
    Jump,
    /// A jump out of the function or to a computed address, which may be conditional.
    Leave,
    /// To a function, and back.
    Call,
    /// To the caller.
    Return,
}

impl Flow {
    fn is_next(&self) -> bool {
        *self == Self::Next
    }
}

/// The listings that a profile carries. Every jump target and file position has been checked to be
/// in bounds.
pub fn attached(profile: &Profile) -> Result<Vec<Listing>> {
    let read = |(name, bytes): (&str, &[u8])| {
        let listing = serde_json::from_slice::<Listing>(bytes).map_err(|error| error.to_string());
        listing.and_then(Listing::validated).map_err(|why| {
            Error::failed(format!(
                "the listing `{name}` is damaged: {why}; run perf-annotate --attach again"
            ))
        })
    };
    profile.attachments().of_kind(KIND).map(read).collect()
}

impl Listing {
    /// Attaches the listing to a profile, in place of any listing of the same code.
    pub fn attach_to(&self, profile: &mut Profile) -> Result<()> {
        let Self { symbol, dso, path, build_id, inode, start, .. } = self;
        let build = if build_id.is_empty() { &format!("{path}:{inode}") } else { build_id };
        let bytes = serde_json::to_vec(self).map_err(std::io::Error::from)?;
        profile.attach(KIND, &format!("{symbol} {dso} {build} {start:#x}"), bytes);
        Ok(())
    }

    fn validated(self) -> Result<Self, String> {
        let is_sound = |it: &Instruction| {
            it.target.is_none_or(|target| target < self.instructions.len())
                && it.file.is_none_or(|file| file < self.files.len())
                && it.inlined_at.iter().all(|&(file, _)| file < self.files.len())
        };
        let in_order = self.instructions.is_sorted_by_key(|it| it.offset);
        match in_order && self.instructions.iter().all(is_sound) {
            true => Ok(self),
            false => Err("its instructions are out of order, or refer to what it lacks".into()),
        }
    }

    /// The position of the instruction at `location`, unless that is in another function or build.
    pub fn instruction_at(&self, tables: &Tables, location: LocationId) -> Option<usize> {
        let location = &tables.locations[location];
        let (symbol, object) = (&tables.symbols[location.symbol], &tables.objects[location.object]);
        let is_here = location.symbol != SymbolId::NONE
            && !symbol.inlined
            && fixed_part(object.kind, symbol.start) == fixed_part(object.kind, self.start)
            && tables.strings[symbol.name] == self.symbol
            && tables.object_name(location.object) == self.dso
            && hex::encode(&object.build_id) == self.build_id
            && (!self.build_id.is_empty()
                || (object.inode == self.inode && tables.strings[object.path] == self.path));
        let offset = is_here.then(|| location.address.saturating_sub(symbol.start))?;
        self.instructions.partition_point(|it| it.offset <= offset).checked_sub(1)
    }
}

/// The part of an address that is the same on every machine that runs the build. Only a kernel's
/// addresses vary, because KASLR moves the kernel at boot.
pub fn fixed_part(kind: ObjectKind, address: u64) -> u64 {
    /// Kernels are moved by a multiple of this at boot.
    const KERNEL_ALIGNMENT: u64 = 1 << 16;
    if kind == ObjectKind::Kernel { address % KERNEL_ALIGNMENT } else { address }
}

/// Writes an address as a hex string, because JavaScript and jq round numbers above 2^53.
mod hexadecimal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(number: &u64, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&format_args!("{number:#x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
        let text = String::deserialize(input)?;
        u64::from_str_radix(text.trim_start_matches("0x"), 16).map_err(de::Error::custom)
    }
}
