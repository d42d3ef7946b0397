//! The names and lines of kernels and their modules.

use hists_core::model::ObjectKind;
use hists_symbols::{Finder, ObjectIdentity, Packer, Reason, SearchOptions, SharedKallsyms};
use hists_tests::Scratch;

use crate::compiled::{
    BY_ID, ID, Program, bare, finder_for, link_address_of, name, of_release, reason, source,
};

fn kernel(anchor: &str, address: u64) -> ObjectIdentity {
    let anchor = Some((anchor.into(), address));
    ObjectIdentity {
        kind: ObjectKind::Kernel,
        build_id: ID.into(),
        anchor,
        ..ObjectIdentity::default()
    }
}

#[test]
fn a_vmlinux_is_moved_to_where_the_kernel_ran() {
    let program = Program::new(&bare("-no-pie"));
    let moved = |symbol| link_address_of(&program.scratch, "prog", symbol) + 0xffff_ffff_8100_0000;
    let wanted = kernel("main", moved("main"));
    let given = Finder::new(SearchOptions {
        vmlinux: Some(program.scratch.path("prog")),
        ..program.search()
    });
    program.scratch.run("install -D prog root/boot/vmlinux-9.9").succeeds();
    let copied =
        SearchOptions { symfs: Some(program.scratch.path("root")), ..SearchOptions::default() };
    for finder in [&given, &finder_for(copied, of_release("9.9"))] {
        let binary = finder.find_code(&wanted).unwrap();
        assert_eq!(binary.symbol_at(moved("hot") + 1).unwrap().start, moved("hot"));
        assert_eq!(source(&binary, moved("hot")), ["inner prog.c:4", "hot prog.c:6"]);
    }
    let other = ObjectIdentity { build_id: vec![1; 20], ..wanted };
    assert_eq!(reason(given.find(&other)), Some(Reason::BuildIdMismatch));
}

#[test]
fn another_kernels_names_come_only_from_its_cached_kallsyms() {
    let scratch = Scratch::new();
    let cached =
        SearchOptions { buildid_dir: Some(scratch.root().into()), ..SearchOptions::default() };
    let finder = finder_for(cached, of_release("0.1"));
    let wanted = kernel("_text", 0x9000);
    assert_eq!(reason(finder.find(&wanted)), Some(Reason::OtherKernel));
    let without_id = ObjectIdentity { build_id: Vec::new(), ..wanted.clone() };
    assert_eq!(reason(finder.find(&without_id)), Some(Reason::OtherKernel));
    scratch
        .write(&format!("{BY_ID}/kallsyms"), "1000 T _text\n1040 t idle\n5010 t play\t[snd_hda]\n");
    assert_eq!(name(&finder.find(&wanted).unwrap(), 0x9041), "idle");
    assert_eq!(reason(finder.find_code(&wanted)), Some(Reason::NoCode));
    let module = ObjectIdentity {
        kind: ObjectKind::Module,
        path: scratch.path("snd-hda.ko"),
        load_address: 0x5000,
        kernel_build_id: ID.into(),
        ..ObjectIdentity::default()
    };
    assert_eq!(name(&finder.find(&module).unwrap(), 0x11), "play");
}

#[test]
fn the_running_kernel_is_not_asked_for_names_that_the_cache_has() {
    let Some(build_id) = hists_symbols::keep::kernel_build_id() else { return };
    let scratch = Scratch::new();
    let digits = String::from_iter(build_id.iter().map(|byte| format!("{byte:02x}")));
    let copy = format!(".build-id/{}/{}/kallsyms", &digits[..2], &digits[2..]);
    scratch.write(&copy, "1000 T _text\n1040 t of_an_earlier_boot\n");
    let cached =
        SearchOptions { buildid_dir: Some(scratch.root().into()), ..SearchOptions::default() };
    let finder = Finder::new(cached);
    assert!(finder.live_kallsyms_reader().is_none());
    let wanted = ObjectIdentity { build_id, ..kernel("_text", 0x9000) };
    assert_eq!(name(&finder.find(&wanted).unwrap(), 0x9041), "of_an_earlier_boot");

    // Without the kernel's address, nothing tells how far the copy is to be moved.
    let unplaced = finder.find(&ObjectIdentity { anchor: None, ..wanted });
    assert!(unplaced.is_err() || unplaced.unwrap().symbol_at(0x1041).is_none());
}

#[test]
fn finders_share_only_the_running_kernels_names() {
    let (scratch, live) = (Scratch::new(), SharedKallsyms::default());
    let open = |mut finder: Finder| {
        finder.share_live_kallsyms(&live);
        finder.find(&ObjectIdentity { build_id: Vec::new(), ..kernel("_text", 0x9000) })
    };
    // It is of no matter whether this machine lets them be read.
    open(Finder::new(SearchOptions::default())).ok();
    for function in ["idle", "busy"] {
        scratch.write(function, format!("1000 T _text\n1040 t {function}\n"));
        let given =
            SearchOptions { kallsyms: Some(scratch.path(function)), ..SearchOptions::default() };
        assert_eq!(name(&open(Finder::new(given)).unwrap(), 0x9041), function);
    }
    let other = finder_for(SearchOptions::default(), of_release("0.1"));
    assert_eq!(reason(open(other)), Some(Reason::OtherKernel));
}

/// A module whose second section of code lies 4096 bytes in, whatever start-up code precedes it.
fn module_has_names_and_lines(pack: &str, file: &str) {
    let scratch = Scratch::new();
    let source_text = r#"volatile int sink;
        void first(void) { sink = 1; }
        __attribute__((section(".init.text"), aligned(4096))) void start(void) { sink = 2; }
        __attribute__((section(".more.text"), aligned(4096))) void second(void) { sink = 3; }"#;
    scratch.compile("m.ko", source_text, "-c -g");
    scratch.run(pack).succeeds();
    let wanted = ObjectIdentity {
        kind: ObjectKind::Module,
        path: scratch.path(file),
        ..ObjectIdentity::default()
    };
    let binary = Finder::new(SearchOptions::default()).find(&wanted).unwrap();
    assert_eq!([name(&binary, 1), name(&binary, 4097)], ["first", "second"]);
    assert_eq!(
        [source(&binary, 1), source(&binary, 4097)],
        [["first m.ko.c:2"], ["second m.ko.c:4"]]
    );
}

#[test]
fn a_module_is_laid_out_as_the_kernel_does() {
    module_has_names_and_lines("true", "m.ko");
}

#[test]
#[ignore = "needs gzip, xz and zstd"]
fn modules_may_be_compressed() {
    module_has_names_and_lines("gzip m.ko", "m.ko.gz");
    module_has_names_and_lines("xz --check=crc32 m.ko", "m.ko.xz");
    module_has_names_and_lines("zstd --rm m.ko", "m.ko.zst");
}

#[test]
fn an_archive_packs_each_kallsyms_that_gave_names() {
    let scratch = Scratch::new();
    scratch.write("cached", "1000 T _text\n");
    scratch.write("live", "1000 T _text\n5010 t play\t[snd_hda]\n");
    let module = ObjectIdentity {
        kind: ObjectKind::Module,
        path: "[snd_hda]".into(),
        load_address: 0x5000,
        ..ObjectIdentity::default()
    };
    let mut packer = Packer::new(Vec::new(), None, false);
    let objects = [("cached", kernel("_text", 0x1000)), ("live", module.clone()), ("live", module)];
    let packed = objects.map(|(file, identity)| {
        let given =
            SearchOptions { kallsyms: Some(scratch.path(file)), ..SearchOptions::default() };
        let binary = Finder::new(given).find(&identity).unwrap();
        packer.add_object(&identity, &binary, &[]).unwrap().len()
    });
    assert_eq!(packed, [1, 1, 0]);
}
