//! The language runtimes whose support for profilers is known, and how a user turns it on.

use std::path::Path;

use crate::object_identity::undeleted;

/// A runtime that names its functions in a perf map or a jitdump when it is asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Runtime {
    /// CPython.
    Python,
    /// Node.js.
    Node,
    /// The HotSpot virtual machine.
    Java,
    /// CoreCLR.
    DotNet,
}

impl Runtime {
    /// The runtime whose program or library is at `path`.
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = undeleted(path).file_name()?.to_str()?;
        match name.split(".so").next()? {
            "node" | "nodejs" | "libnode" => Some(Self::Node),
            "libjvm" => Some(Self::Java),
            "libcoreclr" => Some(Self::DotNet),
            "python" => Some(Self::Python),
            _ => python_version(name).map(|_| Self::Python),
        }
    }

    /// The name that its users know.
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
            Self::Node => "Node.js",
            Self::Java => "Java",
            Self::DotNet => ".NET",
        }
    }

    /// How to get names from this runtime, as a clause that follows the cause.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Python => {
                "start it under `perf-hists record`, or with `python -X perf`, or have it call \
                 sys.activate_stack_trampoline(\"perf\")"
            }
            Self::Node => {
                "start it under `perf-hists record`, or with node --perf-basic-prof \
                 --interpreted-frames-native-stack"
            }
            Self::Java => {
                "run `jcmd PID Compiler.perfmap` while it runs, or start it under `perf-hists \
                 record`; before JDK 17, use perf-map-agent instead; whole stacks need \
                 -XX:+PreserveFramePointer"
            }
            Self::DotNet => {
                "start it under `perf-hists record`, or with DOTNET_PerfMapEnabled=1 \
                 DOTNET_PerfMapStubGranularity=2"
            }
        }
    }

    /// How to get the names of Python's functions from the interpreter that has this file `name`.
    pub fn remedy_for_interpreter(name: &str) -> &'static str {
        match python_version(name) {
            Some((..=2, _) | (3, Some(..12))) => {
                "run it with Python 3.12 or later, or profile it with `py-spy record --format raw` \
                 and report that file"
            }
            _ => Self::Python.remedy(),
        }
    }
}

/// The major and the minor version in a name such as `python3` or `libpython3.12.so.1.0`.
fn python_version(name: &str) -> Option<(u32, Option<u32>)> {
    let mut parts = name.strip_prefix("lib").unwrap_or(name).strip_prefix("python")?.split('.');
    let major = parts.next()?.parse().ok()?;
    // Letters after the version mark a build for debugging, or one without the global lock.
    let minor = parts.next().and_then(|it| it.trim_end_matches(['d', 'm', 't']).parse().ok());
    Some((major, minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtimes_are_known_by_their_files() {
        for (path, runtime) in [
            ("/usr/bin/python3.11", Some(Runtime::Python)),
            ("/opt/lib/libpython3.13t.so.1.0", Some(Runtime::Python)),
            ("/usr/lib/libnode.so.108", Some(Runtime::Node)),
            ("/jdk/lib/server/libjvm.so (deleted)", Some(Runtime::Java)),
            ("/usr/bin/node_exporter", None),
            ("/usr/lib/libpythonic.so", None),
        ] {
            assert_eq!(Runtime::of_file(path.as_ref()), runtime, "{path}");
        }
        assert!(Runtime::remedy_for_interpreter("libpython3.7m.so.1.0").contains("3.12 or later"));
        assert!(Runtime::remedy_for_interpreter("python3.12").contains("-X perf"));
    }
}
