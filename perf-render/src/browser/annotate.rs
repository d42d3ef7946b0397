//! Opens the selected function or data type in `perf-annotate`.

use hists_core::data_types::AccessColumns;
use hists_core::keys;
use hists_core::model::Profile;
use hists_core::report::{Key, Report, Value};
use hists_core::stream::{Form, Writer};
use hists_core::terminal::Overlay;

use super::state::{Browser, Modal};
use super::view::{Selected, View};

const PROGRAM: &str = "perf-annotate";

impl Browser<'_> {
    /// Lists the selected function. A line that has only a data type lists that.
    pub(super) fn annotate(&mut self, view: &View<'_>) {
        match self.function(view) {
            Some(function) => {
                let diff = (!view.profile.meta.sides.is_empty()).then(|| "--diff".to_owned());
                self.run_annotate(diff.into_iter().chain(function.arguments(view.profile)), view);
            }
            None if self.data_type(view).is_some() => self.show_data_types(view),
            None => self.message = "This line has no function to annotate".into(),
        }
    }

    /// Lists the selected data type, or else the types that the selected function touches, or all.
    pub(super) fn show_data_types(&mut self, view: &View<'_>) {
        if AccessColumns::of(&view.profile.meta).is_none() {
            self.message = "No data types; run the report again with --types".into();
        } else if let Some(name) = self.data_type(view) {
            self.run_annotate([format!("--data-type={name}")], view);
        } else {
            let function = self.function(view).map(|function| function.arguments(view.profile));
            self.run_annotate(
                ["--data-type".to_owned()].into_iter().chain(function.unwrap_or_default()),
                view,
            );
        }
    }

    /// The name of the type in the selected entry's `type`, `typeoff`, `typecln` or `typefield`.
    fn data_type<'a>(&self, view: &View<'a>) -> Option<&'a str> {
        let Profile { meta, tables, .. } = view.profile;
        let Selected::Entry(item) = self.selected(view)? else { return None };
        let naming =
            [keys::TYPE, keys::TYPEOFF, keys::TYPECLN, keys::TYPEFIELD].map(|it| it.find(meta));
        let mut values = view.report.query.keys.iter().zip(&item.entry.values);
        let (column, text) = values.find_map(|pair| match pair {
            (&Key::Column(column), &Value::Text(text)) if naming.contains(&Some(column)) => {
                Some((column, text))
            }
            _ => None,
        })?;
        let columns = AccessColumns::of(meta)?;
        let mut all = tables.labels.iter().map(|(labels, _)| labels);
        let labels = all.find(|&it| {
            tables.label(it, column) == Some(text) && columns.access(it, tables).is_some()
        })?;
        Some(&tables.strings[tables.label(labels, naming[0]?)?])
    }

    /// Runs perf-annotate's view until the user leaves it, and shows its error messages.
    fn run_annotate(&mut self, arguments: impl IntoIterator<Item = String>, view: &View<'_>) {
        let mut command = hists_core::stage::sibling(PROGRAM);
        command.args(&self.options.annotate_with).arg("--tui").args(arguments);
        let send = |input| {
            let (query, layout) = (view.report.query.clone(), view.report.layout.clone());
            let report = Report { query, layout, sections: vec![view.section.clone()] };
            // If perf-annotate stops reading, it reports the reason itself.
            Writer::new(input, Form::Binary).end_with_report(view.profile, &report).ok();
        };
        let said = match self.screen.step_aside(&mut command, send) {
            Err(error) => vec![format!(
                "cannot run {PROGRAM}: {error}; put it beside perf-render, or on PATH"
            )],
            Ok(output) if output.stderr.is_empty() && !output.status.success() => {
                vec![format!("{PROGRAM} ended with {}", output.status)]
            }
            Ok(output) => {
                String::from_utf8_lossy(&output.stderr).lines().map(String::from).collect()
            }
        };
        self.modal = (!said.is_empty()).then(|| Modal::Text(Overlay::new("Annotate", said)));
    }
}
