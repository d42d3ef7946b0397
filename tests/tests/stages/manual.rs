//! The manual's commands print what it shows, and its links lead somewhere.
//!
//! `PAGE=docs/guide.md` runs only that page, and `--nocapture` shows all that it printed.

use std::env;
use std::path::{Path, PathBuf};

use hists_tests::{Page, project_root};

#[test]
#[ignore = "needs perf, and the tools that the manual shows"]
fn commands_print_what_is_shown() {
    let paths = env::var_os("PAGE").map_or_else(Page::paths, |page| vec![PathBuf::from(page)]);
    let mut faults = Vec::new();
    for path in paths {
        let transcript = Page::read(&path).run();
        if env::var_os("PAGE").is_some() {
            print!("{}", transcript.text);
        }
        faults.extend(transcript.faults.iter().map(|fault| format!("{}:{fault}", path.display())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn links_lead_to_files_and_headings() {
    let mut broken = Vec::new();
    for path in Page::paths() {
        for link in Page::read(&path).links.iter().filter(|link| !link.contains("://")) {
            if !is_sound(&path, link) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

fn is_sound(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    project_root().join(&target).exists()
        && (anchor.is_empty() || Page::read(&target).anchors.iter().any(|known| known == anchor))
}

#[test]
fn a_wrong_output_or_status_is_found() {
    let page = "\
```console
$ n=5
$ seq $n |
    tac
5
...
1
$ seq 2
1
$ false | true
$ (exit 3)
$ echo $?
3
```
```console varies
$ seq 2
other
$ false
```
```sh
$ false
```
";
    let faults = Page::parse(page).run().faults;
    assert_eq!(
        faults,
        [
            "8: `seq 2` prints something else:\n1\n2\n",
            "10: `false | true` exits with 1:\n",
            "18: `false` exits with 1:\n"
        ]
    );
}
