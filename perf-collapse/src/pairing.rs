//! Making the same event, object or function look the same in different recordings.

use std::path::Path;
use std::sync::LazyLock;

use hists_core::engine::diff::vet_runs;
use hists_core::model::Profile;
use hists_core::{Error, Result, stage};
use regex::Regex;

use crate::options::Options;
use crate::rewrite::Renamer;

type Rules = LazyLock<Vec<(Regex, &'static str)>>;

fn compile(rules: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    rules
        .iter()
        .map(|&(from, to)| (Regex::new(from).expect("the tests use every rule"), to))
        .collect()
}

/// A JIT's objects are named after its process.
static OBJECTS: Rules = LazyLock::new(|| {
    compile(&[(r"^(\[JIT\] tid \d+|perf-\d+\.map|jit-\d+\.dump|jitted-\d+-\d+\.so)$", "[JIT]")])
});

/// What changes in a function's name from one build or run to the next.
static FUNCTIONS: Rules = LazyLock::new(|| {
    compile(&[
        // The clones and parts that GCC and LLVM make.
        (
            r"(\.(isra|constprop|part|cold|lto_priv|localalias|llvm|__uniq|specialized)(\.\d+)?)+$",
            "",
        ),
        (r"( \[clone [^\]]*\])+$", ""),
        // Rust's hashes: demangled, mangled, and those of crates.
        (r"::h[0-9a-f]{16}$", ""),
        (r"^(_ZN.*)17h[0-9a-f]{16}E$", "${1}E"),
        (r"(\w)\[[0-9a-f]{8,16}\]::", "$1::"),
        // V8's tiers. Then the script's folder and the position in it, if the function has a name.
        (r"^(JS|LazyCompile|Function|InterpretedFunction):[~^+*]?'?", "JS:"),
        (r"^(JS:\S[^/]*) \S*?([^/\s]+?):\d+(:\d+)?$", "$1 $2"),
        // .NET's tiers, the JVM's lambdas, and BPF's tags.
        (r"\[(MinOptJitted|Optimized\w*|QuickJitted|Instrumented\w*|PreJIT|Tier[-\w]+)\]$", ""),
        (r"\$\$Lambda(\$\d+)?[/.]0x[0-9a-f]+", "$$$$Lambda"),
        (r"^bpf_prog_[0-9a-f]{16}_", "bpf_prog_"),
    ])
});

fn plain(rules: &Rules, name: &str) -> Option<String> {
    let apply =
        |name: String, (from, to): &(Regex, &str)| from.replace_all(&name, *to).into_owned();
    Some(rules.iter().fold(name.to_owned(), apply))
        .filter(|plain| !plain.is_empty() && plain != name)
}

/// Gives names their form for pairing, as far as the profile needs it. It returns warnings.
pub fn pair(profile: &mut Profile, options: &Options) -> Vec<String> {
    // A saved diff has been through this, and its filters may have emptied a run since.
    let mut warnings = if options.diff { vet_runs(profile) } else { Vec::new() };
    let Profile { meta, tables, .. } = profile;
    if !meta.is_one_recording() {
        let objects = tables.objects.items_mut().iter_mut().map(|object| &mut object.name);
        Renamer::new(&mut tables.strings, |name: &str| plain(&OBJECTS, name)).rename_all(objects);
    }
    if meta.sides.is_empty() {
        return Vec::new();
    }
    let symbols = tables.symbols.items_mut().iter_mut().map(|symbol| &mut symbol.name);
    Renamer::new(&mut tables.strings, |name: &str| plain(&FUNCTIONS, name)).rename_all(symbols);
    for (side, name) in (0..).zip(&meta.sides) {
        let has = |event: &str| {
            meta.series.iter().any(|series| series.side == side && series.event == event)
        };
        let lacking = meta.series.iter().filter(|series| !has(&series.event));
        warnings.extend(
            lacking.map(|series| {
                format!("{name} lacks the event {}, which is left out", series.event)
            }),
        );
    }
    warnings.dedup();
    if !meta.detail.runs {
        warnings.push("a side's runs were merged into one, so their spread is unknown; concatenate them instead".into());
    }
    warnings
}

/// The sides of a diff.
pub struct Sides {
    names: Vec<String>,
    baseline_events: Vec<String>,
}

impl Sides {
    pub fn new(paths: &[&Path]) -> Self {
        Self {
            names: paths.iter().map(|path| path.display().to_string()).collect(),
            baseline_events: Vec::new(),
        }
    }

    /// Puts a run on `side`.
    pub fn assign(&mut self, run: &mut Profile, side: usize) -> Result<()> {
        let meta = &mut run.meta;
        if !meta.sides.is_empty() {
            return Err(Error::usage(
                "it is a diff already; leave out --diff to give it other keys",
            ));
        }
        meta.sides.clone_from(&self.names);
        meta.runs.iter_mut().for_each(|run| run.side = side as u32);
        let own: Vec<String> = meta.series.iter().map(|series| series.event.clone()).collect();
        for series in &mut meta.series {
            (series.side, series.group) = (side as u32, None);
            let alike =
                |known: &&String| !own.contains(known) && bare(known) == bare(&series.event);
            if self.baseline_events.contains(&series.event) {
                continue;
            } else if side == 0 {
                self.baseline_events.push(series.event.clone());
            } else if let Some(known) = self.baseline_events.iter().find(alike) {
                stage::warn(format!(
                    "{}: its {} is compared with {known}",
                    self.names[side], series.event
                ));
                series.event.clone_from(known);
            }
        }
        let shared = side == 0
            || meta.series.iter().any(|series| self.baseline_events.contains(&series.event));
        shared.then_some(()).ok_or_else(|| {
            Error::failed(format!(
                "it has none of the baseline's events; record {}",
                self.baseline_events.join(", ")
            ))
        })
    }
}

/// An event without its modifiers, as perf diff pairs them.
fn bare(event: &str) -> &str {
    let are_modifiers =
        |letters: &str| letters.chars().all(|letter| "ukhIGHpPSDWe".contains(letter));
    event
        .rsplit_once(':')
        .filter(|(_, letters)| are_modifiers(letters))
        .map_or(event, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_lose_what_differs_between_builds() {
        for (name, paired) in [
            ("parse.isra.0.cold", "parse"),
            ("app::run.llvm.8812", "app::run"),
            ("ns::f(int) [clone .constprop.3]", "ns::f(int)"),
            ("app::run::h0123456789abcdef", "app::run"),
            ("_ZN3app3run17h0123456789abcdefE", "_ZN3app3runE"),
            ("app[9f3c1a2b44d0e871]::run", "app::run"),
            ("LazyCompile:*get size /old/a.js:10:3", "JS:get size a.js"),
            ("JS:~visit node:fs:12:9", "JS:visit node:fs"),
            ("JS:^ /srv/a.js:10:3", "JS: /srv/a.js:10:3"),
            ("void App::Run()[OptimizedTier1]", "void App::Run()"),
            ("App$$Lambda$14/0x000078.run", "App$$Lambda.run"),
            ("bpf_prog_0123456789abcdef_filter", "bpf_prog_filter"),
        ] {
            assert_eq!(plain(&FUNCTIONS, name).as_deref(), Some(paired));
        }
        assert_eq!(plain(&FUNCTIONS, "main.partition"), None);
        assert_eq!(plain(&OBJECTS, "[JIT] tid 42").as_deref(), Some("[JIT]"));
        assert_eq!(
            [bare("cycles:uP"), bare("sched:sched_switch")],
            ["cycles", "sched:sched_switch"]
        );
    }
}
