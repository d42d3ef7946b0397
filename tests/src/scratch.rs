//! Runs shell pipelines of the real stages in a temporary folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use escargot::CargoBuild;
use escargot::format::Message;
use tempfile::TempDir;

use crate::Recording;

/// A pipeline that hangs is ended after this long, and so fails its test.
const PATIENCE: &str = "300s";

/// The workspace's top folder.
pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Builds an example target, and returns its executable.
pub fn example(name: &str) -> PathBuf {
    build(&["--example", name])
}

/// Builds targets in the tests' own profile, and returns one of their executables. Selecting the
/// whole workspace keeps the dependencies' features as they are, so they are not built again.
fn build(targets: &[&str]) -> PathBuf {
    let cargo = CargoBuild::new().manifest_path(project_root().join("Cargo.toml"));
    let mut executable = None;
    for message in cargo.current_release().arg("--workspace").args(targets).exec().unwrap() {
        let message = message.unwrap_or_else(|error| panic!("`cargo build` failed: {error}"));
        if let Ok(Message::CompilerArtifact(artifact)) = message.decode() {
            executable = artifact.executable.map(PathBuf::from).or(executable);
        }
    }
    executable.expect("cargo built no executable")
}

/// The folder of the programs under test: `$HISTS_BIN`, or else one in which they are now built.
fn stages() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let built = || build(&["--bins"]).parent().unwrap().to_owned();
    FOLDER.get_or_init(|| env::var_os("HISTS_BIN").map_or_else(built, PathBuf::from))
}

/// A temporary folder, removed when it is dropped.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    /// An empty folder.
    pub fn new() -> Self {
        Self(TempDir::with_prefix("hists-test-").unwrap())
    }

    /// The folder's absolute path.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The absolute path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, and makes the folders that lead to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Reads a file.
    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Writes several files, such as those of [`Recording::directory`], under `folder`.
    pub fn write_all(&self, folder: &str, files: Vec<(String, Vec<u8>)>) -> &Self {
        for (name, contents) in files {
            self.write(&format!("{folder}/{name}"), contents);
        }
        self
    }

    /// Writes `perf.data`, and the files that name its functions. Read it with `--symfs=.`, and
    /// with `--kallsyms=kallsyms` if it has kernel functions.
    pub fn record(&self, recording: &Recording) -> &Self {
        self.write_all(".", recording.symbol_files()).write("perf.data", recording.file())
    }

    /// Saves `source` as `OUTPUT.c`, compiles it with `cc`, and returns the output's path.
    #[track_caller]
    pub fn compile(&self, output: &str, source: &str, flags: &str) -> PathBuf {
        self.write(&format!("{output}.c"), source);
        self.run(&format!("cc -o '{output}' '{output}.c' {flags}")).succeeds();
        self.path(output)
    }

    /// A command that runs in the folder, with the stages on `PATH`. The folder is also its
    /// home, which hides the user's build-id cache and settings.
    /// `$EXAMPLES` is the project's `examples/`.
    pub fn command(&self, program: &str) -> Command {
        let stages = stages();
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .env("PATH", format!("{}:{}", stages.display(), env::var("PATH").unwrap()))
            .env("HOME", self.root())
            .env("PERF_CONFIG_NOSYSTEM", "1")
            .env_remove("PERF_CONFIG")
            .env("EXAMPLES", project_root().join("examples"))
            .stdin(Stdio::null());
        command
    }

    /// Runs a bash script with `pipefail`, so that any stage's failure shows in the status.
    pub fn run(&self, script: &str) -> Outcome {
        self.run_within(PATIENCE, script)
    }

    pub(crate) fn run_within(&self, patience: &str, script: &str) -> Outcome {
        let arguments = ["--kill-after=5s", patience, "bash", "-o", "pipefail", "-c", script];
        let output = self.command("timeout").args(arguments).output().unwrap();
        Outcome {
            script: script.to_owned(),
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            bytes: output.stdout,
        }
    }

    /// What a script prints. It must succeed.
    #[track_caller]
    pub fn stdout(&self, script: &str) -> String {
        self.run(script).succeeds().stdout
    }
}

/// What a script did.
#[derive(Debug)]
pub struct Outcome {
    script: String,
    /// Its exit status.
    pub status: i32,
    /// Its standard output as text.
    pub stdout: String,
    /// Its standard output, byte for byte.
    pub bytes: Vec<u8>,
    /// Its standard error.
    pub stderr: String,
}

impl Outcome {
    /// Asserts that the status is 0.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts the status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status, status,
            "status of `{}`, which said:\n{}",
            self.script, self.stderr
        );
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "`{}` omits `{text}`:\n{}", self.script, self.stderr);
        self
    }
}
