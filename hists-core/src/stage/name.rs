//! The running stage's name, with which each of its messages starts.

use std::sync::OnceLock;

pub(super) static NAME: OnceLock<String> = OnceLock::new();

pub(super) fn name() -> &'static str {
    NAME.get().map_or("perf-hists", String::as_str)
}
