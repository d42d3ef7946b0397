//! The JSON of a `.cpuprofile`: the type `Profiler.Profile` of the Chrome DevTools Protocol.

use serde::Deserialize;

/// Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CpuProfile {
    pub nodes: Vec<Node>,
    pub start_time: f64,
    pub end_time: f64,
    /// The id of each sample's node.
    pub samples: Vec<u32>,
    /// The time from the sample before, or from the start.
    pub time_deltas: Vec<f64>,
    /// A script that saves the whole answer to `Profiler.stop` has the profile here.
    profile: Option<Box<CpuProfile>>,
}

impl CpuProfile {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let mut outer: Self = serde_json::from_str(&String::from_utf8_lossy(json))?;
        Ok(outer.profile.take().map_or(outer, |inner| *inner))
    }
}

/// Producers name either a node's children or its parent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub id: u32,
    pub call_frame: CallFrame,
    #[serde(default)]
    pub children: Vec<u32>,
    pub parent: Option<u32>,
    #[serde(default)]
    pub hit_count: u32,
    #[serde(default)]
    pub position_ticks: Vec<LineSamples>,
}

/// A function, and where it starts. Lines and columns count from 0 here, and are -1 if unknown.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallFrame {
    pub function_name: String,
    pub url: String,
    pub line_number: i32,
    pub column_number: i32,
}

/// The number of samples at a line, which counts from 1.
#[derive(Deserialize)]
pub struct LineSamples {
    pub line: i32,
    pub ticks: u32,
}
