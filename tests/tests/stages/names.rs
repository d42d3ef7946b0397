//! Which files lend names, and what they say. The programs are compiled here, and binutils tells
//! where their functions are.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use hists_core::model::ObjectKind;
use hists_symbols::unwind::{Inspector, MachineCode};
use hists_symbols::{
    Binary, Cause, CodeMapping, Finder, ObjectIdentity, Reason, RecordingContext, SearchOptions,
    SharedKallsyms,
};
use hists_tests::Scratch;

use crate::programs::offset_of;

const PROGRAM: &str = "#include <stdio.h>
volatile int sink;
static inline __attribute__((always_inline)) void inner(void) {
    sink = 7;
}
__attribute__((noinline)) void hot(void) { inner(); }
int main(int count, char **words) { hot(); return puts(words[0]); }
";
const ID: [u8; 8] = [0xab, 1, 2, 3, 4, 5, 6, 7];
const WITH_ID: &str = "-O2 -g -Wl,--build-id=0xab01020304050607";
const BY_ID: &str = ".build-id/ab/01020304050607";

/// A compiled [`PROGRAM`] called `prog`.
struct Program {
    scratch: Scratch,
    /// The file offset of `hot`.
    hot: u64,
}

impl Program {
    fn new(flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.compile("prog", PROGRAM, flags);
        Self { hot: offset_of(&scratch, "objdump", "prog", "hot"), scratch }
    }

    fn then(self, script: &str) -> Self {
        self.scratch.run(script).succeeds();
        self
    }

    fn wanted(&self, build_id: &[u8]) -> ObjectIdentity {
        let path = self.scratch.path("prog");
        ObjectIdentity {
            kind: ObjectKind::File,
            path,
            build_id: build_id.into(),
            ..ObjectIdentity::default()
        }
    }

    fn search(&self) -> SearchOptions {
        SearchOptions { buildid_dir: Some(self.scratch.path("cache")), ..SearchOptions::default() }
    }

    fn finder(&self) -> Finder {
        Finder::new(self.search())
    }

    fn open(&self) -> Result<Binary, Reason> {
        self.finder().find(&self.wanted(&[])).map_err(|cause| cause.reason)
    }

    fn hot_is(&self, finder: &Finder, wanted: &ObjectIdentity) -> Result<String, Reason> {
        finder.find(wanted).map(|binary| name(&binary, self.hot)).map_err(|cause| cause.reason)
    }

    #[track_caller]
    fn has_names_and_lines(&self) {
        let binary = self.open().unwrap();
        assert_eq!(name(&binary, self.hot), "hot");
        assert_eq!(source(&binary, self.hot), ["inner prog.c:4", "hot prog.c:6"]);
        assert_eq!(binary.inlined_at(self.hot), ["inner"]);
        assert_eq!(binary.shortcoming(), None);
    }
}

fn finder_for(options: SearchOptions, recording: RecordingContext) -> Finder {
    let mut finder = Finder::new(options);
    finder.set_recording(recording);
    finder
}

fn of_release(release: &str) -> RecordingContext {
    RecordingContext { kernel_release: Some(release.into()), ..RecordingContext::default() }
}

fn reason(found: Result<Binary, Cause>) -> Option<Reason> {
    found.err().map(|cause| cause.reason)
}

fn link_address_of(scratch: &Scratch, file: &str, symbol: &str) -> u64 {
    let line = scratch.stdout(&format!("nm {file} | grep ' {symbol}$'"));
    u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
}

fn name(binary: &Binary, address: u64) -> String {
    binary.symbol_at(address).map_or("?".into(), |function| function.name.text().into())
}

fn source(binary: &Binary, address: u64) -> Vec<String> {
    let frames = binary.source_frames(address).into_iter().map(|frame| {
        let file = frame.file.unwrap();
        let (function, file) = (frame.function.unwrap_or_default(), file.rsplit('/').next());
        format!("{function} {}:{}", file.unwrap(), frame.line.unwrap())
    });
    frames.collect()
}

/// Without a landing pad before it, the inlined store is the first instruction of `hot`.
fn bare(flags: &str) -> String {
    let no_pads = if cfg!(target_arch = "x86_64") {
        "-fcf-protection=none"
    } else {
        "-mbranch-protection=none"
    };
    format!("{WITH_ID} {no_pads} {flags}")
}

#[test]
fn a_file_offset_leads_to_its_function_line_and_code() {
    for flags in ["", "-no-pie", "-gdwarf-4", "-gz=zlib", "-Wl,-Ttext=0x5000000 -no-pie"] {
        let program = Program::new(&bare(flags));
        program.has_names_and_lines();
        let (binary, hot) = (program.open().unwrap(), program.hot);
        let linked = link_address_of(&program.scratch, "prog", "hot");
        assert_eq!(binary.link_address(hot), Some(linked));
        assert_eq!(binary.address_of_link(linked), Some(hot));
        assert_eq!(binary.symbol_at(hot + 1).unwrap().start, hot);
        assert_eq!(
            binary.code(hot, 4).unwrap(),
            &program.scratch.read("prog")[hot as usize..][..4]
        );
        let sink = link_address_of(&program.scratch, "prog", "sink");
        assert_eq!(binary.symbol_at_link(sink).unwrap().name.text(), "sink");
    }
}

/// How many of a file's addresses have inlined calls. The two ways to find them share no code.
#[track_caller]
fn inlined_calls_are_those_of_the_source_frames(binary: &Binary) -> usize {
    let has_calls = |&address: &u64| {
        let mut frames = binary.source_frames(address);
        frames.pop();
        let expected = Vec::from_iter(frames.into_iter().filter_map(|frame| frame.function));
        assert_eq!(binary.inlined_at(address), expected, "at {address:#x}");
        !expected.is_empty()
    };
    binary.code_ranges().into_iter().flatten().filter(has_calls).count()
}

#[test]
fn inlined_calls_are_found_in_nested_functions_and_across_units() {
    const SOURCE: &str = "volatile int sink;
        static inline __attribute__((always_inline)) void leaf(int n) { while (n--) sink = n; }
        static inline __attribute__((always_inline)) void twig(int n) { leaf(n); sink = 1; leaf(3); }
        #ifdef DISCARDED
        void discarded(void) { twig(sink); __asm__(\".skip 20000\"); }
        #endif
        int main(int count, char **words) {
            __attribute__((noinline)) void nested(int n) { { int m = n + count; twig(m); } }
            twig(count);
            nested(sink);
            leaf(sink);
        }";
    for flags in ["", "-gdwarf-4", "-flto", "-DDISCARDED -ffunction-sections -Wl,--gc-sections"] {
        let scratch = Scratch::new();
        scratch.compile("prog", SOURCE, &format!("-O2 -g {flags}"));
        for script in ["true", "objcopy -R .debug_aranges prog"] {
            scratch.run(script).succeeds();
            let path = scratch.path("prog");
            let wanted =
                ObjectIdentity { kind: ObjectKind::File, path, ..ObjectIdentity::default() };
            let binary = Finder::new(SearchOptions::default()).find(&wanted).unwrap();
            assert!(inlined_calls_are_those_of_the_source_frames(&binary) > 40, "{flags}");
        }
    }
}

#[test]
fn names_outlast_a_file_that_is_overwritten_in_place() {
    // So large that it is mapped.
    let program = Program::new(WITH_ID).then("truncate -s 1M prog");
    let binary = program.open().unwrap();
    assert_eq!(name(&binary, program.hot), "hot");
    let program = program.then("dd if=/dev/zero of=prog bs=1M count=1 conv=notrunc");
    assert_eq!(name(&binary, program.hot), "hot");
}

#[test]
fn plt_stubs_are_named_after_their_targets() {
    let guarded = if cfg!(target_arch = "x86_64") { "-Wl,-z,ibtplt" } else { "-Wl,-z,pac-plt" };
    for flags in ["", "-no-pie", "-Wl,-z,now", guarded] {
        let program = Program::new(flags);
        let binary = program.open().unwrap();
        let stub = offset_of(&program.scratch, "objdump", "prog", "puts@plt");
        assert_eq!([name(&binary, stub), name(&binary, stub + 15)], ["puts@plt"; 2], "{flags}");
    }
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu"]
fn aarch64_has_plt_names_and_no_mapping_symbols() {
    let scratch = Scratch::new();
    scratch.write("prog.c", PROGRAM);
    for flags in ["", "-no-pie -Wl,-z,force-bti,-z,pac-plt"] {
        scratch.run(&format!("aarch64-linux-gnu-gcc -o prog prog.c {flags}")).succeeds();
        let wanted = ObjectIdentity {
            kind: ObjectKind::File,
            path: scratch.path("prog"),
            ..ObjectIdentity::default()
        };
        let binary = Finder::new(SearchOptions::default()).find(&wanted).unwrap();
        for symbol in ["hot", "puts@plt", "abort@plt", "_start"] {
            let start = offset_of(&scratch, "aarch64-linux-gnu-objdump", "prog", symbol);
            assert_eq!([name(&binary, start), name(&binary, start + 12)], [symbol; 2]);
        }
    }
}

const SPLIT: &str = "objcopy --only-keep-debug prog prog.dbg && \
    objcopy --strip-all --add-gnu-debuglink=prog.dbg prog";

#[test]
fn a_debug_link_is_followed() {
    for flags in ["", "-Wl,--build-id=none"] {
        let program = Program::new(&bare(flags)).then(SPLIT);
        program.has_names_and_lines();
        program.then("mkdir .debug && mv prog.dbg .debug").has_names_and_lines();
    }
}

#[test]
fn another_builds_debug_file_lends_nothing() {
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let program = Program::new(flags).then(SPLIT);
        let program = program.then(&format!("cc -Dhot=innocent -g -o prog.dbg prog.c {flags}"));
        let binary = program.open().unwrap();
        assert_eq!(name(&binary, program.hot), "?");
        assert_eq!(binary.shortcoming(), Some(Reason::Stripped));
    }
}

#[test]
fn debug_folders_are_searched_under_symfs() {
    for place in [&format!("{BY_ID}.debug"), "usr/bin/prog.debug", "usr/bin/prog", "bin/prog"] {
        let program = Program::new(WITH_ID).then(SPLIT).then(&format!(
            "install -D prog root/usr/bin/prog && install -D prog.dbg root/usr/lib/debug/{place}"
        ));
        let finder = Finder::new(SearchOptions {
            symfs: Some(program.scratch.path("root")),
            ..SearchOptions::default()
        });
        // Old recordings pad every build id to 20 bytes.
        let padded = [&ID[..], &[0; 12]].concat();
        let mut wanted = ObjectIdentity { path: "/usr/bin/prog".into(), ..program.wanted(&padded) };
        let page = program.hot / 4096 * 4096;
        wanted.code_mappings.push(CodeMapping { start: page, offset: page, size: 4096 });
        assert_eq!(program.hot_is(&finder, &wanted).unwrap(), "hot", "{place}");
        let program = program.then("rm root/usr/bin/prog");
        assert_eq!(program.hot_is(&finder, &wanted).unwrap(), "hot", "{place} alone");
        assert_eq!(reason(finder.find_code(&wanted)), Some(Reason::OnlyDebugFile));
    }
}

#[test]
fn split_dwarf_is_found_where_it_was_built_or_beside_the_binary() {
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        let program = Program::new(&bare(&format!("-gsplit-dwarf {version}")));
        program.has_names_and_lines();
        let flags = bare(&format!("-gsplit-dwarf {version} -fdebug-prefix-map=$PWD=/elsewhere"));
        let program = program.then(&format!("cc -o prog prog.c {flags}"));
        program.has_names_and_lines();
        let program = program.then("rm *.dwo");
        assert!(program.open().unwrap().inlined_at(program.hot).is_empty());
    }
}

#[test]
#[ignore = "needs binutils' dwp"]
fn a_dwarf_package_stands_in_for_its_units() {
    let program = Program::new(&bare("-gsplit-dwarf -gdwarf-4"));
    program.then("dwp -e prog && rm *.dwo").has_names_and_lines();
}

#[test]
#[ignore = "needs dwz"]
fn dwz_links_are_followed() {
    for link in ["shared.dbg", "$PWD/shared.dbg"] {
        let script = format!("cp prog twin && dwz -m shared.dbg -M {link} prog twin");
        let program = Program::new(&bare("")).then(&script);
        program.then("readelf -S prog | grep debugaltlink").has_names_and_lines();
    }
}

#[test]
#[ignore = "needs xz, and binutils 2.40"]
fn mini_debug_info_and_zstd_sections_are_read() {
    Program::new(&bare(""))
        .then("objcopy --compress-debug-sections=zstd prog")
        .has_names_and_lines();
    let program = Program::new(WITH_ID).then(
        "objcopy --only-keep-debug prog mini && objcopy -S -K hot mini && xz mini && \
         objcopy --strip-all --add-section .gnu_debugdata=mini.xz prog",
    );
    let binary = program.open().unwrap();
    assert_eq!((name(&binary, program.hot), binary.shortcoming()), ("hot".into(), None));
}

#[test]
fn a_large_program_has_the_names_of_both_its_symbol_tables() {
    let scratch = Scratch::new();
    let exports = String::from_iter((0..12_000).map(|number| format!("int export{number} = 1;\n")));
    scratch.compile("prog", &(exports + PROGRAM), "-O2 -rdynamic");
    let [hot, main] = ["hot", "main"].map(|name| offset_of(&scratch, "objdump", "prog", name));
    let program = Program { scratch, hot };
    let program = program.then("objcopy --strip-symbol hot --redefine-sym main=own_main prog");
    let binary = program.open().unwrap();
    assert_eq!([hot, main].map(|offset| name(&binary, offset)), ["hot", "own_main"]);
}

#[test]
fn a_label_at_a_functions_start_takes_its_cost_only_like_perf() {
    const SOURCE: &str = r#"__asm__(".text; .globl a_long_label, sized, bare, another_long_label;"
        ".type sized, %function; .type bare, %function;"
        "a_long_label: sized: nop; nop; .size sized, . - sized; bare: another_long_label: nop");
        int main(void) {}"#;
    let scratch = Scratch::new();
    scratch.compile("prog", SOURCE, "-rdynamic");
    let [sized, bare] = ["sized", "bare"].map(|it| offset_of(&scratch, "objdump", "prog", it));
    let names = |like_perf| {
        let path = scratch.path("prog");
        let wanted = ObjectIdentity { kind: ObjectKind::File, path, ..ObjectIdentity::default() };
        let binary = Finder::new(SearchOptions { like_perf, ..SearchOptions::default() })
            .find(&wanted)
            .unwrap();
        [name(&binary, sized), name(&binary, bare)]
    };
    // In the second, as with MiniDebugInfo, only the exported symbols have the functions.
    for script in ["cp prog whole", "objcopy -N sized -N bare whole prog", "strip -o prog whole"] {
        scratch.run(script).succeeds();
        assert_eq!(names(false), ["sized", "bare"], "{script}");
    }
    // perf lets a label grow, and so win, only if it comes after the function in the table.
    let add = "--add-symbol a_late_label=.text:$((0x$(nm whole | grep ' sized$' | cut -c-16) - \
               0x$(objdump -h whole | awk '$2 == \".text\" { print $4 }'))),global";
    scratch.run(&format!("objcopy -N a_long_label {add} whole prog")).succeeds();
    assert_eq!([&names(false)[0], &names(true)[0]], ["sized", "a_late_label"]);
}

const REBUILD: &str = "cc -O2 -Dhot=innocent -o new prog.c && mv new prog";

#[test]
fn a_rebuilt_or_deleted_binary_comes_from_the_cache_or_not_at_all() {
    for (change, reason) in [(REBUILD, Reason::BuildIdMismatch), ("rm prog", Reason::Missing)] {
        let program = Program::new(WITH_ID).then("cp prog original").then(change);
        assert_eq!(program.hot_is(&program.finder(), &program.wanted(&ID)), Err(reason));
        let program = program.then(&format!("install -D original cache/{BY_ID}/elf"));
        assert_eq!(program.hot_is(&program.finder(), &program.wanted(&ID)).unwrap(), "hot");
    }
}

#[test]
fn without_a_build_id_a_newer_file_lends_nothing() {
    let program = Program::new(WITH_ID);
    let earlier = SystemTime::now() - Duration::from_secs(3600);
    let recording = RecordingContext { written_at: Some(earlier), ..RecordingContext::default() };
    let finder = finder_for(program.search(), recording.clone());
    let (with_id, without) = (program.wanted(&ID), program.wanted(&[]));
    assert_eq!(program.hot_is(&finder, &without), Err(Reason::NewerThanRecording));
    assert_eq!(program.hot_is(&finder, &with_id).unwrap(), "hot");
    let symfs =
        finder_for(SearchOptions { symfs: Some("/".into()), ..program.search() }, recording);
    assert_eq!(program.hot_is(&symfs, &without).unwrap(), "hot");
    File::open(&without.path).unwrap().set_modified(earlier).unwrap();
    assert_eq!(program.hot_is(&finder, &without).unwrap(), "hot");
    let deleted = ObjectIdentity { path: program.scratch.path("prog (deleted)"), ..without };
    assert_eq!(program.hot_is(&finder, &deleted), Err(Reason::Replaced));
}

#[test]
fn a_file_replaced_while_recording_lends_nothing_despite_its_build_id() {
    let program = Program::new(WITH_ID);
    let inode = program.scratch.path("prog").metadata().unwrap().ino();
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    let from = |start| {
        let (started_at, written_at) = (Some(start), Some(start + 2 * hour));
        finder_for(
            program.search(),
            RecordingContext { started_at, written_at, ..RecordingContext::default() },
        )
    };
    let mapped = |inode, superseded| ObjectIdentity { inode, superseded, ..program.wanted(&ID) };
    for (start, wanted, lends) in [
        (now - hour, mapped(inode + 1, false), false),
        (now - hour, mapped(inode, false), true),
        (now - hour, mapped(0, false), true),
        // It was installed before the recording, or after it, as on another machine.
        (now + hour, mapped(inode + 1, false), true),
        (now - 3 * hour, mapped(inode + 1, false), true),
        (now + hour, mapped(inode + 1, true), false),
        (now + hour, mapped(inode, true), true),
    ] {
        let expected = if lends { Ok("hot".into()) } else { Err(Reason::Replaced) };
        assert_eq!(program.hot_is(&from(start), &wanted), expected, "{start:?} {wanted:?}");
    }
}

#[test]
fn only_regular_files_are_opened() {
    let program = Program::new("").then("rm prog && mkfifo prog");
    for kind in [ObjectKind::File, ObjectKind::Jit] {
        let opened =
            program.hot_is(&program.finder(), &ObjectIdentity { kind, ..program.wanted(&[]) });
        assert_eq!(opened, Err(Reason::Unreadable("not a regular file".into())));
    }
}

#[test]
fn damage_anywhere_in_a_file_costs_at_most_its_names() {
    let program = Program::new(WITH_ID);
    let intact = program.scratch.read("prog");
    let (mut named, mut refused) = (0, 0);
    for at in (0..intact.len() - 8).step_by(4).filter(|&at| intact[at..at + 8] != [0; 8]) {
        let mut bytes = intact.clone();
        bytes[at..at + 8].fill(0xff);
        program.scratch.write("prog", bytes);
        match program.open() {
            Ok(binary) => {
                named += usize::from(name(&binary, program.hot) == "hot");
                binary.source_frames(program.hot);
                binary.code(program.hot, 4);
                binary.symbol_at_link(program.hot);
                if let Some(code) = MachineCode::of(&binary) {
                    Inspector::new(code).facts(program.hot, false, None);
                }
            }
            Err(Reason::Damaged(_)) => refused += 1,
            Err(other) => panic!("damage at {at} is reported as: {other}"),
        }
    }
    assert!(refused > 0 && named > 10 * refused, "{named} named, {refused} refused");
}

#[test]
fn damaged_debug_data_leaves_the_symbols() {
    let program = Program::new(WITH_ID).then("objcopy --update-section .debug_info=prog.c prog");
    let binary = program.open().unwrap();
    assert_eq!((name(&binary, program.hot), source(&binary, program.hot)), ("hot".into(), vec![]));
    assert!(matches!(binary.shortcoming(), Some(Reason::Damaged(_))));
}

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
