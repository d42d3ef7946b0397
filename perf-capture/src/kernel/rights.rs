//! What the kernel lets this user record, and why it refuses.
//!
//! Rights depend on the kernel's version and settings, on capabilities and on security policies. So
//! the kernel is simply asked, by opening an event on the calling thread.

use std::{fs, io};

use hists_core::{Error, Result};

use super::attribute::Attribute;
use super::calls::{CALLING_THREAD, OpenEvent};
use crate::events::Counter;

/// The processor number with which an event follows its thread to every processor.
pub const ANY_CPU: i32 = -1;

fn setting(name: &str) -> Option<i64> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

/// The most samples that the kernel takes of one event in a second.
pub fn highest_rate() -> u32 {
    setting("perf_event_max_sample_rate").and_then(|it| it.try_into().ok()).unwrap_or(u32::MAX)
}

pub fn try_to_open(attribute: Attribute, cpu: i32) -> io::Result<()> {
    OpenEvent::open(attribute, CALLING_THREAD, cpu).map(drop)
}

/// Whether samples may be taken in the kernel, and call chains may have its frames.
pub fn may_sample_kernel() -> bool {
    try_to_open(Attribute::new(Counter::CPU_CLOCK), ANY_CPU).is_ok()
}

/// Whether the kernel is new enough for what `change` asks of an event.
pub fn supports(change: impl FnOnce(&mut Attribute)) -> bool {
    let mut attribute = Attribute::new(Counter::DUMMY).in_user_space_only();
    change(&mut attribute);
    try_to_open(attribute, ANY_CPU).is_ok()
}

/// Fails if this user may not record at all.
pub fn check() -> Result<()> {
    let attribute = Attribute::new(Counter::CPU_CLOCK).in_user_space_only();
    try_to_open(attribute, ANY_CPU).map_err(|error| refusal(&error, "your processes"))
}

/// The explanation of an `error` of `perf_event_open`, which was asked to record `what`.
pub fn refusal(error: &io::Error, what: &str) -> Error {
    let cause = cause(error.raw_os_error(), setting("perf_event_paranoid"));
    let cause = cause.unwrap_or_else(|| error.to_string());
    Error::failed(format!("the kernel does not let you record {what}: {cause}"))
}

fn cause(code: Option<i32>, paranoia: Option<i64>) -> Option<String> {
    Some(match (code?, paranoia) {
        (libc::EACCES | libc::EPERM, Some(level @ 3..)) => format!(
            "perf_event_paranoid is {level}; run as root, or `sudo sysctl \
             kernel.perf_event_paranoid=2`; a container also needs CAP_PERFMON"
        ),
        (libc::EPERM, _) | (libc::ENOSYS, Some(_)) => {
            "a policy forbids perf_event_open, as in most containers; start the container with \
             `--cap-add PERFMON`, or record from the host with -p"
                .into()
        }
        (libc::EACCES, Some(level @ 2)) => format!(
            "perf_event_paranoid is {level}, which allows only user space; run as root, or `sudo \
             sysctl kernel.perf_event_paranoid=1`"
        ),
        (libc::EACCES, _) => "a security policy forbids it; run as root".into(),
        (libc::ENOSYS, None) => "it was built without perf events, or this is a sandbox".into(),
        (libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP, _) => {
            "this machine has no counter that can sample it, as is usual for virtual machines; \
             cpu-clock works everywhere"
                .into()
        }
        (libc::EMFILE | libc::ENFILE, _) => {
            "each event of each thread takes a file on each processor, and too many are open; \
             raise `ulimit -n`, or name fewer threads with -t"
                .into()
        }
        (libc::EOVERFLOW, _) => "the depth of stacks is above kernel.perf_event_max_stack".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_has_its_own_remedy() {
        for (code, paranoia, remedy) in [
            (libc::EACCES, Some(4), "perf_event_paranoid=2"),
            (libc::EACCES, Some(2), "perf_event_paranoid=1"),
            (libc::EPERM, Some(2), "--cap-add PERFMON"),
            (libc::ENOSYS, None, "built without"),
            (libc::EMFILE, Some(2), "ulimit -n"),
        ] {
            assert!(cause(Some(code), paranoia).unwrap().contains(remedy), "{remedy}");
        }
    }
}
