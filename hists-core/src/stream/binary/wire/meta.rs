//! The wire types of a profile's meta and its runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::preset::Preset;
use crate::stream::binary::adapter::{list, wire_forms};

wire_forms! {
    Meta: MetaDef, Series: SeriesDef, Column: ColumnDef,
    Preset: PresetDef, Run: RunDef, Note: NoteDef,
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
    #[serde(with = "list")]
    presets: Vec<Preset>,
    #[serde(skip)]
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stage")]
pub enum StageDef {
    Raw,
    Collapsed,
    Sorted,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Detail")]
pub struct DetailDef {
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
pub enum ScopeDef {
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
pub enum ValueTypeDef {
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
#[serde(remote = "Preset")]
enum PresetDef {
    RawTraces,
    BranchHistory,
    Blocks,
    CacheLines,
    LatencyFirst,
    LatencyAlone,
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
