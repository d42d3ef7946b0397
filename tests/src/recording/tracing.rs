//! Tracepoints, and the tracing data that describes them.

use super::abi::sample;
use super::{ByteOrder, Event, Fields, Recording};

const COMMON_SIZE: usize = 8;

impl Event {
    /// A tracepoint such as `sched:sched_switch`. Each field is a C declaration, a size, and whether
    /// it is signed. They follow one another without padding, after 8 bytes of common fields.
    pub fn tracepoint(name: &str, fields: &[(&str, usize, bool)], print_format: &str) -> Self {
        let config = name.bytes().fold(0_u16, |id, byte| id.wrapping_mul(31) ^ u16::from(byte));
        let short_name = name.split_once(':').expect("a system and a name").1;
        let mut format = format!("name: {short_name}\nID: {config}\nformat:\n");
        let common = [("unsigned int common_type", 4, false), ("int common_pid", 4, true)];
        let mut offset = 0;
        for &(declaration, size, is_signed) in common.iter().chain(fields) {
            let signed = u8::from(is_signed);
            format += &format!(
                "\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
            );
            offset += size;
        }
        let format = Some(format!("{format}\nprint fmt: {print_format}\n"));
        Self {
            kind: 2,
            config: config.into(),
            period: 1,
            format,
            ..Self::new(name).with(sample::RAW)
        }
    }
}

impl Recording {
    /// What a sample of a [tracepoint](Event::tracepoint) with these fields has as its `raw`.
    pub fn payload(&self, fields: Fields) -> Vec<u8> {
        Fields::new().padded(&[], COMMON_SIZE).and(fields).encode(self.byte_order)
    }

    pub(super) fn tracing_data(&self) -> Fields {
        let is_big = u8::from(self.byte_order == ByteOrder::Big);
        let mut data =
            Fields::new().bytes(b"\x17\x08\x44tracing0.6\0").bytes(&[is_big, 8]).u32(4096);
        data = data.bytes(b"header_page\0").u64(0).bytes(b"header_event\0").u64(0).u32(0);
        let tracepoints = self.events.iter().filter_map(|it| Some((&it.name, it.format.as_ref()?)));
        data = data.u32(tracepoints.clone().count() as u32);
        for (name, format) in tracepoints {
            let system = name.split(':').next().unwrap_or_default();
            data = data.bytes(system.as_bytes()).bytes(&[0]).u32(1);
            data = data.u64(format.len() as u64).bytes(format.as_bytes());
        }
        let data = data.u32(0).u32(0).u64(0);
        let padding = data.size().next_multiple_of(8) - data.size();
        data.padded(&[], padding)
    }
}
