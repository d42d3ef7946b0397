//! Stacks from `--call-graph dwarf` samples. Each program samples itself with `sampler.h`, so the
//! registers, stacks and mappings are real, and the right answer is in its source.

use crate::support::sampled::*;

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

/// Assembly without rules: a leaf, under a caller that keeps data in the frame pointer register.
const ASSEMBLY: &str = r#"
    void rounds(void), block(void);
    #define ROUTINE(name, code) \
        __asm__(".text; .type " #name ", %function; " #name ":" code "; .size " #name ", . - " #name)
    #ifdef __x86_64__
    ROUTINE(rounds, "mov $2, %ecx; 1: int3; dec %ecx; jnz 1b; ret");
    ROUTINE(block, "push %rbx; push %rbp; sub $40, %rsp; mov $7, %ebp; call rounds;"
        "add $40, %rsp; pop %rbp; pop %rbx; ret");
    #else
    ROUTINE(rounds, "mov x9, 2; 1: brk #0; nop; subs x9, x9, 1; b.ne 1b; ret");
    ROUTINE(block, "sub sp, sp, 64; stp x19, x29, [sp, 16]; str x30, [sp, 40]; mov x29, 7; bl rounds;"
        "ldr x30, [sp, 40]; ldp x19, x29, [sp, 16]; add sp, sp, 64; ret");
    #endif
    FUNCTION(outer, block())
    int main(void) { outer(); return sink - 1; }"#;

#[track_caller]
fn unwinds_assembly(target: Target) {
    for flags in ["-fomit-frame-pointer", "-fno-omit-frame-pointer"] {
        let sampled = Sampled::new(target, ASSEMBLY, flags);
        assert_eq!(sampled.whole_stacks("--no-inline")[0], "main;outer;block;rounds", "{flags}");
        assert_eq!(stacks(&sampled.ingest("--like-perf"))[0], "rounds", "{flags}");
    }
}

#[test]
fn assembly_without_rules_keeps_its_callers() {
    unwinds_assembly(HOST);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_word_that_follows_no_call_is_no_caller() {
    // The routine pushes an address, and later "returns" to it.
    let source = r#"
        void jumps(void);
        __asm__(".text; jumps: push %rbp; xor %ebp, %ebp; lea 1f(%rip), %rax; push %rax; int3; ret;"
            ".fill 8, 1, 0x90; 1: pop %rbp; ret");
        int main(void) { jumps(); return sink; }"#;
    let outcome = Sampled::new(HOST, source, "").ingest("").says("100.0% of the stacks were cut");
    assert!(!stacks(&outcome)[0].contains(';'), "{:?}", stacks(&outcome));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_code_after_a_call_that_never_returns_gives_no_rule() {
    // An earlier call has left its return address on top of the stack. The next function would use it.
    let source = r#"
        void routine(void);
        __asm__(".text; routine: push %rbp; mov %rsp, %rbp; call 2f; sub $8, %rsp; int3; call 1f;"
            "push %rbx; call 2f; pop %rbx; 2: ret; 1: and $-16, %rsp; xor %edi, %edi; call exit");
        FUNCTION(outer, routine())
        int main(void) { outer(); return 1; }"#;
    let stacks = Sampled::new(HOST, source, "-fno-omit-frame-pointer").whole_stacks("--no-inline");
    assert_eq!(stacks, ["main;outer;routine"]);
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and qemu-user"]
fn aarch64_assembly_and_the_b_key_are_unwound() {
    unwinds_assembly(EMULATED);
    for tables in ["", ONLY_DEBUG_FRAME] {
        let flags = format!("-mbranch-protection=pac-ret+leaf+b-key -fomit-frame-pointer {tables}");
        // With --like-perf, no rule is inferred in place of one that cannot be read.
        let stacks = Sampled::new(EMULATED, CALLS, &flags).whole_stacks("--no-inline --like-perf");
        assert_eq!(stacks, [CALLS_STACK], "{flags}");
    }
}

#[test]
#[ignore = "needs gcc-aarch64-linux-gnu and qemu-user"]
fn frames_that_hold_sve_vectors_are_unwound() {
    let source = "
        #include <arm_sve.h>
        #define WITH_VECTOR(code) volatile svint32_t vector = svdup_s32(1); code; vector = vector
        FUNCTION(leaf, WITH_VECTOR(SAMPLE()))
        FUNCTION(outer, WITH_VECTOR(leaf()))
        int main(void) { outer(); return sink - 2; }";
    let with_length = Target { registers: EMULATED.registers | VECTOR_LENGTH, ..EMULATED };
    // An older perf does not record the length.
    for (target, flags) in
        [(with_length, "-fomit-frame-pointer"), (with_length, ""), (EMULATED, "")]
    {
        let sampled = Sampled::new(target, source, &format!("-march=armv8.2-a+sve {flags}"));
        assert_eq!(sampled.whole_stacks("--no-inline"), ["main;outer;leaf"], "{flags}");
    }
}

#[test]
#[ignore = "needs musl-tools"]
fn stacks_under_musl_are_whole() {
    let source = "
        int compare(const void *a, const void *b) { SAMPLE(); return 0; }
        FUNCTION(sorts, int items[2] = {0}; qsort(items, 2, sizeof *items, compare))
        void *worker(void *unused) { sorts(); sink++; return 0; }
        int main(void) { sorts(); run_in_thread(worker); return 0; }";
    for flags in ["", "-static", "-static -Wl,-x"] {
        let outcome =
            Sampled::new(Target { compiler: "musl-gcc", ..HOST }, source, flags).ingest("");
        assert!(!outcome.stderr.contains("stack"), "{flags}: {}", outcome.stderr);
        let own = |stack: &String| {
            let is_own = |name: &&str| ["main", "worker", "sorts", "compare"].contains(name);
            Vec::from_iter(stack.split(';').filter(is_own)).join(";")
        };
        let mut own = Vec::from_iter(stacks(&outcome).iter().map(own));
        own.dedup();
        assert_eq!(own, ["main;sorts;compare", "worker;sorts;compare"], "{flags}");
    }
}
