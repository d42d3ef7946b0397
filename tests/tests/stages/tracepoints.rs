//! The fields of tracepoints as keys, filters and costs.

use hists_tests::recording::abi::sample;
use hists_tests::recording::{ByteOrder, Fields, PID};
use hists_tests::{Event, Recording, Sample, Scratch};
use serde_json::{Value, json};

use crate::generated::columns;

fn switch() -> Event {
    let fields = [
        ("char comm[8]", 8, false),
        ("long state", 8, true),
        ("unsigned long site", 8, false),
        ("s16 prio[2]", 4, true),
        ("__data_loc char[] why", 4, false),
    ];
    let line = r#""comm=%s state=%s site=%pS prio=%d (%s)", REC->comm,
        __print_flags(REC->state, "|", { 1, "S" }, { 2, "D" }), (void *)REC->site, REC->prio[1],
        __get_str(why)"#;
    Event::tracepoint("sched:switch", &fields, line)
}

fn call(name: &str) -> Event {
    let fields = [("int fd", 8, false), ("size_t count", 8, false)];
    let line =
        r#""fd: 0x%08lx, count: 0x%08lx", (unsigned long)REC->fd, (unsigned long)REC->count"#;
    Event::tracepoint(&format!("syscalls:{name}"), &fields, line)
}

/// Three switches, and writes of 4096, 10 and 10 bytes beside a read of 7.
fn recording(byte_order: ByteOrder) -> Recording {
    let events = [switch(), call("sys_enter_write"), call("sys_enter_read")];
    let mut recording = Recording::new(events.map(Event::with_call_chains));
    recording.byte_order = byte_order;
    recording.comm(PID, PID, "app");
    let site = recording.function(PID, "kernel`schedule") + 4;
    for (comm, state) in [("web 1", 1), ("web 1", 1), ("db", 3)] {
        let fields = Fields::new().padded(comm.as_bytes(), 8).u64(state).u64(site);
        let raw = recording.payload(fields.u16(7).u16(0xffff).u32(3 << 16 | 40).bytes(b"io\0"));
        recording.named("main", |sample| Sample { raw, ..sample });
    }
    for (event, stack, fd, count) in [
        (1, "main;log", 1, 4096),
        (1, "main;put", 1, 10),
        (1, "main;put", 0xffff_ffff, 10),
        (2, "main", 0, 7),
    ] {
        let raw = recording.payload(Fields::new().u64(fd).u64(count));
        recording.named(stack, |sample| Sample { raw, ..sample.event(event) });
    }
    recording
}

pub fn recorded() -> Scratch {
    let scratch = Scratch::new();
    scratch.record(&recording(ByteOrder::Little));
    scratch
}

fn pipeline(ingest: &str, collapse: &str, render: &str) -> String {
    format!(
        "perf-ingest --symfs=. --kallsyms=kallsyms {ingest} perf.data \
         | perf-collapse --no-children {collapse} | perf-sort | perf-render {render}"
    )
}

#[track_caller]
fn table(scratch: &Scratch, ingest: &str, collapse: &str, names: &str) -> Vec<String> {
    columns(&scratch.stdout(&pipeline(ingest, collapse, "--format csv")), names)
}

#[test]
fn trace_is_the_event_s_own_line_in_every_form_and_byte_order() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let (scratch, recording) = (Scratch::new(), recording(order));
        scratch.record(&recording);
        for bytes in [recording.file(), recording.pipe()] {
            let lines = table(scratch.write("perf.data", bytes), "", "-s trace", "samples,trace");
            assert_eq!(lines[0], "2|comm=web 1 state=S site=schedule+0x4 prio=-1 (io)");
            assert_eq!(lines[1], "1|comm=db state=S|D site=schedule+0x4 prio=-1 (io)");
            assert_eq!(lines[5], "1|fd: 0x00000000, count: 0x00000007");
        }
    }
}

#[test]
fn tracing_data_may_come_down_a_pipe_in_pieces() {
    let scratch = recorded();
    scratch.write("piped", recording(ByteOrder::Little).pipe());
    let stages = "perf-ingest --columns state | perf-collapse -s state | perf-sort | perf-render --format csv";
    let text = scratch.stdout(&format!("dd if=piped bs=7 status=none | {stages}"));
    assert_eq!(columns(&text, "state")[..2], ["S", "S|D"]);
}

#[test]
fn a_field_has_all_of_perf_s_spellings() {
    let scratch = recorded();
    for name in ["state", "switch.state", "sched:switch.state", "swi.state", "%1.state"] {
        for ingest in [String::new(), format!("--columns {name}")] {
            assert_eq!(table(&scratch, &ingest, &format!("-s {name}"), name)[..2], ["S", "S|D"]);
        }
    }
    assert_eq!(table(&scratch, "--raw-trace", "-s state", "state")[..2], ["1", "3"]);
    let asked = "state/raw,prio[0],common_pid";
    let lines = table(&scratch, &format!("--columns '{asked}'"), &format!("-s '{asked}'"), asked);
    assert_eq!(lines[0], "1|7|0");
}

#[test]
fn a_merged_field_keeps_the_number_behind_its_text() {
    let scratch = recorded();
    scratch.stdout("perf-ingest --symfs=. perf.data | perf-collapse --keep state > saved");
    for (condition, state) in [("state=1", "S"), ("state>1", "S|D")] {
        let text = scratch.stdout(&format!(
            "perf-collapse saved --no-children -s state --where '{condition}' \
             | perf-sort | perf-render --format csv"
        ));
        assert_eq!(columns(&text, "state"), [state], "{condition}");
    }
}

#[test]
fn each_table_has_the_fields_of_its_own_event() {
    let text = recorded().stdout(&pipeline("", "-s trace_fields", "-t , -g none"));
    let headers =
        text.lines().filter(|line| line.contains("Overhead")).map(|it| it.replace(' ', ""));
    let expected =
        ["#Overhead,comm,state,site,prio,why", "#Overhead,fd,count", "#Overhead,fd,count"];
    assert_eq!(Vec::from_iter(headers), expected, "{text}");
}

#[test]
fn the_default_keys_change_only_if_every_event_is_a_tracepoint() {
    let mut recording = Recording::new([call("sys_enter_write"), Event::new("cpu-clock")]);
    let raw = recording.payload(Fields::new().u64(1).u64(2));
    recording.named("kernel`write", |sample| Sample { raw, ..sample });
    let scratch = Scratch::new();
    assert_eq!(table(scratch.record(&recording), "", "", "symbol"), ["write"]);
    assert_eq!(
        table(&recorded(), "", "", "trace,samples").last().unwrap(),
        "fd: 0x00000000, count: 0x00000007|1"
    );
    assert_eq!(table(&recorded(), "", "--no-trace", "symbol")[0], "main");
    assert_eq!(table(&recorded(), "--columns count", "", "symbol")[0], "main");
}

#[test]
fn a_field_is_a_cost_and_a_filter() {
    let scratch = recorded();
    let stacks = scratch.stdout(&pipeline("", "--weight sys_enter_write.count", "--format folded"));
    assert_eq!(stacks, "main;log 4096\nmain;put 20\n");
    assert_eq!(table(&scratch, "", "--weight count -s comm", "period"), ["4116", "7"]);
    assert_eq!(table(&scratch, "", "--where 'write.count>100' -s sym", "symbol"), ["log"]);
    assert_eq!(table(&scratch, "", "--where 'fd<0' -s fd,count", "fd,count"), ["-1|10"]);
    for state in ["1", "S"] {
        assert_eq!(
            table(&scratch, "", &format!("--where state={state} -s comm"), "samples"),
            ["2"]
        );
    }
}

#[test]
fn a_wrong_name_gets_the_right_ones() {
    let scratch = recorded();
    for (ingest, collapse, message) in [
        (
            "",
            "--where 'sys_enter_write.size>1'",
            "the fields of syscalls:sys_enter_write are fd, count",
        ),
        ("", "--weight sys_enter_write.size", "unknown field `size`"),
        ("", "-s size", "the fields of sched:switch are comm, state, site, prio, why"),
        (
            "",
            "-s sys_enter.fd",
            "`sys_enter` may mean syscalls:sys_enter_read, syscalls:sys_enter_write",
        ),
        ("", "-s open.fd", "no event is called `open`"),
        ("--columns fd", "-s count", "name it in perf-ingest --columns"),
        ("", "--weight why", "needs a column of numbers"),
    ] {
        scratch.run(&pipeline(ingest, collapse, "")).says(message);
    }
}

#[test]
fn json_lines_have_the_fields_types() {
    let scratch = recorded();
    let text = scratch.stdout("perf-ingest --json perf.data");
    let mut lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let row = lines.find(|line| line.get("switch.comm").is_some()).unwrap();
    let values = ["comm", "state", "prio", "why"].map(|name| row[format!("switch.{name}")].clone());
    assert_eq!(values, [json!("web 1"), json!(1), json!([7, -1]), json!("io")]);
    let again = "perf-collapse --weight sys_enter_write.count -s comm | perf-sort | perf-render --format csv";
    let text = scratch.stdout(&format!("perf-ingest --json perf.data | {again}"));
    assert_eq!(columns(&text, "period"), ["4116"]);
}

#[test]
fn short_payloads_and_senseless_formats_are_counted() {
    let senseless = Event { format: Some("name: x\nID: 1\nfield:?".into()), ..call("senseless") };
    let calling = Event::tracepoint("x:calling", &[("u32 n", 4, false)], r#""%s", helper(REC->n)"#);
    let mut recording = Recording::new([call("sys_enter_write"), senseless, calling]);
    for (event, words) in [(0, &[1, 2][..]), (0, &[1]), (1, &[1, 2]), (2, &[5])] {
        let raw = recording.payload(Fields::new().u64s(words));
        recording.named("main", |sample| Sample { raw, ..sample.event(event) });
    }
    let scratch = Scratch::new();
    scratch
        .record(&recording)
        .run("perf-ingest --symfs=. --columns trace --strict perf.data > stream")
        .exits(3)
        .says("in 1 sample (25.0%), the payload is shorter")
        .says("in 1 sample (25.0%), the tracepoint's format is missing or damaged")
        .says("in 1 sample (25.0%), the tracepoint's print format cannot be evaluated");
    let text =
        scratch.stdout("perf-collapse stream -s trace | perf-sort | perf-render --format csv");
    let expected = ["fd: 0x00000001, count: 0x00000002", "", "", "[FAILED TO PARSE] n=5"];
    assert_eq!(columns(&text, "trace"), expected);
}

#[test]
fn every_counter_of_a_group_gets_the_leader_s_fields() {
    let events = [call("sys_enter_write"), Event::new("cycles").with(sample::RAW)];
    let mut recording = Recording::new(events.map(Event::with_group_counts));
    let raw = recording.payload(Fields::new().u64(3).u64(9));
    recording.named("kernel`write", |sample| Sample { raw, counts: vec![1, 500], ..sample });
    assert_eq!(
        table(Scratch::new().record(&recording), "", "-s fd", "fd,period"),
        ["3|1", "3|500"]
    );
}

#[test]
fn the_one_command_plans_perf_s_default_and_makes_only_what_is_asked() {
    let scratch = recorded();
    let header = |options: &str| {
        let text = scratch.stdout(&format!("perf-hists report --format csv {options}"));
        text.split_once(",overhead").unwrap().0.to_owned()
    };
    assert_eq!(header(""), "event,trace");
    assert!(header("--raw-trace").starts_with("event,switch.comm,switch.state,"));
    scratch.stdout("perf-ingest --raw-trace perf.data | perf-collapse -s trace > saved");
    assert_eq!(header("-i saved"), "event,trace");
    assert_eq!(header("--weight count"), "event,comm,dso,symbol");
    assert_eq!(header("-s 'prio[1]' --where 'sched:switch.state>1'"), "prio[1]");
    let planned = scratch.stdout("perf-hists report --stdio -s comm,fd --where fd=1 --pipeline");
    assert!(planned.contains("--columns=fd "), "{planned}");
}

#[test]
#[ignore = "needs perf, and the right to tracepoints"]
fn this_kernel_s_tracepoints_read_as_in_perf() {
    let scratch = Scratch::new();
    let events = "raw_syscalls:sys_enter,syscalls:sys_enter_openat,sched:sched_process_exec,\
                  signal:signal_generate,task:task_newtask,kmem:kmalloc";
    let work = "sh -c 'ls /; trap : USR1; kill -USR1 $$'";
    scratch.stdout(&format!("perf record -qN -m 8M -e {events} -o perf.data {work}"));
    let lines = |program: &str| {
        let text = scratch.stdout(&format!("{program} script -i perf.data -F event,trace"));
        let mut lines = Vec::from_iter(text.lines().map(|line| line.trim().to_owned()));
        lines.sort();
        lines
    };
    let (ours, theirs) = (lines("perf-hists"), lines("perf"));
    assert!(events.split(',').all(|event| ours.iter().any(|line| line.starts_with(event))));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
}
