//! The privilege levels at which an event counts, as the modifiers `u`, `k` and `G` select them.

use crate::model::Level;

/// The privilege levels at which an event counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Levels {
    pub(super) user: bool,
    pub(super) kernel: bool,
    /// False if the event counts only within virtual machines.
    pub(super) host: bool,
}

impl Levels {
    pub(super) const ALL: Self = Self { user: true, kernel: true, host: true };

    /// The levels at which both events count, if there are any.
    pub fn common(self, other: Self) -> Option<Self> {
        let (user, kernel) = (self.user && other.user, self.kernel && other.kernel);
        (self.host == other.host && (user || kernel)).then_some(Self { user, kernel, ..self })
    }

    /// Whether the event counts code that runs at `level`.
    pub fn include(self, level: Level) -> bool {
        match level {
            Level::User => self.user,
            Level::Kernel => self.kernel,
            Level::Hypervisor | Level::Guest => self.user && self.kernel,
        }
    }
}
