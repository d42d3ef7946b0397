//! The kernel's side of a recording. All the system calls that need `unsafe` are in `calls` and
//! `ring`.

pub mod attribute;
pub mod buffers;
pub mod calls;
pub mod machine;
pub mod rights;
pub mod ring;
