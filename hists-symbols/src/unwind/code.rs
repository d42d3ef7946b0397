//! How the unwinder's caller tells it what is mapped at an address.

use std::sync::Arc;

use crate::Binary;

/// Gives the unwinder the binaries of a recording. It asks once for each distinct address.
pub trait Binaries {
    /// The binary for a [`Code::dso`], or `None` if its file was not found.
    fn binary(&self, dso: u32) -> Option<Arc<Binary>>;

    /// Whether a [`Code::dso`] is code that the Python interpreter has generated.
    fn is_generated_by_python(&self, _dso: u32) -> bool {
        false
    }
}

/// What is mapped at an address.
#[derive(Clone, Copy)]
pub struct Code {
    /// The caller's own number for the mapped object. It must be less than 2^31.
    pub dso: u32,
    /// The offset of the address in that object's file.
    pub offset: u64,
}
