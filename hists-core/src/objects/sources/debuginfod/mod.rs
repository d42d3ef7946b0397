//! Fetches debug files, binaries and sources from debuginfod servers, by build id.

mod cache;
mod transfer;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, io};

pub use cache::{Artifact, DownloadCache};
use tempfile::NamedTempFile;
use transfer::{Client, Failure};

use super::{Contents, Place};
use crate::objects::elf::Elf;
use crate::{Error, Result};

/// The servers that the user has named. Any number of threads may fetch at once.
pub struct Debuginfod {
    servers: Vec<Server>,
    cache: DownloadCache,
    client: Client,
    /// What was asked for in vain, by its path in the cache.
    refused: Mutex<BTreeSet<PathBuf>>,
    warnings: Mutex<BTreeSet<String>>,
}

struct Server {
    url: String,
    /// A server that has failed once is left alone, so that it costs its time limit only once.
    is_down: AtomicBool,
}

impl Debuginfod {
    /// For these `urls`, or else those in `DEBUGINFOD_URLS`.
    pub fn new(urls: Option<&str>) -> Result<Self> {
        let urls = urls.map_or_else(|| env::var("DEBUGINFOD_URLS").unwrap_or_default(), Into::into);
        // elfutils' list may also hold policies for signatures, such as `ima:ignore`.
        let urls = urls.split_whitespace().filter(|url| !url.starts_with("ima:"));
        let servers = Vec::from_iter(urls.map(Server::new));
        if servers.is_empty() {
            return Err(Error::usage(
                "--debuginfod needs a server; set DEBUGINFOD_URLS, or give --debuginfod=URL",
            ));
        }
        let cache = DownloadCache::from_environment().ok_or_else(|| {
            Error::failed("--debuginfod needs a folder for its cache; set DEBUGINFOD_CACHE_PATH")
        })?;
        let client = Client::from_environment()?;
        Ok(Self { servers, cache, client, refused: Mutex::default(), warnings: Mutex::default() })
    }

    /// What has gone wrong so far, each a line with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        locked(&self.warnings).iter().cloned().collect()
    }

    /// Downloads a file into the cache, unless it is there, and returns its path.
    pub(super) fn fetch(
        &self,
        build_id: &[u8],
        artifact: Artifact,
        name: &Path,
    ) -> Option<PathBuf> {
        let path = self.cache.path(build_id, artifact)?;
        if Place::on_host(&path).read().is_ok_and(|found| is_genuine(found, build_id, artifact)) {
            return Some(path);
        }
        if locked(&self.refused).contains(&path) {
            return None;
        }
        for server in self.servers.iter().filter(|server| !server.is_down.load(Ordering::Relaxed)) {
            let url = server.url.clone() + &artifact.request(build_id);
            let is_wanted = |contents| is_genuine(contents, build_id, artifact);
            match self.download(url, &path, is_wanted) {
                Ok(()) => return Some(path),
                Err(failure) => self.note(server, name, failure),
            }
        }
        locked(&self.refused).insert(path);
        None
    }

    /// The file gets its name only when it is whole and has proved to be the one that is wanted.
    fn download(
        &self,
        url: String,
        path: &Path,
        is_wanted: impl Fn(Contents) -> bool,
    ) -> Result<(), Failure> {
        let (folder, cache) =
            (path.parent().unwrap_or(path), path.ancestors().nth(2).unwrap_or(path));
        fs::create_dir_all(cache)?;
        let mut draft = NamedTempFile::new_in(cache)?;
        self.client.get(url, draft.as_file_mut())?;
        if !Place::on_host(draft.path()).read().is_ok_and(is_wanted) {
            return Err(Failure::OtherFile);
        }
        draft.as_file().sync_all()?;
        fs::create_dir_all(folder)?;
        draft.persist(path).map_err(io::Error::from)?;
        Ok(())
    }

    fn note(&self, server: &Server, name: &Path, failure: Failure) {
        let (url, name) = (server.without_password(), name.display());
        let warning = match failure {
            Failure::NotFound | Failure::Interrupted => return,
            Failure::Down(cause) => {
                server.is_down.store(true, Ordering::Relaxed);
                format!(
                    "the debuginfod server {url} failed ({cause}), and was not asked again; \
                     check DEBUGINFOD_URLS, or raise DEBUGINFOD_TIMEOUT if it is only slow"
                )
            }
            Failure::Status(status) => format!(
                "the debuginfod server {url} answered with status {status}; try again later, or \
                 check its credentials in DEBUGINFOD_HEADERS_FILE"
            ),
            Failure::OtherFile => format!(
                "the debuginfod server {url} sent a file for {name} that lacks its build id or \
                 is cut, so it was dropped; try another server"
            ),
            Failure::Limit { limit, variable } => {
                format!("the download for {name} passed the limit of {limit}; raise {variable}")
            }
            Failure::Cache(error) => format!(
                "cannot write to debuginfod's cache: {error}; set DEBUGINFOD_CACHE_PATH to a \
                 folder that has room"
            ),
        };
        locked(&self.warnings).insert(warning);
    }
}

impl Server {
    fn new(url: &str) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = url.trim_end_matches('/').trim_end_matches("/buildid");
        Self { url: format!("{scheme}{url}"), is_down: AtomicBool::new(false) }
    }

    /// Warnings travel in the stream, which gets shared.
    fn without_password(&self) -> String {
        match self.url.split_once("://").zip(self.url.rsplit_once('@')) {
            Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
            None => self.url.clone(),
        }
    }
}

/// A source cannot be checked. An empty file is how elfutils notes that a server had nothing.
fn is_genuine(contents: Contents, build_id: &[u8], artifact: Artifact) -> bool {
    match artifact {
        Artifact::Source(_) => !contents.bytes.is_empty(),
        _ => Elf::new(Place::default(), contents).is_ok_and(|elf| elf.has_build_id(build_id)),
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
