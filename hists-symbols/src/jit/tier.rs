//! Takes the JIT tier out of a generated function's name.
//!
//! A runtime compiles a function again as it gets hotter, and marks each compilation in the name:
//! V8 writes `JS:~parse a.js:3:1` and later `JS:*parse a.js:3:1`. Both are the function
//! `JS:parse a.js:3:1`, in the tiers `interpreted` and `optimized`.

use std::borrow::Cow;

/// What V8 puts before the colon. The word only tells what made V8 compile the function.
const V8_KINDS: [&str; 6] =
    ["JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval"];
/// The marks that V8 puts before a function's name, each with its tier. An `o` marks code that was
/// compiled to be entered in the middle of a loop (on-stack replacement).
const V8_MARKS: [(&str, &str); 6] = [
    ("~", "interpreted"),
    ("^", "baseline"),
    ("+", "maglev"),
    ("*", "optimized"),
    ("o+", "maglev"),
    ("o*", "optimized"),
];
const WEBASSEMBLY_MARKS: [(&str, &str); 2] = [("-liftoff", "baseline"), ("-turbofan", "optimized")];
const DOTNET_TIERS: [&str; 7] =
    ["PreJIT", "MinOptJitted", "QuickJitted", "Instrumented", "Optimized", "Tier", "ReadyToRun"];

/// The name that all compilations of a function share, and this compilation's tier if it has one.
pub fn split_tier(name: &str) -> (Cow<'_, str>, Option<&str>) {
    of_v8(name).or_else(|| of_dotnet(name)).unwrap_or((name.into(), None))
}

fn of_v8(name: &str) -> Option<(Cow<'_, str>, Option<&str>)> {
    let is_v8s = |(kind, rest): &(&str, &str)| V8_KINDS.contains(kind) && !rest.starts_with(':');
    let (_, rest) = name.split_once(':').filter(is_v8s)?;
    let marked = |&(mark, tier): &(&str, &'static str)| {
        // An apostrophe marks code that is specialised to one closure.
        rest.strip_prefix(mark).map(|rest| (rest.strip_prefix('\'').unwrap_or(rest), Some(tier)))
    };
    let ended = |&(mark, tier): &(&str, &'static str)| Some((rest.strip_suffix(mark)?, Some(tier)));
    let found =
        V8_MARKS.iter().find_map(marked).or_else(|| WEBASSEMBLY_MARKS.iter().find_map(ended));
    let (function, tier) = found.unwrap_or((rest, None));
    Some((format!("JS:{function}").into(), tier))
}

/// .NET ends a name with its tier, as in `void [app] Shop::Pay()[QuickJitted]`.
fn of_dotnet(name: &str) -> Option<(Cow<'_, str>, Option<&str>)> {
    let (function, tier) = name.strip_suffix(']')?.rsplit_once('[')?;
    let is_tier = function.ends_with(')') && DOTNET_TIERS.iter().any(|it| tier.starts_with(it));
    is_tier.then_some((function.into(), Some(tier)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_compilation_of_a_function_has_one_name() {
        for (name, function, tier) in [
            ("JS:~price /a.js:1:15", "JS:price /a.js:1:15", Some("interpreted")),
            ("LazyCompile:*price /a.js:1:15", "JS:price /a.js:1:15", Some("optimized")),
            ("JS:+'price /a.js:1:15", "JS:price /a.js:1:15", Some("maglev")),
            ("Function:^ /a.js:1:1", "JS: /a.js:1:1", Some("baseline")),
            ("JS:fib-0-liftoff", "JS:fib-0", Some("baseline")),
            ("void [app] A::Run()[OptimizedTier1]", "void [app] A::Run()", Some("OptimizedTier1")),
            ("Function::call", "Function::call", None),
            ("RegExp:(a)[Tier]b", "RegExp:(a)[Tier]b", None),
            ("py::run:/a.py", "py::run:/a.py", None),
        ] {
            assert_eq!(split_tier(name), (function.into(), tier));
        }
    }
}
