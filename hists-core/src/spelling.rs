//! Finds the name that a user meant, for the error about one that does not exist.

/// The name among `known` that comes nearest to `typed`, if any comes near. Of equally near names,
/// the first wins.
///
/// ```
/// use hists_core::spelling::nearest;
///
/// let known = ["symbol", "dso", "percent-limit", "freq"];
/// assert_eq!(nearest("smybol", known), Some("symbol"));
/// assert_eq!(nearest("smy", known), Some("symbol"));
/// assert_eq!(nearest("limit", known), Some("percent-limit"));
/// assert_eq!(nearest("frequency", known), Some("freq"));
/// assert_eq!(nearest("tdio", known), None);
/// ```
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let ranked = known.into_iter().filter_map(|name| Some((likeness(&typed, name)?, name)));
    ranked.min_by_key(|&(likeness, _)| likeness).map(|(_, name)| name)
}

/// The words that follow an unknown name in an error: `` (did you mean `symbol`?)``, or nothing.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map_or_else(String::new, |name| format!(" (did you mean `{name}`?)"))
}

/// How a typed word resembles a name. The closest resemblance comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// This many letters are wrong, missing, extra or swapped.
    Typos(usize),
    /// One contains the other, which is shorter by this many letters.
    Part(usize),
    /// The word is the start of the name, with one typo.
    MisspeltStart,
}

fn likeness(typed: &str, name: &str) -> Option<Likeness> {
    // One or two letters resemble too many names, and short words allow for only one typo.
    let allowed_typos = match typed.len() {
        0..=2 => return None,
        3..=5 => 1,
        _ => 2,
    };
    let name = name.to_lowercase();
    let difference = name.len().abs_diff(typed.len());
    if difference <= allowed_typos
        && let typos = strsim::osa_distance(typed, &name)
        && typos <= allowed_typos
    {
        return Some(Likeness::Typos(typos));
    }
    if name.contains(typed) || name.len() > 3 && typed.starts_with(&name) {
        return Some(Likeness::Part(difference));
    }
    let start = name.get(..typed.len())?;
    (strsim::osa_distance(typed, start) == 1).then_some(Likeness::MisspeltStart)
}
