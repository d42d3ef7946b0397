//! Reads the C++20 names that `cpp_demangle` refuses, by taking out what it does not know.
//!
//! Recent compilers also mangle how a template's parameters were declared. In
//! `_Z3sumITkSt8integraliEvT_`, the part `TkSt8integral` says that the argument `int` must be
//! `std::integral`. A `requires` clause starts with `Q`. No demangler prints these among the
//! arguments, so without them the name reads as `sum<int>`.
//!
//! Later parts of a name refer to earlier ones by their number. So a declaration is taken out only
//! if it has no numbered part. Otherwise the function's template arguments are left out altogether.

use std::sync::LazyLock;

use regex::Regex;

/// The most argument lists at which to try cutting a name short, so that the rest demangles.
const MOST_TRIALS: usize = 16;

/// Finds the next code that matters here (such as `Tk`, `Q` or `I`), or the length of an
/// identifier. The first alternatives only skip the other numbers in a name, so that those are not
/// taken for lengths.
static NUMBER_OR_MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"S[0-9A-Z]*_|T\d*_|L[a-z]n?\d+E|A\d+_|E\d+_|(\d+)|(?:Tp)?T[yk]|T[nt]|[QI]")
        .expect("the tests use the pattern")
});

/// Removes the parts that are new in C++20, and passes the rest to `older`, which demangles the
/// names of C++17.
pub fn demangle(mangled: &str, older: fn(&str) -> Option<String>) -> Option<String> {
    let (mut kept, mut rest, mut argument_lists) = (String::new(), mangled, Vec::new());
    let mut unknown = None;
    while let Some(parts) = NUMBER_OR_MARK.captures(rest) {
        let found = parts.get(0)?;
        kept += &rest[..found.start()];
        let (mark, after) = (found.as_str(), &rest[found.end()..]);
        rest = match mark.trim_start_matches("Tp") {
            _ if parts.get(1).is_some() => {
                let (identifier, after) = after.split_at_checked(mark.parse().ok()?)?;
                kept.extend([mark, identifier]);
                after
            }
            "Ty" => after,
            "Tk" if let Some(after) = after_plain_concept(after) => after,
            "Tk" | "Tn" | "Tt" | "Q" => {
                unknown = Some(mark);
                break;
            }
            _ => {
                argument_lists.extend((mark == "I").then_some(kept.len()));
                kept += mark;
                after
            }
        };
    }
    if unknown.is_none() {
        return (kept.len() + rest.len() < mangled.len()).then(|| older(&(kept + rest)))?;
    }
    let closed = |start: &str, endings: &[&str]| {
        endings.iter().find_map(|ending| older(&format!("{start}{ending}")))
    };
    // A `requires` clause comes after the parameters, or after the last template argument.
    let whole = (unknown == Some("Q")).then(|| closed(&kept, &["", "Evv", "EEvv"])).flatten();
    whole.or_else(|| {
        let mut starts = argument_lists.iter().rev().take(MOST_TRIALS);
        starts.find_map(|&start| closed(&kept[..start], &["v", "Ev"])).map(|name| name + "<...>")
    })
}

/// What follows the name of a concept that has neither arguments nor a namespace other than `std`.
fn after_plain_concept(text: &str) -> Option<&str> {
    let name = text.strip_prefix("St").unwrap_or(text);
    let (length, identifier) = name.split_at(name.find(|it: char| !it.is_ascii_digit())?);
    identifier.get(length.parse().ok()?..).filter(|after| !after.starts_with('I'))
}
