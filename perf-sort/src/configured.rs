//! The settings of `~/.perfconfig` that stand for this stage's options.

use clap::ValueEnum;
use hists_core::Result;
use hists_core::perfconfig::{PerfConfig, Purpose};
use hists_core::text::percentage;

use crate::options::{Options, Percentage, method};

impl Options {
    /// Fills in the options that the user has not given.
    pub fn configure(&mut self, config: &PerfConfig, purpose: Purpose) -> Result<()> {
        if purpose != Purpose::Other {
            let read = |text: &str| Percentage::from_str(text, true);
            self.percentage = self.percentage.or(config.parsed("hist.percentage", read)?);
        }
        if purpose == Purpose::Report {
            let limit = config.parsed("report.percent-limit", percentage)?;
            self.percent_limit = self.percent_limit.or(limit.filter(|&limit| limit > 0.0));
        }
        if purpose == Purpose::Diff {
            // The setting has no room for the weights of `wdiff`.
            let read = |text: &str| match text {
                "delta" | "delta-abs" | "ratio" => method(text),
                "wdiff" => method("wdiff:1,1"),
                _ => Err("write delta, delta-abs, ratio or wdiff"),
            };
            self.compute = self.compute.or(config.parsed("diff.compute", read)?);
            let is_given = self.is_order_given || !self.order_by.is_empty();
            if !is_given && config.parsed("diff.order", str::parse::<u32>)? == Some(0) {
                self.order_by.push("baseline".into());
            }
        }
        Ok(())
    }
}
