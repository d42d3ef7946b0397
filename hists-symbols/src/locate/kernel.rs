//! Finds the kernel, its modules and the vdso, which need not be files at their recorded paths.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use hists_core::model::ObjectKind;

use crate::binary::Format;
use crate::binary::placement::Placement;
use crate::elf::{Elf, matching, same_build_id, symbols};
use crate::files::{Contents, Place, own_vdso_addresses};
use crate::kernel::kallsyms::{Kallsyms, SharedKallsyms};
use crate::kernel::kcore;
use crate::object_identity::module_name;
use crate::sources::{Artifact, build_id_cache};
use crate::{Binary, Cause, Finder, ObjectIdentity, Reason, SearchOptions};

pub(crate) const LIVE_KALLSYMS: &str = "/proc/kallsyms";

impl Finder {
    /// Shares the running kernel's symbols with the finders of other recordings, so that they are
    /// read only once.
    pub fn share_live_kallsyms(&mut self, live: &SharedKallsyms) {
        if self.options.kallsyms.is_none() {
            self.kallsyms = live.clone();
        }
    }

    /// A job that reads `/proc/kallsyms`, if the recording will need it. The kernel is slow to list
    /// its symbols, so run the job early on a worker. Otherwise they are read on first use.
    pub fn live_kallsyms_reader(&self) -> Option<impl FnOnce() + Send + use<>> {
        let (SearchOptions { kallsyms, vmlinux, .. }, shared) =
            (&self.options, self.kallsyms.clone());
        let is_live = kallsyms.is_none() && vmlinux.is_none() && self.ran_on_this_kernel(&[]);
        let is_cached = || self.copies_of_live_kallsyms().any(|it| it.full_path().is_file());
        (is_live && !is_cached()).then_some(move || _ = shared.get_or_read(LIVE_KALLSYMS.as_ref()))
    }

    /// Where a recorder may have left a copy of the running kernel's symbols.
    fn copies_of_live_kallsyms(&self) -> impl Iterator<Item = Place> {
        self.search_path(None)
            .cached(&live_build_id().unwrap_or_default(), build_id_cache::KALLSYMS)
            .into_iter()
    }

    pub(super) fn kernel(&self, identity: &ObjectIdentity) -> Result<Binary, Reason> {
        // A vmlinux is a large download, which is not made for names that kallsyms has.
        if self.options.kallsyms.is_none()
            && let Some(vmlinux) = self.vmlinux(identity, self.recording.wants_kernel_lines)?
        {
            return Ok(vmlinux);
        }
        let anchor = anchor(identity);
        let listed = self.first_kallsyms(identity, &identity.build_id, |kallsyms| {
            let (table, listed_at) =
                kallsyms.kernel(anchor.map(|(name, _)| name), self.alias_rule())?;
            let shift = listed_at.zip(anchor).map(|(listed, (_, seen))| listed.wrapping_sub(seen));
            Ok((Format::Kallsyms(table), Placement::Shifted(shift.unwrap_or(0))))
        });
        match listed {
            Err(reason) if self.debuginfod().is_some() => {
                self.vmlinux(identity, true)?.ok_or(reason)
            }
            listed => listed,
        }
    }

    /// The kernel with its code. A vmlinux that the user gave comes first, as it has source lines
    /// too, and then a recording's own copy, which has the code as the kernel had patched it.
    pub(super) fn kernel_code(&self, identity: &ObjectIdentity) -> Result<Option<Binary>, Reason> {
        if let Some(anchor) = anchor(identity).filter(|_| self.options.vmlinux.is_none()) {
            for folder in &self.kcore_folders {
                if let Some(binary) = kcore::open(folder, anchor, self.alias_rule())? {
                    return Ok(Some(binary));
                }
            }
        }
        self.vmlinux(identity, true)
    }

    /// The vmlinux that the user gave, which must match the recording, or else any matching one
    /// that can be found.
    pub(super) fn vmlinux(
        &self,
        identity: &ObjectIdentity,
        may_download: bool,
    ) -> Result<Option<Binary>, Reason> {
        let build_id = &identity.build_id;
        let object = |elf: Elf| {
            let path = elf.place.full_path();
            self.elf_object(elf, &path, self.search_path(None))
        };
        let object = match &self.options.vmlinux {
            Some(given) => match Elf::open(Place::on_host(given))? {
                elf if build_id.is_empty() || elf.has_build_id(build_id) => Some(object(elf)),
                _ => return Err(Reason::BuildIdMismatch),
            },
            None => self.packed_elf(identity).or_else(|| {
                let mut installed = self.installed_kernels(identity, may_download).map(object);
                installed.find(|object| object.with_symtab().is_some())
            }),
        };
        let Some(object) = object else { return Ok(None) };
        let list = symbols::symtab(object.with_symtab().ok_or(Reason::Stripped)?);
        // Kernels move by whole pages, which tells apart static functions of the same name.
        let shift = anchor(identity).and_then(|(name, seen)| {
            let named = list.symbols.iter().filter(|symbol| list.name(symbol) == name.as_bytes());
            named.map(|symbol| symbol.start.wrapping_sub(seen)).min_by_key(|shift| shift % 4096)
        });
        Ok(Some(Binary::from_elf(object, Placement::Shifted(shift.unwrap_or(0)))))
    }

    fn installed_kernels(
        &self,
        identity: &ObjectIdentity,
        may_download: bool,
    ) -> impl Iterator<Item = Elf> {
        let mut build_id = identity.build_id.clone();
        if build_id.is_empty() && self.is_running_kernel(&[]) {
            build_id = live_build_id().unwrap_or_default();
        }
        let release =
            self.recording.kernel_release.clone().or_else(live_release).unwrap_or_default();
        let standard = [
            "vmlinux".into(),
            "/boot/vmlinux".into(),
            format!("/boot/vmlinux-{release}"),
            format!("/usr/lib/debug/boot/vmlinux-{release}"),
            format!("/lib/modules/{release}/build/vmlinux"),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
            format!("/usr/lib/debug/boot/vmlinux-{release}.debug"),
        ];
        let search_path = self.search_path(None);
        let mut places = search_path.binaries_by_id(&build_id);
        places.push(self.host.join(&identity.path));
        places.extend(standard.iter().map(|path| self.host.join(path.as_ref())));
        places.extend(search_path.debug_files_by_id(&build_id));
        let download_id = if may_download { build_id.clone() } else { Vec::new() };
        let download =
            move || search_path.download(&download_id, Artifact::DebugInfo, "vmlinux".as_ref());
        let places = places.into_iter().chain(std::iter::once_with(download).flatten());
        let is_trusted = build_id.is_empty() && self.options.symfs.is_some();
        let files = places.filter_map(|place| Elf::open(place).ok());
        files.filter(move |elf| is_trusted || elf.has_build_id(&build_id))
    }

    /// The module's own file has lines and code, so it comes before kallsyms, unless it is
    /// stripped.
    pub(super) fn module(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        let file = self.mapped_file(identity);
        if file.as_ref().is_ok_and(|binary| binary.shortcoming().is_none()) {
            return file;
        }
        let name = module_name(&identity.path);
        let listed = self.first_kallsyms(identity, &identity.kernel_build_id, |kallsyms| {
            let table = kallsyms.module(&name, identity.load_address, self.alias_rule());
            let table = table.ok_or(Reason::Missing)?;
            Ok((Format::Kallsyms(table.into()), Placement::Shifted(identity.load_address)))
        });
        listed.or(file)
    }

    /// Gives kallsyms files to `read` until one serves. If the user gave a file, only that is
    /// tried. Otherwise the order is an archive's, the running kernel's, and the one in the
    /// build-id cache.
    ///
    /// The kernel takes about 0.04 s to print its symbols, which is most of a short report's time.
    /// So the cache's copy is used in place of the running kernel's list for the kernel's own
    /// image, provided that the recording has the image's address. A new boot only moves that image
    /// as a whole. Modules cannot use the copy, as each is loaded at an address of its own.
    fn first_kallsyms(
        &self,
        identity: &ObjectIdentity,
        build_id: &[u8],
        read: impl Fn(&Kallsyms) -> Result<(Format, Placement), Reason>,
    ) -> Result<Binary, Reason> {
        let open = |place: Place, kallsyms: &Kallsyms| {
            let (format, placement) = read(kallsyms)?;
            let contents = Contents { bytes: kallsyms.text.clone(), modified: None };
            Ok(Binary::from_symbol_file(place, contents, format, placement))
        };
        let shared = |path: &Path| open(Place::on_host(path), self.kallsyms.get_or_read(path)?);
        let stored = |place: Place| {
            let kallsyms = Kallsyms::new(place.read().ok()?.bytes);
            open(place, &kallsyms).ok()
        };
        if let Some(given) = &self.options.kallsyms {
            return shared(given);
        }
        let packed = self.archives.iter().filter_map(|it| it.find(identity));
        if let Some(binary) = packed.map(|packed| packed.root.join(packed.path)).find_map(stored) {
            return Ok(binary);
        }
        let live = match &self.options.symfs {
            _ if self.is_running_kernel(build_id) => {
                let can_use_copy =
                    identity.kind == ObjectKind::Kernel && anchor(identity).is_some();
                let copy = can_use_copy.then(|| self.copies_of_live_kallsyms().find_map(stored));
                copy.flatten().map_or_else(|| shared(LIVE_KALLSYMS.as_ref()), Ok)
            }
            Some(_) => Err(Reason::Missing),
            None => Err(Reason::OtherKernel),
        };
        let cached = || {
            self.search_path(None)
                .cached(build_id, build_id_cache::KALLSYMS)
                .into_iter()
                .find_map(stored)
        };
        live.or_else(|reason| cached().ok_or(reason))
    }

    /// Whether the recorded kernel, whose build id may be unknown, is the one that runs here.
    fn is_running_kernel(&self, build_id: &[u8]) -> bool {
        self.ran_on_this_kernel(build_id) && !(build_id.is_empty() && self.has_another_size())
    }

    /// Compares the recorded kernel with the running one: by build id if both are known, and else
    /// by release. `--symfs` means that the recording is from elsewhere.
    fn ran_on_this_kernel(&self, build_id: &[u8]) -> bool {
        let same_release = || {
            let recorded = self.recording.kernel_release.as_ref();
            recorded.is_none_or(|recorded| Some(recorded) == live_release().as_ref())
        };
        self.options.symfs.is_none()
            && match live_build_id() {
                Some(live) if !build_id.is_empty() => same_build_id(&live, build_id),
                _ => !self.is_from_archive && same_release(),
            }
    }

    /// Whether the size of the recorded kernel shows that it is not the running one. The release
    /// alone can mislead: a recorder that was killed wrote none, and another machine may run
    /// another build of the same release.
    fn has_another_size(&self) -> bool {
        let size = self.recording.kernel_size;
        size != 0
            && !self.recording.is_of_this_host
            && self.options.kallsyms.is_none()
            && self
                .kallsyms
                .get_or_read(LIVE_KALLSYMS.as_ref())
                .is_ok_and(|live| live.contradicts_size(size))
    }

    /// An archive's or the cached vdso, or else the one that this kernel has mapped for us.
    ///
    /// Recent versions of perf record no build id for the vdso. It is a part of the kernel, so the
    /// kernel's build id then identifies it.
    pub(super) fn vdso(&self, identity: &ObjectIdentity) -> Result<Binary, Reason> {
        let ObjectIdentity { build_id, kernel_build_id, .. } = identity;
        let search_path = self.search_path(None);
        let by_own_id = || {
            let cached =
                matching(search_path.cached(build_id, build_id_cache::VDSO), build_id).next();
            cached.or_else(|| own_vdso().filter(|elf| elf.has_build_id(build_id)))
        };
        let by_kernel = || {
            // A build id proves that the kernel is this one, even under `symfs`.
            let is_live = live_build_id().is_some_and(|live| same_build_id(&live, kernel_build_id))
                || self.is_running_kernel(kernel_build_id);
            let mut cached = search_path.cached(kernel_build_id, build_id_cache::VDSO).into_iter();
            // In an old cache, the kernel's entry is its vmlinux.
            let open =
                |place| Elf::open(place).ok().filter(|elf| !elf.has_build_id(kernel_build_id));
            is_live.then(own_vdso).flatten().or_else(|| cached.find_map(open))
        };
        let object = self.packed_elf(identity).or_else(|| {
            let elf = match build_id.is_empty() {
                true if identity.is_32_bit_vdso() => None,
                true => by_kernel(),
                false => by_own_id(),
            };
            Some(self.elf_object(elf?, &identity.path, search_path.clone()))
        });
        Ok(Binary::from_elf(object.ok_or(Reason::Missing)?, Placement::FileOffset))
    }

    /// Copies the running kernel's vdso into that kernel's entry in the build-id cache, if perf
    /// has made one. Recent versions of perf record no build id by which to find the vdso, so it
    /// would have no names after an upgrade of the kernel, or on a machine that gets a copy
    /// of the cache.
    pub fn cache_running_vdso(&self) -> io::Result<()> {
        let places = self
            .search_path(None)
            .cached(&live_build_id().unwrap_or_default(), build_id_cache::VDSO);
        let Some(path) = places.first().map(Place::full_path) else { return Ok(()) };
        let entry = path.parent().filter(|entry| entry.is_dir() && !path.exists());
        let Some((entry, vdso)) = entry.and_then(|entry| Some((entry, own_vdso()?))) else {
            return Ok(());
        };
        let mut draft = tempfile::NamedTempFile::new_in(entry)?;
        draft.write_all(&vdso.bytes)?;
        draft.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
        draft.persist(&path)?;
        Ok(())
    }
}

/// The symbol and address that give the kernel's relocation. `None` if kernel addresses were hidden
/// from the recorder, which then saw zero.
fn anchor(identity: &ObjectIdentity) -> Option<(&str, u64)> {
    let (name, address) = identity.anchor.as_ref().filter(|(_, address)| *address != 0)?;
    Some((name, *address))
}

fn live_release() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/osrelease").ok()?.trim_end().into())
}

/// The build id of the running kernel.
pub fn live_build_id() -> Option<Vec<u8>> {
    use object::{Endianness, elf, read::elf::NoteIterator};

    let (bytes, endian) = (fs::read("/sys/kernel/notes").ok()?, Endianness::default());
    let mut notes = NoteIterator::<elf::FileHeader64<_>>::new(endian, 4, &bytes).ok()?;
    while let Some(note) = notes.next().ok()? {
        if note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID {
            return Some(note.desc().into());
        }
    }
    None
}

fn own_vdso() -> Option<Elf> {
    let Range { start, end } = own_vdso_addresses()?;
    let mut bytes = vec![0; usize::try_from(end - start).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, start).ok()?;
    Elf::new(Place::on_host("[vdso]".as_ref()), Contents { bytes: bytes.into(), modified: None })
        .ok()
}
