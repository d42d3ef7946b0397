//! The names of system calls, whose numbers differ between architectures.

/// Set in the numbers of x86's x32 programs, which are otherwise those of 64-bit programs.
const X32_BIT: i32 = 0x4000_0000;

/// `arch` is as `uname -m` spells it. A call that has no name is `syscall_` and its number.
pub fn name(arch: &str, number: i32) -> String {
    macro_rules! in_table {
        ($table:ident) => {
            usize::try_from(number).ok().and_then(syscalls::$table::Sysno::new).map(|it| it.name())
        };
    }
    let name = match arch {
        "x86_64" => in_table!(x86_64),
        "x86" | "i386" | "i486" | "i586" | "i686" => in_table!(x86),
        "aarch64" | "arm64" => in_table!(aarch64),
        "riscv64" => in_table!(riscv64),
        "s390x" => in_table!(s390x),
        "loongarch64" => in_table!(loongarch64),
        "ppc64" | "ppc64le" | "powerpc64" => in_table!(powerpc64),
        _ if arch.starts_with("arm") => in_table!(arm),
        _ => None,
    };
    name.map_or_else(|| format!("syscall_{number}"), |name| name.trim_start_matches("r#").into())
}

/// The name of a 32-bit process's system call. On a 64-bit kernel, such a process uses the numbers
/// of the matching 32-bit architecture.
pub fn name_in_32_bit_process(arch: &str, number: i32) -> String {
    match arch {
        "x86_64" if number >= X32_BIT => name(arch, number - X32_BIT),
        "x86_64" => name("x86", number),
        "aarch64" | "arm64" => name("arm", number),
        _ if arch.contains("64") || arch == "s390x" => format!("syscall_{number}"),
        _ => name(arch, number),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_for_its_architecture() {
        let names = ["x86_64", "aarch64", "i686", "vax"].map(|arch| name(arch, 63));
        assert_eq!(names, ["uname", "read", "dup2", "syscall_63"]);
        assert_eq!(name("x86_64", -1), "syscall_-1");
        let names =
            ["x86_64", "aarch64", "armv7l", "riscv64"].map(|it| name_in_32_bit_process(it, 3));
        assert_eq!(names, ["read", "read", "read", "syscall_3"]);
        assert_eq!(name_in_32_bit_process("x86_64", X32_BIT), "read");
    }
}
