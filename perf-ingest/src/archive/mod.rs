//! `--archive`: packs a recording, in its shrunk form, with the files that its samples have needed.

mod frames;

use std::fmt::Write as _;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use frames::Compressor;
use hists_core::model::{ObjectKind, Profile};
use hists_core::stage::{self, Output, Stored};
use hists_core::stream::{Batch, Ending, Sink};
use hists_core::text::printable;
use hists_core::{Error, Result, units};
use hists_symbols::bytes::{Bytes, check_mapped_files};
use hists_symbols::{Binary, LARGEST_SOURCE, ListedFile, Outcome, Packer};
use rustc_hash::FxHashMap;

use crate::input::{DataFile, Recording, Scanner};
use crate::machine::{Dso, DsoId, Dsos, Machine};
use crate::wording::counted;
use crate::{Options, shrink};

/// An archive that is about to be written.
pub struct PendingArchive<'a> {
    path: &'a Path,
    output: Output,
    name: &'a str,
    /// The recording's file that has the header.
    original: Bytes,
    records: Vec<DataFile>,
    options: &'a Options,
}

/// A sink that drops the rows. They are made only to learn which files and functions the samples
/// need.
pub struct Discard;

impl Sink for Discard {
    fn rows(&mut self, _: &Profile, _: &Batch) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: Profile, _: Ending) -> Result<()> {
        Ok(())
    }
}

impl<'a> PendingArchive<'a> {
    /// Opens the output and checks the options, so that a failure comes before the recording is
    /// read.
    pub fn new(
        path: &'a Path,
        name: &'a str,
        recording: &Recording,
        options: &'a Options,
    ) -> Result<Self> {
        let ending = path.extension().and_then(|ending| ending.to_str());
        if matches!(ending, Some("gz" | "tgz" | "xz" | "bz2" | "zip")) {
            return Err(
                Error::usage("an archive's name must end in .tar.zst or .tar").at(path.display())
            );
        }
        if path == "-" && io::stdout().is_terminal() {
            return Err(Error::usage("an archive cannot go to a terminal; name a file"));
        }
        stage::refuse_to_replace_input(path, [options.path().unwrap_or("-".as_ref())])?;
        let Some(original) = recording.original.clone() else {
            let cause =
                "a recording in the pipe form can be packed only from a plain file; save it first";
            return Err(Error::usage(cause).at(name));
        };
        let mut output = Output::open(Some(path), Some(Stored::Archive))?;
        // Only the owner may read the archive, as with perf's own recordings, because it holds the
        // kernel's addresses.
        output.make_private();
        let records = recording.files.iter().map(DataFile::rewound).collect();
        Ok(Self { path, output, name, original, records, options })
    }

    /// Writes the archive, and lists what it has and lacks.
    pub fn pack(
        mut self,
        written: Option<SystemTime>,
        scanner: &mut Scanner,
        machine: &Machine,
        functions: &FxHashMap<DsoId, Vec<Range<u64>>>,
    ) -> Result<()> {
        let dsos = &machine.dsos;
        let shrunk =
            shrink::for_archive((&self.original, &self.records), scanner, machine, self.options)?;
        let mut output: Box<dyn Write> = match self.path.extension() {
            Some(ending) if ending == "tar" => Box::new(&mut self.output),
            _ => Box::new(Compressor::new(&mut self.output, self.options.ui.clone())),
        };
        let (mut packer, mut list) =
            (Packer::new(&mut output, written, self.options.source), List::default());
        list.add_packed(&ListedFile {
            role: "recording",
            path: Path::new(self.name).components().collect(),
            outcome: Outcome::Packed(shrunk.len() as u64),
        });
        packer.add_recording(shrunk)?;
        for id in
            dsos.used().into_iter().filter(|&id| dsos.get(id).identity.kind != ObjectKind::Other)
        {
            let (dso, identity) = (dsos.get(id), dsos.identity(id));
            match dsos.binary(id) {
                Ok(binary) => {
                    let functions = functions.get(&id).map_or(&[][..], Vec::as_slice);
                    let items = packer.add_object(&identity, &binary, functions)?;
                    list.add_object(dso, &binary, &items, dsos);
                }
                Err(cause) => {
                    packer.add_missing(&identity, &cause);
                    list.add_missing(
                        "names",
                        format!("{}: {cause}; {}", dso.title(), cause.remedy()),
                    );
                }
            }
        }
        packer.finish()?.flush()?;
        drop(output);
        check_mapped_files()?;
        // An earlier archive may be all that is left of its recording.
        let kept = self.output.finish_and_keep_earlier()?;
        let mut text = list.text(self.path);
        if let Some(kept) = kept {
            writeln!(text, "the earlier archive is now {}", printable(&kept.to_string_lossy()))
                .ok();
        }
        if self.path == "-" {
            io::stderr().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        }?;
        Ok(())
    }
}

#[derive(Default)]
struct List {
    packed: Vec<String>,
    missing: Vec<String>,
    bytes: u64,
}

impl List {
    fn add_packed(&mut self, ListedFile { role, path, outcome }: &ListedFile) {
        let Outcome::Packed(size) = *outcome else { return };
        let path = path.to_string_lossy();
        self.packed.push(format!(
            "packed   {role:14} {:>10}  {}",
            units::size(size),
            printable(&path)
        ));
        self.bytes += size;
    }

    fn add_missing(&mut self, role: &str, what: String) {
        let line = format!("missing  {role:14} {}", printable(&what));
        if self.missing.last() != Some(&line) {
            self.missing.push(line);
        }
    }

    fn add_object(&mut self, dso: &Dso, binary: &Binary, items: &[ListedFile], dsos: &Dsos) {
        items.iter().for_each(|item| self.add_packed(item));
        let title = dso.title();
        if let Some(cause) =
            dsos.finder().shortcoming(binary).filter(|_| dso.identity.kind != ObjectKind::Vdso)
        {
            self.add_missing("debug file", format!("{title}: {cause}; {}", cause.remedy()));
        }
        if !binary.has_code() {
            let remedy = match dso.identity.kind {
                ObjectKind::Kernel => "give --vmlinux",
                ObjectKind::Jit => "have the runtime write a jitdump",
                _ => "give the file that ran with --files-from",
            };
            self.add_missing(
                "code",
                format!("{title}: it has names, but to annotate it, {remedy}"),
            );
        }
        for item in items.iter().filter(|item| item.outcome == Outcome::TooLarge) {
            let (path, limit) = (item.path.display(), LARGEST_SOURCE >> 20);
            self.add_missing(
                "source",
                format!("{title}: {path} is larger than the limit of {limit} MiB"),
            );
        }
        let mut sources = items.iter().filter(|item| item.outcome == Outcome::Missing);
        if let Some(first) = sources.next() {
            let more = match sources.count() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            self.add_missing("source", format!("{title}: {}{more}", first.path.display()));
        }
    }

    fn text(&self, archive: &Path) -> String {
        let mut text: String =
            self.packed.iter().chain(&self.missing).flat_map(|line| [line, "\n"]).collect();
        write!(text, "{}, {}", counted(self.packed.len() as u64, "file"), units::size(self.bytes))
            .ok();
        if let Some(found) = archive.metadata().ok().filter(fs::Metadata::is_file) {
            write!(text, ", packed into {} ({})", archive.display(), units::size(found.len())).ok();
        }
        text + "\n"
    }
}
