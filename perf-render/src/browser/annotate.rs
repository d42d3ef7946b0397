//! Opens the selected function in `perf-annotate`.

use std::ffi::OsString;

use hists_core::model::{LocationId, Profile, StrId, SymbolId};
use hists_core::report::{Entry, Report, Section, Value};
use hists_core::stream::{Form, Writer};
use hists_core::terminal::Screen;

const PROGRAM: &str = "perf-annotate";

/// Identifies a function by its name and its object's name. An empty object matches any object.
#[derive(Clone, Copy)]
pub struct FunctionName {
    pub name: StrId,
    object: StrId,
}

impl FunctionName {
    pub fn of_entry(entry: &Entry) -> Option<Self> {
        entry.values.iter().find_map(|value| match *value {
            Value::Symbol { name, object, .. } if name != StrId::EMPTY => {
                Some(Self { name, object })
            }
            _ => None,
        })
    }

    pub fn at(profile: &Profile, location: LocationId) -> Option<Self> {
        let (tables, location) = (&profile.tables, &profile.tables.locations[location]);
        let (name, object) =
            (tables.symbols[location.symbol].name, tables.objects[location.object].name);
        (location.symbol != SymbolId::NONE).then_some(Self { name, object })
    }

    pub fn is_at(self, profile: &Profile, location: LocationId) -> bool {
        Self::at(profile, location).is_some_and(|other| self.fits(other))
    }

    pub fn is_of(self, entry: &Entry) -> bool {
        Self::of_entry(entry).is_some_and(|other| self.fits(other))
    }

    fn fits(self, other: Self) -> bool {
        let objects = [self.object, other.object];
        self.name == other.name && (objects[0] == objects[1] || objects.contains(&StrId::EMPTY))
    }

    /// Runs perf-annotate's view until the user leaves it, and returns its error messages.
    pub fn annotate(
        self,
        screen: &mut Screen,
        options: &[OsString],
        profile: &Profile,
        report: &Report,
        section: &Section,
    ) -> Vec<String> {
        let strings = &profile.tables.strings;
        let mut command = hists_core::stage::sibling(PROGRAM);
        command.args(options);
        if self.object != StrId::EMPTY {
            command.arg(format!("--object={}", strings[self.object]));
        }
        if !profile.meta.sides.is_empty() {
            command.arg("--diff");
        }
        command.args(["--tui", "--", &strings[self.name]]);
        let send = |input| {
            let (query, layout) = (report.query.clone(), report.layout.clone());
            let report = Report { query, layout, sections: vec![section.clone()] };
            // If perf-annotate stops reading, it reports the reason itself.
            Writer::new(input, Form::Binary).end_with_report(profile, &report).ok();
        };
        match screen.step_aside(&mut command, send) {
            Err(error) => vec![format!(
                "cannot run {PROGRAM}: {error}; put it beside perf-render, or on PATH"
            )],
            Ok(output) if output.stderr.is_empty() && !output.status.success() => {
                vec![format!("{PROGRAM} ended with {}", output.status)]
            }
            Ok(output) => {
                String::from_utf8_lossy(&output.stderr).lines().map(String::from).collect()
            }
        }
    }
}
