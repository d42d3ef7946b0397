//! What an archive must hold of a binary.

use std::path::PathBuf;

use super::{Contents, Place};

/// One of the files behind a binary.
#[derive(Clone)]
pub(crate) struct BackingFile {
    /// What a user would call it.
    pub role: &'static str,
    /// A path under the object's root folder at which the chain of sources would find it.
    pub path: PathBuf,
    /// Where it was found.
    pub place: Place,
    pub contents: Contents,
}
