//! The source lines behind a listing's instructions.

use std::collections::{BTreeMap, BTreeSet};

use hists_core::objects::{Binary, demangle};

use super::Listing;
use crate::costs::Hits;
use crate::sources::Sources;

/// The source line of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The line itself, then each call through which it was inlined. Never empty.
    pub frames: Vec<Frame>,
    /// The line's text, if its file was found.
    pub text: Option<String>,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function that it is in.
    pub function: Option<String>,
    /// The path that the file was compiled under.
    pub file: Option<String>,
    /// The line's number.
    pub line: Option<u32>,
}

impl Frame {
    /// `file.c:12`, without the folder.
    pub fn place(&self) -> String {
        let name = self.file.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("??");
        format!("{name}:{}", self.line.unwrap_or(0))
    }
}

/// The cost of one source line.
#[derive(Clone, Debug)]
pub struct HotLine {
    /// The line.
    pub frame: Frame,
    /// Its text, if its file was found.
    pub text: Option<String>,
    /// Its cost under each of the listing's events.
    pub hits: Vec<Hits>,
    /// The position of its hottest instruction.
    pub hottest: usize,
}

impl Listing {
    /// Gives each instruction its source line, and sums the lines' cost.
    pub(super) fn add_source(&mut self, binary: &Binary, sources: &mut Sources) {
        let (mut missing, mut newer) = (BTreeSet::new(), BTreeSet::new());
        let built = binary.modified();
        for instruction in &mut self.instructions {
            let address = self.function.start.wrapping_add(instruction.code.offset);
            let frames = binary.source_frames(address).into_iter().map(|frame| Frame {
                function: frame.function.map(|name| demangle(&name).into_owned()),
                file: frame.file,
                line: frame.line,
            });
            let frames: Vec<Frame> = frames.collect();
            let Some(Frame { file: Some(path), line, .. }) = frames.first() else { continue };
            let file = sources.file(path);
            match file {
                None => missing.insert(path.clone()),
                Some(file) => {
                    built.is_some() && file.modified > built && newer.insert(path.clone())
                }
            };
            let text = file.zip(*line).and_then(|(file, line)| file.line(line)).map(str::to_owned);
            instruction.source = Some(Source { frames, text });
        }
        if let Some(files) = first_and_count(&missing) {
            let remedy = "if the source has moved, give --prefix and --prefix-strip";
            self.notes.push(format!("cannot read the source {files}; {remedy}"));
        }
        if let Some(files) = first_and_count(&newer) {
            self.notes.push(format!(
                "source is newer than the binary, so its lines may not match: {files}"
            ));
        }
        self.hot_lines = self.sum_lines();
    }

    fn sum_lines(&self) -> Vec<HotLine> {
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

fn first_and_count(paths: &BTreeSet<String>) -> Option<String> {
    let first = paths.first()?;
    Some(match paths.len() - 1 {
        0 => first.clone(),
        more => format!("{first} and {more} more"),
    })
}
