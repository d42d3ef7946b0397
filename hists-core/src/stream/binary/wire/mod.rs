//! The wire types: the fields of each item in the order of their bytes, as `docs/stream.md`
//! specifies them.
//!
//! Each is a [remote definition](https://serde.rs/remote-derive.html) of a type of the model, so
//! serde encodes the model directly and nothing is copied. The model may be reordered without a
//! change to the stream, and a type that gains a field or a variant does not compile until the same
//! is added here. A skipped field travels in frames of its own.
//!
//! Any edit but a new last variant needs a new version of the stream. For locations and entries,
//! [`unrolled`](super::unrolled) must then change too.
//!
//! In each file, `wire_forms!` lists the types that are items of frames, lists or options.

mod meta;
mod report;
mod tables;

pub(super) use meta::{DetailDef, ScopeDef, StageDef, ValueTypeDef};
