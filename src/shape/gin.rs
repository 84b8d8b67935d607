//! GIN support for shapes. The index finds the shapes that may meet the query, and every operator
//! is then tested on the row.

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use geoprefix_core::shape::{Prepared, Shape, index};
use pgrx::Internal;
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use super::Ready;
use crate::nodes::{Expr, list_of, pointer};
use crate::types::{Sql, Stored};

/// Strategy numbers, as in the operator class. They tell the type on the right.
const WITH_KEY: i16 = 1;
const WITH_SHAPE: std::ops::RangeInclusive<i16> = 2..=4;
const LAST_STRATEGY: i16 = 7;

/// An array in the current memory context.
fn array<T>(items: impl ExactSizeIterator<Item = T>) -> *mut T {
    // SAFETY: there is room for every item, and `palloc` aligns for any of them.
    unsafe {
        let start = pg_sys::palloc(items.len() * size_of::<T>()).cast::<T>();
        items.enumerate().for_each(|(i, item)| start.add(i).write(item));
        start
    }
}

/// A shape being indexed is not about to be asked again, so it skips the cache.
#[pg_extern(sql = false)]
fn zshape_gin_extract_value(shape: Sql<Shape>, count: Internal) -> Internal {
    let keys = index::keys(&Prepared::new(&shape.0));
    // SAFETY: GIN passes a place for the count.
    unsafe { *pointer(count) = keys.len() as i32 };
    Some(array(keys.into_iter().map(Datum::from)).into()).into()
}

/// A range of keys is a partial match on its first, with its last as the extra data.
#[pg_extern(sql = false)]
fn zshape_gin_extract_query(
    query: Sql<Datum>,
    count: Internal,
    strategy: i16,
    partial: Internal,
    extra: Internal,
) -> Internal {
    let query = query.0;
    // SAFETY: the strategy fixes the query's type, and GIN passes places for the other results.
    unsafe {
        let probes = match strategy {
            WITH_KEY => index::point_probes(Key::from_datum(query)),
            _ if WITH_SHAPE.contains(&strategy) => index::shape_probes(&Ready::from_datum(query).0),
            _ => index::box_probes(BBox::from_datum(query)),
        };
        let lasts = array(probes.iter().map(|probe| *probe.end()));
        *pointer(count) = probes.len() as i32;
        *pointer(partial) = array(probes.iter().map(|probe| probe.start() < probe.end()));
        *pointer(extra) = array((0..probes.len()).map(|i| lasts.add(i)));
        Some(array(probes.iter().map(|probe| Datum::from(*probe.start()))).into()).into()
    }
}

#[pg_extern(sql = false)]
fn zshape_gin_compare_partial(_first: i64, key: i64, _strategy: i16, last: Internal) -> i32 {
    // SAFETY: this is the extra data from `zshape_gin_extract_query`.
    i32::from(key > unsafe { *pointer::<i64>(last) })
}

/// GIN derives the two-valued form from this one.
#[pg_extern(sql = false)]
fn zshape_gin_triconsistent(found: Internal, _strategy: i16, _query: Sql<Datum>, count: i32) -> i8 {
    // SAFETY: GIN passes one `GinTernaryValue` for each probe.
    let found = unsafe { std::slice::from_raw_parts(pointer::<u8>(found), count as usize) };
    let any = found.iter().any(|&hit| u32::from(hit) != pg_sys::GIN_FALSE);
    (if any { pg_sys::GIN_MAYBE } else { pg_sys::GIN_FALSE }) as i8
}

/// Restates a call of an operator's function as the operator, which the index can then serve.
///
/// # Safety
/// `request` comes from the planner.
pub unsafe fn index_condition(
    request: &mut pg_sys::SupportRequestIndexCondition,
) -> Option<*mut pg_sys::List> {
    // SAFETY: the caller's promise; the rest are catalog look-ups and fresh nodes.
    unsafe {
        let [mut indexed, mut other] = Expr::new(request.node).call()?.args.try_into().ok()?;
        let is_commuted = request.indexarg == 1;
        if is_commuted {
            std::mem::swap(&mut indexed, &mut other);
        }
        if (*request.index).relam != pg_sys::GIN_AM_OID
            || !pg_sys::is_pseudo_constant_for_index(request.root, other.as_ptr(), request.index)
        {
            return None;
        }
        let [left, right] = [indexed, other].map(Expr::base_type);
        let operator = (WITH_KEY..=LAST_STRATEGY)
            .map(|strategy| pg_sys::get_opfamily_member(request.opfamily, left, right, strategy))
            .find(|&operator| {
                let as_written =
                    if is_commuted { pg_sys::get_commutator(operator) } else { operator };
                pg_sys::get_opcode(as_written) == request.funcid
            })?;
        request.lossy = false;
        Some(list_of([Expr::comparing(operator, indexed, other).as_ptr::<()>()]))
    }
}
