//! What `scripts/release` packs works away from the checkout.

use hists_tests::{Recording, Scratch, project_root};

const STAGES: [&str; 5] = ["ingest", "collapse", "sort", "render", "annotate"];

#[test]
#[ignore = "needs strip, and packs a large program"]
fn the_archive_has_every_command_with_its_manual_and_completions() {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main;parse", 30), ("main", 10)]));
    let release = project_root().join("scripts/release");
    scratch.stdout(&format!(
        "archive=$(HISTS_BIN=$(dirname \"$(command -v perf-hists)\") '{}' out) &&
         mkdir prefix && tar -C prefix --strip-components=1 -xf \"$archive\"",
        release.display()
    ));

    let installed = |line: &str| scratch.stdout(&format!("PATH=$PWD/prefix/bin; {line}"));
    let report = installed("perf-hists report --symfs=. --format folded");
    assert_eq!(report, "main 10\nmain;parse 30\n");
    let stages = "perf-ingest --symfs=. perf.data | perf-collapse | perf-sort";
    assert_eq!(installed(&format!("{stages} | perf-render --format folded")), report);

    let stages = STAGES.map(|stage| (format!("perf-{stage}"), format!("perf-hists-{stage}")));
    for (command, page) in stages.into_iter().chain([("perf-hists".into(), "perf-hists".into())]) {
        assert!(installed(&format!("{command} --version")).starts_with(&command));
        for file in [
            format!("man/man1/{page}.1"),
            format!("bash-completion/completions/{command}"),
            format!("zsh/site-functions/_{command}"),
            format!("fish/vendor_completions.d/{command}.fish"),
        ] {
            let text = String::from_utf8(scratch.read(&format!("prefix/share/{file}"))).unwrap();
            assert!(text.replace("\\-", "-").contains(&command), "{file}");
        }
    }
}
