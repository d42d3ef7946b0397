//! D's linker names, as the D ABI defines them: `_D4shop4Cart5totalMFiZl` is `shop.Cart.total`.
//!
//! Parameters and return types are parsed but not printed. A `Q` refers to an identifier or a type
//! that came earlier, by its distance in bytes.

use super::bounded::LONGEST_NAME;

/// References let a short name expand exponentially, so the work on one name is limited.
const MOST_STEPS: u32 = 20_000;
const MOST_DEPTH: u32 = 100;
/// The types that have one letter, from `a` on.
const BASIC_TYPES: [&str; 23] = [
    "char",
    "bool",
    "creal",
    "double",
    "real",
    "float",
    "byte",
    "ubyte",
    "int",
    "ireal",
    "uint",
    "long",
    "ulong",
    "typeof(null)",
    "ifloat",
    "idouble",
    "cfloat",
    "cdouble",
    "short",
    "ushort",
    "wchar",
    "void",
    "dchar",
];
const CALLING_CONVENTIONS: &[u8] = b"FUWVRY";

pub fn demangle(mangled: &str) -> Option<String> {
    if mangled == "_Dmain" {
        return Some("D main".into());
    }
    // A thunk, by which an interface calls a method, has an offset before the method's name.
    if let Some(offset) = mangled.strip_prefix("_DTi") {
        let method = offset.trim_start_matches(|it: char| it.is_ascii_digit());
        return Some(format!("thunk for {}", function(method)?));
    }
    function(mangled)
}

fn function(mangled: &str) -> Option<String> {
    // A suffix such as `.cold` marks a part of the same function.
    let text = mangled.split('.').next()?;
    let mut parser = Parser { text, next: 0, steps: 0, depth: 0 };
    parser.symbol().filter(|_| parser.next == text.len())
}

struct Parser<'a> {
    text: &'a str,
    next: usize,
    steps: u32,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.next..).unwrap_or_default()
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest().first().copied().inspect(|_| self.next += 1)
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        self.text.get(self.next..)?.get(..length).inspect(|_| self.next += length)
    }

    fn skip(&mut self, wanted: &str) -> bool {
        self.rest().starts_with(wanted.as_bytes()) && self.take(wanted.len()).is_some()
    }

    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> Option<&'a str> {
        self.take(self.rest().iter().take_while(|byte| test(byte)).count())
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(u8::is_ascii_digit)?.parse().ok()
    }

    /// Runs `parse` one level deeper, within the limits.
    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let parsed = (self.steps < MOST_STEPS && self.depth < MOST_DEPTH).then(|| parse(self));
        self.depth -= 1;
        parsed?.filter(|text| text.len() <= LONGEST_NAME)
    }

    /// Reads a back reference after its `Q`, and returns the position that it refers to. The
    /// distance is written in base 26 with letters for digits, and only the last letter is in lower
    /// case.
    fn target(&mut self) -> Option<usize> {
        let (start, mut distance) = (self.next - 1, 0_usize);
        loop {
            let letter = self.byte().filter(u8::is_ascii_alphabetic)?;
            let digit = usize::from(letter.to_ascii_lowercase() - b'a');
            distance = distance.checked_mul(26)?.checked_add(digit)?;
            if letter.is_ascii_lowercase() {
                return start.checked_sub(distance);
            }
        }
    }

    fn referenced(&mut self, parse: fn(&mut Self) -> Option<String>) -> Option<String> {
        let (target, after) = (self.target()?, self.next);
        self.next = target;
        let parsed = self.nested(parse);
        self.next = after;
        parsed
    }

    fn symbol(&mut self) -> Option<String> {
        self.skip("_D").then_some(())?;
        let name = self.qualified_name()?;
        // What the compiler generates, such as an initialiser, has no type.
        (self.skip("Z") || self.r#type().is_some()).then_some(name)
    }

    fn starts_name(&mut self) -> bool {
        let start = self.next;
        let first = if self.skip("Q") { self.target() } else { Some(start) };
        self.next = start;
        first.is_some_and(|first| self.text.as_bytes().get(first).is_some_and(u8::is_ascii_digit))
            || matches!(self.rest(), [b'_', b'_', b'T' | b'U', ..])
    }

    fn qualified_name(&mut self) -> Option<String> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.starts_name() {
            self.take_while(|&byte| byte == b'0');
            parts.push(self.nested(Self::name)?);
            // A function has its parameters here. The same letters may start something else.
            let start = self.next;
            if self.skip("M") {
                self.modifiers();
            }
            if self.parameters().is_none() || self.rest().is_empty() {
                self.next = start;
            }
        }
        Some(parts.join("."))
    }

    fn name(&mut self) -> Option<String> {
        if self.skip("Q") {
            return self.referenced(Self::name);
        }
        // Older compilers put the length before a template's instance too.
        let length = self.number();
        if !(self.skip("__T") || self.skip("__U")) {
            return self.take(length?).map(String::from);
        }
        let (template, mut arguments) = (self.nested(Self::name)?, Vec::new());
        while !self.skip("Z") {
            self.skip("H");
            arguments.push(self.nested(Self::template_argument)?);
        }
        Some(format!("{template}!({})", arguments.join(", ")))
    }

    fn template_argument(&mut self) -> Option<String> {
        match self.byte()? {
            b'T' => self.r#type(),
            b'S' if self.rest().starts_with(b"_D") => self.symbol(),
            b'S' => self.qualified_name(),
            b'V' => self.r#type().and_then(|of_type| self.value(&of_type)),
            b'X' => self.number().and_then(|length| self.take(length)).map(String::from),
            _ => None,
        }
    }

    fn value(&mut self, of_type: &str) -> Option<String> {
        Some(match self.byte()? {
            b'n' => "null".into(),
            b'i' => match (of_type, self.take_while(u8::is_ascii_digit)?) {
                ("bool", digits) => (digits != "0").to_string(),
                (_, digits) => digits.into(),
            },
            b'N' => format!("-{}", self.take_while(u8::is_ascii_digit)?),
            b'a' | b'w' | b'd' => {
                let length = self.number().filter(|_| self.skip("_"))?;
                let bytes = hex::decode(self.take(length.checked_mul(2)?)?).ok()?;
                format!("{:?}", String::from_utf8_lossy(&bytes))
            }
            kind @ (b'A' | b'S') => {
                let items = (0..self.number()?).map(|_| self.nested(|parser| parser.value("")));
                let items = items.collect::<Option<Vec<_>>>()?.join(", ");
                if kind == b'A' { format!("[{items}]") } else { format!("{of_type}({items})") }
            }
            b'f' => self.symbol()?,
            _ => return None,
        })
    }

    fn modifiers(&mut self) {
        while ["x", "y", "O", "Ng"].iter().any(|modifier| self.skip(modifier)) {}
    }

    /// Reads a function's type up to its return type.
    fn parameters(&mut self) -> Option<String> {
        self.byte().filter(|letter| CALLING_CONVENTIONS.contains(letter))?;
        while let [b'N', b'a'..=b'f' | b'i' | b'j' | b'l' | b'm', ..] = self.rest() {
            self.next += 2;
        }
        let mut types = Vec::new();
        while !["X", "Y", "Z"].iter().any(|end| self.skip(end)) {
            while ["I", "J", "K", "L", "M", "Nk"].iter().any(|storage| self.skip(storage)) {}
            types.push(self.r#type()?);
        }
        Some(types.join(", "))
    }

    fn function(&mut self, keyword: &str) -> Option<String> {
        if self.skip("Q") {
            return self.referenced(|parser| parser.function("delegate"));
        }
        let parameters = self.parameters()?;
        Some(format!("{} {keyword}({parameters})", self.r#type()?))
    }

    fn r#type(&mut self) -> Option<String> {
        self.nested(|parser| {
            let wrapped = |parser: &mut Self, word| Some(format!("{word}({})", parser.r#type()?));
            if CALLING_CONVENTIONS.contains(parser.rest().first()?) {
                return parser.function("function");
            }
            match parser.byte()? {
                b'Q' => parser.referenced(Self::r#type),
                b'x' => wrapped(parser, "const"),
                b'y' => wrapped(parser, "immutable"),
                b'O' => wrapped(parser, "shared"),
                b'N' if parser.skip("g") => wrapped(parser, "inout"),
                b'N' if parser.skip("h") => wrapped(parser, "__vector"),
                b'N' if parser.skip("n") => Some("noreturn".into()),
                b'A' => Some(parser.r#type()? + "[]"),
                b'P' if CALLING_CONVENTIONS.contains(parser.rest().first()?) => parser.r#type(),
                b'P' => Some(parser.r#type()? + "*"),
                b'G' => {
                    parser.number().and_then(|size| Some(format!("{}[{size}]", parser.r#type()?)))
                }
                b'H' => {
                    parser.r#type().and_then(|key| Some(format!("{}[{key}]", parser.r#type()?)))
                }
                b'C' | b'S' | b'E' | b'T' => parser.qualified_name(),
                b'D' => {
                    parser.modifiers();
                    parser.function("delegate")
                }
                b'z' => Some(if parser.byte()? == b'i' { "cent" } else { "ucent" }.into()),
                letter => {
                    BASIC_TYPES.get(usize::from(letter.checked_sub(b'a')?)).map(|&it| it.into())
                }
            }
        })
    }
}
