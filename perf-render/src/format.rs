//! The output formats, and the file endings that select them.

use std::path::Path;

use clap::ValueEnum;

/// What perf-render writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// perf's tables and call graphs
    Table,
    /// A line for each entry, for spreadsheets
    Csv,
    /// One document for each report
    Json,
    /// A line for each stack, for flame graph tools
    Folded,
    /// A profile for `go tool pprof`
    Pprof,
    /// A flame graph
    Svg,
    /// One page with tables, call trees and flame graphs
    Html,
    /// A short summary for a pull request
    #[value(alias = "md")]
    Markdown,
    /// The text of perf script, from raw rows
    Script,
    /// A row for each entry or, from raw rows, for each sample
    Parquet,
    /// Each sample at its time, for profiler.firefox.com
    Firefox,
}

/// Common file endings, in addition to each format's own name.
const ENDINGS: &[(&str, Format)] = &[
    ("perf", Format::Script),
    ("pq", Format::Parquet),
    ("pb", Format::Pprof),
    ("prof", Format::Pprof),
    ("collapsed", Format::Folded),
    ("stacks", Format::Folded),
    ("htm", Format::Html),
    ("svgz", Format::Svg),
];

impl Format {
    /// The format that a file name selects. A final `.gz` is ignored.
    pub fn by_ending(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        // The Firefox Profiler and samply save their profiles under these names.
        if name.ends_with(".json.gz") || name.ends_with(".firefox.json") {
            return Some(Self::Firefox);
        }
        let (_, ending) = name.trim_end_matches(".gz").rsplit_once('.')?;
        let usual = ENDINGS.iter().find(|(known, _)| *known == ending);
        usual.map(|&(_, format)| format).or_else(|| Self::from_str(ending, false).ok())
    }

    /// Whether the format can hold individual samples.
    pub fn takes_samples(self) -> bool {
        matches!(self, Self::Script | Self::Parquet | Self::Firefox)
    }

    /// Whether the format is binary rather than text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pprof | Self::Parquet)
    }

    /// Whether the format is gzipped whatever the file is called.
    pub fn is_gzipped(self) -> bool {
        self == Self::Pprof
    }

    /// Whether one report can follow another. The other formats show a live run's last tick.
    pub fn repeats(self) -> bool {
        matches!(self, Self::Table | Self::Csv | Self::Json)
    }
}

/// Whether other programs will expect gzip in a file of this name.
pub fn is_named_as_gzip(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ending.eq_ignore_ascii_case("gz") || ending.eq_ignore_ascii_case("svgz")
}
