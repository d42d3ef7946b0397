//! Recording language runtimes, without any of their options.

use hists_tests::Scratch;

use crate::captured::sum;

/// It does what CPython 3.12 does, for which not every system has a package: if its variable is set,
/// it calls through a trampoline that has no unwind rules, and names that in a perf map.
const INTERPRETER: &str = r#"#include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <time.h>
    #include <unistd.h>
    volatile long sink;
    void evaluate(void) { while (clock() < 200000) for (int i = 0; i < 300000; i++) sink++; }
    int main(void) {
        const char *support = getenv("PYTHONPERFSUPPORT");
        if (!support || *support == '0') return evaluate(), 0;
        char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
        memcpy(code, "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3", 11);
        sprintf(path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        fprintf(map, "%lx b py::checkout:a.py\n", (long)code), fclose(map);
        fputs(path, fopen("map-path", "w"));
        ((void (*)(int, int, int, void *))code)(0, 0, 0, evaluate);
    }"#;

fn with_interpreter() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("python3.12", INTERPRETER, "-O1 -fomit-frame-pointer -fno-inline");
    scratch.write("start.sh", "./python3.12; true");
    scratch
}

#[test]
#[ignore = "needs perf, and the right to record"]
#[cfg(target_arch = "x86_64")]
fn python_under_a_script_has_whole_stacks_and_leaves_no_map() {
    let scratch = with_interpreter();
    for recorder in [
        "perf-hists record",
        "perf-hists record --stat",
        "perf-hists record --max-size=1G",
        "perf-capture -o perf.data",
    ] {
        let script = format!("HOME=$PWD {recorder} -- sh start.sh && test ! -e $(cat map-path)");
        scratch.run(&script).succeeds().says("PYTHONPERFSUPPORT=1");
        let stacks = scratch.stdout("HOME=$PWD perf-hists report --format folded");
        assert!(stacks.contains(";main;py::checkout:a.py;evaluate "), "{recorder}: {stacks}");
    }
}

#[test]
#[ignore = "needs perf, and the right to record"]
#[cfg(target_arch = "x86_64")]
fn the_users_choice_and_the_users_files_stay() {
    let scratch = with_interpreter();
    for recorder in [
        "PYTHONPERFSUPPORT=0 perf-hists record",
        "perf-hists record --no-runtime-support",
        "perf-hists record --stat --no-runtime-support",
    ] {
        scratch.run(&format!("HOME=$PWD {recorder} ./python3.12 && test ! -e map-path")).succeeds();
        scratch.run("HOME=$PWD perf-hists report --stdio").says("python -X perf");
    }
    let script =
        "HOME=$PWD PYTHONPERFSUPPORT=1 perf-hists record ./python3.12 && rm $(cat map-path)";
    scratch.run(script).succeeds();
}

#[test]
#[ignore = "needs Node.js, and the right to record"]
fn node_has_one_entry_for_a_function_and_its_lines() {
    let scratch = Scratch::new();
    let source = "function price(n) { let s = 0;
        for (let i = 0; i < 3000; i++) s += (i * n) % 7;
        return s }
        let t = 0; for (let n = 0; n < 6e4; n++) t += price(n)";
    scratch.write("work/a.js", source);
    let record =
        "export HOME=$PWD; cd work; perf-hists record -- node --no-turbo-inlining a.js; ls";
    assert_eq!(scratch.stdout(record), "a.js\nperf.data\n");
    let report = "HOME=$PWD perf-hists report -i work/perf.data --no-children --format csv";
    let table = scratch.stdout(&format!("{report} -s sym"));
    assert_eq!(table.matches("JS:price ").count(), 1, "{table}");
    let table = scratch.stdout(&format!("{report} -s srcline"));
    let samples = |line| sum(&table, "samples", &[("srcline", line)]);
    assert!(samples("a.js:2") > 5.0 * (samples("a.js:1") + samples("a.js:3")), "{table}");
}

#[test]
#[ignore = "needs a JDK, and the right to record"]
fn java_has_names_and_callers_also_in_a_plain_pipeline() {
    let scratch = Scratch::new();
    let source = "public class A {
        static long spin() { long s = 0; for (int i = 0; i < 100000; i++) s += i ^ s; return s; }
        public static void main(String[] a) { for (int i = 0; i < 9000; i++) spin(); } }";
    scratch.write("A.java", source).run("javac A.java").succeeds();
    let stages = "perf-ingest | perf-collapse | perf-sort | perf-render --format folded";
    let stacks =
        scratch.stdout(&format!("export HOME=$PWD; perf-capture java -XX:-Inline A | {stages}"));
    assert!(
        stacks.lines().any(|it| it.contains(";JavaMain;") && it.contains("A.spin()")),
        "{stacks}"
    );
}

#[test]
#[ignore = "needs Go, and the right to record"]
fn gos_system_stack_leads_back_to_the_goroutine() {
    let scratch = Scratch::new();
    let source = "package main\nvar kept []byte
        func main() { for i := 0; i < 100000; i++ { kept = make([]byte, 40000) } }";
    let build = "export HOME=$PWD; CGO_ENABLED=0 go build -o app a.go && perf-hists record ./app";
    scratch.write("a.go", source).run(build).succeeds();
    let stacks = scratch.stdout("perf-hists report --format folded");
    let crosses = |stack: &str| stack.contains("main.main;") && stack.contains(".allocSpan");
    assert!(stacks.lines().any(crosses), "{stacks}");
}
