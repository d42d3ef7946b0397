//! The keys of data types, and all that shows them. The recordings are made up, so that each sample
//! is on a known instruction of a real program.

use hists_tests::recording::PID;
use hists_tests::recording::abi::{misc, sample};
use hists_tests::{Event, Mapping, Recording, Sample, Scratch, Tmux};
use serde_json::{Value, json};

use crate::compiled::{bare, link_address_of};
use crate::generated::columns;
use crate::programs::{BASE, ID, mapping_of, offset_of};

/// The first instruction of each function but `add` is its only access.
const PROGRAM: &str = "
struct order { long id; char kind; char note[54]; struct order *next; struct { int debit, credit; } sums; };
struct stats { long hits, misses; };
#define FUNCTION __attribute__((noinline, used))
FUNCTION long get_id(struct order *order) { return order->id; }
FUNCTION void set_next(struct order *order, struct order *next) { order->next = next; }
FUNCTION int get_credit(struct order *order) { return order->sums.credit; }
FUNCTION long get_hits(struct stats *stats) { return stats->hits; }
FUNCTION void set_misses(struct stats *stats, long misses) { stats->misses = misses; }
FUNCTION long add(long a, long b) { return a + b; }
int main(void) { return 0; }
";
const REPORT: &str = "perf-hists report --format csv";
/// The bits of an attribute's flags that ask for no skid at all.
const PRECISE: u64 = 2 << 15;
/// The bit of a sample's header that says that it has no skid.
const EXACT_IP: u16 = 1 << 14;

struct Program(Scratch);

impl Program {
    fn new() -> Self {
        Self::of(PROGRAM, "")
    }

    fn of(source: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.compile("prog", source, &bare(flags));
        Self(scratch)
    }

    fn start_of(&self, function: &str) -> u64 {
        BASE + offset_of(&self.0, "objdump", "prog", function)
    }

    /// The address of a function's second instruction, where a clock finds its access done.
    fn after_access(&self, function: &str) -> u64 {
        let script = format!("objdump -d --no-show-raw-insn prog | grep -A2 '<{function}>:'");
        let listing = self.0.stdout(&script);
        let address = |line: &str| u64::from_str_radix(line.split(':').next()?.trim(), 16).ok();
        let addresses = Vec::from_iter(listing.lines().filter_map(address));
        self.start_of(function) + addresses[1] - addresses[0]
    }

    fn record(&self, file: &str, events: &[Event], samples: impl IntoIterator<Item = Sample>) {
        let mut recording = Recording::new(events.iter().cloned());
        recording.arch(std::env::consts::ARCH).comm(PID, PID, "prog");
        recording.map(mapping_of(&self.0, "prog"));
        samples.into_iter().for_each(|sample| _ = recording.sample(sample));
        self.0.write(file, recording.file());
    }

    /// A clock's samples, all called from `main`: 5 of `id`, 3 of `next`, 1 of `hits` and 1 of no data.
    fn clocked(self) -> Scratch {
        let times = [("get_id", 5), ("set_next", 3), ("get_hits", 1), ("add", 1)];
        let samples = times.into_iter().flat_map(|(function, times)| {
            vec![Sample::in_stack(&[self.after_access(function), self.start_of("main") + 1]); times]
        });
        self.record("perf.data", &[Event::new("cpu-clock").with_call_chains()], samples);
        self.0
    }
}

#[test]
fn the_keys_have_perfs_text() {
    let scratch = Program::new().clocked();
    let keys = "type,typeoff,typecln,typefield,typeop";
    let text = scratch.stdout(&format!("{REPORT} --no-children -s {keys}"));
    assert_eq!(
        columns(&text, &format!("overhead,{keys}")),
        [
            "50|struct order|struct order +0 (id)|struct order: cache-line 0|order.id|load",
            "30|struct order|struct order +0x40 (next)|struct order: cache-line 1|order.next|store",
            "10|(unknown)|(unknown)|(unknown): cache-line 0|(unknown)|",
            "10|struct stats|struct stats +0 (hits)|struct stats: cache-line 0|stats.hits|load",
        ]
    );
}

#[test]
fn each_event_is_charged_by_its_own_skid() {
    let program = Program::new();
    let with_flags =
        |name, flags| Event { flags: Event::new(name).flags | flags, ..Event::new(name) };
    let events = [
        (with_flags("cpu-clock:ppp", PRECISE), 0, false),
        (Event::new("cycles"), 0, false),
        (with_flags("cache-misses:pp", PRECISE), 0, true),
        (Event::new("ibs_op//"), EXACT_IP, true),
        (Event::new("page-faults"), 0, true),
        (Event { kind: 5, ..Event::new("mem:0x1000") }, 0, !cfg!(target_arch = "x86_64")),
    ];
    let places = [(program.start_of("get_id"), 1), (program.after_access("get_id"), 2)];
    let samples = events.iter().enumerate().flat_map(|(event, &(_, flag, _))| {
        places.map(|(ip, period)| Sample {
            mode: misc::USER | flag,
            ..Sample::at(ip).event(event).period(period)
        })
    });
    program.record("perf.data", &events.clone().map(|(event, ..)| event), samples);
    let text = program.0.stdout(&format!("{REPORT} -s typefield --where typefield=order.id"));
    let expected = events
        .map(|(event, _, is_exact)| format!("{}|{}", event.name, if is_exact { 1 } else { 2 }));
    assert_eq!(columns(&text, "event,period"), expected);
}

#[test]
fn types_group_filter_and_have_children() {
    let scratch = Program::new().clocked();
    // The made-up return address follows no call, so only perf's stacks keep it.
    let text = scratch.stdout(&format!("{REPORT} -s sym,type --symbols main --like-perf"));
    assert_eq!(columns(&text, "children,type")[0], "80|struct order");
    let text =
        scratch.stdout(&format!("{REPORT} --no-children -s sym --where 'type=struct order'"));
    assert_eq!(columns(&text, "overhead,symbol"), ["50|get_id", "30|set_next"]);
    let text = scratch.stdout(&format!("{REPORT} --no-children -s typefield --group-by type"));
    assert_eq!(columns(&text, "group_overhead,overhead,typefield")[0], "80|62.5|order.id");
    let command = format!("{REPORT} -F overhead,typeoff");
    let pipeline = scratch.stdout(&format!("{command} --pipeline"));
    assert!(pipeline.contains("--types"), "{pipeline}");
    assert_eq!(scratch.stdout(&pipeline), scratch.stdout(&command));
    assert!(!scratch.stdout(&format!("{REPORT} --pipeline")).contains("--types"));
    scratch.run("perf-ingest perf.data | perf-collapse -s type").exits(2).says("--types");
    scratch.run("perf-ingest --types --omit addresses perf.data").exits(2).says("--omit");
}

#[test]
fn a_list_of_samples_gets_types_when_it_names_them() {
    let scratch = Program::new().clocked();
    for fields in ["time,typeoff", "+typeoff"] {
        let text = scratch.stdout(&format!("perf-hists script -F {fields}"));
        assert_eq!(text.matches("typeoff=struct order +0 (id)").count(), 5, "{text}");
    }
    assert!(!scratch.stdout("perf-hists script -F time,tid --pipeline").contains("--types"));
}

#[test]
fn virtual_bases_are_no_hole_and_no_part_of_a_base() {
    let source = r#"struct Shared { long id; }; struct Left : virtual Shared { long left; };
        struct Whole : Left { long own; };
        extern "C" long get_own(Whole *whole) { return whole->own; }
        int main() { Whole whole; }"#;
    let program = Program(Scratch::new());
    let flags = bare("-femit-class-debug-always");
    program.0.write("a.cpp", source).run(&format!("c++ -o prog a.cpp {flags}")).succeeds();
    let sample = Sample::at(program.after_access("get_own"));
    program.record("perf.data", &[Event::new("cpu-clock")], [sample]);
    let csv = program.0.stdout("perf-hists annotate --data-type --format csv");
    let mut rows = columns(&csv, "depth,kind,offset,size");
    rows.retain(|row| row.starts_with("1|"));
    assert_eq!(rows, ["1|base|0|16", "1|field|16|8", "1|base|24|8"], "{csv}");
}

#[test]
fn a_diff_follows_a_field_that_has_moved() {
    let old = Program::new().clocked();
    let new =
        Program::of(&PROGRAM.replace("long id; char kind;", "char kind; long id;"), "").clocked();
    let sides = format!("perf.data {}", new.path("perf.data").display());
    let text = old.stdout(&format!("perf-hists diff --format csv -s typefield {sides}"));
    assert_eq!(
        columns(&text, "typefield").iter().filter(|it| *it == "order.id").count(),
        1,
        "{text}"
    );
    let text =
        old.stdout(&format!("perf-hists annotate --diff --data-type=order --format csv {sides}"));
    let mut sampled = columns(&text, "field,samples,offset");
    sampled.retain(|it| it.starts_with("id|5"));
    sampled.sort();
    assert_eq!(sampled, ["id|5|0", "id|5|8"]);
}

#[test]
fn a_layout_has_costs_holes_borders_and_advice() {
    let scratch = Program::new().clocked();
    let text = scratch.stdout("perf-hists annotate --data-type=order");
    insta::assert_snapshot!(text.replace("long int", "long"));
    let csv = scratch.stdout("perf-hists annotate --data-type --format csv");
    let rows = columns(&csv, "type,field,kind,offset,size,cache_line,percent,loads,stores");
    for row in [
        "struct order|next|field|64|8|1|37.50|0|3",
        "struct order||hole|63|1|0|0.00|0|0",
        "struct order|sums.credit|field|76|4|1|0.00|0|0",
        "struct stats|hits|field|0|8|0|100.00|1|0",
    ] {
        assert!(rows.iter().any(|it| it == row), "{row}\n{csv}");
    }
    let json = |options| -> Value {
        let text = scratch
            .stdout(&format!("perf-hists annotate --data-type=order --format json {options}"));
        serde_json::from_str(&text).unwrap()
    };
    let scattered =
        json!({"fields": ["id", "next"], "bytes": 16, "cache_lines": 2, "needed_cache_lines": 1});
    assert_eq!(json("")["scattered"], scattered);
    let of_function = json("get_id");
    assert_eq!(
        (&of_function["events"][0]["samples"], &of_function["scattered"]),
        (&json!(5), &Value::Null)
    );
    scratch
        .run("perf-hists annotate --data-type=ledger")
        .exits(1)
        .says("the hottest are `struct order`");
}

#[test]
fn types_outlive_the_binary_in_streams_and_archives() {
    let scratch = Program::new().clocked();
    let questions =
        ["report --format csv -s typeoff", "annotate --data-type", "annotate --type-stat"];
    let answers =
        |input| questions.map(|it| scratch.stdout(&format!("perf-hists {it} -i {input}")));
    let expected = answers("perf.data");
    scratch.run("perf-ingest --shrink shrunk.data perf.data").succeeds();
    assert_eq!(answers("shrunk.data"), expected);
    let save = "perf-ingest --types perf.data | perf-collapse > saved
        perf-ingest --types --json perf.data | perf-collapse -s type --json > saved.jsonl
        perf-ingest perf.data | perf-collapse > plain
        perf-ingest --archive case.tar perf.data && rm prog";
    scratch.run(save).succeeds();
    for input in ["saved", "saved.jsonl", "case.tar"] {
        assert_eq!(answers(input), expected, "{input}");
    }
    let text = scratch.stdout("perf-sort < saved.jsonl | perf-render --format csv");
    assert_eq!(columns(&text, "type")[0], "struct order");
    scratch.run("perf-hists annotate --data-type -i plain").exits(2).says("--types");
}

#[test]
fn the_causes_are_counted_and_missing_debug_data_is_told() {
    let stat = "perf-hists annotate --type-stat --format csv";
    let text = Program::new().clocked().stdout(stat);
    assert_eq!(
        columns(&text, "cause,samples,percent"),
        ["the type is known|9|90.00", "the instruction touches no memory|1|10.00"]
    );
    let scratch = Program::of(PROGRAM, "-g0").clocked();
    let text = scratch.run(stat).succeeds().says("most in prog; build it with -g").stdout;
    assert!(columns(&text, "cause")[0].contains("no debug data"), "{text}");
    scratch.run("perf-hists annotate --data-type").exits(1).says("--type-stat");
}

#[test]
fn code_has_the_field_beside_each_instruction() {
    let scratch = Program::new().clocked();
    let text = scratch.stdout("perf-hists annotate --code-with-type set_next");
    assert_eq!(text.matches("# data-type: struct order +0x40 (next)").count(), 1, "{text}");
    assert!(!scratch.stdout("perf-hists annotate set_next").contains("data-type"));
    let text = scratch.stdout("perf-hists annotate --code-with-type --format csv get_id");
    assert_eq!(columns(&text, "data_type")[..2], ["struct order +0 (id)", ""]);
}

#[test]
fn false_sharing_on_the_heap_names_its_fields() {
    const HITM: u64 = 0x2 | 0x42 << 5 | 0x10 << 19;
    const STORE: u64 = 0x4 | 0x0a << 5;
    let program = Program::new();
    let event = Event::new("mem").with(sample::ADDR | sample::DATA_SRC | sample::WEIGHT);
    let accesses = [("get_hits", 1, 0x7000, HITM), ("set_misses", 2, 0x7008, STORE)];
    let samples = accesses.map(|(function, thread, address, data_source)| {
        let sample = Sample::at(program.start_of(function)).thread(PID, PID + thread);
        Sample { address, data_source, weight: 9, ..sample }
    });
    program.record("perf.data", &[Event { flags: event.flags | PRECISE, ..event }], samples);
    let text = program.0.stdout("perf-hists c2c --format csv");
    assert_eq!(
        columns(&text, "sharing,between,field"),
        [
            "false sharing|stats.hits against stats.misses|stats.hits",
            "false sharing|stats.hits against stats.misses|stats.misses"
        ]
    );
    let mut fields = columns(&program.0.stdout(&format!("{REPORT} --mem-mode")), "typefield");
    fields.sort();
    assert_eq!(fields, ["stats.hits", "stats.misses"]);
    let text = program.0.stdout("perf-hists mem report -T --format csv");
    assert_eq!(columns(&text, "type"), ["struct stats"; 2]);
}

#[test]
#[ignore = "needs a gcc that writes BTF"]
fn a_kernel_without_dwarf_has_types_from_its_own_btf() {
    const KERNEL: u64 = 0xffff_ffff_8100_0000;
    let source = format!("{PROGRAM} void _text(void) {{}}");
    let program = Program::of(&source, "-g0 -gbtf -no-pie");
    let scratch = &program.0;
    scratch.run("strip --strip-debug prog && objcopy -R .BTF prog without-btf").succeeds();
    let moved = |symbol| KERNEL + link_address_of(scratch, "prog", symbol);
    let mut recording = Recording::new([Event::new("page-faults")]);
    recording.arch(std::env::consts::ARCH).build_id("[kernel.kallsyms]", &ID);
    recording.map(Mapping::kernel(KERNEL, 1 << 24).offset(moved("_text")));
    recording.sample(Sample { mode: misc::KERNEL, ..Sample::at(moved("get_credit")) });
    scratch.write("perf.data", recording.file());
    let field =
        |vmlinux| columns(&scratch.stdout(&format!("{REPORT} -s typeoff -k {vmlinux}")), "typeoff");
    assert_eq!(field("prog"), ["struct order +0x4c (sums.credit)"]);
    assert_eq!(
        field("without-btf"),
        ["(unknown)"],
        "the running kernel's BTF is of another kernel"
    );
    let text = scratch.stdout("perf-hists annotate --code-with-type -k prog get_credit");
    assert!(text.contains("(sums.credit)"), "{text}");
}

#[test]
#[ignore = "needs tmux"]
fn the_browser_leads_to_layouts_and_to_code_with_types() {
    let scratch = Program::new().clocked();
    let tmux = Tmux::start(&scratch);
    tmux.run("perf-hists report --no-children -s typeoff,sym");
    tmux.wait_for_selection("(id)");
    tmux.press("y");
    tmux.wait_for_all(&["80 bytes in 2 cache lines", "hot field 1 of 2", "(hole)"]);
    tmux.press("Tab");
    tmux.wait_for_selection("next");
    tmux.press("q");
    tmux.wait_for_selection("(id)");
    tmux.press("a");
    tmux.wait_for("# data-type: struct order +0 (id)");
    tmux.press("T");
    tmux.wait_for_no("data-type");
    tmux.press("q");
    tmux.wait_for_selection("(id)");
    tmux.press("q");
    tmux.wait_for_exit(0);
}
