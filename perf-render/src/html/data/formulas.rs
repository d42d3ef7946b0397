//! Tells the page how to work out, for a selection, the figures that are not plain costs.

use hists_core::engine::ratios::{self, Operand};
use hists_core::keys::PART_OF_PERIOD;
use hists_core::model::{ColumnId, Id, Merge, Scope};
use hists_core::report::Field;
use serde::Serialize;

use super::table::CostKind;
use crate::columns::{Column, Columns};

/// The largest whole number that the page's script holds exactly.
const LARGEST_AMOUNT: u64 = (1 << 53) - 2;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Formula {
    Compared { side: usize },
    Interval { side: usize },
    Verdict { side: usize },
    Measure { measure: usize, part: usize, form: MeasureForm, unit: Option<String> },
    Ratio { operands: Vec<Term> },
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
    Measure { measure: usize, part: usize },
    Event { series: Vec<PageSeries> },
}

#[derive(Serialize)]
pub struct PageSeries {
    section: usize,
    part: usize,
}

/// What the formulas of one table refer to.
#[derive(Default)]
pub struct Formulas {
    /// The measures that rows must bring along.
    pub measures: Vec<ColumnId>,
    /// The other sections whose entries a ratio needs.
    pub sections: Vec<usize>,
}

impl Formulas {
    /// `None` for a figure that only the command line can work out, such as a percentile.
    pub fn of(&mut self, columns: &Columns<'_>, column: Column, part: usize) -> Option<Formula> {
        let profile = columns.profile;
        match column {
            Column::Compared(side) => Some(Formula::Compared { side }),
            Column::Interval(side) => Some(Formula::Interval { side }),
            Column::Verdict(side) => Some(Formula::Verdict { side }),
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
                let measure = self.measure(columns, id)?;
                Some(Formula::Measure { measure, part, form, unit: unit.map(String::from) })
            }
            _ => None,
        }
    }

    fn term(&mut self, columns: &Columns<'_>, operand: Operand, part: usize) -> Option<Term> {
        Some(match operand {
            Operand::Period => Term::Cost { cost: CostKind::Own, part },
            Operand::Samples => Term::Cost { cost: CostKind::Samples, part },
            Operand::Measure(id) => Term::Measure { measure: self.measure(columns, id)?, part },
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

    /// The position of a measure among those that rows bring along, if it is a sum of whole numbers.
    fn measure(&mut self, columns: &Columns<'_>, id: ColumnId) -> Option<usize> {
        if let Some(known) = self.measures.iter().position(|&it| it == id) {
            return Some(known);
        }
        if columns.profile.meta.columns[id.index()].scope != Scope::Measure(Merge::Sum) {
            return None;
        }
        let mut amounts = columns.profile.rows.measures.iter().filter(|it| it.column == id);
        let total = amounts.try_fold(0_u64, |sum, it| sum.checked_add(it.amount.to_u64()?));
        total.filter(|&total| total <= LARGEST_AMOUNT)?;
        self.measures.push(id);
        Some(self.measures.len() - 1)
    }
}
