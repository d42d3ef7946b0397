//! Fits a function's name into a bar of the still picture, as `page/src/views/names.js` does in a
//! browser. Methods of one class differ only at their ends, so a name loses its scope first.

use hists_core::terminal::shorten;

const INLINED: &str = " (inlined)";

/// `name` in at most `room` characters.
pub fn fitted(name: &str, room: usize) -> String {
    let length = |text: &str| text.chars().count();
    let name = if length(name) > room { name.strip_suffix(INLINED).unwrap_or(name) } else { name };
    let starts = part_starts(name);
    if length(name) <= room || starts.is_empty() {
        return shorten(name, room).into_owned();
    }
    match starts.iter().find(|&&start| length(&name[start..]) < room) {
        Some(&start) => format!("…{}", &name[start..]),
        None => shorten(&name[starts[starts.len() - 1]..], room).into_owned(),
    }
}

/// Where the parts of a qualified name start, other than the first. In `a::b<c::d>::e`, those are
/// `b<c::d>` and `e`.
fn part_starts(name: &str) -> Vec<usize> {
    let (mut starts, mut depth, mut before) = (Vec::new(), 0_usize, ' ');
    for (at, character) in name.char_indices() {
        if depth == 0 && name[..at].ends_with("::") {
            starts.push(at);
            // The brackets of `operator<` and its like do not pair.
            if name[at..].starts_with("operator") && !name[at..].starts_with("operator()") {
                break;
            }
        }
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if before == '-' => {}
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before = character;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::fitted;

    #[test]
    fn a_name_loses_its_scope_before_its_method() {
        let name = "std::vector<std::pair<…>, …>::push_back";
        assert_eq!(fitted(name, 60), name);
        assert_eq!(fitted(name, 36), "…vector<std::pair<…>, …>::push_back");
        assert_eq!(fitted(&format!("{name} (inlined)"), 20), "…push_back");
        assert_eq!(fitted(name, 9), "push_back");
        assert_eq!(fitted("std::ostream::operator<< <a::b>", 20), "…operator<< <a::b>");
    }
}
