//! Lets serde use the definitions in [`wire`](super::wire) for items of frames, lists and options.
//!
//! serde applies a remote definition only to a field of exactly that type. `Wire(&entry)` encodes
//! an entry by its definition anywhere, and `Wire<Entry>` decodes one.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value of the model that serde encodes or decodes by its wire definition.
pub(super) struct Wire<T>(pub T);

/// Implements serde's traits for [`Wire`] of each type, by the definition after the colon.
macro_rules! wire_forms {
    ($($model:ty: $definition:ty,)*) => {$(
        impl serde::Serialize for $crate::stream::binary::adapter::Wire<&$model> {
            #[inline]
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$definition>::serialize(self.0, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $crate::stream::binary::adapter::Wire<$model> {
            #[inline]
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <$definition>::deserialize(input).map(Self)
            }
        }
    )*};
}
pub(super) use wire_forms;

/// A list of values that have a wire definition.
pub(super) struct WireList<T>(pub T);

impl<'a, T> Serialize for WireList<&'a Vec<T>>
where
    Wire<&'a T>: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        list::serialize(self.0, serializer)
    }
}

impl<'de, T> Deserialize<'de> for WireList<Vec<T>>
where
    Wire<T>: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        list::deserialize(input).map(Self)
    }
}

/// For `#[serde(with = "list")]` on a `Vec`.
pub(super) mod list {
    use super::*;

    #[inline]
    pub fn serialize<'a, T, S: Serializer>(items: &'a [T], serializer: S) -> Result<S::Ok, S::Error>
    where
        Wire<&'a T>: Serialize,
    {
        serializer.collect_seq(items.iter().map(Wire))
    }

    #[inline]
    pub fn deserialize<'de, T, D: Deserializer<'de>>(input: D) -> Result<Vec<T>, D::Error>
    where
        Wire<T>: Deserialize<'de>,
    {
        Ok(Vec::deserialize(input)?.into_iter().map(|Wire(item)| item).collect())
    }
}

/// For `#[serde(with = "optional")]` on an `Option`.
pub(super) mod optional {
    use super::*;

    pub fn serialize<'a, T, S: Serializer>(
        item: &'a Option<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error>
    where
        Wire<&'a T>: Serialize,
    {
        item.as_ref().map(Wire).serialize(serializer)
    }

    pub fn deserialize<'de, T, D: Deserializer<'de>>(input: D) -> Result<Option<T>, D::Error>
    where
        Wire<T>: Deserialize<'de>,
    {
        Ok(Option::deserialize(input)?.map(|Wire(item)| item))
    }
}
