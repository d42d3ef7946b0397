//! The wire types of a report: its query, its layout, its sections and their entries.

use serde::{Deserialize, Serialize};

use super::tables::LevelDef;
use crate::model::*;
use crate::report::*;
use crate::stream::binary::adapter::{list, optional, wire_forms};

wire_forms! {
    Report: ReportDef, Key: KeyDef, Selection: SelectionDef,
    OrderBy: OrderByDef, Method: MethodDef, Section: SectionDef,
    Entry: EntryDef, Cost: CostDef, Comparison: ComparisonDef,
    Value: ValueDef,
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
