//! `perf-hists` takes perf's command lines, and any kind of input.

use hists_tests::{Recording, Scratch, Tmux};

use crate::generated::sampled;

pub const NAMES: &str = "--symfs=. --kallsyms=kallsyms";

/// A folder with `perf.data`, and `old.data` of the same host.
pub fn recorded() -> Scratch {
    let stacks = |parse, copy| {
        let mut recording = Recording::of_stacks(&[
            ("main;parse", parse),
            ("main;parse;libc.so`memcpy", copy),
            ("main;hash", 25),
            ("main;libc.so`write;kernel`send", 5),
        ]);
        recording.hostname("web1");
        recording
    };
    let scratch = Scratch::new();
    scratch.record(&stacks(30, 40)).write("old.data", stacks(60, 10).file());
    scratch
}

/// The lines of a CSV report, without its header.
#[track_caller]
fn rows(scratch: &Scratch, line: &str) -> Vec<String> {
    let text = scratch.stdout(&format!("{line} {NAMES} --format=csv"));
    text.lines().skip(1).map(String::from).collect()
}

#[track_caller]
fn planned(scratch: &Scratch, line: &str) -> String {
    let pipeline = scratch.stdout(&format!("perf-hists {line} --pipeline"));
    let details = ["--columns=", "--omit="];
    let is_detail = |word: &&str| details.iter().any(|detail| word.starts_with(detail));
    Vec::from_iter(pipeline.split_whitespace().filter(|word| !is_detail(word))).join(" ")
}

#[test]
fn options_go_to_their_stages_under_perfs_letters_and_abbreviations() {
    let scratch = recorded();
    for (line, pipeline) in [
        ("report", "perf-collapse | perf-sort | perf-render"),
        ("report -f -v --demangle-kernel", "perf-collapse | perf-sort | perf-render"),
        ("report -c app -b", "perf-collapse --comms=app --branch-stack | perf-sort | perf-render"),
        (
            "report --comm 'a b' --dso=app --hie -nq --call",
            "perf-collapse --comms='a b' --dsos=app | perf-sort --hierarchy | perf-render \
             --show-nr-samples --quiet --call-graph=graph",
        ),
        (
            "report --no-demangle --demangle -H --no-hierarchy",
            "perf-collapse | perf-sort | perf-render",
        ),
        (
            "report pars -o a.csv",
            "perf-collapse | perf-sort --symbol-filter=pars | perf-render --output=a.csv",
        ),
        ("report perf.data --json", "perf-collapse | perf-sort --json"),
    ] {
        assert_eq!(
            planned(&scratch, line),
            format!("perf-ingest perf.data | {pipeline}"),
            "{line}"
        );
    }
    let diff = planned(&scratch, "diff old.data perf.data -C app -c ratio -b -o 0 -p");
    assert!(diff.starts_with("perf-collapse --comms=app --diff "), "{diff}");
    let end = "perf-sort --compute=ratio --baseline-only --order-by=baseline | perf-render --show-total-period";
    assert!(diff.ends_with(end), "{diff}");
    let annotate = planned(&scratch, "annotate -s parse -d app --stdio2 -M intel");
    assert!(
        annotate.ends_with("| perf-annotate --stdio --disassembler-style=intel parse"),
        "{annotate}"
    );
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let scratch = recorded();
    for (line, said) in [
        ("", "name a verb"),
        ("script --insn-trace", "--insn-trace is not supported: traces of every instruction"),
        ("report -D", "--dump-raw-trace is not supported"),
        ("annotate --insn-stat", "--insn-stat is not supported"),
        ("diff -F", "--formula is not supported"),
        ("diff -o 2", "takes 0 or 1"),
        (
            "report --percent-limit x",
            "not a percentage; write it like 0.5; see perf-hists report --help",
        ),
        ("report --nonsense", "see perf-hists report --help"),
        ("report -s smybol", "did you mean `symbol`?"),
    ] {
        let outcome = scratch.run(&format!("perf-hists {line}")).exits(2).says(said);
        assert_eq!(outcome.stdout, "");
    }
    let missing =
        scratch.run("perf-hists report -i missing").exits(1).says("missing: no such file");
    assert_eq!(missing.stderr.lines().count(), 1);
}

#[test]
#[ignore = "needs perf"]
fn every_option_of_the_installed_perf_is_known() {
    let scratch = recorded();
    for verb in ["report", "annotate", "diff", "top", "script"] {
        let options = scratch.run(&format!("perf {verb} --list-opts")).stdout;
        assert!(options.contains("--verbose"), "{options}");
        for option in options.split_whitespace() {
            let said = scratch.run(&format!("perf-hists {verb} --pipeline {option}")).stderr;
            assert!(!said.contains("unknown option"), "{verb} {option}: {said}");
        }
    }
}

#[test]
fn fields_choose_the_keys_and_the_order() {
    let scratch = recorded();
    let report = |options: &str| rows(&scratch, &format!("perf-hists report {options}"));
    assert_eq!(report("-F overhead,sym")[..3], ["40,memcpy", "30,parse", "25,hash"]);
    assert_eq!(report("-F dso,period"), ["[kernel.kallsyms],5", "app,55", "libc.so,40"]);
    assert_eq!(report("-F dso -s period"), ["app,55", "libc.so,40", "[kernel.kallsyms],5"]);
    assert_eq!(
        report("--no-children -F period -s sym --group-by dso --order-by period")[0],
        "30,app,parse,55"
    );
}

#[test]
fn keys_turn_on_what_they_need_and_stacks_are_read_only_if_shown() {
    let scratch = recorded();
    let ingest =
        |line: &str| planned(&scratch, line).split(" perf.data").next().unwrap().to_owned();
    for line in [
        "-s sym,srcl",
        "-F overhead,srcfile",
        "--where srcfile=a.c",
        "-g callee,srcline",
        "--group-by srcfile",
    ] {
        assert_eq!(ingest(&format!("report {line}")), "perf-ingest --srcline", "{line}");
    }
    assert_eq!(ingest("report -s func"), "perf-ingest --inline");
    assert!(ingest("report --no-children -g none").contains("--max-stack=0"));
    assert!(ingest("annotate main").contains("--max-stack=0"));
    for needs in
        ["-g", "--children", "--focus main", "-s parent", "-s unknown", "--strict", "--format svg"]
    {
        assert!(
            !ingest(&format!("report --no-children -g none {needs}")).contains("max-stack"),
            "{needs}"
        );
    }
}

#[test]
fn addresses_and_times_are_kept_only_if_shown() {
    let scratch = recorded();
    let omitted = |line: &str| {
        let pipeline = scratch.stdout(&format!("perf-hists {line} --pipeline"));
        let values = pipeline.split(' ').filter_map(|word| {
            word.strip_prefix("--omit=").or_else(|| word.strip_prefix("--addresses-of="))
        });
        Vec::from_iter(values).join(" ")
    };
    for (line, expected) in [
        ("report", "addresses,times,threads"),
        ("report -s symoff", "times,threads"),
        ("report -s cpu,tid,dso", "addresses"),
        ("report -s comm,id", "code,times,threads"),
        ("report -s comm,caller", "addresses,times,threads"),
        ("report --pid 7", "addresses,times"),
        ("report --time 0%-5%", ""),
        ("report -g caller,address", ""),
        ("report --format pprof", ""),
        ("annotate", "times,threads"),
        ("annotate main", "addresses,times,threads main"),
    ] {
        assert_eq!(omitted(line), expected, "{line}");
    }
}

#[test]
fn what_was_omitted_is_refused_and_not_made_up() {
    let scratch = recorded();
    for later in [
        "perf-collapse -s symoff",
        "perf-collapse -s time",
        "perf-collapse -s tid",
        "perf-collapse | perf-annotate parse",
        "perf-collapse | perf-sort | perf-render -g caller,address",
    ] {
        let ingest = format!("perf-ingest {NAMES} --omit addresses,times,threads perf.data");
        scratch.run(&format!("{ingest} | {later}")).exits(2).says("--omit");
    }
    let without_code = format!("perf-ingest {NAMES} --omit code --max-stack 0 perf.data");
    scratch.run(&format!("{without_code} | perf-collapse")).exits(2).says("--omit code");
}

#[test]
fn only_the_columns_that_are_shown_are_made() {
    let scratch = recorded();
    let columns = |line: &str| {
        let pipeline = scratch.stdout(&format!("perf-hists report {line} --pipeline"));
        pipeline.split(' ').find_map(|word| word.strip_prefix("--columns=").map(String::from))
    };
    assert_eq!(
        columns("-s comm,id --where 'write.count>5' -F +weight1").unwrap(),
        "weight1,id,write.count"
    );
    assert_eq!(columns("--mem-mode -s tlb").unwrap(), "tlb,mem,local_weight");
    assert_eq!([columns("--mem-mode"), columns("-s sym --format csv")], [None, None]);
}

#[test]
fn inputs_are_of_any_kind_and_each_recording_is_a_run() {
    let scratch = recorded();
    scratch.write("stacks", "main;other 7\n");
    scratch.stdout(&format!(
        "perf-ingest {NAMES} old.data | perf-collapse > saved; mkdir runs; cp *.data runs"
    ));
    let by = |key: &str, inputs: &str| {
        rows(&scratch, &format!("perf-hists report -s period,{key} -F period {inputs}"))
    };
    assert_eq!(by("run", "-i perf.data -i old.data"), ["100,old.data", "100,perf.data"]);
    assert_eq!(by("run", "-i runs"), ["100,runs/old.data", "100,runs/perf.data"]);
    assert_eq!(rows(&scratch, "perf-hists report -i runs -s host -F period"), ["200,web1"]);
    assert_eq!(by("dso", "-i perf.data -i saved")[0], "140,app");
    assert_eq!(by("sym", "-i stacks")[0], "7,other");
    let expected = rows(&scratch, "perf-hists report -i old.data");
    for line in [
        "cat saved | perf-hists report",
        "cat old.data | perf-hists report",
        "gzip < saved | perf-hists report -i -",
        "perf-hists report -i - < saved",
        "perf-hists report -i <(cat saved)",
        "mkfifo fifo; cat saved > fifo & perf-hists report -i fifo",
    ] {
        assert_eq!(rows(&scratch, line), expected, "{line}");
    }
    scratch
        .run("perf-hists report -i saved --max-stack 1")
        .succeeds()
        .says("does nothing to the saved stream");
}

#[test]
fn strict_fails_after_the_report_is_shown() {
    let outcome = recorded().run("perf-hists report --strict").exits(3).says("not to be trusted");
    assert!(outcome.stdout.contains("# Samples: 4"), "{}", outcome.stdout);
}

#[test]
fn it_works_without_threads() {
    let scratch = recorded();
    let expected = rows(&scratch, "perf-hists report");
    assert_eq!(
        rows(&scratch, &format!("{}; perf-hists report", crate::threads::NO_THREADS)),
        expected
    );
}

#[test]
fn bash_completes_verbs_and_their_options() {
    let completed = |line: &str| {
        Scratch::new().stdout(&format!(
            r#"COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            source <($COMP_WORDS --generate bash)
            function=$(complete -p $COMP_WORDS | sed 's/.*-F //; s/ .*//')
            $function $COMP_WORDS "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo ${{COMPREPLY[@]}}"#
        ))
    };
    assert_eq!(completed("perf-hists re"), "record report\n");
    assert_eq!(completed("perf-hists report --top-e"), "--top-each\n");
    assert_eq!(completed("perf-sort --top-e"), "--top-each\n");
}

#[test]
fn links_to_it_are_the_stages() {
    let scratch = recorded();
    scratch.stdout("mkdir alone; cp \"$(which perf-hists)\" alone; alone/perf-hists link; alone/perf-hists link");
    let linked = "alone/perf-ingest --symfs=. perf.data | alone/perf-collapse | alone/perf-sort | alone/perf-render";
    assert_eq!(scratch.stdout(linked), scratch.stdout("perf-hists report --symfs=."));
    scratch
        .run("alone/perf-sort --comms=a")
        .exits(2)
        .says("perf-sort: --comms is an option of perf-collapse");
    scratch
        .write("taken/perf-sort", "mine")
        .run("perf-hists link taken")
        .exits(1)
        .says("another program");
    assert_eq!(scratch.stdout("ls taken; cat taken/*"), "perf-sort\nmine");
}

#[test]
#[ignore = "needs tmux"]
fn alone_its_browser_annotates() {
    let scratch = sampled();
    scratch.stdout("mkdir alone; cp \"$(which perf-hists)\" alone");
    let tmux = Tmux::start(&scratch);
    tmux.run("PATH=/nowhere alone/perf-hists report -S hot -M intel");
    tmux.wait_for("? help");
    tmux.press("a");
    tmux.wait_until("Intel's syntax", |screen| {
        screen.shows(&["hot spot 1", "eax"]) && !screen.shows(&["%eax"])
    });
}

#[test]
fn an_operand_of_report_may_be_a_folder_or_a_pipe() {
    let scratch = recorded();
    scratch.stdout("mkdir runs parse; cp old.data runs/; echo text > parse/notes");
    let report = |input: &str| rows(&scratch, &format!("perf-hists report -s sym {input}"));
    assert_ne!(report("old.data"), report(""));
    for input in ["runs", "<(cat old.data)"] {
        assert_eq!(report(input), report("old.data"), "{input}");
    }
    assert_eq!(report("parse"), report("--symbol-filter parse"));
    scratch.run("perf-hists report olf.data").exits(1).says("olf.data");
}

#[test]
fn standard_input_gives_no_name_to_a_shrunk_recording() {
    recorded().run("perf-hists shrink -i - < perf.data").exits(2).says("add -o FILE");
}

#[test]
fn a_gate_works_beside_parquet_in_the_printed_pipeline_too() {
    let scratch = recorded();
    let line = format!("perf-hists diff {NAMES} old.data old.data --max-regression 5 -o a.parquet");
    scratch.stdout(&line);
    let direct = scratch.read("a.parquet");
    scratch.stdout(&format!("rm a.parquet; {line} --pipeline | bash"));
    assert_eq!(scratch.read("a.parquet"), direct);
}
