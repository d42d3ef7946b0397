//! The lists of names that filters such as `--symbols` take.

use hists_core::model::Tables;
use hists_core::names::is_within_arguments;
use hists_core::{Error, Result};
use rustc_hash::FxHashSet;

/// Splits `lists` at their commas. A comma stays in a name if it follows a backslash, if it is
/// between template arguments, or if the profile has a name that contains the text on both sides of
/// the comma. `file://PATH` stands for that file's lines.
pub fn split(lists: &[String], tables: &Tables) -> Result<Vec<String>> {
    let strings = tables.strings.items().iter().map(String::as_str);
    let with_commas: FxHashSet<&str> =
        strings.filter(|name| !lists.is_empty() && name.contains(',')).collect();
    let mut names = Vec::new();
    for list in lists {
        let mut rest = Some(list.as_str());
        while let Some(text) = rest {
            let commas = || text.match_indices(',').map(|(at, _)| at).chain([text.len()]);
            let known = commas().rfind(|&end| with_commas.contains(&text[..end]));
            let separates = |&end: &usize| {
                !text[..end].ends_with('\\')
                    && (end == text.len() || !is_within_arguments(text, end))
            };
            let end = known.or_else(|| commas().find(separates)).unwrap_or(text.len());
            let name = text[..end].replace("\\,", ",");
            match name.strip_prefix("file://") {
                // A name that the profile has is taken literally, even with spaces or `file://`.
                _ if tables.strings.position(name.as_str()).is_some() => names.push(name),
                Some(path) => names.extend(lines(path)?),
                None => names.push(name.trim().to_owned()),
            }
            rest = text.get(end + 1..).filter(|rest| !rest.is_empty());
        }
    }
    Ok(names)
}

fn lines(path: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(path).map_err(|error| {
        Error::failed(format!("{path}: cannot read the list of names: {error}"))
    })?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let names: Vec<String> = lines.filter(|line| !line.is_empty()).map(str::to_owned).collect();
    if names.is_empty() {
        return Err(Error::failed(format!(
            "{path}: the list is empty; write one name on each line"
        )));
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_commas() {
        let mut tables = Tables::default();
        tables.strings.intern_ref("pair<a, b>");
        let names = split(&[r"f, g,pair<a, b>,x\,y,operator<,".into()], &tables).unwrap();
        assert_eq!(names, ["f", "g", "pair<a, b>", "x,y", "operator<"]);
    }

    #[test]
    fn a_name_in_the_profile_is_taken_as_it_stands() {
        let (mut tables, odd) = (Tables::default(), [" a ".to_owned(), "file://b".to_owned()]);
        odd.iter().for_each(|name| _ = tables.strings.intern_ref(name));
        assert_eq!(split(&odd, &tables).unwrap(), odd);
    }
}
