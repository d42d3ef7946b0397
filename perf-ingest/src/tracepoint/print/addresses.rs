//! The kernel's extensions of `%p` that print the bytes pointed to: network addresses and UUIDs.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::digits::{join, push_number};
use crate::format::Cursor;

const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;

#[derive(Clone, Copy, Debug)]
pub enum AddressKind {
    Ipv4,
    Ipv6 {
        is_compressed: bool,
    },
    /// A `struct sockaddr` of either family.
    Socket {
        is_compressed: bool,
        with_port: bool,
    },
    /// Bytes in hex, in groups of these sizes.
    Groups(&'static [usize], &'static [u8]),
}

impl AddressKind {
    /// The kind that the letters after `%p` stand for.
    pub fn spelled(extension: &str) -> Option<Self> {
        let is_compressed = extension.contains('c');
        Some(match extension {
            "I4" | "i4" | "I4n" | "I4b" => Self::Ipv4,
            "I6" | "I6c" => Self::Ipv6 { is_compressed },
            "i6" => Self::Groups(&[16], b""),
            "M" => Self::Groups(&[1; 6], b":"),
            "m" => Self::Groups(&[6], b""),
            "U" | "Ub" => Self::Groups(&[4, 2, 2, 2, 6], b"-"),
            _ if extension.starts_with("IS") => {
                Self::Socket { is_compressed, with_port: extension.contains('p') }
            }
            _ => return None,
        })
    }

    /// Bytes that are no such address, such as those of an unbound socket, give no text.
    pub fn write(self, data: Cursor, out: &mut Vec<u8>) {
        if let Self::Groups(sizes, separator) = self {
            let mut bytes = data.rest().iter();
            return join(sizes.iter(), separator, out, |&size, out| {
                bytes.by_ref().take(size).for_each(|&byte| push_number(byte.into(), 16, 2, out));
            });
        }
        out.extend(self.internet(data).unwrap_or_default().as_bytes());
    }

    fn internet(self, mut data: Cursor) -> Option<String> {
        Some(match self {
            Self::Ipv4 => Ipv4Addr::from(*data.rest().first_chunk::<4>()?).to_string(),
            Self::Ipv6 { is_compressed } => {
                match Ipv6Addr::from(*data.rest().first_chunk::<16>()?) {
                    address if is_compressed => address.to_string(),
                    address => address.segments().map(|part| format!("{part:04x}")).join(":"),
                }
            }
            Self::Socket { is_compressed, with_port } => {
                let (family, port) = (data.u16()?, u16::from_be_bytes([data.u8()?, data.u8()?]));
                let host = match family {
                    AF_INET => Self::Ipv4.internet(data)?,
                    AF_INET6 => Self::Ipv6 { is_compressed }.internet(data.at(4)?)?,
                    _ => return None,
                };
                match (with_port, family) {
                    (false, _) => host,
                    (true, AF_INET) => format!("{host}:{port}"),
                    (true, _) => format!("[{host}]:{port}"),
                }
            }
            Self::Groups(..) => return None,
        })
    }
}
