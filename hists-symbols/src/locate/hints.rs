//! Attachments that tell a later stage where files were found, if that was not simply at their
//! recorded paths. They are only hints: a file that is found through one is verified like any
//! other.

use std::path::PathBuf;

use hists_core::model::{ObjectId, Profile};

use crate::{Finder, Origin};

const ARCHIVE: &str = "archive";
const ORIGIN: &str = "origin";

/// Notes the paths of a finder's archives, except for any that was read from a pipe.
pub fn attach_archives(profile: &mut Profile, finder: &Finder) {
    let paths = finder.archives.iter().filter_map(|archive| archive.name().canonicalize().ok());
    for path in paths.filter(|path| path.is_file()) {
        profile.attach(ARCHIVE, &path.to_string_lossy(), Vec::new());
    }
}

/// The archives that were noted.
pub fn archives(profile: &Profile) -> impl Iterator<Item = PathBuf> {
    profile.attachments().of_kind(ARCHIVE).map(|(path, _)| path.into())
}

/// Notes the processes through which one of the profile's objects was read.
pub fn attach_origin(profile: &mut Profile, object: ObjectId, origin: &Origin) {
    let bytes = serde_json::to_vec(origin).expect("an origin is plain data");
    profile.attach(ORIGIN, &name(profile, object), bytes);
}

/// The origin that was noted for an object, or an empty one.
pub fn origin(profile: &Profile, object: ObjectId) -> Origin {
    let bytes = profile.attachments().get(ORIGIN, &name(profile, object));
    bytes.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default()
}

/// The attachment's name for an object. Ids change from stage to stage, so it is made of the build
/// id, the inode and the path.
fn name(profile: &Profile, object: ObjectId) -> String {
    let object = &profile.tables.objects[object];
    format!(
        "{} {} {}",
        hex::encode(&object.build_id),
        object.inode,
        profile.tables.strings[object.path]
    )
}
