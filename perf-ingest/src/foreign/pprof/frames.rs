//! Turns pprof's locations into frames.
//!
//! pprof gives Self to the innermost inlined function, and so do we, to show its numbers. With
//! `--inline` or `--no-inline`, inlined functions are treated as they are in a recording.

use hists_core::model::KERNEL;
use hists_core::model::{Level, LocationId, ObjectId, ObjectKind};
use hists_core::pprof::{self, Function, Location, Mapping};
use hists_core::{Result, limits};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::strings::Strings;
use super::wire::damaged;
use crate::foreign::builder::{Builder, Frame, SourcePosition};

/// For each location, its frames, innermost first, and whether the profile asks to drop each.
pub struct Frames(FxHashMap<u64, Vec<(LocationId, bool)>>);

/// The tables that locations refer to.
struct Tables<'a> {
    strings: &'a Strings<'a>,
    functions: FxHashMap<u64, &'a Function>,
    /// For each mapping, a frame that has its object and its bias.
    mappings: FxHashMap<u64, Frame<'a>>,
    drop: Option<Regex>,
    keep: Option<Regex>,
}

impl Frames {
    pub fn new(profile: &pprof::Profile, strings: &Strings, builder: &mut Builder) -> Result<Self> {
        let mappings = profile.mappings.iter();
        let mappings = mappings.map(|mapping| Ok((mapping.id, mapped(mapping, strings, builder)?)));
        let tables = Tables {
            strings,
            functions: profile.functions.iter().map(|function| (function.id, function)).collect(),
            mappings: mappings.collect::<Result<_>>()?,
            drop: whole_name(strings.get(profile.drop_frames)?)?,
            keep: whole_name(strings.get(profile.keep_frames)?)?,
        };
        let frames = |location: &Location| Ok((location.id, tables.frames(location, builder)?));
        profile.locations.iter().map(frames).collect::<Result<_>>().map(Self)
    }

    /// Fills `stack` with the frames of `locations`, both innermost first.
    pub fn stack(&self, locations: &[u64], stack: &mut Vec<LocationId>) -> Result<()> {
        stack.clear();
        let mut has_own_frame = false;
        'stack: for id in locations.iter().rev() {
            let frames = self.0.get(id).ok_or_else(|| damaged("a location is missing"))?;
            limits::STACK_DEPTH.check(stack.len())?;
            for &(frame, is_dropped) in frames.iter().rev() {
                if is_dropped && has_own_frame {
                    break 'stack;
                }
                has_own_frame |= !is_dropped;
                stack.push(frame);
            }
        }
        stack.reverse();
        Ok(())
    }
}

impl Tables<'_> {
    fn frames(
        &self,
        location: &Location,
        builder: &mut Builder,
    ) -> Result<Vec<(LocationId, bool)>> {
        let mapped = self.mappings.get(&location.mapping).copied().unwrap_or_default();
        let place = Frame { address: location.address.wrapping_sub(mapped.bias), ..mapped };
        if location.lines.is_empty() {
            return Ok(vec![(builder.location(place), false)]);
        }
        let marks_inlined = builder.options.inline || builder.options.no_inline;
        let mut frames = Vec::new();
        for (depth, line) in location.lines.iter().enumerate() {
            let function = self.functions.get(&line.function);
            let function = function.ok_or_else(|| damaged("a function is missing"))?;
            let name = if function.name == 0 { function.system_name } else { function.name };
            let name = builder.demangled(self.strings.get(name)?);
            let path = self.strings.get(function.file)?;
            let frame = Frame {
                function: &name,
                inlined: marks_inlined && depth + 1 < location.lines.len(),
                source: Some(SourcePosition {
                    path,
                    line: line.line.try_into().unwrap_or(0),
                    first_line: function.first_line.try_into().unwrap_or(0),
                }),
                ..place
            };
            frames.push((builder.location(frame), self.is_dropped(&name)));
        }
        Ok(frames)
    }

    /// Whether the profile's `drop_frames` and `keep_frames` drop a function. Those patterns are
    /// matched against the name without its parameters.
    fn is_dropped(&self, name: &str) -> bool {
        let Some(drop) = &self.drop else { return false };
        let is_part_of_name = |at: usize| {
            name[at..].starts_with("(anonymous namespace)")
                || name[..at].ends_with("operator") && name[at..].starts_with("()")
        };
        let end = name.match_indices('(').map(|(at, _)| at).find(|&at| !is_part_of_name(at));
        let name = name[..end.unwrap_or(name.len())].trim_start_matches('.');
        drop.is_match(name) && !self.keep.as_ref().is_some_and(|keep| keep.is_match(name))
    }
}

fn whole_name(pattern: &str) -> Result<Option<Regex>> {
    super::limits::PATTERN.check(pattern.len())?;
    let regex = (!pattern.is_empty()).then(|| Regex::new(&format!("^(?:{pattern})$")));
    regex
        .transpose()
        .map_err(|_| damaged("its pattern for frames to drop is not a regular expression"))
}

fn mapped(mapping: &Mapping, strings: &Strings, builder: &mut Builder) -> Result<Frame<'static>> {
    let path = strings.get(mapping.path)?;
    let file = path.rsplit('/').next().unwrap_or(path);
    let (name, kind, bias) = match path {
        _ if path.starts_with(KERNEL) => (KERNEL, ObjectKind::Kernel, 0),
        _ if path.starts_with('[') => (path, ObjectKind::Other, mapping.start),
        _ => (file, ObjectKind::File, mapping.start.wrapping_sub(mapping.offset)),
    };
    // Go's own build ids are no hex numbers, and name no note that a file could be checked by.
    let build_id = hex::decode(strings.get(mapping.build_id)?).unwrap_or_default();
    let object = match path {
        "" => ObjectId::UNKNOWN,
        _ => builder.object(name, path, kind, build_id),
    };
    let in_kernel = kind == ObjectKind::Kernel || mapping.start >> 63 == 1;
    let level = if in_kernel { Level::Kernel } else { Level::User };
    Ok(Frame { object, bias, level, ..Frame::default() })
}
