//! Runs the command of a `--map`, which answers each line of its input with a line.
//!
//! The command gets all its lines at once, and then the end of its input, so it may buffer as it
//! likes. A live run therefore starts it anew at each tick that has brought new values.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use hists_core::limits::Limit;
use hists_core::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

const ANSWER_BYTES: Limit = Limit::new(1 << 20, "1 MiB for a line that the command answers");

/// What a command has answered so far, by the line that it was asked.
#[derive(Default)]
pub struct Answers(FxHashMap<String, String>);

impl Answers {
    /// Asks `command` those of `questions` that it has not answered yet, each of them once.
    pub fn ask<'a>(
        &mut self,
        command: &str,
        questions: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mut seen = FxHashSet::default();
        let is_new = |line: &&'a str| {
            !line.bytes().all(|byte| byte == b'\t')
                && !self.0.contains_key(*line)
                && seen.insert(*line)
        };
        let new = Vec::from_iter(questions.filter(is_new));
        if !new.is_empty() {
            let answers = run(command, &new)?;
            self.0.extend(new.into_iter().map(String::from).zip(answers));
        }
        Ok(())
    }

    /// The answer to a line, unless it is empty. A line whose values are all unknown is never sent
    /// to the command, and so has no answer.
    pub fn get(&self, question: &str) -> Option<&str> {
        self.0.get(question).map(String::as_str).filter(|answer| !answer.is_empty())
    }
}

/// The line that asks about these values. Tabs and line ends within a value are escaped.
pub fn question(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escaped =
        |value: &str| value.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    Vec::from_iter(values.into_iter().map(|value| escaped(value.as_ref()))).join("\t")
}

fn run(command: &str, questions: &[&str]) -> Result<Vec<String>> {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = shell.spawn().map_err(|error| Error::from(error).at("cannot start /bin/sh"))?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    // Writing needs a thread of its own, because the command may answer before it has read all. A
    // command that stops reading is found out by its missing answers.
    let text = questions.join("\n") + "\n";
    let writer = std::thread::Builder::new().spawn(move || input.write_all(text.as_bytes()).ok());
    let answers = writer.map_err(Error::from).and_then(|_| read_lines(output, questions.len()));
    if answers.is_err() {
        child.kill().ok();
    }
    let (status, answers) = (child.wait()?, answers?);
    if !status.success() {
        return Err(Error::failed(format!("the command failed ({status})")));
    }
    match answers.len() == questions.len() {
        true => Ok(answers),
        false => Err(miscount(&answers.len().to_string(), questions.len())),
    }
}

/// Reads to the end, but gives up at the first line past `most`, as the output may be endless.
fn read_lines(output: impl Read, most: usize) -> Result<Vec<String>> {
    let (mut output, mut lines, mut line) = (BufReader::new(output), Vec::new(), Vec::new());
    let longest = ANSWER_BYTES.most() as u64 + 1;
    while io::Read::take(&mut output, longest).read_until(b'\n', &mut line)? > 0 {
        ANSWER_BYTES.check(line.len())?;
        if lines.len() == most {
            return Err(miscount("more", most));
        }
        let text = String::from_utf8_lossy(&line);
        lines.push(text.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']).to_owned());
        line.clear();
    }
    Ok(lines)
}

fn miscount(answered: &str, asked: usize) -> Error {
    Error::failed(format!(
        "the command was given {asked} lines, and answered {answered}; it must print one for each, \
         which may be empty"
    ))
}
