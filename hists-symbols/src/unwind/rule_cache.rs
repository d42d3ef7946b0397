//! A worker's cache of unwind rules, by address.

use hists_core::index::Index;
use hists_core::model::{Id, Table, typed_ids};

use super::code::{Binaries, Code};
use super::registers::Isa;
use super::rule::{Rule, Shortcut};

/// The caches are cleared when they hold this many addresses, so that a live run does not grow
/// without bound.
pub const MAX_ADDRESSES: usize = 1 << 20;

typed_ids! {
    /// Identifies a distinct rule, or the lack of one.
    RuleId;
}

#[derive(Default)]
pub struct RuleCache {
    /// Whether code without call frame information gets no rule from its instructions, as in perf.
    pub like_perf: bool,
    /// Maps the offset, the DSO and whether the code was reached by a return to the rule's id plus
    /// one.
    of_code: Index<3>,
    addresses: usize,
    /// The distinct rules. Most addresses share their rule with many others, so the rules fit in
    /// the processor's cache when each is stored once.
    distinct: Table<RuleId, Option<Rule>>,
    shortcuts: Table<RuleId, Option<Shortcut>>,
    scratch: Box<gimli::UnwindContext<usize>>,
}

impl RuleCache {
    #[inline]
    pub fn get(
        &mut self,
        isa: Isa,
        binaries: &impl Binaries,
        code: Code,
        is_return: bool,
    ) -> Option<&Rule> {
        let id = self.id(isa, binaries, code, is_return);
        self.distinct[id].as_ref()
    }

    /// The fast form of the rule, for code that was reached by a return.
    #[inline]
    pub fn shortcut(&mut self, isa: Isa, binaries: &impl Binaries, code: Code) -> Option<Shortcut> {
        let id = self.id(isa, binaries, code, true);
        self.shortcuts[id]
    }

    #[inline(always)]
    fn id(&mut self, isa: Isa, binaries: &impl Binaries, code: Code, is_return: bool) -> RuleId {
        let known = self.of_code.get(key(code, is_return));
        RuleId(known.unwrap_or_else(|| self.find_and_insert(isa, binaries, code, is_return)) - 1)
    }

    #[cold]
    fn find_and_insert(
        &mut self,
        isa: Isa,
        binaries: &impl Binaries,
        code: Code,
        is_return: bool,
    ) -> u32 {
        if self.addresses == MAX_ADDRESSES {
            *self = Self { like_perf: self.like_perf, ..Self::default() };
        }
        let (infers, scratch) = (!self.like_perf, &mut self.scratch);
        let find = |binary: &_| Rule::find(isa, binary, code.offset, is_return, infers, scratch);
        let id = self.distinct.intern(binaries.binary(code.dso).as_deref().and_then(find));
        if id.index() == self.shortcuts.len() {
            self.shortcuts.push(self.distinct[id].as_ref().and_then(|rule| rule.shortcut(isa)));
        }
        self.addresses += 1;
        self.of_code.get_or_insert_with(key(code, is_return), || id.0 + 1)
    }
}

#[inline(always)]
fn key(Code { dso, offset }: Code, is_return: bool) -> [u32; 3] {
    [offset as u32, (offset >> 32) as u32, dso << 1 | u32::from(is_return)]
}
