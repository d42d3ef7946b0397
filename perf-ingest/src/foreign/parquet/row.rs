//! Reads the cells of one row as text or as numbers, whatever type their columns are stored in.

use std::borrow::Cow;

use hists_core::model::{Amount, StrId};
use hists_core::{Error, Result};

use super::column::{Cell, ColumnDecoder, Texts};

/// One row of the file, whose columns are named by their positions among the leaves that are read.
#[derive(Clone, Copy)]
pub struct FileRow<'a> {
    pub columns: &'a [ColumnDecoder],
    pub texts: &'a Texts,
    pub position: usize,
}

impl<'a> FileRow<'a> {
    pub fn cell(self, column: Option<usize>) -> Cell {
        column.map_or(Cell::Null, |column| self.columns[column].cell(self.position))
    }

    pub fn list(self, column: Option<usize>) -> &'a [Cell] {
        column.map_or(&[], |column| self.columns[column].list(self.position))
    }

    /// A cell's text, which is empty for a null.
    pub fn text(self, cell: Cell) -> Cow<'a, str> {
        match cell {
            Cell::Null => self.texts[StrId::EMPTY].as_str().into(),
            Cell::Text(id) => self.texts[id].as_str().into(),
            Cell::Signed(number) => number.to_string().into(),
            Cell::Unsigned(number) => number.to_string().into(),
            Cell::Real(number) => number.to_string().into(),
        }
    }

    pub fn number(self, cell: Cell) -> Option<Amount> {
        match cell {
            Cell::Null => None,
            Cell::Text(id) => Amount::of_label(&self.texts[id]),
            Cell::Signed(number) => Some(Amount::of_whole(number.into())),
            Cell::Unsigned(number) => Some(number.into()),
            Cell::Real(number) => Some(number),
        }
    }

    /// The whole number in a cell of the column `name`, unless it is null.
    #[inline]
    pub fn whole<T: TryFrom<i128>>(self, cell: Cell, name: &str) -> Result<Option<T>> {
        let whole = match cell {
            Cell::Null => return Ok(None),
            Cell::Signed(number) => Some(number.into()),
            Cell::Unsigned(number) => Some(number.into()),
            _ => self.number(cell).map(Amount::rounded).filter(|it| it.1).map(|it| it.0),
        };
        let wanted =
            if whole.is_some() { "in range" } else { "a whole number; scale it, or round it" };
        let refusal =
            || Error::failed(format!("column `{name}`: {:.40} is not {wanted}", self.text(cell)));
        whole.and_then(|whole| T::try_from(whole).ok()).map(Some).ok_or_else(refusal)
    }
}
