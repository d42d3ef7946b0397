//! Views that replace the rows before they are added up. The result is an ordinary profile, so
//! every later stage can show it.

mod blocks;
mod branch_history;
mod cache_lines;
mod fields;
mod labels;
mod sharing;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::preset::Preset;

pub use self::cache_lines::{ACCESS_FIELD, ADDRESS_FIELD, LINE_BYTES};
pub use self::fields::FieldColumns;
use crate::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    BranchHistory,
    Blocks,
    CacheLines,
}

impl View {
    pub fn of(options: &Options) -> Option<Self> {
        let asked = [
            (options.branch_history, Self::BranchHistory),
            (options.total_cycles, Self::Blocks),
            (options.c2c, Self::CacheLines),
        ];
        asked.into_iter().find_map(|(is_asked, view)| is_asked.then_some(view))
    }

    /// The sample fields that the view reads.
    pub fn fields(self) -> &'static [&'static str] {
        if self == Self::CacheLines { &cache_lines::FIELDS } else { &[] }
    }

    /// The view's default keys. Keys that the stream lacks are ignored.
    pub fn keys(self, is_diff: bool) -> &'static str {
        match self {
            Self::BranchHistory => "srcline,symbol,dso",
            Self::Blocks if is_diff => blocks::KEYS_OF_DIFF,
            Self::Blocks => blocks::KEYS,
            Self::CacheLines => cache_lines::KEYS,
        }
    }

    fn preset(self) -> Preset {
        match self {
            Self::BranchHistory => Preset::BranchHistory,
            Self::Blocks => Preset::Blocks,
            Self::CacheLines => Preset::CacheLines,
        }
    }

    /// Transforms `profile`, and returns warnings.
    pub fn apply(self, profile: &mut Profile, options: &Options) -> Result<Vec<String>> {
        self.preset().set(&mut profile.meta);
        match self {
            Self::BranchHistory => branch_history::apply(profile).map(|()| Vec::new()),
            Self::Blocks => blocks::apply(profile),
            Self::CacheLines => cache_lines::apply(profile, options.show_all),
        }
    }
}
