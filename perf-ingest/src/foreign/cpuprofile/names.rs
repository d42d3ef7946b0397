//! Gives each script and each function of a `.cpuprofile` the shortest name that tells it apart.
//!
//! A script is the object of its functions. Many scripts are called `index.js`, so those get their
//! folders: `koa/index.js`. Many functions of a script are anonymous or have one name, so those get
//! their line, and in minified code their column too: `(anonymous):12`, `get:1:5817`.

use std::collections::BTreeSet;

use hists_core::model::{LocationId, ObjectId};
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;

use super::file::{CallFrame, Node};
use crate::foreign::builder::{Builder, Frame, SourcePosition};

/// A script that this many folders do not tell apart is called by its whole path.
const MOST_FOLDERS: usize = 8;

pub struct Names<'a> {
    /// How many scripts have paths that end in each text.
    endings: FxHashMap<&'a str, usize>,
    /// The lines and columns at which the functions of one script and name start.
    starts: FxHashMap<(&'a str, &'a str), BTreeSet<(i32, i32)>>,
}

impl<'a> Names<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let mut names = Self { endings: FxHashMap::default(), starts: FxHashMap::default() };
        let mut paths = BTreeSet::new();
        for Node { call_frame: frame, .. } in nodes {
            let starts = names.starts.entry((&frame.url, &frame.function_name)).or_default();
            starts.insert((frame.line_number, frame.column_number));
            paths.insert(path_of(&frame.url));
        }
        for ending in paths.into_iter().flat_map(endings) {
            *names.endings.entry(ending).or_default() += 1;
        }
        names
    }

    /// The location of a `line` in a function, or else of the function's first line.
    pub fn location(
        &self,
        frame: &CallFrame,
        line: Option<i32>,
        builder: &mut Builder,
    ) -> LocationId {
        let function = &self.function(frame);
        let encoded = path_of(&frame.url);
        if encoded.is_empty() {
            return builder.location(Frame {
                function,
                object: ObjectId::UNKNOWN,
                ..Frame::default()
            });
        }
        let name = endings(encoded).find(|ending| self.endings[ending] == 1).unwrap_or(encoded);
        let [name, path] = &[name, encoded].map(|it| percent_decode_str(it).decode_utf8_lossy());
        let first_line = u32::try_from(frame.line_number).map_or(0, |line| line + 1);
        let line = line.and_then(|line| line.try_into().ok()).unwrap_or(first_line);
        let source = Some(SourcePosition { path, line, first_line });
        let object = builder.named_object(name, path);
        builder.location(Frame { function, object, source, ..Frame::default() })
    }

    fn function(&self, frame: &CallFrame) -> String {
        let CallFrame { function_name, url, line_number, column_number } = frame;
        let starts = &self.starts[&(url.as_str(), function_name.as_str())];
        let mut on_its_line = starts.range((*line_number, i32::MIN)..=(*line_number, i32::MAX));
        let name = if function_name.is_empty() { "(anonymous)" } else { function_name };
        let [line, column] = [line_number, column_number].map(|&number| i64::from(number) + 1);
        if line <= 0 || starts.len() == 1 && !function_name.is_empty() {
            name.into()
        } else if on_its_line.nth(1).is_none() {
            format!("{name}:{line}")
        } else {
            format!("{name}:{line}:{column}")
        }
    }
}

/// The path of a script's URL. The query is left out, as it may hold a token.
fn path_of(url: &str) -> &str {
    match url.strip_prefix("file://") {
        Some(path) => path,
        None if url.contains("://") => url.split(['?', '#']).next().unwrap_or(url),
        // A `data:` URL holds the script's whole text, which is no use as a name.
        None if url.starts_with("data:") => "data:",
        None => url,
    }
}

/// `c.js` and `b/c.js` for `a/b/c.js`. Node's own modules, such as `node:fs/promises`, stay whole.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    let folders = if path.starts_with("node:") { 0 } else { MOST_FOLDERS };
    let endings = path.rmatch_indices(['/', '\\']).take(folders).map(|(at, _)| &path[at + 1..]);
    endings.filter(|ending| !ending.is_empty())
}
