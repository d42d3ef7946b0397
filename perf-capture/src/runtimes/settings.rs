//! What each runtime needs in its environment, and how a user's own choice of it is recognised.

use std::ffi::OsString;

use hists_symbols::Runtime;

/// Words to add to an environment variable, so that a runtime supports profiling.
#[derive(Debug)]
pub struct Setting {
    pub runtime: Runtime,
    variable: &'static str,
    words: &'static str,
    /// If one of these variables is set, the user has made their own choice, and the setting is not
    /// applied.
    chosen_by_variables: &'static [&'static str],
    /// The same holds if one of these words is in the command, or in the runtime's options.
    chosen_by_words: &'static [&'static str],
    pub writes_perf_map: bool,
    pub writes_jitdump: bool,
}

/// The values of the fields that a setting does not mention.
const PLAIN: Setting = Setting {
    runtime: Runtime::Node,
    variable: "",
    words: "",
    chosen_by_variables: &[],
    chosen_by_words: &[],
    writes_perf_map: false,
    writes_jitdump: false,
};
const NODE: Setting = Setting { runtime: Runtime::Node, variable: "NODE_OPTIONS", ..PLAIN };
const JAVA: Setting = Setting { runtime: Runtime::Java, variable: "JAVA_TOOL_OPTIONS", ..PLAIN };

/// The variables in which users give options to runtimes.
const OPTION_VARIABLES: [&str; 4] =
    ["NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

pub static ALL: [Setting; 8] = [
    // Python's jitdump would add nothing, and loses its end when a signal ends the process.
    Setting {
        runtime: Runtime::Python,
        variable: "PYTHONPERFSUPPORT",
        words: "1",
        chosen_by_variables: &["PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT"],
        chosen_by_words: &["-X perf", "-Xperf"],
        writes_perf_map: true,
        ..PLAIN
    },
    // The jitdump has times, lines and code. Only the perf map has each function at once, and is
    // written when the working folder is read-only.
    Setting { words: "--perf-prof", chosen_by_words: &["perf-prof"], writes_jitdump: true, ..NODE },
    Setting {
        words: "--perf-basic-prof",
        chosen_by_words: &["perf-basic-prof"],
        writes_perf_map: true,
        ..NODE
    },
    Setting {
        words: "--interpreted-frames-native-stack",
        chosen_by_words: &["interpreted-frames-native-stack"],
        ..NODE
    },
    Setting {
        words: "-XX:+PreserveFramePointer",
        chosen_by_words: &["PreserveFramePointer"],
        ..JAVA
    },
    // Before JDK 17, the last option is unknown, and would keep the program from starting.
    Setting {
        words: "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
        chosen_by_words: &["DumpPerfMapAtExit"],
        writes_perf_map: true,
        ..JAVA
    },
    Setting {
        runtime: Runtime::DotNet,
        variable: "DOTNET_PerfMapEnabled",
        words: "1",
        chosen_by_variables: &["DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled"],
        chosen_by_words: &[],
        writes_perf_map: true,
        writes_jitdump: true,
    },
    // By default .NET 10 logs stubs in blocks. It fails to write the first, and gives up its
    // jitdump, which alone names precompiled code.
    Setting {
        runtime: Runtime::DotNet,
        variable: "DOTNET_PerfMapStubGranularity",
        words: "2",
        chosen_by_variables: &["DOTNET_PerfMapStubGranularity", "COMPlus_PerfMapStubGranularity"],
        ..PLAIN
    },
];

impl Setting {
    pub fn is_chosen(
        &self,
        command: &[OsString],
        value_of: impl Fn(&str) -> Option<OsString>,
    ) -> bool {
        let words =
            command.iter().cloned().chain(OPTION_VARIABLES.into_iter().filter_map(&value_of));
        let text = Vec::from_iter(words).join(" ".as_ref());
        // V8 takes an underscore for a hyphen.
        let text = text.to_string_lossy().replace('_', "-");
        let is_set = |name: &&str| {
            value_of(name).is_some_and(|value| !value.is_empty())
                || text.contains(&format!("{}=", name.replace('_', "-")))
        };
        self.chosen_by_variables.iter().any(is_set)
            || self.chosen_by_words.iter().any(|word| text.contains(word))
    }
}

/// The values that `settings` give their variables. The user's words come last, and so win.
pub fn variables<'a>(
    settings: impl Iterator<Item = &'a Setting>,
    value_of: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    let settings = Vec::from_iter(settings);
    let variable = |settings: &[&Setting]| {
        let name = settings[0].variable;
        let ours = settings.iter().map(|setting| setting.words.into());
        let words = Vec::from_iter(ours.chain(value_of(name).filter(|value| !value.is_empty())));
        (name, words.join(" ".as_ref()))
    };
    settings.chunk_by(|a, b| a.variable == b.variable).map(variable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_settings_stay() {
        let value_of = |name: &str| match name {
            "NODE_OPTIONS" => Some("--max-old-space-size=64 --perf_basic_prof".into()),
            "PYTHONPERFSUPPORT" => Some("0".into()),
            _ => None,
        };
        let command = [
            "sh",
            "-c",
            "COMPlus_PerfMapEnabled=3 DOTNET_PerfMapStubGranularity=0 java -XX:-DumpPerfMapAtExit A",
        ];
        let open = ALL.iter().filter(|it| !it.is_chosen(&command.map(OsString::from), value_of));
        let node = "--perf-prof --interpreted-frames-native-stack --max-old-space-size=64 --perf_basic_prof";
        assert_eq!(
            variables(open, value_of),
            [
                ("NODE_OPTIONS", node.into()),
                ("JAVA_TOOL_OPTIONS", "-XX:+PreserveFramePointer".into())
            ]
        );
    }
}
