//! The fields that a sample can have, and where the first of them lie.

/// The bits of `sample_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Ip = 0,
    Tid = 1,
    Time = 2,
    Address = 3,
    Read = 4,
    CallChain = 5,
    Id = 6,
    Cpu = 7,
    Period = 8,
    StreamId = 9,
    Raw = 10,
    BranchStack = 11,
    UserRegisters = 12,
    UserStack = 13,
    Weight = 14,
    DataSource = 15,
    Identifier = 16,
    Transaction = 17,
    InterruptRegisters = 18,
    PhysicalAddress = 19,
    Cgroup = 21,
    DataPageSize = 22,
    CodePageSize = 23,
    WeightStruct = 24,
}

/// The fields of one word each with which a sample starts, in their order.
const HEAD: [Field; 9] = {
    use Field::*;
    [Identifier, Ip, Tid, Time, Address, Id, StreamId, Cpu, Period]
};

/// The position of each field among the first words of an event's samples. A missing field has
/// `u8::MAX`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HeadLayout {
    pub ip: u8,
    pub thread: u8,
    pub time: u8,
    pub address: u8,
    pub id: u8,
    pub cpu: u8,
    pub period: u8,
    pub words: u8,
}

impl HeadLayout {
    pub fn new(sample_type: u64) -> Self {
        let present = || HEAD.into_iter().filter(|&field| sample_type >> field as u32 & 1 != 0);
        let word =
            |field| present().position(|other| other == field).map_or(u8::MAX, |at| at as u8);
        Self {
            ip: word(Field::Ip),
            thread: word(Field::Tid),
            time: word(Field::Time),
            address: word(Field::Address),
            id: word(Field::Identifier).min(word(Field::Id)),
            cpu: word(Field::Cpu),
            period: word(Field::Period),
            words: present().count() as u8,
        }
    }
}
