//! Opens the file that holds a function's code, and makes sure that it is the one that ran.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hists_core::Result;
use hists_core::model::{ObjectId, ObjectKind, Profile};
use hists_core::ui::Ui;
use hists_symbols::{Archive, Binary, Cause, Debuginfod, Finder, RecordingContext};
use hists_symbols::{ObjectIdentity, Reason};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::functions::Function;
use crate::options::Options;

/// The binaries of a profile, each opened once.
pub struct Binaries<'a> {
    profile: &'a Profile,
    finder: Finder,
    ui: Ui,
    opened: FxHashMap<ObjectId, Rc<Binary>>,
    /// The serials of the binaries whose BTF has been looked for.
    with_btf: FxHashSet<u64>,
}

impl<'a> Binaries<'a> {
    /// Fails if an option names something that cannot be read.
    pub fn new(profile: &'a Profile, options: &Options) -> Result<Self> {
        let runs = &profile.meta.runs;
        let written = runs.iter().filter_map(|run| run.written).max();
        let mut facts = runs.iter().flat_map(|run| &run.facts);
        let mut finder = Finder::new(options.search.clone());
        finder.set_recording(RecordingContext {
            written_at: written.map(|time| SystemTime::UNIX_EPOCH + Duration::from_nanos(time)),
            kernel_release: facts.find(|(name, _)| name == "os release").map(|fact| fact.1.clone()),
            wants_lines: true,
            ..RecordingContext::default()
        });
        finder.open_named_sources(&options.ui)?;
        let given = Vec::from_iter(
            options.search.files_from.iter().filter_map(|it| it.canonicalize().ok()),
        );
        let archives = profile.tables.archives.iter().map(std::path::PathBuf::from);
        for path in archives.filter(|path| !given.contains(path)) {
            if hists_symbols::is_kcore_folder(&path) {
                finder.add_files_from(&path)?;
                continue;
            }
            // A saved stream may have outlived its archive, or be from another machine.
            match path.is_file().then(|| Archive::open(&path)) {
                Some(Ok(archive)) => finder.add_archive(Arc::new(archive), false),
                Some(Err(error)) => options.ui.warn(error),
                None if given.is_empty() => options.ui.warn(format_args!(
                    "{}: the archive that had the files is gone; give it with --files-from",
                    path.display()
                )),
                None => {}
            }
        }
        let (opened, with_btf) = Default::default();
        Ok(Self { profile, finder, ui: options.ui.clone(), opened, with_btf })
    }

    /// Like [`holding`](Self::holding), for finding data types. A kernel or a module gets its BTF.
    pub fn with_types(&mut self, function: &Function) -> Result<Rc<Binary>, String> {
        let binary = self.holding(function)?;
        if self.with_btf.insert(binary.serial()) {
            let objects = &self.profile.tables.objects;
            let mut kernels = objects.items().iter().filter(|it| it.kind == ObjectKind::Kernel);
            // Among several kernels, the one that a module was loaded into is not known.
            let sole_kernel = kernels.next().filter(|_| kernels.next().is_none());
            let identity = ObjectIdentity {
                kind: objects[function.object].kind,
                build_id: objects[function.object].build_id.clone(),
                kernel_build_id: sole_kernel.map(|it| it.build_id.clone()).unwrap_or_default(),
                ..ObjectIdentity::default()
            };
            self.finder.add_btf(&identity, &binary);
        }
        Ok(binary)
    }

    /// The binary that holds the code of `function`. The error is a message with the cause and the
    /// remedy.
    pub fn holding(&mut self, function: &Function) -> Result<Rc<Binary>, String> {
        // Hosts that were merged share one kernel object, but each loaded the kernel at another
        // address. A binary that was opened for one host's function may not fit another's.
        let fits = |binary: &Binary| {
            binary.symbol_at(function.start).is_none_or(|found| found.start == function.start)
        };
        if let Some(binary) = self.opened.get(&function.object).filter(|binary| fits(binary)) {
            return Ok(Rc::clone(binary));
        }
        let tables = &self.profile.tables;
        let object = &tables.objects[function.object];
        let is_kernel = object.kind == ObjectKind::Kernel;
        let segments = tables.segments_of(function.object);
        let identity = ObjectIdentity {
            kind: object.kind,
            path: tables.strings[object.path].as_str().into(),
            build_id: object.build_id.clone(),
            inode: object.inode,
            anchor: is_kernel.then(|| (function.name.clone(), function.start)),
            code_mappings: segments.iter().copied().map(Into::into).collect(),
            origin: self.profile.tables.origin_of(function.object),
            ..ObjectIdentity::default()
        };
        let binary = self.finder.find_code(&identity).map_err(|why| explain(&why, object.kind))?;
        // A kernel is relocated by whole pages. Any other distance means that another function with
        // the same name was found.
        let moved_by_pages = |link: u64| link.wrapping_sub(function.start).is_multiple_of(4096);
        if !fits(&binary)
            || (is_kernel && !binary.link_address(function.start).is_some_and(moved_by_pages))
        {
            return Err(format!(
                "{} has other code at its address; give --symfs a folder with the build that ran",
                binary.path().display()
            ));
        }
        let binary = Rc::new(binary);
        self.opened.insert(function.object, Rc::clone(&binary));
        Ok(binary)
    }
}

impl Drop for Binaries<'_> {
    /// Warnings about downloads wait until the end, because the interactive view may start a
    /// download at any time, and owns the screen until it closes.
    fn drop(&mut self) {
        let warnings = self.finder.debuginfod().into_iter().flat_map(Debuginfod::warnings);
        warnings.for_each(|text| self.ui.warn(text));
    }
}

fn explain(why: &Cause, kind: ObjectKind) -> String {
    match (kind, &why.reason) {
        (ObjectKind::Kernel, Reason::Missing | Reason::NoCode) => {
            let download = if why.may_be_served { " or --debuginfod" } else { "" };
            format!(
                "no vmlinux was found; record with --kcore, install the kernel's debug package, or give --vmlinux{download}"
            )
        }
        _ => format!("{why}; {}", why.remedy()),
    }
}
