//! The key `dso_size`: how many bytes of the object were mapped as code.

use hists_core::model::KERNEL;
use hists_core::model::{ColumnId, Id, Object, ObjectKind, Profile};
use hists_core::report::Query;
use hists_core::ui::Ui;

use super::labels::number_locations;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, ui: &Ui) {
    if profile.tables.mapped_sizes.is_empty() {
        ui.warn("the profile has no data for the key `dso_size`; name it in perf-ingest --columns");
    }
    let size = |object: &Object| {
        let path = match object.kind {
            ObjectKind::Kernel => KERNEL,
            _ => &profile.tables.strings[object.path],
        };
        profile.tables.mapped_sizes.get(path).copied()
    };
    let sizes = Vec::from_iter(profile.tables.objects.items().iter().map(size));
    number_locations(&mut profile.tables, column, |_, location| sizes[location.object.index()]);
}
