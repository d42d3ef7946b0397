//! The list in an archive that says which file stands for which recorded object.

use std::borrow::Cow;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{ObjectIdentity, Origin};
use hists_core::model::ObjectKind;
use hists_core::{Error, Result};

pub const MANIFEST: &str = "perf-hists.json";
/// A file, or the folder of a recording that has several.
pub const RECORDING: &str = "perf.data";
pub const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub written: Option<SystemTime>,
    pub objects: Vec<Entry>,
}

/// An object as it was recorded, and what was found for it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    kind: ObjectKind,
    pub path: String,
    build_id: String,
    device: u64,
    inode: u64,
    inode_generation: u64,
    /// Tells apart the vdsos of 32-bit and 64-bit processes.
    is_low: bool,
    pub file: Option<PackedFile>,
    /// Whether it was missed because another file had taken its path.
    pub was_replaced: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PackedFile {
    /// The folder in the archive that stands for the root folder.
    pub root: String,
    pub path: String,
    pub build_id: String,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged =
            |error| Error::failed(format!("its {MANIFEST} is damaged ({error}); pack it again"));
        match serde_json::from_slice(bytes).map_err(damaged)? {
            Versioned { version: VERSION } => serde_json::from_slice(bytes).map_err(damaged),
            Versioned { version } => Err(Error::failed(format!(
                "it is an archive of version {version}; read it with a later perf-hists"
            ))),
        }
    }
}

impl Entry {
    pub fn new(wanted: &ObjectIdentity, origin: &Origin) -> Self {
        Self {
            kind: wanted.kind,
            path: key(wanted).into(),
            build_id: hex::encode(&wanted.build_id),
            device: origin.device,
            inode: wanted.inode,
            inode_generation: wanted.inode_generation,
            is_low: is_low(wanted),
            file: None,
            was_replaced: false,
        }
    }

    /// A stream knows less of an object than its recording, and has the build id of the file.
    pub fn describes(&self, wanted: &ObjectIdentity, origin: &Origin) -> bool {
        let agree = |known: u64, asked: u64| asked == 0 || asked == known;
        let build_id = hex::encode(&wanted.build_id);
        let is_of_file = self.file.as_ref().is_some_and(|file| file.build_id == build_id);
        (self.kind, self.inode, self.is_low) == (wanted.kind, wanted.inode, is_low(wanted))
            && agree(self.device, origin.device)
            && agree(self.inode_generation, wanted.inode_generation)
            && (build_id == self.build_id || is_of_file)
    }
}

/// The recorded path. A stream has another for the kernel, of which there is only one.
pub fn key(wanted: &ObjectIdentity) -> Cow<'_, str> {
    if wanted.kind == ObjectKind::Kernel {
        "[kernel]".into()
    } else {
        wanted.path.to_string_lossy()
    }
}

fn is_low(wanted: &ObjectIdentity) -> bool {
    wanted.kind == ObjectKind::Vdso && (1..1 << 32).contains(&wanted.load_address)
}
