//! The argument of `-g`: perf's words in any order, each perhaps abbreviated.

use std::str::FromStr;

use hists_core::engine::{CallOrder, FrameKey};
use hists_core::report::{Nesting, Report};
use hists_core::spelling::did_you_mean;
use hists_core::text::percentage;

/// The default argument, which shows that `-g` was not given.
pub const NOT_GIVEN: &str = "";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphStyle {
    Graph,
    Fractal,
    Flat,
    Folded,
    None,
}

/// The number printed for a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Percent,
    Period,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallGraphOption {
    /// Whether `-g` was given. A diff's table shows call paths only on request.
    pub asked: bool,
    pub style: GraphStyle,
    threshold: Option<f64>,
    /// The most chains, or the most branches at each level.
    pub limit: Option<usize>,
    order: Option<CallOrder>,
    pub key: FrameKey,
    pub shown: Shown,
}

impl CallGraphOption {
    /// The smallest share that a chain needs to be printed, in percent.
    pub fn threshold(&self, report: &Report) -> f64 {
        self.threshold.or(report.layout.percent_limit).unwrap_or(0.5)
    }

    pub fn order(&self, report: &Report, inverted: bool) -> CallOrder {
        let from_callers =
            inverted || report.query.has_children() || report.layout.nesting == Nesting::Hierarchy;
        self.order.unwrap_or(if from_callers { CallOrder::Caller } else { CallOrder::Callee })
    }
}

impl FromStr for CallGraphOption {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const WORDS: &str = "graph flat fractal folded none caller callee function address srcline percent period count";
        let mut option = Self {
            asked: text != NOT_GIVEN,
            style: GraphStyle::Graph,
            threshold: None,
            limit: None,
            order: None,
            key: FrameKey::Function,
            shown: Shown::Percent,
        };
        for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            match WORDS.split(' ').find(|known| known.starts_with(word)) {
                Some("graph") => option.style = GraphStyle::Graph,
                Some("flat") => option.style = GraphStyle::Flat,
                Some("fractal") => option.style = GraphStyle::Fractal,
                Some("folded") => option.style = GraphStyle::Folded,
                Some("none") => option.style = GraphStyle::None,
                Some("caller") => option.order = Some(CallOrder::Caller),
                Some("callee") => option.order = Some(CallOrder::Callee),
                Some("function") => option.key = FrameKey::Function,
                Some("address") => option.key = FrameKey::Address,
                Some("srcline") => option.key = FrameKey::SourceLine,
                Some("percent") => option.shown = Shown::Percent,
                Some("period") => option.shown = Shown::Period,
                Some("count") => option.shown = Shown::Count,
                _ => match (option.threshold, percentage(word), word.parse()) {
                    (None, Ok(threshold), _) => option.threshold = Some(threshold),
                    (Some(_), _, Ok(limit)) => {
                        option.limit = Some(limit).filter(|&limit| limit > 0)
                    }
                    _ => {
                        let hint = did_you_mean(word, WORDS.split(' '));
                        return Err(format!(
                            "`{word}` is unknown{hint}; give a threshold, a limit or some of: \
                             {WORDS}"
                        ));
                    }
                },
            }
        }
        Ok(option)
    }
}
