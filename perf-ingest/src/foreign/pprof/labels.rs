//! The labels of pprof's samples.

use std::collections::BTreeMap;

use hists_core::Result;
use hists_core::model::{LabelsId, ThreadId};
use hists_core::pprof::Label;
use rustc_hash::FxHashMap;

use super::limits;
use super::strings::Strings;
use crate::foreign::builder::Builder;

const BUILT_IN_LABELS: [&str; 3] = ["pid", "tid", "cpu"];
/// The cache starts afresh when its lists have more labels than this.
const MAX_CACHED: usize = 1 << 20;

/// A sample's thread, its processor, and its key columns.
type ParsedLabels = (ThreadId, i32, LabelsId);

/// A cache of what each list of labels means. Most samples have the list of an earlier one.
#[derive(Default)]
pub struct KnownLabels {
    meanings: FxHashMap<Vec<Label>, ParsedLabels>,
    cached: usize,
}

impl KnownLabels {
    pub fn read(
        &mut self,
        labels: Vec<Label>,
        strings: &Strings,
        builder: &mut Builder,
    ) -> Result<ParsedLabels> {
        if let Some(&known) = self.meanings.get(&labels) {
            return Ok(known);
        }
        let meaning = read_labels(&labels, strings, builder)?;
        if self.cached > MAX_CACHED {
            *self = Self::default();
        }
        self.cached += labels.len();
        self.meanings.insert(labels, meaning);
        Ok(meaning)
    }
}

/// Labels become key columns, but for those that name the thread and the processor.
fn read_labels(labels: &[Label], strings: &Strings, builder: &mut Builder) -> Result<ParsedLabels> {
    let mut values = BTreeMap::<&str, String>::new();
    for label in labels {
        let key = strings.get(label.key)?;
        if label.text == 0 && !BUILT_IN_LABELS.contains(&key) {
            // Go gives its sizes no unit but their key.
            let unit = if key == "bytes" { key } else { strings.get(label.unit)? };
            let column = builder.key_column(key)?;
            builder.set_numeric(column, unit);
        }
        let value = values.entry(key).or_default();
        if !value.is_empty() {
            value.push_str(", ");
        }
        match label.text {
            0 => value.push_str(&label.number.to_string()),
            text => value.push_str(strings.get(text)?),
        }
        limits::LABEL.check(value.len())?;
    }
    let mut take_number = |key| {
        let number = values.get(key)?.parse::<i32>().ok()?;
        values.remove(key).map(|_| number)
    };
    let [pid, tid, cpu] = BUILT_IN_LABELS.map(|key| take_number(key).unwrap_or(-1));
    let thread = builder.thread(&values.remove("comm").unwrap_or_default(), pid, tid);
    let columns = values.iter().map(|(key, value)| Ok((builder.key_column(key)?, value.as_str())));
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    Ok((thread, cpu, builder.labels(columns)))
}
