//! OCaml's linker names, such as `camlShop__sum_87` for `sum` in the module `Shop`.

/// Demangles a name. As in perf, the number at its end is kept, because nothing else tells
/// anonymous functions apart.
pub fn demangle(mangled: &str) -> Option<String> {
    // A module's name starts with a capital, whereas the runtime's C functions start with `caml_`.
    let is_module = |name: &&str| name.starts_with(|first: char| first.is_ascii_uppercase());
    let mut rest = mangled.strip_prefix("caml").filter(is_module)?;
    let mut plain = String::with_capacity(rest.len());
    while let Some(first) = rest.chars().next() {
        let digits = rest.strip_prefix('$').and_then(|after| after.get(..2));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (character, length) = match escaped {
            Some(byte) if byte.is_ascii_graphic() => (byte.into(), 3),
            _ if rest.starts_with("__") => ('.', 2),
            _ => (first, first.len_utf8()),
        };
        plain.push(character);
        rest = &rest[length..];
    }
    Some(plain)
}
