//! Counts the samples that have no type because their binary lacks code or debug data, which the
//! user can mend.

use hists_core::model::{Note, ObjectId, ObjectKind, Tables};
use hists_core::report::percent;
use rustc_hash::FxHashMap;

/// A smaller percentage of the samples gets no line in the trust summary.
const WORTH_A_LINE: f64 = 10.0;

#[derive(Default)]
pub struct Shortfall {
    samples: u64,
    lacking: FxHashMap<ObjectId, u64>,
}

impl Shortfall {
    /// Counts some samples. `lacking` is their object, if that lacks what types need.
    #[inline]
    pub fn count(&mut self, lacking: Option<ObjectId>, samples: u64) {
        self.samples += samples;
        if let Some(object) = lacking {
            *self.lacking.entry(object).or_default() += samples;
        }
    }

    pub fn note(&self, tables: &Tables) -> Option<Note> {
        let share = percent(self.lacking.values().sum(), self.samples);
        let (&worst, _) =
            self.lacking.iter().max_by_key(|&(&object, &samples)| (samples, object))?;
        let remedy = match tables.objects[worst].kind {
            ObjectKind::Kernel => "give --vmlinux, or record with --kcore",
            ObjectKind::Jit => "generated code has none",
            _ => "build it with -g, or install its debug package",
        };
        let text = format!(
            "{share:.1}% of the samples have no data type for lack of debug data, most in {}; {remedy}",
            tables.object_name(worst)
        );
        (share >= WORTH_A_LINE).then(|| Note { kind: "types".into(), text, severe: false })
    }
}
