//! Derives the converter's settings and the stream's description from the options and the
//! recording's events.

use std::time::{SystemTime, UNIX_EPOCH};

use hists_core::model::{Detail, Id, Profile, Run, Series, SeriesId};

use crate::Options;
use crate::column_choice::ColumnChoice;
use crate::convert::{Addresses, MAX_FRAMES, Settings};
use crate::date::captured_on;
use crate::durations::TimeMode;
use crate::format::{Attribute, Field, Mmap, Mode};
use crate::hardware;
use crate::input::Scanner;
use crate::options::Omission;

pub fn settings(scanner: &Scanner, options: &Options) -> Settings {
    let settings = Settings {
        max_stack: options.max_stack.unwrap_or(MAX_FRAMES).min(MAX_FRAMES),
        columns: ColumnChoice(match TimeMode::of(options) {
            // A wait or a call has none of its samples' fields.
            Some(_) => Some(vec!["cgroup".into()]),
            None => options.columns.clone(),
        }),
        addresses: Addresses::All,
        detail: detail(options),
        like_perf: options.like_perf,
        judges_chains: !options.like_perf
            && options.max_stack != Some(0)
            && scanner.events.any(Attribute::has_frame_pointer_chains),
        demangle: !options.no_demangle,
        inline_user: !options.no_inline
            && options.max_stack != Some(0)
            && scanner.events.any(Attribute::has_dwarf_stacks),
        inline_all: options.inline,
        source_lines: options.srcline,
        full_source_path: options.full_source_path,
        // Every process has other addresses, so a live profile would grow without end.
        keep_bias: options.interval.is_none() || options.virtual_addresses,
        virtual_addresses: options.virtual_addresses,
        architecture: scanner.features.architecture(),
    };
    Settings { addresses: addresses(scanner, &settings, options), ..settings }
}

fn addresses(scanner: &Scanner, settings: &Settings, options: &Options) -> Addresses {
    let (events, omits) = (&scanner.events, |detail| options.omit.contains(&detail));
    let has_data = hardware::wants_data(&settings.columns)
        && events.any(|attribute| attribute.has(Field::Address));
    // The ends of branches, and variables, are locations too. A source line needs its address.
    if has_data || options.srcline || events.any(Attribute::has_branch_stacks) {
        Addresses::All
    } else if omits(Omission::Code) && !events.any(|attribute| settings.wants_stacks(attribute)) {
        Addresses::None
    } else if omits(Omission::Code) || omits(Omission::Addresses) {
        options.addresses_of.clone().map_or(Addresses::Unnamed, Addresses::Of)
    } else {
        Addresses::All
    }
}

fn detail(options: &Options) -> Detail {
    let has_times = !options.omit.contains(&Omission::Times);
    let thread_ids = !options.omit.contains(&Omission::Threads);
    Detail { cpu: has_times, time: has_times.then_some(1), thread_ids, runs: true }
}

/// Tells later stages what is missing, so that they refuse to show it.
pub fn note_omissions(settings: &Settings, profile: &mut Profile) {
    profile.meta.detail = settings.detail;
    match &settings.addresses {
        Addresses::All => {}
        Addresses::None => profile.meta.omitted.note_code(),
        Addresses::Unnamed => profile.meta.omitted.note_addresses(None),
        Addresses::Of(function) => profile.meta.omitted.note_addresses(Some(function)),
    }
}

pub fn series(scanner: &Scanner, settings: &Settings) -> Vec<Series> {
    let series = scanner.events.list().iter().map(|event| Series {
        event: event.name.clone(),
        call_stacks: settings.wants_stacks(&event.attribute),
        branch_stacks: event.attribute.has_branch_stacks(),
        ..Series::default()
    });
    let (mut series, mut next) = (series.collect::<Vec<_>>(), 0);
    for group in &scanner.features.groups {
        let is_sound = group.events.start >= next && group.events.len() > 1;
        let Some(members) = series.get_mut(group.events.clone()).filter(|_| is_sound) else {
            continue;
        };
        for member in members {
            member.group = Some((SeriesId::at(group.events.start), group.name.clone()));
        }
        next = group.events.end;
    }
    series
}

/// The run's description, without its notes and its lost samples, which are known only at the end.
pub fn run(scanner: &Scanner, written: Option<SystemTime>, options: &Options) -> Run {
    let features = &scanner.features;
    let written = written.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let written = written.and_then(|time| u64::try_from(time.as_nanos()).ok());
    let captured = written.and_then(captured_on);
    Run {
        label: options.label.clone().unwrap_or_else(|| features.host_name.clone()),
        arch: features.arch.clone(),
        written,
        span: features.span,
        facts: captured.into_iter().chain(features.facts(&scanner.events)).collect(),
        ..Run::default()
    }
}

/// Notes how much of a file was mapped as code, for the key `dso_size`.
pub fn note_mapped_size(mmap: &Mmap, profile: &mut Profile) {
    let path = mmap.path.to_string_lossy();
    // The kernel's path ends in the name of its first symbol.
    let path = path.split_inclusive(']').next().filter(|it| it.starts_with('[')).unwrap_or(&path);
    if mmap.executable || mmap.mode == Mode::Kernel {
        profile.tables.mapped_sizes.insert(path.to_owned(), mmap.size);
    }
}
