//! The options that depend on which inputs are recordings, and which are saved streams.

use hists_core::{Error, Result, stage};

use super::Plan;

/// Makes each recording a run of its own, even if one host made several.
pub fn label_recordings(plan: &mut Plan) -> Result<()> {
    let is_named = |name: &str| {
        let groups = plan.sort.group_by.iter().map(|key| key.trim());
        plan.collapse.mentioned_keys().chain(groups).any(|key| key.eq_ignore_ascii_case(name))
    };
    let has_several = plan.files().count() > 1 && plan.ingest.label.is_none();
    // `host` is another name for `run`, and a user who writes it wants the recorded host's name.
    let asks_for_hosts = is_named("host");
    if has_several && asks_for_hosts && is_named("run") {
        return Err(Error::usage(
            "`run` and `host` are one key, which shows either each input's path or its host's \
             name; give only one of them",
        ));
    }
    plan.labels_by_path = has_several && !asks_for_hosts;
    Ok(())
}

/// A saved stream bypasses perf-ingest. perf-collapse must then judge it for `--strict`, and the
/// user is told of the options that cannot apply to it.
pub fn adapt_to_saved_streams(plan: &mut Plan) {
    let stream = plan.files().find(|file| file.is_stream).map(|file| file.path.clone());
    plan.collapse.strict = stream.is_some() && (plan.collapse.strict || plan.ingest.strict);
    let Some(stream) = stream else { return };
    // The options that are reset here get no warning, because a later stage has them too, or
    // because the verb `top` has set them.
    let for_recordings_only = perf_ingest::Options {
        strict: false,
        search: Default::default(),
        kallsyms: None,
        interval: None,
        ..plan.ingest.clone()
    };
    for (name, _) in for_recordings_only.command_line().options {
        let path = stream.display();
        stage::warn(format!(
            "--{name} is for recordings, and does nothing to the saved stream {path}"
        ));
    }
}
