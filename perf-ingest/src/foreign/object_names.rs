//! What the name of an object tells, where another tool gives nothing more.

/// The starts of the names that are in brackets, but stand for a process's own memory.
const USER_REGIONS: [&str; 8] =
    ["[unknown]", "[vdso", "[vsyscall]", "[heap]", "[stack", "[anon", "[JIT]", "[uprobes]"];

/// Whether a name is that of the kernel or of a module, such as `[ext4]`.
pub fn is_of_kernel(name: &str) -> bool {
    name.starts_with('[') && !USER_REGIONS.iter().any(|region| name.starts_with(region))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_names_in_brackets_are_the_kernel_s() {
        assert!(["[kernel.kallsyms]", "[ext4]"].into_iter().all(is_of_kernel));
        assert!(!["[JIT]", "[vdso32]", "[anon:heap]", "libc.so.6"].into_iter().any(is_of_kernel));
    }
}
