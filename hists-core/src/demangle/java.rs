//! The names that a JVMTI agent gives to methods: a class's descriptor, the method and its
//! signature, as in `Ljava/lang/String;charAt(I)C`.

/// Demangles a method's name. As in perf, the result has the parameters but not the return type.
pub fn demangle(mangled: &str) -> Option<String> {
    let (class, rest) = mangled.strip_prefix('L')?.split_once(';')?;
    let (method, signature) = rest.split_once('(').filter(|_| !rest.starts_with(':'))?;
    let (mut rest, _return_type) = signature.split_once(')')?;
    let mut parameters = Vec::new();
    while !rest.is_empty() {
        let element = rest.trim_start_matches('[');
        let dimensions = "[]".repeat(rest.len() - element.len());
        let name;
        (name, rest) = match element.split_at_checked(1)? {
            ("L", after) => after.split_once(';')?,
            (letter, after) => (primitive(letter)?, after),
        };
        parameters.push(format!("{name}{dimensions}"));
    }
    Some(format!("{class}.{method}({})", parameters.join(", ")).replace('/', "."))
}

fn primitive(letter: &str) -> Option<&'static str> {
    Some(match letter {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        _ => return None,
    })
}
