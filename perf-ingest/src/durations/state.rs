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
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Runnable => "runnable",
            Self::Sleeping => "sleeping",
            Self::Blocked => "blocked",
        }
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
