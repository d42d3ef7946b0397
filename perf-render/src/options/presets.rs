//! The defaults that depend on what the earlier stages were asked for.

use hists_core::model::Meta;
use hists_core::perfconfig::Purpose;
use hists_core::preset::Preset;

use super::Options;

impl Options {
    /// These options, with the defaults of the profile's [`Preset`] where the user gave none.
    pub(crate) fn with_presets(&self, meta: &Meta) -> Self {
        let mut options = self.clone();
        let config = std::mem::take(&mut options.config);
        options.configure(&config, Purpose::of(meta)).expect("the settings have been checked");
        if Preset::Blocks.is_set(meta) {
            (options.show_total_period, options.show_nr_samples) = (true, true);
        }
        if let Some(words) = default_call_graph(meta).filter(|_| !self.call_graph.asked) {
            options.call_graph = words.parse().expect("these are words of -g");
        }
        options
    }
}

fn default_call_graph(meta: &Meta) -> Option<&'static str> {
    if Preset::BranchHistory.is_set(meta) {
        let has_lines = meta.column_named("srcline").is_some();
        return Some(if has_lines { "graph,0.5,callee,srcline" } else { "graph,0.5,callee" });
    }
    (Preset::CacheLines.is_set(meta) || Preset::Blocks.is_set(meta)).then_some("none")
}
