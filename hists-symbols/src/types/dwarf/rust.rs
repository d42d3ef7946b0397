//! What rustc's debug data needs beyond that of C.

use std::sync::Arc;

use super::entry::Entry;
use super::names;
use crate::types::layout;
use crate::types::model::{Kind, Member, Neighbours, Type};

/// rustc calls the fields of a tuple `__0`, `__1` and so on.
pub fn field_name(name: &str) -> &str {
    name.strip_prefix("__").filter(|it| it.parse::<u32>().is_ok()).unwrap_or(name)
}

/// Adds an enum's tag to its variants. A tag that is kept in the spare values of a field, as that
/// of `Option<&T>` is, has no bytes of its own.
pub fn with_tag(variants: Vec<Member>, tag: Option<Member>) -> Vec<Member> {
    let is_apart =
        |tag: &Member| !variants.iter().any(|it| layout::has_data_at(&it.ty, tag.offset));
    let tag = tag.filter(is_apart).map(|tag| Member { name: "(tag)".into(), ..tag });
    tag.into_iter().chain(variants).collect()
}

/// Wrappers that only tell the compiler something about a value.
const TRANSPARENT: [&str; 2] = ["core::mem::", "core::cell::UnsafeCell<"];

/// Takes the standard library's wrappers out of a type, so that a field is `items.buf.inner.ptr`,
/// and not `items.value.buf.inner.ptr.pointer.pointer`.
pub fn simplified(entry: &Entry, mut ty: Type) -> Arc<Type> {
    mark_collection(entry, &mut ty);
    open_unsized_tail(&mut ty);
    // A program casts any memory to these, to use it with vector instructions.
    if ty.name.starts_with("core::core_arch::") {
        ty.kind = Kind::Integer;
    }

    if let Kind::Struct(members) | Kind::Union(members) = &mut ty.kind
        && ty.name.starts_with("core::")
        && let [only] = &mut Vec::from_iter(members.iter_mut().filter(|it| it.ty.size > 0))[..]
        && only.ty.size == ty.size
    {
        if TRANSPARENT.iter().any(|it| ty.name.starts_with(it)) {
            return Arc::clone(&only.ty);
        }
        if only.ty.members().len() <= 1 && !only.ty.name.ends_with("::Some") {
            only.name.clear();
        }
    }
    Arc::new(ty)
}

/// rustc describes the slice at the end of a type such as `ArcInner<[T]>` as one `T`, which lies
/// outside the type's size. This makes it a flexible array.
fn open_unsized_tail(ty: &mut Type) {
    if let Kind::Struct(members) = &mut ty.kind
        && let Some(tail) = members.last_mut()
        && tail.bytes().end > ty.size
    {
        let kind = Kind::Array { element: Arc::clone(&tail.ty), count: None };
        tail.ty = Arc::new(Type::new(format!("[{}]", tail.ty.name), 0, kind));
    }
}

/// Marks the pointer of a slice, a vector or a hash table as one to many elements. Vectors and hash
/// tables declare a pointer to bytes, so that their code does not depend on the element type. This
/// gives such a pointer the type of the elements.
fn mark_collection(entry: &Entry, ty: &mut Type) -> Option<()> {
    let is_named = |names: &[&str]| names.iter().any(|name| ty.name.starts_with(name));
    let element = || {
        entry.children(&[gimli::DW_TAG_template_type_parameter]).first()?.follow(gimli::DW_AT_type)
    };
    let (neighbours, element) = match ty.members() {
        [data, length] if data.name == "data_ptr" && length.name == "length" => {
            let Kind::Pointer(Some(target)) = data.ty.kind else { return None };
            let target = entry.units.entry(target.into())?;
            // Raw bytes may be a fresh allocation, which has no type yet. And the length may be
            // that of the last field of one structure, as in `Arc<[T]>`.
            let is_raw_bytes = ty.name.starts_with('*') && ty.name.ends_with(" [u8]");
            let is_slice =
                ty.name.ends_with("str") || ty.name.contains(&format!("[{}]", names::of(&target)));
            (is_slice && !is_raw_bytes).then_some((Neighbours::Elements, target))?
        }
        _ if is_named(&["alloc::raw_vec::RawVec<"]) => (Neighbours::Elements, element()?),
        _ if is_named(&["hashbrown::raw::RawTable<", "hashbrown::raw::Bucket<"]) => {
            (Neighbours::Buckets, element()?)
        }
        _ => return None,
    };
    ty.kind = retargeted(ty, &element, neighbours).kind;
    Some(())
}

/// Changes the pointer within a collection.
fn retargeted(ty: &Type, target: &Entry, neighbours: Neighbours) -> Type {
    match &ty.kind {
        Kind::Pointer(_) => {
            let (name, kind) =
                (format!("*const {}", names::of(target)), Kind::Pointer(Some(target.die().into())));
            Type { name, kind, neighbours, ..*ty }
        }
        Kind::Struct(members) => {
            // An allocator may have pointers of its own.
            let member = |it: &Member| match it.name.as_str() {
                "alloc" => it.clone(),
                _ => Member { ty: Arc::new(retargeted(&it.ty, target, neighbours)), ..it.clone() },
            };
            Type {
                name: ty.name.clone(),
                kind: Kind::Struct(members.iter().map(member).collect()),
                ..*ty
            }
        }
        other => Type { name: ty.name.clone(), kind: other.clone(), ..*ty },
    }
}
