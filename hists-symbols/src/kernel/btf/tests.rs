use super::*;

/// Writes BTF, as a kernel's build does.
#[derive(Default)]
struct Writer {
    words: Vec<u32>,
    strings: Vec<u8>,
    /// The size of the base's strings.
    first_string: u32,
    last_number: u32,
}

impl Writer {
    fn text(&mut self, text: &str) -> u32 {
        let offset = self.first_string + self.strings.len() as u32;
        self.strings.extend(text.bytes().chain([0]));
        offset
    }

    fn add(&mut self, name: &str, info: u32, size_or_type: u32, tail: &[u32]) -> u32 {
        let name = self.text(name);
        self.words.extend([name, info, size_or_type].iter().chain(tail));
        self.last_number += 1;
        self.last_number
    }

    fn structure(&mut self, name: &str, size: u32, members: &[(&str, u32, u32)]) -> u32 {
        let words = members.iter().flat_map(|&(name, ty, place)| [self.text(name), ty, place]);
        let words = Vec::from_iter(words);
        self.add(name, 1 << 31 | kind::STRUCT << 24 | members.len() as u32, size, &words)
    }

    fn function(&mut self, name: &str, result: u32, parameters: &[u32]) {
        let words = Vec::from_iter(parameters.iter().flat_map(|&ty| [0, ty]));
        let prototype =
            self.add("", kind::PROTOTYPE << 24 | parameters.len() as u32, result, &words);
        self.add(name, kind::FUNCTION << 24, prototype, &[]);
    }

    fn bytes(&self) -> Vec<u8> {
        let size = 4 * self.words.len() as u32;
        let header = [0x1_eb9f, 24, 0, size, size, self.strings.len() as u32];
        let words = header.iter().chain(&self.words).flat_map(|word| word.to_le_bytes());
        words.chain(self.strings.iter().copied()).collect()
    }
}

const INT: u32 = 1;
const TASK_POINTER: u32 = 2;

fn kernel() -> Writer {
    let mut btf = Writer::default();
    btf.add("int", kind::INTEGER << 24, 4, &[32]);
    btf.add("", kind::POINTER << 24, 7, &[]);
    let pid = btf.add("pid_t", kind::TYPEDEF << 24, INT, &[]);
    let pair = btf.add("", kind::ARRAY << 24, 0, &[INT, INT, 2]);
    let grid = btf.add("", kind::ARRAY << 24, 0, &[pair, INT, 3]);
    let members = [("next", TASK_POINTER, 0), ("pid", pid, 64), ("on_cpu", INT, 2 << 24 | 107)];
    let task = btf.structure("task", 40, &[&members[..], &[("grid", grid, 128)]].concat());
    btf.add("", kind::CONST << 24, task, &[]);
    btf.function("wake", 0, &[TASK_POINTER, 0]);
    btf.function("init", INT, &[]);
    btf.function("init", INT, &[INT]);
    let current = btf.add("current", kind::VARIABLE << 24, TASK_POINTER, &[1]);
    btf.add(PER_CPU_SECTION, kind::SECTION << 24 | 1, 0x100, &[current, 0x40, 8]);
    btf
}

fn parse(bytes: Vec<u8>, base: Option<Arc<Btf>>) -> Option<Btf> {
    Btf::parse(&bytes.into(), base)
}

fn target(btf: &Btf, pointer: TypeId) -> Option<Arc<Type>> {
    let Kind::Pointer(target) = btf.type_of(pointer)?.kind else { return None };
    btf.type_of(target?)
}

#[test]
fn types_prototypes_and_per_cpu_variables_are_read() {
    let btf = parse(kernel().bytes(), None).unwrap();
    let wake = btf.prototype("wake").unwrap();
    assert_eq!((wake.parameters.len(), wake.result), (1, None));
    let task = target(&btf, wake.parameters[0]).unwrap();
    let describe =
        |it: &Member| format!("{} {} {:?} {:?}", it.ty.name, it.name, it.bytes(), it.bits);
    assert_eq!((task.name.as_str(), task.size), ("struct task", 40));
    assert_eq!(
        Vec::from_iter(task.members().iter().map(describe)),
        [
            "struct task* next 0..8 None",
            "pid_t pid 8..12 None",
            "int on_cpu 13..14 Some(3..5)",
            "int[3][2] grid 16..40 None",
        ]
    );
    assert!(btf.prototype("init").is_none(), "two functions of one name differ");
    assert_eq!(btf.variable("current"), Some(wake.parameters[0]));
    let found = [0x3f, 0x47, 0x48].map(|offset| btf.per_cpu_variable(offset));
    assert_eq!(found, [None, Some((0x40, wake.parameters[0])), None]);
}

#[test]
fn a_module_builds_on_its_kernel() {
    let base = kernel();
    let (first_string, last_number) = (base.strings.len() as u32, base.last_number);
    let mut module = Writer { first_string, last_number, ..Writer::default() };
    let device = module.structure("device", 8, &[("owner", TASK_POINTER, 0)]);
    let pointer = module.add("", kind::POINTER << 24, device, &[]);
    module.function("init", pointer, &[]);
    let btf = parse(module.bytes(), parse(base.bytes(), None).map(Arc::new)).unwrap();
    let device = target(&btf, btf.prototype("init").unwrap().result.unwrap()).unwrap();
    assert_eq!(device.name, "struct device");
    assert_eq!(device.members()[0].ty.name, "struct task*");
    assert!(btf.prototype("wake").is_some());
}

#[test]
fn damage_gives_no_type_and_no_panic() {
    let mut circle = Writer::default();
    circle.structure("loop", 8, &[("a", 1, 0), ("b", 1, 32)]);
    assert!(parse(circle.bytes(), None).unwrap().type_of(TypeId(1)).is_none());
    let whole = kernel().bytes();
    assert!((0..whole.len()).all(|length| parse(whole[..length].to_vec(), None).is_none()));
    for (position, byte) in (0..whole.len()).flat_map(|at| [(at, 2), (at, 0xff)]) {
        let mut bytes = whole.clone();
        bytes[position] = byte;
        let Some(btf) = parse(bytes, None) else { continue };
        assert!(btf.type_of(TypeId(0)).is_none());
        (1..20).for_each(|number| _ = btf.type_of(TypeId(number)));
        _ = (btf.prototype("wake"), btf.per_cpu_variable(0x40));
    }
}
