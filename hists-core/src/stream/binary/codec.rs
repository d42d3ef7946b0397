//! The one place that knows bincode: numbers, text, and the lists and pairs made of them.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};

/// Without a limit, a damaged length aborts the process.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ super::MAX_PAYLOAD }>> =
    bincode::config::standard().with_limit();

/// Something that has bytes in a frame.
pub(super) trait Put {
    fn put(&self, out: &mut Vec<u8>);
}

/// Something that can be taken from the front of a frame's bytes.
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

by_bincode!(bool, u8, u16, u32, u64, usize, i32, i64, i128, f64, String);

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
