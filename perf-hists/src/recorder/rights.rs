//! What the kernel lets this user record.
//!
//! Rights depend on the kernel, its settings, capabilities, mounts, and on capabilities of perf's
//! own file. So perf is simply asked, with a program that does nothing.

use std::ffi::OsString;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use hists_core::Error;

use super::words::has_flag;

const PARANOID: &str = "/proc/sys/kernel/perf_event_paranoid";

/// What perf says on standard error, if it fails with these arguments.
fn complaint(arguments: &[&str]) -> Option<String> {
    let mut probe = Command::new("perf");
    probe.args(arguments).arg("true").stdin(Stdio::null()).stdout(Stdio::null());
    let output = probe.output().ok().filter(|output| !output.status.success())?;
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The long options of the installed `perf record`, with spaces between them. Empty without perf.
pub fn perfs_option_names() -> String {
    let output = Command::new("perf").args(["record", "--list-opts"]).stdin(Stdio::null()).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// Whether samples may be taken in the kernel, and call chains may have its frames.
pub fn may_sample_kernel() -> bool {
    // perf would quietly fall back on user space, but not for an event that is marked `k`.
    // `perf stat` needs the same right as `perf record`, and starts much faster.
    static MAY: LazyLock<bool> =
        LazyLock::new(|| complaint(&["stat", "--event=cpu-clock:k"]).is_none());
    *MAY
}

/// Whether perf records with this option, such as `--event=sched:sched_switch`.
pub fn may_record(option: &str) -> bool {
    complaint(&["record", "--output=-", "--no-bpf-event", option]).is_none()
}

/// The explanation, if the kernel refuses to record the target of these options at all. perf shares
/// its standard error and its exit status with the user's program, so a refusal cannot be read from
/// either, and perf is run once more to find out.
pub fn refusal(options: &[OsString]) -> Option<Error> {
    let is_system_wide = has_flag(options, 'a', "all-cpus");
    let mut arguments = vec!["record", "--output=-", "--no-bpf-event"];
    arguments.extend(is_system_wide.then_some("--all-cpus"));
    complaint(&arguments).filter(|said| said.contains("perf_event_paranoid"))?;
    let level = fs::read_to_string(PARANOID).unwrap_or_else(|_| "unknown".into());
    let (what, needed) = if is_system_wide { ("all processes", 0) } else { ("your processes", 1) };
    Some(Error::failed(format!(
        "the kernel does not let you record {what} (perf_event_paranoid is {}); run as root, or \
         `sudo sysctl kernel.perf_event_paranoid={needed}`; a container also needs CAP_PERFMON",
        level.trim()
    )))
}
