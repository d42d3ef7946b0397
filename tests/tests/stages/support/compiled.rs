//! A small C program for tests of symbolisation. binutils tells where its functions are.

use hists_core::model::ObjectKind;
use hists_symbols::{
    Binary, Cause, Finder, ObjectIdentity, Reason, RecordingContext, SearchOptions,
};
use hists_tests::Scratch;

use crate::programs::offset_of;

pub const PROGRAM: &str = "#include <stdio.h>
volatile int sink;
static inline __attribute__((always_inline)) void inner(void) {
    sink = 7;
}
__attribute__((noinline)) void hot(void) { inner(); }
int main(int count, char **words) { hot(); return puts(words[0]); }
";
pub const ID: [u8; 8] = [0xab, 1, 2, 3, 4, 5, 6, 7];
pub const WITH_ID: &str = "-O2 -g -Wl,--build-id=0xab01020304050607";
pub const BY_ID: &str = ".build-id/ab/01020304050607";

/// A compiled [`PROGRAM`] called `prog`.
pub struct Program {
    pub scratch: Scratch,
    /// The file offset of `hot`.
    pub hot: u64,
}

impl Program {
    pub fn new(flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.compile("prog", PROGRAM, flags);
        Self { hot: offset_of(&scratch, "objdump", "prog", "hot"), scratch }
    }

    pub fn then(self, script: &str) -> Self {
        self.scratch.run(script).succeeds();
        self
    }

    pub fn wanted(&self, build_id: &[u8]) -> ObjectIdentity {
        let path = self.scratch.path("prog");
        ObjectIdentity {
            kind: ObjectKind::File,
            path,
            build_id: build_id.into(),
            ..ObjectIdentity::default()
        }
    }

    pub fn search(&self) -> SearchOptions {
        SearchOptions { buildid_dir: Some(self.scratch.path("cache")), ..SearchOptions::default() }
    }

    pub fn finder(&self) -> Finder {
        Finder::new(self.search())
    }

    pub fn open(&self) -> Result<Binary, Reason> {
        self.finder().find(&self.wanted(&[])).map_err(|cause| cause.reason)
    }

    pub fn hot_is(&self, finder: &Finder, wanted: &ObjectIdentity) -> Result<String, Reason> {
        finder.find(wanted).map(|binary| name(&binary, self.hot)).map_err(|cause| cause.reason)
    }

    #[track_caller]
    pub fn has_names_and_lines(&self) {
        let binary = self.open().unwrap();
        assert_eq!(name(&binary, self.hot), "hot");
        assert_eq!(source(&binary, self.hot), ["inner prog.c:4", "hot prog.c:6"]);
        let inlined = binary.inlined_at(self.hot).into_iter().filter_map(|frame| frame.function);
        assert_eq!(Vec::from_iter(inlined), ["inner"]);
        assert_eq!(binary.shortcoming(), None);
    }
}

pub fn finder_for(options: SearchOptions, recording: RecordingContext) -> Finder {
    let mut finder = Finder::new(options);
    finder.set_recording(recording);
    finder
}

pub fn of_release(release: &str) -> RecordingContext {
    RecordingContext { kernel_release: Some(release.into()), ..RecordingContext::default() }
}

pub fn reason(found: Result<Binary, Cause>) -> Option<Reason> {
    found.err().map(|cause| cause.reason)
}

pub fn link_address_of(scratch: &Scratch, file: &str, symbol: &str) -> u64 {
    let line = scratch.stdout(&format!("nm {file} | grep ' {symbol}$'"));
    u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
}

pub fn name(binary: &Binary, address: u64) -> String {
    binary.symbol_at(address).map_or("?".into(), |function| function.name.text().into())
}

pub fn source(binary: &Binary, address: u64) -> Vec<String> {
    let frames = binary.source_frames(address).into_iter().map(|frame| {
        let file = frame.file.unwrap();
        let (function, file) = (frame.function.unwrap_or_default(), file.rsplit('/').next());
        format!("{function} {}:{}", file.unwrap(), frame.line.unwrap())
    });
    frames.collect()
}

/// Without a landing pad before it, the inlined store is the first instruction of `hot`.
pub fn bare(flags: &str) -> String {
    let no_pads = if cfg!(target_arch = "x86_64") {
        "-fcf-protection=none"
    } else {
        "-mbranch-protection=none"
    };
    format!("{WITH_ID} {no_pads} {flags}")
}
