//! The encoding of numbers, text, lists and tuples. This is the only module that uses bincode.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};

/// Without a limit, a damaged length aborts the process.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ super::MAX_PAYLOAD }>> =
    bincode::config::standard().with_limit();

/// A value that can be appended to a frame's payload.
pub(super) trait Put {
    fn put(&self, out: &mut Vec<u8>);
}

/// A value that can be decoded from the front of a payload. `None` means that the bytes are
/// malformed.
pub(super) trait Take: Sized {
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

#[inline]
pub(super) fn take<T: Take>(bytes: &mut &[u8]) -> Option<T> {
    T::take(bytes)
}

macro_rules! by_bincode {
    ($($plain:ty),*) => {$(
        impl Put for $plain {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                bincode::encode_into_std_write(self, out, CONFIG).expect("a vector takes any bytes");
            }
        }

        impl Take for $plain {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (item, used) = bincode::decode_from_slice(bytes, CONFIG).ok()?;
                *bytes = &bytes[used..];
                Some(item)
            }
        }
    )*};
}

by_bincode!(bool, u8, u16, i32, i64, i128, f64, String);

/// Writes and reads unsigned numbers in bincode's encoding, without calling bincode. A stream has
/// millions of them, and bincode's functions are never inlined, so they take several times as long.
macro_rules! unsigned {
    ($($plain:ty),*) => {$(
        impl Put for $plain {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                let [a, b, c, d, e, f, g, h] = (*self as u64).to_le_bytes();
                match *self as u64 {
                    0..=250 => out.push(a),
                    251..=0xffff => out.extend_from_slice(&[251, a, b]),
                    0x1_0000..=0xffff_ffff => out.extend_from_slice(&[252, a, b, c, d]),
                    _ => out.extend_from_slice(&[253, a, b, c, d, e, f, g, h]),
                }
            }
        }

        impl Take for $plain {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let number;
                (number, *bytes) = match **bytes {
                    [a @ 0..=250, ref rest @ ..] => (a.into(), rest),
                    [251, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
                    [252, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]).into(), rest),
                    [253, ref rest @ ..] => {
                        rest.split_first_chunk().map(|(word, rest)| (u64::from_le_bytes(*word), rest))?
                    }
                    _ => return None,
                };
                number.try_into().ok()
            }
        }
    )*};
}

unsigned!(u32, u64, usize);

impl Put for str {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        out.extend_from_slice(self.as_bytes());
    }
}

impl<T: Put + ?Sized> Put for &T {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        T::put(self, out);
    }
}

impl<T: Put> Put for Vec<T> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }
}

impl<T: Take> Take for Vec<T> {
    #[inline]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        // A damaged length must not ask for much memory before the bytes run out.
        const MAX_RESERVED: usize = 1024;
        let length: usize = take(bytes)?;
        let mut items = Self::with_capacity(length.min(MAX_RESERVED));
        for _ in 0..length {
            items.push(take(bytes)?);
        }
        Some(items)
    }
}

impl<T: Put> Put for Option<T> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|item| item.put(out));
    }
}

impl<T: Take> Take for Option<T> {
    #[inline]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if take(bytes)? { take(bytes).map(Some) } else { Some(None) }
    }
}

macro_rules! tuple {
    ($($part:ident $position:tt),*) => {
        impl<$($part: Put),*> Put for ($($part,)*) {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$position.put(out);)*
            }
        }

        impl<$($part: Take),*> Take for ($($part,)*) {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($part::take(bytes)?,)*))
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsigned_numbers_have_bincodes_bytes() {
        for number in [0, 250, 251, 0xffff, 0x1_0000, 0xffff_ffff, 0x1_0000_0000, u64::MAX] {
            let mut bytes = Vec::new();
            number.put(&mut bytes);
            assert_eq!(bytes, bincode::encode_to_vec(number, CONFIG).unwrap());
            assert_eq!(take(&mut &bytes[..]), Some(number));
            assert_eq!(take(&mut &bytes[..]), u32::try_from(number).ok());
            assert_eq!(take::<u64>(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
