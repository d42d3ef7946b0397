//! Pairing across real builds: functions with one name, files with one name, lines, and inlining.

use hists_tests::recording::PID;
use hists_tests::{Mapping, Recording, Sample, Scratch};

use crate::generated::columns;
use crate::profiles::{rows, table};

const BASE: u64 = 0x5000_0000;

/// `HOT(N)` is an instruction that gets N samples. It notes its address in a section of its own.
const HEADER: &str = r#"
#define HOT(n) __asm__ volatile("1: nop\n.pushsection .marks\n.quad 1b, " #n "\n.popsection")
#define CALLED __attribute__((noinline, used)) void
#define INLINED static inline __attribute__((always_inline)) void
"#;

/// Builds `FOLDER/app` from these files, and writes the recording `FOLDER.data`.
fn build(scratch: &Scratch, folder: &str, files: &[(&str, &str)]) {
    scratch.write("hot.h", HEADER);
    for (name, source) in files {
        scratch.write(&format!("{folder}/{name}"), source);
    }
    let names: Vec<&str> = files.iter().map(|&(name, _)| name).collect();
    scratch.stdout(&format!(
        "cd {folder} && cc -O1 -g -shared -fPIC -Wl,--build-id -include ../hot.h -o app {} &&
         objcopy --dump-section .marks=marks app /dev/null",
        names.join(" ")
    ));
    let mut recording = Recording::default();
    let program = scratch.path(&format!("{folder}/app"));
    recording.map(Mapping::new(PID, BASE, 1 << 24, program.to_str().unwrap()));
    let marks = scratch.read(&format!("{folder}/marks"));
    let numbers: Vec<u64> = marks.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect();
    for mark in numbers.chunks(2) {
        for _ in 0..mark[1] {
            recording.sample(Sample::at(BASE + mark[0]));
        }
    }
    scratch.write(&format!("{folder}.data"), recording.file());
}

/// Saves the streams `old` and `new`, as from recordings that came down a pipe.
fn ingest(scratch: &Scratch, options: &str) {
    scratch.stdout(&format!(
        "for side in old new; do
           cat $side.d.data | perf-ingest {options} | perf-collapse > $side || exit
         done"
    ));
}

fn two_builds(old: &[(&str, &str)], new: &[(&str, &str)], options: &str) -> Scratch {
    let scratch = Scratch::new();
    build(&scratch, "old.d", old);
    build(&scratch, "new.d", new);
    ingest(&scratch, options);
    scratch
}

/// Each entry's samples and keys.
#[track_caller]
fn samples(scratch: &Scratch, collapse: &str) -> String {
    let mut lines = table(scratch, &format!("--no-children {collapse}"), "", "-F sample");
    lines.sort();
    lines.join(" | ").replace("[.] ", "")
}

const OVERLOADS: &str = r#"
CALLED a(void) __asm__("_Z3mixi"); CALLED a(void) { HOT(1); }
CALLED b(void) __asm__("_Z3mixd"); CALLED b(void) { HOT(2); }
CALLED c(void) __asm__("_Z5parsei"); CALLED c(void) { HOT(3); }
"#;

#[test]
fn overloads_stay_apart_and_a_changed_signature_still_pairs() {
    let new = format!("CALLED added(void) {{}}{}", OVERLOADS.replace("5parsei", "5parsel"));
    let scratch = two_builds(&[("a.c", OVERLOADS)], &[("a.c", &new)], "");
    assert_eq!(samples(&scratch, "-s sym old"), "1 mix | 2 mix | 3 parse");
    assert_eq!(samples(&scratch, "-s sym old new"), "2 mix(int) | 4 mix(double) | 6 parse");
    assert_eq!(samples(&scratch, "-s sym --diff old new -S mix"), "1 1 mix(int) | 2 2 mix(double)");
    scratch.stdout("perf-collapse old new > both");
    assert_eq!(samples(&scratch, "-s sym both old"), samples(&scratch, "-s sym old old new"));
}

const UTILS: [(&str, &str); 3] = [
    ("util.c", "CALLED top(void) { HOT(1); }"),
    ("src/lexer/util.c", "static CALLED init(void) { HOT(2); }"),
    ("src/codec/util.c", "static CALLED init(void) { HOT(3); }"),
];

#[test]
fn files_with_one_name_get_the_shortest_path_that_tells_them_apart() {
    let scratch = two_builds(&UTILS, &UTILS, "--srcline");
    assert_eq!(
        samples(&scratch, "-s srcfile old"),
        "1 old.d/util.c | 2 lexer/util.c | 3 codec/util.c"
    );
    assert_eq!(
        samples(&scratch, "-s sym,srcline --diff old new"),
        "1 1 top new.d/util.c:1 | 2 2 init (lexer/util.c) lexer/util.c:1 | \
         3 3 init (codec/util.c) codec/util.c:1"
    );
    ingest(&scratch, "--srcline --full-source-path");
    let whole = scratch.path("new.d/src/codec/util.c");
    let lines = samples(&scratch, "-s srcline --diff old new");
    assert!(lines.ends_with(&format!("3 3 {}:1", whole.display())), "{lines}");
}

#[test]
fn static_functions_of_one_build_stay_apart_across_runs() {
    let scratch = two_builds(&UTILS, &UTILS, "");
    let runs = samples(&scratch, "-s sym old <(perf-ingest old.d.data)");
    assert!(
        runs.starts_with("2 top | 4 init (at 0x") && runs.contains("| 6 init (at 0x"),
        "{runs}"
    );
    assert_eq!(samples(&scratch, "-s sym old new"), "10 init | 2 top");
}

const STEPS: &str = "INLINED inner(void) {
    HOT(1);
}
CALLED steps(void) {
    HOT(2);
    HOT(3);
    inner();
    HOT(4);
}";

#[test]
fn lines_pair_by_their_text_even_once_the_source_is_gone() {
    let new = format!("\n\n{STEPS}").replace("HOT(2);", "// a\n// b\nHOT(20);");
    let new = new.replace("    HOT(4);\n", "");
    let scratch = two_builds(&[("a.c", STEPS)], &[("a.c", &new)], "--srcline");
    scratch.stdout("rm -r old.d new.d; perf-collapse --diff old new > saved");
    let expected = "1 1 a.c:4 | 2 20 a.c:9 | 3 3 a.c:10 | 4 0 a.c:8 (old)";
    assert_eq!(samples(&scratch, "-s srcline --diff old new"), expected);
    assert_eq!(samples(&scratch, "-s srcline saved"), expected);
}

#[test]
fn without_the_source_lines_pair_by_distance() {
    let new = format!("\n{}", STEPS.replace("CALLED", "\n\nCALLED"));
    let scratch = two_builds(&[("a.c", STEPS)], &[("a.c", &new)], "");
    scratch.stdout("touch -d tomorrow old.d/a.c");
    ingest(&scratch, "--srcline");
    let expected = "1 1 a.c:3 | 2 2 a.c:8 | 3 3 a.c:9 | 4 4 a.c:11";
    assert_eq!(samples(&scratch, "-s srcline --diff old new"), expected);
    scratch
        .run("perf-collapse -s srcline --diff old new")
        .succeeds()
        .says("matched by their distance");
}

#[test]
fn builds_with_two_names_pair() {
    let scratch = Scratch::new();
    let side = |app: &str, library: &str, other: &str| {
        rows(&[
            &format!("{app} {app}`main;{app}`parse 1 \"count\":500"),
            &format!("{app} {app}`main;{library}`pack 1 \"count\":300"),
            &format!("{other} {other}`main;{other}`{other}_work 1 \"count\":2"),
        ])
    };
    scratch.write("old", side("app-old", "libz.so.1", "cron"));
    scratch.write("new", side("app-new", "libz.so.2", "sshd"));
    assert_eq!(
        samples(&scratch, "--diff old new -s comm,dso,sym"),
        "0 2 sshd sshd sshd_work | 2 0 cron cron cron_work | 300 300 app-old libz.so.1 pack | \
         500 500 app-old app-old parse"
    );
    assert_eq!(samples(&scratch, "--diff old new --dsos app-new"), "500 500 parse");
    scratch
        .run("perf-hists diff old new --max-regression 10")
        .succeeds()
        .says("app-new is compared with app-old");
}

#[test]
fn stripped_builds_with_two_names_pair() {
    let scratch = Scratch::new();
    for name in ["good", "bad"] {
        let row = format!(r#"{{"type":"row","comm":"{name}","dso":"{name}","count":900}}"#);
        scratch.write(name, row);
    }
    assert_eq!(samples(&scratch, "--diff good bad -s dso"), "900 900 good");
}

#[test]
fn hundreds_of_files_with_one_name_pair_across_two_folders() {
    let scratch = Scratch::new();
    for side in ["old", "new"] {
        let sample = |at| {
            format!(
                "app 1 1.000000: 1 cycles:\n\t{at:x} f+0x1 (/app)\n  /{side}/d{at}/mod.rs:1\n\n"
            )
        };
        scratch.write(side, (1..=300).map(sample).collect::<String>());
    }
    let diff = "perf-hists diff old new -s srcline --format csv";
    let mut lines = columns(&scratch.stdout(diff), "srcline,baseline_samples,samples");
    let mut expected = Vec::from_iter((1..=300).map(|at| format!("d{at}/mod.rs:1|1|1")));
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
}

#[test]
fn inlining_is_no_regression() {
    let called = "INLINED leaf(void) { HOT(100); }
                  CALLED step(void) { HOT(200); leaf(); }
                  CALLED outer(void) { HOT(50); step(); HOT(10); }";
    let inlined = called.replace("CALLED step", "INLINED step");
    let scratch = two_builds(&[("a.c", called)], &[("a.c", &inlined)], "--inline");
    let gate =
        "perf-collapse --diff old new | perf-sort -c change | perf-render --max-regression 9";
    for sides in ["old new", "new old"] {
        assert_eq!(
            samples(&scratch, &format!("-s sym --diff {sides}")),
            "300 300 step | 60 60 outer"
        );
    }
    assert!(!scratch.run(gate).succeeds().stderr.contains("inlining"));
    ingest(&scratch, "");
    scratch.run(gate).exits(3).says("new has no samples in step; inlining may be the cause");
    scratch.run("perf-hists diff old.d.data new.d.data --max-regression 9").succeeds();
}

#[test]
fn a_build_without_names_is_compared_as_a_whole_and_the_page_says_so() {
    let scratch = Scratch::new();
    let side = |symbols: [&str; 2], notes: &str| {
        let row = |symbol| {
            format!(
                r#"{{"type":"row","event":"cycles","dso":"app","symbol":"{symbol}","count":500}}"#
            )
        };
        format!("{{\"type\":\"run\",\"notes\":[{notes}]}}\n{}\n", symbols.map(row).join("\n"))
    };
    scratch.write("old", side(["parse", "hash"], ""));
    scratch
        .write("new", side(["", ""], r#"{"kind":"unresolved","text":"stripped","severe":true}"#));
    let diff = "perf-hists diff old new -c change";
    let table = scratch.stdout(&format!("{diff} -q"));
    assert!(table.lines().filter(|it| !it.is_empty()).all(|it| it.contains("noise")), "{table}");
    let warning = "new has no names for the code of app";
    scratch.run(&format!("{diff} --max-regression 5")).succeeds().says(warning);
    let page = scratch.stdout(&format!("{diff} --format html"));
    assert!(page.contains(warning) && page.contains("new: stripped"));
}
