//! Look-ups in the system catalogs.
//!
//! This extension's objects, and PostGIS's, are recognised by the C symbols behind them. That works in any schema
//! and under any `search_path`, and can't be imitated: only a superuser can declare a C function.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

pub use super::compat::may_execute;
use super::ffi;

thread_local! {
    /// The answers of [`linkage`], by function.
    static SYMBOLS: RefCell<BTreeMap<u32, Option<(Library, &'static str)>>> = const { RefCell::new(BTreeMap::new()) };
    /// One lasting copy of each symbol met. The libraries have only so many.
    static NAMES: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

/// Forgets the symbols whenever any function changes.
pub(super) fn register() {
    extern "C-unwind" fn forget(_: pg_sys::Datum, _: i32, _: u32) {
        // `SYMBOLS` is never borrowed during a call into PostgreSQL.
        SYMBOLS.take();
    }
    let functions = pg_sys::SysCacheIdentifier::PROCOID as i32;
    // SAFETY: the callback is static; a full list of callbacks ends the backend without a jump.
    unsafe { ffi::CacheRegisterSyscacheCallback(functions, forget, pg_sys::Datum::null()) }
}

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Ours,
    /// Only major version 3, whose functions have been read. Another might answer otherwise.
    Postgis,
}

/// The name of the Rust function behind a SQL function, if it is one of this library's.
pub fn symbol(function: Oid) -> Option<&'static str> {
    linkage(function).filter(|found| found.0 == Library::Ours)?.1.strip_suffix("_wrapper")
}

/// The name of the C function behind a SQL function, if it is one of PostGIS's.
pub fn postgis_symbol(function: Oid) -> Option<&'static str> {
    Some(linkage(function).filter(|found| found.0 == Library::Postgis)?.1)
}

fn linkage(function: Oid) -> Option<(Library, &'static str)> {
    if is_built_in(function) {
        return None;
    }
    if let Some(known) = SYMBOLS.with_borrow(|known| known.get(&function.to_u32()).copied()) {
        return known;
    }
    let found = look_up_symbol(function);
    SYMBOLS.with_borrow_mut(|known| known.insert(function.to_u32(), found));
    found
}

fn look_up_symbol(function: Oid) -> Option<(Library, &'static str)> {
    let (mut path, mut symbol) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `fmgr_symbol` gives C strings in the current memory context, and a library only
    // together with a symbol. The name is copied before this function returns.
    let [path, name] = unsafe {
        pg_sys::fmgr_symbol(function, &mut path, &mut symbol);
        (!path.is_null()).then(|| [path, symbol].map(|text| CStr::from_ptr(text).to_str().ok()))?
    };
    // The file may be named with a minor version or a suffix, as in `postgis-3.4.so`.
    let library = match path?.rsplit('/').next()?.split('.').next()? {
        "geoprefix" => Library::Ours,
        "postgis-3" => Library::Postgis,
        _ => return None,
    };
    let name = name?;
    NAMES.with_borrow_mut(|names| {
        let lasting = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
        names.insert(lasting);
        Some((library, lasting))
    })
}

fn is_built_in(object: Oid) -> bool {
    object.to_u32() < pg_sys::FirstNormalObjectId
}

/// The name of a type, if it is one of this extension's, or another that its scans use.
pub fn type_name(type_oid: Oid) -> Option<&'static str> {
    match type_oid {
        pg_sys::BOOLOID => Some("bool"),
        pg_sys::FLOAT8OID => Some("float8"),
        pg_sys::INT4OID => Some("int4"),
        pg_sys::INT8OID => Some("int8"),
        pg_sys::POINTOID => Some("point"),
        pg_sys::BOXOID => Some("box"),
        _ if is_built_in(type_oid) => None,
        _ => match linkage(input_function(type_oid))? {
            (Library::Ours, input) => input.strip_suffix("_in_wrapper"),
            (Library::Postgis, "LWGEOM_in") => Some("geometry"),
            (Library::Postgis, "geography_in") => Some("geography"),
            (Library::Postgis, "ellipsoid_in") => Some("spheroid"),
            (Library::Postgis, _) => None,
        },
    }
}

pub fn is_our_type(type_oid: Oid) -> bool {
    symbol(input_function(type_oid)).is_some()
}

/// The type that the first column of a table's partition key is compared as.
pub fn first_partition_type(table: Oid) -> Option<Oid> {
    /// The number of `partclass` in `pg_partitioned_table`, which pgrx has no bindings for.
    const CLASSES: i16 = 6;
    let (cache, mut is_null) = (pg_sys::SysCacheIdentifier::PARTRELID as i32, false);
    // SAFETY: the cache's one key is the table. The column is a vector of at least one class, and
    // is read before the row is released.
    unsafe {
        let row = pg_sys::SearchSysCache1(cache, table.into());
        row.as_ref()?;
        let classes = pg_sys::SysCacheGetAttr(cache, row, CLASSES, &mut is_null);
        let first = *(*classes.cast_mut_ptr::<pg_sys::oidvector>()).values.as_ptr();
        pg_sys::ReleaseSysCache(row);
        Some(pg_sys::get_opclass_input_type(first))
    }
}

pub fn input_function(type_oid: Oid) -> Oid {
    let (mut input, mut parameter) = (Oid::INVALID, Oid::INVALID);
    // SAFETY: both pointers are to locals; an unknown type raises an error.
    unsafe { pg_sys::getTypeInputInfo(type_oid, &mut input, &mut parameter) };
    input
}

/// One of this extension's functions: its name in SQL, and the Rust function behind it.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub name: &'static CStr,
    pub symbol: &'static str,
}

impl Declared {
    /// Finds the overload for these types, in the schema of another of the extension's functions.
    /// `None` if there is none, as in a database that has not been updated, or if another symbol
    /// is behind it.
    pub fn find(self, beside: Oid, arg_types: &[Oid]) -> Option<Oid> {
        // SAFETY: the cache's keys are a name, a vector of types and a schema.
        let found = unsafe {
            pg_sys::GetSysCacheOid(
                pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as i32,
                pg_sys::Anum_pg_proc_oid as i16,
                self.name.as_ptr().into(),
                pg_sys::buildoidvector(arg_types.as_ptr(), arg_types.len() as i32).into(),
                pg_sys::get_func_namespace(beside).into(),
                pg_sys::Datum::null(),
            )
        };
        (symbol(found) == Some(self.symbol)).then_some(found)
    }
}

/// The B-tree operator family that gives a type its usual order.
pub fn btree_family(type_oid: Oid) -> Oid {
    // SAFETY: entries of the type cache last as long as the backend.
    unsafe {
        (*pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32)).btree_opf
    }
}

/// The operator that a family has for these operand types under a strategy number.
pub fn family_operator(family: Oid, left: Oid, right: Oid, strategy: u32) -> Option<Oid> {
    // SAFETY: a look-up by OIDs.
    let operator = unsafe { pg_sys::get_opfamily_member(family, left, right, strategy as i16) };
    (operator != Oid::INVALID).then_some(operator)
}

/// The number of a B-tree's comparison among its support functions.
pub const ORDER_FUNCTION: i16 = 1;

/// A B-tree family's three-way comparison of two types, or else an invalid OID.
pub fn order_function(family: Oid, left: Oid, right: Oid) -> Oid {
    // SAFETY: a look-up by OIDs.
    unsafe { pg_sys::get_opfamily_proc(family, left, right, ORDER_FUNCTION) }
}

/// The function that implements an operator.
pub fn operator_function(operator: Oid) -> Oid {
    // SAFETY: a look-up by OID.
    unsafe { pg_sys::get_opcode(operator) }
}

/// The operator that gives the same result with its operands swapped, or else an invalid OID.
pub fn commutator(operator: Oid) -> Oid {
    // SAFETY: a look-up by OID.
    unsafe { pg_sys::get_commutator(operator) }
}
