//! What a column of a page's table holds: a cost, a key, or another figure.

use hists_core::report::{Field, Key};
use serde::Serialize;

use super::formulas::{CostKind, Formula, Formulas};
use super::packed::Packed;
use super::stacks::Stacks;
use crate::columns::{Column, Columns};

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Content {
    Share {
        cost: CostKind,
        part: usize,
    },
    Amount {
        cost: CostKind,
        part: usize,
    },
    Context {
        depth: usize,
    },
    Place {
        depth: usize,
    },
    /// Any other figure: its text on each line, and how to work it out for a selection.
    Figure {
        texts: Packed,
        formula: Option<Formula>,
    },
}

/// Describes one part of a column for the page. `texts` gives the text on each line, and is called
/// only for a `Figure`.
pub fn content(
    columns: &Columns<'_>,
    stacks: &Stacks<'_>,
    formulas: &mut Formulas,
    (column, part): (Column, usize),
    texts: impl FnOnce() -> Packed,
) -> Content {
    let depth = |keys: &[Key], key| keys.iter().position(|&it| it == key).map(|at| at + 1);
    let (column, part) = column.resolve(part);
    match column {
        Column::Field(Field::Overhead) => Content::Share { cost: CostKind::Own, part },
        Column::Field(Field::Children) | Column::Baseline => {
            Content::Share { cost: CostKind::Children, part }
        }
        Column::Field(Field::Period) => Content::Amount { cost: CostKind::Own, part },
        Column::Field(Field::Samples) => Content::Amount { cost: CostKind::Samples, part },
        Column::Quantity => Content::Amount { cost: CostKind::Children, part },
        Column::Calls => Content::Amount { cost: CostKind::ChildrenSamples, part },
        // The text of a total depends on the entry's samples.
        Column::Field(Field::Key(Key::Total(_))) => {
            Content::Figure { texts: texts(), formula: None }
        }
        Column::Field(Field::Key(key)) if let Some(depth) = depth(&stacks.contexts.keys, key) => {
            Content::Context { depth }
        }
        Column::Field(Field::Key(key)) if let Some(depth) = depth(&stacks.places.keys, key) => {
            Content::Place { depth }
        }
        _ => {
            Content::Figure { texts: texts(), formula: formulas.of(columns, stacks, column, part) }
        }
    }
}
