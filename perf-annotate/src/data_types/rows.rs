//! The rows that `--data-type` and `--type-stat` add up.

use hists_core::data_types::AccessColumns;
use hists_core::{Error, Result};

use crate::costs::CountedRow;
use crate::functions::FunctionId;
use crate::listing::Annotator;

/// The columns that say which bytes a row touched. Fails if the stream has none.
pub fn access_columns(annotator: &Annotator) -> Result<AccessColumns> {
    AccessColumns::of(&annotator.profile.meta).ok_or_else(|| {
        Error::usage(format!("the stream has no data types; {}", hists_core::keys::TYPE.remedy))
    })
}

/// The rows that count under a table, and are in the function and the object that were named.
pub fn chosen_rows<'a>(
    annotator: &Annotator<'a>,
    section: usize,
) -> Result<impl Iterator<Item = (CountedRow<'a>, Option<FunctionId>)>> {
    let Annotator { options, functions, .. } = annotator;
    let object = options.object.as_deref();
    let named = annotator.named_functions()?;
    let is_chosen = move |function: Option<FunctionId>| match &named {
        Some(named) => function.is_some_and(|id| named.contains(&id)),
        None => object.is_none() || function.is_some_and(|id| functions.is_in(id, object)),
    };
    let rows = annotator.costs[section].samples();
    let rows = rows.map(move |counted| (functions.holding(counted.row.location), counted));
    Ok(rows
        .filter_map(move |(function, counted)| is_chosen(function).then_some((counted, function))))
}
