//! Tells the page how to work out, for a selection, the figures that are not plain costs.

use hists_core::durations::Statistic;
use hists_core::engine::ratios::{self, Operand};
use hists_core::keys::PART_OF_PERIOD;
use hists_core::model::{ColumnId, Id, Level, Merge, Scope};
use hists_core::report::Field;
use serde::Serialize;

use super::durations;
use super::functions::Origin;
use super::packed::Packed;
use super::stacks::Stacks;
use crate::columns::{Column, Columns};

/// The largest whole number that the page's script holds exactly.
const LARGEST_AMOUNT: u64 = (1 << 53) - 2;

/// In the order in which a table's `costs` stores them for each line.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CostKind {
    #[serde(rename = "self")]
    Own,
    Children,
    Samples,
    ChildrenSamples,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Formula {
    Compared {
        side: usize,
    },
    Interval {
        side: usize,
    },
    Verdict {
        side: usize,
    },
    Measure {
        measure: usize,
        merge: Merge,
        part: usize,
        form: MeasureForm,
        unit: Option<String>,
    },
    /// The column `sys` or `usr`. It is the share of the event that is Self in the functions for
    /// which `functions` has a 1.
    Privilege {
        functions: Packed,
        part: usize,
    },
    /// A percentile of durations or, without one, their mean. The maximum is the 100th.
    Statistic {
        percentile: Option<f64>,
        part: usize,
    },
    Ratio {
        operands: Vec<Term>,
    },
}

/// How the sum of a measure is shown.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MeasureForm {
    Sum,
    /// Divided by the entry's samples.
    Mean,
    /// As a share of the event.
    Share,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Term {
    Cost { cost: CostKind, part: usize },
    Measure { measure: usize, merge: Merge, part: usize },
    Event { series: Vec<PageSeries> },
}

#[derive(Serialize)]
pub struct PageSeries {
    section: usize,
    part: usize,
}

/// The measures that the page's rows must include, because the table's formulas use them.
#[derive(Default)]
pub struct RowMeasures {
    pub columns: Vec<(ColumnId, Merge)>,
    pub has_durations: bool,
}

/// What the formulas of one table refer to.
#[derive(Default)]
pub struct Formulas {
    pub measures: RowMeasures,
    /// The other sections whose entries a ratio needs.
    pub sections: Vec<usize>,
}

impl Formulas {
    /// `None` for a figure that only the command line can work out, such as IPC.
    pub fn of(
        &mut self,
        columns: &Columns<'_>,
        stacks: &Stacks<'_>,
        column: Column,
        part: usize,
    ) -> Option<Formula> {
        let profile = columns.profile;
        match column {
            Column::Compared(side) => Some(Formula::Compared { side }),
            Column::Interval(side) => Some(Formula::Interval { side }),
            Column::Verdict(side) => Some(Formula::Verdict { side }),
            Column::Field(Field::Sys) => privilege(stacks, Level::Kernel, part),
            Column::Field(Field::Usr) => privilege(stacks, Level::User, part),
            Column::Field(Field::Measure(id))
                if let Some(statistic) = Statistic::of(&profile.meta.columns[id.index()]) =>
            {
                durations::key(profile)?;
                self.measures.has_durations = true;
                let percentile = match statistic {
                    Statistic::Mean => None,
                    Statistic::Percentile(percent) => Some(percent),
                    Statistic::Max => Some(100.0),
                };
                Some(Formula::Statistic { percentile, part })
            }
            Column::Field(Field::Measure(id)) => {
                if let Some(both) = ratios::operands(profile, id, columns.section.series[part]) {
                    let terms = both.into_iter().map(|it| self.term(columns, it, part));
                    return Some(Formula::Ratio { operands: terms.collect::<Option<_>>()? });
                }
                let unit = profile.column_unit(id);
                let form = match unit {
                    Some(PART_OF_PERIOD) => MeasureForm::Share,
                    _ if columns.is_mean(id) => MeasureForm::Mean,
                    _ => MeasureForm::Sum,
                };
                let (measure, merge) = self.measure(columns, id)?;
                Some(Formula::Measure { measure, merge, part, form, unit: unit.map(String::from) })
            }
            _ => None,
        }
    }

    fn term(&mut self, columns: &Columns<'_>, operand: Operand, part: usize) -> Option<Term> {
        Some(match operand {
            Operand::Period => Term::Cost { cost: CostKind::Own, part },
            Operand::Samples => Term::Cost { cost: CostKind::Samples, part },
            Operand::Measure(id) => {
                let (measure, merge) = self.measure(columns, id)?;
                Term::Measure { measure, merge, part }
            }
            Operand::Event(wanted) => {
                let mut series = Vec::new();
                for (section, table) in columns.report.sections.iter().enumerate() {
                    let parts = table.series.iter().enumerate().filter(|it| wanted.contains(it.1));
                    for (part, _) in parts {
                        series.push(PageSeries { section, part });
                        let is_other = table.series != columns.section.series;
                        let is_new = is_other && !self.sections.contains(&section);
                        self.sections.extend(is_new.then_some(section));
                    }
                }
                Term::Event { series }
            }
        })
    }

    /// The position of a measure among those that the page's rows include, and how it merges. The
    /// page takes only whole numbers.
    fn measure(&mut self, columns: &Columns<'_>, id: ColumnId) -> Option<(usize, Merge)> {
        let column = &columns.profile.meta.columns[id.index()];
        let (Scope::Measure(merge), None) = (column.scope, Statistic::of(column)) else {
            return None;
        };
        let known = &mut self.measures.columns;
        if let Some(position) = known.iter().position(|&(it, _)| it == id) {
            return Some((position, merge));
        }
        let mut amounts = columns.profile.rows.measures.iter().filter(|it| it.column == id);
        let largest = amounts.try_fold(0_u64, |so_far, it| match merge {
            Merge::Sum => so_far.checked_add(it.amount.to_u64()?),
            Merge::Min | Merge::Max => Some(so_far.max(it.amount.to_u64()?)),
        });
        largest.filter(|&largest| largest <= LARGEST_AMOUNT)?;
        known.push((id, merge));
        Some((known.len() - 1, merge))
    }
}

/// The formula for `sys` or `usr`. The page knows only whether a function is the kernel's, so there
/// is no formula if the profile has other privilege levels. Nor is there one in a diff, which may
/// join two functions of the same name.
fn privilege(stacks: &Stacks<'_>, level: Level, part: usize) -> Option<Formula> {
    let locations = stacks.profile.tables.locations.items();
    let has_two_levels = locations.iter().all(|it| matches!(it.level, Level::User | Level::Kernel));
    let functions = &stacks.frames.functions;
    let is_at_level = |function| {
        let is_kernel = functions.code(function).map(|code| code.origin == Origin::Kernel);
        u32::from(is_kernel == Some(level == Level::Kernel))
    };
    (has_two_levels && !stacks.is_diff())
        .then(|| Formula::Privilege { functions: functions.ids().map(is_at_level).collect(), part })
}
