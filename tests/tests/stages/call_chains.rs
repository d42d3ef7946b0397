//! The kernel's call chains, as `perf record -g` takes them: their return addresses, their false frames,
//! their limits, and their deferred user parts.

use hists_tests::recording::abi::flag;
use hists_tests::recording::{Compression, PID};
use hists_tests::{Event, Outcome, Recording, Sample};

use crate::ingested::{INGEST, fields_of, samples, saved};
use crate::support::sampled::*;

const FRAME_POINTERS: &str = "-fno-omit-frame-pointer";

fn chains(sampled: &Sampled, options: &str) -> Outcome {
    sampled.0.run(&format!("perf-ingest --json {options} chains.data"))
}

/// The distinct stacks from `main` or `worker` inwards. `--strict` must pass in silence.
#[track_caller]
fn sound_stacks(sampled: &Sampled, options: &str) -> Vec<String> {
    let outcome = chains(sampled, &format!("--strict {options}")).succeeds();
    assert_eq!(outcome.stderr, "");
    let own = |stack: &String| {
        let frames = stack.split(';').skip_while(|name| !["main", "worker"].contains(name));
        Vec::from_iter(frames).join(";")
    };
    let mut own = Vec::from_iter(stacks(&outcome).iter().map(own));
    own.dedup();
    own
}

fn with_chains() -> Recording {
    Recording::new([Event::new("cycles").with_call_chains()])
}

#[test]
fn a_call_that_never_returns_belongs_to_its_caller() {
    let source = "
        __attribute__((noinline, noreturn)) void event_loop(void) { SAMPLE(); exit(0); }
        static inline __attribute__((always_inline)) void enter(void) { event_loop(); }
        __attribute__((noinline)) void serve(void) { sink++; enter(); }
        FUNCTION(never_called, )
        int main(int count, char **words) { if (count > 5) never_called(); serve(); }";
    let flags = format!("-g {FRAME_POINTERS} -fno-toplevel-reorder -fno-reorder-functions -O1");
    let sampled = Sampled::new(HOST, source, &format!("{flags} -fno-align-functions"));
    assert_eq!(sound_stacks(&sampled, ""), ["main;serve;event_loop"]);
    assert_eq!(sound_stacks(&sampled, "--inline"), ["main;serve;enter;event_loop"]);
    assert!(stacks(&chains(&sampled, "--like-perf"))[0].ends_with(";never_called;event_loop"));
}

#[test]
fn only_the_callers_in_a_chain_are_return_addresses() {
    let mut recording = with_chains();
    let names = ["kernel`exits", "kernel`next", "jit`throws", "jit`following"];
    let [_, next, _, following] = names.map(|name| recording.function(PID, name));
    recording.sample(Sample::in_stack(&[next, next, following, following]));
    assert_eq!(samples(&recording, "stack"), ["throws;following;exits;next"]);
    let scratch = saved(&recording);
    let like_perf = scratch.stdout(&format!("{INGEST} --json --like-perf perf.data"));
    assert_eq!(fields_of(&like_perf, "stack"), ["following;following;next;next"]);
    let text = scratch.stdout("perf-hists script --symfs=. --kallsyms=kallsyms");
    assert!(text.contains(&format!("{next:x} exits+0x40")), "{text}");
}

#[test]
fn an_interrupt_at_a_functions_start_is_charged_to_that_function() {
    let mut recording = with_chains();
    let names = ["exits", "next", "asm_sysvec_apic_timer_interrupt", "tick", "main"];
    let [_, next, entry, tick, main] =
        names.map(|it| recording.function(PID, &format!("kernel`{it}")));
    for inner in [tick, entry + 9, entry + 9, tick + 9] {
        recording.sample(Sample::in_stack(&[tick, inner + 1, next, main + 9]));
    }
    let (called, interrupted) =
        ("main;exits;tick;tick", "main;next;asm_sysvec_apic_timer_interrupt;tick");
    assert_eq!(samples(&recording, "stack"), [called, interrupted, interrupted, called]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn frames_beyond_a_function_that_overwrites_the_frame_pointer_are_dropped() {
    // The register points at what looks like a frame record, with a return address of an earlier call.
    let source = r#"
        void *volatile stale;
        FUNCTION(remember, stale = __builtin_return_address(0))
        FUNCTION(long_done, remember())
        __attribute__((optimize("no-omit-frame-pointer"))) FUNCTION(leaf, SAMPLE(); remember())
        FUNCTION(uses_register, void *data[2]; data[0] = 0; data[1] = stale;
            __asm__ volatile("mov %0, %%rbp" :: "r"(data) : "rbp", "memory"); leaf())
        int main(void) { long_done(); uses_register(); return 0; }"#;
    let sampled = Sampled::new(HOST, source, "-fomit-frame-pointer");
    let outcome = chains(&sampled, "--strict").exits(3);
    let outcome =
        outcome.says("100.0% of the stacks were cut at functions that keep no frame pointer");
    assert_eq!(
        stacks(&outcome.says("(in prog); record with --call-graph dwarf")),
        ["uses_register;leaf"]
    );
    assert_eq!(stacks(&chains(&sampled, "--like-perf")), ["long_done;uses_register;leaf"]);
}

#[test]
fn a_program_without_frame_pointers_is_not_to_be_trusted() {
    let source =
        "FUNCTION(leaf, SAMPLE()) FUNCTION(outer, leaf()) int main(void) { outer(); return 0; }";
    let sampled = Sampled::new(HOST, source, "-fomit-frame-pointer");
    chains(&sampled, "--strict").exits(3).says("100.0% of the stacks were cut");
}

/// That takes in prologues, epilogues, a leaf without a frame, a PLT stub and a system call's wrapper.
#[test]
#[cfg(target_arch = "x86_64")]
fn every_instruction_of_a_program_with_frame_pointers_keeps_its_chain() {
    let source = "
        FUNCTION(leaf, )
        FUNCTION(inner, volatile char room[sink + 9]; room[0] = getppid(); leaf())
        FUNCTION(outer, inner())
        int main(void) { SAMPLE_EACH_STEP(outer()); return 0; }";
    let sampled = Sampled::new(HOST, source, &format!("{FRAME_POINTERS} -Wl,-z,now"));
    let (own, perfs) = (chains(&sampled, "--strict").succeeds(), chains(&sampled, "--like-perf"));
    assert!(!own.stderr.contains("were cut"), "{}", own.stderr);
    let from_main = |outcome: &Outcome| {
        let inner = |stack: &String| stack.rsplit_once("main").map(|parts| parts.1.to_owned());
        Vec::from_iter(stacks(outcome).iter().map(inner))
    };
    assert_eq!(from_main(&own), from_main(&perfs));
    assert!(from_main(&own).contains(&Some(";outer;inner".into())));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn callers_that_the_kernel_skipped_are_reported_from_a_tenth_of_the_cost() {
    let source = r#"
        __attribute__((optimize("omit-frame-pointer"))) FUNCTION(frameless, SAMPLE())
        FUNCTION(skipped, frameless())
        FUNCTION(framed, SAMPLE(); getppid())
        int main(void) { skipped(); for (int i = 0; i < OTHERS; i++) framed(); return 0; }"#;
    let with_others =
        |count: u32| Sampled::new(HOST, source, &format!("{FRAME_POINTERS} -DOTHERS={count}"));
    let sampled = with_others(9);
    let outcome = chains(&sampled, "--strict").succeeds();
    assert!(stacks(&outcome)[0].ends_with("main;frameless"));
    assert!(outcome.stdout.contains(r#""kind":"skipped-caller""#));
    outcome.says("10.0% of the stacks lack a caller").says("--call-graph dwarf");
    for options in ["--like-perf", "--max-stack 0"] {
        assert_eq!(chains(&sampled, options).stderr, "", "{options}");
    }
    assert_eq!(
        sampled
            .0
            .run("perf-ingest --json chains.data --omit addresses,times")
            .stderr
            .lines()
            .count(),
        1
    );
    assert_eq!(sound_stacks(&with_others(10), ""), ["main;frameless", "main;framed"]);
}

#[test]
fn a_chain_that_reaches_the_c_library_is_whole_without_its_debug_package() {
    let source = "
        FUNCTION(leaf, SAMPLE(); getppid())
        void *worker(void *unused) { leaf(); sink++; return 0; }
        int main(void) { leaf(); run_in_thread(worker); return 0; }";
    let sampled = Sampled::new(HOST, source, FRAME_POINTERS);
    let copy = "awk '$6 ~ /^\\// { print $6 }' maps | sort -u | xargs cp --parents -t root";
    sampled.0.run(&format!("mkdir root; {copy}")).succeeds();
    for options in ["", "--symfs root"] {
        assert_eq!(sound_stacks(&sampled, options), ["main;leaf", "worker;leaf"]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_chain_that_reaches_a_librarys_thread_routine_is_whole() {
    let source = r#"
        #define LIBRARY __attribute__((noinline, optimize("omit-frame-pointer")))
        void (*volatile task)(void);
        LIBRARY static void *routine(void *unused) { task(); sink++; return 0; }
        FUNCTION(worker, SAMPLE(); getppid())
        int main(void) { task = worker; run_in_thread(routine); return 0; }"#;
    let sampled = Sampled::new(HOST, source, &format!("{FRAME_POINTERS} -fPIE -pie"));
    assert_eq!(sound_stacks(&sampled, ""), ["worker"]);
}

#[test]
fn a_raised_limit_is_told_from_the_longest_chains() {
    for (longest, said) in
        [(1024, "50.0% of the stacks were cut at the kernel's limit of 1024"), (1031, "")]
    {
        let mut recording = with_chains();
        for frames in [127, 256, longest, longest] {
            recording.named(&vec!["f"; frames].join(";"), |sample| sample);
        }
        let stderr = saved(&recording).run(&format!("{INGEST} perf.data")).succeeds().stderr;
        assert!(stderr.contains(said) && stderr.is_empty() == said.is_empty(), "{stderr}");
    }
}

#[test]
fn a_lowered_limit_is_told_from_the_unwind_tables() {
    let source = "
        volatile int left = 60;
        FUNCTION(deep, if (--left) deep(); else SAMPLE())
        int main(void) { deep(); return 0; }";
    // The copy of the stack ends early, and so does the chain that is made from it.
    let sampled = Sampled::new(HOST, source, &format!("{FRAME_POINTERS} -O0 -DCOPIED=512"));
    chains(&sampled, "--strict").exits(3).says("were cut at the kernel's limit of 33 frames");
}

fn deferring() -> Recording {
    let event = Event::new("cycles").with_call_chains();
    Recording::new([Event {
        flags: event.flags | flag::DEFER_CALLCHAIN | flag::DEFER_OUTPUT,
        ..event
    }])
}

#[test]
fn a_deferred_chain_that_fills_the_kernels_page_is_cut() {
    let mut recording = deferring();
    let function = recording.function(PID, "f");
    for (cookie, frames) in [(1, 510), (2, 127), (3, 126), (4, 509)] {
        recording.named("kernel`read", |sample| sample.deferred(cookie));
        recording.deferred(PID, PID, cookie, &vec![function; frames]);
    }
    let outcome = saved(&recording).run(&format!("{INGEST} --strict perf.data")).exits(3);
    let outcome = outcome.says("25.0% of the stacks were cut at the kernel's limit of 510 frames");
    assert_eq!(outcome.stderr.lines().count(), 2, "{}", outcome.stderr);
}

#[test]
fn a_deferred_chain_is_waited_for_however_late_it_comes() {
    let mut recording = deferring();
    let user = ["nap", "main"].map(|name| recording.function(PID, name));
    recording.named("kernel`schedule", |sample| sample.deferred(1));
    for number in 0..20_000 {
        recording.sample(Sample::in_stack(&user[1..]).thread(PID, PID + 1));
        if number % 100 == 0 {
            recording.round();
        }
    }
    recording.deferred(PID, PID, 1, &user);
    let scratch = saved(&recording);
    scratch.write("piped", recording.pipe());
    recording.compression = Some(Compression::Padded);
    scratch.write("compressed", recording.file());
    for input in ["- < <(cat piped)", "compressed"] {
        let json = scratch.stdout(&format!("{INGEST} --json --batch-bytes 10000 {input}"));
        let stacks = fields_of(&json, "stack");
        assert_eq!((&*stacks[0], stacks.len()), ("main;nap;schedule", 20_001), "{input}");
    }
}
