//! One line of JSON for each listing. Unknown values are null, and addresses are hex strings.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::costs::Hits;
use crate::disassembly::Flow;
use crate::listing::{Frame, HotLine, Instruction, Listing};
use crate::options::PercentType;

/// Prints one listing.
pub fn write(out: &mut impl Write, listing: &Listing, percent: PercentType) -> io::Result<()> {
    let events = listing.events.iter().map(|event| {
        json!({
            "event": event.name,
            "samples": event.local.samples,
            "period": event.local.period,
            "total_samples": event.global.samples,
            "total_period": event.global.period,
        })
    });
    let hot_line = |line: &HotLine| {
        let costs = costs(listing, &line.hits, percent);
        json!({"file": line.frame.file, "line": line.frame.line, "text": line.text, "costs": costs})
    };
    let instructions = listing.instructions.iter().map(|it| instruction(listing, it, percent));
    let whole = json!({
        "symbol": listing.function.name,
        "dso": listing.object,
        "path": listing.path,
        "build_id": (!listing.build_id.is_empty()).then(|| hex::encode(&listing.build_id)),
        "address": listing.address.map(address),
        "size": listing.function.size,
        "events": Value::from_iter(events),
        "ipc": listing.runs.ipc(),
        "ipc_coverage": listing.runs.ipc().map(|_| listing.coverage()),
        "notes": listing.notes,
        "lines": Value::from_iter(listing.hot_lines.iter().map(hot_line)),
        "instructions": Value::from_iter(instructions),
    });
    writeln!(out, "{whole}")
}

fn instruction(listing: &Listing, instruction: &Instruction, percent: PercentType) -> Value {
    let Instruction { code, branches, source, .. } = instruction;
    let count = |count: u128| u64::try_from(count).map_or(json!(count as f64), Value::from);
    let frame = |it: &Frame| json!({"function": it.function, "file": it.file, "line": it.line});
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
