//! The layout of perf's build-id cache, which both the search path and the recorder use.
//!
//! Each build id has an *entry*, which is a folder such as `.build-id/ab/01…`. The names of the
//! files in an entry say what they hold.

use std::path::{Path, PathBuf};

pub const BINARY: &str = "elf";
pub const DEBUG_FILE: &str = "debug";
pub const KALLSYMS: &str = "kallsyms";
pub const VDSO: &str = "vdso";
/// A perf map or a jitdump. perf itself keeps neither.
pub const JIT_FILE: &str = "jit";

/// The paths that the entry of a build id may have. There are several if the id ends in zeros,
/// because it may then be a shorter MD5 or xxHash that the recorder has padded.
pub fn entries(build_id: &[u8]) -> impl Iterator<Item = PathBuf> {
    let is_padded = |&length: &usize| {
        build_id.len() > length && build_id[length..].iter().all(|&byte| byte == 0)
    };
    let lengths = [build_id.len()].into_iter().chain([16, 8].into_iter().filter(is_padded));
    lengths.filter(|&length| length > 1).map(|length| {
        let (first, rest) = build_id[..length].split_at(1);
        Path::new(".build-id").join(hex::encode(first)).join(hex::encode(rest))
    })
}
