//! The keys that a plan names. No stream has been read yet, so a name that is not built in may be
//! a column, a measure, or a mistake. The stages will know.

use hists_core::model::Meta;
use hists_core::report::Field;

use crate::plan::Plan;

/// The keys that `perf-ingest` makes when asked, each with the flag that asks.
const SOURCE_KEYS: [(&str, &str); 3] =
    [("srcline", "srcline"), ("srcfile", "srcline"), ("func", "inline")];

/// The names in a list such as that of `--sort`.
pub fn names(list: &str) -> impl Iterator<Item = &str> {
    list.trim_start_matches('+').split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// The built-in key or number that `name` stands for.
pub fn built_in(name: &str) -> Option<Field> {
    Field::parse(name, &Meta::default()).ok()
}

/// The key that `name` stands for and the flag of `perf-ingest` that makes it, if it needs one.
pub fn source_key(name: &str) -> Option<(&'static str, &'static str)> {
    let name =
        Some(name.to_lowercase()).filter(|name| !name.is_empty() && built_in(name).is_none())?;
    SOURCE_KEYS.into_iter().find(|(key, _)| key.starts_with(&name))
}

/// The full name of a key that is known without a stream.
pub fn known_key(name: &str) -> Option<String> {
    match built_in(name) {
        Some(Field::Key(key)) => Some(key.name(&Meta::default()).to_owned()),
        _ => source_key(name).map(|(key, _)| key.to_owned()),
    }
}

/// Every key by which rows are split, filtered, renamed or kept.
pub fn used(plan: &Plan) -> Vec<&str> {
    let collapse = &plan.collapse;
    let lists = collapse.value("sort").into_iter().chain(collapse.values("keep"));
    let tested =
        collapse.values("where").filter_map(|text| text.split(['<', '>', '=', '!']).next());
    let ends_name = |c: char| c.is_ascii_punctuation() && !"_-.".contains(c);
    let rewritten = collapse.values("rewrite").filter_map(|text| text.split(ends_name).next());
    lists.flat_map(names).chain(tested.chain(rewritten).map(str::trim)).collect()
}
