//! What rustc's debug data needs beyond that of C.

use std::sync::Arc;

use super::entry::Entry;
use super::names;
use crate::types::layout;
use crate::types::model::{Kind, Member, Type, TypeId};

/// rustc calls the fields of a tuple `__0`, `__1` and so on.
pub fn field_name(name: &str) -> &str {
    name.strip_prefix("__").filter(|it| it.parse::<u32>().is_ok()).unwrap_or(name)
}

/// Adds an enum's tag to its variants. A tag that is kept in the spare values of a field, as that of
/// `Option<&T>` is, has no bytes of its own.
pub fn with_tag(variants: Vec<Member>, tag: Option<Member>) -> Vec<Member> {
    let is_apart =
        |tag: &Member| !variants.iter().any(|it| layout::has_data_at(&it.ty, tag.offset));
    let tag = tag.filter(is_apart).map(|tag| Member { name: "(tag)".into(), ..tag });
    tag.into_iter().chain(variants).collect()
}

/// Wrappers that only tell the compiler something about a value.
const TRANSPARENT: [&str; 2] = ["core::mem::", "core::cell::UnsafeCell<"];

/// Takes the standard library's wrappers out of a type, so that a field is `items.buf.inner.ptr`, and
/// not `items.value.buf.inner.ptr.pointer.pointer`.
pub fn simplified(entry: &Entry, mut ty: Type) -> Arc<Type> {
    restore_element_type(entry, &mut ty);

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

/// A `Vec<T>` keeps a pointer to bytes, so that all vectors share their code. This makes it a pointer
/// to `T` again.
fn restore_element_type(entry: &Entry, ty: &mut Type) -> Option<()> {
    ty.name.starts_with("alloc::raw_vec::RawVec<").then_some(())?;
    let element = entry
        .children(&[gimli::DW_TAG_template_type_parameter])
        .first()?
        .follow(gimli::DW_AT_type)?;
    ty.kind = retargeted(ty, element.die().into(), &names::of(&element)).kind;
    Some(())
}

fn retargeted(ty: &Type, target: TypeId, target_name: &str) -> Type {
    let member = |it: &Member| Member {
        ty: Arc::new(retargeted(&it.ty, target, target_name)),
        ..it.clone()
    };
    let (name, kind) = match &ty.kind {
        Kind::Pointer(_) if ty.name == "*const u8" => {
            (format!("*const {target_name}"), Kind::Pointer(Some(target)))
        }
        Kind::Struct(members) => {
            (ty.name.clone(), Kind::Struct(members.iter().map(member).collect()))
        }
        other => (ty.name.clone(), other.clone()),
    };
    Type { name, kind, ..*ty }
}
