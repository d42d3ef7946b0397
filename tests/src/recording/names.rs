//! Samples in functions that a test simply names, and the files that lend those names.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{ByteOrder, Fields, Mapping, Recording, Sample};

const KERNEL: &str = "kernel";
const JIT: &str = "jit";
const KERNEL_START: u64 = 0xffff_ffff_8100_0000;
const OBJECT_SIZE: u64 = 0x100_0000;
const FIRST_FUNCTION: u64 = 0x1000;
const FUNCTION_SIZE: u64 = 0x40;
const CALL_SIZE: u64 = 5;

/// The objects and functions that were named so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    objects: Vec<Object>,
}

#[derive(Clone, Debug)]
struct Object {
    name: String,
    start: u64,
    functions: Vec<String>,
    mapped_in: BTreeSet<i32>,
}

impl Names {
    /// The object of a frame such as ``libc.so`memcpy``, and the function's first address.
    fn place(&mut self, frame: &str) -> (&mut Object, u64) {
        let (name, function) = frame.split_once('`').unwrap_or(("app", frame));
        let index = self.objects.iter().position(|object| object.name == name);
        let index = index.unwrap_or_else(|| {
            let free = OBJECT_SIZE * (self.objects.len() as u64 + 1);
            self.objects.push(Object {
                name: name.to_owned(),
                start: if name == KERNEL { KERNEL_START } else { free },
                functions: Vec::new(),
                mapped_in: BTreeSet::new(),
            });
            self.objects.len() - 1
        });
        let object = &mut self.objects[index];
        let known = object.functions.iter().position(|known| known == function);
        let slot = known.unwrap_or_else(|| {
            object.functions.push(function.to_owned());
            object.functions.len() - 1
        });
        let address = object.start + FIRST_FUNCTION + FUNCTION_SIZE * slot as u64;
        (object, address)
    }
}

impl Recording {
    /// Adds a sample in a stack of named functions, after `finish` has set its other values.
    ///
    /// Frames are outermost first, with `;` between them. `main` is a function of `/bin/app`,
    /// ``libc.so`memcpy`` one of `/bin/libc.so`, ``kernel`schedule`` one of the kernel, and
    /// ``jit`run`` one in a perf map. Objects are mapped when a process first needs them.
    pub fn named(&mut self, stack: &str, finish: impl FnOnce(Sample) -> Sample) -> &mut Self {
        let address = |(depth, frame)| {
            let (object, start) = self.names.place(frame);
            // Only a file's code can show that a function's first address is no return address.
            let has_no_code = [KERNEL, JIT].contains(&object.name.as_str());
            if depth > 0 && has_no_code { start + CALL_SIZE } else { start }
        };
        let addresses: Vec<_> = stack.rsplit(';').enumerate().map(address).collect();
        let sample = finish(Sample::in_stack(&addresses));
        for frame in stack.split(';') {
            self.function(sample.pid, frame);
        }
        self.sample(sample)
    }

    /// The address of a named function, which is 64 bytes long, after mapping it in a process.
    pub fn function(&mut self, pid: i32, frame: &str) -> u64 {
        let (object, address) = self.names.place(frame);
        let mapping = match object.name.as_str() {
            KERNEL => Mapping::kernel(object.start, OBJECT_SIZE),
            JIT => Mapping::new(pid, object.start, OBJECT_SIZE, "//anon"),
            name => Mapping::new(pid, object.start, OBJECT_SIZE, &format!("/bin/{name}")),
        };
        if object.mapped_in.insert(mapping.pid) {
            // The clock stands still, so that a time set by `at` goes to the sample too.
            let now = self.clock;
            self.map(mapping).at(now);
        }
        address
    }

    /// The paths and contents of the files that hold the names: `bin/*` and `tmp/perf-PID.map`
    /// for `--symfs`, and `kallsyms`.
    pub fn symbol_files(&self) -> Vec<(String, Vec<u8>)> {
        let mut files = Vec::new();
        for object in &self.names.objects {
            match object.name.as_str() {
                KERNEL => files.push(("kallsyms".to_owned(), object.kallsyms())),
                JIT => {
                    let map = |pid| (format!("tmp/perf-{pid}.map"), object.perf_map());
                    files.extend(object.mapped_in.iter().map(map));
                }
                name => files.push((format!("bin/{name}"), object.elf())),
            }
        }
        files
    }
}

impl Object {
    fn offsets(&self) -> impl Iterator<Item = (u64, &String)> {
        (FIRST_FUNCTION..).step_by(FUNCTION_SIZE as usize).zip(&self.functions)
    }

    fn kallsyms(&self) -> Vec<u8> {
        let mut text = format!("{:x} T _text\n", self.start);
        for (offset, name) in self.offsets() {
            writeln!(text, "{:x} T {name}", self.start + offset).unwrap();
        }
        text.into_bytes()
    }

    fn perf_map(&self) -> Vec<u8> {
        let mut text = String::new();
        for (offset, name) in self.offsets() {
            writeln!(text, "{:x} {FUNCTION_SIZE:x} {name}", self.start + offset).unwrap();
        }
        text.into_bytes()
    }

    /// The least of an x86-64 shared object: one segment, functions of `nop`s, and their symbols.
    fn elf(&self) -> Vec<u8> {
        const GLOBAL_FUNCTION: u8 = 0x12;
        let mut strings = b"\0.text\0.symtab\0.strtab\0".to_vec();
        let mut symbols = Fields::new().padded(&[], 24);
        for (offset, name) in self.offsets() {
            symbols = symbols.u32(strings.len() as u32).bytes(&[GLOBAL_FUNCTION, 0]).u16(1);
            symbols = symbols.u64(offset).u64(FUNCTION_SIZE);
            strings.extend(name.bytes().chain([0]));
        }
        let code = vec![0x90; self.functions.len() * FUNCTION_SIZE as usize];
        let [code_size, symbols_size, strings_size] =
            [code.len(), symbols.size(), strings.len()].map(|size| size as u64);
        let code_end = FIRST_FUNCTION + code_size;
        let headers = Fields::new()
            .padded(b"\x7fELF\x02\x01\x01", 16)
            .u16(3) // a shared object
            .u16(62) // for x86-64
            .u32(1)
            .u64s(&[0, 64, 120]) // the entry point, and the offsets of both header tables
            .u32(0)
            .and([64, 56, 1, 64, 4, 3].into_iter().fold(Fields::new(), Fields::u16))
            .and(Fields::new().u32(1).u32(5).u64s(&[0, 0, 0, code_end, code_end, 0x1000]))
            .padded(&[], 64)
            .and(section(1, 1, [6, FIRST_FUNCTION, FIRST_FUNCTION, code_size], [0, 0], 0))
            .and(section(7, 2, [0, 0, code_end, symbols_size], [3, 1], 24))
            .and(section(15, 3, [0, 0, code_end + symbols_size, strings_size], [0, 0], 0));
        let mut file = headers.encode(ByteOrder::Little);
        file.resize(FIRST_FUNCTION as usize, 0);
        [file, code, symbols.encode(ByteOrder::Little), strings].concat()
    }
}

/// A section header. `place` is its flags, address, offset and size.
fn section(name: u32, kind: u32, place: [u64; 4], [link, info]: [u32; 2], item: u64) -> Fields {
    Fields::new().u32(name).u32(kind).u64s(&place).u32(link).u32(info).u64(1).u64(item)
}
