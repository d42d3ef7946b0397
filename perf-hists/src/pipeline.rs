//! A plan as a line of bash.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::inputs::{Input, InputFile};
use crate::plan::Plan;
use crate::recorder;

/// Bytes, as a path need not be text.
type Shell = Vec<u8>;

pub fn of(plan: &Plan) -> Shell {
    let mut stages =
        Vec::from_iter(plan.recorder.iter().map(|options| command(&recorder::to_pipe(options))));
    let mut collapse = plan.collapse.clone();
    let is_diff = collapse.has("diff");
    let mut operands = Vec::new();
    if plan.inputs.iter().all(is_one_stream) {
        collapse.operands = plan.inputs.iter().map(|input| input.name.clone().into()).collect();
    } else if !is_diff && plan.files().all(|file| !file.is_stream) {
        let reading = in_turn(plan, plan.files());
        stages.push(if plan.files().count() > 1 {
            [b"{ ", &*reading, b"; }"].concat()
        } else {
            reading
        });
    } else {
        if is_diff && !collapse.has("side-name") {
            plan.inputs.iter().for_each(|input| collapse.add("side-name", &input.name));
        }
        operands.extend(plan.inputs.iter().map(|input| operand(plan, input)));
    }
    stages.push([vec![command(&collapse.words())], operands].concat().join(&b' '));
    stages.extend(plan.later_stages().iter().map(|call| command(&call.words())));
    stages.join(b" | ".as_slice())
}

fn is_one_stream(input: &Input) -> bool {
    matches!(&input.files[..], [file] if file.is_stream && file.path == input.name)
}

fn operand(plan: &Plan, input: &Input) -> Shell {
    match input.name.as_os_str().as_bytes() {
        name if is_one_stream(input) && (name == b"-" || !name.starts_with(b"-")) => quoted(name),
        _ => [b"<(", &*in_turn(plan, &input.files), b")"].concat(),
    }
}

/// Commands that write the streams of these files, one after the other.
fn in_turn<'a>(plan: &Plan, files: impl IntoIterator<Item = &'a InputFile>) -> Shell {
    let writing = |file: &InputFile| match file.is_stream {
        true => command(&["cat".into(), "--".into(), file.path.clone().into()]),
        false => command(&plan.ingest_of(file).words()),
    };
    files.into_iter().map(writing).collect::<Vec<_>>().join(b"; ".as_slice())
}

/// Words as they would be typed.
pub fn command(words: &[OsString]) -> Shell {
    words.iter().map(|word| quoted(word.as_bytes())).collect::<Vec<_>>().join(&b' ')
}

fn quoted(word: &[u8]) -> Shell {
    // shlex would also quote `=` and `,`, which mean nothing in an argument.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=,./:+%@".contains(byte);
    let equals =
        word.iter().position(|&byte| byte == b'=').filter(|&at| word[..at].iter().all(is_plain));
    let (name, value) = word.split_at(equals.map_or(0, |at| at + 1));
    if !word.is_empty() && value.iter().all(is_plain) {
        return word.to_vec();
    }
    [name, &shlex::bytes::try_quote(value).expect("an argument holds no NUL")].concat()
}
