//! Seeded programs with random structures, whose functions each touch a few known fields.
//!
//! Every function reaches the same object, `objects[1]`, by its own route, and every index that it
//! uses is 1 when it runs. So a watchpoint on one field sees all routes.

use std::fmt::Write;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

pub struct Generated {
    pub source: String,
    /// The fields of `Outer`, such as `.items[i].f3`. Run with a field's position as its argument,
    /// the program prints the field's address.
    pub fields: Vec<String>,
    /// Each function's name, with the fields that it touches.
    pub functions: Vec<(String, Vec<String>)>,
}

const C_SCALARS: [&str; 5] = ["unsigned char", "short", "unsigned", "long", "double"];
const RUST_SCALARS: [&str; 4] = ["u8", "u16", "u32", "u64"];

/// Each route is the body of a function with the parameters `o`, `h`, `i` and `n`. In it,
/// `@OBJECT@` becomes the changes to some fields of that object.
const C_ROUTES: [&str; 13] = [
    "@(*o)@",
    "@objects[1]@",
    "@objects[i]@",
    "@h->all[i]@",
    "@(*h->next->one)@",
    "@(*find(i))@",
    "@(*current)@",
    "@(*own)@",
    "for (int k = 0; k < n; k++) { @h->all[k]@ }",
    "for (struct Holder *at = h; at; at = at->next) { @(*at->one)@ }",
    "for (i = 0; i < n; i++) { @(*o)@ }",
    "struct Outer *p = h->one; SPILL; find(i); @(*p)@",
    "switch (n) { case 0: find(1); case 2: @(*o)@ break; case 3: find(2); case 4: find(3); break;
       case 5: find(0); break; case 6: @(*h->one)@ }",
];

const RUST_ROUTES: [&str; 9] = [
    "@o@",
    "@OBJECTS[1]@",
    "@OBJECTS[i]@",
    "@h.all[i]@",
    "@h.vector[i]@",
    "if let Some(boxed) = &mut h.one { @boxed@ }",
    "let p = find(i); @p@",
    "for p in h.all.iter_mut().take(n) { @p@ }",
    "for i in 0..n { @o@ }",
];

struct Generator {
    random: TestRng,
    language: Language,
    names: u32,
}

pub fn program(language: Language, seed: u8) -> Generated {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut generator = Generator { random, language, names: 0 };
    let (mut source, fields) = generator.structures();
    let routes = if language == Language::Rust { &RUST_ROUTES[..] } else { &C_ROUTES };
    let mut functions = Vec::new();
    for (number, route) in routes.iter().chain(routes).enumerate() {
        let name = format!("route{number}");
        let mut pick = || fields[generator.random.random_range(0..fields.len())].clone();
        let touched = vec![pick(), pick(), pick()];
        source += &function(language, &name, route, &touched);
        functions.push((name, touched));
    }
    let names = functions.iter().map(|(name, _)| name.as_str());
    source += &if language == Language::Rust {
        rust_main(names, &fields)
    } else {
        c_main(names, &fields)
    };
    Generated { source, fields, functions }
}

impl Generator {
    fn structures(&mut self) -> (String, Vec<String>) {
        let (inner, inner_fields) = self.members(3, &[]);
        let (base, mut fields) = self.members(2, &[]);
        let (outer, outer_fields) = self.members(10, &inner_fields);
        fields.extend(outer_fields);
        let source = match self.language {
            Language::C => format!("struct Inner {{ {inner} }};\nstruct Outer {{ {base} {outer} }};\n{C_PRELUDE}"),
            Language::Cpp => format!(
                "namespace deep {{ struct Inner {{ {inner} }}; template <class T> struct Base {{ {base} }}; }}
                 using deep::Inner;
                 struct Outer : deep::Base<int> {{ {outer} }};
                 extern \"C\" {{ {C_PRELUDE}"
            ),
            Language::Rust => {
                format!("pub struct Inner {{ {inner} }}\npub struct Outer {{ {base} {outer} }}\n{RUST_PRELUDE}")
            }
        };
        (source, fields)
    }

    /// The declarations of some members, and their fields. `inner` has the fields of `Inner`.
    fn members(&mut self, count: u32, inner: &[String]) -> (String, Vec<String>) {
        let (mut text, mut fields) = (String::new(), Vec::new());
        let is_rust = self.language == Language::Rust;
        for _ in 0..count {
            self.names += 1;
            let name = format!("f{}", self.names);
            let scalars = if is_rust { &RUST_SCALARS[..] } else { &C_SCALARS };
            let mut ty = scalars[self.random.random_range(0..scalars.len())];
            let length =
                [None, None, Some(self.random.random_range(2..9))][self.random.random_range(0..3)];
            let path = format!(".{name}{}", if length.is_some() { "[i]" } else { "" });
            match self.random.random_range(0..8) {
                0 | 1 if !inner.is_empty() => {
                    ty = if is_rust { "Inner" } else { "struct Inner" };
                    fields.extend(inner.iter().map(|field| format!("{path}{field}")));
                }
                2 if !is_rust => {
                    write!(text, "unsigned {name}a : 3, {name}b : 11; ").unwrap();
                    fields.extend([format!(".{name}a"), format!(".{name}b")]);
                    continue;
                }
                3 if !is_rust => {
                    write!(text, "union {{ {ty} {name}; long {name}other; }}; ").unwrap();
                    fields.push(format!(".{name}"));
                    continue;
                }
                _ => fields.push(path),
            }
            text += &match (is_rust, length) {
                (true, Some(length)) => format!("{name}: [{ty}; {length}], "),
                (true, None) => format!("{name}: {ty}, "),
                (false, Some(length)) => format!("{ty} {name}[{length}]; "),
                (false, None) => format!("{ty} {name}; "),
            };
        }
        (text, fields)
    }
}

fn function(language: Language, name: &str, route: &str, touched: &[String]) -> String {
    let change =
        |object: &str| String::from_iter(touched.iter().map(|it| format!("{object}{it} += 3; ")));
    let parts = route.split('@').enumerate();
    let body = String::from_iter(
        parts.map(|(at, part)| if at % 2 == 1 { change(part) } else { part.into() }),
    );
    match language {
        Language::Rust => format!(
            "#[no_mangle] #[inline(never)]
             pub unsafe fn {name}(o: &mut Outer, h: &mut Holder, i: usize, n: usize) {{ {body} }}\n"
        ),
        _ => format!(
            "APART void {name}(struct Outer *o, struct Holder *h, int i, int n) {{ {body} }}\n"
        ),
    }
}

const C_PRELUDE: &str = r#"
int printf(const char *, ...), atoi(const char *);
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#ifdef __x86_64__
#define SPILL __asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15", "memory")
#else
#define SPILL __asm__ volatile("" ::: "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "memory")
#endif
struct Holder { long size; struct Outer *all, *one; struct Holder *next; };
struct Outer objects[3], *current;
__thread struct Outer *own;
APART struct Outer *find(int i) { __asm__ volatile("" : "+r"(i)); return objects + i; }
"#;

fn c_main<'a>(functions: impl Iterator<Item = &'a str>, fields: &[String]) -> String {
    let calls =
        String::from_iter(functions.map(|name| format!("{name}(objects + 1, &first, i, n); ")));
    // A bit field has no address, so each field is found by the byte that changes.
    let marks =
        fields.iter().enumerate().map(|(at, it)| format!("case {at}: objects[1]{it} = 1; break; "));
    format!(
        "struct Holder second = {{3, objects, objects + 1, 0}}, first = {{3, objects, objects + 1, &second}};
         APART void run(int i, int n) {{ current = own = objects + 1; {calls} }}
         int main(int count, char **words) {{
             int i = 1;
             if (count == 1) return run(1, 2), 0;
             switch (atoi(words[1])) {{ {} }}
             char *byte = (char *)objects;
             while (!*byte) byte++;
             printf(\"%p\", byte);
         }}
         #ifdef __cplusplus
         }}
         #endif
         ",
        String::from_iter(marks)
    )
}

const RUST_PRELUDE: &str = "
pub struct Holder { all: &'static mut [Outer], vector: Vec<Outer>, one: Option<Box<Outer>> }
#[no_mangle] pub static mut OBJECTS: [Outer; 3] = unsafe { std::mem::zeroed() };
#[no_mangle] #[inline(never)]
pub unsafe fn find(i: usize) -> &'static mut Outer { std::hint::black_box(&mut OBJECTS[i]) }
";

fn rust_main<'a>(functions: impl Iterator<Item = &'a str>, fields: &[String]) -> String {
    let calls = functions
        .map(|name| format!("black_box({name} as Route)(&mut *all.add(1), &mut h, 1, 2); "));
    let addresses = fields.iter().map(|it| format!("&raw const OBJECTS[1]{it} as usize, "));
    format!(
        "type Route = unsafe fn(&mut Outer, &mut Holder, usize, usize);
         fn main() {{ unsafe {{
             use std::hint::black_box;
             let (all, i) = (&raw mut OBJECTS as *mut Outer, 1);
             if let Some(at) = std::env::args().nth(1) {{
                 return print!(\"{{:#x}}\", [{}][at.parse::<usize>().unwrap()]);
             }}
             let (vector, one) = (Vec::from_raw_parts(all, 3, 3), Some(Box::from_raw(all.add(1))));
             let mut h = Holder {{ all: std::slice::from_raw_parts_mut(all, 3), vector, one }};
             {}
             std::mem::forget(h);
         }} }}",
        String::from_iter(addresses),
        String::from_iter(calls)
    )
}
