//! The kinds of the kernel's locks, from the field `flags` of `lock:contention_begin`.

const SPINS: u8 = 1 << 0;
const READS: u8 = 1 << 1;
const WRITES: u8 = 1 << 2;
const REAL_TIME: u8 = 1 << 3;
const PER_CPU: u8 = 1 << 4;
const MUTEX: u8 = 1 << 5;

/// Stands for the flags at the end of a wait, whose record has none.
pub const UNKNOWN_FLAGS: u8 = u8::MAX;

/// The name that `perf lock contention` has for a lock with these flags.
pub fn name(flags: u8) -> String {
    let has = |flag| flags & flag != 0;
    let access = match (has(READS), has(WRITES)) {
        _ if flags == UNKNOWN_FLAGS => return "lock".into(),
        (true, _) => ":R",
        (_, true) => ":W",
        _ => "",
    };
    let kind = match access.is_empty() {
        _ if has(MUTEX) => "mutex",
        _ if has(PER_CPU) => "pcpu-sem",
        true if has(REAL_TIME) => "rt-mutex",
        true if has(SPINS) => "spinlock",
        true => "semaphore",
        false if has(REAL_TIME) => "rwlock-rt",
        false if has(SPINS) => "rwlock",
        false => "rwsem",
    };
    format!("{kind}{access}")
}
