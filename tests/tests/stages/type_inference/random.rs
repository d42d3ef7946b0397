//! Random structures. A wrong field fails a test, and unknown ones are counted.

use hists_symbols::types::{Data, Kind, Landing, Target, Type, Unknown};

use super::built::{Built, describe, rustc};
use super::generate::{self, Generated, Language};

#[derive(Debug, Default)]
struct Score {
    right: u32,
    unknown: u32,
}

impl Score {
    #[track_caller]
    fn knows(&self, percent: u32) {
        println!("{self:?}");
        assert!(
            self.right > 20 && 100 * self.right >= percent * (self.right + self.unknown),
            "{self:?}"
        );
    }
}

/// Adds the path of each field that has the byte at an offset.
fn paths(ty: &Type, offset: u64, prefix: &str, found: &mut Vec<String>) {
    match &ty.kind {
        Kind::Array { element, .. } => {
            paths(element, offset % element.size, &format!("{prefix}[i]"), found)
        }
        Kind::Struct(members) | Kind::Union(members) => {
            for member in members.iter().filter(|member| member.bytes().contains(&offset)) {
                let dot = if member.name.is_empty() { "" } else { "." };
                paths(
                    &member.ty,
                    offset - member.offset,
                    &format!("{prefix}{dot}{}", member.name),
                    found,
                );
            }
        }
        _ => found.push(prefix.into()),
    }
}

/// Whether the bytes include one of these fields. `None` if they are not in a generated structure.
fn touches(data: &Data, fields: &[String]) -> Option<bool> {
    let is_whole = data.ty.name.ends_with("Outer");
    let is_generated =
        is_whole || data.ty.name.ends_with("Inner") || data.ty.name.ends_with("Base<int>");
    (is_generated && !data.ty.members().is_empty()).then(|| {
        let mut found = Vec::new();
        (0..data.size)
            .for_each(|byte| paths(&data.ty, (data.offset + byte) % data.ty.size, "", &mut found));
        found
            .iter()
            .any(|path| fields.iter().any(|it| it == path || (!is_whole && it.ends_with(path))))
    })
}

/// Builds a program for each command, each with its own seed.
fn each_build(language: Language, commands: &[String], mut check: impl FnMut(&Generated, &Built)) {
    let first = std::env::var("HISTS_SEED").map_or(0, |seed| seed.parse().unwrap());
    let file = ["a.c", "a.cpp", "a.rs"][language as usize];
    for (command, seed) in commands.iter().zip(first..) {
        let generated = generate::program(language, seed);
        check(
            &generated,
            &Built::new(file, &generated.source, &format!("{command} -o prog {file}")),
        );
    }
}

/// Judges every access in the code, by the fields that its function's source touches.
fn read_code(language: Language, commands: &[String]) -> Score {
    let mut score = Score::default();
    each_build(language, commands, |generated, built| {
        for (function, fields) in &generated.functions {
            for access in built.accesses(function) {
                let (command, address, found) = (&built.command, access.address, describe(&access));
                match &access.target {
                    Target::Data(data) => match touches(data, fields) {
                        Some(true) => score.right += 1,
                        Some(false) => panic!(
                            "{command}: {address:x} is {found}, not {fields:?}{}",
                            built.listing(function)
                        ),
                        None => {}
                    },
                    Target::Unknown(Unknown::Constant) => {}
                    Target::Unknown(_) => {
                        println!("{command}: {function} {address:x} {found}");
                        score.unknown += 1;
                    }
                    _ => {}
                }
            }
        }
    });
    score
}

/// Judges the samples of watchpoints on four fields of each program.
fn watch(language: Language, commands: &[String]) -> Score {
    let mut score = Score::default();
    each_build(language, commands, |generated, built| {
        let watched = generated.functions.iter().step_by(3).map(|(_, fields)| &fields[0]).take(4);
        let address = |field: &String| {
            let position = generated.fields.iter().position(|it| it == field).unwrap();
            (built.scratch.stdout(&format!("./prog {position}")), field.clone())
        };
        let watched = Vec::from_iter(watched.map(address));
        let events = String::from_iter(
            watched.iter().map(|(address, _)| format!(" -e mem:{address}/1:rw:u")),
        );
        let script = format!(
            "perf record -q -N -c 1 -d {events} -o perf.data ./prog; perf script -F addr,ip"
        );
        for line in built.scratch.stdout(&script).lines() {
            let (data_address, ip) = line.trim().split_once(' ').unwrap();
            let (_, field) =
                watched.iter().find(|(address, _)| address[2..] == *data_address).unwrap();
            let ip =
                built.binary.address_of_link(u64::from_str_radix(ip.trim(), 16).unwrap()).unwrap();
            let landing =
                if cfg!(target_arch = "x86_64") { Landing::AfterAccess } else { Landing::Exact };
            let access = built.binary.access_of_sample(ip, landing);
            let is_right = match &access.target {
                Target::Data(data) if data.ty.members().is_empty() => None,
                Target::Data(data) => {
                    Some(touches(data, std::slice::from_ref(field)) == Some(true))
                }
                Target::Unknown(_) => None,
                _ => Some(false),
            };
            assert_ne!(
                is_right,
                Some(false),
                "{}: {ip:x} is {}, not {field}",
                built.command,
                describe(&access)
            );
            *if is_right.is_some() { &mut score.right } else { &mut score.unknown } += 1;
        }
    });
    score
}

fn levels(compiler: &str) -> Vec<String> {
    ["-O0 -g", "-O1 -gdwarf-4", "-O2 -g", "-O3 -g", "-Os -g"]
        .map(|level| format!("{compiler} {level}"))
        .into()
}

fn rust_levels(flags: &str) -> Vec<String> {
    let rustc = rustc();
    ["0", "1", "3"]
        .map(|level| format!("{rustc} -Awarnings -g -C opt-level={level} {flags}"))
        .into()
}

#[test]
fn c_and_cpp_name_only_the_fields_that_the_source_touches() {
    read_code(Language::C, &levels("cc")).knows(90);
    read_code(Language::Cpp, &levels("c++ -shared -fPIC")).knows(90);
}

#[test]
fn rust_names_only_the_fields_that_the_source_touches() {
    read_code(Language::Rust, &rust_levels("")).knows(90);
}

#[test]
#[ignore = "needs clang"]
fn clang_names_only_the_fields_that_the_source_touches() {
    read_code(Language::C, &levels("clang")).knows(90);
    read_code(Language::Cpp, &levels("clang++ -shared -fPIC")).knows(90);
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and clang"]
fn aarch64_names_only_the_fields_that_the_source_touches() {
    read_code(Language::C, &levels("aarch64-linux-gnu-gcc")).knows(90);
    read_code(Language::Cpp, &levels("clang --target=aarch64-linux-gnu -shared -fPIC")).knows(90);
}

#[test]
#[ignore = "needs perf, clang, and the right to record"]
fn watchpoints_name_the_watched_field() {
    for (language, compiler) in [
        (Language::C, "gcc"),
        (Language::C, "clang"),
        (Language::Cpp, "g++"),
        (Language::Cpp, "clang++"),
    ] {
        watch(language, &levels(&format!("{compiler} -fno-pie -no-pie"))).knows(90);
    }
    watch(Language::Rust, &rust_levels("-C relocation-model=static")).knows(90);
}
