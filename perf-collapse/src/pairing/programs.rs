//! Two builds under two names, whose functions the key `dso` keeps from pairing.

use hists_core::model::{Id, ObjectKind, Profile, StrId};
use rustc_hash::FxHashMap;

/// A warning, if the hottest file that only the baseline ran has functions in common with the
/// hottest that only the last side ran.
pub fn renamed(Profile { meta, tables, rows, .. }: &Profile) -> Option<String> {
    let last = meta.sides.len() as u32 - 1;
    let mut by_object = vec![[0_u64; 2]; tables.objects.len()];
    for row in &rows.rows {
        let side = meta.series[row.series.index()].side;
        if side == 0 || side == last {
            let object = tables.locations[row.location].object;
            let samples = &mut by_object[object.index()][usize::from(side == last)];
            *samples = samples.saturating_add(row.count);
        }
    }
    let mut by_name: FxHashMap<StrId, [u64; 2]> = FxHashMap::default();
    for (object, samples) in tables.objects.items().iter().zip(by_object) {
        if object.kind == ObjectKind::File {
            let most = by_name.entry(object.name).or_default();
            *most = [0, 1].map(|side| most[side].max(samples[side]));
        }
    }
    let hottest = |side: usize| {
        let own = by_name.iter().filter(|(_, samples)| samples[side] > 0 && samples[1 - side] == 0);
        own.max_by_key(|(name, samples)| (samples[side], &tables.strings[**name])).map(|it| *it.0)
    };
    let (old, new) = (hottest(0)?, hottest(1)?);
    let functions = |name: StrId| {
        let own = tables
            .locations
            .items()
            .iter()
            .filter(move |it| tables.objects[it.object].name == name);
        own.map(|location| tables.symbols[location.symbol].name).filter(|&it| it != StrId::EMPTY)
    };
    let of_old: rustc_hash::FxHashSet<StrId> = functions(old).collect();
    functions(new).any(|function| of_old.contains(&function)).then(|| {
        let (old, new) = (&tables.strings[old], &tables.strings[new]);
        format!("the functions of {old} and {new} do not pair, as `dso` is a key; give --sort sym")
    })
}
