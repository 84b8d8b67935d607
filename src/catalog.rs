//! Recognises this extension's objects by the C symbols behind them.
//!
//! That holds in any schema and under any `search_path`. Only a superuser can declare a C function.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use crate::condition::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    KeyInput,
    Distance,
    /// A predicate whose first argument is the key.
    Within(Form),
    /// A predicate whose second argument is the key.
    Holds(Form),
}

thread_local! {
    static KNOWN: RefCell<BTreeMap<u32, Option<Function>>> = const { RefCell::new(BTreeMap::new()) };
}

unsafe extern "C-unwind" {
    /// From `utils/inval.h`, which pgrx has no bindings for.
    fn CacheRegisterSyscacheCallback(
        cache: i32,
        callback: extern "C-unwind" fn(pg_sys::Datum, i32, u32),
        argument: pg_sys::Datum,
    );
}

/// Forgets what is known whenever any function changes.
pub fn register() {
    extern "C-unwind" fn forget(_: pg_sys::Datum, _: i32, _: u32) {
        // `KNOWN` is never borrowed during a call into PostgreSQL.
        KNOWN.take();
    }
    let functions = pg_sys::SysCacheIdentifier::PROCOID as i32;
    // SAFETY: the callback is static; a full list of callbacks ends the backend without a jump.
    unsafe { CacheRegisterSyscacheCallback(functions, forget, pg_sys::Datum::null()) }
}

impl Function {
    pub fn identify(function: Oid) -> Option<Self> {
        if is_built_in(function) {
            return None;
        }
        if let Some(known) = KNOWN.with_borrow(|known| known.get(&function.to_u32()).copied()) {
            return known;
        }
        let found = Self::look_up(function);
        KNOWN.with_borrow_mut(|known| known.insert(function.to_u32(), found));
        found
    }

    fn look_up(function: Oid) -> Option<Self> {
        Some(match symbol(function)?.to_bytes().strip_suffix(b"_wrapper")? {
            b"zkey_in" => Self::KeyInput,
            b"zkey_distance" => Self::Distance,
            b"zkey_dwithin" => Self::Within(Form::Circle),
            b"zkey_in_box" => Self::Within(Form::Box),
            b"zbox_holds_key" => Self::Holds(Form::Box),
            b"zkey_in_cell" => Self::Within(Form::Cell),
            b"zcell_holds_key" => Self::Holds(Form::Cell),
            b"zkey_in_shape" => Self::Within(Form::Shape),
            b"zshape_holds_key" => Self::Holds(Form::Shape),
            b"zkey_planar_dwithin" => Self::Within(Form::Disc),
            _ => return None,
        })
    }
}

pub fn is_zkey(type_oid: Oid) -> bool {
    !is_built_in(type_oid) && Function::identify(input_of(type_oid)) == Some(Function::KeyInput)
}

pub fn input_of(type_oid: Oid) -> Oid {
    let (mut input, mut parameter) = (Oid::INVALID, Oid::INVALID);
    // SAFETY: both pointers are to locals; an unknown type raises an error.
    unsafe { pg_sys::getTypeInputInfo(type_oid, &mut input, &mut parameter) };
    input
}

/// The family that gives a type its usual order.
pub fn btree_family(type_oid: Oid) -> Oid {
    // SAFETY: entries of the type cache last as long as the backend.
    unsafe {
        (*pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32)).btree_opf
    }
}

/// Another function of this extension, found in the schema of one that is known.
pub fn sibling(known: Oid, name: &CStr, arg_types: &[Oid]) -> Option<Oid> {
    // SAFETY: the cache's keys are a name, a vector of types and a schema.
    let found = unsafe {
        pg_sys::GetSysCacheOid(
            pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as i32,
            pg_sys::Anum_pg_proc_oid as i16,
            name.as_ptr().into(),
            pg_sys::buildoidvector(arg_types.as_ptr(), arg_types.len() as i32).into(),
            pg_sys::get_func_namespace(known).into(),
            pg_sys::Datum::null(),
        )
    };
    (found != Oid::INVALID && symbol(found).is_some()).then_some(found)
}

fn is_built_in(object: Oid) -> bool {
    object.to_u32() < pg_sys::FirstNormalObjectId
}

/// The symbol of a C function in this library, in the current memory context.
fn symbol<'a>(function: Oid) -> Option<&'a CStr> {
    let (mut library, mut symbol) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `fmgr_symbol` gives C strings, and a library only together with a symbol.
    unsafe {
        pg_sys::fmgr_symbol(function, &mut library, &mut symbol);
        let ours = !library.is_null() && CStr::from_ptr(library).to_bytes().ends_with(b"geoprefix");
        ours.then(|| CStr::from_ptr(symbol))
    }
}
