//! Inlined functions whose description is in another file or in Go's own tables, and the line that
//! the summary has when they cannot be read.

use hists_tests::recording::PID;
use hists_tests::{Mapping, Outcome, Recording, Sample, Scratch};

use crate::ingested::fields_of;
use crate::programs::*;

const C_SOURCE: &str = "volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { sink = 7; }
__attribute__((noinline)) void hot(void) { inner(); }
int main(void) { hot(); }
";

const GO_SOURCE: &str = "package main
var sink int
func inner(n int) { sink = sink*31 + n }
//go:noinline
func hot(n int) { inner(n) }
func main() { hot(7) }
";

/// Records a sample with a stack at each of the first bytes of `function` in `prog`.
fn record(scratch: &Scratch, function: &str) {
    let start = BASE + offset_of(scratch, "objdump", "prog", function);
    let mut recording = Recording::default();
    let path = scratch.path("prog");
    recording.map(Mapping::new(PID, BASE, 1 << 24, path.to_str().unwrap()));
    for address in start..start + 8 {
        recording.sample(Sample::in_stack(&[address]));
    }
    scratch.record(&recording);
}

/// Whether a sample has `stack`, with and without source lines, and what the last run said.
#[track_caller]
fn has_stack(scratch: &Scratch, input: &str, stack: &str) -> (bool, Outcome) {
    let run = |options| {
        let script = format!("touch perf.data; perf-ingest --json --inline {options} {input}");
        let outcome = scratch.run(&script).succeeds();
        (fields_of(&outcome.stdout, "stack").iter().any(|it| it == stack), outcome)
    };
    let (with_lines, without) = (run("--srcline"), run(""));
    assert_eq!(with_lines.0, without.0);
    without
}

#[test]
#[ignore = "needs dwz"]
fn a_supplementary_file_is_found_or_missed_aloud() {
    for version in ["", "-5"] {
        let scratch = Scratch::new();
        scratch.compile("prog", C_SOURCE, WITH_ID);
        scratch.run(&format!("cp prog twin && dwz {version} -m shared.dbg prog twin")).succeeds();
        record(&scratch, "hot");
        let (found, outcome) = has_stack(&scratch, "perf.data", "hot;inner");
        assert_eq!((found, &*outcome.stderr), (true, ""), "dwz {version}");

        scratch.run("perf-ingest --archive a.tar perf.data && mv shared.dbg moved").succeeds();
        let (found, outcome) = has_stack(&scratch, "perf.data", "hot;inner");
        assert!(!found);
        outcome.says("inlined functions are missing in").says("shared.dbg");
        for input in ["--files-from moved perf.data", "a.tar"] {
            assert!(has_stack(&scratch, input, "hot;inner").0, "dwz {version}: {input}");
        }
    }
}

#[test]
fn a_missing_split_unit_and_damaged_debug_data_are_named() {
    for (flags, change, said) in [
        ("-gsplit-dwarf", "rm *.dwo", "prog.dwo, which is missing"),
        ("", "objcopy --update-section .debug_info=prog.c prog", "damaged"),
    ] {
        let scratch = Scratch::new();
        scratch.compile("prog", C_SOURCE, &format!("{WITH_ID} {flags}"));
        record(&scratch, "hot");
        assert!(has_stack(&scratch, "perf.data", "hot;inner").0);
        scratch.run(change).succeeds();
        let (found, outcome) = has_stack(&scratch, "perf.data", "hot;inner");
        assert!(!found);
        outcome.says("inlined functions are missing in").says(said);
    }
}

/// Go 1.27 has three more words before the pointer to the inline trees than Go 1.26. The test moves
/// that pointer in the same way, so that any release of Go can run it.
#[test]
#[ignore = "needs go"]
fn a_stripped_go_program_has_its_inlined_functions_wherever_their_pointer_is() {
    const STACK: &str = "main.hot;main.inner";
    let scratch = Scratch::new();
    scratch.write("main.go", GO_SOURCE).run("go build -o prog main.go").succeeds();
    record(&scratch, "main.hot");
    let address = |pattern: &str| {
        let line = scratch.stdout(&format!("nm prog | grep ' {pattern}$'"));
        u64::from_str_radix(&line[..16], 16).unwrap().to_le_bytes()
    };
    let (header, trees) = (address("runtime.pclntab"), address("go[.:]func\\.\\*"));
    scratch.run("strip prog").succeeds();
    assert!(has_stack(&scratch, "perf.data", STACK).0);

    let mut bytes = scratch.read("prog");
    let words = bytes.as_chunks_mut::<8>().0;
    let is_in_module = |&at: &usize| words[at] == trees && words[at - 60..at].contains(&header);
    let pointer = (60..words.len()).find(is_in_module).unwrap();
    words[pointer] = [0; 8];
    scratch.write("prog", &bytes);
    let (found, outcome) = has_stack(&scratch, "perf.data", STACK);
    assert!(!found);
    outcome.says("its Go runtime's tables have an unknown layout");

    bytes.as_chunks_mut().0[pointer + 3] = trees;
    scratch.write("prog", &bytes);
    let (found, outcome) = has_stack(&scratch, "perf.data", STACK);
    assert_eq!((found, &*outcome.stderr), (true, ""));
}
