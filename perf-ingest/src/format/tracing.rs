//! Tracing data: the recorder's copy of what tracefs says about the recorded tracepoints.
//!
//! A file has it as a feature, and a pipe after a record of its own. It states its own byte order.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cursor, Order, Tracepoint};

const MAGIC: &[u8] = b"\x17\x08\x44tracing";

#[derive(Debug, Default)]
pub struct TracingData {
    /// By id, which is the `config` of an event. Formats that make no sense are left out.
    pub tracepoints: FxHashMap<u64, Arc<Tracepoint>>,
    /// The kernel's constant strings by address, for payloads that hold only a pointer to one.
    pub strings: FxHashMap<u64, String>,
}

impl TracingData {
    /// Reads as much as it can. Returns `None` if some of the data is damaged.
    pub fn read(&mut self, bytes: &[u8]) -> Option<()> {
        let mut start = Cursor::new(bytes.strip_prefix(MAGIC)?, Order::Little);
        let _version = start.terminated()?;
        let order = if start.u8()? == 0 { Order::Little } else { Order::Big };
        let mut data = Cursor::new(start.rest(), order);
        let (long_size, _page_size) =
            (data.u8().filter(|size| matches!(size, 4 | 8))?, data.u32()?);
        // These describe ftrace's ring buffer, which perf does not use.
        for header in ["header_page", "header_event"] {
            data.terminated().filter(|&name| name == header.as_bytes())?;
            file(&mut data)?;
        }
        self.read_system("ftrace", &mut data, long_size)?;
        for _ in 0..data.u32()? {
            let system = String::from_utf8_lossy(data.terminated()?);
            self.read_system(&system, &mut data, long_size)?;
        }
        let _kallsyms = data.counted()?;
        let strings = String::from_utf8_lossy(data.counted()?);
        self.strings.extend(strings.lines().filter_map(constant_string));
        Some(())
    }

    fn read_system(&mut self, system: &str, data: &mut Cursor, long_size: u8) -> Option<()> {
        for _ in 0..data.u32()? {
            let text = String::from_utf8_lossy(file(data)?);
            if let Some(tracepoint) = Tracepoint::parse(system, &text, long_size) {
                self.tracepoints.insert(tracepoint.id, Arc::new(tracepoint));
            }
        }
        Some(())
    }
}

fn file<'a>(data: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let length = data.u64()?;
    data.bytes(length)
}

/// A line of `printk_formats`, such as `0xffffffff830f0800 : "rcu_preempt"`.
fn constant_string(line: &str) -> Option<(u64, String)> {
    let (address, text) = line.split_once(" : ")?;
    let address = u64::from_str_radix(address.strip_prefix("0x")?, 16).ok()?;
    let text = text.strip_prefix('"')?.strip_suffix('"')?;
    Some((address, text.strip_suffix("\\n").unwrap_or(text).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: &str = "name: tick\nID: 7\nformat:\n\
        \tfield:int cpu;\toffset:8;\tsize:4;\tsigned:1;\n\nprint fmt: \"%d\", REC->cpu\n";

    fn tracing_data(order: Order) -> Vec<u8> {
        let number = |value: usize, size: usize| match order {
            Order::Little => value.to_le_bytes()[..size].to_vec(),
            Order::Big => value.to_be_bytes()[8 - size..].to_vec(),
        };
        let file = |text: &str, size| [number(text.len(), size), text.into()].concat();
        [
            [MAGIC, b"0.6\0", &[u8::from(order == Order::Big), 8]].concat(),
            number(4096, 4),
            [b"header_page\0".into(), file("", 8), b"header_event\0".into(), file("", 8)].concat(),
            [number(0, 4), number(1, 4), b"timer\0".into(), number(2, 4)].concat(),
            [file("nonsense", 8), file(FORMAT, 8)].concat(),
            [file("", 4), file("0xff10 : \"idle\\n\"\n", 4)].concat(),
        ]
        .concat()
    }

    #[test]
    fn both_byte_orders_are_read_and_a_bad_format_costs_only_itself() {
        for order in [Order::Little, Order::Big] {
            let mut data = TracingData::default();
            assert_eq!(data.read(&tracing_data(order)), Some(()));
            assert_eq!(data.tracepoints.len(), 1);
            assert_eq!(data.tracepoints[&7].full_name(), "timer:tick");
            assert_eq!(data.strings[&0xff10], "idle");
        }
    }

    #[test]
    fn every_cut_is_noticed() {
        let whole = tracing_data(Order::Little);
        assert!((0..whole.len()).all(|end| TracingData::default().read(&whole[..end]).is_none()));
    }
}
