//! The confidence interval for the ratio between two sides' mean costs per run.
//!
//! There are two sources of error: the sampling error, and the *spread*, which is the variation
//! between runs. Each end of the interval comes from the source that puts it further out. With one
//! run on each side the spread cannot be measured, so [`ASSUMED_SPREAD`] is added to the sampling
//! error. `docs/diff-method.md` gives the method in full.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::report::Comparison;

/// The standard deviation of a cost from run to run, as a fraction of its mean, where neither side
/// has several runs to measure it by. More samples do not reduce this spread: it comes from clock
/// speed, memory layout and the machine's other work.
pub const ASSUMED_SPREAD: f64 = 0.05;

/// Margins are computed on the logarithm of the ratio, which is a good approximation only while the
/// standard deviation is small beside the mean. Beyond this margin it is not.
const WIDE: f64 = 1.0;

/// A cost, and its square, summed over the runs of one side.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    sum: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, period: u64) {
        self.sum += period as f64;
        self.squares += (period as f64).powi(2);
    }
}

/// One side's measurements of an entry or a call path.
#[derive(Clone, Copy)]
pub(crate) struct Observed {
    samples: f64,
    /// The cost in the average run.
    mean: f64,
    runs: f64,
    /// The variance of `mean` divided by its square, estimated from the differences between runs.
    /// `None` without several runs.
    spread: Option<f64>,
}

impl Observed {
    pub fn new(samples: u64, period: u64, runs: f64, Moments { sum, squares }: Moments) -> Self {
        let spread = (runs > 1.0 && sum > 0.0)
            .then(|| (runs * squares / sum.powi(2) - 1.0).max(0.0) / (runs - 1.0));
        Self { samples: samples as f64, mean: period as f64 / runs, runs, spread }
    }

    fn is_empty(self) -> bool {
        self.samples == 0.0 || self.mean == 0.0
    }
}

/// The change from `old` to `new`, with a confidence interval that misses the true change with
/// probability `risk`.
pub(crate) fn change(old: Observed, new: Observed, risk: f64) -> Comparison {
    if old.is_empty() && new.is_empty() {
        return Comparison::default();
    }
    let low = least_ratio(old, new, risk);
    let high = 1.0 / least_ratio(new, old, risk);
    let in_percent = |ratio: f64| Some(100.0 * (ratio - 1.0)).filter(|percent| percent.is_finite());
    Comparison {
        value: in_percent(new.mean / old.mean),
        interval: in_percent(low).map(|low| (low, in_percent(high))),
    }
}

/// The lower end of the interval for `new.mean / old.mean`.
fn least_ratio(old: Observed, new: Observed, risk: f64) -> f64 {
    if new.is_empty() {
        return 0.0;
    }
    let counted = least_counted_ratio(old, new, risk);
    let centre = if old.is_empty() { counted } else { new.mean / old.mean };
    if old.spread.is_none() && new.spread.is_none() && counted > 0.0 {
        // The two errors are independent, so their margins add in quadrature.
        let margin = (centre / counted).ln().hypot(assumed_margin(old, new, risk));
        return centre * (-margin).exp();
    }
    spread_margin(old, new, risk).map_or(counted, |margin| counted.min(centre * (-margin).exp()))
}

/// The margin on the logarithm of the ratio if every run varies by [`ASSUMED_SPREAD`].
fn assumed_margin(old: Observed, new: Observed, risk: f64) -> f64 {
    normal_quantile(risk) * ASSUMED_SPREAD * (1.0 / old.runs + 1.0 / new.runs).sqrt()
}

/// The lower bound that sampling error alone gives. Given the samples of both sides together, the
/// number on the new side is binomial. Wilson's score interval works even if the old side has none,
/// and counting one sample fewer on the new side keeps it conservative for small counts.
fn least_counted_ratio(old: Observed, new: Observed, risk: f64) -> f64 {
    let z = normal_quantile(risk);
    let hits = new.samples - 1.0;
    let all = old.samples + new.samples;
    let share =
        (hits + z * z / 2.0 - z * (hits * (all - hits) / all + z * z / 4.0).sqrt()) / (all + z * z);
    let cost_of_sample = |side: Observed| side.mean / side.samples;
    let scale = if old.is_empty() {
        old.runs / new.runs
    } else {
        cost_of_sample(new) / cost_of_sample(old)
    };
    share.max(0.0) / (1.0 - share) * scale
}

/// How far below its estimate the logarithm of the ratio may lie, if any side has a spread.
fn spread_margin(old: Observed, new: Observed, risk: f64) -> Option<f64> {
    if old.runs != new.runs {
        return pooled_margin(old, new, risk);
    }
    match welch_margin([old, new], risk)? {
        narrow @ ..=WIDE => Some(narrow),
        wide => pooled_margin(old, new, risk).map(|pooled| pooled.max(WIDE).min(wide)),
    }
}

/// The margin by Welch's t-interval, which uses each side's own variance.
fn welch_margin(sides: [Observed; 2], risk: f64) -> Option<f64> {
    let seen = || sides.iter().filter(|side| !side.is_empty());
    let variance: f64 = seen().map(|side| side.spread.unwrap_or(1.0 / side.samples)).sum();
    let uncertainty_of_variance: f64 =
        seen().filter_map(|side| Some(side.spread?.powi(2) / (side.runs - 1.0))).sum();
    if uncertainty_of_variance <= 0.0 {
        return None;
    }
    Some(quantile(variance.powi(2) / uncertainty_of_variance, risk)? * variance.sqrt())
}

/// The margin by Student's t-interval with pooled variance. If nothing changed, both sides vary
/// alike, so a side with one or few runs can use the other's variance. The margin is never less
/// than the sides' own variances give.
fn pooled_margin(old: Observed, new: Observed, risk: f64) -> Option<f64> {
    let freedom_of = |side: Observed| side.spread.map_or(0.0, |_| side.runs - 1.0);
    let freedom = freedom_of(old) + freedom_of(new);
    let t = quantile(freedom, risk)?;
    let own = |side: Observed| side.spread.unwrap_or(0.0);
    let weight = (1.0 / old.runs + 1.0 / new.runs) / freedom;
    let pooled = |side: Observed| own(side) * side.runs * freedom_of(side) * weight;
    let margin = |old_variance: f64, new_variance: f64| {
        // A large margin `m` means that the old mean may be about `m` times higher, and not `e^m`
        // times. This matters for a cold function, whose few samples vary by as much as their mean.
        let above = t * old_variance.sqrt();
        let above = if above > WIDE { WIDE + (above / WIDE).ln() } else { above };
        above.hypot(t * new_variance.sqrt())
    };
    Some(margin(pooled(old), pooled(new)).max(margin(own(old), own(new))))
}

fn normal_quantile(risk: f64) -> f64 {
    Normal::standard().inverse_cdf(1.0 - risk / 2.0)
}

fn quantile(freedom: f64, risk: f64) -> Option<f64> {
    // Beyond a thousand degrees of freedom, the quantile hardly changes.
    Some(StudentsT::new(0.0, 1.0, freedom.min(1000.0)).ok()?.inverse_cdf(1.0 - risk / 2.0))
}
