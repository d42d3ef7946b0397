//! Debug data outside the binary: debug links and folders, split DWARF, dwz and MiniDebugInfo.

use hists_symbols::{CodeMapping, Finder, ObjectIdentity, Reason, SearchOptions};

use crate::compiled::{BY_ID, ID, Program, WITH_ID, bare, name, reason};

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
