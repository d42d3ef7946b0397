//! The list in an archive that says which file stands for which recorded object.

use std::borrow::Cow;
use std::time::SystemTime;

use hists_core::model::ObjectKind;
use hists_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::ObjectIdentity;

pub const MANIFEST: &str = "perf-hists.json";
/// The name of the recording in the archive. It is a folder if the recording has several files.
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
    /// Whether the object's file was not packed because another file had taken its path.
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
    pub fn new(identity: &ObjectIdentity) -> Self {
        Self {
            kind: identity.kind,
            path: key(identity).into(),
            build_id: hex::encode(&identity.build_id),
            device: identity.origin.device,
            inode: identity.inode,
            inode_generation: identity.inode_generation,
            is_low: identity.is_32_bit_vdso(),
            file: None,
            was_replaced: false,
        }
    }

    /// Whether this entry is for the object. A saved stream knows less about an object than the
    /// recording did, so unknown fields match anything. A stream also has the build id of the file
    /// that was found, which may not have been recorded.
    pub fn describes(&self, identity: &ObjectIdentity) -> bool {
        let agree = |known: u64, asked: u64| asked == 0 || asked == known;
        let build_id = hex::encode(&identity.build_id);
        let is_of_file = self.file.as_ref().is_some_and(|file| file.build_id == build_id);
        (self.kind, self.inode, self.is_low)
            == (identity.kind, identity.inode, identity.is_32_bit_vdso())
            && agree(self.device, identity.origin.device)
            && agree(self.inode_generation, identity.inode_generation)
            && (build_id == self.build_id || is_of_file)
    }
}

/// The key under which an object is listed, which is its recorded path. A stream has another path
/// for the kernel than the recording has, so the kernel gets a fixed key.
pub fn key(identity: &ObjectIdentity) -> Cow<'_, str> {
    if identity.kind == ObjectKind::Kernel {
        "[kernel]".into()
    } else {
        identity.path.to_string_lossy()
    }
}
