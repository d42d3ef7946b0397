//! Programs that sample themselves with `sampler.h`, and the recordings that perf would make of them.

use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Outcome, Recording, Sample, Scratch};
use serde_json::Value;

/// The bit of aarch64's vector length among the user registers.
pub const VECTOR_LENGTH: u64 = 1 << 46;
/// That length in words, under [`EMULATED`].
const VECTOR_WORDS: u64 = 4;

/// How to build and run programs for an architecture, and which registers `sampler.h` saves.
#[derive(Clone, Copy)]
pub struct Target {
    pub arch: &'static str,
    pub compiler: &'static str,
    pub runner: &'static str,
    pub registers: u64,
}

pub const X86_64: Target =
    Target { arch: "x86_64", compiler: "cc", runner: "", registers: 0xff_01ff };
pub const AARCH64: Target = Target { arch: "aarch64", registers: (1 << 33) - 1, ..X86_64 };
pub const HOST: Target = if cfg!(target_arch = "x86_64") { X86_64 } else { AARCH64 };
pub const EMULATED: Target = Target {
    compiler: "aarch64-linux-gnu-gcc -static",
    runner: "qemu-aarch64 -cpu max,sve-default-vector-length=32",
    ..AARCH64
};

/// A program that has run, with its samples in `perf.data`. `chains.data` has the same samples as
/// `perf record -g` takes them.
pub struct Sampled(pub Scratch);

impl Sampled {
    pub fn new(target: Target, source: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("prog.c", [include_str!("sampler.h"), source].concat());
        let Target { compiler, runner, .. } = target;
        scratch
            .run(&format!("{compiler} -O2 -o prog prog.c {flags} && {runner} ./prog"))
            .succeeds();

        let event = Event::new("cpu-clock");
        let events = [event.clone().with_user_stacks(target.registers), event.with_call_chains()];
        let maps = String::from_utf8(scratch.read("maps")).unwrap();
        let [mut recording, mut chains] = events.map(|event| {
            let mut recording = Recording::new([event]);
            recording.arch(target.arch).comm(PID, PID, "prog");
            maps.lines().filter_map(mapping).for_each(|mapping| _ = recording.map(mapping));
            recording
        });
        let saved = scratch.read("samples");
        let mut words = saved.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).peekable();
        while words.peek().is_some() {
            let saved_registers = (target.registers & !VECTOR_LENGTH).count_ones() as usize;
            let mut registers = Vec::from_iter(words.by_ref().take(saved_registers));
            registers.extend((target.registers & VECTOR_LENGTH != 0).then_some(VECTOR_WORDS));
            let size = words.next().unwrap() as usize;
            let stack = Vec::from_iter(words.by_ref().take(size / 8));
            let positions = if target.arch == "x86_64" { [8, 7, 6] } else { [32, 31, 29] };
            let [ip, stack_pointer, frame_pointer] = positions.map(|position| registers[position]);
            chains.sample(Sample::in_stack(&chain(ip, frame_pointer, stack_pointer, &stack)));
            let stack = stack.into_iter().flat_map(u64::to_le_bytes).collect();
            recording.sample(Sample { registers, stack, ..Sample::at(ip) });
        }
        scratch.write("perf.data", recording.file()).write("chains.data", chains.file());
        Self(scratch)
    }

    pub fn ingest(&self, options: &str) -> Outcome {
        self.0.run(&format!("perf-ingest --json {options} perf.data")).succeeds()
    }

    /// Every sample's stack from `main` inwards. Each must be whole.
    #[track_caller]
    pub fn whole_stacks(&self, options: &str) -> Vec<String> {
        let outcome = self.ingest(options);
        assert!(!outcome.stderr.contains("stack"), "{}", outcome.stderr);
        let from_main = |stack: String| {
            assert!(stack.starts_with("_start;"), "{stack}");
            format!("main{}", stack.split_once(";main").unwrap_or_else(|| panic!("{stack}")).1)
        };
        stacks(&outcome).into_iter().map(from_main).collect()
    }
}

/// Follows the frame pointer as the kernel does, without asking whether it is one.
fn chain(ip: u64, mut frame_pointer: u64, stack_pointer: u64, stack: &[u64]) -> Vec<u64> {
    let mut chain = vec![ip];
    while let Some(above) = frame_pointer.checked_sub(stack_pointer)
        && let Some([outer, address, ..]) = stack.get(above as usize / 8..)
        && chain.len() < 127
    {
        chain.push(*address);
        frame_pointer = *outer;
    }
    chain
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
pub fn stacks(outcome: &Outcome) -> Vec<String> {
    let lines = outcome.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let stack = |row: Value| {
        let frames = row["stack"].as_array().unwrap().iter().rev();
        Vec::from_iter(frames.map(|frame| frame["symbol"].as_str().unwrap_or("?"))).join(";")
    };
    lines.filter(|line| line["type"] == "row").map(stack).collect()
}
