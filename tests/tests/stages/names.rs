//! The functions, lines and code that a binary gives for an address.

use hists_core::model::ObjectKind;
use hists_symbols::{Binary, Finder, ObjectIdentity, SearchOptions};
use hists_tests::Scratch;

use crate::compiled::{PROGRAM, Program, WITH_ID, bare, link_address_of, name};
use crate::programs::offset_of;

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
        let found = binary.inlined_at(address).into_iter().filter_map(|frame| frame.function);
        assert_eq!(Vec::from_iter(found), expected, "at {address:#x}");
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
