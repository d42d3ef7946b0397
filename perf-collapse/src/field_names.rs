//! Resolves a name that the user typed to fields of samples, and explains unknown names.

use hists_core::model::{BUILT_IN_PREFIX, Column, Id, Profile, Scope};
use hists_core::report::Key;
use hists_core::stream::FieldId;
use hists_core::{Error, Result};

use crate::tracepoints;

/// The fields that most streams lack, each with advice on how to get it.
const ON_DEMAND: [(&str, &str); 6] = [
    ("addr", "name it in perf-ingest --columns"),
    ("socket", "record with --sample-cpu, and name it in perf-ingest --columns"),
    ("daddr access", "record with `perf mem record`, and name it in perf-ingest --columns"),
    ("phys_daddr", "record with `perf record -d --phys-data`"),
    ("data_page_size", "record with `perf record -d --data-page-size`"),
    ("code_page_size", "record with `perf record --code-page-size`"),
];

/// A column that shows one or more fields. A sample has at most one of those fields.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldColumn {
    /// The column's name, title and unit.
    pub declaration: Column,
    pub fields: Vec<FieldId>,
}

/// Resolves a name that is neither a key nor a column. In order of precedence, it is a field's full
/// name, the `FIELD` of `EVENT.FIELD` in any number of events, or an abbreviation.
pub fn resolve(name: &str, declared: &[Column]) -> Option<FieldColumn> {
    let matching = |fits: &dyn Fn(&str) -> bool| -> Option<Vec<FieldId>> {
        let positions = (0..declared.len()).filter(|&at| fits(&declared[at].name));
        Some(positions.map(FieldId::at).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
    };
    let first = |fields: Vec<FieldId>| FieldColumn {
        declaration: declared[fields[0].index()].clone(),
        fields: fields[..1].to_vec(),
    };
    let of_any_event = |fields: Vec<FieldId>| {
        // The column takes the name as typed, because later stages will be given that name too.
        let name = format!("{BUILT_IN_PREFIX}{name}");
        FieldColumn { declaration: Column { name, ..declared[fields[0].index()].clone() }, fields }
    };
    let ends_with_name =
        |known: &str| known.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
    let is_abbreviated =
        |known: &str| short(known).starts_with(name) && !short(known).contains('.');
    (matching(&|known| known == name || short(known) == name).map(first))
        .or_else(|| matching(&ends_with_name).map(of_any_event))
        .or_else(|| matching(&is_abbreviated).map(first))
}

fn short(name: &str) -> &str {
    name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name)
}

/// The key that `name` stands for in merged rows.
pub fn key(name: &str, profile: &Profile) -> Result<Key> {
    let meta = &profile.meta;
    let respelled = |unknown| {
        let full = tracepoints::full_name(name, profile).unwrap_or_else(|| name.to_owned());
        meta.find_column(&full)
            .filter(|it| Key::all(meta).contains(&Key::Column(*it)))
            .map(Key::Column)
            .ok_or(unknown)
    };
    Key::parse(name, meta).or_else(respelled).map_err(|unknown| {
        let declaration = |name| Column::new(name, "", Scope::Row);
        let dropped = Vec::from_iter(meta.omitted.fields.iter().map(declaration));
        match resolve(name, &dropped) {
            Some(_) => Error::usage(format!(
                "an earlier perf-collapse merged away the field `{name}`; add --keep {name} there"
            )),
            None => match ON_DEMAND.iter().find(|(names, _)| names.split(' ').any(|it| it == name))
            {
                Some((_, how)) => {
                    Error::usage(format!("the stream has no data for the key `{name}`; {how}"))
                }
                None => tracepoints::explain(name, unknown, profile),
            },
        }
    })
}
