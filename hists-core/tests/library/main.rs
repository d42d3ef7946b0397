//! The engine and the stream, through the library's public interface.

mod engine;
mod fields;
mod stream;
mod support;
