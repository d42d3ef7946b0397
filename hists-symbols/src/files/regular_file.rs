//! Opens only regular files, or only folders. A path in a recording could name a FIFO or a device.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::Reason;

pub(crate) fn open_regular(path: &Path) -> Result<File, Reason> {
    if !fs::metadata(path)?.is_file() {
        return Err(Reason::Unreadable("not a regular file".into()));
    }
    Ok(File::open(path)?)
}

pub(crate) fn open_folder(path: &Path) -> Result<File, Reason> {
    Ok(File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path)?)
}
