//! The key `dso_size`: how many bytes of the object were mapped as code.

use hists_core::model::{ColumnId, Id, Object, ObjectId, ObjectKind, Profile};
use hists_core::report::Query;
use hists_core::ui::Ui;

use super::labels::label_locations;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, ui: &Ui) {
    if profile.tables.mapped_sizes.is_empty() {
        ui.warn("the key `dso_size` needs perf-ingest --columns dso_size");
    }
    let size = |object: &Object| {
        let path = match object.kind {
            ObjectKind::Kernel => "[kernel.kallsyms]",
            _ => &profile.tables.strings[object.path],
        };
        profile.tables.mapped_sizes.get(path).map_or("unknown".into(), u64::to_string)
    };
    let sizes = Vec::from_iter(profile.tables.objects.items().iter().map(size));
    let text = |_: &_, object: ObjectId| sizes[object.index()].clone();
    label_locations(&mut profile.tables, column, |_, location| location.object, text);
}
