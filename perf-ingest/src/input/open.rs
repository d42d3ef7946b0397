//! Finds out what an input is, and reads its header.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hists_core::{Error, Result, compression};
use hists_symbols::Archive;

use super::feed::Feed;
use super::kind::{Signature, probe};
use super::{Bytes, Damage, DataFile, Incidents, MemoryPipeReader, Scanner};
use crate::foreign::Format;
use crate::format::{Cursor, FileHeader, Form, PIPE_HEADER_SIZE};

const DEFAULT_PATH: &str = "perf.data";
const HOW_TO_RECORD: &str = "record one with `perf-hists record -- COMMAND`";
const SPOOL_BLOCK_BYTES: usize = 256 << 10;

/// Something to ingest.
pub struct Input {
    /// The input's name in messages.
    pub name: String,
    pub(crate) content: Content,
}

pub enum Content {
    Recording(Box<Recording>),
    /// Another tool's profile, from its first byte.
    Foreign(Format, compression::Input),
}

/// A recording whose header has been read.
pub struct Recording {
    pub scanner: Scanner,
    pub files: Vec<DataFile>,
    /// The metadata of the file that has the header. A pipe has none.
    pub metadata: Option<Metadata>,
    /// The copy of the kernel's symbols that `perf record --kcore` makes.
    pub kallsyms: Option<PathBuf>,
    /// The whole file that has the recording's header. A pipe has none.
    pub original: Option<Bytes>,
    /// The archive that the recording came in.
    pub archive: Option<Arc<Archive>>,
}

impl Input {
    /// Opens a file or a directory, or standard input for `-`. Without a path it is standard
    /// input, unless that is a terminal, and then `perf.data`. A `live` pipe is passed on as its
    /// bytes arrive.
    pub fn open(path: Option<&Path>, live: bool) -> Result<Self> {
        let path = path.or_else(|| io::stdin().is_terminal().then_some(Path::new(DEFAULT_PATH)));
        let (name, content) = match path.filter(|&path| path != "-") {
            Some(path) => (path.display().to_string(), open_path(path, live)),
            None => ("standard input".to_owned(), open_stdin(live)),
        };
        Ok(Self { content: content.map_err(|error| error.at(&name))?, name })
    }

    /// An input that is open already. A named pipe cannot be opened a second time.
    pub fn from_file(name: &str, file: File, live: bool) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            content: open_file(name.as_ref(), file, live).map_err(|error| error.at(name))?,
        })
    }

    /// The recording that a recorder in this process writes. This waits for its first bytes.
    pub fn from_memory_pipe(
        name: &str,
        MemoryPipeReader(blocks): MemoryPipeReader,
    ) -> Result<Self> {
        let mut start = Vec::new();
        while start.len() < PIPE_HEADER_SIZE {
            let ended = |_| Error::failed("it ends inside its header").at(name);
            start.extend(blocks.recv().map_err(ended)??);
        }
        let records = start.split_off(PIPE_HEADER_SIZE);
        let recording = piped(start, Feed::Drained(blocks), records).map_err(|it| it.at(name))?;
        Ok(Self { name: name.into(), content: Content::Recording(Box::new(recording)) })
    }

    /// An input that is in memory.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let content = match Form::of(&bytes) {
            Some(_) => recording(bytes.into()).map(|found| Content::Recording(Box::new(found))),
            None => open_sequence("-".as_ref(), io::Cursor::new(bytes), false),
        };
        Ok(Self { name: name.into(), content: content.map_err(|error| error.at(name))? })
    }
}

fn open_stdin(live: bool) -> Result<Content> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("it is a terminal; name a recording, or pipe one in"));
    }
    open_file("/dev/stdin".as_ref(), File::from(io::stdin().as_fd().try_clone_to_owned()?), live)
}

fn open_path(path: &Path, live: bool) -> Result<Content> {
    let in_directory = path.is_dir();
    let main = if in_directory { path.join("data") } else { path.to_owned() };
    let file = File::open(&main).map_err(|error| {
        Error::failed(match error.kind() {
            io::ErrorKind::NotFound if in_directory => {
                "the folder has no file `data`; name a recording instead".to_owned()
            }
            io::ErrorKind::NotFound => {
                format!("no such file; name a recording, or {HOW_TO_RECORD}")
            }
            io::ErrorKind::PermissionDenied => {
                "permission denied; only the user who recorded may read it, so run as that user \
                 or chown it"
                    .into()
            }
            _ => error.to_string(),
        })
    })?;
    let mut content = open_file(path, file, live)?;
    if let Content::Recording(recording) = &mut content
        && recording.archive.is_none()
        && (in_directory || recording.scanner.features.is_directory)
    {
        recording.add_directory(std::path::absolute(&main)?.parent().unwrap_or(path))?;
    }
    Ok(content)
}

fn open_file(path: &Path, file: File, live: bool) -> Result<Content> {
    let metadata = Some(file.metadata()?).filter(Metadata::is_file);
    let mut start = Vec::new();
    (&file).take(PIPE_HEADER_SIZE as u64).read_to_end(&mut start)?;
    let mut content = if metadata.is_some() && Form::of(&start).is_some() {
        Content::Recording(Box::new(recording(Bytes::map(&file)?)?))
    } else {
        // A larger pipe buffer is only faster, so a failure is ignored. The call fails if the input
        // is no pipe.
        #[cfg(target_os = "linux")]
        rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).ok();
        open_sequence(path, io::Cursor::new(start).chain(file), live)?
    };
    if let Content::Recording(recording) = &mut content {
        recording.metadata = metadata;
    }
    Ok(content)
}

/// Opens an input that cannot be mapped and is read from start to end: a pipe, a compressed file,
/// or another tool's profile.
fn open_sequence(path: &Path, input: impl Read + Send + 'static, live: bool) -> Result<Content> {
    let (signature, mut input) = probe(compression::decompressed(input)?)?;
    let recording = match signature {
        Signature::Recording(Form::Pipe) => {
            let mut header = vec![0; PIPE_HEADER_SIZE];
            input.read_exact(&mut header)?;
            piped(header, Feed::start(input, live)?, Vec::new())?
        }
        // The file form has its features at the end, and they are needed first, so it is copied to
        // a temporary file.
        Signature::Recording(Form::File) => recording(spool(input)?)?,
        Signature::Foreign(format) => return Ok(Content::Foreign(format, input)),
        Signature::Archive => unpacked(Archive::read(path, input)?)?,
        Signature::Stream => {
            return Err(Error::failed("it is a stream already; give it to perf-collapse"));
        }
        Signature::Unknown(advice) => return Err(Error::failed(advice)),
    };
    Ok(Content::Recording(Box::new(recording)))
}

/// A recording in the pipe form, of which the `header` and the `first_records` have been read.
fn piped(header: Vec<u8>, feed: Feed, first_records: Vec<u8>) -> Result<Recording> {
    let data = DataFile::of_pipe(feed, first_records, PIPE_HEADER_SIZE as u64);
    Ok(Recording { files: vec![data], original: None, ..recording(header.into())? })
}

fn unpacked(archive: Archive) -> Result<Recording> {
    let (main, parts) = archive.recording()?;
    let mut recording = recording(main)?;
    parts.into_iter().for_each(|(name, bytes)| recording.add_file(name, bytes));
    Ok(Recording { archive: Some(Arc::new(archive)), ..recording })
}

fn spool(input: impl Read) -> Result<Bytes> {
    let cannot_copy =
        |error| Error::failed(format!("cannot copy it to a temporary file: {error}; set TMPDIR"));
    let mut copy = tempfile::tempfile().map_err(cannot_copy)?;
    // Not `io::copy`, whose errors do not say which side failed.
    let mut input = BufReader::with_capacity(SPOOL_BLOCK_BYTES, input);
    while let block @ [_, ..] = input.fill_buf()? {
        let length = block.len();
        copy.write_all(block).map_err(cannot_copy)?;
        input.consume(length);
    }
    Ok(Bytes::map(&copy)?)
}

fn recording(file: Bytes) -> Result<Recording> {
    let mut incidents = Incidents::default();
    let (form, order) = Form::of(&file).ok_or_else(|| Error::failed("it has just changed"))?;
    let (events, features, start, end) = match form {
        Form::Pipe => (Default::default(), Default::default(), PIPE_HEADER_SIZE as u64, u64::MAX),
        Form::File => {
            let header = FileHeader::parse(Cursor::new(&file, order)).map_err(|cause| {
                Error::failed(format!("{cause}, so no sample can be read; copy or record it again"))
            })?;
            let (start, size) = (header.data_offset, file.len() as u64);
            let end = start.saturating_add(header.data_size);
            incidents.unfinished = header.data_size == 0;
            incidents.ends_early = header.ends_early;
            incidents.broken_feature = header.broken_feature.filter(|_| end <= size);
            if end > size {
                let cause = "the file is shorter than its header says";
                incidents.damage.push(Damage { file: None, offset: size, cause });
            }
            (header.events, header.features, start, if end == start { u64::MAX } else { end })
        }
    };
    let index = |offset| usize::try_from(offset).unwrap_or(usize::MAX);
    let data =
        DataFile::new(None, file.slice(index(start)..index(end)), start.min(file.len() as u64));
    let scanner = Scanner::new(order, events, features, incidents);
    Ok(Recording {
        scanner,
        files: vec![data],
        metadata: None,
        kallsyms: None,
        original: Some(file),
        archive: None,
    })
}

impl Recording {
    /// Whether it comes down a pipe, and so from a recorder that may still run.
    pub fn is_live(&self) -> bool {
        self.metadata.is_none() && self.files.iter().any(DataFile::is_pipe)
    }

    fn add_file(&mut self, name: String, bytes: Bytes) {
        self.files.push(DataFile::new(Some(name), bytes, 0));
    }

    /// Adds the `data.N` files, each of which one thread of the recorder wrote.
    fn add_directory(&mut self, directory: &Path) -> Result<()> {
        let mut numbered = Vec::new();
        for entry in directory.read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if let Some(Ok(number)) = name.strip_prefix("data.").map(str::parse::<u32>) {
                numbered.push((number, name));
            }
        }
        numbered.sort();
        for (_, name) in numbered {
            let bytes = File::open(directory.join(&name)).and_then(|file| Bytes::map(&file));
            let bytes = bytes.map_err(|error| Error::from(error).at(&name))?;
            self.add_file(name, bytes);
        }
        self.kallsyms = Some(directory.join("kcore_dir/kallsyms")).filter(|path| path.is_file());
        Ok(())
    }
}
