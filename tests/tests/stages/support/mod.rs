//! Inputs and readers of output that several topics share. There are no tests here.

pub mod captured;
pub mod compiled;
pub mod generated;
pub mod ingested;
pub mod profiles;
pub mod programs;
pub mod sampled;
pub mod timed;
