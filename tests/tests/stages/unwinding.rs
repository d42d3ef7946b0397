//! Stacks from `--call-graph dwarf` samples. Each program samples itself with `sampler.h`, so the
//! registers, stacks and mappings are real, and the right answer is in its source.

use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Outcome, Recording, Sample, Scratch};
use serde_json::Value;

/// How to build and run programs for an architecture, and which registers `sampler.h` saves.
#[derive(Clone, Copy)]
struct Target {
    arch: &'static str,
    compiler: &'static str,
    runner: &'static str,
    registers: u64,
}

const X86_64: Target = Target { arch: "x86_64", compiler: "cc", runner: "", registers: 0xff_01ff };
const AARCH64: Target = Target { arch: "aarch64", registers: (1 << 33) - 1, ..X86_64 };
const HOST: Target = if cfg!(target_arch = "x86_64") { X86_64 } else { AARCH64 };
const EMULATED: Target = Target {
    compiler: "aarch64-linux-gnu-gcc -static",
    runner: "qemu-aarch64 -cpu max",
    ..AARCH64
};

const CALLS: &str = "
    FUNCTION(leaf, SAMPLE())
    FUNCTION(sized_at_run_time, volatile char room[sink + 100]; room[0] = 1; leaf())
    FUNCTION(realigned, _Alignas(64) volatile char a[64]; volatile char b[sink + 9];
        a[0] = b[0] = 1; sized_at_run_time())
    int main(void) { realigned(); return sink - 3; }";
const CALLS_STACK: &str = "main;realigned;sized_at_run_time;leaf";

const SIGNAL: &str = "
    FUNCTION(leaf, SAMPLE())
    void handler(int signal) { leaf(); _Exit((save_maps(), 0)); }
    __attribute__((noinline)) void faults(volatile int *nowhere) { *nowhere = 0; }
    int *volatile nowhere;
    FUNCTION(outer, faults(nowhere))
    int main(void) { signal(SIGSEGV, handler); outer(); return 1; }";

const GENERATED: &str = r#"
    FUNCTION(leaf, SAMPLE())
    void without_rules(void);
    __asm__(".text; .type without_rules, %function; without_rules:"
    #ifdef __x86_64__
        "push %rbp; mov %rsp, %rbp; sub $48, %rsp; call leaf; leave; ret;"
    #else
        "stp x29, x30, [sp, -48]!; mov x29, sp; bl leaf; ldp x29, x30, [sp], 48; ret;"
    #endif
        ".size without_rules, . - without_rules");
    FUNCTION(outer, without_rules())
    int main(void) { outer(); return sink - 2; }"#;

/// A program that has run, with its samples in `perf.data`.
struct Sampled(Scratch);

impl Sampled {
    fn new(target: Target, source: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("prog.c", [include_str!("support/sampler.h"), source].concat());
        let Target { compiler, runner, .. } = target;
        scratch
            .run(&format!("{compiler} -O2 -o prog prog.c {flags} && {runner} ./prog"))
            .succeeds();

        let mut recording =
            Recording::new([Event::new("cpu-clock").with_user_stacks(target.registers)]);
        recording.arch(target.arch).comm(PID, PID, "prog");
        for mapping in String::from_utf8(scratch.read("maps")).unwrap().lines().filter_map(mapping)
        {
            recording.map(mapping);
        }
        let saved = scratch.read("samples");
        let mut words = saved.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).peekable();
        while words.peek().is_some() {
            let registers: Vec<_> =
                words.by_ref().take(target.registers.count_ones() as _).collect();
            let size = words.next().unwrap() as usize;
            let stack = words.by_ref().take(size / 8).flat_map(u64::to_le_bytes).collect();
            let ip = registers[if target.arch == "x86_64" { 8 } else { 32 }];
            recording.sample(Sample { registers, stack, ..Sample::at(ip) });
        }
        scratch.write("perf.data", recording.file());
        Self(scratch)
    }

    fn ingest(&self, options: &str) -> Outcome {
        self.0.run(&format!("perf-ingest --json {options} perf.data")).succeeds()
    }

    /// Every sample's stack from `main` inwards. Each must be whole.
    #[track_caller]
    fn whole_stacks(&self, options: &str) -> Vec<String> {
        let outcome = self.ingest(options);
        assert!(!outcome.stderr.contains("stack"), "{}", outcome.stderr);
        let from_main = |stack: String| {
            assert!(stack.starts_with("_start;"), "{stack}");
            format!("main{}", stack.split_once(";main").unwrap_or_else(|| panic!("{stack}")).1)
        };
        stacks(&outcome).into_iter().map(from_main).collect()
    }
}

/// An executable mapping, from a line of `/proc/PID/maps`.
fn mapping(line: &str) -> Option<Mapping> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let number = |text| u64::from_str_radix(text, 16).unwrap();
    let (start, end) = fields[0].split_once('-').map(|(from, to)| (number(from), number(to)))?;
    let mapping = Mapping::new(PID, start, end - start, fields.get(5).unwrap_or(&"//anon"));
    fields[1].contains('x').then(|| mapping.offset(number(fields[2])))
}

/// Outermost first, with `;` between the frames.
fn stacks(outcome: &Outcome) -> Vec<String> {
    let lines = outcome.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let stack = |row: Value| {
        let frames = row["stack"].as_array().unwrap().iter().rev();
        Vec::from_iter(frames.map(|frame| frame["symbol"].as_str().unwrap_or("?"))).join(";")
    };
    lines.filter(|line| line["type"] == "row").map(stack).collect()
}

#[track_caller]
fn unwinds_calls(target: Target, flags: &str) {
    let stacks = Sampled::new(target, CALLS, flags).whole_stacks("--no-inline");
    assert_eq!(stacks, [CALLS_STACK], "{flags}");
}

#[track_caller]
fn unwinds_a_signal(target: Target, flags: &str) {
    let stacks = Sampled::new(target, SIGNAL, flags).whole_stacks("--no-inline");
    let mut frames: Vec<_> = stacks[0].split(';').collect();
    // The trampoline's name depends on the C library. `faults` stops at its first instruction.
    frames.remove(3);
    assert_eq!(frames, ["main", "outer", "faults", "handler", "leaf"], "{flags}");
}

const ONLY_DEBUG_FRAME: &str = "-g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables";

#[test]
fn calls_are_unwound_however_the_program_was_built() {
    for flags in
        ["", "-O0", "-no-pie", "-Wl,--no-eh-frame-hdr", "-Wl,-z,noseparate-code", ONLY_DEBUG_FRAME]
    {
        unwinds_calls(HOST, flags);
    }
}

#[test]
#[ignore = "needs lld, gold and a static C library"]
fn any_linkers_layout_is_unwound() {
    for flags in ["-fuse-ld=lld", "-fuse-ld=gold", "-static", "-static-pie"] {
        unwinds_calls(HOST, flags);
        unwinds_a_signal(HOST, flags);
    }
}

#[test]
fn a_signal_handler_leads_to_the_interrupted_instruction() {
    unwinds_a_signal(HOST, "");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs a static glibc"]
fn a_signal_trampoline_has_its_own_name() {
    let stacks = Sampled::new(HOST, SIGNAL, "-static").whole_stacks("--no-inline");
    assert_eq!(stacks, ["main;outer;faults;__restore_rt;handler;leaf"]);
}

#[test]
fn code_without_rules_is_left_by_its_frame_pointer() {
    let stacks =
        Sampled::new(HOST, GENERATED, "-fno-omit-frame-pointer").whole_stacks("--no-inline");
    assert_eq!(stacks, ["main;outer;without_rules;leaf"]);
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and qemu-user"]
fn aarch64_is_unwound() {
    for flags in ["", "-fomit-frame-pointer", "-mbranch-protection=pac-ret+leaf", ONLY_DEBUG_FRAME]
    {
        unwinds_calls(EMULATED, flags);
    }
    let stacks = Sampled::new(EMULATED, GENERATED, "").whole_stacks("--no-inline");
    assert_eq!(stacks, ["main;outer;without_rules;leaf"]);
}

/// The emulator's trampoline is in no file, so the program brings the kernel's own two instructions.
#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and qemu-user"]
fn aarch64_signal_frames_are_unwound() {
    let with_trampoline = r#"
        #include <sys/syscall.h>
        void trampoline(void);
        __asm__(".text; nop; trampoline: mov x8, 139; svc 0");
        #define signal(number, handler) syscall(SYS_rt_sigaction, number, \
            (long[]){(long)handler, 0x04000000, (long)trampoline, 0}, 0, 8)
    "#;
    let stacks =
        Sampled::new(EMULATED, &[with_trampoline, SIGNAL].concat(), "").whole_stacks("--no-inline");
    assert!(
        stacks[0].starts_with("main;outer;faults;") && stacks[0].ends_with(";handler;leaf"),
        "{stacks:?}"
    );
}

/// That takes in prologues and epilogues, a PLT stub, the dynamic linker and the vdso.
#[test]
#[cfg(target_arch = "x86_64")]
fn every_instruction_of_a_library_call_is_unwound() {
    let source = "
        FUNCTION(reads_clock, volatile char room[sink + 9]; struct timespec now;
            room[0] = clock_gettime(CLOCK_MONOTONIC_COARSE, &now))
        FUNCTION(outer, reads_clock())
        int main(void) { SAMPLE_EACH_STEP(outer()); return 0; }";
    let sampled = Sampled::new(HOST, source, "-fno-omit-frame-pointer -Wl,-z,lazy");
    let stacks = std::collections::BTreeSet::from_iter(sampled.whole_stacks("--no-inline"));
    for stack in &stacks {
        assert!(
            stack.starts_with("main;outer;reads_clock") || "main;outer".starts_with(stack),
            "{stack}"
        );
    }
    assert!(stacks.contains("main;outer;reads_clock;clock_gettime@plt"), "{stacks:?}");
    assert!(sampled.ingest("").stdout.contains("[vdso]"));
}

#[test]
fn inlined_functions_become_frames() {
    let source = "
        static inline __attribute__((always_inline)) void inner(void) { SAMPLE(); }
        FUNCTION(leaf, inner())
        static inline __attribute__((always_inline)) void calls(void) { leaf(); }
        int main(void) { calls(); return sink - 1; }";
    let sampled = Sampled::new(HOST, source, "-g");
    assert_eq!(sampled.whole_stacks(""), ["main;calls;leaf;inner"]);
    assert_eq!(sampled.whole_stacks("--no-inline"), ["main;leaf"]);
}

#[test]
fn a_stack_beyond_its_copy_keeps_its_inner_frames_and_is_reported() {
    let source = "
        FUNCTION(leaf, SAMPLE())
        FUNCTION(large, volatile char room[16384]; room[0] = 1; leaf())
        int main(void) { large(); return sink - 2; }";
    // The event asks for 8192 bytes. Asking for more does not help a kernel that copied less.
    for (copied, said) in [(8192, "--call-graph dwarf,"), (1024, "the kernel could not copy")] {
        let outcome = Sampled::new(HOST, source, &format!("-DCOPIED={copied}")).ingest("");
        assert_eq!(stacks(&outcome.says(said)), ["large;leaf"]);
    }
}

#[test]
fn max_stack_keeps_the_innermost_frames() {
    let outcome = Sampled::new(HOST, CALLS, "").ingest("--max-stack=2");
    assert_eq!(stacks(&outcome), ["sized_at_run_time;leaf"]);
}
