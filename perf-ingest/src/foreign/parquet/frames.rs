//! Turns the frames of a file's rows into locations, once for each distinct frame.

use hists_core::model::{Column, Label, Level, LocationId};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use super::column::Cell;
use super::labels::{label, with_labels};
use super::row::FileRow;
use super::schema::{FRAME_FIELDS, FrameField, Schema};
use crate::foreign::builder::{Builder, Frame, SourcePosition};
use crate::foreign::object_names::is_of_kernel;

pub struct Frames<'a> {
    schema: &'a Schema,
    /// The privilege at which each object was first sampled. The frames of a stack do not state
    /// one.
    privileges: FxHashMap<Cell, Cell>,
    /// By the cells of a frame: those of [`FRAME_FIELDS`], and then those of added fields.
    known: FxHashMap<Box<[Cell]>, LocationId>,
    cells: Vec<Cell>,
}

impl<'a> Frames<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let (privileges, known, cells) = Default::default();
        Self { schema, privileges, known, cells }
    }

    pub fn note_privilege(&mut self, dso: Cell, privilege: Cell) {
        if dso != Cell::Null {
            self.privileges.entry(dso).or_insert(privilege);
        }
    }

    /// Replaces `stack` with the row's frames, innermost first.
    pub fn of_stack(
        &mut self,
        row: FileRow,
        builder: &mut Builder,
        stack: &mut Vec<LocationId>,
    ) -> Result<()> {
        let added = self.schema.of_frames.iter().map(|&(column, _)| Some(column));
        let lists =
            Vec::from_iter(self.schema.frame.into_iter().chain(added).map(|it| row.list(it)));
        stack.clear();
        for depth in 0..lists.iter().map(|list| list.len()).max().unwrap_or(0) {
            self.cells.clear();
            self.cells
                .extend(lists.iter().map(|list| list.get(depth).copied().unwrap_or_default()));
            stack.push(self.location(row, builder)?);
        }
        Ok(())
    }

    /// The location that the row's own columns give, if it has any of them.
    pub fn sampled(&mut self, row: FileRow, builder: &mut Builder) -> Result<Option<LocationId>> {
        self.cells.clear();
        self.cells.extend(self.schema.sampled.map(|column| row.cell(column)));
        let is_placed =
            self.cells[..=FrameField::Address as usize].iter().any(|&it| it != Cell::Null);
        is_placed.then(|| self.location(row, builder)).transpose()
    }

    fn location(&mut self, row: FileRow, builder: &mut Builder) -> Result<LocationId> {
        if let Some(&known) = self.known.get(self.cells.as_slice()) {
            return Ok(known);
        }
        let cell = |field: FrameField| self.cells[field as usize];
        let (function, dso) = (row.text(cell(FrameField::Symbol)), row.text(cell(FrameField::Dso)));
        // An engine without unsigned numbers turns the kernel's addresses into negative ones.
        let address = row.whole::<i128>(cell(FrameField::Address), "address")?.unwrap_or(0) as u64;
        let (file, line) = (row.text(cell(FrameField::File)), cell(FrameField::Line));
        let srcline = row.text(cell(FrameField::Srcline));
        let path =
            if file.is_empty() { srcline.rsplit_once(':').map_or("", |it| it.0) } else { &file };
        let frame = Frame {
            function: &function,
            object: builder.named_object(&dso, ""),
            address,
            level: self.level(row, address)?,
            inlined: row.text(cell(FrameField::Inlined)) == "true",
            source: row.whole(line, "line")?.map(|line| SourcePosition {
                path,
                line,
                first_line: 0,
            }),
            ..Frame::default()
        };
        let location = builder.location(frame);
        let added = self.schema.of_frames.iter().zip(&self.cells[FRAME_FIELDS.len()..]);
        let of_field =
            |((_, column), &cell): (&(usize, Column), &Cell)| label(column, cell, row, builder);
        let labels: Vec<Label> = added.filter_map(of_field).collect();
        let location = with_labels(builder, location, labels);
        self.known.insert(self.cells.as_slice().into(), location);
        Ok(location)
    }

    fn level(&self, row: FileRow, address: u64) -> Result<Level> {
        let dso = self.cells[FrameField::Dso as usize];
        let privilege = match self.cells[FrameField::Privilege as usize] {
            Cell::Null => self.privileges.get(&dso).copied().unwrap_or_default(),
            stated => stated,
        };
        let dso = row.text(dso);
        let is_module = is_of_kernel(&dso) && dso.ends_with(']');
        Ok(match &*row.text(privilege) {
            "" if is_module || address.cast_signed() < 0 => Level::Kernel,
            "" | "user" => Level::User,
            "kernel" => Level::Kernel,
            "hypervisor" => Level::Hypervisor,
            "guest" => Level::Guest,
            other => {
                return Err(Error::failed(format!(
                    "column `privilege`: {other:.40} is none of user, kernel, hypervisor and guest"
                )));
            }
        })
    }
}
