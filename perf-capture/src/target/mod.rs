//! What is recorded: a command that we start, or threads that are running already.

pub mod attach;
pub mod command;
pub mod opened;
pub mod procfs;
