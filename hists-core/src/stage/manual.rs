//! What `--generate` prints: a man page, or completions for a shell.

use std::io::{self, Write};

use clap::builder::PossibleValue;
use clap::{Arg, Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use super::siblings;

pub(super) fn option() -> Arg {
    let texts = ["man", "bash", "zsh", "fish"].map(PossibleValue::new);
    let for_siblings = PossibleValue::new("options").hide(true);
    Arg::new("generate")
        .long("generate")
        .value_name("WHAT")
        .value_parser(Vec::from_iter(texts.into_iter().chain([for_siblings])))
        .display_order(998)
        .help("Print the man page, or completions for a shell")
}

pub(super) fn generate(what: &str, mut command: Command) -> io::Result<Vec<u8>> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    match Shell::from_str(what, false) {
        Ok(Shell::Bash) => text = bash_completions(command),
        Ok(shell) => clap_complete::generate(shell, &mut command, name, &mut text),
        Err(_) if what == "options" => text = siblings::listing(&command).into_bytes(),
        Err(_) if command.has_subcommands() => page_with_verbs(command, &mut text)?,
        // perf has a perf-annotate(1) of its own, which ours must not replace.
        Err(_) => man(command).title(name.replacen("perf-", "perf-hists-", 1)).render(&mut text)?,
    }
    Ok(text)
}

/// Given a name with a hyphen, clap_complete writes a script that completes nothing after a verb.
fn bash_completions(mut command: Command) -> Vec<u8> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    let stand_in = name.replace('-', "_");
    clap_complete::generate(Shell::Bash, &mut command, &stand_in, &mut text);
    String::from_utf8_lossy(&text).replace(&format!(" {stand_in}\n"), &format!(" {name}\n")).into()
}

fn man(command: Command) -> Man {
    Man::new(command).manual("perf-hists")
}

/// Writes one man page for all verbs. A page for each is impossible, because `perf-hists-annotate`
/// is already the name of a stage's page.
fn page_with_verbs(command: Command, text: &mut Vec<u8>) -> io::Result<()> {
    let page = man(command.clone());
    for section in [Man::render_title, Man::render_name_section, Man::render_synopsis_section] {
        section(&page, text)?;
    }
    page.render_options_section(text)?;
    for verb in command.get_subcommands() {
        let name = format!("{} {}", command.get_name(), verb.get_name());
        let (page, mut part) = (man(verb.clone().bin_name(&name)), Vec::new());
        page.render_synopsis_section(&mut part)?;
        page.render_description_section(&mut part)?;
        page.render_options_section(&mut part)?;
        if verb.get_after_help().is_some() {
            page.render_extra_section(&mut part)?;
        }
        let subsections = String::from_utf8_lossy(&part).replace("\n.SH", "\n.SS");
        write!(text, ".SH \"{}\"\n{subsections}", name.to_uppercase())?;
    }
    Ok(())
}
