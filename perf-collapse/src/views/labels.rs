//! Helpers for labelling the rows that views make.

use hists_core::model::*;

/// Gives rows the labels of some key columns, and no others.
pub struct Labeller<const N: usize> {
    pub columns: [ColumnId; N],
}

impl<const N: usize> Labeller<N> {
    /// Declares columns with these names and titles.
    pub fn new(headings: [(&str, &str); N], meta: &mut Meta) -> Self {
        let declare =
            |(name, title): (&str, &str)| meta.declare(Column::new(name, title, Scope::Row));
        Self { columns: headings.map(declare) }
    }

    /// Makes a label for each of `texts` that is not empty. The texts are in the order of
    /// `columns`, and each of `numbers` comes with the position of its column there.
    pub fn labels(
        &self,
        texts: [&str; N],
        numbers: &[(usize, Amount)],
        tables: &mut Tables,
    ) -> Vec<Label> {
        let label = |at: usize| Label {
            column: self.columns[at],
            value: tables.strings.intern_ref(texts[at]),
            number: numbers.iter().find(|(own, _)| *own == at).map(|&(_, number)| number),
        };
        let mut labels = Vec::with_capacity(texts.iter().filter(|text| !text.is_empty()).count());
        labels.extend((0..N).filter(|&at| !texts[at].is_empty()).map(label));
        labels.sort_unstable();
        labels
    }
}

/// A location's source line, such as `main.c:12`, if `perf-ingest --srcline` found it.
pub fn source_line(profile: &Profile, location: LocationId) -> Option<&str> {
    let (tables, column) = (&profile.tables, profile.meta.column_named("srcline")?);
    let line = tables.label(tables.locations[location].labels, column)?;
    Some(tables.strings[line].as_str()).filter(|line| !line.starts_with("??"))
}
