//! The numbers of labels that arrive as text alone: from a script, a foreign format, `--rewrite`,
//! or a stream of version 1. They are parsed here, once, and every stage then reads the number.

use super::table::{PHYS_DADDR, SRCLINE};
use crate::model::{Amount, Column, ColumnId, Id, Label, Meta, Tables};

/// The label that prints `text`, with the number that the text stands for.
pub fn label_of_text(column: ColumnId, text: &str, meta: &Meta, tables: &mut Tables) -> Label {
    let number = number_in_text(&meta.columns[column.index()], text);
    Label { column, value: tables.strings.intern_ref(text), number }
}

/// The number that `text` stands for in `column`. The column's type does not matter, because a
/// later line or another stream may still declare it to be numeric.
pub fn number_in_text(column: &Column, text: &str) -> Option<Amount> {
    if column.name == SRCLINE.name
        && let Some((_, line)) = text.rsplit_once(':')
    {
        // A diff appends ` (old)` to a line that was deleted.
        let line = line.split(' ').next()?.parse::<u64>().ok()?;
        return (line > 0).then(|| line.into());
    }
    // A physical address follows its privilege level, as in `[.] 0x1f`.
    let address = || text.split_once("] ").map(|(_, address)| address);
    Amount::of_label(PHYS_DADDR.is_named(&column.name).then(address).flatten().unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use super::super::table::{CGROUP, LOCAL_WEIGHT};
    use super::*;

    #[test]
    fn lines_latencies_and_addresses_get_their_numbers() {
        for (key, text, number) in [
            (SRCLINE, "c:/main.c:12", Some(12)),
            (SRCLINE, "main.c:12 (old)", Some(12)),
            (SRCLINE, "??:0", None),
            (PHYS_DADDR, "[k] 0x000000000000001f", Some(31)),
            (LOCAL_WEIGHT, "250", Some(250)),
            (LOCAL_WEIGHT, "18446744073709551615", Some(u64::MAX)),
            (LOCAL_WEIGHT, "2.5", None),
            (CGROUP, "/web:1", None),
        ] {
            assert_eq!(
                number_in_text(&key.column(), text).and_then(Amount::to_u64),
                number,
                "{text}"
            );
        }
    }
}
