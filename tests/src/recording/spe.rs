//! Recordings of Arm's Statistical Profiling Extension.

use super::abi::{feature, record, sample};
use super::{Event, Fields, Recording};

/// The id register of a Neoverse N1.
pub const NEOVERSE: u64 = 0x413f_d0c1;
const PMU: u32 = 8;

/// The packets of one sampled operation.
#[derive(Clone, Debug)]
pub struct Packets(Vec<u8>);

impl Packets {
    /// An operation at this address.
    pub fn at(ip: u64) -> Self {
        let level = (ip >> 63) << 61;
        Self(Vec::new()).with(0xb0, ip << 8 >> 8 | level | 1 << 63)
    }

    /// Adds any packet, whose header tells the size of its payload.
    pub fn with(self, header: u8, payload: u64) -> Self {
        self.bytes(&[header]).bytes(&payload.to_le_bytes()[..1 << (header >> 4 & 3)])
    }

    /// Adds any bytes.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    /// Makes it a load from this address, whose data came from the place with the code `source`.
    pub fn load(self, address: u64, source: u64) -> Self {
        self.with(0x49, 0).with(0xb2, address).with(0x53, source)
    }

    /// Makes it a store to this address.
    pub fn store(self, address: u64) -> Self {
        self.with(0x49, 1).with(0xb2, address)
    }

    /// Makes it a branch to this address.
    pub fn branch(self, target: u64) -> Self {
        self.with(0x4a, 1).with(0xb1, target | 1 << 63)
    }

    /// Sets these bits of its events.
    pub fn events(self, bits: &[u32]) -> Self {
        self.with(0x62, bits.iter().map(|bit| 1 << bit).sum())
    }

    /// Sets its total latency.
    pub fn latency(self, cycles: u64) -> Self {
        self.with(0x98, cycles)
    }

    /// Names its thread.
    pub fn context(self, tid: i32) -> Self {
        self.with(0x65, tid.cast_unsigned().into())
    }

    /// Ends it with a timestamp.
    pub fn stamped(self, ticks: u64) -> Vec<u8> {
        self.with(0x71, ticks).0
    }

    /// Ends it without one.
    pub fn ended(self) -> Vec<u8> {
        self.bytes(&[1]).0
    }
}

impl Recording {
    /// An empty recording of SPE, on processors with these id registers, whose counter ticks every
    /// 2 ns from time 1000 on. Without any, it has the first version of the metadata, and its header
    /// names a Neoverse. `left_out` are fields that its records lack.
    pub fn of_spe(cores: &[u64], left_out: u64) -> Self {
        let traced = Event { kind: PMU, ..Event::new("arm_spe_0//").with(sample::DATA_SRC) };
        let mut recording =
            Self::new([traced, Event::new("dummy:u")].map(|it| it.without(left_out)));
        let cpuid = Fields::new().sized_text(&format!("{NEOVERSE:#018x}"));
        recording.arch("aarch64").feature(feature::CPUID, cpuid);
        let mut info = Fields::new().u32(4).u32(0);
        info = match cores.len() as u64 {
            0 => info.u64s(&[PMU.into(), 1]),
            count => info.u64s(&[2, 4, PMU.into(), count]),
        };
        for (cpu, &midr) in (0..).zip(cores) {
            info = info.u64s(&[0x1010_1010_1010_1010, cpu]).counted(&[midr, PMU.into(), 256]);
        }
        let clock = Fields::new().u64s(&[3, 16, 1000, 0, 0]).padded(&[1], 8);
        recording.raw(record::TIME_CONV, 0, clock).raw(record::AUXTRACE_INFO, 0, info);
        recording
    }

    /// Adds a block of the trace of a processor or, if `cpu` is -1, of a thread.
    pub fn trace_block(&mut self, cpu: i32, tid: i32, trace: &[u8]) -> &mut Self {
        let size = trace.len().next_multiple_of(8);
        let fields = Fields::new().u64s(&[size as u64, 0, 0]).i32(cpu.max(0)).i32(tid).i32(cpu);
        self.unframed(fields.u32(0).into_record(record::AUXTRACE, 0).padded(trace, size))
    }
}
