//! The settings of `~/.perfconfig` that stand for this stage's options.

use clap::ValueEnum;
use hists_core::Result;
use hists_core::perfconfig::PerfConfig;
use hists_symbols::disassemble::Syntax;

use crate::options::Options;

impl Options {
    /// Fills in the options that the user has not given.
    pub fn configure(&mut self, config: &PerfConfig) -> Result<()> {
        let style = |text: &str| Syntax::from_str(text, true);
        let style = config.parsed("annotate.disassembler_style", style)?;
        self.disassembler_style = self.disassembler_style.or(style);
        self.no_source |= !self.source && config.is("annotate.hide_src_code", true)?;
        self.show_nr_samples |= config.is("annotate.show_nr_samples", true)?;
        self.show_total_period |= config.is("annotate.show_total_period", true)?;
        Ok(())
    }
}
