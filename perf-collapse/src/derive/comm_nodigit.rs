//! The key `comm_nodigit`, which joins the threads of a pool, such as `worker-1` and `worker-12`.

use hists_core::engine::label_rows;
use hists_core::model::{ColumnId, Profile, Row, Tables};
use hists_core::report::Query;
use hists_core::ui::Ui;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, _: &Ui) {
    let Profile { tables, rows, .. } = profile;
    let comm = |row: &Row, tables: &Tables| tables.threads[row.thread].comm;
    label_rows(&mut rows.rows, tables, column, comm, |comm, _, tables| {
        let name = without_numbers(&tables.strings[comm]);
        tables.strings.intern(name)
    });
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
