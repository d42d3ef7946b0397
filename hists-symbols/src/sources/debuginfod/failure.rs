//! The ways in which a download can fail.

use std::io;

/// Why a file was not fetched.
pub enum Failure {
    NotFound,
    Down(String),
    Status(u16),
    OtherFile,
    Limit { limit: String, variable: &'static str },
    Cache(io::Error),
    Interrupted,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Cache(error)
    }
}
