//! Failures, each with the exit status that it stands for.

use std::{fmt, io};

/// The result of anything that can stop a stage.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a stage stops. Its text is one line that gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    status: u8,
    message: String,
}

impl Error {
    /// The work could not be done: exit status 1.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { status: 1, message: message.into() }
    }

    /// An option or a key is wrong: exit status 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { status: 2, message: message.into() }
    }

    /// The work was done, and a gate that the user set has tripped: exit status 3.
    pub fn gate(message: impl Into<String>) -> Self {
        Self { status: 3, message: message.into() }
    }

    /// Ends the command with the `status` of another program that it ran.
    pub fn with_status(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// The exit status. It is 0 for a closed pipe, because a reader such as `head` may stop early.
    pub fn status(&self) -> u8 {
        self.status
    }

    /// Whether the reader of the output has closed its pipe.
    pub fn is_closed_pipe(&self) -> bool {
        self.status == 0
    }

    /// Whether the work was done, and a gate has tripped.
    pub fn is_gate(&self) -> bool {
        self.status == 3
    }

    /// Combines the result of writing the output with the verdict of a gate. A write error takes
    /// precedence, except for a closed pipe, which must not hide a tripped gate.
    pub fn unless_gate_trips(written: Result<()>, gate: Result<()>) -> Result<()> {
        match written {
            Err(error) if error.is_closed_pipe() => gate.and(Err(error)),
            written => written.and(gate),
        }
    }

    /// Puts `place`, such as a file or a line, before the message.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The error for a sum of costs or measures that does not fit its type.
    pub fn overflow() -> Self {
        Self::failed(
            "a sum is too large: the limit is 2^64 - 1 for samples and periods, and 1e29 for a \
             measure; give the input a coarser unit",
        )
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let status = u8::from(error.kind() != io::ErrorKind::BrokenPipe);
        Self { status, message: error.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
