//! The settings of `~/.perfconfig` that stand for words of `-g`.

use hists_core::perfconfig::{PerfConfig, Purpose};
use hists_core::{Error, Result};

use super::Options;
use super::call_graph::CallGraphOption;

const WORDS: [&str; 3] = ["call-graph.print-type", "call-graph.order", "call-graph.sort-key"];
const THRESHOLD: &str = "call-graph.threshold";
const LIMIT: &str = "call-graph.print-limit";

impl Options {
    /// Fails if a setting has a value that `-g` would not take.
    fn check_settings(config: &PerfConfig) -> Result<()> {
        for name in WORDS.into_iter().chain([THRESHOLD]) {
            config.parsed(name, str::parse::<CallGraphOption>)?;
        }
        config.parsed(LIMIT, str::parse::<usize>).map(drop)
    }

    /// Fills in the words of `-g` that the user has not given.
    pub fn configure(&mut self, config: &PerfConfig, purpose: Purpose) -> Result<()> {
        Self::check_settings(config)?;
        // In a diff or a view, the words alone would turn call graphs on.
        if !self.call_graph.asked && !matches!(purpose, Purpose::Report | Purpose::Top) {
            return Ok(());
        }
        let given = self.call_graph.text().split(',').filter(|word| !word.is_empty());
        let (numbers, given): (Vec<&str>, Vec<&str>) =
            given.partition(|word| word.trim().starts_with(|it: char| !it.is_alphabetic()));
        let limit = numbers.get(1).copied().or(config.text(LIMIT));
        // The first number of `-g` is always the threshold.
        let threshold =
            numbers.first().copied().or(config.text(THRESHOLD)).or(limit.and(Some("0.5")));
        let configured = WORDS.into_iter().filter_map(|name| config.text(name));
        let inverted =
            self.inverted.then_some("caller").filter(|_| config.text(WORDS[1]).is_some());
        let words = configured.chain(inverted).chain(given).chain(threshold).chain(limit);
        if WORDS.into_iter().chain([THRESHOLD, LIMIT]).any(|name| config.text(name).is_some()) {
            let text = Vec::from_iter(words).join(",");
            let place = "the call-graph settings of perfconfig";
            self.call_graph = text.parse().map_err(|cause| Error::usage(cause).at(place))?;
        }
        Ok(())
    }
}
