//! What the recorder noted for decoding: the kinds of core, and the rate of their clock.

use rustc_hash::FxHashMap;

use super::source::SourceCodes;
use crate::format::Cursor;

/// The type in an `AUXTRACE_INFO` record that stands for Arm SPE.
const ARM_SPE: u32 = 4;

pub struct Metadata {
    /// The `type` of the recorded event.
    pub pmu: u32,
    /// Each processor's codes of data sources. The first version of the metadata lists none.
    cores: FxHashMap<i32, SourceCodes>,
    /// The codes to use if the processor is not known, as in a buffer that follows a thread.
    any_core: SourceCodes,
}

impl Metadata {
    /// Whether this body of an `AUXTRACE_INFO` record is for SPE.
    pub fn is_of_spe(mut body: Cursor) -> bool {
        body.u32() == Some(ARM_SPE)
    }

    pub fn parse(body: Cursor) -> Option<Self> {
        let (mut body, mut cores) = (body.at(8)?, FxHashMap::default());
        // The first version has no version number, and only two words.
        if body.rest_as_words().len() == 2 {
            return Some(Self { pmu: body.u64()? as u32, cores, any_core: SourceCodes::Unknown });
        }
        let mut header = body;
        let (_version, header_words) = (header.u64()?, header.u64()?);
        let (pmu, count) = (header.u64()? as u32, header.u64()?);
        body.words(header_words)?;
        for _ in 0..count {
            let (_magic, cpu) = (body.u64()?, body.u64()?);
            let midr = body.counted_words()?.iter().next()?;
            cores.insert(cpu as i32, SourceCodes::of_core(midr));
        }
        let common = cores.values().next().filter(|&first| cores.values().all(|it| it == first));
        Some(Self { pmu, any_core: common.copied().unwrap_or(SourceCodes::Unknown), cores })
    }

    /// Falls back on the `cpuid` of the recording's header, which is one core's id register.
    pub fn learn_cpuid(&mut self, cpuid: &str) {
        if self.cores.is_empty()
            && let Ok(midr) = u64::from_str_radix(cpuid.trim_start_matches("0x"), 16)
        {
            self.any_core = SourceCodes::of_core(midr);
        }
    }

    pub fn codes_of(&self, cpu: i32) -> SourceCodes {
        self.cores.get(&cpu).copied().unwrap_or(self.any_core)
    }
}

/// A `TIME_CONV` record, which turns ticks of the system counter into the recording's time.
#[derive(Clone, Copy)]
pub struct Clock {
    shift: u32,
    multiplier: u64,
    zero: u64,
    /// For a counter that is narrower than 64 bits: a recent full value, and the counter's bits.
    wrap: Option<(u64, u64)>,
}

impl Clock {
    /// `None` if the record is damaged, or the kernel did not tell the counter's rate.
    pub fn parse(mut body: Cursor) -> Option<Self> {
        let (shift, multiplier, zero) = (body.u64()?, body.u64()?, body.u64()?);
        // The first recorders end the record here.
        let mut wrap = || {
            let (recent, mask, _has_zero) = (body.u64()?, body.u64()?, body.u8()?);
            (body.u8()? != 0).then_some((recent, mask))
        };
        let clock = Self { shift: shift as u32, multiplier, zero, wrap: wrap() };
        (shift < 64 && multiplier != 0).then_some(clock)
    }

    pub fn time(&self, ticks: u64) -> u64 {
        let unwrapped =
            |(recent, mask): (u64, u64)| recent.wrapping_add(ticks.wrapping_sub(recent) & mask);
        let ticks = u128::from(self.wrap.map_or(ticks, unwrapped));
        self.zero.wrapping_add(((ticks * u128::from(self.multiplier)) >> self.shift) as u64)
    }
}
