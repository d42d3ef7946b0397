//! The settings of `~/.perfconfig` that stand for this stage's options.

use hists_core::Result;
use hists_core::perfconfig::{PerfConfig, Purpose};

use crate::options::Options;
use crate::views::View;

impl Options {
    /// The perf command that these options correspond to, which decides the settings that apply.
    pub fn purpose(&self) -> Purpose {
        if self.diff {
            Purpose::Diff
        } else if self.no_merge || View::of(self).is_some() {
            Purpose::Other
        } else if self.decay || self.zero {
            Purpose::Top
        } else {
            Purpose::Report
        }
    }

    /// Fills in the options that the user has not given.
    pub fn configure(&mut self, config: &PerfConfig) -> Result<()> {
        let children = match self.purpose() {
            Purpose::Report => "report.children",
            Purpose::Top => "top.children",
            Purpose::Diff | Purpose::Other => return Ok(()),
        };
        self.no_children |= !self.children && config.is(children, false)?;
        if self.purpose() != Purpose::Report {
            return Ok(());
        }
        self.no_group |= !self.group && config.is("report.group", false)?;
        let has_usual_keys = !self.mem_mode && !self.branch_stack;
        if let Some(keys) = config.text("report.sort_order").filter(|_| has_usual_keys) {
            self.sort = Some(match self.sort.take() {
                None => keys.to_owned(),
                Some(given) if given.starts_with('+') => format!("{keys},{}", &given[1..]),
                Some(given) => given,
            });
        }
        Ok(())
    }
}
