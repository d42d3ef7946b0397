//! The wire types: the fields of each item in the order of their bytes, as `docs/stream.md`
//! specifies them.
//!
//! Each is a [remote definition](https://serde.rs/remote-derive.html) of a type of the model, so
//! serde encodes the model directly and nothing is copied. The model may be reordered without a
//! change to the stream, and a type that gains a field or a variant does not compile until the same
//! is added here. A skipped field travels in frames of its own.
//!
//! Any edit but a new last variant needs a new version of the stream. For locations and entries,
//! [`unrolled`](super::unrolled) must then change too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::adapter::{list, optional, wire_forms};
use crate::model::*;
use crate::report::*;

// These types are items of frames, lists or options.
wire_forms! {
    Meta: MetaDef, Run: RunDef, Object: ObjectDef,
    CodeSegment: CodeSegmentDef, Symbol: SymbolDef, Location: LocationDef,
    Thread: ThreadDef, DroppedRows: DroppedRowsDef, DroppedRow: DroppedRowDef,
    Report: ReportDef, Section: SectionDef, Entry: EntryDef,
    Series: SeriesDef, Column: ColumnDef, Note: NoteDef,
    BlockRun: BlockRunDef, Key: KeyDef, Selection: SelectionDef,
    OrderBy: OrderByDef, Method: MethodDef, Cost: CostDef,
    Comparison: ComparisonDef, Value: ValueDef, Measured: MeasuredDef,
    Label: LabelDef, Branch: BranchDef, Origin: OriginDef,
    ProcessMapping: ProcessMappingDef,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Meta")]
struct MetaDef {
    #[serde(with = "StageDef")]
    stage: Stage,
    live: bool,
    #[serde(with = "DetailDef")]
    detail: Detail,
    #[serde(with = "list")]
    series: Vec<Series>,
    #[serde(with = "list")]
    columns: Vec<Column>,
    sides: Vec<String>,
    tracepoints: BTreeMap<String, Vec<String>>,
    #[serde(with = "OmittedDef")]
    omitted: Omitted,
    #[serde(skip)]
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stage")]
pub(super) enum StageDef {
    Raw,
    Collapsed,
    Sorted,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Detail")]
pub(super) struct DetailDef {
    cpu: bool,
    time: Option<u64>,
    thread_ids: bool,
    runs: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Series")]
struct SeriesDef {
    event: String,
    group: Option<(SeriesId, String)>,
    side: u32,
    call_stacks: bool,
    branch_stacks: bool,
    unit: Option<String>,
    has_intervals: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Column")]
struct ColumnDef {
    name: String,
    title: String,
    #[serde(with = "ScopeDef")]
    scope: Scope,
    #[serde(with = "ValueTypeDef")]
    value_type: ValueType,
    unit: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Scope")]
pub(super) enum ScopeDef {
    Row,
    Location,
    Measure(#[serde(with = "MergeDef")] Merge),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Merge")]
enum MergeDef {
    Sum,
    Min,
    Max,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ValueType")]
pub(super) enum ValueTypeDef {
    Text,
    Unsigned,
    Signed,
    Hex,
    Address,
    List,
    Number,
    QuotedNumber,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Omitted")]
struct OmittedDef {
    code: bool,
    addresses_except: BTreeSet<String>,
    fields: BTreeSet<String>,
    callees: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Run")]
struct RunDef {
    label: String,
    side: u32,
    arch: String,
    written: Option<u64>,
    span: Option<(u64, u64)>,
    lost_samples: u64,
    facts: Vec<(String, String)>,
    #[serde(with = "list")]
    notes: Vec<Note>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Note")]
struct NoteDef {
    kind: String,
    text: String,
    severe: bool,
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
enum LevelDef {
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

#[derive(Serialize, Deserialize)]
#[serde(remote = "Report")]
struct ReportDef {
    #[serde(with = "QueryDef")]
    query: Query,
    #[serde(with = "LayoutDef")]
    layout: Layout,
    #[serde(skip)]
    sections: Vec<Section>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Query")]
struct QueryDef {
    #[serde(with = "list")]
    keys: Vec<Key>,
    #[serde(with = "ModeDef")]
    mode: Mode,
    #[serde(with = "ChildrenDef")]
    children: Children,
    #[serde(with = "GroupingDef")]
    grouping: Grouping,
    #[serde(with = "list")]
    selections: Vec<Selection>,
    parent: Option<String>,
    exclude_other: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Key")]
enum KeyDef {
    Comm,
    Pid,
    Tid,
    Tgid,
    Run,
    Dso,
    Symbol,
    SymbolOffset,
    Cpu,
    Time,
    Parent,
    DsoFrom,
    DsoTo,
    SymbolFrom,
    SymbolTo,
    Mispredict,
    Cycles,
    Abort,
    InTx,
    Column(ColumnId),
    Total(ColumnId),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode")]
enum ModeDef {
    Samples,
    Branches,
    Memory,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Children")]
enum ChildrenDef {
    Off,
    Default,
    Asked,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Grouping")]
enum GroupingDef {
    Recorded,
    Forced,
    Apart,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Selection")]
struct SelectionDef {
    #[serde(with = "KeyDef")]
    key: Key,
    names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Layout")]
struct LayoutDef {
    #[serde(with = "NestingDef")]
    nesting: Nesting,
    #[serde(with = "list")]
    order_by: Vec<OrderBy>,
    percent_limit: Option<f64>,
    top: Option<u32>,
    relative: bool,
    symbol_filter: Option<String>,
    #[serde(with = "optional")]
    method: Option<Method>,
    baseline_only: bool,
    top_each: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Nesting")]
enum NestingDef {
    Flat,
    GroupBy(u32),
    Hierarchy,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OrderBy")]
struct OrderByDef {
    #[serde(with = "FieldDef")]
    field: Field,
    descending: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Field")]
enum FieldDef {
    Overhead,
    Children,
    Sys,
    Usr,
    Samples,
    Period,
    Measure(ColumnId),
    Key(#[serde(with = "KeyDef")] Key),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Method")]
enum MethodDef {
    Delta,
    DeltaAbs,
    Ratio,
    Wdiff(i64, i64),
    Change,
    Cycles,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Section")]
struct SectionDef {
    name: String,
    series: Vec<SeriesId>,
    #[serde(with = "list")]
    totals: Vec<Cost>,
    #[serde(with = "list")]
    selected: Vec<Cost>,
    #[serde(with = "list")]
    comparisons: Vec<Comparison>,
    #[serde(skip)]
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Entry")]
struct EntryDef {
    #[serde(with = "list")]
    values: Vec<Value>,
    #[serde(with = "list")]
    costs: Vec<Cost>,
    #[serde(with = "list")]
    measures: Vec<Measured>,
    depth: u32,
    #[serde(with = "list")]
    comparisons: Vec<Comparison>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cost")]
struct CostDef {
    samples: u64,
    period: u64,
    kernel: u64,
    user: u64,
    children_samples: u64,
    children: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Comparison")]
struct ComparisonDef {
    value: Option<f64>,
    interval: Option<(f64, Option<f64>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum ValueDef {
    Missing,
    Text(StrId),
    Number(u64),
    Flag(bool),
    Run(RunId),
    Task {
        id: i32,
        name: StrId,
    },
    Symbol {
        #[serde(with = "LevelDef")]
        level: Level,
        inlined: bool,
        object: StrId,
        name: StrId,
        start: u64,
        offset: u32,
    },
    Address {
        #[serde(with = "LevelDef")]
        level: Level,
        address: u64,
        bias: u64,
    },
}
