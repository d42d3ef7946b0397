//! Reading the words that a user gives for `perf record`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use hists_core::spelling::nearest;
use hists_core::{Error, Result};

/// The short options of `perf record` that take a value.
const LETTERS_WITH_VALUES: &str = "cCDeFGjkmoprtu";
/// The long options that take the next word as their value, up to perf 7.3.
const NAMES_WITH_VALUES: &str = "affinity branch-filter call-graph cgroup clang-opt clang-path \
    clockid control count cpu delay event filter freq max-size mmap-flush mmap-pages \
    num-thread-synthesize off-cpu-thresh output pfm-events pid proc-map-timeout realtime \
    setup-filter switch-max-files switch-output-event synth tid uid vmlinux wait-budget";
/// perf's other long options.
const OTHER_NAMES: &str = "aio all-cgroups all-cpus all-kernel all-user aux-sample branch-any \
                           buildid-all buildid-mmap code-page-size compression-level data \
                           data-mmap data-page-size debuginfod dry-run exclude-perf group \
                           intr-regs kcore kernel-callchains latency namespaces no-bpf-event \
                           no-buffering no-buildid no-buildid-cache no-inherit no-samples off-cpu \
                           overwrite per-thread period phys-data quiet raw-samples running-time \
                           sample-cpu sample-identifier sample-mem-info snapshot stat strict-freq \
                           switch-events switch-output tail-synthesize threads timestamp \
                           timestamp-boundary timestamp-filename transaction user-callchains \
                           user-regs verbose weight";
/// The options that only `perf-hists record` has. Unlike perf's, they cannot be abbreviated.
const OWN_NAMES: &str = "critical-path no-runtime-support pipeline spans wait-budget wall";

/// The words before the command, whose own options must not be taken for perf's.
pub fn perfs_options(words: &[OsString]) -> &[OsString] {
    let mut may_be_value = false;
    let is_option = |word: &&OsString| {
        let word = word.to_string_lossy();
        let is_option = word != "--" && (may_be_value || word.starts_with('-'));
        may_be_value = word.starts_with('-') && may_take_next_word(&word);
        is_option
    };
    &words[..words.iter().take_while(is_option).count()]
}

/// Fails if a long option is neither perf's nor ours. perf would answer it with two hundred lines
/// of help. `installed` lists the options of the installed perf, which may be newer than these
/// lists.
pub fn check_names(words: &[OsString], installed: impl Fn() -> String) -> Result<()> {
    let is_own = |name: &str| OWN_NAMES.split(' ').any(|own| own == name);
    let names = NAMES_WITH_VALUES.split_whitespace().chain(OTHER_NAMES.split_whitespace());
    let perfs = Vec::from_iter(names.filter(|name| !is_own(name)));
    let mut is_value = false;
    for word in perfs_options(words).iter().map(|word| word.to_string_lossy()) {
        let option = word.strip_prefix("--").filter(|_| !is_value);
        is_value = !is_value && may_take_next_word(&word);
        let Some(typed) = option.and_then(|option| option.split('=').next()) else { continue };
        // perf takes the start of a name for the whole, and adds or drops `no-` for the opposite.
        let fits = |name: &str| {
            name.starts_with(typed)
                || name.trim_start_matches("no-").starts_with(typed.trim_start_matches("no-"))
        };
        let is_known = is_own(typed)
            || perfs.iter().any(|name| fits(name))
            || installed().split_whitespace().any(|option| fits(option.trim_start_matches('-')));
        if !is_known {
            let meant = nearest(typed, OWN_NAMES.split(' ').chain(perfs.iter().copied()));
            let hint = meant.map(|name| format!(" (did you mean --{name}?)")).unwrap_or_default();
            return Err(Error::usage(format!(
                "unknown option --{typed}{hint}; see perf-hists record --help"
            )));
        }
    }
    Ok(())
}

/// Whether the user has given a rate or a period for all events.
pub fn has_rate(options: &[OsString]) -> bool {
    value(options, 'F', "freq").or(value(options, 'c', "count")).is_some()
}

/// Whether the word after `option` may be its value. A long option may be abbreviated. In a word of
/// short options, the first letter that takes a value uses the rest of the word, so only a final
/// letter takes the next word.
fn may_take_next_word(option: &str) -> bool {
    match option.strip_prefix("--") {
        Some("off-cpu" | "switch-output") => false,
        Some(name) => NAMES_WITH_VALUES.split_whitespace().any(|known| known.starts_with(name)),
        None => {
            option.find(|letter| LETTERS_WITH_VALUES.contains(letter)) == Some(option.len() - 1)
        }
    }
}

/// Where an option's value is among the words: in which word, and from which byte of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValuePosition {
    pub word: usize,
    pub start: usize,
}

impl ValuePosition {
    pub fn value(self, words: &[OsString]) -> &OsStr {
        OsStr::from_bytes(&words[self.word].as_bytes()[self.start..])
    }
}

/// The position of each value that an option has before the command. perf takes `-e X`, `-eX`,
/// `-ge X`, `--event X` and `--event=X` alike.
pub fn value_positions(words: &[OsString], letter: char, long: &str) -> Vec<ValuePosition> {
    let options = perfs_options(words);
    let position = |(word, text): (usize, &OsString)| {
        let text = text.to_string_lossy();
        let name_end = match text.strip_prefix("--") {
            Some(option) => match option.split_once('=') {
                Some((name, _)) if abbreviates(name, long) => {
                    return Some(ValuePosition { word, start: name.len() + "--=".len() });
                }
                None if abbreviates(option, long) => text.len(),
                _ => return None,
            },
            None => {
                let first = text.strip_prefix('-')?.find(|it| LETTERS_WITH_VALUES.contains(it))?;
                text[first + 1..].starts_with(letter).then_some(first + 2)?
            }
        };
        match name_end < text.len() {
            true => Some(ValuePosition { word, start: name_end }),
            false => {
                (word + 1 < options.len()).then_some(ValuePosition { word: word + 1, start: 0 })
            }
        }
    };
    options.iter().enumerate().filter_map(position).collect()
}

/// perf takes the start of a long option's name for the whole. Shorter starts are ambiguous.
fn abbreviates(name: &str, long: &str) -> bool {
    name.len() >= 3 && long.starts_with(name)
}

/// Whether an option without a value is given before the command, alone or among other letters.
pub fn has_flag(words: &[OsString], letter: char, long: &str) -> bool {
    perfs_options(words).iter().any(|word| match word.to_string_lossy().strip_prefix('-') {
        Some(name) if name.starts_with('-') => name[1..] == *long,
        Some(letters) => letters
            .chars()
            .take_while(|&it| !LETTERS_WITH_VALUES.contains(it))
            .any(|it| it == letter),
        None => false,
    })
}

/// Removes `flag` from the words before the command. Returns whether it was there.
pub fn take_flag(words: &mut Vec<OsString>, flag: &str) -> bool {
    let options = ..perfs_options(words).len();
    words.extract_if(options, |word| word == flag).count() > 0
}

/// Removes an option and its values from the words before the command, and returns the last value.
/// Flags that share its word stay, so `-gF 99` becomes `-g`.
pub fn take_value(words: &mut Vec<OsString>, letter: char, long: &str) -> Option<OsString> {
    let last = value(words, letter, long).map(OsString::from);
    for ValuePosition { mut word, start } in value_positions(words, letter, long).into_iter().rev()
    {
        if start == 0 {
            words.remove(word);
            word -= 1;
        }
        let option = words.remove(word).to_string_lossy().into_owned();
        let flags = option.split(letter).next().unwrap_or_default();
        if flags != "-" && !option.starts_with("--") {
            words.insert(word, flags.into());
        }
    }
    last
}

/// The value of an option. If the option is repeated, the last value counts.
pub fn value<'a>(words: &'a [OsString], letter: char, long: &str) -> Option<&'a OsStr> {
    value_positions(words, letter, long).last().map(|position| position.value(words))
}

/// Whether a word before the command starts with `start`.
pub fn mentions(words: &[OsString], start: &str) -> bool {
    perfs_options(words).iter().any(|word| word.as_bytes().starts_with(start.as_bytes()))
}

/// The words of a command line that has no quotes.
#[cfg(test)]
pub fn split(line: &str) -> Vec<OsString> {
    line.split(' ').map(OsString::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_end_where_the_command_starts() {
        for (line, options) in [
            ("-g ./app -o out", 1),
            ("-e cycles python3 -m json.tool", 2),
            ("-gF 99 -ecycles sh -c true", 3),
            ("--freq=99 --wall ./app --wall", 2),
            ("--call-graph fp -o - -p 12", 6),
            ("-a -- sleep 1", 1),
            ("./app -F", 0),
            ("--quiet ./app --wall -o out", 1),
            ("--off-cpu --out a.data ./app", 3),
        ] {
            assert_eq!(perfs_options(&split(line)).len(), options, "{line}");
        }
    }

    #[test]
    fn a_value_is_found_in_every_spelling() {
        for line in
            ["-o a", "-oa", "-go a -- ls -o b", "--out a", "--output a", "-ob --output=a ls -ob"]
        {
            assert_eq!(value(&split(line), 'o', "output"), Some("a".as_ref()), "{line}");
        }
        for line in ["-ecpu-clock", "--output-max-size=1G", "-o", "ls -o a"] {
            assert_eq!(value(&split(line), 'o', "output"), None, "{line}");
        }
    }

    #[test]
    fn a_value_is_taken_from_perfs_options_however_it_is_spelled() {
        for (line, rate, rest) in [
            ("-F9 -p 1 --freq 99 -- ls -F", Some("99"), "-p 1 -- ls -F"),
            ("-gF 99 --fre=7 -qF5 ls", Some("5"), "-g -q ls"),
            ("-g ls -F a", None, "-g ls -F a"),
        ] {
            let mut words = split(line);
            assert_eq!(take_value(&mut words, 'F', "freq"), rate.map(OsString::from));
            assert_eq!(words, split(rest));
        }
    }
}
