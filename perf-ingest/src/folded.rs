//! Folded stacks, which most other profilers can write: `main;parse;memcpy 42` on each line.
//!
//! The format has no signature, so the first line that is no comment decides whether a text is
//! folded stacks at all.

use std::io::{BufRead, Read};

use hists_core::model::*;
use hists_core::text::FOLDED_SEMICOLON;
use hists_core::{Error, Result};

use crate::Options;

const MAX_LINE: u64 = 64 << 20;
/// What the FlameGraph scripts put after a kernel function.
const KERNEL_SUFFIX: &str = "_[k]";

pub fn read(mut input: impl BufRead, options: &Options) -> Result<Profile> {
    let max_stack = options.max_stack.unwrap_or(usize::MAX);
    let mut profile = empty_profile(options);
    let (mut bytes, mut total, mut all_have_two_counts) = (Vec::new(), 0_u64, true);
    for number in 1_u64.. {
        bytes.clear();
        if input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}').trim_end();
        if line.is_empty() || line == "#" || line.starts_with("# ") {
            continue;
        }
        let fault = |cause: &str| Error::failed(format!("line {number}: {cause}"));
        let too_long = bytes.len() as u64 > MAX_LINE;
        let (stack, count) = match split_count(line).filter(|_| !too_long) {
            Some(parts) => parts,
            None if profile.rows.rows.is_empty() => break,
            None if too_long => return Err(fault("it is past the limit of 64 MiB")),
            None => return Err(fault("it has no count; write stacks like `main;parse 42`")),
        };
        if stack.contains('\r') {
            return Err(fault(
                "it holds a bare CR; turn those into line ends with `tr '\\r' '\\n'`",
            ));
        }
        let count = whole(count).map_err(fault)?;
        total = total.checked_add(count).ok_or_else(|| fault("the counts add up past 2^64"))?;
        all_have_two_counts &= split_count(stack).is_some();
        add_row(&mut profile, stack, count, max_stack);
    }
    if profile.rows.rows.is_empty() {
        return Err(Error::failed(
            "it is not a recording, nor folded stacks; make one with `perf record`",
        ));
    }
    if all_have_two_counts {
        return Err(Error::failed(
            "every line ends in two numbers, as in a diff of folded stacks; ingest each side by \
             itself, and compare them with perf-collapse --diff",
        ));
    }
    profile.rows.rows.retain(|row| row.count > 0);
    Ok(profile)
}

fn empty_profile(options: &Options) -> Profile {
    let mut profile = Profile::default();
    let (event, call_stacks) = ("samples".to_owned(), options.max_stack != Some(0));
    profile
        .meta
        .runs
        .push(Run { label: options.label.clone().unwrap_or_default(), ..Run::default() });
    profile.meta.series.push(Series { event, call_stacks, ..Series::default() });
    let thread = Thread { run: Some(RunId(0)), pid: -1, tid: -1, comm: StrId::EMPTY };
    profile.tables.threads.push(thread);
    profile
}

/// The stack and the last word, if that is some kind of number.
fn split_count(line: &str) -> Option<(&str, &str)> {
    let (stack, count) = line.rsplit_once([' ', '\t'])?;
    let is_number = count.bytes().all(|byte| byte.is_ascii_digit() || b".,-".contains(&byte))
        && count.ends_with(|last: char| last.is_ascii_digit());
    is_number.then(|| (stack.trim_end(), count))
}

/// `1.000` is refused, as it is a thousand in half of the world.
fn whole(count: &str) -> Result<u64, &'static str> {
    let digits = count.strip_suffix(".0").or(count.strip_suffix(".00")).unwrap_or(count);
    digits.parse().map_err(|_| {
        "its count must be a whole number below 2^64, in plain digits; scale or round the counts"
    })
}

fn add_row(profile: &mut Profile, stack: &str, count: u64, max_stack: usize) {
    let tables = &mut profile.tables;
    let names = stack.split(';').map(str::trim).filter(|name| !name.is_empty());
    let frames: Vec<LocationId> = names.map(|name| location(tables, name)).collect();
    let kept = &frames[frames.len().saturating_sub(max_stack)..];
    profile.rows.rows.push(Row {
        location: frames.last().copied().unwrap_or(LocationId::UNKNOWN),
        stack: tables.intern_stack(kept.iter().copied()),
        cpu: Row::NO_CPU,
        count,
        period: count,
        ..Row::default()
    });
}

fn location(tables: &mut Tables, frame: &str) -> LocationId {
    let in_kernel = frame.strip_suffix(KERNEL_SUFFIX).filter(|name| !name.is_empty());
    let name = tables.strings.intern(in_kernel.unwrap_or(frame).replace(FOLDED_SEMICOLON, ";"));
    let symbol = tables.symbols.intern(Symbol { name, ..Symbol::default() });
    let level = if in_kernel.is_some() { Level::Kernel } else { Level::User };
    tables.locations.intern(Location { symbol, level, ..Location::default() })
}
