//! The built-in keys. An abbreviation means the first key that it fits, so the order follows
//! perf's, and a new key goes after the existing ones that start like it.

use super::definition::Need::*;
use super::definition::ValueSource::*;
use super::definition::{KeyDefinition, ValueSource};
use crate::model::report::Key;
use crate::model::{Merge, Scope, ValueType};

/// Defines a constant for each key, and lists them all in `ALL`.
macro_rules! table {
    ($($(#[$documentation:meta])* $name:ident = $definition:expr;)*) => {
        $($(#[$documentation])* pub const $name: &KeyDefinition = &$definition;)*

        /// Every built-in key.
        pub static ALL: &[&KeyDefinition] = &[$($name),*];
    };
}

const fn key(name: &'static str, title: &'static str, source: ValueSource) -> KeyDefinition {
    KeyDefinition::new(name, title, source)
}

const fn latency(name: &'static str, title: &'static str) -> KeyDefinition {
    key(name, title, Recording).unprefixed().holds(ValueType::QuotedNumber).remedy(RECORD_WEIGHTS)
}

/// A total is headed by its column's title without the word "Local".
const fn total(name: &'static str, of: &'static KeyDefinition) -> KeyDefinition {
    key(name, "", TotalOf(of)).unprefixed().remedy(RECORD_WEIGHTS)
}

const fn weight(name: &'static str, title: &'static str) -> KeyDefinition {
    key(name, title, Recording)
        .unprefixed()
        .scope(Scope::Measure(Merge::Sum))
        .holds(ValueType::Number)
}

const fn of_access(name: &'static str, title: &'static str) -> KeyDefinition {
    key(name, title, Recording)
        .unprefixed()
        .remedy("record with `perf record -d` or `perf mem record`")
}

const fn of_debug_info(name: &'static str, title: &'static str) -> KeyDefinition {
    key(name, title, DebugInfo).unprefixed().scope(Scope::Location)
}

const fn of_data_type(name: &'static str, title: &'static str) -> KeyDefinition {
    key(name, title, DebugInfo)
        .needs(&[Functions, Addresses, DataTypes])
        .remedy("add --types (in a pipeline, to perf-ingest); tracepoints have no data types")
}

const fn unsupported(name: &'static str, nearest: &'static str) -> KeyDefinition {
    key(name, "", Unsupported).remedy(nearest)
}

const RECORD_WEIGHTS: &str = "record with `perf record -W` or `perf mem record`";
const NAME_MEMORY_COLUMN: &str =
    "record with `perf mem record`; in a pipeline, also name it in perf-ingest --columns";
const ADD_SRCLINE: &str = "add --srcline to perf-ingest";
const ADD_WALL: &str = "add --wall (in a pipeline, to perf-ingest)";

table! {
    /// [`Key::Pid`].
    PID = key("pid", "    Pid:Command", Engine(Key::Pid)).needs(&[ThreadIds]);
    /// [`Key::Comm`].
    COMM = key("comm", "Command", Engine(Key::Comm));
    /// [`Key::Dso`].
    DSO = key("dso", "Shared Object", Engine(Key::Dso)).needs(&[Functions]);
    /// [`Key::Symbol`].
    SYMBOL = key("symbol", "Symbol", Engine(Key::Symbol)).needs(&[Functions]);
    /// [`Key::Parent`].
    PARENT = key("parent", "Parent symbol", Engine(Key::Parent)).needs(&[Stacks, Functions]);
    /// [`Key::Cpu`].
    CPU = key("cpu", "CPU", Engine(Key::Cpu)).needs(&[Times]);
    /// [`Key::Time`].
    TIME = key("time", "Time", Engine(Key::Time)).needs(&[Times]);
    /// [`Key::SymbolOffset`].
    SYMOFF = key("symoff", "Symbol Offset", Engine(Key::SymbolOffset))
        .aliases(&["symbol_iaddr"])
        .needs(&[Functions, Addresses]);
    /// [`Key::Tid`].
    TID = key("tid", "    Tid:Command", Engine(Key::Tid)).needs(&[ThreadIds]);
    /// [`Key::Tgid`].
    TGID = key("tgid", "   Tgid:Command", Engine(Key::Tgid)).needs(&[ThreadIds]);
    /// [`Key::Run`].
    RUN = key("run", "Run", Engine(Key::Run)).aliases(&["host"]);
    /// [`Key::DsoFrom`].
    DSO_FROM = key("dso_from", "Source Shared Object", Engine(Key::DsoFrom));
    /// [`Key::DsoTo`].
    DSO_TO = key("dso_to", "Target Shared Object", Engine(Key::DsoTo));
    /// [`Key::SymbolFrom`].
    SYMBOL_FROM = key("symbol_from", "Source Symbol", Engine(Key::SymbolFrom));
    /// [`Key::SymbolTo`].
    SYMBOL_TO = key("symbol_to", "Target Symbol", Engine(Key::SymbolTo));
    /// [`Key::Mispredict`].
    MISPREDICT = key("mispredict", "Branch Mispredicted", Engine(Key::Mispredict));
    /// [`Key::Cycles`].
    CYCLES = key("cycles", "Basic Block Cycles", Engine(Key::Cycles));
    /// [`Key::Abort`].
    ABORT = key("abort", "Transaction abort", Engine(Key::Abort));
    /// [`Key::InTx`].
    IN_TX = key("in_tx", "Branch in transaction", Engine(Key::InTx));

    /// The source file and line, as `main.c:12`.
    SRCLINE = of_debug_info("srcline", "Source:Line").needs(&[SourceLines]).remedy(ADD_SRCLINE);
    /// The source file.
    SRCFILE = of_debug_info("srcfile", "Source File").needs(&[SourceLines]).remedy(ADD_SRCLINE);
    /// The innermost function, where code is inlined.
    FUNC = of_debug_info("func", "Function")
        .needs(&[InnermostFunctions])
        .remedy("add --inline to perf-ingest");

    /// How far a runtime had optimised the generated code.
    TIER = key("tier", "Tier", Recording)
        .scope(Scope::Location)
        .needs(&[Functions])
        .remedy("only the code that Node.js and .NET generate has tiers");

    /// The function that called the sampled one.
    CALLER = key("caller", "Caller", Derived).needs(&[Stacks, Functions]).of_self();
    /// The event, which puts all events into one table.
    EVENT = key("event", "Event", Derived);
    /// The length of the function in bytes.
    SYMBOL_SIZE = key("symbol_size", "Symbol size", Derived)
        .scope(Scope::Location)
        .holds(ValueType::Number)
        .needs(&[Functions]);
    /// How many bytes of the object were mapped as code.
    DSO_SIZE = key("dso_size", "DSO size", Derived)
        .scope(Scope::Location)
        .holds(ValueType::Number)
        .needs(&[Functions]);

    /// The command, with `<N>` for each number in it.
    COMM_NODIGIT = key("comm_nodigit", "CommandNoDigit", Derived);
    /// How many of the recorded threads were on a processor.
    PARALLELISM = key("parallelism", "Parallelism", Recording)
        .holds(ValueType::Unsigned)
        .needs(&[ThreadIds, Times])
        .remedy("record with --latency, and report without --wall and --spans; in a pipeline, \
                 also name it in perf-ingest --columns");

    /// The latency of a memory access.
    LOCAL_WEIGHT = latency("local_weight", "Local Weight");
    /// [`LOCAL_WEIGHT`] times the samples.
    WEIGHT = total("weight", LOCAL_WEIGHT);
    /// The latency of an instruction.
    LOCAL_INS_LAT = latency("local_ins_lat", "Local INSTR Latency");
    /// [`LOCAL_INS_LAT`] times the samples.
    INS_LAT = total("ins_lat", LOCAL_INS_LAT);
    /// A third latency, whose meaning depends on the processor.
    LOCAL_P_STAGE_CYC = latency("local_p_stage_cyc", "Local Pipeline Stage Cycle")
        .aliases(&["local_retire_lat"]);
    /// [`LOCAL_P_STAGE_CYC`] times the samples.
    P_STAGE_CYC = total("p_stage_cyc", LOCAL_P_STAGE_CYC).aliases(&["retire_lat"]);
    /// [`LOCAL_WEIGHT`] as a measure.
    WEIGHT1 = weight("weight1", "Weight1");
    /// [`LOCAL_INS_LAT`] as a measure.
    WEIGHT2 = weight("weight2", "Weight2");
    /// [`LOCAL_P_STAGE_CYC`] as a measure.
    WEIGHT3 = weight("weight3", "Weight3");

    /// The level of memory that served an access.
    MEM = of_access("mem", "Memory access");
    /// How an access fared in the TLB.
    TLB = of_access("tlb", "TLB access");
    /// How an access fared in other cores' caches.
    SNOOP = of_access("snoop", "Snoop");
    /// Whether an access was locked.
    LOCKED = of_access("locked", "Locked");
    /// Why an access was blocked.
    BLOCKED = of_access("blocked", "Blocked");
    /// The variable that was accessed.
    SYMBOL_DADDR = of_access("symbol_daddr", "Data Symbol").holds(ValueType::Address);
    /// The object that was accessed.
    DSO_DADDR = of_access("dso_daddr", "Data Object");
    /// The cache line that was accessed.
    DCACHELINE = of_access("dcacheline", "Data Cacheline").holds(ValueType::Address);
    /// The flags of a hardware transaction.
    TRANSACTION = key("transaction", "Transaction", Recording)
        .unprefixed()
        .remedy("record with `perf record --transaction`");
    /// The control group.
    CGROUP = key("cgroup", "Cgroup", Recording)
        .unprefixed()
        .remedy("record with `perf record --all-cgroups`");

    /// The processor's socket.
    SOCKET = key("socket", "Socket", RecordingIfNamed)
        .holds(ValueType::Unsigned)
        .remedy("record with --sample-cpu; in a pipeline, also name it in perf-ingest --columns");
    /// The command line of the process. Arguments may hold passwords, so it must be asked for.
    CMDLINE = key("cmdline", "Command Line", RecordingIfNamed)
        .needs(&[ThreadIds, Times])
        .remedy("name it in perf-ingest --columns");
    /// The id of the process that started this one.
    PPID = key("ppid", "Parent Pid", RecordingIfNamed)
        .holds(ValueType::Unsigned)
        .needs(&[ThreadIds, Times])
        .remedy("name it in perf-ingest --columns");
    /// The sampled address in its process.
    ADDR = key("addr", "Address", RecordingIfNamed)
        .holds(ValueType::Hex)
        .of_self()
        .remedy("name it in perf-ingest --columns");
    /// The address that was accessed.
    DADDR = key("daddr", "Data Address", RecordingIfNamed)
        .holds(ValueType::Hex)
        .remedy(NAME_MEMORY_COLUMN);
    /// The kind of an access, such as `load` or `hitm`.
    ACCESS = key("access", "Access", RecordingIfNamed).remedy(NAME_MEMORY_COLUMN);
    /// Whether an access was a load, a store, a prefetch or the fetch of an instruction.
    OP = key("op", "Mem Op", RecordingIfNamed).remedy(NAME_MEMORY_COLUMN);
    /// The cache that an access reached, such as `L2`.
    CACHE = key("cache", "Cache", RecordingIfNamed).remedy(NAME_MEMORY_COLUMN);
    /// The kind of memory that an access reached, such as `RAM`.
    MEMORY = key("memory", "Memory", RecordingIfNamed).remedy(NAME_MEMORY_COLUMN);
    /// The level of the data TLB that an access hit, or `Miss`.
    DTLB = key("dtlb", "D-TLB", RecordingIfNamed).remedy(NAME_MEMORY_COLUMN);
    /// The extension and the predicate of one of Arm's vector operations.
    SIMD = key("simd", "Simd", RecordingIfNamed)
        .remedy("record with `perf record -e arm_spe//`; in a pipeline, also name it in \
                 perf-ingest --columns");
    /// The physical address that was accessed.
    PHYS_DADDR = key("phys_daddr", "Data Physical Address", Recording)
        .holds(ValueType::Address)
        .remedy("record with `perf record -d --phys-data`");
    /// The size of the page that was accessed.
    DATA_PAGE_SIZE = key("data_page_size", "Data Page Size", Recording)
        .holds(ValueType::Unsigned)
        .unit("bytes")
        .remedy("record with `perf record -d --data-page-size`");
    /// The size of the page that held the sampled instruction.
    CODE_PAGE_SIZE = key("code_page_size", "Code Page Size", Recording)
        .holds(ValueType::Unsigned)
        .unit("bytes")
        .remedy("record with `perf record --code-page-size`");

    /// The source line of a branch's source.
    SRCLINE_FROM = key("srcline_from", "From Source:Line", Derived).needs(&[Functions, SourceLines]);
    /// The source line of a branch's target.
    SRCLINE_TO = key("srcline_to", "To Source:Line", Derived).needs(&[Functions, SourceLines]);
    /// The address of a branch's source.
    ADDR_FROM = key("addr_from", "Source Address", Derived).needs(&[Functions, Addresses]);
    /// The address of a branch's target.
    ADDR_TO = key("addr_to", "Target Address", Derived).needs(&[Functions, Addresses]);

    /// The line of text that the kernel would print for a tracepoint.
    TRACE = key("trace", "Trace output", Recording);
    /// Stands for each field of each tracepoint. It has no column of its own.
    TRACE_FIELDS = key("trace_fields", "", Recording);

    /// The text of a record other than a sample, as `perf script` prints it.
    RECORD = key("record", "Record", Recording)
        .remedy("add --records (in a pipeline, to perf-ingest)");

    /// Whether a thread ran, or how it waited.
    STATE = key("state", "State", Recording).unprefixed().remedy(ADD_WALL);
    /// The name of the thread that ended a wait.
    WAKER = key("waker", "Waker", Recording).unprefixed().remedy(ADD_WALL);
    /// The id of that thread.
    WAKER_TID = key("waker_tid", "Waker Tid", Recording)
        .unprefixed()
        .holds(ValueType::Signed)
        .remedy(ADD_WALL);
    /// The system call or function that was timed.
    SPAN = key("span", "Span", Recording)
        .unprefixed()
        .remedy("add --spans (in a pipeline, to perf-ingest)");
    /// The start of the [bucket](crate::durations::bucket) that holds a wait's or a call's length.
    DURATION = key("duration", "Duration", Recording)
        .holds(ValueType::Number)
        .unit("nanoseconds")
        .remedy("add --spans, or --wall --durations (in a pipeline, to perf-ingest)");
    /// How long after the critical path's beginning a step of that path began.
    START = key("start", "Start", Recording)
        .unprefixed()
        .holds(ValueType::Number)
        .unit("nanoseconds")
        .remedy("add --critical-path (in a pipeline, to perf-ingest)");

    /// The type of the data that was accessed, as `struct order`.
    TYPE = of_data_type("type", "Data Type");
    /// That type with the offset and the field, as `struct order +0x48 (quantity)`.
    TYPEOFF = of_data_type("typeoff", "Data Type Offset");
    /// That type with the cache line within it, as `struct order: cache-line 1`.
    TYPECLN = of_data_type("typecln", "Data Type Cacheline");
    /// The field without its offset, as `order.quantity`. It stays the same when fields move.
    TYPEFIELD = of_data_type("typefield", "Data Field");
    /// Whether the instruction is a `load`, a `store` or an `update`.
    TYPEOP = of_data_type("typeop", "Data Operation");
    /// Whether the type is known, or else why not.
    TYPECAUSE = of_data_type("typecause", "Data Type Cause");

    /// perf's key for a control group's device and inode.
    CGROUP_ID =
        unsupported("cgroup_id", "record with `perf record --all-cgroups`, and use `cgroup`");
    /// perf's shares of a guest.
    OVERHEAD_GUEST_SYS =
        unsupported("overhead_guest_sys", "the key `symbol` marks a guest's samples with [g]")
            .aliases(&["overhead_guest_us"]);
    /// perf's keys for the branches within call graphs.
    CALLCHAIN_BRANCH_PREDICTED = unsupported(
        "callchain_branch_predicted",
        "--branch-stack has the keys `mispredict`, `abort` and `cycles`",
    )
    .aliases(&["callchain_branch_abort", "callchain_branch_cycles"]);
    /// perf's keys for instructions per cycle.
    IPC_LBR = unsupported("ipc_lbr", "perf-render -F +ipc shows IPC").aliases(&["ipc_null"]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_keys_share_a_name() {
        let mut names = std::collections::BTreeSet::new();
        for name in ALL.iter().flat_map(|key| key.aliases.iter().chain([&key.name])) {
            assert!(names.insert(name), "{name}");
        }
    }
}
