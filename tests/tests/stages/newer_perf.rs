//! Smaller options and keys of perf 7.

use hists_tests::recording::abi::sample;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::profiles::{lines, table, with_rows};

#[test]
fn numbers_leave_the_names_of_threads() {
    let scratch = with_rows(&["io-1 f 1", "io-23 f 2", "a1b2 f 1"]);
    assert_eq!(table(&scratch, "in -s comm_nodigit", "", ""), ["75.00% io-<N>", "25.00% a<N>b<N>"]);
}

#[test]
fn a_flat_symfs_has_files_by_their_names_alone() {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main", 1)]));
    let report = "perf-hists report -q -g none --no-children -s sym --symfs";
    for symfs in ["bin,flat", ".,hierarchy"] {
        assert_eq!(lines(&scratch, &format!("{report} {symfs}")), ["100.00% [.] main"]);
    }
}

#[test]
fn an_entrys_accesses_are_broken_down_by_their_source() {
    const LOAD_HIT: u64 = 0x42;
    let event = Event::new("loads").with(sample::ADDR | sample::WEIGHT | sample::DATA_SRC);
    let mut recording = Recording::new([event]);
    for (function, level, weight) in [("f", 1, 10), ("f", 13, 60), ("g", 2, 30)] {
        let data_source = LOAD_HIT | level << 33;
        recording.named(function, |sample| Sample { data_source, weight, ..sample });
    }
    let scratch = Scratch::new();
    let report = "perf-hists mem report --symfs=. -q -F overhead,cache,sym";
    let expected = ["70.00% 10.00% 0.00% 60.00% [.] f", "30.00% 0.00% 30.00% 0.00% [.] g"];
    assert_eq!(lines(scratch.record(&recording), report), expected);
}

/// A folder as `perf record --kcore` makes it. A compiled program stands in for the kernel's memory.
#[test]
fn kernel_code_comes_from_the_recordings_kcore() {
    let scratch = Scratch::new();
    let source = "void hot(void) { __asm__(\"nop\"); } void _start(void) { hot(); }";
    scratch.compile("kernel", source, "-O0 -nostdlib -static");
    let symbols = scratch.stdout("nm -n kernel | grep -i ' t '");
    let address = u64::from_str_radix(symbols.split(' ').next().unwrap(), 16).unwrap();
    let mut recording = Recording::default();
    recording.map(Mapping::kernel(address, 0x1000));
    recording.sample(Sample { mode: 1, ..Sample::at(address) });
    scratch.write("perf.data/data", recording.file());
    scratch.write("perf.data/kcore_dir/kallsyms", symbols);
    scratch.run("strip kernel -o perf.data/kcore_dir/kcore").succeeds();
    let nop = if cfg!(target_arch = "x86_64") { " 90 " } else { " 1f 20 03 d5 " };
    for command in [
        "perf-hists annotate --asm-raw hot",
        "perf-ingest perf.data | perf-collapse | perf-annotate --asm-raw hot",
    ] {
        let listing = lines(&scratch, command);
        assert!(listing.iter().any(|line| line.ends_with(&format!("{nop}nop"))), "{listing:#?}");
    }
}

#[test]
fn perfs_other_commands_say_what_does_their_job() {
    for (command, advice) in [
        ("stat -r 5 true", "diff --record"),
        ("sched timehist", "--wall"),
        ("lock contention", "--wall"),
        ("trace -s", "--spans"),
        ("mem record true", "perf mem record"),
    ] {
        Scratch::new().run(&format!("perf-hists {command}")).exits(2).says(advice);
    }
}
