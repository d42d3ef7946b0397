//! What the page needs to give rows the keys `caller` and `parent` again, once it has reshaped
//! their stacks.

use std::borrow::Cow;

use hists_core::Result;
use hists_core::engine::parent_pattern;
use hists_core::keys::CALLER;
use hists_core::model::StrId;
use hists_core::report::{Cell, Key, Value};
use serde_json::json;

use super::frames::Frame;
use super::packed::Packed;
use super::stacks::Stacks;
use super::strings::Strings;

/// Adds the texts and flags for the keys `caller` and `parent` to the packed `frames` and
/// `contexts`.
pub fn add(
    stacks: &Stacks<'_>,
    frames: &mut serde_json::Value,
    contexts: &mut serde_json::Value,
    strings: &mut Strings,
) -> Result<()> {
    let (profile, list) = (stacks.profile, &stacks.frames.list);
    let describe = |&key: &Key| {
        let is_of_stack = key == Key::Parent || key.definition(&profile.meta) == Some(CALLER);
        let name = if key == Key::Parent { "parent" } else { "caller" };
        let none = || Cell::new(profile, key, Value::Missing).to_string();
        is_of_stack.then(|| json!({ "name": name, "none": strings.add(&none()) }))
    };
    let keys = Vec::from_iter(stacks.contexts.keys.iter().map(describe));
    let (is_needed, tables) = (keys.iter().any(Option::is_some), &profile.tables);
    let name = |frame: &Frame| {
        let code = stacks.frames.functions.code(frame.function).filter(|_| is_needed);
        code.map_or(StrId::EMPTY, |code| code.name)
    };
    let mut texts = |is_full: bool| -> Packed {
        let text = |frame: &Frame| match frame.unresolved_caller {
            Some(_) if stacks.is_diff() => Cow::from("[unknown]"),
            Some(location) => tables.frame_name(location),
            None if is_full => Cow::from(&tables.strings[name(frame)]),
            None => tables.shown_name(name(frame)).into(),
        };
        list.iter().map(|frame| strings.add(&text(frame))).collect()
    };
    frames["keyText"] = json!(texts(false));
    frames["keyFullText"] = json!(texts(true));
    let parent = parent_pattern(&stacks.report.query)?;
    let is_parent = |name: StrId| name != StrId::EMPTY && parent.is_match(&tables.strings[name]);
    frames["isParent"] = json!(Packed::from_iter(list.iter().map(name).map(is_parent)));
    contexts["stackKeys"] = json!(keys);
    Ok(())
}
