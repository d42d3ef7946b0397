//! How samples are converted. The settings follow from the options and the recording's events.

use hists_core::model::{Detail, Level};
use hists_symbols::Architecture;

use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Field};

/// Which addresses get a location of their own. All other addresses of a function share one
/// location, which makes fewer rows and stacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Addresses {
    #[default]
    All,
    /// Only addresses that no symbol covers.
    Unnamed,
    /// Only addresses in functions of this name. An object's unnamed addresses share a location.
    Of(String),
    /// No address is looked up at all.
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How many of a stack's innermost frames are kept.
    pub max_stack: usize,
    /// Whether stacks are left as perf shows them, with their false and their missing frames.
    pub like_perf: bool,
    /// Whether the unwind tables of user code are read, to judge chains of frame pointers.
    pub judges_chains: bool,
    pub demangle: bool,
    /// Whether user code gets frames for inlined functions, which is the default for DWARF stacks.
    pub inline_user: bool,
    /// Whether all code gets frames for inlined functions, and locations get the column `func`.
    pub inline_all: bool,
    pub source_lines: bool,
    pub full_source_path: bool,
    /// Whether frames without a name keep their virtual address.
    pub keep_bias: bool,
    /// Whether all frames and sampled addresses keep their virtual address.
    pub virtual_addresses: bool,
    pub architecture: Option<Architecture>,
    pub columns: ColumnChoice,
    pub addresses: Addresses,
    /// Which details rows keep. Workers can merge rows that keep no time.
    pub detail: Detail,
}

impl Settings {
    /// Whether an event's rows get stacks.
    #[inline]
    pub fn wants_stacks(&self, attribute: &Attribute) -> bool {
        let recorded = attribute.has(Field::CallChain)
            || attribute.has_stack_copies()
            || attribute.has_off_cpu_payloads();
        self.max_stack > 0 && (recorded || self.inline_all) && !attribute.ignores_stacks
    }

    pub(super) fn inlines(&self, level: Level) -> bool {
        self.inline_all || (self.inline_user && level == Level::User)
    }

    pub(super) fn reads_debug_data(&self, level: Level) -> bool {
        self.source_lines || self.inlines(level)
    }
}
