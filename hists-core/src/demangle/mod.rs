//! Turns linker names into the names that programmers wrote.

mod bounded;
mod cpp20;
mod dlang;
mod java;
mod ocaml;

use std::borrow::Cow;
use std::fmt::Write;

use self::bounded::BoundedString;

/// Swift's demangler recurses on the structure of a name, so a much longer one could fill the
/// stack.
const LONGEST_SWIFT_NAME: usize = 2048;

/// Whether a name starts as some language's linker names do. It is a quick test.
pub fn may_be_mangled(name: &str) -> bool {
    ["_Z", "_R", "_D", "$s", "$S", "caml", "L"].iter().any(|start| name.starts_with(start))
}

/// Demangles Rust names without hashes, C++ and D names without parameters or return types, and
/// the names of Swift, OCaml and Java.
/// A suffix such as `@plt` is kept, and any other name is returned as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    if !may_be_mangled(name) {
        return name.into();
    }
    let (mangled, suffix) = name.split_at(name.find('@').unwrap_or(name.len()));
    let plain = match mangled.as_bytes() {
        [b'_', b'D', ..] => dlang::demangle(mangled),
        [b'_', ..] => rust(mangled).or_else(|| cpp(mangled)),
        [b'$', ..] => swift(mangled),
        [b'L', ..] => java::demangle(mangled),
        _ => ocaml::demangle(mangled),
    };
    match plain {
        Some(plain) => (plain + suffix).into(),
        None => name.into(),
    }
}

/// Whether a linker name is C++'s, and not the legacy form of Rust's, which ends in a hash.
pub fn is_cpp(name: &str) -> bool {
    let before_hash =
        |name: &str| name.as_bytes().get(name.len().checked_sub(19)?..)?.first_chunk().copied();
    let stem = name.split(".llvm.").next().and_then(|name| name.strip_suffix('E'));
    name.starts_with("_Z") && stem.and_then(before_hash) != Some(*b"17h")
}

/// What [`demangle`] leaves out after a C++ function's name, such as `(int) const`.
pub fn parameters(mangled: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(mangled.split(['.', '@']).next()?).ok()?;
    let mut whole = BoundedString::default();
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    symbol.structured_demangle(&mut whole, &options).ok()?;
    Some(with_literal_suffixes(&whole.0[crate::source::unqualified(&whole.0).len()..]))
}

/// Rust is tried before C++, because a legacy Rust name is also a valid C++ name.
fn rust(mangled: &str) -> Option<String> {
    // A name without a hash is a C++ variable. Rust's rules would garble its anonymous namespaces.
    let is_rust = mangled.starts_with("_R") || mangled.contains("17h");
    let parsed = is_rust.then(|| rustc_demangle::try_demangle(mangled).ok())??;
    let mut plain = BoundedString::default();
    write!(plain, "{parsed:#}").ok()?;
    Some(plain.0)
}

/// Swift tells overloads apart by the labels of their parameters, so those stay.
fn swift(mangled: &str) -> Option<String> {
    use symbolic_common::{Language, Name, NameMangling};
    use symbolic_demangle::{Demangle, DemangleOptions};
    let name = Name::new(mangled, NameMangling::Mangled, Language::Swift);
    let options = DemangleOptions::name_only().parameters(true);
    (mangled.len() <= LONGEST_SWIFT_NAME).then(|| name.demangle(options))?
}

fn cpp(mangled: &str) -> Option<String> {
    // A suffix such as `.cold` or `.isra.0` marks a part or a copy of the same function.
    let function = mangled.split('.').next()?;
    identifiers(function).or_else(|| cpp17(function)).or_else(|| cpp20::demangle(function, cpp17))
}

fn cpp17(function: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let mut plain = BoundedString::default();
    cpp_demangle::Symbol::new(function).ok()?.structured_demangle(&mut plain, &options).ok()?;
    // A method's `&` or `&&` goes with its parameters.
    let name = plain.0.strip_suffix(" &&").or(plain.0.strip_suffix(" &")).unwrap_or(&plain.0);
    Some(with_literal_suffixes(name))
}

/// A fast path for the usual C++ name, which consists only of identifiers, such as `_ZN2ns1fEi`.
/// The parameters are not shown, and parsing them would take ten times as long as the rest, so this
/// only checks that they are letters, digits and underscores.
fn identifiers(mangled: &str) -> Option<String> {
    let is_word =
        mangled.bytes().fold(true, |all, it| all & (it.is_ascii_alphanumeric() | (it == b'_')));
    let name = mangled.strip_prefix("_Z").filter(|_| is_word)?;
    let nested = name.strip_prefix('N').map(|rest| rest.strip_prefix('K').unwrap_or(rest));
    let mut rest = nested.unwrap_or(name.strip_prefix('L').unwrap_or(name));
    let mut plain = String::with_capacity(rest.len());
    loop {
        let (length, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let identifier;
        (identifier, rest) = after.split_at_checked(length.parse().ok()?)?;
        if length.starts_with('0') || identifier.starts_with("_GLOBAL_") {
            return None;
        }
        plain.push_str(identifier);
        match nested {
            Some(_) if rest.starts_with('E') => return Some(plain),
            Some(_) => plain.push_str("::"),
            // Template arguments or a tag would be part of the name.
            None => return (!rest.starts_with(['I', 'B'])).then_some(plain),
        }
    }
}

/// Writes `array<int, 4ul>` for `array<int, (unsigned long)4>`, as perf and c++filt do.
fn with_literal_suffixes(name: &str) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    let (mut written, mut rest) = (String::with_capacity(name.len()), name);
    while let Some(open) = rest.find('(') {
        let (before, cast) = rest.split_at(open);
        let literal = SUFFIXES.iter().find_map(|(prefix, suffix)| {
            let value = cast.strip_prefix(prefix)?;
            let end =
                value.find(|c: char| c != '-' && !c.is_ascii_digit()).filter(|&end| end > 0)?;
            Some((&value[..end], *suffix, &value[end..]))
        });
        let (value, suffix, after) = literal.unwrap_or(("(", "", &cast[1..]));
        written.extend([before, value, suffix]);
        rest = after;
    }
    written + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_tell_overloads_apart() {
        assert_eq!(parameters("_ZNK2ns1CclEPFviEd.cold").unwrap(), "(void (*)(int), double) const");
        assert!(is_cpp("_ZN2ns1fEi") && !is_cpp("_ZN3app3run17h0123456789abcdefE.llvm.1"));
    }

    #[test]
    fn names_read_as_they_were_written() {
        for (mangled, plain) in [
            ("main", "main"),
            ("parse.isra.0", "parse.isra.0"),
            ("_Znot_a_name", "_Znot_a_name"),
            ("_ZN2ns1fEi", "ns::f"),
            ("_ZNK2ns1CIiE1gIlEEvT_", "ns::C<int>::g<long>"),
            ("_ZNO1AILm64ELj3ELln1EE1fEv", "A<64ul, 3u, -1l>::f"),
            ("_ZN1AIFvlEE1fEv", "A<void (long)>::f"),
            ("_Z3fooi.cold", "foo"),
            ("_ZL3fooPKc", "foo"),
            ("_Z3fooIiEvT_", "foo<int>"),
            ("_Z3fooB5cxx11v", "foo[abi:cxx11]"),
            ("_ZNK2ns1C3getEv", "ns::C::get"),
            ("_ZN2ns1CC2Ev", "ns::C::C"),
            ("_ZN2ns9too_short", "_ZN2ns9too_short"),
            ("_Z3foov$stub", "_Z3foov$stub"),
            ("_ZN2ns1fEv (deleted)", "_ZN2ns1fEv (deleted)"),
            ("_Znwm@plt", "operator new@plt"),
            ("_ZN12_GLOBAL__N_15tableE", "(anonymous namespace)::table"),
            (
                "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
                "app::main::{{closure}}",
            ),
            ("_ZN3app3run17h0123456789abcdefE.llvm.123456", "app::run"),
            ("_RNvCs1234_3app3run", "app::run"),
            ("_Z10by_conceptITkSt8integraliEvT_", "by_concept<int>"),
            ("_ZNK7genericMUlTyT_E_clIiEEDaS0_", "generic::{lambda(auto:1)#1}::operator()<int>"),
            ("_Z3addIiEvT_Q8integralIS0_E", "add<int>"),
            ("_ZN2ns3sumITkNS_5rangeIiEElEEvT_", "ns::sum<...>"),
            ("camlShop__sum_orders_87", "Shop.sum_orders_87"),
            ("camlShop__$2b$21_81", "Shop.+!_81"),
            ("caml_call_gc", "caml_call_gc"),
            (
                "Ljava/lang/String;indexOf([CLjava/util/Map;J)I",
                "java.lang.String.indexOf(char[], java.util.Map, long)",
            ),
            ("LZ4_compress", "LZ4_compress"),
            ("$s4shop4CartV5total3forSiSS_tF", "Cart.total(for: String)"),
            ("_Dmain", "D main"),
            ("_D4shop4Cart5totalMxFNaNbiZl", "shop.Cart.total"),
            (
                "_D3std5stdio__T7writelnTAyaZQnFNfQjZv",
                "std.stdio.writeln!(immutable(char)[]).writeln",
            ),
            ("_DTi16_D4shop4Cart4lockMFNeZv", "thunk for shop.Cart.lock"),
            ("_DYNAMIC", "_DYNAMIC"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }
}
