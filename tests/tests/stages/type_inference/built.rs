//! A compiled program, and the accesses that are found in its functions.

use hists_core::model::ObjectKind;
use hists_symbols::types::{Access, Target};
use hists_symbols::{Binary, Finder, ObjectIdentity, SearchOptions};
use hists_tests::Scratch;

pub struct Built {
    pub scratch: Scratch,
    pub binary: Binary,
    /// The command that made it, for messages.
    pub command: String,
    symbols: String,
}

impl Built {
    /// Writes `source` to `file`, and runs `command`, which must make `prog`.
    pub fn new(file: &str, source: &str, command: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write(file, source).run(command).succeeds();
        let binary = open(&scratch, "prog");
        Self { symbols: scratch.stdout("nm prog"), scratch, binary, command: command.into() }
    }

    /// Opens a changed copy of the program.
    pub fn open_copy(&self, bytes: &[u8]) -> Binary {
        open(self.scratch.write("copy", bytes), "copy")
    }

    /// The address of a function, as a profile would hold it.
    pub fn address_of(&self, function: &str) -> u64 {
        let line = self.symbols.lines().find(|line| line.ends_with(&format!(" {function}")));
        let link_address =
            u64::from_str_radix(&line.unwrap_or_else(|| panic!("no {function}"))[..16], 16);
        self.binary.address_of_link(link_address.unwrap()).unwrap()
    }

    pub fn accesses(&self, function: &str) -> Vec<Access> {
        self.binary.accesses_in_function(self.address_of(function)).unwrap()
    }

    /// The function's code, for the message of a failure.
    pub fn listing(&self, function: &str) -> String {
        let prefix = if self.command.contains("aarch64") { "aarch64-linux-gnu-" } else { "" };
        self.scratch
            .stdout(&format!("{prefix}objdump --no-show-raw-insn --disassemble={function} prog"))
    }
}

fn open(scratch: &Scratch, file: &str) -> Binary {
    let search =
        SearchOptions { buildid_dir: Some(scratch.path("cache")), ..SearchOptions::default() };
    let wanted = ObjectIdentity {
        kind: ObjectKind::File,
        path: scratch.path(file),
        ..ObjectIdentity::default()
    };
    Finder::new(search).find(&wanted).map_err(|cause| cause.reason).unwrap()
}

/// The compiler beside cargo. rustup's stand-in for it would not work in a scratch home.
pub fn rustc() -> String {
    std::path::Path::new(env!("CARGO")).with_file_name("rustc").display().to_string()
}

/// An access in words, such as `struct shop: items[].price`.
pub fn describe(access: &Access) -> String {
    match &access.target {
        Target::Data(data) => format!("{}: {}", data.ty.name, data.field()),
        other => format!("{other:?}"),
    }
}
