//! Normalises names so that profiles can be merged and compared. The same event, program, function
//! or line must have one name in all recordings, and different ones must have different names.

mod events;
mod files;
pub mod fractions;
mod inlining;
mod labels;
mod lines;
mod namesakes;
mod notes;
mod presence;
mod programs;
mod sides;
mod spelling;
mod stripped;

use hists_core::engine::diff::vet_runs;
use hists_core::keys;
use hists_core::model::Profile;

pub use self::events::EventNames;
use self::notes::note;
pub use self::sides::Sides;
use crate::needs;
use crate::options::Options;

/// The most files that a warning names.
const MOST_NAMED: usize = 3;

/// Normalises the names and lines of the merged profile as far as needed, and returns warnings.
pub fn pair(profile: &mut Profile, options: &Options) -> Vec<String> {
    files::tell_apart(profile);
    if profile.meta.is_one_recording() {
        return Vec::new();
    }
    spelling::of_objects(&mut profile.tables);
    let is_diff = !profile.meta.sides.is_empty();
    // A saved diff has already been through the remaining steps.
    if is_diff && !options.diff {
        spelling::of_functions(&profile.meta, &mut profile.tables);
        return sides::warnings(&profile.meta);
    }
    namesakes::tell_apart(profile);
    if !is_diff {
        return Vec::new();
    }
    stripped::forget_unless_shared(profile);
    spelling::of_functions(&profile.meta, &mut profile.tables);
    let mut warnings = sides::warnings(&profile.meta);
    let renamed = programs::pair(profile, &options.dsos);
    if needs::has_default_keys(options) || sorts_by(options, &["dso", "comm"]) {
        warnings.extend(renamed);
    }
    warnings.extend(stripped::forget_unless_named_on_all_sides(profile));
    warnings.iter().for_each(|text| note(&mut profile.meta, text));
    inlining::pair(profile);
    warnings.extend(vet_runs(profile));
    inlining::note_missing_functions(profile);
    let by_distance = lines::renumber(profile);
    if !by_distance.is_empty() && sorts_by(options, &["srcline"]) {
        let named: Vec<&str> = by_distance.iter().take(MOST_NAMED).map(String::as_str).collect();
        let more = if by_distance.len() > MOST_NAMED { " and more" } else { "" };
        let text = format!(
            "the lines of {}{more} are matched by their distance from the start of their function; to \
             match them by their text, run perf-ingest on each recording while its source is in place",
            named.join(", ")
        );
        note(&mut profile.meta, &text);
        warnings.push(text);
    }
    warnings
}

/// Whether `--sort` has a built-in key whose full name starts with one of the `prefixes`.
fn sorts_by(options: &Options, prefixes: &[&str]) -> bool {
    let mut asked = needs::sort_names(options).filter_map(|name| keys::candidates(name).next());
    asked.any(|key| prefixes.iter().any(|prefix| key.name.starts_with(prefix)))
}
