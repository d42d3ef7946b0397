//! Small functions whose accesses are known, among them those that invite a wrong guess.

use std::sync::Arc;

use hists_symbols::types::{
    Declarations, Kind, Landing, Member, Prototype, Target, Type, TypeId, Unknown,
};

use super::built::{Built, describe};

const C: &str = r#"
#define APART __attribute__((noinline, used))
struct link { struct link *next, *previous; };
struct pair { int keys[8]; long sum; };
struct shop {
    long id;
    unsigned open : 1, kind : 3;
    struct link link;
    union { long count; struct shop *parent; };
    int front[16], back[16];
    struct pair left, right;
    struct hidden *hidden;
    short tail[];
};
static inline void cut(struct link *link) { link->previous = 0; }
extern struct shop *open_shop(void), the_shop;

#ifdef SECOND_UNIT
struct hidden { int first, second; } hidden;
struct shop the_shop;
struct shop *open_shop(void) { return &the_shop; }
int main(void) { return 0; }
#else
APART void inlined(struct shop *s) { cut(&s->link); }
APART void in_union(struct shop *s) { s->count = 1; }
APART void flexible(struct shop *s, long i) { s->tail[i] = 1; }
APART void before(struct shop *s, long i) { s->back[i - 1] = 1; }
APART void either_array(struct shop *s, int c, long i) { (c ? s->front : s->back)[i] = 1; }
APART void either_pair(struct shop *s, int c, long i) { (c ? &s->left : &s->right)->keys[i] = 1; }
APART void by_offset(struct shop *s, long offset) { *(long *)((char *)s + offset) = 1; }
APART void container(struct link *l) { ((struct shop *)((char *)l - 16))->id = 1; }
APART void named_container(struct link *l) { struct shop *s = (void *)((char *)l - 16); s->id = 1; }
APART void untyped(void *p) { ((long *)p)[1] = 1; }
APART void elsewhere(void) { the_shop.id = 1; }
APART void result(void) { open_shop()->id = 1; }
APART void declared(struct shop *s) { ((int *)s->hidden)[1] = 1; }
APART void local(long i) { volatile struct pair p; p.keys[i] = 1; }
APART long walk(struct link *l) { long n = 0; while (l) if ((l = l->next)) n += (long)l->previous; return n; }
#endif
"#;

/// The source is compiled twice, to give two units.
fn build_c(compiler: &str, then: &str) -> Built {
    let units = format!("{compiler} -c a.c; {compiler} -DSECOND_UNIT -c a.c -o b.o");
    Built::new("a.c", C, &format!("{units}; {compiler} -o prog a.o b.o; {then}"))
}

/// What a function's last access outside the stack's bookkeeping touches.
fn last(built: &Built, function: &str) -> String {
    let accesses = built.accesses(function);
    describe(accesses.iter().rfind(|it| it.target != Target::Stack).unwrap())
}

#[track_caller]
fn expect(built: &Built, cases: &[(&str, &str)]) {
    for (function, expected) in cases {
        assert_eq!(
            last(built, function),
            *expected,
            "{}{}",
            built.command,
            built.listing(function)
        );
    }
}

const FOUND: [(&str, &str); 7] = [
    ("inlined", "struct shop: link.previous"),
    ("in_union", "struct shop: count|parent"),
    ("flexible", "struct shop: tail"),
    ("elsewhere", "struct shop: id"),
    ("result", "struct shop: id"),
    ("declared", "struct hidden: second"),
    ("local", "struct pair: keys"),
];

fn check_c(compiler: &str) {
    let built = build_c(compiler, "");
    expect(&built, &FOUND);
    for function in ["before", "by_offset", "container", "untyped"] {
        let found = last(&built, function);
        assert!(found.starts_with("Unknown") || found.ends_with(": back"), "{function} is {found}");
    }
    for (function, true_answer) in [("either_array", "int: "), ("either_pair", "struct pair: keys")]
    {
        let found = last(&built, function);
        assert!(found.starts_with("Unknown") || found == true_answer, "{function} is {found}");
    }
}

#[test]
fn fields_are_found_and_never_guessed() {
    check_c("cc -O2 -g");
    expect(&build_c("cc -O2 -g", ""), &[("named_container", "struct shop: id")]);
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and clang"]
fn other_compilers_give_the_same_fields() {
    for compiler in
        ["clang -O2 -g", "aarch64-linux-gnu-gcc -O2 -g", "clang --target=aarch64-linux-gnu -O2 -g"]
    {
        check_c(compiler);
    }
}

#[test]
fn debug_data_may_be_compressed_split_or_in_type_units() {
    for flags in [
        "-g -gz",
        "-gdwarf-4 -gsplit-dwarf",
        "-g -gsplit-dwarf",
        "-gdwarf-4 -fdebug-types-section",
        "-g -fdebug-types-section",
    ] {
        expect(&build_c(&format!("cc -O2 {flags}"), ""), &FOUND);
    }
}

#[test]
#[ignore = "needs dwz and llvm"]
fn debug_data_may_be_shared_or_packed() {
    expect(&build_c("cc -O2 -g", "cp prog twin; dwz -m $PWD/shared prog twin"), &FOUND);
    expect(
        &build_c("cc -O2 -gdwarf-4 -gsplit-dwarf", "llvm-dwp -e prog -o prog.dwp; rm *.dwo"),
        &FOUND,
    );
}

#[test]
fn code_without_variables_says_so() {
    for flags in ["", "-g1"] {
        expect(&build_c(&format!("cc -O2 {flags}"), ""), &[("inlined", "Unknown(NoDebugData)")]);
    }
}

#[test]
fn a_sample_is_charged_to_the_access_before_it() {
    let built = build_c("cc -O2 -g", "");
    let after = |function, field: &str, landing| {
        let accesses = built.accesses(function);
        let access = accesses.iter().find(|it| describe(it).ends_with(field)).unwrap().address;
        let starts_instruction = |&it: &u64| {
            built.binary.access_of_sample(it, Landing::Exact).target
                != Target::Unknown(Unknown::UnsupportedCode)
        };
        let next = (access + 1..access + 16).find(starts_instruction).unwrap();
        describe(&built.binary.access_of_sample(next, landing))
    };
    assert_eq!(after("walk", "previous", Landing::AfterInstruction), "struct link: previous");
    assert_eq!(after("walk", "next", Landing::AfterInstruction), "struct link: next");

    let at_entry =
        built.binary.access_of_sample(built.address_of("inlined"), Landing::AfterInstruction);
    assert_eq!(at_entry.target, Target::Unknown(Unknown::AfterCall));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_clock_sample_where_paths_join_is_unknown() {
    let source = r#"int main(int n, char **words) {
        __asm__ volatile("test %0, %0; je joined; add (%1), %0; joined: nop" : "+r"(n) : "r"(words));
        return n; }"#;
    let built = Built::new("a.c", source, "cc -O2 -g -o prog a.c");
    let charged = |landing| built.binary.access_of_sample(built.address_of("joined"), landing);
    assert_eq!(charged(Landing::AfterInstruction).target, Target::Unknown(Unknown::SeveralPaths));
    assert_eq!(describe(&charged(Landing::AfterAccess)), "char*: ");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_mask_tells_bit_fields_apart() {
    let source = "struct flags { unsigned a : 1, b : 1, c : 3; };
        __attribute__((noinline)) void set(struct flags *f) { f->b = 1; }
        __attribute__((noinline)) int get(struct flags *f) { return f->c; }
        int main(void) {}";
    for version in [4, 5] {
        let built = Built::new("a.c", source, &format!("cc -O2 -gdwarf-{version} -o prog a.c"));
        expect(&built, &[("set", "struct flags: b"), ("get", "struct flags: a,b,c")]);
    }
}

#[test]
fn cpp_containers_and_bases_lead_to_their_fields() {
    let source = r#"#include <memory>
        #include <vector>
        namespace bank { struct Named { virtual ~Named() {} long id; }; struct Priced { long price; };
        template <class T> struct Item : Named, Priced { T count; void sell() { price = 1; } }; }
        using Item = bank::Item<int>;
        extern "C" {
        void second_base(Item &item) { item.sell(); }
        void in_vector(std::vector<Item> &items, long i) { items[i].count = 1; }
        void owned(std::unique_ptr<Item> &item) { item->id = 1; }
        }
        int main() { Item item; }"#;
    let built = Built::new("a.cpp", source, "c++ -O2 -g -o prog a.cpp");
    let cases = [
        ("second_base", "struct bank::Item<int>: price"),
        ("in_vector", "struct bank::Item<int>: count"),
        ("owned", "struct bank::Item<int>: id"),
    ];
    expect(&built, &cases);
}

#[test]
fn a_distance_in_bytes_is_no_index_and_a_header_is_no_array() {
    let source = r#"struct Named { char name[16]; long id; };
        struct Buffer { long used; char bytes[40]; };
        struct Header { int kind, count; };
        struct Item { long key, value; };
        extern "C" {
        void distance(Named *n, long bytes) { *(long *)((char *)n + bytes) = 1; }
        void member(Named *n, long Named::*field) { n->*field = 1; }
        void letter(Named *n, long i) { n->name[i] = 1; }
        void word(Buffer *b, long i, long x) { __builtin_memcpy(b->bytes + i, &x, 8); }
        void payload(Header *h, long i) { Item *items = (Item *)(h + 1); items[i].value = 1; }
        }
        int main() {}"#;
    let built = Built::new("a.cpp", source, "c++ -O2 -g -fno-ipa-icf -o prog a.cpp");
    let cases = [
        ("distance", "Unknown(Arithmetic)"),
        ("member", "Unknown(Arithmetic)"),
        ("letter", "struct Named: name"),
        ("word", "struct Buffer: bytes"),
    ];
    expect(&built, &cases);
    let found = last(&built, "payload");
    assert!(found.starts_with("Unknown") || found == "struct Item: value", "{found}");
}

#[test]
fn an_index_with_a_bias_does_not_lead_to_the_global_before() {
    let source = "struct a { long x, y; } first[8], third[8]; struct b { long v, w; } second[8];
        void one(long i) { first[i - 8].y = 1; }
        void two(long i) { second[i - 8].w = 1; }
        void three(long i) { third[i - 8].y = 1; }
        int main(void) {}";
    let built = Built::new("a.c", source, "cc -O0 -g -o prog a.c");
    for (function, truth) in
        [("one", "struct a: y"), ("two", "struct b: w"), ("three", "struct a: y")]
    {
        let found = last(&built, function);
        assert!(found.starts_with("Unknown") || found == truth, "{function} is {found}");
    }
}

#[test]
fn rust_enums_and_wrappers_lead_to_their_fields() {
    let source = "use std::{cell::Cell, collections::HashMap, hash::*, ptr::NonNull, rc::Rc};
        pub struct Node { hits: Cell<u64>, pair: (u32, u16) }
        pub enum Shape { Dot(u8), Group { first: Box<Node> } }
        #[no_mangle] pub fn tag(shape: &Shape) -> bool { matches!(shape, Shape::Dot(_)) }
        #[no_mangle] pub fn variant(shape: &mut Shape) { if let Shape::Group { first } = shape { first.pair.1 = 1 } }
        #[no_mangle] pub fn counted(node: &Rc<Node>) { node.hits.set(1) }
        #[no_mangle] pub unsafe fn raw(node: NonNull<Node>) { (*node.as_ptr()).pair.0 = 1 }
        #[no_mangle] pub fn third(nodes: &mut [Node]) { if let [_, _, node] = nodes { node.pair.0 = 1 } }
        #[no_mangle] pub fn mapped(map: &HashMap<u8, Node, BuildHasherDefault<Same>>) { map.get(&1).map(|it| it.hits.set(1)); }
        #[no_mangle] pub fn shared(nodes: &Rc<[Node]>, i: usize) { nodes.get(i).map(|it| it.hits.set(1)); }
        pub struct Packet<T: ?Sized> { kind: u64, words: T }
        #[no_mangle] pub fn tail(packet: &mut Packet<[u64]>, i: usize) { packet.words.get_mut(i).map(|it| *it = 1); }
        #[derive(Default)] pub struct Same;
        impl Hasher for Same { fn finish(&self) -> u64 { 5 } fn write(&mut self, _: &[u8]) {} }";
    let built = Built::new(
        "a.rs",
        source,
        &format!("{} -O -g --crate-type cdylib -o prog a.rs", super::built::rustc()),
    );
    let cases = [
        ("tag", "a::Shape: (tag)"),
        ("variant", "a::Node: pair.1"),
        ("counted", "alloc::rc::RcInner<a::Node>: value.hits"),
        ("raw", "a::Node: pair.0"),
        ("third", "a::Node: pair.0"),
        ("shared", "alloc::rc::RcInner<[a::Node]>: value[].hits"),
        ("tail", "a::Packet<[u64]>: words"),
        ("mapped", "(u8, a::Node): 1.hits"),
    ];
    expect(&built, &cases);
    let in_map = Vec::from_iter(built.accesses("mapped").iter().map(describe));
    assert!(in_map.contains(&"(hash table control byte): ".into()), "{in_map:?}");
}

/// Describes `struct link`, with the id 0, and a pointer to it, with the id 1.
struct Links;

impl Declarations for Links {
    fn type_of(&self, id: TypeId) -> Option<Arc<Type>> {
        let pointer = Arc::new(Type::new("struct link*".into(), 8, Kind::Pointer(Some(TypeId(0)))));
        let member = |(name, offset): (&str, u64)| Member {
            name: name.into(),
            ty: pointer.clone(),
            offset,
            bits: None,
            is_base: false,
        };
        let members = [("next", 0), ("previous", 8)].map(member).into();
        Some(if id.0 == 1 {
            pointer
        } else {
            Arc::new(Type::new("struct link".into(), 16, Kind::Struct(members)))
        })
    }

    fn prototype(&self, symbol: &str) -> Option<Prototype> {
        match symbol {
            "walk" => Some(Prototype { parameters: vec![TypeId(1)], result: None }),
            "open_shop" => Some(Prototype { parameters: Vec::new(), result: Some(TypeId(1)) }),
            _ => None,
        }
    }

    fn variable(&self, symbol: &str) -> Option<TypeId> {
        (symbol == "the_shop").then_some(TypeId(0))
    }

    fn per_cpu_variable(&self, _: u64) -> Option<(u64, TypeId)> {
        None
    }
}

#[test]
fn declarations_serve_where_there_is_no_dwarf() {
    let built = build_c("cc -O2", "");
    built.binary.use_declarations(Arc::new(Links));
    expect(&built, &[("result", "struct link: next"), ("elsewhere", "struct link: next")]);
    let walked = Vec::from_iter(built.accesses("walk").iter().map(describe));
    assert!(walked.iter().any(|it| it == "struct link: previous"), "{walked:?}");
}

#[test]
fn damaged_debug_data_causes_no_panic() {
    let built = build_c("cc -O2 -g", "");
    let sections = built.scratch.stdout("objdump -h prog");
    let original = built.scratch.read("prog");
    for name in [".debug_info", ".debug_abbrev", ".debug_loclists", ".text"] {
        let line = Vec::from_iter(
            sections.lines().find(|it| it.contains(name)).unwrap().split_whitespace(),
        );
        let [size, start] = [line[2], line[5]].map(|it| usize::from_str_radix(it, 16).unwrap());
        for at in (start..start + size).step_by(7) {
            let mut bytes = original.clone();
            bytes[at] ^= 1 << (at % 8);
            let damaged = built.open_copy(&bytes);
            for function in ["inlined", "either_pair", "result", "declared", "local", "walk"] {
                let access = damaged
                    .access_of_sample(built.address_of(function) + 4, Landing::AfterInstruction);
                assert!(
                    access.address.abs_diff(built.address_of(function)) < original.len() as u64
                );
            }
        }
    }
}
