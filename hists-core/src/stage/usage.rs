//! The messages for errors in a command line. Each message is one line, which names the option and,
//! for a word that does not exist, the one that the user may have meant.

use std::error::Error as _;
use std::ffi::OsString;
use std::num::{IntErrorKind, ParseFloatError, ParseIntError};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command};

use super::siblings;
use crate::spelling::{did_you_mean, nearest};
use crate::{Error, Result};

/// An error lists at most this many options that start with the typed word.
const MOST_COMPLETIONS: usize = 4;

/// A word processor turns two hyphens into one of the longer dashes.
const DASHES: [char; 3] = ['-', '–', '—'];

/// The command whose options the `words` are, and its name: the verb that the first word names, or
/// else the program.
fn addressed<'a>(program: &'a Command, words: &[OsString]) -> (&'a Command, String) {
    match words.first().and_then(|word| program.find_subcommand(word)) {
        Some(verb) => (verb, format!("{} {}", program.get_name(), verb.get_name())),
        None => (program, program.get_name().to_owned()),
    }
}

/// Refuses a long option that has one dash. `-top` would otherwise be taken for `-t op`.
pub(super) fn check_dashes(program: &Command, words: &[OsString]) -> Result<()> {
    let (command, asked) = addressed(program, words);
    // A verb such as `record` is followed by another program's command line, which is not checked.
    if command.get_positionals().any(Arg::is_trailing_var_arg_set) {
        return Ok(());
    }
    let option = |spelled: &str| {
        command.get_arguments().find(|it| siblings::spellings(it).any(|own| own == spelled))
    };
    let mut may_be_value = false;
    for word in words.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--") {
        let name = word.strip_prefix(DASHES).and_then(|rest| rest.split('=').next());
        if let Some(name) = name.filter(|name| !may_be_value && name.len() > 2)
            && option(&format!("--{name}")).is_some()
        {
            return Err(with_help(format!("write --{name} with two hyphens"), &asked));
        }
        let is_flag = option(&word).is_some_and(|option| !option.get_action().takes_values());
        may_be_value = word.starts_with('-') && !word.contains('=') && !is_flag;
    }
    Ok(())
}

/// The error for the `words` that `program` has refused.
pub(super) fn explain(error: &clap::Error, program: &mut Command, words: &[OsString]) -> Error {
    // A verb may declare its options lazily, and building the command declares them all.
    program.build();
    let (command, asked) = addressed(program, words);
    let typed = context(error, ContextKind::InvalidArg);
    match error.kind() {
        ErrorKind::UnknownArgument if typed.starts_with('-') => {
            unknown_option(&typed, command, &asked, program)
        }
        ErrorKind::InvalidSubcommand => {
            let typed = context(error, ContextKind::InvalidSubcommand);
            let names = Vec::from_iter(verbs(program).map(Command::get_name));
            let hint = did_you_mean(&typed, names.iter().copied());
            let names = names.join(", ");
            Error::usage(format!("unknown verb `{typed}`{hint}; the verbs are {names}"))
        }
        _ => usage_error(error, &asked),
    }
}

fn verbs(program: &Command) -> impl Iterator<Item = &Command> {
    program.get_subcommands().filter(|verb| !verb.is_hide_set() && verb.get_name() != "help")
}

/// perf has all options of a report on one command, so users often give one to the wrong stage. The
/// error therefore also looks among the options of the other stages or, for a verb, of the others.
fn unknown_option(typed: &str, command: &Command, asked: &str, program: &Command) -> Error {
    let of_verb = |verb: &Command| {
        (format!("`{} {}`", program.get_name(), verb.get_name()), siblings::listing(verb))
    };
    let (others, remedy) = match program.has_subcommands() {
        true => (Vec::from_iter(verbs(program).map(of_verb)), format!("see {asked} --help")),
        false => (siblings::listings_beside(asked), "give it to that stage".to_owned()),
    };
    let owner = |option: &str| {
        let has_it = |(_, listing): &&(String, String)| listing.lines().any(|it| it == option);
        others.iter().find(has_it).map(|(owner, _)| owner)
    };
    if let Some(owner) = owner(typed) {
        return Error::usage(format!("{typed} is an option of {owner}; {remedy}"));
    }
    let own = siblings::listing(command);
    let completions = Vec::from_iter(own.lines().filter(|option| option.starts_with(typed)));
    let all = own.lines().chain(others.iter().flat_map(|(_, listing)| listing.lines()));
    let long_names = all.filter_map(|option| option.strip_prefix("--"));
    let meant = match nearest(typed.trim_start_matches('-'), long_names) {
        _ if !completions.is_empty() => {
            completions[..completions.len().min(MOST_COMPLETIONS)].join(" or ")
        }
        Some(name) => match format!("--{name}") {
            option if own.lines().any(|own| own == option) => option,
            option => format!("{option} of {}", owner(&option).map_or(asked, String::as_str)),
        },
        None => return with_help(format!("unknown option {typed}"), asked),
    };
    with_help(format!("unknown option {typed} (did you mean {meant}?)"), asked)
}

/// clap's error in plain words. It points to the help of the command called `asked`.
pub fn usage_error(error: &clap::Error, asked: &str) -> Error {
    let option = option_names(error, ContextKind::InvalidArg);
    let value = context(error, ContextKind::InvalidValue);
    let other = option_names(error, ContextKind::PriorArg);
    let text = match (error.kind(), error.get(ContextKind::ValidValue), error.source()) {
        (ErrorKind::UnknownArgument, ..) => {
            format!("`{}` is one argument too many", context(error, ContextKind::InvalidArg))
        }
        (ErrorKind::InvalidValue, ..) if value.is_empty() => format!("{option} needs a value"),
        (ErrorKind::InvalidValue, Some(ContextValue::Strings(choices)), _) => {
            let hint = did_you_mean(&value, choices.iter().map(String::as_str));
            format!("{option} cannot be `{value}`{hint}; it takes {}", choices.join(", "))
        }
        (ErrorKind::ValueValidation, _, Some(cause)) => {
            format!("{option} cannot be `{value}`: {}", plain_cause(cause))
        }
        (ErrorKind::TooManyValues, ..) => format!("{option} does not take the value `{value}`"),
        (ErrorKind::NoEquals, ..) => format!("write `=` between {option} and its value"),
        (ErrorKind::ArgumentConflict, ..) if !other.is_empty() && other != option => {
            format!("{option} cannot be used with {other}")
        }
        (ErrorKind::MissingRequiredArgument, ..) => format!("these options also need {option}"),
        _ => {
            let rendered = error.to_string();
            rendered.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
        }
    };
    with_help(text, asked)
}

/// The standard library's errors about numbers speak of digits, strings and types.
fn plain_cause(cause: &(dyn std::error::Error + 'static)) -> String {
    match cause.downcast_ref::<ParseIntError>().map(ParseIntError::kind) {
        Some(IntErrorKind::Zero) => "it must be above zero".into(),
        Some(IntErrorKind::PosOverflow) => "it is too large".into(),
        Some(_) => "it takes a whole number".into(),
        None if cause.is::<ParseFloatError>() => "it takes a number".into(),
        None => cause.to_string(),
    }
}

fn context(error: &clap::Error, kind: ContextKind) -> String {
    error.get(kind).map(ToString::to_string).unwrap_or_default()
}

/// The options that the error names, without what clap adds to them: `--top` for `--top <N>`.
fn option_names(error: &clap::Error, kind: ContextKind) -> String {
    let options = match error.get(kind) {
        Some(ContextValue::Strings(options)) => &options[..],
        Some(ContextValue::String(option)) => std::slice::from_ref(option),
        _ => &[],
    };
    let names = options.iter().map(|option| match option.starts_with('-') {
        true => option.split([' ', '[', '=']).next().unwrap_or(option),
        false => option.trim_matches(['<', '>', '[', ']', '.']),
    });
    Vec::from_iter(names).join(" and ")
}

fn with_help(text: String, asked: &str) -> Error {
    Error::usage(format!("{text}; see {asked} --help"))
}
