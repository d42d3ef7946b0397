//! Fetches debug files, binaries and sources from debuginfod servers, by build id.

mod cache;
mod failure;
mod proxy;
mod request;
mod transfer;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub use cache::{Artifact, DownloadCache};
use failure::Failure;
use hists_core::locks::locked;
use hists_core::ui::Ui;
use hists_core::{Error, Result};
use transfer::Client;

use crate::elf::Elf;
use crate::files::{Contents, Place};

/// The servers that the user has named. Any number of threads may fetch at once.
pub struct Debuginfod {
    servers: Vec<Server>,
    cache: DownloadCache,
    client: Client,
    /// The files that could not be downloaded in this run, by their paths in the cache.
    refused: Mutex<BTreeSet<PathBuf>>,
    warnings: Mutex<BTreeSet<String>>,
}

struct Server {
    url: String,
    /// A server that has failed once is left alone, so that it costs its time limit only once.
    is_down: AtomicBool,
}

impl Debuginfod {
    /// A client for these `urls`, or else for those in `DEBUGINFOD_URLS`.
    pub fn new(urls: Option<&str>, ui: Ui) -> Result<Self> {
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
        let client = Client::from_environment(ui)?;
        Ok(Self { servers, cache, client, refused: Mutex::default(), warnings: Mutex::default() })
    }

    /// What has gone wrong so far. Each warning is one line, and includes a remedy.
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
        let paths = self.cache.paths(build_id, artifact);
        let is_right_file = |path: &Path| {
            Place::on_host(path).read().is_ok_and(|found| is_genuine(found, build_id, artifact))
        };
        if let Some(cached) = paths.iter().find(|path| is_right_file(path)) {
            return Some(cached.clone());
        }
        let path = paths.first().filter(|&path| !locked(&self.refused).contains(path))?.clone();
        if paths.iter().any(|path| self.cache.is_recent_miss(path)) {
            locked(&self.warnings).insert(format!(
                "debuginfod was not asked again for files that it lacked within the last {} s; \
                 to ask now, delete the empty files in its cache",
                self.cache.miss_seconds()
            ));
            return None;
        }
        let mut denials = 0;
        for server in self.servers.iter().filter(|server| !server.is_down.load(Ordering::Relaxed)) {
            match self.download(
                server.url.clone() + &artifact.request(build_id),
                &paths,
                is_right_file,
            ) {
                Ok(()) => return Some(path),
                Err(Failure::NotFound) => denials += 1,
                Err(failure) => self.note(server, name, failure),
            }
        }
        locked(&self.refused).insert(path.clone());
        // A server that is down, or that rejects a token, may well have the file.
        if denials == self.servers.len() {
            // If the miss cannot be noted, the next run merely asks again.
            self.cache.note_miss(&path).ok();
        }
        None
    }

    /// Downloads to a temporary file, which enters the cache only when it is complete and verified.
    fn download(
        &self,
        url: String,
        paths: &[PathBuf],
        is_right_file: impl Fn(&Path) -> bool,
    ) -> Result<(), Failure> {
        let mut draft = self.cache.draft()?;
        self.client.get(url, draft.as_file_mut())?;
        if !is_right_file(draft.path()) {
            return Err(Failure::OtherFile);
        }
        Ok(self.cache.keep(draft, paths)?)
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

    /// The URL for warnings. They travel in the stream, which people share, so it must hold no
    /// password.
    fn without_password(&self) -> String {
        match self.url.split_once("://").zip(self.url.rsplit_once('@')) {
            Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
            None => self.url.clone(),
        }
    }
}

/// Checks a download's build id. A source file has none, and need only be non-empty, because an
/// empty file is how elfutils notes a miss.
fn is_genuine(contents: Contents, build_id: &[u8], artifact: Artifact) -> bool {
    match artifact {
        Artifact::Source(_) => !contents.bytes.is_empty(),
        _ => Elf::new(Place::default(), contents).is_ok_and(|elf| elf.has_build_id(build_id)),
    }
}
