//! The `event` lines of a run's header, as perf-ingest and `perf script --header` write them:
//! `name = cycles:u, type = 0, size = 136, config = 0x0, exclude_kernel = 1`.

use rustc_hash::FxHashMap;

use super::levels::Levels;
use crate::model::Meta;

/// Values of `perf_event_attr.type`.
const HARDWARE: u64 = 0;
const SOFTWARE: u64 = 1;
const TRACEPOINT: u64 = 2;
const CACHE: u64 = 3;
const RAW: u64 = 4;
/// The software events that count nothing of their own: `dummy` and `bpf-output`.
const PLACEHOLDERS: [u64; 2] = [9, 10];

/// An event's type and configuration. It is kept only for events whose numbers mean the same on
/// other machines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    kind: u64,
    /// `config`, `config1` and `config2`.
    words: [u64; 3],
    /// A raw code has its meaning on one model of processor only.
    cpuid: Option<String>,
}

pub struct HeaderLine {
    pub configuration: Option<Configuration>,
    pub levels: Option<Levels>,
    /// The type of the PMU that counts a generic event, on a hybrid processor.
    pub core_pmu: Option<u64>,
    pub is_tracepoint: bool,
}

/// By side and event name, the lines of the first run that has the event. A run has several lines
/// for one name if it recorded the event several times.
pub fn by_event(meta: &Meta) -> FxHashMap<(u32, &str), Vec<HeaderLine>> {
    let mut found: FxHashMap<_, (usize, Vec<HeaderLine>)> = FxHashMap::default();
    for (position, run) in meta.runs.iter().enumerate() {
        let facts = |wanted| run.facts.iter().filter(move |it| it.0 == wanted).map(|it| &*it.1);
        let cpuid = facts("cpuid").next();
        for text in facts("event") {
            let fields = text.strip_prefix("name = ").and_then(|rest| rest.split_once(", "));
            let Some((name, fields)) = fields else { continue };
            let (first_run, lines) = found.entry((run.side, name)).or_insert((position, vec![]));
            if *first_run == position {
                lines.push(parse(fields, cpuid));
            }
        }
    }
    found.into_iter().map(|(event, (_, lines))| (event, lines)).collect()
}

fn parse(text: &str, cpuid: Option<&str>) -> HeaderLine {
    // perf writes a union as `{ bp_addr, config1 } = 0x3`, and may add a constant's name to a
    // value.
    let fields = text.split(", ").filter_map(|field| field.split_once(" = "));
    let fields: Vec<_> = fields.map(|(key, value)| (key.trim_end_matches(" }"), value)).collect();
    let has = |key: &str| fields.iter().any(|field| field.0 == key);
    // perf leaves out the fields that are zero.
    let number = |key: &str| {
        let Some((_, value)) = fields.iter().find(|field| field.0 == key) else { return Some(0) };
        let digits = value.split(' ').next()?;
        let hexadecimal = |digits| u64::from_str_radix(digits, 16);
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), hexadecimal).ok()
    };
    // Version 0.1.0 wrote neither the excluded levels nor `config1`, so its lines may be equal for
    // events that differ. perf's own lines have `sample_id_all`.
    let is_complete = has("exclude_kernel") || has("sample_id_all");
    let kind = number("type");
    let is_generic = matches!(kind, Some(HARDWARE | CACHE));
    let configuration = || {
        let (kind, config) = (kind?, number("config")?);
        let (words, cpuid) = match kind {
            HARDWARE | CACHE => ([config & 0xffff_ffff, 0, 0], None),
            SOFTWARE if !PLACEHOLDERS.contains(&config) => ([config, 0, 0], None),
            RAW => ([config, number("config1")?, number("config2")?], Some(cpuid?.to_owned())),
            // The kernel numbers tracepoints and other PMUs anew at each boot.
            _ => return None,
        };
        Some(Configuration { kind, words, cpuid })
    };
    let includes = |key| number(key) == Some(0);
    HeaderLine {
        configuration: is_complete.then(configuration).flatten(),
        levels: is_complete.then(|| Levels {
            user: includes("exclude_user"),
            kernel: includes("exclude_kernel"),
            host: includes("exclude_host"),
        }),
        core_pmu: number("config").map(|config| config >> 32).filter(|&pmu| is_generic && pmu > 0),
        is_tracepoint: kind == Some(TRACEPOINT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn perfs_lines_and_ours_give_one_configuration() {
        let configuration = |text| parse(text, Some("GenuineIntel,6,85")).configuration;
        let ours = configuration("type = 4, config = 0x1cd, config1 = 0x1e, exclude_kernel = 0");
        let perfs = "id = { 7, 8 }, type = 4 (PERF_TYPE_RAW), size = 136, config = 0x1cd, \
                     sample_id_all = 1, { bp_addr, config1 } = 0x1e";
        assert!(ours.is_some());
        assert_eq!(ours, configuration(perfs));
        assert_ne!(ours, configuration("type = 4, config = 0x1cd, exclude_kernel = 0"));
        assert_eq!(configuration("type = 4, size = 136, config = 0x1cd, freq = 1"), None);
        assert_eq!(configuration("type = 2, config = 0x13c, exclude_kernel = 0"), None);
    }
}
