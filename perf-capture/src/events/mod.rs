//! The events of `-e`: their syntax, their names, and what the kernel calls them.

mod names;
mod syntax;
pub(crate) mod tracefs;

pub(crate) use self::names::Counter;
pub use self::syntax::{EventText, Kind, map_events};
use crate::call_graph::CallGraph;
use crate::lacking::Lacking;

/// How often an event is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rate {
    Hertz(u64),
    Period(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Counter(Counter),
    /// `system:name`, in which `*` and `?` are wildcards.
    Tracepoints(String),
}

/// One event that this stage can record, with what its terms and modifiers say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Request {
    /// The event as it was written.
    pub text: String,
    /// The value of the term `name`.
    pub name: Option<String>,
    pub source: Source,
    pub kind: Kind,
    pub rate: Option<Rate>,
    pub call_graph: Option<CallGraph>,
    pub in_user: bool,
    pub in_kernel: bool,
    /// The number of `p`s. With `P` it is `None`, for the highest that the hardware has.
    pub precision: Option<u8>,
}

/// Reads the values of `-e`.
pub(crate) fn parse_lists(lists: &[String]) -> Result<Vec<Request>, Lacking> {
    let mut requests = Vec::new();
    for list in lists {
        if list.contains('{') {
            return Err(Lacking("groups of events".into()));
        }
        map_events(list, |text| {
            let text = text.trim();
            requests.push(Request::parse(text).ok_or_else(|| Lacking(format!("the event {text}"))));
            String::new()
        });
    }
    requests.into_iter().collect()
}

impl Request {
    pub fn parse(text: &str) -> Option<Self> {
        let event = EventText::parse(text);
        let source = match event.name.split_once(':') {
            // Watchpoints, and probes that perf has yet to add, are no tracepoints.
            Some((system, _)) if system == "mem" || system.starts_with('%') => return None,
            Some((_, name)) if name.contains(':') => return None,
            Some(_) => Source::Tracepoints(event.name.into()),
            None => Source::Counter(Counter::named(event.name)?),
        };
        let has = |letter| event.modifiers.contains(letter);
        let precision = event.modifiers.matches('p').count().min(3) as u8;
        let mut request = Self {
            text: text.into(),
            name: None,
            source,
            kind: EventText { terms: "", ..event }.kind(),
            rate: None,
            call_graph: None,
            in_user: has('u') || !has('k'),
            in_kernel: has('k') || !has('u'),
            precision: (!has('P')).then_some(precision),
        };
        let mut terms = event.terms.split(',').filter(|term| !term.is_empty());
        terms.try_for_each(|term| request.add_term(term))?;
        event.modifiers.chars().all(|letter| "ukpP".contains(letter)).then_some(request)
    }

    fn add_term(&mut self, term: &str) -> Option<()> {
        let (name, value) = term.split_once('=')?;
        let number = || value.parse().ok().filter(|&number| number > 0);
        match name {
            "period" => self.rate = Some(Rate::Period(number()?)),
            "freq" => self.rate = Some(Rate::Hertz(number()?)),
            "call-graph" => self.call_graph = Some(value.parse().ok()?),
            "stack-size" => self.call_graph = Some(format!("dwarf,{value}").parse().ok()?),
            "name" => self.name = Some(value.trim_matches('\'').into()),
            _ => return None,
        }
        Some(())
    }

    /// Whether the modifiers say at which privilege levels to count.
    pub fn has_levels(&self) -> bool {
        EventText::parse(&self.text).modifiers.contains(['u', 'k'])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_and_modifiers_are_read() {
        let request = Request::parse("faults/period=7,call-graph=fp,name=mine/upp").unwrap();
        assert_eq!((request.rate, request.kind), (Some(Rate::Period(7)), Kind::PageFault));
        assert_eq!(request.call_graph, Some(CallGraph::FramePointers(None)));
        assert_eq!((request.in_user, request.in_kernel, request.precision), (true, false, Some(2)));
        assert_eq!(request.name.as_deref(), Some("mine"));
    }

    #[test]
    fn other_events_are_left_to_perf() {
        for text in ["r1cd", "mem:0x10", "cycles:G", "cs/aux-output/", "l2_rqsts.miss", "a:b:c"] {
            assert_eq!(Request::parse(text), None, "{text}");
        }
    }
}
