//! Finds the kernel, its modules and the vdso, which need not be files at their recorded paths.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::binary::{Placement, Source};
use super::elf::{Elf, same_build_id};
use super::finder::{matching, read_regular};
use super::kallsyms::Kallsyms;
use super::{Binary, Finder, Search, Unavailable, Wanted, elf_symbols};
use crate::bytes::Bytes;

const LIVE_KALLSYMS: &str = "/proc/kallsyms";

impl Finder {
    /// Says that the kernel's names will be wanted. The running kernel is slow to list them, so
    /// that starts now, on a thread of its own.
    pub fn expect_kernel(&self) {
        let Search { kallsyms, vmlinux, .. } = &self.search;
        if kallsyms.is_none() && vmlinux.is_none() && self.ran_on_this_kernel(&[]) {
            let shared = Arc::clone(&self.kallsyms);
            let read = move || _ = shared.get_or_init(|| read_kallsyms(LIVE_KALLSYMS.as_ref()));
            // Without the thread, they are read when they are needed.
            std::thread::Builder::new().spawn(read).ok();
        }
    }

    pub(super) fn kernel(&self, wanted: &Wanted) -> Result<Binary, Unavailable> {
        if self.search.kallsyms.is_none()
            && let Some(vmlinux) = self.vmlinux(wanted)?
        {
            return Ok(vmlinux);
        }
        let anchor = anchor(wanted);
        self.first_kallsyms(&wanted.build_id, |kallsyms| {
            let (table, listed_at) = kallsyms.kernel(anchor.map(|(name, _)| name))?;
            let shift = listed_at.zip(anchor).map(|(listed, (_, seen))| listed.wrapping_sub(seen));
            Ok((Source::Kallsyms(table), Placement::Shifted(shift.unwrap_or(0))))
        })
    }

    /// The given vmlinux, which must be the right one, or else any that proves to be.
    pub(super) fn vmlinux(&self, wanted: &Wanted) -> Result<Option<Binary>, Unavailable> {
        let build_id = &wanted.build_id;
        let image = |elf: Elf| {
            let path = elf.path.clone();
            self.with_debug_file(elf, &path)
        };
        let image = match &self.search.vmlinux {
            Some(given) => match Elf::open(given)? {
                elf if build_id.is_empty() || elf.has_build_id(build_id) => Some(image(elf)),
                _ => return Err(Unavailable::BuildIdMismatch),
            },
            None => self.installed_kernels(wanted).map(image).find(|i| i.with_symtab().is_some()),
        };
        let Some(image) = image else { return Ok(None) };
        let symbols = elf_symbols::symtab(image.with_symtab().ok_or(Unavailable::Stripped)?);
        // Kernels move by whole pages, which tells apart static functions of the same name.
        let shift = anchor(wanted).and_then(|(name, seen)| {
            let named = symbols.iter().filter(|symbol| *symbol.name == *name.as_bytes());
            named.map(|symbol| symbol.start.wrapping_sub(seen)).min_by_key(|shift| shift % 4096)
        });
        Ok(Some(Binary::from_image(image, Placement::Shifted(shift.unwrap_or(0)))))
    }

    fn installed_kernels(&self, wanted: &Wanted) -> impl Iterator<Item = Elf> {
        let mut build_id = wanted.build_id.clone();
        if build_id.is_empty() && self.ran_on_this_kernel(&[]) {
            build_id = live_build_id().unwrap_or_default();
        }
        let release = self.search.kernel_release.clone().or_else(live_release).unwrap_or_default();
        let standard = [
            "vmlinux".into(),
            "/boot/vmlinux".into(),
            format!("/boot/vmlinux-{release}"),
            format!("/usr/lib/debug/boot/vmlinux-{release}"),
            format!("/lib/modules/{release}/build/vmlinux"),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
            format!("/usr/lib/debug/boot/vmlinux-{release}.debug"),
        ];
        let mut paths = self.roots.cached(&build_id, "elf");
        paths.push(self.roots.rooted(&wanted.path));
        paths.extend(standard.iter().map(|path| self.roots.rooted(path.as_ref())));
        paths.extend(self.roots.debug_files_by_id(&build_id));
        let is_vouched_for = build_id.is_empty() && self.search.symfs.is_some();
        let files = paths.into_iter().filter_map(|path| Elf::open(&path).ok());
        files.filter(move |elf| is_vouched_for || elf.has_build_id(&build_id))
    }

    /// The module's own file has lines and code, so it comes before kallsyms, unless it is stripped.
    pub(super) fn module(&self, wanted: &Wanted) -> Result<Binary, Unavailable> {
        let file = self.image(wanted).map(|image| Binary::from_image(image, Placement::Shifted(0)));
        if file.as_ref().is_ok_and(|binary| binary.shortcoming().is_none()) {
            return file;
        }
        let name = module_name(&wanted.path);
        let listed = self.first_kallsyms(&wanted.kernel_build_id, |kallsyms| {
            let table = kallsyms.module(&name, wanted.load_address).ok_or(Unavailable::Missing)?;
            Ok((Source::Kallsyms(table), Placement::Shifted(wanted.load_address)))
        });
        listed.or(file)
    }

    /// Tries the given kallsyms alone, or else the live one and then the cached one.
    fn first_kallsyms(
        &self,
        build_id: &[u8],
        read: impl Fn(&Kallsyms) -> Result<(Source, Placement), Unavailable>,
    ) -> Result<Binary, Unavailable> {
        let open = |path: PathBuf, kallsyms: &Kallsyms| {
            read(kallsyms).map(|(source, placement)| Binary::new(path, source, placement))
        };
        let shared = |path: &Path| {
            let kallsyms = self.kallsyms.get_or_init(|| read_kallsyms(path));
            open(path.into(), kallsyms.as_ref().map_err(Clone::clone)?)
        };
        let live = match &self.search.kallsyms {
            Some(given) => return shared(given),
            None if self.ran_on_this_kernel(build_id) => shared(LIVE_KALLSYMS.as_ref()),
            None if self.search.symfs.is_some() => Err(Unavailable::Missing),
            None => Err(Unavailable::OtherKernel),
        };
        let cached = |path: PathBuf| {
            let kallsyms = Kallsyms::new(read_regular(&path).ok()?);
            open(path, &kallsyms).ok()
        };
        live.or_else(|reason| {
            self.roots.cached(build_id, "kallsyms").into_iter().find_map(cached).ok_or(reason)
        })
    }

    /// By build id if both are known, and else by release. `symfs` says that it ran elsewhere.
    fn ran_on_this_kernel(&self, build_id: &[u8]) -> bool {
        let same_release = || {
            let recorded = self.search.kernel_release.as_ref();
            recorded.is_none_or(|recorded| Some(recorded) == live_release().as_ref())
        };
        self.search.symfs.is_none()
            && match live_build_id() {
                Some(live) if !build_id.is_empty() => same_build_id(&live, build_id),
                _ => same_release(),
            }
    }

    /// The cached vdso, or else the one that this kernel has mapped into our own process.
    pub(super) fn vdso(&self, wanted: &Wanted) -> Result<Binary, Unavailable> {
        let build_id = &wanted.build_id;
        let is_32_bit = (1..1 << 32).contains(&wanted.load_address);
        let own = || match own_vdso()? {
            elf if build_id.is_empty() => {
                (self.ran_on_this_kernel(&[]) && !is_32_bit).then_some(elf)
            }
            elf => elf.has_build_id(build_id).then_some(elf),
        };
        let elf = matching(self.roots.cached(build_id, "vdso"), build_id).next().or_else(own);
        let image = self.with_debug_file(elf.ok_or(Unavailable::Missing)?, &wanted.path);
        Ok(Binary::from_image(image, Placement::FileOffset))
    }
}

fn read_kallsyms(path: &Path) -> Result<Kallsyms, Unavailable> {
    Ok(Kallsyms::new(fs::read(path)?))
}

/// The recorder sees an address of zero where kernel addresses are hidden.
fn anchor(wanted: &Wanted) -> Option<(&str, u64)> {
    let (name, address) = wanted.anchor.as_ref().filter(|(_, address)| *address != 0)?;
    Some((name, *address))
}

/// `snd_hda` for `/lib/snd-hda.ko.xz` and for `[snd_hda]`.
fn module_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(".ko").next().unwrap_or_default().trim_matches(['[', ']']).replace('-', "_")
}

fn live_release() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/osrelease").ok()?.trim_end().into())
}

fn live_build_id() -> Option<Vec<u8>> {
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
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.ends_with(" [vdso]"))?;
    let mut bounds = line.split(['-', ' ']).map(|field| u64::from_str_radix(field, 16).ok());
    let (start, end) = (bounds.next()??, bounds.next()??);
    let mut bytes = vec![0; usize::try_from(end - start).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, start).ok()?;
    Elf::new("[vdso]".as_ref(), Bytes::from(bytes)).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_has_one_name_however_it_is_packed() {
        for path in ["/lib/snd-hda.ko", "/lib/snd-hda.ko.xz", "snd_hda.ko.zst", "[snd_hda]"] {
            assert_eq!(super::module_name(path.as_ref()), "snd_hda");
        }
    }
}
