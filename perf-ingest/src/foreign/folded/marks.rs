//! What profilers put into a folded stack beside the names of its functions.
//!
//! | Written by | Example | Means |
//! |---|---|---|
//! | the FlameGraph scripts, bcc | `schedule_[k]` | a function of the kernel |
//! | async-profiler | `Cart.total_[j]` | how the method was compiled, which is no part of its name |
//! | async-profiler | `[main tid=7];` | the thread |
//! | py-spy | `parse (shop.py:12)` | the file and the line |
//! | py-spy | `process 7:"python shop.py";thread (8): main;` | the thread |
//! | perf-render | `step (inlined)` | a function whose Self belongs to the function around it |

use hists_core::model::{Level, LocationId, ObjectId};
use hists_core::text::FOLDED_SEMICOLON;

use crate::foreign::builder::{Builder, Frame, SourcePosition};

const KERNEL: &str = "_[k]";
/// async-profiler's marks for a method that is compiled, inlined by the JIT compiler, interpreted,
/// or compiled by C1. One method can have each mark in turn, and keeps its Self under all of them.
const COMPILATION: [&str; 4] = ["_[j]", "_[i]", "_[0]", "_[1]"];
const INLINED: &str = " (inlined)";
/// The files that py-spy names. It has native code too if it was run with `--native`.
const SOURCE_EXTENSIONS: [&str; 11] =
    ["py", "pyx", "pxd", "pyw", "c", "cc", "cpp", "cxx", "h", "hpp", "rs"];

#[derive(Clone, Copy)]
pub struct ThreadMark<'a> {
    pub name: &'a str,
    pub pid: i32,
    pub tid: i32,
}

/// The thread that the start of a stack names, and the frames after it.
pub fn split_thread(mut stack: &str) -> (Option<ThreadMark<'_>>, &str) {
    let mut thread = None;
    // A child process follows its parent.
    while let Some((process, rest)) = split_process(stack) {
        (thread, stack) = (Some(process), rest);
    }
    let (first, rest) = stack.split_once(';').unwrap_or((stack, ""));
    let Some((name, tid)) = thread_name_and_id(first) else { return (thread, stack) };
    let (program, pid) = thread.map_or(("", -1), |process| (process.name, process.pid));
    (Some(ThreadMark { name: if name.is_empty() { program } else { name }, pid, tid }), rest)
}

/// Of the command line, only the program's name is kept, as arguments may hold passwords.
fn split_process(stack: &str) -> Option<(ThreadMark<'_>, &str)> {
    let (pid, rest) = stack.strip_prefix("process ")?.split_once(":\"")?;
    let (command, rest) = rest.split_once("\";").or_else(|| Some((rest.strip_suffix('"')?, "")))?;
    let name = command.split(' ').next()?.rsplit('/').next()?;
    Some((ThreadMark { name, pid: pid.parse().ok()?, tid: -1 }, rest))
}

fn thread_name_and_id(frame: &str) -> Option<(&str, i32)> {
    if let Some(rest) = frame.strip_prefix("thread (") {
        let (id, name) = rest.split_once(')')?;
        // Where py-spy cannot learn the thread's id, it prints an address.
        let tid = if id.starts_with("0x") { -1 } else { id.parse().ok()? };
        return Some((name.strip_prefix(": ").unwrap_or(name), tid));
    }
    let (name, tid) = frame.strip_prefix('[')?.strip_suffix(']')?.rsplit_once("tid=")?;
    Some((name.trim_end(), tid.parse().ok()?))
}

pub fn location(text: &str, builder: &mut Builder) -> LocationId {
    let text = text.replace(FOLDED_SEMICOLON, ";");
    let mut name = text.as_str();
    let mut strip = |mark: &str| {
        let rest = name.strip_suffix(mark).filter(|rest| !rest.is_empty());
        rest.map(|rest| name = rest).is_some()
    };
    let level = if strip(KERNEL) { Level::Kernel } else { Level::User };
    let inlined = !COMPILATION.into_iter().any(&mut strip) && strip(INLINED);
    let (function, object, source) = match split_file(name) {
        // Many files have a `<module>` or a `run`, so the file serves as the function's object.
        Some((function, path, line)) => {
            let source = line.map(|line| SourcePosition { path, line, first_line: 0 });
            (function, builder.named_object(path, path), source)
        }
        None => (name, ObjectId::UNKNOWN, None),
    };
    builder.location(Frame { function, object, level, inlined, source, ..Frame::default() })
}

/// The function, the file, and the line, which is zero if it is unknown. A library has no line.
fn split_file(frame: &str) -> Option<(&str, &str, Option<u32>)> {
    let (function, place) = frame.strip_suffix(')')?.split_once(" (")?;
    let with_line =
        place.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
    let (path, line) = with_line.unwrap_or((place, 0));
    // Code that has no file is in `<string>` or `<frozen os>`.
    let is_source = path.starts_with('<') && path.ends_with('>')
        || path.rsplit_once('.').is_some_and(|(_, it)| SOURCE_EXTENSIONS.contains(&it));
    let is_library = path.ends_with(".so") || path.contains(".so.");
    (is_source || is_library).then_some((function, path, is_source.then_some(line)))
}
