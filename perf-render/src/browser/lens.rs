//! The user's changes to the question that the pipeline asked: zooms, keys and hierarchy.

use std::borrow::Cow;

use hists_core::engine::{arrange, collapse};
use hists_core::model::Profile;
use hists_core::report::{Field, Key, Nesting, Report, Selection};
use hists_core::{Error, Result};

/// It holds names and no ids, so that it fits every tick of a live run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lens {
    /// The innermost last.
    pub zooms: Vec<Selection>,
    /// As for `--sort`.
    pub keys: Option<String>,
    /// Whether a hierarchy is made flat, or anything else a hierarchy.
    pub nesting_flipped: bool,
}

impl Lens {
    /// The report that the user asks for, made from the rows behind `base`.
    pub fn apply<'a>(&self, profile: &Profile, base: &'a Report) -> Result<Cow<'a, Report>> {
        if *self == Self::default() {
            return Ok(Cow::Borrowed(base));
        }
        if profile.rows.rows.is_empty() && base.sections.iter().any(|old| !old.entries.is_empty()) {
            return Err(Error::failed("the stream has entries, but no rows to make others from"));
        }
        let (mut query, mut layout) = (base.query.clone(), base.layout.clone());
        query.selections.extend_from_slice(&self.zooms);
        if let Some(names) = &self.keys {
            query.keys.clear();
            for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
                let key = Key::parse(name, &profile.meta)?;
                query.keys.extend((!query.keys.contains(&key)).then_some(key));
            }
            let gone = |field| matches!(field, Field::Key(key) if !query.keys.contains(&key));
            layout.order_by.retain(|order| !gone(order.field));
            layout.symbol_filter.take_if(|_| gone(Field::Key(Key::Symbol)));
        }
        layout.nesting = match (layout.nesting, self.nesting_flipped) {
            (Nesting::Hierarchy, true) => Nesting::Flat,
            (_, true) => Nesting::Hierarchy,
            (Nesting::GroupBy(keys), _) if keys as usize >= query.keys.len() => Nesting::Flat,
            (nesting, _) => nesting,
        };
        let mut report = Report { layout, ..collapse(profile, &query)?.report };
        for section in &mut report.sections {
            // The rows that filters rejected are gone, and only the old totals still count them.
            if let Some(old) = base.sections.iter().find(|old| old.series == section.series) {
                section.totals.clone_from(&old.totals);
            }
        }
        arrange(profile, &mut report)?;
        Ok(Cow::Owned(report))
    }
}
