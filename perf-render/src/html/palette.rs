//! The colours of thread states and of verdicts, and their legends.

use serde::Serialize;
use serde_json::{Value, json};

/// The values of the key `state`, and their colours. All but the first are waits.
pub const STATES: [(&str, &str); 4] = [
    ("running", "#f5a95c"),
    ("runnable", "#ead54f"),
    ("sleeping", "#93bfee"),
    ("blocked", "#bda2f2"),
];

/// The pale colour marks a function that changed. The strong one marks a path that changed itself.
pub const SLOWER: [&str; 2] = ["#f7cbc7", "#ef7f76"];
pub const FASTER: [&str; 2] = ["#c8dcf8", "#78aaf0"];
pub const NEUTRAL: &str = "#d3d5dc";
pub const FAINT: &str = "#ececf0";

/// A path counts as changed from this many standard errors. With two, one bar in twenty would be
/// marked by chance.
pub const STANDARD_ERRORS: f64 = 3.0;

/// A colour, and what it means.
#[derive(Serialize)]
pub struct Swatch {
    pub name: String,
    pub colour: String,
}

pub fn swatch((name, colour): (&str, &str)) -> Swatch {
    Swatch { name: name.into(), colour: colour.into() }
}

/// What the page needs to colour bars as [`bar_colour`](super::paint::bar_colour) does.
pub fn for_page() -> Value {
    json!({
        "neutral": NEUTRAL,
        "slower": SLOWER,
        "faster": FASTER,
        "states": STATES.map(swatch),
        "standardErrors": STANDARD_ERRORS,
    })
}

pub fn legend_of_verdicts() -> Vec<Swatch> {
    let meanings = [
        ("slower on this path", SLOWER[1]),
        ("slower function", SLOWER[0]),
        ("noise", NEUTRAL),
        ("faster function", FASTER[0]),
        ("faster on this path", FASTER[1]),
    ];
    meanings.map(swatch).into()
}

pub fn legend_of_states(occurs: impl Fn(usize) -> bool) -> Vec<Swatch> {
    let states = (0..STATES.len()).filter(|&state| occurs(state)).map(|state| STATES[state]);
    states.map(swatch).collect()
}
