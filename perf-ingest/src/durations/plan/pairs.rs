//! The events of the pairs of tracepoints that the user names.

use hists_core::{Error, Result};

use super::{EventRole, TimingPlan};
use crate::format::{Event, PayloadField, Tracepoint};
use crate::pair::TracepointPair;

fn refusal(cause: String) -> Error {
    Error::failed(format!("--pair: {cause}"))
}

/// The position of the tracepoint with this name, which may lack its system.
fn find<'a>(events: &'a [Event], name: &str) -> Result<(usize, &'a Tracepoint)> {
    let recorded = events.iter().enumerate();
    let recorded = recorded.filter_map(|(at, event)| Some((at, event.tracepoint.as_deref()?)));
    let mut named = recorded.clone().filter(|(_, it)| it.name == name || it.full_name() == name);
    let Some(first) = named.next() else {
        let names = Vec::from_iter(recorded.map(|(_, tracepoint)| tracepoint.full_name()));
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(refusal(format!(
            "the tracepoint {name} was not recorded; record it with -e. The recording has {names}"
        )));
    };
    match named.find(|(_, other)| other.system != first.1.system) {
        Some((_, other)) => {
            let (one, other) = (first.1.full_name(), other.full_name());
            Err(refusal(format!("{name} may be {one} or {other}; write it in full")))
        }
        None => Ok(first),
    }
}

fn field_of(tracepoint: &Tracepoint, name: &str) -> Result<PayloadField> {
    tracepoint.field(name).cloned().ok_or_else(|| {
        let names = Vec::from_iter(tracepoint.own_fields().iter().map(|field| &*field.name));
        refusal(format!("{} has no field {name}, but {}", tracepoint.full_name(), names.join(", ")))
    })
}

impl TimingPlan {
    pub(super) fn assign_pair(&mut self, pair: &TracepointPair, events: &[Event]) -> Result<()> {
        let (begin, end) = (find(events, &pair.begin)?, find(events, &pair.end)?);
        let is_taken = |event: usize| !matches!(self.roles[event], EventRole::Unused);
        if begin.0 == end.0 || is_taken(begin.0) || is_taken(end.0) {
            let name = if is_taken(end.0) { &pair.end } else { &pair.begin };
            return Err(refusal(format!("{name} is named twice, and can have only one part")));
        }
        if pair.field.is_none() && self.assign_locks(begin, end) {
            return Ok(());
        }
        let link = |tracepoint| pair.field.as_ref().map(|it| field_of(tracepoint, it)).transpose();
        self.roles[begin.0] = EventRole::PairBegin { link: link(begin.1)? };
        self.roles[end.0] = EventRole::PairEnd { begin: begin.0 as u16, link: link(end.1)? };
        Ok(())
    }

    /// Gives the two events their roles if they are the tracepoints of the kernel's locks. Returns
    /// whether they are.
    pub(super) fn assign_locks(
        &mut self,
        (begin, on_begin): (usize, &Tracepoint),
        (end, on_end): (usize, &Tracepoint),
    ) -> bool {
        let fields = [(on_begin, "lock_addr"), (on_begin, "flags"), (on_end, "lock_addr")];
        if on_begin.full_name() == "lock:contention_begin"
            && on_end.full_name() == "lock:contention_end"
            && let [Some(address), Some(flags), Some(address_on_end)] =
                fields.map(|(tracepoint, name)| tracepoint.field(name).cloned())
        {
            self.roles[begin] = EventRole::LockBegin { address, flags };
            self.roles[end] = EventRole::LockEnd { address: address_on_end };
            return true;
        }
        false
    }
}
