//! The key `comm_nodigit`, which joins the threads of a pool, such as `worker-1` and `worker-12`.

use hists_core::model::{ColumnId, Profile};
use hists_core::report::Query;
use hists_core::ui::Ui;
use rustc_hash::FxHashMap;

use super::labels::relabelled;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, _: &Ui) {
    let Profile { tables, rows, .. } = profile;
    let mut known = FxHashMap::default();
    for row in &mut rows.rows {
        let comm = tables.threads[row.thread].comm;
        row.labels = *known.entry((row.labels, comm)).or_insert_with(|| {
            let name = without_numbers(&tables.strings[comm]);
            let name = tables.strings.intern(name);
            relabelled(tables, row.labels, column, name)
        });
    }
}

fn without_numbers(name: &str) -> String {
    let (mut text, mut is_in_number) = (String::new(), false);
    for letter in name.chars() {
        match letter.is_ascii_digit() {
            true if is_in_number => {}
            true => text.push_str("<N>"),
            false => text.push(letter),
        }
        is_in_number = letter.is_ascii_digit();
    }
    text
}
