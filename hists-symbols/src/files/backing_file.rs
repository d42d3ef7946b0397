//! The files behind a binary, which an archive must hold.

use std::path::PathBuf;

use super::{Contents, Place};

/// One of the files behind a binary.
#[derive(Clone)]
pub(crate) struct BackingFile {
    /// What the list of packed files calls it, such as `debug file`.
    pub role: &'static str,
    /// A path under the object's root folder at which the search path would find the file.
    pub path: PathBuf,
    /// Where the file was found.
    pub place: Place,
    pub contents: Contents,
}
