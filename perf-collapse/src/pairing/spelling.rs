//! Removes the parts of names that change between builds or runs, such as `.isra.0` or a hash.

use std::sync::LazyLock;

use hists_core::keys;
use hists_core::model::{Meta, Tables};
use regex::{Regex, RegexSet};

use crate::rewrite::Renamer;

/// Patterns with their replacements, and a quick test of whether any applies.
type Rules = LazyLock<(RegexSet, Vec<(Regex, &'static str)>)>;

fn compile(rules: &[(&str, &'static str)]) -> (RegexSet, Vec<(Regex, &'static str)>) {
    const TESTED: &str = "the tests use every rule";
    let any = RegexSet::new(rules.iter().map(|&(from, _)| from)).expect(TESTED);
    (any, rules.iter().map(|&(from, to)| (Regex::new(from).expect(TESTED), to)).collect())
}

/// JIT objects are named after their process id.
static OBJECTS: Rules = LazyLock::new(|| {
    compile(&[(r"^(\[JIT\] tid \d+|perf-\d+\.map|jit-\d+\.dump|jitted-\d+-\d+\.so)$", "[JIT]")])
});

static FUNCTIONS: Rules = LazyLock::new(|| {
    compile(&[
        // The clones and parts that GCC and LLVM make.
        (
            r"(\.(isra|constprop|part|cold|lto_priv|localalias|llvm|__uniq|specialized)(\.\d+)?)+$",
            "",
        ),
        (r"( \[clone [^\]]*\])+$", ""),
        // Rust's symbol hashes, demangled and mangled, and its crate hashes.
        (r"::h[0-9a-f]{16}$", ""),
        (r"^(_ZN.*)17h[0-9a-f]{16}E$", "${1}E"),
        (r"(\w)\[[0-9a-f]{8,16}\]::", "$1::"),
        // V8's tier markers, and then the script's folder and position if the function has a name.
        (r"^(JS|LazyCompile|Function|InterpretedFunction):[~^+*]?'?", "JS:"),
        (r"^(JS:\S[^/]*) \S*?([^/\s]+?):\d+(:\d+)?$", "$1 $2"),
        // .NET's tiers, the JVM's lambdas, and BPF's tags.
        (r"\[(MinOptJitted|Optimized\w*|QuickJitted|Instrumented\w*|PreJIT|Tier[-\w]+)\]$", ""),
        (r"\$\$Lambda(\$\d+)?[/.]0x[0-9a-f]+", "$$$$Lambda"),
        (r"^bpf_prog_[0-9a-f]{16}_", "bpf_prog_"),
    ])
});

fn normalised(rules: &Rules, name: &str) -> Option<String> {
    let (any, rules) = &**rules;
    let apply =
        |name: String, (from, to): &(Regex, &str)| from.replace_all(&name, *to).into_owned();
    (any.is_match(name).then(|| rules.iter().fold(name.to_owned(), apply)))
        .filter(|normalised| !normalised.is_empty() && normalised != name)
}

pub fn of_objects(tables: &mut Tables) {
    let objects = tables.objects.items_mut().iter_mut().map(|object| &mut object.name);
    Renamer::new(&mut tables.strings, |name: &str| normalised(&OBJECTS, name)).rename_all(objects);
}

pub fn of_functions(meta: &Meta, tables: &mut Tables) {
    let symbols = tables.symbols.items_mut().iter_mut().map(|symbol| &mut symbol.name);
    let func = keys::FUNC.find(meta);
    let labels = tables.labels.items_mut().iter_mut().flatten();
    let labels = labels.filter(|label| Some(label.column) == func).map(|label| &mut label.value);
    Renamer::new(&mut tables.strings, |name: &str| normalised(&FUNCTIONS, name))
        .rename_all(symbols.chain(labels));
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
            assert_eq!(normalised(&FUNCTIONS, name).as_deref(), Some(paired));
        }
        assert_eq!(normalised(&FUNCTIONS, "main.partition"), None);
        assert_eq!(normalised(&OBJECTS, "[JIT] tid 42").as_deref(), Some("[JIT]"));
    }
}
