//! Code that is not what its mapping or its symbol says: moved, folded, or without symbols.

use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::ingested::fields_of;
use crate::programs::*;

const LIBRARY: u64 = 0x4000_0000;

fn anonymous_page(address: u64) -> Mapping {
    Mapping::new(PID, address & !0xfff, 0x1000, "//anon")
}

/// The name of a sample in `hot` of a library, after anonymous memory has covered that.
fn name_in_covered_library(link_flags: &str, execs: bool) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.compile("libhot.so", "int hot(void) { return 7; }", "-shared -fPIC");
    scratch.compile("prog", "int main(void) {}", link_flags);
    let hot = LIBRARY + offset_of(&scratch, "objdump", "libhot.so", "hot");
    let mut recording = Recording::default();
    recording.map(mapping_of(&scratch, "prog"));
    recording.map(Mapping { start: LIBRARY, ..mapping_of(&scratch, "libhot.so") });
    if execs {
        recording.exec(PID, "prog").map(mapping_of(&scratch, "prog"));
    }
    recording.map(anonymous_page(hot)).sample(Sample::at(hot));
    scratch.write(&format!("tmp/perf-{PID}.map"), format!("{hot:x} 10 jitted\n"));
    scratch.run("mkdir -p .$PWD && cp prog libhot.so .$PWD").succeeds();
    ingested(scratch.write("perf.data", recording.file()), "--symfs=. perf.data").0
}

#[test]
fn a_librarys_address_is_a_jits_unless_it_cannot_have_been_unloaded() {
    let linked = "-L. -Wl,--no-as-needed -lhot";
    assert_eq!(name_in_covered_library(linked, false), ["hot"]);
    assert_eq!(name_in_covered_library("", false), ["jitted"]);
    assert_eq!(name_in_covered_library(linked, true), ["jitted"]);
}

#[test]
fn a_program_keeps_its_names_on_anonymous_pages() {
    let (scratch, hot) = compiled("-O1");
    let mut recording = Recording::default();
    // Once to be written, and once more when it is protected.
    recording
        .map(mapping_of(&scratch, "prog"))
        .map(anonymous_page(BASE + hot))
        .map(anonymous_page(BASE + hot));
    recording.map(anonymous_page(BASE + 0x10_0000));
    recording.sample(Sample::at(BASE + hot)).sample(Sample::at(BASE + 0x10_0000));
    let (_, outcome) = ingested(scratch.write("perf.data", recording.file()), "perf.data");
    assert_eq!(fields_of(&outcome.stdout, "dso,symbol"), ["prog hot", "[JIT] ?"]);
}

#[test]
fn code_that_was_moved_before_the_recording_is_known_by_its_neighbours() {
    let scratch = Scratch::new();
    let source =
        ["main", "hot", "last"].map(|it| format!("__attribute__((aligned(4096))) int {it}() {{}}"));
    scratch.compile("prog", &source.concat(), "-fno-toplevel-reorder");
    let hot = offset_of(&scratch, "objdump", "prog", "hot");
    let page = |offset| Mapping {
        start: BASE + offset,
        size: 0x1000,
        offset,
        ..mapping_of(&scratch, "prog")
    };
    for mappings in [
        [page(hot - 0x1000), anonymous_page(BASE + hot)],
        [anonymous_page(BASE + hot), page(hot + 0x1000)],
    ] {
        let mut recording = Recording::default();
        for mapping in mappings {
            recording.at(0).map(mapping);
        }
        scratch.write("perf.data", recording.sample(Sample::at(BASE + hot)).file());
        assert_eq!(ingested(&scratch, "perf.data").0, ["hot"]);
    }
}

#[test]
#[ignore = "needs lld"]
fn a_folded_function_is_said_to_stand_for_several() {
    let scratch = Scratch::new();
    let source = "int never(int n) { return n * 3; } int hot(int n) { return n * 3; }
        int main(int n, char **words) { return never(n) + hot(n); }";
    scratch.compile("prog", source, "-ffunction-sections -fuse-ld=lld -Wl,--icf=all");
    let address =
        |name| scratch.stdout(&format!("nm prog | awk '$3 == \"{name}\" {{ printf $1 }}'"));
    let [hot, main] = ["hot", "main"].map(|name| u64::from_str_radix(&address(name), 16).unwrap());
    let offset =
        offset_of(&scratch, "objdump", "prog", "main").wrapping_add(hot).wrapping_sub(main);
    scratch.write("perf.data", sampled_in(mapping_of(&scratch, "prog"), offset).file());
    let outcome = ingested(&scratch, "--strict perf.data").1.says("100.0% of the samples are in");
    outcome.says("stands for 2 functions whose equal code was folded into one: hot, never;");
}

#[test]
#[ignore = "needs go"]
fn a_stripped_go_program_has_the_names_and_lines_that_its_dwarf_had() {
    let source = "package main\nvar sink int\nfunc inner(n int) { sink += n * n }\n\
        func middle(n int) {\n inner(n)\n inner(sink)\n}\n//go:noinline\n\
        func hot() {\n for i := 0; i < 99; i++ {\n middle(i)\n }\n}\nfunc main() { hot() }\n";
    for mode in ["exe", "pie", "pie -ldflags=-linkmode=external"] {
        let scratch = Scratch::new();
        let build = format!("GOCACHE=$PWD/cache go build -buildmode={mode} -o prog a.go");
        scratch.write("a.go", source).run(&build).succeeds();
        let hot = offset_of(&scratch, "objdump", "prog", "main.hot");
        let mut recording = Recording::new([Event::new("cpu-clock")]);
        recording.map(Mapping::new(PID, BASE, 1 << 24, "/prog"));
        for offset in 0..40 {
            recording.sample(Sample::at(BASE + hot + offset));
        }
        scratch.write("perf.data", recording.file());
        let rows = || {
            let (_, outcome) = ingested(&scratch, "--symfs=. --inline --srcline perf.data");
            fields_of(&outcome.stdout, "stack,srcline")
        };
        let with_dwarf = rows();
        assert!(
            with_dwarf.contains(&"main.hot;main.middle;main.inner a.go:3".into()),
            "{with_dwarf:?}"
        );
        scratch.run("strip prog").succeeds();
        assert_eq!(rows(), with_dwarf, "{mode}");
    }
}

#[test]
#[ignore = "needs perf"]
fn generated_code_keeps_its_names_after_perf_inject() {
    let source = r#"#include <fcntl.h>
        #include <stdint.h>
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <time.h>
        #include <unistd.h>
        __attribute__((noipa)) void spin(void) { for (volatile int i = 0; i < 100000000; i++); }
        int main(void) {
            char name[64];
            sprintf(name, "jit-%d.dump", getpid());
            int dump = open(name, O_CREAT | O_RDWR, 0600);
            mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
            void (*code)(void) = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), spin, 128);
            __builtin___clear_cache((char *)code, (char *)code + 128);
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            uint64_t time = now.tv_sec * 1000000000ull + now.tv_nsec, pid = getpid(), at = (uint64_t)code;
            uint64_t words[] = {0x14a695444, 40 | 62ull << 32, pid << 32, time, 0,
                                (56 + 8 + 128ull) << 32, time, pid | pid << 32, at, at, 128, 1};
            if (write(dump, words, sizeof words) + write(dump, "jitted1", 8) + write(dump, code, 128)) code();
        }"#;
    let scratch = Scratch::new();
    scratch.compile("prog", source, "-O1 -fno-stack-protector");
    let script =
        "perf record -e cpu-clock -k mono -o raw ./prog && perf inject --jit -i raw -o perf.data";
    scratch.run(script).succeeds();
    let (names, _) = ingested(&scratch, "perf.data");
    assert!(2 * names.iter().filter(|name| *name == "jitted1").count() > names.len(), "{names:?}");
}

#[test]
fn more_binaries_than_stay_open_all_keep_their_names() {
    let mut recording = Recording::default();
    for _ in 0..2 {
        for number in 0..5000 {
            recording.named(&format!("lib{number}`f{number}"), |sample| sample);
        }
    }
    let names = crate::ingested::samples(&recording, "symbol");
    assert!(names.into_iter().eq((0..10_000).map(|number| format!("f{}", number % 5000))));
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu"]
fn on_aarch64_the_link_register_has_the_caller_of_a_leaf() {
    use hists_tests::recording::abi::sample::REGS_USER;

    let scratch = Scratch::new();
    let source = "volatile long s;\n#define N __attribute__((noipa))
        N void leaf(void) { s++; } N void work(void) { leaf(); s++; } N int main(void) { work(); s++; }";
    let build = "aarch64-linux-gnu-gcc -O1 -fasynchronous-unwind-tables -nostdlib -static -Wl,-e,main -o prog prog.c";
    scratch.write("prog.c", source).run(build).succeeds();
    let [leaf, work, main] = ["leaf", "work", "main"]
        .map(|it| BASE + offset_of(&scratch, "aarch64-linux-gnu-objdump", "prog", it));
    // Each function starts with `stp`, `mov x29, sp` and its call.
    let (in_work, in_main, in_start, signature) = (work + 12, main + 12, main + 16, 0x2a << 48);
    let event = Event::new("cycles").with_call_chains().with(REGS_USER);
    let mut recording = Recording::new([Event { user_registers: 1 << 30, ..event }]);
    recording.arch("aarch64").map(mapping_of(&scratch, "prog"));
    for (chain, link) in [
        ([leaf, in_main], in_work),
        ([leaf + 4, in_main], in_work | signature),
        ([work + 4, in_start], in_main),
        // The register is stale once a function has made its frame, and a call.
        ([work + 16, in_main], in_work),
    ] {
        recording.sample(Sample { registers: vec![link], ..Sample::in_stack(&chain) });
    }
    let (_, outcome) = ingested(scratch.write("perf.data", recording.file()), "perf.data");
    assert_eq!(
        fields_of(&outcome.stdout, "stack"),
        ["main;work;leaf", "main;work;leaf", "main;main;work", "main;work"]
    );
}
