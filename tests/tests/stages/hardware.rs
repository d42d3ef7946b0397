//! Branch stacks, IPC, and the columns of memory accesses.

use hists_tests::recording::abi::{branch, sample};
use hists_tests::recording::{Fields, PID};
use hists_tests::{Branch, Event, Mapping, Recording, Sample, Scratch};

use crate::generated::*;

const L1_HIT: u64 = 0x6810_0142;
const RAM_HIT: u64 = 0x1a_6810_0042;

/// Twice through the loop of `hot`, into `leaf`, and out of both.
pub fn with_branches(filter: u64) -> Scratch {
    let (scratch, mut recording) = program([Event::new("cycles").with_branches(filter)]);
    let mut branches = vec![
        Branch::new(LEAF, HOT, 50),
        Branch::new(HOT + 7, HOT + 2, 2),
        Branch { mispredicted: Some(true), ..Branch::new(HOT + 7, HOT + 2, 5) },
        Branch::new(HOT + 9, LEAF, 8),
        Branch::new(LEAF + 1, HOT + 14, 1),
        Branch::new(HOT + 14, LEAF, 0),
    ];
    branches.reverse();
    // The stack of a sample in `leaf` tells of `hot` too.
    scratch.record(
        recording.sample(Sample { branches, ..Sample::at(LEAF) }).sample(Sample::at(HOT + 4)),
    );
    scratch
}

#[track_caller]
fn report(scratch: &Scratch, collapse: &str, render: &str, names: &str) -> Vec<String> {
    let stages =
        format!("perf-collapse {collapse} | perf-sort | perf-render --format csv {render}");
    columns(&scratch.stdout(&format!("perf-ingest --symfs=/ perf.data | {stages}")), names)
}

#[test]
fn ipc_is_instructions_over_cycles_of_the_covering_runs() {
    let scratch = with_branches(branch::ANY);
    for mode in ["", "--no-branch-stack"] {
        let stages = format!("perf-collapse {mode} | perf-sort | perf-annotate --format csv hot");
        let text = scratch.stdout(&format!("perf-ingest perf.data | {stages}"));
        // The runs have 4 instructions in 2 cycles, 3 in 5, and 4 in 8.
        let expected = ["0||2.00", "0||0.73", "1||0.73", "0|3.50|0.73", "0|8.00|0.50", "0||"];
        assert_eq!(columns(&text, "samples,cycles,ipc"), expected, "{mode}");
    }
    let text = scratch.stdout(&format!("{SORTED} | perf-annotate hot"));
    assert!(text.contains("Average IPC 0.73, coverage 83.3%"), "{text}");
}

#[test]
fn a_saved_stream_shows_ipc_without_the_code() {
    let scratch = with_branches(branch::ANY);
    let save = "perf-ingest perf.data | perf-collapse --no-branch-stack -s sym | perf-sort > saved";
    let text = scratch.stdout(&format!("{save}; rm jit-*; perf-render -F +ipc saved"));
    let line = text.lines().find(|line| line.contains("hot")).unwrap();
    assert!(line.contains("0.73") && line.contains("83.3"), "{text}");
}

#[test]
fn filtered_branches_make_no_block_runs() {
    let text = with_branches(branch::ANY_CALL)
        .stdout(&format!("{SORTED} | perf-annotate --format csv hot"));
    assert_eq!(columns(&text, "ipc"), [""; 6]);
}

#[test]
fn branch_mode_counts_each_branch_once() {
    let keys = "symbol_from,symbol_to,mispredict";
    let mut lines =
        report(&with_branches(branch::ANY), &format!("-s {keys}"), "", &format!("{keys},samples"));
    lines.sort();
    let expected = ["hot|hot|false|1", "hot|hot|true|1", "hot|leaf|false|2", "leaf|hot|false|2"];
    assert_eq!(lines, expected);
}

fn loads() -> Scratch {
    let fields = sample::ADDR | sample::WEIGHT_STRUCT | sample::DATA_SRC;
    let (scratch, mut recording) = program([Event::new("mem-loads").with(fields)]);
    let data = recording.function(PID, "lib.so`table");
    recording.map(Mapping { data: true, ..Mapping::new(PID, 0x7000, 0x1000, "[heap]") });
    for (ip, address, data_source, weight) in [
        (HOT + 2, data + 8, L1_HIT, 5 | 7 << 32 | 9 << 48),
        (HOT + 2, data + 8, L1_HIT, 5 | 7 << 32 | 9 << 48),
        (HOT + 4, 0x7048, RAM_HIT, 89),
        (HOT + 4, 0x3001, 0, 0),
    ] {
        recording.sample(Sample { address, data_source, weight, ..Sample::at(ip).period(1000) });
    }
    scratch.record(&recording);
    // The jitdump's path is absolute, and the library's is under the folder.
    scratch.run("mkdir -p ./$PWD && cp jit-* ./$PWD").succeeds();
    scratch
}

#[test]
fn memory_mode_weighs_accesses_by_their_latency() {
    let scratch = loads();
    let sorted = |keys: &str| {
        format!("perf-ingest --symfs=. perf.data | perf-collapse --mem-mode -s {keys} | perf-sort")
    };
    let table = |keys: &str| {
        let text = scratch.stdout(&format!("{} | perf-render --format csv", sorted(keys)));
        columns(&text, &format!("period,{keys}"))
    };
    assert_eq!(
        table("mem,tlb,snoop,locked,blocked"),
        [
            "89|RAM hit|L1 or L2 hit|None|No|N/A",
            "10|L1 hit|L1 or L2 hit|None|No|N/A",
            "1|N/A|N/A|N/A|No|N/A"
        ]
    );
    assert_eq!(
        table("symbol_daddr,dso_daddr,dcacheline"),
        [
            "89|[.] 0x0000000000007048|[heap]|[.] 0x0000000000007040",
            "10|[.] table+0x8|lib.so|[.] table+0x0",
            "1|[.] 0x0000000000003001|[unknown]|[X] 0x0000000000003000",
        ]
    );
    assert_eq!(
        table("local_weight,weight,local_ins_lat,ins_lat,local_p_stage_cyc")[1],
        "10|5|10|7|14|9"
    );
    let listing = scratch.stdout(&format!("{} | perf-annotate --format csv hot", sorted("sym")));
    assert_eq!(columns(&listing, "samples,percent")[1..3], ["2|10.00", "2|90.00"]);
}

#[test]
fn each_of_perf_s_other_keys_has_its_like_or_says_that_it_is_lacking() {
    let scratch = loads();
    let report = |keys: &str| format!("perf-hists report --symfs=. --format csv -s {keys}");
    let text = scratch.stdout(&report("retire_lat,local_retire_lat,symbol_iaddr"));
    assert_eq!(columns(&text, "p_stage_cyc,local_p_stage_cyc,symoff")[1], "18|9|hot+0x2");
    for key in ["cgroup_id", "ipc_lbr", "overhead_guest_us"] {
        scratch.run(&report(key)).exits(2).says(&format!("perf's key `{key}` is not supported"));
    }
}

#[test]
fn weights_are_fields_too() {
    let stages = "perf-collapse -s sym | perf-sort | perf-render -F +weight1,weight2,weight3";
    let text = loads().stdout(&format!("perf-ingest --symfs=. perf.data | {stages}"));
    let line = text.lines().find(|line| line.contains("hot")).unwrap();
    let means = line.split_whitespace().filter(|cell| cell.parse::<f64>().is_ok());
    assert_eq!(means.collect::<Vec<_>>(), ["24.8", "3.5", "4.5"], "{text}");
}

#[test]
fn transactions_and_control_groups_are_keys() {
    let mut recording =
        Recording::new([Event::new("tx-abort").with(sample::TRANSACTION | sample::CGROUP)]);
    recording.cgroup(7, "/system.slice/db");
    for (transaction, cgroup, period) in [(0x5_0000_0006, 7, 3), (0x2a, 8, 2), (0, 0, 1)] {
        recording.sample(Sample { transaction, cgroup, ..Sample::at(HOT).period(period) });
    }
    assert_eq!(
        report(
            Scratch::new().record(&recording),
            "-s transaction,cgroup",
            "",
            "transaction,cgroup"
        ),
        ["TX SYNC :5|/system.slice/db", "TX ASYNC CON|unknown", "|N/A"]
    );
}

#[test]
fn empty_memory_fields_add_no_columns_until_a_sample_fills_them() {
    let mut recording =
        Recording::new([Event::new("cycles").with(sample::ADDR | sample::DATA_SRC)]);
    for _ in 0..20_000 {
        recording.sample(Sample { data_source: 0x1e_0508_0021, ..Sample::at(HOT) });
    }
    let scratch = Scratch::new();
    scratch
        .record(&recording)
        .run("perf-ingest perf.data | perf-collapse -s mem")
        .exits(2)
        .says("perf mem record");
    scratch.record(recording.sample(Sample { data_source: L1_HIT, ..Sample::at(HOT) }));
    assert_eq!(report(&scratch, "-s mem", "", "mem,samples"), ["|20000", "L1 hit|1"]);
}

#[test]
fn the_ends_of_branches_have_addresses_and_lines() {
    let keys = "addr_from,addr_to,srcline_from,srcline_to";
    let stages = format!("perf-collapse -s {keys} | perf-sort | perf-render --format csv");
    let text =
        with_branches(branch::ANY).stdout(&format!("perf-ingest --srcline perf.data | {stages}"));
    let lines = columns(&text, &format!("samples,{keys}"));
    assert_eq!(lines[0], "2|[.] hot+0x7|[.] hot+0x2|app.js:2|app.js:2");
    assert!(lines.contains(&"1|[.] hot+0x9|[.] leaf|app.js:3|??:0".into()), "{lines:?}");
}

#[test]
fn blocks_rank_by_their_cycles() {
    let stages = "perf-collapse --total-cycles | perf-sort | perf-render --format csv";
    let run = format!("perf-ingest --srcline perf.data | {stages}");
    assert_eq!(
        columns(&with_branches(branch::ANY).stdout(&run), "period,avg_cycles,block,block_lines"),
        [
            "8|8.0|hot+0x2 -> 0x9|[app.js:2 -> app.js:3]",
            "5|5.0|hot+0x2 -> 0x7|[app.js:2 -> app.js:2]",
            "2|2.0|hot+0x0 -> 0x7|[app.js:1 -> app.js:2]",
            "1|1.0|leaf+0x0 -> 0x1|",
        ]
    );
    with_branches(branch::ANY_CALL).run(&run).says("100.0% of the cycles are in no block");
}

#[test]
fn a_diff_compares_the_mean_cycles_of_blocks() {
    let scratch = with_branches(branch::ANY);
    let slower = r#"sed 's/"cycles":8\b/"cycles":11/'"#;
    scratch.stdout(&format!("perf-ingest --json perf.data | tee old | {slower} > new"));
    let text = scratch.stdout("perf-hists diff -c cycles --format csv old new");
    assert_eq!(columns(&text, "block,cycles")[..2], ["hot+0x2 -> 0x9|3", "hot+0x2 -> 0x7|0"]);
}

#[test]
fn a_branch_history_is_a_stack_with_one_turn_of_each_loop() {
    let stages = "perf-collapse --branch-history | perf-sort | perf-render --format folded";
    let text = with_branches(branch::ANY).stdout(&format!("perf-ingest perf.data | {stages}"));
    assert_eq!(text, "hot 1\nleaf;hot;hot;hot;hot;leaf;leaf;hot;hot;leaf;leaf 1\n");
}

#[test]
fn views_of_branches_have_their_layout_in_a_plain_pipeline() {
    let scratch = with_branches(branch::ANY);
    for (view, sign) in [("--total-cycles", "Period"), ("--branch-history", "--hot app.js:2")] {
        let stages = format!("perf-collapse {view} | perf-sort | perf-render");
        let table = scratch.stdout(&format!("perf-ingest --srcline perf.data | {stages}"));
        assert!(table.contains(sign), "{table}");
        assert_eq!(table, scratch.stdout(&format!("perf-hists report {view}")));
    }
}

#[test]
fn sockets_addresses_and_sizes_are_keys() {
    let sizes = sample::ADDR | sample::PHYS_ADDR | sample::DATA_PAGE_SIZE | sample::CODE_PAGE_SIZE;
    let mut recording = Recording::new([Event::new("page-faults").with(sizes)]);
    let siblings = Fields::new().u32(1).sized_text("0-7");
    let cores = (0..8).fold(siblings.clone().and(siblings), |all, cpu| all.u32(cpu).u32(cpu / 4));
    recording.feature(13, cores).map(Mapping::new(PID, 0x40_0000, 0x3000, "/bin/app"));
    recording.sample(Sample { physical_address: 0x1234, ..Sample::at(0x40_0010).cpu(5) });
    let (scratch, keys) =
        (Scratch::new(), "socket,addr,dso_size,phys_daddr,data_page_size,code_page_size");
    let stages = format!("perf-collapse -s {keys} | perf-sort | perf-render --format csv");
    let text = scratch
        .record(&recording)
        .stdout(&format!("perf-ingest --columns {keys} perf.data | {stages}"));
    assert_eq!(columns(&text, keys), ["001|0x400010|12288|[.] 0x0000000000001234|4K|4K"]);
    scratch
        .run(&format!("perf-ingest perf.data | {stages}"))
        .says("name it in perf-ingest --columns");

    recording.sample(Sample::at(0x40_0010).cpu(2));
    scratch.record(&recording);
    for (socket, cpu) in [(0, "2"), (1, "5")] {
        let report = format!("perf-hists report --socket-filter {socket} -s cpu --format csv");
        assert_eq!(columns(&scratch.stdout(&report), "cpu"), [cpu]);
    }
}

#[test]
fn the_branches_of_one_sample_are_no_more_certain_than_that_sample() {
    let verdict = |old: usize, new: usize| {
        let scratch = Scratch::new();
        for (side, samples) in [("old", old), ("new", new)] {
            let mut recording = Recording::new([Event::new("cycles").with_branches(branch::ANY)]);
            for _ in 0..samples {
                let branches = (0..32).map(|_| Branch::new(HOT + 7, HOT + 2, 1)).collect();
                recording.sample(Sample { branches, ..Sample::at(HOT) });
            }
            scratch.write(side, recording.file());
        }
        let sides = "<(perf-ingest old) <(perf-ingest new)";
        let stages = format!("perf-collapse --diff -b {sides} | perf-sort -c change");
        columns(&scratch.stdout(&format!("{stages} | perf-render --format csv")), "samples,noise")
    };
    assert_eq!(verdict(20, 29), ["928|true"]);
    assert_eq!(verdict(600, 870), ["27840|false"]);
}
