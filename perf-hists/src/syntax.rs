//! A verb's command line: the options of its stages, and perf's spellings on top of them.
//!
//! The stages' options are copied from their own declarations, so a new one needs no change here.
//! Each value is passed as text to its stage's parser, which alone knows what is valid.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::stage::command_line::{CommandLine, option_word};
use hists_core::{Error, Result, stage};
use perf_ingest::ARCHIVE_HEADING;

use crate::perf_options::{Handling, PerfOption, Spelling};
use crate::plan::{Plan, RecorderRequest};
use crate::stages::{Stage, parse_options};

pub struct Syntax {
    pub verb: &'static str,
    /// The stages whose options it takes. An option goes to every stage that has it.
    pub stages: &'static [(Stage, Taken)],
    /// The stage that shows the result.
    pub last: Stage,
    /// perf's options. Their letters and abbreviations win over those of the stages.
    pub perf: &'static [&'static [PerfOption]],
}

/// Which options of a stage a verb takes, by their long names with spaces between them.
#[derive(Clone, Copy)]
pub enum Taken {
    AllBut(&'static str),
    Only(&'static str),
}

impl Taken {
    fn names(self) -> impl Iterator<Item = &'static str> {
        let (Self::AllBut(list) | Self::Only(list)) = self;
        list.split_whitespace()
    }

    fn has(self, name: &str) -> bool {
        // The plan decides where the stages read, and in what form they write.
        !["input", "json"].contains(&name)
            && self.names().any(|listed| listed == name) == matches!(self, Self::Only(_))
    }
}

/// What an option does to a plan.
enum Effect {
    /// Gives these stages the option of this name.
    Set(Vec<Stage>, &'static str),
    /// The same, with this text before the value.
    SetTo(Vec<Stage>, &'static str, &'static str),
    /// Takes back its opposite, as `--demangle` does `--no-demangle`.
    Unset(Vec<Stage>, &'static str),
    /// Gives `perf record` the option of this name.
    Record(&'static str),
    /// Fails, for this reason.
    Refuse(&'static str),
    /// The verb reads the option itself, or the option is ignored.
    Nothing,
}

struct VerbOption {
    name: &'static str,
    declaration: Arg,
    effect: Effect,
}

/// Stands for the value of an option that may have one, and was given none. No word holds a NUL.
const NO_VALUE: &str = "\0";

impl Syntax {
    /// Adds the stages' and perf's options to a command that has the verb's own options already.
    /// This takes a millisecond, so each verb [defers](Command::defer) it until the verb is used.
    pub fn declare(&self, command: Command) -> Command {
        let own: Vec<Arg> = command.get_arguments().cloned().collect();
        let mut options = self.options();
        options.retain(|option| own.iter().all(|own| own.get_long() != Some(option.name)));
        let mut letters: Vec<char> = own.iter().filter_map(Arg::get_short).collect();
        let perfs = Vec::from_iter(self.spellings().map(|(spelling, _)| spelling));
        letters.extend(perfs.iter().filter_map(|spelling| spelling.letter));
        let is_name = |text: &str| {
            options.iter().any(|option| option.name == text)
                || own.iter().any(|own| own.get_long() == Some(text))
        };
        let mut declarations = Vec::new();
        for VerbOption { name, declaration, .. } in &options {
            let known = perfs.iter().find(|spelling| spelling.name == *name);
            let stages = declaration.get_short().filter(|letter| !letters.contains(letter));
            let letter = known.and_then(|spelling| spelling.letter).or(stages);
            letters.extend(letter);
            let abbreviations = abbreviations(name, &perfs).filter(|text| !is_name(text));
            declarations.push(declaration.clone().short(letter).aliases(abbreviations));
        }
        let pipeline = Arg::new("pipeline")
            .long("pipeline")
            .action(ArgAction::SetTrue)
            .help("Print the shell pipeline that gives the same bytes, and do nothing else");
        command.arg(pipeline).args(declarations).infer_long_args(true).args_override_self(true)
    }

    /// A plan with what the options say, and no input yet.
    pub fn plan(&self, matches: &ArgMatches) -> Result<Plan> {
        let mut lines = Stage::ALL.map(|stage| CommandLine::new([stage.name()]));
        let mut recorder: Option<RecorderRequest> = None;
        let options = self.options();
        let mut given: Vec<_> = options
            .iter()
            .flat_map(|option| occurrences(option, matches).map(move |given| (given, option)))
            .collect();
        given.sort_by_key(|&((position, _), _)| position);
        for ((_, value), option) in given {
            match &option.effect {
                Effect::Set(stages, name) => stages.iter().for_each(|&stage| {
                    lines[stage as usize].options.push((name.to_string(), value.clone()))
                }),
                Effect::SetTo(stages, name, start) => {
                    let mut text = OsString::from(start);
                    text.extend(value);
                    stages.iter().for_each(|&stage| lines[stage as usize].add(name, &text));
                }
                Effect::Unset(stages, name) => {
                    stages.iter().for_each(|&stage| _ = lines[stage as usize].take(name))
                }
                Effect::Record(name) => {
                    let recorder = recorder.get_or_insert_default();
                    recorder.options.push(option_word(name, value.as_deref()));
                    recorder.arguments.options.push((option.name.into(), value));
                }
                Effect::Refuse(reason) => {
                    return Err(Error::usage(format!(
                        "--{} is not supported: {reason}",
                        option.name
                    )));
                }
                Effect::Nothing => {}
            }
        }
        let [ingest, collapse, sort, render, annotate] = &lines;
        Ok(Plan {
            verb: self.verb,
            recorder,
            inputs: Vec::new(),
            labels_by_path: false,
            ingest: perf_ingest::Options { ui: stage::ui(), ..parse_options(ingest, self.verb)? },
            collapse: perf_collapse::Options {
                ui: stage::ui(),
                ..parse_options(collapse, self.verb)?
            },
            sort: parse_options(sort, self.verb)?,
            render: perf_render::Options { ui: stage::ui(), ..parse_options(render, self.verb)? },
            annotate: perf_annotate::Options {
                ui: stage::ui(),
                ..parse_options(annotate, self.verb)?
            },
            last: self.last,
            trailing_listings: None,
            has_settings: false,
            is_only_printed: matches.get_flag("pipeline"),
        })
    }

    fn spellings(&self) -> impl Iterator<Item = (Spelling, Handling)> {
        self.perf.iter().copied().flatten().map(|&(text, handling)| (Spelling::of(text), handling))
    }

    fn options(&self) -> Vec<VerbOption> {
        let mut options = self.stages_options();
        for (spelling, handling) in self.spellings() {
            let name = spelling.name;
            let stages_of = |name: &str| {
                options.iter().find_map(|option| match &option.effect {
                    Effect::Set(stages, known) if *known == name => Some((stages.clone(), *known)),
                    _ => None,
                })
            };
            let (effect, help) = match handling {
                Handling::Recorder(name) => {
                    (Effect::Record(name), Some("As for perf record".into()))
                }
                Handling::Called(other) => {
                    let (stages, other) = stages_of(other).expect("a stage has the option");
                    (Effect::Set(stages, other), Some(format!("The same as --{other}")))
                }
                Handling::Means(other, start) => {
                    let (stages, other) = stages_of(other).expect("a stage has the option");
                    let value = if spelling.takes_value { "..." } else { "" };
                    let help = format!("The same as --{other}={start}{value}");
                    (Effect::SetTo(stages, other, start), Some(help))
                }
                _ if stages_of(name).is_some() => continue,
                Handling::Same => match stages_of(&format!("no-{name}")) {
                    Some((stages, opposite)) => (Effect::Unset(stages, opposite), None),
                    None => (Effect::Nothing, None),
                },
                Handling::Ignored => (Effect::Nothing, None),
                Handling::Refused(reason) => (Effect::Refuse(reason), None),
            };
            let declaration = declaration(name, spelling.takes_value, spelling.needs_value)
                .require_equals(spelling.takes_value && !spelling.needs_value)
                .hide(help.is_none())
                .help(help.unwrap_or_default())
                .help_heading("Other options of perf");
            options.retain(|option| option.name != name);
            options.push(VerbOption { name, declaration, effect });
        }
        let negations = self.negations(&options);
        options.extend(negations);
        options
    }

    fn stages_options(&self) -> Vec<VerbOption> {
        let mut options: Vec<VerbOption> = Vec::new();
        for &(stage, taken) in self.stages {
            debug_assert!(taken.names().all(|name| stage.has_option(name)), "a name is misspelt");
            // Only the verb `archive` takes these options. Elsewhere `--source` is perf-annotate's.
            let is_for_archives = |it: &Arg| it.get_help_heading() == Some(ARCHIVE_HEADING);
            for original in stage.command().get_arguments().filter(|it| !is_for_archives(it)) {
                let Some(name) = original.get_long().filter(|name| taken.has(name)) else {
                    continue;
                };
                match options.iter_mut().find(|option| option.name == name) {
                    Some(VerbOption { effect: Effect::Set(stages, _), .. }) => stages.push(stage),
                    _ => options.push(VerbOption {
                        name,
                        declaration: copy(name, original, stage),
                        effect: Effect::Set(vec![stage], name),
                    }),
                }
            }
        }
        options
    }

    /// perf takes `--no-` before any flag.
    fn negations(&self, options: &[VerbOption]) -> Vec<VerbOption> {
        let negation = |(spelling, _): (Spelling, Handling)| {
            let negated = format!("no-{}", spelling.name);
            if spelling.needs_value || options.iter().any(|option| option.name == negated) {
                return None;
            }
            let effect = match &options.iter().find(|option| option.name == spelling.name)?.effect {
                Effect::Set(stages, name) => Effect::Unset(stages.clone(), name),
                Effect::Record(_) => return None,
                _ => Effect::Nothing,
            };
            // clap needs static names. Leaking a few dozen of them is harmless.
            let name: &str = negated.leak();
            Some(VerbOption {
                name,
                declaration: declaration(name, false, false).hide(true),
                effect,
            })
        };
        self.spellings().filter_map(negation).collect()
    }
}

/// The abbreviations of `name` that perf accepts. They stay valid even where an option that only
/// the stages have would make them ambiguous.
fn abbreviations(name: &'static str, perfs: &[Spelling]) -> impl Iterator<Item = &'static str> {
    let (own, others): (Vec<_>, Vec<_>) =
        perfs.iter().map(|spelling| spelling.name).partition(|known| *known == name);
    let shared = |other: &&str| other.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    let shortest = others.iter().map(shared).max().unwrap_or(0) + 1;
    (shortest..name.len()).filter(move |_| !own.is_empty()).map(move |length| &name[..length])
}

fn declaration(name: &'static str, takes_value: bool, needs_value: bool) -> Arg {
    let option = Arg::new(name).long(name);
    if !takes_value {
        return option.action(ArgAction::SetTrue);
    }
    let option = option.action(ArgAction::Append).value_parser(value_parser!(OsString));
    match needs_value {
        true => option.allow_hyphen_values(true),
        false => option.num_args(0..=1).default_missing_value(NO_VALUE),
    }
}

/// A stage's option with its spellings and its help, but without its parser.
fn copy(name: &'static str, original: &'static Arg, stage: Stage) -> Arg {
    let takes_value = original.get_action().takes_values();
    let needs_value = original.get_num_args().is_none_or(|range| range.min_values() > 0);
    let choices: Vec<_> = original.get_possible_values();
    let choices: Vec<_> =
        choices.iter().filter(|_| takes_value).map(|choice| choice.get_name()).collect();
    let default =
        original.get_default_values().first().filter(|_| !original.is_hide_default_value_set());
    let with_values = |help: String| {
        let choices = (!choices.is_empty()).then(|| format!(" [{}]", choices.join(", ")));
        let default = default.map(|default| format!(" [default: {}]", default.display()));
        help + &choices.unwrap_or_default() + &default.unwrap_or_default()
    };
    let mut copy = declaration(name, takes_value, needs_value)
        .short(original.get_short())
        .aliases(original.get_all_aliases().unwrap_or_default())
        .require_equals(original.is_require_equals_set())
        .hide(original.is_hide_set())
        .help_heading(original.get_help_heading().unwrap_or(stage.heading()))
        .help(with_values(original.get_help().map(ToString::to_string).unwrap_or_default()));
    if let Some(help) = original.get_long_help() {
        copy = copy.long_help(with_values(help.to_string()));
    }
    match original.get_value_names().filter(|_| takes_value) {
        Some(names) => copy.value_names(names).value_hint(original.get_value_hint()),
        None => copy,
    }
}

/// Each time that an option was given: its position on the command line, and its value.
fn occurrences(
    option: &VerbOption,
    matches: &ArgMatches,
) -> impl Iterator<Item = (usize, Option<OsString>)> {
    let is_given = matches.value_source(option.name) == Some(ValueSource::CommandLine);
    let takes_value = option.declaration.get_action().takes_values();
    let given =
        matches.indices_of(option.name).zip(matches.get_raw(option.name)).filter(|_| is_given);
    given.into_iter().flat_map(|(positions, values)| positions.zip(values)).map(
        move |(position, value)| {
            (position, (takes_value && value != NO_VALUE).then(|| value.to_owned()))
        },
    )
}
