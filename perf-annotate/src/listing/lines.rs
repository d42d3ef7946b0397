//! The source lines behind a listing's instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hists_core::demangle::demangle;
use hists_symbols::{Binary, LARGEST_SOURCE};
use rustc_hash::FxHashMap;

use super::instruction::{InstructionSource, SourceLine};
use super::model::{HotLine, Listing};
use crate::hits::Hits;
use crate::sources::{NoSource, Sources};

impl Listing {
    /// Gives each instruction its source position. A function can have millions of instructions, so
    /// they share the strings for function and file names.
    pub(super) fn add_lines(&mut self, binary: &Binary) {
        let (mut functions, mut files) = (FxHashMap::default(), FxHashMap::default());
        let shared = |known: &mut FxHashMap<String, Arc<str>>, name, show: fn(&str) -> Arc<str>| {
            Arc::clone(known.entry(name).or_insert_with_key(|name| show(name)))
        };
        for instruction in &mut self.instructions {
            let address = self.function.start.wrapping_add(instruction.code.offset);
            let frames = binary.source_frames(address).into_iter().map(|frame| SourceLine {
                function: frame
                    .function
                    .map(|it| shared(&mut functions, it, |it| demangle(it).into())),
                file: frame.file.map(|path| shared(&mut files, path, |path| path.into())),
                line: frame.line,
            });
            let frames: Vec<SourceLine> = frames.collect();
            if frames.first().is_some_and(|frame| frame.file.is_some()) {
                instruction.source =
                    Some(InstructionSource { frames, text: None, outdated: false });
            }
        }
        if let Some(cause) = binary.missing_inlines() {
            self.notes.push(format!("inlined functions may be missing: {cause}"));
        }
    }

    /// Reads the text of each instruction's source line. The instructions of one line share the
    /// string.
    pub(super) fn add_source_text(&mut self, binary: &Binary, sources: &mut Sources) {
        let [mut missing, mut too_large, mut newer] = [const { BTreeSet::new() }; 3];
        let (built, mut texts) = (binary.modified(), FxHashMap::default());
        for source in self.instructions.iter_mut().filter_map(|it| it.source.as_mut()) {
            let SourceLine { file: Some(path), line, .. } = &source.frames[0] else { continue };
            let file = match sources.file(binary, path) {
                Ok(file) => file,
                Err(why) => {
                    let paths =
                        if why == NoSource::TooLarge { &mut too_large } else { &mut missing };
                    paths.insert(path.clone());
                    continue;
                }
            };
            source.outdated = built.is_some() && file.modified > built;
            newer.extend(source.outdated.then(|| path.clone()));
            let read = || Some(Arc::from(file.line((*line)?)?.trim().replace('\t', " ")));
            source.text = texts.entry((path.clone(), *line)).or_insert_with(read).clone();
        }
        if let Some(files) = first_and_count(&missing) {
            let remedy = "if the source has moved, give --prefix and --prefix-strip";
            self.notes.push(format!("cannot read the source {files}; {remedy}"));
        }
        if let Some(files) = first_and_count(&too_large) {
            let limit = LARGEST_SOURCE >> 20;
            self.notes.push(format!("source past the limit of {limit} MiB is not shown: {files}"));
        }
        if let Some(files) = first_and_count(&newer) {
            self.notes.push(format!(
                "source is newer than the binary, so its lines may not match: {files}"
            ));
        }
    }

    /// The lines that have cost, the hottest first.
    pub(super) fn sum_lines(&self) -> Vec<HotLine> {
        let mut lines = BTreeMap::new();
        for (at, instruction) in self.instructions.iter().enumerate() {
            let heat = self.heat(instruction);
            let Some(source) = instruction.source.as_ref().filter(|_| heat > 0.0) else { continue };
            let frame = &source.frames[0];
            let line = lines.entry((&frame.file, frame.line)).or_insert_with(|| HotLine {
                frame: frame.clone(),
                text: source.text.clone(),
                hits: vec![Hits::default(); self.events.len()],
                hottest: at,
            });
            line.hits.iter_mut().zip(&instruction.hits).for_each(|(sum, &hits)| sum.add(hits));
            if heat > self.heat(&self.instructions[line.hottest]) {
                line.hottest = at;
            }
        }
        let mut lines: Vec<HotLine> = lines.into_values().collect();
        lines.sort_by(|a, b| b.hits.cmp(&a.hits));
        lines
    }
}

fn first_and_count(paths: &BTreeSet<Arc<str>>) -> Option<String> {
    let first = paths.first()?;
    Some(match paths.len() - 1 {
        0 => first.to_string(),
        more => format!("{first} and {more} more"),
    })
}
