//! What `/sys` and `/proc` tell of the processors and of the running kernel.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

pub const PMU_FOLDER: &str = "/sys/bus/event_source/devices";
pub const CPU_FOLDER: &str = "/sys/devices/system/cpu";

/// The text of a small file without its newline, or nothing if it cannot be read.
pub fn text_of(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).trim_end().into()
}

/// The value of the first line `name: value` in a file.
pub fn value_in(path: &str, name: &str) -> Option<String> {
    BufReader::new(File::open(path).ok()?).lines().map_while(Result::ok).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim_end() == name).then(|| value.trim().to_owned())
    })
}

/// The numbers in a list such as `0-3,8`.
pub fn cpu_list(text: &str) -> Vec<i32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<i32>().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

/// The processors on which a thread may run, of which there is at least one.
pub fn online_cpus() -> Vec<i32> {
    let mut cpus = cpu_list(&text_of(format!("{CPU_FOLDER}/online")));
    if cpus.is_empty() {
        let statistics = text_of("/proc/stat");
        let number = |line: &str| line.strip_prefix("cpu")?.split(' ').next()?.parse().ok();
        cpus.extend(statistics.lines().filter_map::<i32, _>(number));
    }
    if cpus.is_empty() { vec![0] } else { cpus }
}

/// The cycles in a nanosecond that the maker states for the first processor.
pub fn nominal_gigahertz() -> Option<f64> {
    let kilohertz = text_of(format!("{CPU_FOLDER}/cpu0/cpufreq/cpuinfo_max_freq")).parse::<f64>();
    let listed = || Some(value_in("/proc/cpuinfo", "cpu MHz")?.parse::<f64>().ok()? / 1e3);
    kilohertz.ok().map(|kilohertz| kilohertz / 1e6).or_else(listed)
}

/// A source of events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pmu {
    pub name: String,
    pub kind: u32,
    /// The processors that this PMU covers, if it belongs to one kind of core. Otherwise empty.
    pub cpus: Vec<i32>,
}

/// The sources of events in `folder`, in the order of their numbers.
pub fn pmus(folder: &Path) -> Vec<Pmu> {
    let read = |entry: fs::DirEntry| {
        Some(Pmu {
            name: entry.file_name().into_string().ok()?,
            kind: text_of(entry.path().join("type")).parse().ok()?,
            cpus: cpu_list(&text_of(entry.path().join("cpus"))),
        })
    };
    let mut pmus =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().filter_map(read));
    pmus.sort_by_key(|pmu| pmu.kind);
    pmus
}

/// The first symbol of the kernel's code, and its address, which is zero if it is hidden from us.
pub fn kernel_start() -> Option<(String, u64)> {
    let lines = BufReader::new(File::open("/proc/kallsyms").ok()?).lines().map_while(Result::ok);
    lines.into_iter().find_map(|line| {
        let mut fields = line.split(' ');
        let (address, name) = (fields.next()?, fields.nth(1)?);
        let address = u64::from_str_radix(address, 16).ok()?;
        matches!(name, "_text" | "_stext").then(|| (name.to_owned(), address))
    })
}

/// The name, the address and the size of each loaded module whose address we may know.
pub fn modules() -> Vec<(String, u64, u64)> {
    let parse = |line: &str| {
        let fields = Vec::from_iter(line.split(' '));
        let start = u64::from_str_radix(fields.get(5)?.strip_prefix("0x")?, 16).ok()?;
        (start != 0).then_some((fields[0].to_owned(), start, fields[1].parse().ok()?))
    };
    text_of("/proc/modules").lines().filter_map(parse).collect()
}

/// The build id among the ELF notes in a file such as `/sys/kernel/notes`, or nothing.
pub fn build_id_in(path: &str) -> Vec<u8> {
    const BUILD_ID: usize = 3;
    let notes = fs::read(path).unwrap_or_default();
    let mut rest = &notes[..];
    while let ([name_size, size, kind, ..], _) = rest.as_chunks::<4>() {
        let [name_size, size, kind] =
            [name_size, size, kind].map(|it| u32::from_ne_bytes(*it) as usize);
        let start = 12 + name_size.next_multiple_of(4);
        if kind == BUILD_ID && rest[12..].starts_with(b"GNU\0") {
            return rest.get(start..start + size).unwrap_or_default().to_vec();
        }
        rest = rest.get(start + size.next_multiple_of(4)..).unwrap_or_default();
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_of_processors() {
        assert_eq!(super::cpu_list("0-2,7,9-10"), [0, 1, 2, 7, 9, 10]);
        assert_eq!(super::cpu_list(""), [0; 0]);
    }
}
