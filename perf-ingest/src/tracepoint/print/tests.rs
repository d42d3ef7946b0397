use super::*;
use crate::format::Order;

const FIELDS: &str = "name: test\nID: 1\n\
    field:int error; offset:0; size:4; signed:1;\n\
    field:u32 flags; offset:4; size:4; signed:0;\n\
    field:void * function; offset:8; size:8; signed:0;\n\
    field:char comm[4]; offset:16; size:4; signed:0;\n\
    field:u8 peer[8]; offset:20; size:8; signed:0;\n\
    field:__data_loc u16[] list; offset:28; size:4; signed:0;\n";
const PAYLOAD: &[u8] =
    b"\xfe\xff\xff\xff\x0d\0\0\0\x10\x20\0\0\0\0\0\0a b\0\x02\0\0\x50\x7f\0\0\x01\x20\0\x04\0\x0d\0\x01\x01";

struct Names;

impl Kernel for Names {
    fn write_function(&self, address: u64, out: &mut Vec<u8>) -> Option<u64> {
        address.checked_sub(0x2000).inspect(|_| out.extend(b"work"))
    }

    fn string(&self, address: u64) -> Option<&str> {
        (address == 0x2010).then_some("idle")
    }
}

fn tracepoint(print_format: &str) -> Tracepoint {
    Tracepoint::parse("test", &format!("{FIELDS}\nprint fmt: {print_format}"), 8).unwrap()
}

fn text(printer: &Printer, payload: &[u8]) -> Option<String> {
    let mut out = Vec::new();
    printer.write(Cursor::new(payload, Order::Little), &Names, &mut out)?;
    String::from_utf8(out).ok()
}

#[track_caller]
fn assert_lines(cases: &[(&str, &str)]) {
    for (format, expected) in cases {
        let line = Printer::compile(&tracepoint(format)).and_then(|it| text(&it, PAYLOAD));
        assert_eq!(line.as_deref(), Some(*expected), "{format}");
    }
}

#[test]
fn conversions_are_those_of_printf() {
    assert_lines(&[
        (
            r#""%d %u %hhx %ld%%", REC->error, REC->error, REC->error, REC->error"#,
            "-2 4294967294 fe -2%",
        ),
        (
            r#""%4d|%-4d|%04d|%#06x|%#o|%X|%.3u", 7, 7, -7, 13, 8, 255, 5"#,
            "   7|7   |-007|0x000d|010|FF|005",
        ),
        (r#""%.*s|%5s|%c" "\"\n", 1, REC->comm, REC->comm, 'x'"#, "a|  a b|x\""),
        (
            r#""%p %p %ps %pS %ps", REC->function, 0, REC->function, REC->function, 9"#,
            "0x2010 (nil) work work+0x10 0x9",
        ),
        (r#""%s %s", REC->function, REC->flags"#, "idle d"),
        (
            r#""%pISpc %pI4 %pM", REC->peer, &REC->flags, REC->peer"#,
            "127.0.0.1:80 13.0.0.0 02:00:00:50:7f:00",
        ),
    ]);
}

#[test]
fn arithmetic_has_the_precedence_and_the_types_of_c() {
    assert_lines(&[
        (r#""%d %d %d", 1 + 2 * 3 << 1, 10 - 3 - 2, 1 | 2 & 4 == 4"#, "14 5 1"),
        (r#""%d %d %d", REC->error < 0, REC->error < 0U, REC->error / 2"#, "1 0 -1"),
        (
            r#""%lx %lx %d", ~0U, -1UL >> 4, (u8)(my_t) ~(REC)->flags"#,
            "ffffffff fffffffffffffff 242",
        ),
        (r#""%d %d %zu", REC->peer[3], REC->flags / 0, sizeof(unsigned long)"#, "80 0 8"),
        (r#""%s", !REC->flags ? "a" : REC->error ? REC->comm : "c""#, "a b"),
    ]);
}

#[test]
fn the_kernel_s_helpers_name_values() {
    assert_lines(&[
        (
            r#""%s", __print_flags(REC->flags, "|", { 5, "AC" }, { 1, "A" }, { 0, ((void *)0) })"#,
            "AC|0x8",
        ),
        (r#""%s", __print_symbolic(REC->error, { 2, "TWO" }, { -2, "ENOENT" })"#, "ENOENT"),
        (
            r#""%s %s", __print_hex(REC->peer, 2), __print_hex_str(REC->peer, 99)"#,
            "02 00 020000507f000001",
        ),
        (
            r#""%s", __print_array(__get_dynamic_array(list), __get_dynamic_array_len(list) / 2, 2)"#,
            "13 257",
        ),
        (r#""%s %s", __get_bitmask(list), __get_cpumask(list)"#, "0101000d 0,2-3,16,24"),
    ]);
}

#[test]
fn an_unknown_constant_is_not_guessed() {
    assert_lines(&[
        (
            r#""%s", __print_flags(REC->flags, "|", { 1 << SOME_BIT, "WRONG" }, { 4, "C" })"#,
            "C|0x9",
        ),
        (r#""%lu %s", jiffies - REC->flags, REC->flags == SOME ? "a" : "b""#, "? ?"),
    ]);
}

#[test]
fn what_only_the_kernel_can_do_falls_back_to_the_fields() {
    let (deep, long) = ("(".repeat(100_000), "+ REC->flags".repeat(100_000));
    for argument in ["helper(REC->flags)", "REC->absent", "({ 1; })", "", &deep, &long] {
        assert!(Printer::compile(&tracepoint(&format!("\"%d\", {argument}"))).is_none());
    }
    assert_eq!(
        text(&Printer::of_fields("[FAILED TO PARSE]", &tracepoint("")), PAYLOAD).unwrap(),
        "[FAILED TO PARSE] error=-2 flags=13 function=0x2010 comm=a b \
         peer=ARRAY[02, 00, 00, 50, 7f, 00, 00, 01] list=ARRAY[0d, 00, 01, 01]"
    );
}

#[test]
fn a_field_s_text_is_the_word_after_its_name() {
    let format =
        r#""my_flags=%d flags=0x%x%s, comm %s error=%d", 1, REC->flags, "+", REC->comm, 5"#;
    let line = Printer::compile(&tracepoint(format)).unwrap();
    let word = |name| text(&line.word_of(name)?, PAYLOAD);
    assert_eq!(
        ["flags", "comm", "error"].map(word),
        [Some("0xd+".into()), Some("a b".into()), None]
    );
    assert_eq!(text(&line.conversion_of("flags").unwrap(), PAYLOAD).unwrap(), "0xd");
    assert_eq!(text(&line, &PAYLOAD[..19]), None);
    let line = Printer::compile(&tracepoint(r#""x (error=%d)", REC->error"#)).unwrap();
    assert_eq!(text(&line.word_of("error").unwrap(), PAYLOAD).unwrap(), "-2");
}
