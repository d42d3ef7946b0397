//! Reads files by path: on this machine, inside a running container, or inside an archive.

pub mod backing_file;
mod contents;
mod place;
mod process;
mod regular_file;
mod tarball;

pub use contents::Contents;
pub use place::Place;
pub use process::{
    LiveProcess, LiveProcesses, inode_as_mapped, is_mounted_here, own_vdso_addresses, uptime,
};
pub(crate) use regular_file::open_folder;
pub use tarball::{Tarball, normalized};
