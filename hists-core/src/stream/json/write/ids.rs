//! The `frame` and `stack` lines of `--json=ids`.
//!
//! Each is written just before the first row that needs it, and numbered from 1 in that order. So
//! the frames that a filter has removed are never written, and a reader can keep the ids in a list.

use super::lines::Lines;
use super::rows::RowWriter;
use crate::model::{Id, LocationId, Meta, Scope, StackId};
use crate::{Error, Result};

/// The ids that have been written for the current profile, by the ids of the model.
#[derive(Default)]
pub(super) struct WrittenIds {
    frames: Numbering,
    stacks: Numbering,
    /// A buffer for the nodes of a stack that have no line yet, innermost first.
    unwritten: Vec<StackId>,
}

#[derive(Default)]
struct Numbering {
    /// Zero stands for an item that has no line yet.
    ids: Vec<u32>,
    last: u32,
}

impl Numbering {
    fn get(&self, item: impl Id) -> Option<u32> {
        self.ids.get(item.index()).copied().filter(|&id| id != 0)
    }

    fn add(&mut self, item: impl Id) -> u32 {
        if self.ids.len() <= item.index() {
            self.ids.resize(item.index() + 1, 0);
        }
        self.last += 1;
        self.ids[item.index()] = self.last;
        self.last
    }
}

impl WrittenIds {
    /// The id of a frame, whose line is written if it is new.
    pub fn frame(
        &mut self,
        location: LocationId,
        writer: &mut RowWriter,
        lines: &mut Lines,
    ) -> Result<u32> {
        if let Some(known) = self.frames.get(location) {
            return Ok(known);
        }
        let id = self.frames.add(location);
        lines.put("frame", |line| writer.put_frame(line.put("id", id), location))?;
        Ok(id)
    }

    /// The id of a stack, whose new frames and nodes are written. The empty stack has none.
    pub fn stack(
        &mut self,
        stack: StackId,
        writer: &mut RowWriter,
        lines: &mut Lines,
    ) -> Result<Option<u32>> {
        let nodes = &writer.profile.tables.stacks;
        let mut outer = stack;
        while outer != StackId::EMPTY && self.stacks.get(outer).is_none() {
            self.unwritten.push(outer);
            outer = nodes[outer].caller;
        }
        let mut caller = self.stacks.get(outer);
        while let Some(node) = self.unwritten.pop() {
            let frame = self.frame(nodes[node].location, writer, lines)?;
            let id = self.stacks.add(node);
            lines.put("stack", |line| {
                line.put("id", id).put("frame", frame).unless("caller", caller, None);
            })?;
            caller = Some(id);
        }
        Ok(caller)
    }
}

/// Fails if a column would be taken for one of the fields that hold ids.
pub(super) fn check_columns(meta: &Meta) -> Result<()> {
    for column in &meta.columns {
        if column.name == if column.scope == Scope::Location { "id" } else { "frame" } {
            return Err(Error::usage(format!(
                "--json=ids needs the name of the column `{}`; rename it, or use plain --json",
                column.name
            )));
        }
    }
    Ok(())
}
