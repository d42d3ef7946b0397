//! The messages of pprof's `profile.proto`, which perf-ingest reads and perf-render writes.
//!
//! Text is a position in [`Profile::strings`]. Ids count from 1, and 0 is none.

use prost::Message;

/// The field of a [`Profile`] that holds a sample.
pub const SAMPLE_FIELD: u32 = 2;

/// Concatenated messages merge into one, so a profile can be read and written piece by piece.
#[derive(Clone, PartialEq, Message)]
pub struct Profile {
    /// The meaning of each value of a sample.
    #[prost(message, repeated, tag = "1")]
    pub sample_types: Vec<ValueType>,
    /// The samples.
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    /// The files that were mapped as code.
    #[prost(message, repeated, tag = "3")]
    pub mappings: Vec<Mapping>,
    /// The addresses that samples refer to.
    #[prost(message, repeated, tag = "4")]
    pub locations: Vec<Location>,
    /// The functions that locations refer to.
    #[prost(message, repeated, tag = "5")]
    pub functions: Vec<Function>,
    /// Bytes, as Go checks no string for UTF-8.
    #[prost(bytes = "vec", repeated, tag = "6")]
    pub strings: Vec<Vec<u8>>,
    /// A pattern for the functions to cut off each stack, with all that they call.
    #[prost(uint32, tag = "7")]
    pub drop_frames: u32,
    /// A pattern for the exceptions to that.
    #[prost(uint32, tag = "8")]
    pub keep_frames: u32,
    /// When the profile was taken, in nanoseconds since 1970.
    #[prost(int64, tag = "9")]
    pub time_nanos: i64,
    /// How long the profiler ran.
    #[prost(int64, tag = "10")]
    pub duration_nanos: i64,
    /// What the profiler counted between two samples.
    #[prost(message, optional, tag = "11")]
    pub period_type: Option<ValueType>,
    /// How much of that lay between two samples.
    #[prost(int64, tag = "12")]
    pub period: i64,
    /// Free text for the reader.
    #[prost(uint32, repeated, tag = "13")]
    pub comments: Vec<u32>,
    /// The name of the sample type to show first.
    #[prost(uint32, tag = "14")]
    pub default_sample_type: u32,
}

/// What a number counts, and in which unit.
#[derive(Clone, PartialEq, Message)]
pub struct ValueType {
    /// What is counted, such as `cpu`.
    #[prost(uint32, tag = "1")]
    pub name: u32,
    /// The unit, such as `nanoseconds`.
    #[prost(uint32, tag = "2")]
    pub unit: u32,
}

/// A call stack with its costs.
#[derive(Clone, PartialEq, Message)]
pub struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    pub locations: Vec<u64>,
    /// One for each sample type.
    #[prost(int64, repeated, tag = "2")]
    pub values: Vec<i64>,
    /// Further facts about the sample, such as its thread.
    #[prost(message, repeated, tag = "3")]
    pub labels: Vec<Label>,
}

/// A fact about a sample. It has either a text, or a number and perhaps a unit.
#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Label {
    /// The label's name.
    #[prost(uint32, tag = "1")]
    pub key: u32,
    /// The value, if it is text.
    #[prost(uint32, tag = "2")]
    pub text: u32,
    /// The value, if it is a number.
    #[prost(int64, tag = "3")]
    pub number: i64,
    /// The number's unit.
    #[prost(uint32, tag = "4")]
    pub unit: u32,
}

/// The addresses from `start` up to `limit` show the file from `offset` on.
#[derive(Clone, PartialEq, Message)]
pub struct Mapping {
    /// The id by which locations refer to the mapping.
    #[prost(uint64, tag = "1")]
    pub id: u64,
    /// The first address.
    #[prost(uint64, tag = "2")]
    pub start: u64,
    /// The address just past the end.
    #[prost(uint64, tag = "3")]
    pub limit: u64,
    /// The file offset that is mapped at `start`.
    #[prost(uint64, tag = "4")]
    pub offset: u64,
    /// The file's path.
    #[prost(uint32, tag = "5")]
    pub path: u32,
    /// The file's build id, in hexadecimal.
    #[prost(uint32, tag = "6")]
    pub build_id: u32,
    /// Whether the mapping's locations have function names.
    #[prost(bool, tag = "7")]
    pub has_functions: bool,
    /// Whether they have source files.
    #[prost(bool, tag = "8")]
    pub has_filenames: bool,
    /// Whether they have line numbers.
    #[prost(bool, tag = "9")]
    pub has_line_numbers: bool,
    /// Whether they list inlined functions.
    #[prost(bool, tag = "10")]
    pub has_inline_frames: bool,
}

/// A code address.
#[derive(Clone, PartialEq, Message)]
pub struct Location {
    /// The id by which samples refer to the location.
    #[prost(uint64, tag = "1")]
    pub id: u64,
    /// The id of the mapping that holds the address.
    #[prost(uint64, tag = "2")]
    pub mapping: u64,
    /// The virtual address.
    #[prost(uint64, tag = "3")]
    pub address: u64,
    /// The inlined functions, innermost first, and then the one that holds them.
    #[prost(message, repeated, tag = "4")]
    pub lines: Vec<Line>,
}

/// A source line within a function.
#[derive(Clone, PartialEq, Message)]
pub struct Line {
    /// The function's id.
    #[prost(uint64, tag = "1")]
    pub function: u64,
    /// The line number, or 0 if it is unknown.
    #[prost(int64, tag = "2")]
    pub line: i64,
}

/// A function.
#[derive(Clone, PartialEq, Message)]
pub struct Function {
    /// The id by which lines refer to the function.
    #[prost(uint64, tag = "1")]
    pub id: u64,
    /// The demangled name.
    #[prost(uint32, tag = "2")]
    pub name: u32,
    /// The linker name.
    #[prost(uint32, tag = "3")]
    pub system_name: u32,
    /// The source file.
    #[prost(uint32, tag = "4")]
    pub file: u32,
    /// The line at which the function starts.
    #[prost(int64, tag = "5")]
    pub first_line: i64,
}
