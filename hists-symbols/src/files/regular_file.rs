//! Opening a path from a recording, which could be that of a pipe or a device.

use std::fs::{self, File};
use std::path::Path;

use crate::Unavailable;

pub(crate) fn open_regular(path: &Path) -> Result<File, Unavailable> {
    if !fs::metadata(path)?.is_file() {
        return Err(Unavailable::Unreadable("not a regular file".into()));
    }
    Ok(File::open(path)?)
}
