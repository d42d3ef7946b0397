//! Finds the form in which each kind of core accepts a hardware event.
//!
//! A hybrid processor has a set of counters for each kind of core, and an event counts on only one
//! of them. A thread would go unsampled on the others, so each kind gets an event of its own.

use std::io;

use crate::kernel::attribute::Attribute;
use crate::kernel::machine::Pmu;
use crate::kernel::rights::ANY_CPU;

/// The bit of `config` from which it holds the PMU's type, for an event on one kind of core.
const PMU_SHIFT: u32 = 32;

pub struct OnCores<'a> {
    pub attribute: Attribute,
    /// `None` if all cores are alike.
    pub pmu: Option<&'a Pmu>,
}

/// One event for each kind of core. Without a `precision`, each has the highest that it can have.
pub fn accepted_forms<'a>(
    attribute: Attribute,
    precision: Option<u8>,
    pmus: &'a [Pmu],
    try_to_open: impl Fn(Attribute, i32) -> io::Result<()>,
) -> io::Result<Vec<OnCores<'a>>> {
    let mut kinds = Vec::from_iter(pmus.iter().filter(|pmu| !pmu.cpus.is_empty()).map(Some));
    if kinds.len() < 2 {
        kinds = vec![None];
    }
    let accepted = |pmu: Option<&'a Pmu>| {
        let (cpu, mut outcome) = (pmu.map_or(ANY_CPU, |pmu| pmu.cpus[0]), Ok(()));
        for attribute in forms(attribute, precision, pmu) {
            outcome = try_to_open(attribute, cpu);
            if outcome.is_ok() {
                return Ok(OnCores { attribute, pmu });
            }
        }
        Err(outcome.expect_err("an event has at least one form"))
    };
    kinds.into_iter().map(accepted).collect()
}

/// The forms to try, the best first.
fn forms(attribute: Attribute, precision: Option<u8>, pmu: Option<&Pmu>) -> Vec<Attribute> {
    if !attribute.counter().is_hardware() {
        return vec![attribute];
    }
    let mut forms = Vec::new();
    // Before Linux 6.6, `config` cannot name an Arm PMU, and the kernel picks the PMU by the
    // processor that the event is opened on. So the type 0 is tried too.
    for kind in pmu.map(|pmu| pmu.kind).into_iter().chain([0]) {
        for precision in precision.map_or(0..=3, |asked| asked..=asked).rev() {
            // Some counters must leave out virtual machines, and others cannot.
            for excludes_guests in [1, 0] {
                let mut form = attribute;
                form.0.config |= u64::from(kind) << PMU_SHIFT;
                form.0.set_precise_ip(precision.into());
                form.0.set_exclude_guest(excludes_guests);
                forms.push(form);
            }
        }
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::Counter;

    fn settled(pmus: &[Pmu], accepts: fn(&Attribute, i32) -> bool) -> Option<Vec<(u64, u64)>> {
        let try_to_open = |attribute, cpu| match accepts(&attribute, cpu) {
            true => Ok(()),
            false => Err(io::ErrorKind::NotFound.into()),
        };
        let events =
            accepted_forms(Attribute::new(Counter::CYCLES), None, pmus, try_to_open).ok()?;
        Some(events.iter().map(|it| (it.attribute.0.config, it.attribute.0.precise_ip())).collect())
    }

    #[test]
    fn each_kind_of_core_gets_the_best_form_that_it_accepts() {
        let pmu = |kind, cpus: &[i32]| Pmu { name: String::new(), kind, cpus: cpus.into() };
        let hybrid = [pmu(1, &[]), pmu(4, &[0, 1]), pmu(10, &[2, 3])];
        let intel = |it: &Attribute, cpu| it.0.precise_ip() <= if cpu == 0 { 3 } else { 2 };
        assert_eq!(settled(&hybrid, intel), Some(vec![(4 << 32, 3), (10 << 32, 2)]));
        let old_arm = |it: &Attribute, _| it.0.config == 0 && it.0.precise_ip() == 0;
        assert_eq!(settled(&hybrid, old_arm), Some(vec![(0, 0), (0, 0)]));
        assert_eq!(settled(&hybrid[..2], old_arm), Some(vec![(0, 0)]));
        assert_eq!(settled(&hybrid, |_, cpu| cpu == 0), None);
    }
}
