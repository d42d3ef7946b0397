//! A page of the manual: the commands that it shows, and its links.
//!
//! In a `console` block, each `$ COMMAND` must succeed and print the lines beneath it, on standard
//! output or error. A line `...` stands for any lines, and blank lines don't count. In a
//! `console varies` block only the status counts. A command goes on after a line that ends in `\`
//! or `|`, and it may fail if the next one is `echo $?`. No other block is run.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{Scratch, project_root};

const ELLIPSIS: &str = "...";
/// For all of a page's commands. Only a page that hangs waits this long.
const PATIENCE: &str = "30m";

/// Leaves the bundled recording as `perf record` would: its program is in the build-id cache.
const SET_UP: &str = r#"
cp -R "$EXAMPLES" examples
cp examples/demo/perf.data .
id=$(readelf -n examples/demo/wordcount | awk '/Build ID/ { print $3 }')
install -D examples/demo/wordcount ".debug/.build-id/${id:0:2}/${id:2}/elf"
"#;

/// What matters of a Markdown file.
#[derive(Default)]
pub struct Page {
    steps: Vec<Step>,
    /// Where its links and images lead.
    pub links: Vec<String>,
    /// The names by which links reach its headings.
    pub anchors: Vec<String>,
}

struct Step {
    line: usize,
    command: String,
    /// `None` if the output varies.
    shown: Option<Vec<String>>,
}

/// What a page's commands did.
#[derive(Default)]
pub struct Transcript {
    /// Each command, and all that it printed.
    pub text: String,
    /// Where the page says otherwise. Each starts with the command's line number.
    pub faults: Vec<String>,
}

impl Page {
    /// The manual's files, relative to the project's root.
    pub fn paths() -> Vec<PathBuf> {
        let in_folder = |folder: &'static str| {
            let files = fs::read_dir(project_root().join(folder)).unwrap();
            files.map(move |file| Path::new(folder).join(file.unwrap().file_name()))
        };
        let files = ["", "docs", "examples"].into_iter().flat_map(in_folder);
        let mut paths: Vec<_> =
            files.filter(|path| path.extension() == Some("md".as_ref())).collect();
        paths.sort();
        paths
    }

    /// Reads a file, given relative to the project's root.
    pub fn read(path: &Path) -> Self {
        Self::parse(&fs::read_to_string(project_root().join(path)).unwrap())
    }

    /// Reads Markdown.
    pub fn parse(markdown: &str) -> Self {
        let mut page = Self::default();
        let mut text = String::new();
        let mut language = String::new();
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(language) => language.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Text(more) | Event::Code(more) => text.push_str(&more),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) if language.starts_with("console") => {
                    let first_line = markdown[..range.start].matches('\n').count() + 2;
                    page.steps.extend(steps(&text, first_line, language == "console varies"));
                }
                _ => {}
            }
        }
        page
    }

    /// Runs the commands in one shell, in a folder that has `perf.data` and `examples/`.
    pub fn run(&self) -> Transcript {
        let (folder, results) = (Scratch::new(), Scratch::new());
        folder.run(&format!("set -e; {SET_UP}")).succeeds();
        let mut script = "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n".to_owned();
        for Step { line, command, .. } in &self.steps {
            let result = results.path(&line.to_string()).display().to_string();
            // The subshell hands the status on, for an `echo $?`.
            let save_status = format!("(status=$?; echo $status >{result}.status; exit $status)");
            writeln!(script, "{{ {command}\n}} >{result} 2>&1; {save_status}").unwrap();
        }
        let shell = folder.run_within(PATIENCE, &script);

        let mut transcript = Transcript::default();
        for (index, Step { line, command, shown }) in self.steps.iter().enumerate() {
            let Ok(status) = fs::read_to_string(results.path(&format!("{line}.status"))) else {
                transcript
                    .faults
                    .push(format!("{line}: `{command}` never ended: {}", shell.stderr));
                break;
            };
            let output = String::from_utf8_lossy(&results.read(&line.to_string())).into_owned();
            write!(transcript.text, "$ {command}\n{output}").unwrap();
            let may_fail = self.steps.get(index + 1).is_some_and(|next| next.command == "echo $?");
            let printed: Vec<_> = output.lines().filter_map(significant).collect();
            let fault = match shown {
                _ if status.trim() != "0" && !may_fail => format!("exits with {}", status.trim()),
                Some(shown) if !fits(shown, &printed) => "prints something else".to_owned(),
                _ => continue,
            };
            transcript.faults.push(format!("{line}: `{command}` {fault}:\n{output}"));
        }
        transcript
    }
}

fn steps(block: &str, first_line: usize, varies: bool) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for (line, text) in (first_line..).zip(block.lines()) {
        match (steps.last_mut(), text.strip_prefix("$ ")) {
            (Some(step), _) if step.command.ends_with(['\\', '|']) => {
                write!(step.command, "\n{text}").unwrap();
            }
            (_, Some(command)) => {
                steps.push(Step { line, command: command.into(), shown: (!varies).then(Vec::new) });
            }
            (Some(Step { shown: Some(shown), .. }), None) => shown.extend(significant(text)),
            (Some(_), None) => {}
            (None, None) => panic!("line {line}: a console block must start with `$ `"),
        }
    }
    steps
}

fn significant(line: &str) -> Option<String> {
    Some(line.trim_end().to_owned()).filter(|line| !line.is_empty())
}

fn fits(shown: &[String], printed: &[String]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [first, rest @ ..] if first.trim_start() == ELLIPSIS => {
            (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..]))
        }
        [first, rest @ ..] => printed.first() == Some(first) && fits(rest, &printed[1..]),
    }
}

/// As GitHub names a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
