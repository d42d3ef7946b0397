//! The values of the key `state`.

use hists_core::captured::WaitState;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Running,
    /// Waiting for a processor.
    Runnable,
    Sleeping,
    /// In a sleep that no signal ends, as for a disk.
    Blocked,
    /// The records do not tell. `--wall` leaves such time out, but a critical path has no gaps.
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Runnable => "runnable",
            Self::Sleeping => "sleeping",
            Self::Blocked => "blocked",
            Self::Unknown => "unknown",
        }
    }

    pub fn is_asleep(self) -> bool {
        matches!(self, Self::Sleeping | Self::Blocked)
    }
}

impl From<WaitState> for State {
    fn from(state: WaitState) -> Self {
        match state {
            WaitState::Runnable => Self::Runnable,
            WaitState::Sleeping => Self::Sleeping,
            WaitState::Blocked => Self::Blocked,
        }
    }
}
