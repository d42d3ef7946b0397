//! The `.cpuprofile` that V8 writes for Node.js, Deno and Chrome.
//!
//! It is JSON with a call tree, and a list that has the node and the time of each sample. A sample
//! lasts until the next one, as in Chrome's own viewer.

mod file;
mod names;

use std::io::Read;

use hists_core::limits::{self, Limit};
use hists_core::model::{LocationId, Row};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use self::file::{CpuProfile, Node};
use self::names::Names;
use super::builder::Builder;
use super::lines;

const FILE: Limit = Limit::new(512 << 20, "512 MiB for a .cpuprofile");
/// A few bytes can name a deep stack, so the work of following them all is limited too.
const FRAMES: Limit = Limit::new(100_000_000, "100,000,000 frames in all distinct stacks");
const NANOSECONDS_PER_MICROSECOND: f64 = 1000.0;

/// `Ok` if `text`, the start of a JSON file, is a CPU profile, and the advice if it is another file
/// of V8's. `None` if it is neither.
pub fn recognize(text: &str) -> Option<Result<(), &'static str>> {
    let has_key = |key: &str, value_start: char| {
        let quoted = format!("\"{key}\"");
        let mut values =
            text.split(&quoted).skip(1).flat_map(|it| it.trim_start().strip_prefix(':'));
        values.any(|value| value.trim_start().starts_with(value_start))
    };
    if has_key("traceEvents", '[') {
        Some(Err("it is a trace of Chrome's; save a .cpuprofile, as `node --cpu-prof` does"))
    } else if has_key("head", '{') && text.contains("\"functionName\"") {
        Some(Err("it is a heap profile or an old profile of V8's; record with `node --cpu-prof`"))
    } else {
        (has_key("callFrame", '{') || has_key("timeDeltas", '[')).then_some(Ok(()))
    }
}

pub(super) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let mut bytes = Vec::new();
    FILE.check(lines::utf8(input).take(FILE.most() as u64 + 1).read_to_end(&mut bytes)?)?;
    let profile = CpuProfile::parse(&bytes).map_err(damaged)?;
    drop(bytes);
    let series = builder.series("time", Some("nanoseconds"))?;
    let thread = builder.thread("", -1, -1);
    let mut tree = Tree::new(&profile.nodes, builder)?;
    let (start, end) = (nanoseconds(profile.start_time), nanoseconds(profile.end_time));
    builder.run().span = Some((start, end)).filter(|_| start < end);
    if profile.samples.is_empty() {
        // Each node still has its number of samples, which share the time evenly.
        let hits = profile.nodes.iter().map(|node| u64::from(node.hit_count)).sum::<u64>();
        let period = (end.saturating_sub(start) / hits.max(1)).max(1);
        for node in profile.nodes.iter().filter(|node| node.hit_count > 0) {
            let (row, count) = (tree.row(node.id, builder)?, u64::from(node.hit_count));
            builder.push(Row { series, thread, count, period: count * period, ..row })?;
        }
        return Ok(());
    }
    let samples = timed_samples(&profile)?;
    let next_times = samples.iter().skip(1).map(|&(time, _)| time).chain([end]);
    for (&(time, node), next_time) in samples.iter().zip(next_times) {
        let (row, period) = (tree.row(node, builder)?, next_time.saturating_sub(time));
        builder.push(Row { series, thread, time, period, ..row })?;
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("its .cpuprofile data is damaged: {cause}; copy or write it again"))
}

fn nanoseconds(microseconds: f64) -> u64 {
    (microseconds * NANOSECONDS_PER_MICROSECOND) as u64
}

/// The time and the node of each sample, in time order. V8 lists a few samples too late.
fn timed_samples(profile: &CpuProfile) -> Result<Vec<(u64, u32)>> {
    if profile.time_deltas.len() != profile.samples.len() {
        return Err(damaged("it does not have one of its `timeDeltas` for each of its `samples`"));
    }
    let mut now = profile.start_time;
    let times = profile.time_deltas.iter().map(|delta| {
        now += delta;
        nanoseconds(now)
    });
    let mut samples = Vec::from_iter(times.zip(profile.samples.iter().copied()));
    samples.sort_by_key(|&(time, _)| time);
    Ok(samples)
}

/// The call tree. All its lists are in the order of `nodes`.
struct Tree<'a> {
    nodes: &'a [Node],
    names: Names<'a>,
    positions: FxHashMap<u32, usize>,
    parents: Vec<Option<usize>>,
    locations: Vec<LocationId>,
    sampled: Vec<SampledNode>,
    frames_followed: usize,
}

/// A node says how many samples each of its lines had, but not which. Its samples are therefore
/// dealt out to the lines in turn.
#[derive(Clone, Default)]
struct SampledNode {
    /// The row of the line whose turn it is, and how many more samples that line gets.
    row: Row,
    samples_left: u32,
    next_line: usize,
}

impl<'a> Tree<'a> {
    fn new(nodes: &'a [Node], builder: &mut Builder) -> Result<Self> {
        let positions = FxHashMap::from_iter(nodes.iter().map(|node| node.id).zip(0..));
        if positions.len() < nodes.len() {
            return Err(damaged("two nodes have one id"));
        }
        let mut parents = vec![None; nodes.len()];
        for (own, node) in nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                parents[own] = Some(position(&positions, parent)?);
            }
            for &child in &node.children {
                parents[position(&positions, child)?] = Some(own);
            }
        }
        let names = Names::new(nodes);
        let locations =
            nodes.iter().map(|it| names.location(&it.call_frame, None, builder)).collect();
        let sampled = vec![SampledNode::default(); nodes.len()];
        Ok(Self { nodes, names, positions, parents, locations, sampled, frames_followed: 0 })
    }

    /// The row for the next sample of a node.
    fn row(&mut self, id: u32, builder: &mut Builder) -> Result<Row> {
        let own = position(&self.positions, id)?;
        if self.sampled[own].samples_left == 0 {
            let (node, next_line) = (&self.nodes[own], self.sampled[own].next_line);
            let line = node.position_ticks.get(next_line);
            let mut stack = self.stack(own)?;
            if let (Some(leaf), Some(line)) = (stack.first_mut(), line) {
                *leaf = self.names.location(&node.call_frame, Some(line.line), builder);
            }
            self.sampled[own] = SampledNode {
                row: builder.row_of_stack(&stack)?,
                samples_left: line.map_or(u32::MAX, |line| line.ticks.max(1)),
                next_line: next_line + 1,
            };
        }
        self.sampled[own].samples_left -= 1;
        Ok(self.sampled[own].row)
    }

    /// The frames of a node, innermost first. The root of the tree is no function.
    fn stack(&mut self, own: usize) -> Result<Vec<LocationId>> {
        let ancestry = std::iter::successors(Some(own), |&node| self.parents[node]);
        let is_root = |node: usize| self.nodes[node].call_frame.function_name == "(root)";
        let frames = ancestry.take(self.nodes.len() + 1).map(|node| (node, self.locations[node]));
        let mut frames = Vec::from_iter(frames);
        if frames.len() > self.nodes.len() {
            return Err(damaged("a node is its own ancestor"));
        }
        frames.pop_if(|(node, _)| is_root(*node));
        limits::STACK_DEPTH.check(frames.len())?;
        self.frames_followed += frames.len();
        FRAMES.check(self.frames_followed)?;
        Ok(frames.into_iter().map(|(_, location)| location).collect())
    }
}

fn position(positions: &FxHashMap<u32, usize>, id: u32) -> Result<usize> {
    positions.get(&id).copied().ok_or_else(|| damaged(format_args!("it has no node {id}")))
}
