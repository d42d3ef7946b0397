//! Real programs for the tests of names, and recordings that say where they ran.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};

use hists_tests::recording::PID;
use hists_tests::{Mapping, Outcome, Recording, Sample, Scratch};

use crate::ingested::fields_of;

/// Where programs are mapped in the recordings that are made up here.
pub const BASE: u64 = 0x100_0000;
pub const ID: [u8; 8] = [0xab, 1, 2, 3, 4, 5, 6, 7];
pub const WITH_ID: &str = "-O1 -g -Wl,--build-id=0xab01020304050607";
pub const ANNOTATE: &str = "perf-collapse | perf-sort | perf-annotate --stdio";

/// Prints its process id as /proc has it, then waits for the end of its input.
pub const PROGRAM: &str = r#"#include <stdio.h>
#include <unistd.h>
volatile int sink;
__attribute__((noinline)) void hot(void) { sink = 7; /* the hot line */ }
int main(void) {
    char pid[16] = {0};
    hot();
    if (readlink("/proc/self", pid, 15) > 0) puts(pid);
    fflush(stdout);
    return getchar() != EOF;
}
"#;

/// The file offset of a function, as binutils has it.
pub fn offset_of(scratch: &Scratch, objdump: &str, file: &str, symbol: &str) -> u64 {
    let listing = scratch.stdout(&format!("LC_ALL=C {objdump} -dF {file}"));
    let label = format!(" <{symbol}> (File Offset: 0x");
    let offset = listing.lines().find_map(|line| line.split_once(&label)?.1.strip_suffix("):"));
    u64::from_str_radix(offset.unwrap_or_else(|| panic!("no {symbol} in {file}")), 16).unwrap()
}

/// A folder with [`PROGRAM`] as `prog`, and the file offset of `hot`.
pub fn compiled(flags: &str) -> (Scratch, u64) {
    let scratch = Scratch::new();
    scratch.compile("prog", PROGRAM, flags);
    let hot = offset_of(&scratch, "objdump", "prog", "hot");
    (scratch, hot)
}

/// All of a file at [`BASE`], with its inode.
pub fn mapping_of(scratch: &Scratch, file: &str) -> Mapping {
    let path = scratch.path(file);
    Mapping::new(PID, BASE, 1 << 24, path.to_str().unwrap()).inode(path.metadata().unwrap().ino())
}

/// A recording of one sample at a file offset of `mapping`.
pub fn sampled_in(mapping: Mapping, offset: u64) -> Recording {
    let mut recording = Recording::default();
    add_sample(&mut recording, mapping, offset);
    recording
}

pub fn add_sample(recording: &mut Recording, mapping: Mapping, offset: u64) {
    let sample =
        Sample::at(mapping.start + offset - mapping.offset).thread(mapping.pid, mapping.pid);
    recording.map(mapping).sample(sample);
}

/// Runs ingest with these arguments, and returns each sample's function too.
#[track_caller]
pub fn ingested(scratch: &Scratch, arguments: &str) -> (Vec<String>, Outcome) {
    let outcome = scratch.run(&format!("perf-ingest --json {arguments}")).succeeds();
    (fields_of(&outcome.stdout, "symbol"), outcome)
}

pub fn this_host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim().into()
}

/// A [`PROGRAM`] that runs until this is dropped.
pub struct Running {
    child: Child,
    pub pid: i32,
}

impl Running {
    pub fn start(scratch: &Scratch, script: &str) -> Self {
        let mut command = scratch.command("sh");
        command.args(["-ec", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { child, pid: line.trim().parse().expect("the program did not start") }
    }

    /// The mapping of its own code, as perf would record it now.
    pub fn program(&self) -> Mapping {
        let maps = fs::read_to_string(format!("/proc/{}/maps", self.pid)).unwrap();
        let line = maps.lines().find(|line| line.contains(" r-xp ")).unwrap();
        let fields: Vec<_> = line.splitn(6, ' ').collect();
        let number = |text| u64::from_str_radix(text, 16).unwrap();
        let (start, end) = fields[0].split_once('-').map(|(a, b)| (number(a), number(b))).unwrap();
        let mapping = Mapping::new(self.pid, start, end - start, fields[5].trim_start());
        mapping.offset(number(fields[2])).inode(fields[4].parse().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}
