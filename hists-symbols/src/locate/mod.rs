//! Finds the file that describes a recorded object, and verifies that it is the file that ran.

mod btf;
pub mod embedded;
pub mod finder;
pub mod jit;
pub mod kernel;
mod mapped_file;
pub mod options;
mod verify;
