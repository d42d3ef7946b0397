//! One line of JSON for each listing. Unknown values are null, and addresses are hex strings.

use std::io::{self, Write};

use hists_symbols::disassemble::Flow;
use serde_json::{Value, json};

use crate::diff::{Change, Diff, NEW, OLD};
use crate::hits::{Event, Hits};
use crate::listing::{HotLine, Instruction, Listing, SourceLine};
use crate::options::PercentType;

/// Prints one listing.
pub fn write(out: &mut impl Write, listing: &Listing, percent: PercentType) -> io::Result<()> {
    writeln!(out, "{}", function(listing, percent))
}

/// Prints two sides of a function, and how their instructions pair.
pub fn write_diff(out: &mut impl Write, diff: &Diff, percent: PercentType) -> io::Result<()> {
    let scale = diff.scale(percent);
    let change = |change: &Change| {
        let [old, new] = scale.shares(change.hits);
        json!({
            "old_percent": old,
            "new_percent": new,
            "change": change.comparison.value,
            "interval": change.comparison.interval,
            "verdict": Some(change.comparison.verdict()).filter(|word| !word.is_empty()),
        })
    };
    let pairs = diff.pairs.iter().zip(&diff.changes).map(|(pair, moved)| {
        json!({"old": pair.at[OLD], "new": pair.at[NEW], "match": pair.name(), "cost": change(moved)})
    });
    let lines = diff.lines.iter().map(|moved| {
        let SourceLine { file, line, .. } = &moved.source.frames[0];
        let (side, text) = (["old", "new"][moved.side], moved.source.text.as_deref());
        json!({"side": side, "file": file.as_deref(), "line": line, "text": text, "cost": change(&moved.change)})
    });
    let [old, new] = diff.sides.each_ref().map(|side| {
        let listing = side.listing.as_ref().map(|listing| function(listing, percent));
        json!({"name": side.name, "runs": side.runs, "function": listing})
    });
    let whole = json!({
        "symbol": diff.symbol,
        "event": diff.event,
        "old": old,
        "new": new,
        "cost": change(&diff.total),
        "notes": Value::from_iter(diff.notes.iter().map(ToString::to_string)),
        "lines": Value::from_iter(lines),
        "pairs": Value::from_iter(pairs),
    });
    writeln!(out, "{whole}")
}

/// An event with the cost of what is listed, and with its whole cost.
pub fn event(event: &Event) -> Value {
    json!({
        "event": event.name,
        "samples": event.local.samples,
        "period": event.local.period,
        "total_samples": event.global.samples,
        "total_period": event.global.period,
    })
}

fn function(listing: &Listing, percent: PercentType) -> Value {
    let hot_line = |line: &HotLine| {
        let costs = costs(listing, &line.hits, percent);
        json!({"file": line.frame.file.as_deref(), "line": line.frame.line, "text": line.text.as_deref(), "costs": costs})
    };
    let instructions = listing.instructions.iter().map(|it| instruction(listing, it, percent));
    json!({
        "symbol": listing.function.name,
        "dso": listing.object,
        "path": listing.path,
        "build_id": (!listing.build_id.is_empty()).then(|| hex::encode(&listing.build_id)),
        "address": listing.address.map(address),
        "size": listing.function.size,
        "events": Value::from_iter(listing.events.iter().map(event)),
        "ipc": listing.runs.ipc(),
        "ipc_coverage": listing.runs.ipc().map(|_| listing.coverage()),
        "notes": listing.notes,
        "lines": Value::from_iter(listing.hot_lines.iter().map(hot_line)),
        "instructions": Value::from_iter(instructions),
    })
}

fn instruction(listing: &Listing, instruction: &Instruction, percent: PercentType) -> Value {
    let Instruction { code, branches, source, .. } = instruction;
    let count = |count: u128| u64::try_from(count).map_or(json!(count as f64), Value::from);
    let frame = |it: &SourceLine| json!({"function": it.function.as_deref(), "file": it.file.as_deref(), "line": it.line});
    json!({
        "offset": address(code.offset),
        "instruction": listing.address.map(|_| instruction.text()),
        "costs": costs(listing, &instruction.hits, percent),
        "jumps_in": listing.address.map(|_| instruction.jumps_in.len()),
        "jump_to": if let Flow::Jump(target) = code.flow { Some(address(target)) } else { None },
        "taken": count(branches.taken),
        "mispredicted": count(branches.mispredicted),
        "cycles": branches.mean_cycles(),
        "ipc": instruction.runs.ipc(),
        "data_type": instruction.data,
        "source": Value::from_iter(source.iter().flat_map(|it| &it.frames).map(frame)),
    })
}

fn costs(listing: &Listing, hits: &[Hits], kind: PercentType) -> Value {
    let costs = listing.events.iter().zip(hits).map(|(event, &hits)| {
        json!({"samples": hits.samples, "period": hits.period, "percent": event.percent(hits, kind)})
    });
    costs.collect()
}

fn address(number: u64) -> String {
    format!("{number:#x}")
}
