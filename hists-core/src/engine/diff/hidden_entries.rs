//! The entries that `--top`, `--top-each` and `--percent-limit` cut from a report.
//!
//! Those options shorten a table. They must not change a verdict, so a gate rebuilds the cut
//! entries from the rows.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::engine::{arrange, recollapse};
use crate::model::Profile;
use crate::report::{Report, Value};
use crate::{Error, Result};

/// The report with the cut entries appended to each section, so groups no longer precede their
/// members. The shown entries stay as they are, because a script may have edited them.
pub fn with_hidden_entries<'a>(profile: &Profile, report: &'a Report) -> Result<Cow<'a, Report>> {
    if !report.layout.is_cut() {
        return Ok(Cow::Borrowed(report));
    }
    if profile.rows.rows.is_empty() && !report.sections.is_empty() {
        return Err(Error::failed(
            "the entries that perf-sort cut cannot be judged without the stream's rows; keep the \
             `row` lines, or leave out --top, --top-each and --percent-limit",
        ));
    }
    let mut uncut = recollapse(profile, report, &report.query)?;
    (uncut.layout.top, uncut.layout.top_each, uncut.layout.percent_limit) = (None, None, None);
    arrange(profile, &mut uncut)?;
    let mut complete = report.clone();
    for (section, shown) in complete.sections.iter_mut().zip(&report.sections) {
        let Some(all) = uncut.sections.iter_mut().find(|all| all.series == shown.series) else {
            continue;
        };
        let shown: FxHashSet<&[Value]> = shown.entries.iter().map(|it| &it.values[..]).collect();
        let hidden = all.entries.drain(..).filter(|entry| !shown.contains(&entry.values[..]));
        section.entries.extend(hidden);
    }
    Ok(Cow::Owned(complete))
}
