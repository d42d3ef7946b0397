//! Typed indexes into a profile's tables.

/// A position in a [`Table`](super::Table).
pub trait Id: Copy {
    /// The id of the item at `index`.
    fn at(index: usize) -> Self;
    /// The item's position.
    fn index(self) -> usize;
}

/// Defines types that implement [`Id`], so that the ids of two tables cannot be confused. A name in
/// parentheses becomes a constant for id 0.
///
/// ```
/// use hists_core::model::{Table, typed_ids};
///
/// typed_ids! {
///     TeamId(NOBODY);
/// }
/// let mut teams = Table::<TeamId, &str>::default();
/// assert_eq!(teams.intern("nobody"), TeamId::NOBODY);
/// ```
#[macro_export]
macro_rules! typed_ids {
    ($($(#[$doc:meta])* $name:ident $(($(#[$zero_doc:meta])* $zero:ident))?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        $(impl $name {
            $(#[$zero_doc])*
            pub const $zero: Self = Self(0);
        })?

        impl $crate::model::Id for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub use typed_ids;

typed_ids! {
    /// Names a string.
    #[derive(serde::Serialize, serde::Deserialize)]
    StrId(
        /// The empty string.
        EMPTY
    );
    /// Names an [`Object`](super::Object).
    #[derive(serde::Serialize, serde::Deserialize)]
    ObjectId(
        /// Stands for addresses outside every known mapping.
        UNKNOWN
    );
    /// Names a [`Symbol`](super::Symbol).
    #[derive(serde::Serialize, serde::Deserialize)]
    SymbolId(
        /// Stands for an address that has no name.
        NONE
    );
    /// Names a [`Location`](super::Location).
    #[derive(serde::Serialize, serde::Deserialize)]
    LocationId(
        /// Address zero of the unknown object.
        UNKNOWN
    );
    /// Names a [`StackNode`](super::StackNode), and so the call stack that ends there.
    StackId(
        /// No call stack. It is also the caller of every outermost frame.
        EMPTY
    );
    /// Names a list of [`Label`](super::Label)s.
    #[derive(serde::Serialize, serde::Deserialize)]
    LabelsId(
        /// No labels.
        NONE
    );
    /// Names a list of [`Branch`](super::Branch)es.
    BranchesId(
        /// No branches.
        NONE
    );
    /// Names a [`Thread`](super::Thread).
    ThreadId;
    /// Names a [`Series`](super::Series).
    #[derive(serde::Serialize, serde::Deserialize)]
    SeriesId;
    /// Names a [`Run`](super::Run).
    #[derive(serde::Serialize, serde::Deserialize)]
    RunId;
    /// Names a [`Column`](super::Column).
    #[derive(serde::Serialize, serde::Deserialize)]
    ColumnId;
    /// A position in [`Fields::declared`](crate::stream::Fields::declared).
    FieldId;
}
