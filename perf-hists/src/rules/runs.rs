//! Each recording is a run of its own, also where one host made several.

use hists_core::{Result, stage};

use super::keys;
use crate::plan::Plan;

/// Of the options for reading a recording, those that a later stage has too, or that `top` sets.
const OF_STREAMS_TOO: [&str; 8] = [
    "strict",
    "symfs",
    "kallsyms",
    "vmlinux",
    "buildid-dir",
    "files-from",
    "debuginfod",
    "interval",
];

pub fn apply(plan: &mut Plan) -> Result<()> {
    // `host` is the same key, and whoever spells it so wants the name that was recorded.
    let asks_for_hosts = keys::used(plan).iter().any(|key| key.eq_ignore_ascii_case("host"))
        || plan.sort.values("group-by").flat_map(keys::names).any(|key| key == "host");
    plan.labels_by_path = plan.files().count() > 1 && !asks_for_hosts && !plan.ingest.has("label");

    // `--strict` goes to perf-collapse too, which is needed only to judge saved streams.
    if !plan.files().any(|file| file.is_stream) {
        plan.collapse.remove("strict");
    } else if plan.ingest.has("strict") {
        plan.collapse.flag("strict");
    }
    if let Some(stream) = plan.files().find(|file| file.is_stream) {
        let names = plan.ingest.settings.iter().map(|setting| setting.name);
        for name in names.filter(|name| !OF_STREAMS_TOO.contains(name)) {
            let path = stream.path.display();
            stage::warn(format!(
                "--{name} is for recordings, and does nothing to the saved stream {path}"
            ));
        }
    }
    Ok(())
}
