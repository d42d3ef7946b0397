//! Features: what the recorder noted about the machine, the events and the files.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use hists_core::perf_data::flag;
use hists_symbols::Architecture;
use rustc_hash::FxHashMap;

use super::facts::{self, Fact, fact, of_event};
use super::simpleperf::{self, Simpleperf};
use super::{Cursor, Events, KeptFiles, Mode, Record, feature};

/// Events that were counted together: the leader, and those that follow it in the list.
#[derive(Debug)]
pub struct Group {
    pub name: String,
    pub events: std::ops::Range<usize>,
}

/// What is known from the features so far. A killed recording has none.
#[derive(Debug, Default)]
pub struct Features {
    pub host_name: String,
    pub os_release: String,
    pub arch: String,
    pub groups: Vec<Group>,
    /// The times of the first and the last sample.
    pub span: Option<(u64, u64)>,
    /// When the recording started, in nanoseconds since 1970, if the recorder was given a clock.
    pub started: Option<u64>,
    /// Whether the samples are in `data.N` files beside this one.
    pub is_directory: bool,
    /// The build id of each path's file, as that was when the recording ended.
    pub build_ids: FxHashMap<PathBuf, Vec<u8>>,
    /// What our own recorder found for each file, which goes before `build_ids`.
    pub kept_files: KeptFiles,
    /// The kernel's key in `build_ids`, which is the vmlinux if the recorder found one.
    pub kernel_path: Option<PathBuf>,
    pub simpleperf: Simpleperf,
    pub cpu_count: u32,
    /// The socket of each processor.
    sockets: Vec<i32>,
    /// Lines for the report's header, by feature.
    pub(super) facts: BTreeMap<u64, Vec<Fact>>,
}

impl Features {
    /// The recorded machine's architecture. A killed recorder has not named its machine, which is
    /// then most likely the one that reads the recording.
    pub fn likely_arch(&self) -> &str {
        if self.arch.is_empty() { std::env::consts::ARCH } else { &self.arch }
    }

    /// The recorded machine's instruction set, if its stacks can be unwound.
    pub fn architecture(&self) -> Option<Architecture> {
        match self.likely_arch() {
            "x86_64" => Some(Architecture::X86_64),
            "aarch64" | "arm64" => Some(Architecture::Aarch64),
            _ => None,
        }
    }

    /// Every line of the header, in perf's order.
    pub fn facts(&self, events: &Events) -> Vec<Fact> {
        let groups = self.groups.iter().filter_map(|group| {
            let members = events.list().get(group.events.clone())?;
            let names: Vec<_> = members.iter().map(|event| event.name.as_str()).collect();
            let name = if group.name == "anon group" { "" } else { &group.name };
            Some(fact("group", format!("{name}{{{}}}", names.join(","))))
        });
        let mut facts = self.facts.clone();
        facts.insert(feature::EVENT_NAMES, events.list().iter().map(of_event).collect());
        facts.insert(feature::GROUPS, groups.collect());
        facts.into_values().flatten().collect()
    }

    /// Reads one feature. Returns `None` if it is damaged.
    pub fn read(&mut self, feature: u64, mut body: Cursor, events: &mut Events) -> Option<()> {
        let whole = body;
        match feature {
            feature::BUILD_IDS => self.read_build_ids(body)?,
            // A recorder that cannot learn something leaves its feature empty.
            _ if body.rest().is_empty() => return Some(()),
            feature::TRACING_DATA => events.read_tracing_data(body.rest())?,
            feature::HOST_NAME => self.host_name = body.counted_text()?,
            feature::OS_RELEASE => self.os_release = body.counted_text()?,
            feature::ARCH => self.arch = body.counted_text()?,
            feature::CPU_COUNT => self.cpu_count = body.u32()?,
            // The first recorders did not note sockets.
            feature::CPU_TOPOLOGY => {
                self.sockets = read_sockets(body, self.cpu_count).unwrap_or_default();
            }
            feature::EVENT_NAMES => read_event_names(body, events)?,
            feature::GROUPS => self.groups = read_groups(body)?,
            feature::SAMPLE_TIMES => {
                self.span = Some((body.u64()?, body.u64()?)).filter(|&span| span != (0, 0));
            }
            // The time of day follows the feature's version and the clock's id.
            feature::CLOCK => self.started = body.at(8)?.u64(),
            feature::KEPT_FILES => self.kept_files.read(body)?,
            feature::FILES | feature::FILES2 => self.simpleperf.read_files(feature, body)?,
            feature::META_INFO => drop(self.facts.insert(feature, simpleperf::facts(body))),
            feature::DIRECTORY => self.is_directory = true,
            _ => {}
        }
        let lines = facts::of_feature(feature, whole)?;
        if !lines.is_empty() {
            self.facts.insert(feature, lines);
        }
        Some(())
    }

    pub fn socket_of(&self, cpu: i32) -> Option<u32> {
        u32::try_from(*self.sockets.get(usize::try_from(cpu).ok()?)?).ok()
    }

    fn read_build_ids(&mut self, mut list: Cursor) -> Option<()> {
        while !list.rest().is_empty() {
            // The entries are laid out as records, except that their type may be zero.
            let (kind, misc, size) = (list.u32()?, list.u16()?, list.u16()?);
            let body = list.take(size.checked_sub(8)?.into())?;
            self.read_build_id(&Record { kind, misc, body })?;
        }
        Some(())
    }

    /// Reads the build id of one file.
    pub fn read_build_id(&mut self, record: &Record) -> Option<()> {
        let mut body = record.body.at(4)?;
        let id = body.bytes(24)?;
        let length = if record.has_flag(flag::BUILD_ID_HAS_SIZE) { id[20].min(20) } else { 20 };
        let name = body.until_nul();
        let path = PathBuf::from(OsStr::from_bytes(name));
        let is_module = name.windows(3).any(|part| part == b".ko")
            || (name.starts_with(b"[") && !name.starts_with(b"[kernel."));
        match record.mode() {
            Mode::Guest => return Some(()),
            Mode::Kernel if !is_module && !name.starts_with(b"bpf_") => {
                self.kernel_path.get_or_insert_with(|| path.clone());
            }
            _ => {}
        }
        // If two files had one path, as in two containers, nothing says which file has which id.
        let id = &id[..length.into()];
        let known = self.build_ids.entry(path).or_insert_with(|| id.to_vec());
        if known != id {
            known.clear();
        }
        Some(())
    }
}

fn read_event_names(mut body: Cursor, events: &mut Events) -> Option<()> {
    let (count, attribute_size) = (body.u32()?, body.u32()?);
    for position in 0..count as usize {
        body.bytes(attribute_size.into())?;
        let (id_count, name) = (body.u32()?, body.counted_text()?);
        let index = match body.words(id_count.into())?.iter().next() {
            Some(id) => events.with_id(id),
            None => Some(position),
        };
        if let Some(index) = index {
            events.rename(index, name);
        }
    }
    Some(())
}

/// After the lists of processors that share a package and a core, each processor has two ids.
fn read_sockets(mut body: Cursor, cpu_count: u32) -> Option<Vec<i32>> {
    for _ in ["packages", "cores"] {
        (0..body.u32()?).try_for_each(|_| body.counted_text().map(drop))?;
    }
    (0..cpu_count).map(|_| body.take(8)?.at(4)?.i32()).collect()
}

fn read_groups(mut body: Cursor) -> Option<Vec<Group>> {
    let count = body.u32()?;
    let group = |_| {
        let (name, leader, size) = (body.counted_text()?, body.u32()?, body.u32()?);
        let name = if name == "{anon_group}" { "anon group".into() } else { name };
        Some(Group { name, events: leader as usize..leader.checked_add(size)? as usize })
    };
    (0..count).map(group).collect()
}
