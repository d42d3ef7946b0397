//! Opens only regular files. A path in a recording could name a FIFO or a device.

use std::fs::{self, File};
use std::path::Path;

use crate::Reason;

pub(crate) fn open_regular(path: &Path) -> Result<File, Reason> {
    if !fs::metadata(path)?.is_file() {
        return Err(Reason::Unreadable("not a regular file".into()));
    }
    Ok(File::open(path)?)
}
