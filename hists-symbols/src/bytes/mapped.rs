//! Mapped files that survive being truncated.
//!
//! Reading a mapped page that its file no longer has raises SIGBUS. The handler puts zeros in the
//! mapping's place and notes the file. Work then goes on to its next [`check_mapped_files`] and
//! fails in the ordinary way, which restores the terminal and removes unfinished output.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock};

use hists_core::locks::locked;
use hists_core::{Error, Result};
use memmap2::{Mmap, UncheckedAdvice};

/// The length and the path of each mapping, by its address.
type Registry = BTreeMap<usize, (usize, Arc<Path>)>;

static FIRST_TRUNCATED: OnceLock<Arc<Path>> = OnceLock::new();

/// Fails if any mapped file was truncated. Call it before passing on anything that was made from
/// mapped bytes.
pub fn check_mapped_files() -> Result<()> {
    let Some(path) = FIRST_TRUNCATED.get() else { return Ok(()) };
    let cause = "the file was cut or became unreadable while it was being read; \
                 try again once nothing writes to it";
    Err(Error::failed(cause).at(path.display()))
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(BTreeMap::new());
    locked(&REGISTRY)
}

/// A read-only mapping of a whole file.
#[derive(Debug)]
pub struct MappedFile(Mmap);

impl MappedFile {
    pub fn new(file: &File) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(install_handler);
        // SAFETY: the mapping is only read, and every read is checked against its fixed length.
        // If the file is cut meanwhile, the handler keeps that length readable.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(file)? };
        let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let path = path.unwrap_or_else(|_| "a recording or a binary".into());
        registry().insert(map.as_ptr().addr(), (map.len(), path.into()));
        Ok(Self(map))
    }

    /// Returns pages to the system. They stay readable.
    pub fn release(&self, range: Range<usize>) {
        let advice = UncheckedAdvice::DontNeed;
        // SAFETY: the mapping is shared and never written, so dropped pages come back from the
        // file with the same contents. Failure only leaves them resident.
        #[allow(unsafe_code)]
        unsafe { self.0.unchecked_advise_range(advice, range.start, range.len()) }.ok();
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        registry().remove(&self.0.as_ptr().addr());
    }
}

#[allow(unsafe_code)]
fn install_handler() {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature of SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    }
}

/// The signal goes to the thread that read the page. No mapping is read under the registry's lock,
/// so that thread cannot be holding the lock, and the handler may take it. The handler allocates
/// nothing.
#[allow(unsafe_code)]
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`. It has an address if its code is a fault's.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr().addr()) };
    if address.and_then(replace_by_zeros).is_none() {
        // SAFETY: both calls are safe in a handler. They end the process as if it had none.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

#[allow(unsafe_code)]
fn replace_by_zeros(address: usize) -> Option<()> {
    let registry = registry();
    let (&start, (length, path)) = registry.range(..=address).next_back()?;
    if address - start >= *length {
        return None;
    }
    FIRST_TRUNCATED.get_or_init(|| Arc::clone(path));
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE;
    // SAFETY: the range is exactly that of a mapping of ours, which the lock keeps alive.
    let zeros = unsafe { libc::mmap(start as *mut c_void, *length, libc::PROT_READ, flags, -1, 0) };
    (zeros != libc::MAP_FAILED).then_some(())
}
