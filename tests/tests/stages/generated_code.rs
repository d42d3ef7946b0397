//! The names of generated code, wherever a runtime puts it and however often it compiles it.

use hists_tests::recording::PID;
use hists_tests::{Mapping, Recording, Sample, Scratch};

use crate::generated::columns;

const CODE: u64 = 0x10_0000;
const CHILD: i32 = PID + 1;
const REPORT: &str = "perf-hists report --symfs . --format csv -F period";

fn running(program: &str) -> Recording {
    let mut recording = Recording::default();
    recording.comm(PID, PID, "app").map(Mapping::new(PID, 0x1000, 0x1000, program));
    recording
}

fn write_map(scratch: &Scratch, pid: i32, functions: &[(u64, &str)]) {
    let line = |(offset, name): &(u64, &str)| format!("{:x} 10 {name}\n", CODE + offset);
    scratch.write(&format!("tmp/perf-{pid}.map"), String::from_iter(functions.iter().map(line)));
}

#[test]
fn code_in_a_memfd_or_in_a_file_that_is_not_elf_has_the_maps_names() {
    for path in ["/memfd:doublemapper (deleted)", "/Shop.dll"] {
        let (scratch, mut recording) = (Scratch::new(), running("/app"));
        recording.map(Mapping::new(PID, CODE, 0x1000, path)).sample(Sample::at(CODE + 0x21));
        write_map(scratch.write("Shop.dll", "MZ").record(&recording), PID, &[(0x20, "pay")]);
        let table = scratch.stdout(&format!("{REPORT},dso,sym -s dso,sym"));
        assert_eq!(columns(&table, "dso,symbol"), ["[JIT]|pay"]);
    }
}

/// A parent and its forked child, which both compile after the fork, into the same memory.
fn workers() -> Scratch {
    let (scratch, mut recording) = (Scratch::new(), running("/app"));
    recording.map(Mapping::new(PID, CODE, 0x1000, "//anon")).fork((PID, PID), (CHILD, CHILD));
    for (pid, offset, period) in [(PID, 0, 1), (PID, 0x20, 2), (CHILD, 0, 4), (CHILD, 0x20, 8)] {
        recording.sample(Sample::at(CODE + offset).thread(pid, pid).period(period));
    }
    write_map(&scratch, PID, &[(0, "JS:~serve a.js:1:1"), (0x20, "JS:*watch a.js:9:1")]);
    write_map(&scratch, CHILD, &[(0x20, "JS:*serve a.js:1:1")]);
    scratch.record(&recording);
    scratch
}

#[test]
fn a_function_is_one_entry_in_all_tiers_and_workers() {
    let scratch = workers();
    let table = scratch.stdout(&format!("{REPORT},dso,sym -s dso,sym"));
    assert_eq!(columns(&table, "period,symbol"), ["13|JS:serve a.js:1:1", "2|JS:watch a.js:9:1"]);
    let table = scratch.stdout(&format!("{REPORT},tier -s tier"));
    assert_eq!(columns(&table, "period,tier"), ["10|optimized", "5|interpreted"]);
}

#[test]
fn like_perf_keeps_perfs_entries() {
    let table = workers().stdout(&format!("{REPORT},dso,sym -s dso,sym --like-perf"));
    let expected = ["JS:*watch a.js:9:1", "JS:~serve a.js:1:1"];
    let expected = expected.map(|name| format!("[JIT] tid {PID}|{name}"));
    assert_eq!(columns(&table, "dso,symbol"), expected);
}

#[test]
fn each_runtime_has_its_own_remedy() {
    for (program, address, remedy) in [
        ("/node", CODE, "node --perf-basic-prof --interpreted-frames-native-stack"),
        ("/libjvm.so", CODE, "jcmd PID Compiler.perfmap"),
        ("/libcoreclr.so", CODE, "DOTNET_PerfMapEnabled=1"),
        ("/python3.12", 0x1000, "python -X perf"),
        ("/libpython3.9.so.1.0", 0x1000, "Python 3.12 or later"),
    ] {
        let (scratch, mut recording) = (Scratch::new(), running(program));
        recording.map(Mapping::new(PID, CODE, 0x1000, "//anon")).sample(Sample::at(address));
        scratch.record(&recording).run(&format!("{REPORT},sym")).succeeds().says(remedy);
    }
}
