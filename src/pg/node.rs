//! PostgreSQL's lists, sets and nodes, as raw pointers. Only the wrappers in `pg` use these.

use pgrx::IntoDatum;
use pgrx::pg_sys::{self, List, NodeTag, Oid};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// # Safety
/// `list` is NIL or a list of pointers to `T`, which stays unchanged during the walk.
pub unsafe fn items<T>(list: *mut List) -> impl Iterator<Item = *mut T> + Clone {
    // SAFETY: a list's first `length` cells are initialised.
    unsafe {
        let length = list.as_ref().map_or(0, |list| list.length as usize);
        (0..length).map(move |i| (*(*list).elements.add(i)).ptr_value.cast())
    }
}

/// # Safety
/// `list` is NIL or a list of OIDs, which stays unchanged during the walk.
pub unsafe fn oids(list: *mut List) -> impl Iterator<Item = Oid> {
    // SAFETY: a list's first `length` cells are initialised.
    unsafe {
        let length = list.as_ref().map_or(0, |list| list.length as usize);
        (0..length).map(move |i| (*(*list).elements.add(i)).oid_value)
    }
}

/// # Safety
/// `set` is null or a set that stays unchanged during the walk.
pub unsafe fn members(set: *mut pg_sys::Bitmapset) -> impl Iterator<Item = i32> {
    // SAFETY: the caller's promise.
    let after =
        move |member| Some(unsafe { pg_sys::bms_next_member(set, member) }).filter(|&m| m >= 0);
    std::iter::successors(after(-1), move |&member| after(member))
}

pub fn list_of<T>(pointers: impl IntoIterator<Item = *mut T>) -> *mut List {
    // SAFETY: `lappend` only stores the pointer, and NIL is a valid list to start from.
    let append = |list, pointer: *mut T| unsafe { pg_sys::lappend(list, pointer.cast()) };
    pointers.into_iter().fold(std::ptr::null_mut(), append)
}

/// A zeroed `T` in the current memory context, with its tag set.
///
/// # Safety
/// `T` starts with the node type of `tag`.
pub unsafe fn make<T>(tag: NodeTag) -> *mut T {
    // SAFETY: the allocation is large enough, and every node starts with its tag.
    unsafe {
        let node = pg_sys::palloc0(size_of::<T>());
        *node.cast() = tag;
        node.cast()
    }
}

/// Packs a value for `custom_private`, where PostgreSQL can copy it and send it to workers.
pub fn pack(value: &impl Serialize) -> *mut List {
    let bytes = postcard::to_allocvec(value).ok().into_datum().expect("plain data serialises");
    // SAFETY: the constant describes a `bytea`, which is in the current memory context.
    let constant =
        unsafe { pg_sys::makeConst(pg_sys::BYTEAOID, -1, Oid::INVALID, -1, bytes, false, false) };
    list_of([constant])
}

/// # Safety
/// `list` was made by [`pack`], or is a copy of one that was.
pub unsafe fn unpack<T: DeserializeOwned>(list: *mut List) -> T {
    // SAFETY: `pack` stored one constant with a plain `bytea`.
    let bytes = unsafe {
        let constant = items::<pg_sys::Const>(list).next().expect("one packed constant");
        pgrx::varlena::varlena_to_byte_slice((*constant).constvalue.cast_mut_ptr())
    };
    postcard::from_bytes(bytes).expect("the plan was packed by this library")
}
