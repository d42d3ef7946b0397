//! Files that are made to be sent hold arguments and source text only on request, and a file that
//! holds arguments is its owner's alone.

use hists_tests::recording::Fields;
use hists_tests::{Recording, Scratch};

use crate::generated::sampled;

const COMMAND_LINE_FEATURE: u64 = 11;

fn with_password() -> (Scratch, Recording) {
    let mut recording = Recording::of_stacks(&[("main;parse", 30)]);
    let words = Fields::new().u32(2).sized_text("./app").sized_text("--password=hunter2");
    recording.hostname("vault-7").feature(COMMAND_LINE_FEATURE, words);
    let scratch = Scratch::new();
    scratch.record(&recording);
    (scratch, recording)
}

/// The text of an output, unpacked, and its permissions.
fn written(scratch: &Scratch, command: &str, file: &str) -> (String, String) {
    scratch.stdout(&format!("umask 022; {command}"));
    let mode = scratch.stdout(&format!("stat -c %a {file}"));
    (scratch.stdout(&format!("gzip -dcf < {file}")), mode.trim().into())
}

#[test]
fn no_format_has_the_arguments_and_no_picture_has_the_host() {
    let (scratch, _) = with_password();
    for ending in
        ["html", "svg", "json.gz", "json", "csv", "md", "pb.gz", "folded", "parquet", "perf"]
    {
        let file = format!("out.{ending}");
        let (text, mode) =
            written(&scratch, &format!("perf-hists report --symfs=. -o {file}"), &file);
        let is_picture = ["html", "svg", "json.gz"].contains(&ending);
        assert!(!text.contains("hunter2"), "{file}");
        assert!(!(is_picture && text.contains("vault-7")), "{file}");
        assert_eq!(mode, "644", "{file}");
    }
}

#[test]
fn what_holds_the_arguments_is_private() {
    let (scratch, _) = with_password();
    for command in [
        "perf-hists report --arguments --format html -o out",
        "touch out; perf-hists report --header -o out",
        "perf-hists script --header > out",
        "perf-ingest perf.data > out",
        "perf-ingest perf.data | perf-collapse | perf-sort --json > out",
    ] {
        let (text, mode) = written(&scratch, &format!("rm -f out; {command}"), "out");
        assert!(text.contains("hunter2") && text.contains("vault-7"), "{command}");
        assert_eq!(mode, "600", "{command}");
    }
    let appended = "echo started > log; perf-hists report --header >> log";
    assert_eq!(written(&scratch, appended, "log").1, "644");
}

#[test]
fn an_archive_has_the_arguments_on_request() {
    let (scratch, recording) = with_password();
    scratch.write("piped", recording.pipe()).write_all("folder", recording.directory());
    for input in ["perf.data", "piped", "folder"] {
        let pack = format!("perf-hists archive --symfs=. -i {input} -o case.tar");
        assert!(
            written(&scratch, &format!("{pack} --arguments"), "case.tar").0.contains("hunter2")
        );
        assert!(!written(&scratch, &pack, "case.tar").0.contains("hunter2"), "{input}");
        let report = scratch.stdout("perf-hists report -i case.tar --strict --header");
        assert!(report.contains("vault-7") && report.contains("[.] parse"), "{report}");
        assert!(!report.contains("cmdline"), "{report}");
    }
}

#[test]
fn pages_and_archives_have_source_text_on_request() {
    let scratch = sampled();
    for (command, file) in [("report", "out.html"), ("archive", "out.tar")] {
        let has_source = |option| {
            written(&scratch, &format!("perf-hists {command} {option} -o {file}"), file)
                .0
                .contains("while (++n")
        };
        assert_eq!([has_source(""), has_source("--source")], [false, true], "{command}");
    }
}

#[test]
#[ignore = "needs perf, and the right to record"]
fn an_archive_has_no_stack_copies_and_gives_the_same_stacks() {
    let source = "volatile long sink;
        __attribute__((noipa)) void leaf(void) { for (long i = 0; i < 200000000; i++) sink += i; }
        int main(int count, char **words) {
            volatile char copy[32] = {0};
            for (int i = 0; words[2][i]; i++) copy[i] = words[2][i];
            leaf();
            return copy[31];
        }";
    let scratch = Scratch::new();
    scratch.compile("app", source, "-O1 -g -fomit-frame-pointer");
    for options in ["", "-z"] {
        let record = format!(
            "TOKEN=sesame-open perf record -o perf.data --call-graph dwarf {options} -- ./app --password=hunter2 qwerty"
        );
        scratch.run(&format!("{record} && perf-hists archive -o case.tar")).succeeds();
        scratch
            .run("perf script -D 2>/dev/null >/dev/null && tar xf case.tar -O perf.data > packed")
            .succeeds();
        assert_eq!(
            scratch.stdout("grep -ac -e hunter -e sesame -e qwer packed || true"),
            "0\n",
            "{options}"
        );
        let stacks =
            |input| scratch.stdout(&format!("perf-hists report -i {input} --format folded"));
        assert!(stacks("perf.data").contains(";main;leaf "));
        assert_eq!(stacks("case.tar"), stacks("perf.data"));
        let by_perf = |input| {
            scratch.stdout(&format!(
                "perf script -i {input} -F sym,ip | grep -E ' (main|leaf)$' | awk '{{print $2}}'"
            ))
        };
        assert_eq!(by_perf("packed"), by_perf("perf.data"));
        let (with_arguments, _) =
            written(&scratch, "perf-hists archive --arguments -o case.tar", "case.tar");
        assert!(with_arguments.contains("hunter2") && !with_arguments.contains("sesame"));
    }
}
