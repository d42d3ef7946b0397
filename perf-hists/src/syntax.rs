//! A verb's command line: the options of its stages, and perf's spellings on top of them.
//!
//! The stages' options are copied from their own declarations, so a new one needs no change here.
//! Their values stay text. The stage's parser reads them, and alone knows what is valid.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};
use perf_ingest::ARCHIVE_HEADING;

use crate::call::Setting;
use crate::perf_options::{Fate, PerfOption, Spelling};
use crate::plan::Plan;
use crate::stages::Stage;

pub struct Syntax {
    pub verb: &'static str,
    /// The stages whose options it takes. An option goes to every stage that has it.
    pub stages: &'static [(Stage, Taken)],
    /// The stage that shows the result.
    pub last: Stage,
    /// perf's options. They have the first claim to a letter or an abbreviation.
    pub perf: &'static [&'static [PerfOption]],
}

/// Which options of a stage a verb takes, by their long names with spaces between them.
#[derive(Clone, Copy)]
pub enum Taken {
    AllBut(&'static str),
    Only(&'static str),
}

impl Taken {
    fn has(self, name: &str) -> bool {
        let (Self::AllBut(list) | Self::Only(list)) = self;
        // Where the stages read and what they pass on is the plan's business.
        !["input", "json"].contains(&name)
            && list.split_whitespace().any(|listed| listed == name) == matches!(self, Self::Only(_))
    }
}

/// What an option does to a plan.
enum Effect {
    Set(Vec<Stage>, &'static str),
    /// Takes back its opposite, as `--demangle` does `--no-demangle`.
    Unset(Vec<Stage>, &'static str),
    Record(&'static str),
    Refuse(&'static str),
    /// The verb reads it itself, or nothing does.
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
    /// Adds the options to a command, which has the verb's own already. That takes a millisecond,
    /// so verbs [defer](Command::defer) it.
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
        let mut plan = Plan::new(self.verb, self.last, matches.get_flag("pipeline"));
        let options = self.options();
        let mut given: Vec<_> = options
            .iter()
            .flat_map(|option| occurrences(option, matches).map(move |given| (given, option)))
            .collect();
        given.sort_by_key(|&((position, _), _)| position);
        for ((_, value), option) in given {
            match &option.effect {
                Effect::Set(stages, name) => stages.iter().for_each(|&stage| {
                    plan.call_mut(stage).settings.push(Setting { name, value: value.clone() })
                }),
                Effect::Unset(stages, name) => {
                    stages.iter().for_each(|&stage| plan.call_mut(stage).remove(name))
                }
                Effect::Record(name) => {
                    plan.recorder.get_or_insert_default().push(Setting { name, value }.word())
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
        Ok(plan)
    }

    fn spellings(&self) -> impl Iterator<Item = (Spelling, Fate)> {
        self.perf.iter().copied().flatten().map(|&(text, fate)| (Spelling::of(text), fate))
    }

    fn options(&self) -> Vec<VerbOption> {
        let mut options = self.stages_options();
        for (spelling, fate) in self.spellings() {
            let name = spelling.name;
            let stages_of = |name: &str| {
                options.iter().find_map(|option| match &option.effect {
                    Effect::Set(stages, known) if *known == name => Some((stages.clone(), *known)),
                    _ => None,
                })
            };
            let (effect, help) = match fate {
                Fate::Recorder(name) => (Effect::Record(name), Some("As for perf record".into())),
                Fate::Called(other) => {
                    let (stages, other) = stages_of(other).expect("a stage has the option");
                    (Effect::Set(stages, other), Some(format!("The same as --{other}")))
                }
                _ if stages_of(name).is_some() => continue,
                Fate::Same => match stages_of(&format!("no-{name}")) {
                    Some((stages, opposite)) => (Effect::Unset(stages, opposite), None),
                    None => (Effect::Nothing, None),
                },
                Fate::Harmless => (Effect::Nothing, None),
                Fate::Refused(reason) => (Effect::Refuse(reason), None),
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
            // The verb `archive` has these, and `--source` means something else to the others.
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
        let negation = |(spelling, _): (Spelling, Fate)| {
            let negated = format!("no-{}", spelling.name);
            if spelling.needs_value || options.iter().any(|option| option.name == negated) {
                return None;
            }
            let effect = match &options.iter().find(|option| option.name == spelling.name)?.effect {
                Effect::Set(stages, name) => Effect::Unset(stages.clone(), name),
                Effect::Record(_) => return None,
                _ => Effect::Nothing,
            };
            // clap wants names that last, and there are a few dozen.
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

/// The starts of `name` that are enough for perf, though an option of ours may share them.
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
