//! What the view needs of the thing that it shows, which is one listing, the two sides of a diff,
//! or a data type.
//!
//! A *position* is the index of an instruction in a listing, of a pair of instructions in a diff,
//! or of a member in a type. Positions do not change when settings do. A *line* is a row of the
//! body, and may be a heading such as source text.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::dialog::Dialog;
use crate::layout::{Line, Settings, TextSpan};
use crate::listing::Annotator;

/// Why a key did nothing, as a sentence for the status line.
pub type Refusal = String;

/// Where a key leads.
pub enum Target<Data> {
    /// To this position.
    Select(usize),
    /// To this position, from which the user can go back.
    Visit(usize),
    /// To this position in another function.
    Callee(Data, usize),
    /// Back to the function from which a call was followed.
    Caller,
}

/// The part of the body that is on the screen.
pub struct Viewport<'a> {
    pub area: Rect,
    /// The indices of the visible lines.
    pub visible: Range<usize>,
    /// The index of the selected line.
    pub selected: usize,
    /// How many cells of each line's text are scrolled out of sight to the left.
    pub shift: u16,
    /// The result of [`Content::ranking`].
    pub ranking: &'a [usize],
}

/// A function or a type, laid out in lines.
pub trait Content: Sized {
    /// What is laid out.
    type Data;
    /// The help text: keys, and what they do.
    const KEYS: &[(&str, &str)];

    /// Lays `data` out for a screen of this width.
    fn new(data: Self::Data, settings: Settings, width: u16) -> Self;

    /// Lays the same data out again.
    fn lay_out(&mut self, settings: Settings, width: u16);

    fn lines(&self) -> &[Line];

    /// The positions that have cost, in the order in which Tab visits them.
    fn ranking(&self) -> Vec<usize>;

    /// The lines above the body. The first holds the function's name and its file.
    fn summary(&self) -> Vec<Vec<TextSpan>>;

    /// The titles of the columns.
    fn titles(&self) -> String;

    fn draw_body(&self, frame: &mut Frame, viewport: Viewport);

    /// The status line for the selected line. `rank` is its index among the `ranked` positions.
    fn status(&self, line: Line, rank: Option<usize>, ranked: usize) -> String;

    /// The text that a search looks at.
    fn searchable_text(&self, line: Line) -> String;

    /// The instruction and source at a position in full, as the screen may have cut them short.
    fn details(&self, position: usize) -> Vec<String>;

    /// A choice among the source lines or the fields that matter most.
    fn hot_spot_menu(&self) -> Result<Dialog, Refusal>;

    /// Where Enter leads from the selected line.
    fn follow(
        &self,
        line: Option<Line>,
        annotator: &mut Annotator,
    ) -> Result<Target<Self::Data>, Refusal>;

    /// Answers a letter that means something only for this kind of content. `None` for other
    /// letters.
    fn own_key(
        &self,
        letter: char,
        line: Option<Line>,
    ) -> Option<Result<Target<Self::Data>, Refusal>>;

    /// Looks up the data that the instructions touch, if there are instructions.
    fn add_data_types(&mut self, annotator: &mut Annotator);

    /// The index of the line that shows the item at a position.
    fn line_of(&self, position: usize) -> usize {
        self.lines().partition_point(|line| *line < Line { at: position, is_item: true })
    }
}

/// Those of `positions` that have any heat, the hottest first. Equally hot positions keep their
/// order.
pub fn hottest_first(
    positions: impl Iterator<Item = usize>,
    heat: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let mut sampled = Vec::from_iter(positions.filter(|&position| heat(position) > 0.0));
    sampled.sort_by(|&a, &b| heat(b).total_cmp(&heat(a)));
    sampled
}
