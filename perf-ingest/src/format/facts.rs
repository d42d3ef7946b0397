//! The lines of `perf report --header`, in perf's wording.

use hists_core::stream::privacy::COMMAND_LINE_FACT;

use super::events::Event;
use super::{Cursor, feature};

pub(super) type Fact = (String, String);

/// The bits of `sample_type`, from the lowest.
const FIELD_NAMES: &str = "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW \
    BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR \
    AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";

pub(super) fn fact(name: &str, value: impl ToString) -> Fact {
    (name.into(), value.to_string())
}

fn seconds(nanoseconds: u64) -> String {
    format!("{}.{:06}", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000 / 1000)
}

/// A count, and then that many items, joined by `separator`.
fn list(
    body: &mut Cursor,
    separator: &str,
    item: impl Fn(&mut Cursor) -> Option<String>,
) -> Option<String> {
    let items: Option<Vec<_>> = (0..body.u32()?).map(|_| item(body)).collect();
    Some(items?.join(separator))
}

/// The lines that one feature gives. `None` if it is damaged.
pub(super) fn of_feature(feature: u64, mut body: Cursor) -> Option<Vec<Fact>> {
    let body = &mut body;
    let one = |name, value: String| vec![fact(name, value)];
    Some(match feature {
        feature::HOST_NAME => one("hostname", body.counted_text()?),
        feature::OS_RELEASE => one("os release", body.counted_text()?),
        feature::VERSION => one("perf version", body.counted_text()?),
        feature::ARCH => one("arch", body.counted_text()?),
        feature::CPU_COUNT => {
            let (available, online) = (body.u32()?, body.u32()?);
            vec![fact("nrcpus online", online), fact("nrcpus avail", available)]
        }
        feature::CPU_DESCRIPTION => one("cpudesc", body.counted_text()?),
        feature::CPU_ID => one("cpuid", body.counted_text()?),
        feature::TOTAL_MEMORY => one("total memory", format!("{} kB", body.u64()?)),
        feature::COMMAND_LINE => match list(body, " ", |body| body.counted_text())? {
            // An archive's copy of the recording has an empty command line.
            line if line.is_empty() => Vec::new(),
            line => one(COMMAND_LINE_FACT, line),
        },
        feature::PMU_MAPPINGS => {
            let mapping = |body: &mut Cursor| {
                let (kind, name) = (body.u32()?, body.counted_text()?);
                Some(format!("{name} = {kind}"))
            };
            one("pmu mappings", list(body, ", ", mapping)?)
        }
        feature::SAMPLE_TIMES => {
            let (first, last) = (body.u64()?, body.u64()?);
            let milliseconds = last.saturating_sub(first) as f64 / 1e6;
            vec![
                fact("time of first sample", seconds(first)),
                fact("time of last sample", seconds(last)),
                fact("sample duration", format!("{milliseconds:10.3} ms")),
            ]
        }
        feature::COMPRESSED => {
            let (level, ratio) = (body.at(8)?.u32()?, body.at(12)?.u32()?);
            one("compressed", format!("Zstd, level = {level}, ratio = {ratio}"))
        }
        feature::CPU_CAPABILITIES => {
            let pair = |body: &mut Cursor| {
                Some(format!("{}={}", body.counted_text()?, body.counted_text()?))
            };
            one("cpu pmu capabilities", list(body, ", ", pair)?)
        }
        feature::CLOCK => {
            let (_version, clock, wall, own) = (body.u32()?, body.u32()?, body.u64()?, body.u64()?);
            let reference = format!("{} (TOD) = {}", seconds(wall), seconds(own));
            vec![fact("clockid", clock), fact("reference time", reference)]
        }
        _ => Vec::new(),
    })
}

/// Later stages read this line to tell which events are one: see `hists_core::events`.
pub(super) fn of_event(Event { attribute, name, .. }: &Event) -> Fact {
    let recorded = |&(bit, _): &(usize, &str)| attribute.sample_type >> bit & 1 != 0;
    let fields = FIELD_NAMES.split(' ').enumerate().filter(recorded).map(|(_, name)| name);
    let mut value = format!(
        "name = {name}, type = {}, size = {}, config = {:#x}, \
         {{ sample_period, sample_freq }} = {}, sample_type = {}, freq = {}, exclude_kernel = {}",
        attribute.kind,
        attribute.size,
        attribute.config,
        attribute.period,
        fields.collect::<Vec<_>>().join("|"),
        u8::from(attribute.is_by_frequency()),
        u8::from(attribute.excludes_kernel()),
    );
    let rare_fields = [
        ("exclude_user", attribute.excludes_user().into()),
        ("exclude_host", attribute.excludes_host().into()),
        ("config1", attribute.more_config[0]),
        ("config2", attribute.more_config[1]),
    ];
    for (field, number) in rare_fields.into_iter().filter(|&(_, number)| number != 0) {
        value += &format!(", {field} = {number}");
    }
    fact("event", value)
}
