//! Tells the profiled program's own code from the code that it merely uses.
//!
//! The kernel and the system's libraries are known by their objects. A standard library that was
//! linked in is known by its functions' names. That is not enough for inlined functions, as GCC
//! names `std::sort` just `sort<…>` when a lambda is among its arguments. So perf-ingest labels the
//! inlined frames that come from the system's source files, with the column [`SYSTEM_SOURCE`].
//!
//! Nothing here depends on source lines, so the answer is the same with and without `--srcline`.

use crate::model::{Level, Location, LocationId, Meta, ObjectKind, SymbolId, Tables};
use crate::names::without_arguments;

/// The column that labels an inlined frame whose file [is the system's](is_system_source).
pub const SYSTEM_SOURCE: &str = "perf._system_source";

const SYSTEM_LIBRARY_FOLDERS: [&str; 5] = ["lib", "lib32", "lib64", "libx32", "libexec"];
/// Libraries and interpreters that are the system's wherever they are installed, without version.
const RUNTIME_OBJECTS: &str = "libc libm libdl librt libpthread ld libgcc_s libstdc++ libc++ \
                               libc++abi libstd libgomp libomp libpython python libjvm libnode \
                               node libcoreclr libclrjit";

/// The namespaces and reserved names of C, C++, Rust, Java and .NET, demangled and mangled.
const RUNTIME_PREFIXES: &str = "std:: core:: alloc:: hashbrown:: __ _M_ _S_ _IO_ _int_ _dl_ java. \
                                javax. jdk. sun. System. _ZSt _ZNSt _ZNKSt _ZN9__gnu_cxx _ZN3std \
                                _ZN4core _ZN5alloc";
/// What a static C library has besides its reserved names.
const RUNTIME_FUNCTIONS: [&str; 7] =
    ["_start", "malloc", "calloc", "realloc", "free", "operator new", "operator delete"];
const GO_PACKAGES: &str = "bufio bytes cmp compress container context crypto database encoding \
                           errors fmt hash internal io iter log maps math net os path reflect \
                           regexp runtime slices sort strconv strings sync syscall text time unicode";
/// What follows the dot in a C compiler's copy of a function, such as `sort.part.0`.
const CLONE_SUFFIXES: [&str; 6] = ["part", "isra", "cold", "constprop", "lto_priv", "llvm"];
/// What marks the source file in the names of Python's and Node.js's own modules.
const RUNTIME_MODULES: [&str; 3] = ["/lib/python3", "<frozen ", " node:"];

/// Whether a source file belongs to a compiler or to the system's libraries.
pub fn is_system_source(path: &str) -> bool {
    let tops = ["/usr/include/", "/usr/lib/", "/rustc/", "/rust/deps/"];
    let folders = ["/include/c++/", "/lib/gcc/", "/lib/clang/", "/lib/rustlib/"];
    tops.iter().any(|top| path.starts_with(top)) || folders.iter().any(|it| path.contains(it))
}

/// Whether a location is in the profiled program itself: not in the kernel, not in a library of the
/// system, and not in a part of a language's own library that was linked in or inlined.
pub fn is_own_code(meta: &Meta, tables: &Tables, location: LocationId) -> bool {
    let Location { object, symbol, level, labels, .. } = tables.locations[location];
    let (object, function) = (&tables.objects[object], &tables.symbols[symbol]);
    let may_be_own = match object.kind {
        ObjectKind::File | ObjectKind::Jit => true,
        // Other profilers' stacks often have nothing but names.
        ObjectKind::Other => symbol != SymbolId::NONE,
        ObjectKind::Kernel | ObjectKind::Module | ObjectKind::Vdso => false,
    };
    let is_labelled =
        || meta.column_named(SYSTEM_SOURCE).is_some_and(|it| tables.label(labels, it).is_some());
    may_be_own
        && level == Level::User
        && !is_system_object(&tables.strings[object.name], &tables.strings[object.path])
        && !(function.inlined && is_labelled())
        && !is_runtime_function(&tables.strings[function.name])
}

fn is_system_object(name: &str, path: &str) -> bool {
    let is_library = name.contains(".so");
    let stem = name.split(['.', '-']).next().unwrap_or_default().trim_end_matches(char::is_numeric);
    // A program may have a library's name, as the linker `ld` has.
    let is_runtime =
        RUNTIME_OBJECTS.split(' ').any(|it| it == stem) && (is_library || stem != "ld");
    let below_top = path.strip_prefix("/usr/").or(path.strip_prefix('/')).unwrap_or_default();
    let folder = below_top.split_once('/').map_or("", |(folder, _)| folder);
    is_runtime || is_library && SYSTEM_LIBRARY_FOLDERS.contains(&folder)
}

fn is_runtime_function(name: &str) -> bool {
    if name.starts_with('<') && name.contains(">::") {
        return is_runtime_method(name);
    }
    // Cython's functions and Python's special methods look like the reserved names of C.
    let is_python = name.starts_with("__pyx")
        || name.split([' ', ':']).next().is_some_and(|it| it.len() > 4 && it.ends_with("__"));
    has_runtime_prefix(name) && !is_python
        || RUNTIME_FUNCTIONS.contains(&name.trim_end_matches("[]"))
        || name.ends_with("@plt")
        || is_in_go_library(name)
        || RUNTIME_MODULES.iter().any(|module| name.contains(module))
}

fn has_runtime_prefix(name: &str) -> bool {
    RUNTIME_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

/// Rust's `<Type as Trait>::method` is the program's if either the type or the trait is. A type
/// without a path, such as `u8` or `T`, does not count as the program's.
fn is_runtime_method(name: &str) -> bool {
    let name = without_arguments(name);
    let owner = name.split_once(">::").map_or(&*name, |(owner, _)| owner);
    let words = owner.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    words.filter(|word| word.contains("::")).all(has_runtime_prefix)
}

fn is_in_go_library(name: &str) -> bool {
    name.split_once(['.', '/']).is_some_and(|(package, rest)| {
        GO_PACKAGES.split(' ').any(|it| it == package)
            && !rest.split('.').next().is_some_and(|word| CLONE_SUFFIXES.contains(&word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_folder_names_make_a_library_the_systems() {
        let is_system = |folder| is_system_object("libz.so.1", &format!("{folder}/libz.so.1"));
        assert!(["/lib", "/lib64", "/usr/lib/x86_64-linux-gnu"].into_iter().all(is_system));
        assert!(
            !["/libs", "/library/build", "/usr/libs", "/app/lib", ""].into_iter().any(is_system)
        );
    }

    #[test]
    fn standard_libraries_are_known_by_their_names() {
        for name in [
            "std::vector<shop::Item>::push_back",
            "__gnu_cxx::__ops::_Iter_less_iter::operator()",
            "operator new[]",
            "memcpy@plt",
            "core::ptr::drop_in_place<app::Tree>",
            "<alloc::vec::Vec<app::Tree> as core::ops::drop::Drop>::drop",
            "<&T as core::fmt::Display>::fmt",
            "<[T]>::sort",
            "encoding/json.Marshal",
            "runtime.mallocgc",
        ] {
            assert!(is_runtime_function(name), "{name}");
        }
        for name in [
            "shop::total<std::string>",
            "<app::Tree as core::fmt::Display>::fmt",
            "<alloc::vec::Vec<T> as app::Visit>::visit",
            "sort.part.0",
            "example.com/sort.Keys",
            "__init__ (shop.py:3)",
            "<module> (shop.py:1)",
        ] {
            assert!(!is_runtime_function(name), "{name}");
        }
    }

    #[test]
    fn libraries_are_known_by_their_folder_or_their_name() {
        assert!(is_system_object("libz.so.1", "/usr/lib/x86_64-linux-gnu/libz.so.1"));
        assert!(is_system_object("libstdc++.so.6", "/opt/gcc/libstdc++.so.6"));
        assert!(is_system_object("ld-linux-x86-64.so.2", ""));
        assert!(!is_system_object("libshop.so", "/home/me/libshop.so"));
        assert!(!is_system_object("ld.bfd", "/usr/bin/ld.bfd"));
    }
}
