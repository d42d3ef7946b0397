//! The lines of the trust summary that say how much of the path is inferred or unknown.

use hists_core::model::Note;
use hists_core::units;

use super::replay::PathLedger;

/// The thresholds for a line and for a severe line, as percentages of the path.
const WORTH_A_LINE: f64 = 0.05;
const SEVERE_UNKNOWN: f64 = 1.0;

pub fn of_path(ledger: &PathLedger, knows_wakers: bool) -> Vec<Note> {
    let of_guesses = match knows_wakers {
        true => {
            "inferred, as some sleeps have no recorded wake-up, and no exit clearly ended them; \
             record on a quieter machine"
        }
        false => {
            "inferred from which thread ran or exited just before each sleep ended, as the \
             recording has no wake-ups; for those, run `perf-hists record --critical-path` as root"
        }
    };
    let of_totals = "inferred from the totals of short sleeps, which were added up while \
                     recording; `record --critical-path` keeps each one";
    let of_gaps = "unknown, as switches are missing, and has the state `unknown`; record with \
                   --switch-events and a larger buffer (-m)";
    let parts = [
        ("inferred", ledger.guessed, of_guesses),
        ("added-up", ledger.added_up, of_totals),
        ("unaccounted", ledger.unknown, of_gaps),
    ];
    let note = |(kind, time, what): (&str, u64, &str)| {
        let share = 100.0 * time as f64 / ledger.elapsed.max(1) as f64;
        let text =
            format!("{share:.1}% of the critical path ({}) is {what}", units::time(time as f64));
        let severe = kind == "unaccounted" && share >= SEVERE_UNKNOWN;
        (share >= WORTH_A_LINE).then(|| Note { kind: kind.into(), text, severe })
    };
    let mut notes = Vec::from_iter(parts.into_iter().filter_map(note));
    if ledger.elapsed == 0 {
        let text = "no thread ran while recording; record for longer".into();
        notes.push(Note { kind: "empty".into(), text, severe: true });
    }
    notes
}
