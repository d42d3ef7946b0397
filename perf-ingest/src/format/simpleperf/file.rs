//! One object's symbol table, in the old layout or as a protocol buffer.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use hists_symbols::{EmbeddedSymbol, EmbeddedTable};
use prost::Message;

use crate::format::Cursor;

/// The types of object whose symbols have link addresses. Those of the others have addresses as a
/// profile does: offsets in a file of Java's bytecode, and virtual addresses in the kernel.
const MODULE: u32 = 1;
const ELF: u32 = 2;
const UNKNOWN_OFFSET: u64 = u64::MAX;

pub struct File {
    pub path: PathBuf,
    pub table: EmbeddedTable,
}

impl File {
    pub fn parse(mut body: Cursor) -> Option<Self> {
        let name = body.terminated()?;
        let (kind, code_address, count) = (body.u32()?, body.u64()?, body.u32()?);
        let symbol = |_| {
            let (start, size) = (body.u64()?, body.u32()?.into());
            Some(EmbeddedSymbol { start, size, name: body.terminated()?.into() })
        };
        let symbols = (0..count).map(symbol).collect::<Option<_>>()?;
        // The first versions end here.
        let code_offset = body.u64();
        Some(Self::new(name, kind, EmbeddedTable { code_address, code_offset, symbols }))
    }

    pub fn decode(body: Cursor) -> Option<Self> {
        let file = FileMessage::decode(body.rest()).ok()?;
        let symbol =
            |it: SymbolMessage| EmbeddedSymbol { start: it.start, size: it.size, name: it.name };
        let table = EmbeddedTable {
            code_address: file.code_address,
            code_offset: file.elf.or(file.module).map(|it| it.code_offset),
            symbols: file.symbols.into_iter().map(symbol).collect(),
        };
        Some(Self::new(&file.path, file.kind, table))
    }

    fn new(name: &[u8], kind: u32, mut table: EmbeddedTable) -> Self {
        match kind {
            MODULE | ELF => _ = table.code_offset.take_if(|offset| *offset == UNKNOWN_OFFSET),
            _ => (table.code_address, table.code_offset) = (0, Some(0)),
        }
        Self { path: path(name), table }
    }
}

#[derive(Message)]
struct FileMessage {
    #[prost(bytes = "vec", tag = "1")]
    path: Vec<u8>,
    #[prost(uint32, tag = "2")]
    kind: u32,
    #[prost(uint64, tag = "3")]
    code_address: u64,
    #[prost(message, repeated, tag = "4")]
    symbols: Vec<SymbolMessage>,
    #[prost(message, optional, tag = "6")]
    elf: Option<OffsetMessage>,
    #[prost(message, optional, tag = "7")]
    module: Option<OffsetMessage>,
}

#[derive(Message)]
struct SymbolMessage {
    #[prost(uint64, tag = "1")]
    start: u64,
    #[prost(uint64, tag = "2")]
    size: u64,
    #[prost(bytes = "vec", tag = "3")]
    name: Vec<u8>,
}

#[derive(Message)]
struct OffsetMessage {
    #[prost(uint64, tag = "1")]
    code_offset: u64,
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
