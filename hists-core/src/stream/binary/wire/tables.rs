//! The wire types of the tables' items, of measures and of dropped rows.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::stream::binary::adapter::{list, optional, wire_forms};

wire_forms! {
    Object: ObjectDef, CodeSegment: CodeSegmentDef, Origin: OriginDef,
    ProcessMapping: ProcessMappingDef, Symbol: SymbolDef, Label: LabelDef,
    Location: LocationDef, Thread: ThreadDef, Branch: BranchDef,
    BlockRun: BlockRunDef, Measured: MeasuredDef, DroppedRows: DroppedRowsDef,
    DroppedRow: DroppedRowDef,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Object")]
struct ObjectDef {
    name: StrId,
    path: StrId,
    build_id: Vec<u8>,
    inode: u64,
    #[serde(with = "ObjectKindDef")]
    kind: ObjectKind,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ObjectKind")]
enum ObjectKindDef {
    Other,
    File,
    Kernel,
    Module,
    Vdso,
    Jit,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CodeSegment")]
struct CodeSegmentDef {
    address: u64,
    offset: u64,
    size: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin")]
struct OriginDef {
    device: u64,
    #[serde(with = "list")]
    mappings: Vec<ProcessMapping>,
    ancestors: Vec<i32>,
    has_own_build_id: bool,
    has_ended: bool,
    copy_id: Vec<u8>,
    #[serde(skip)]
    first_mapped: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ProcessMapping")]
struct ProcessMappingDef {
    pid: i32,
    address: u64,
    inode: u64,
    #[serde(serialize_with = "lossy_path")]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Symbol")]
struct SymbolDef {
    name: StrId,
    start: u64,
    size: u64,
    inlined: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Label")]
struct LabelDef {
    column: ColumnId,
    value: StrId,
    number: Option<Amount>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Location")]
struct LocationDef {
    object: ObjectId,
    symbol: SymbolId,
    address: u64,
    bias: u64,
    #[serde(with = "LevelDef")]
    level: Level,
    labels: LabelsId,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Level")]
pub enum LevelDef {
    User,
    Kernel,
    Hypervisor,
    Guest,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Thread")]
struct ThreadDef {
    run: Option<RunId>,
    pid: i32,
    tid: i32,
    comm: StrId,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Branch")]
struct BranchDef {
    from: LocationId,
    to: LocationId,
    cycles: u16,
    mispredicted: Option<bool>,
    in_transaction: bool,
    aborted: bool,
    #[serde(with = "optional")]
    block: Option<BlockRun>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "BlockRun")]
struct BlockRunDef {
    first: u32,
    last: u32,
    of: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Measured")]
struct MeasuredDef {
    index: u32,
    column: ColumnId,
    amount: Amount,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DroppedRows")]
struct DroppedRowsDef {
    series: Vec<(String, u32)>,
    columns: Vec<String>,
    #[serde(skip)]
    rows: Vec<DroppedRow>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DroppedRow")]
struct DroppedRowDef {
    series: usize,
    run: Option<u32>,
    cpu: i32,
    time: u64,
    count: u64,
    period: u64,
    #[serde(with = "LevelDef")]
    level: Level,
    has_function: bool,
    branches: usize,
    labels: Vec<(usize, Amount)>,
    measures: Vec<(usize, Amount)>,
}
