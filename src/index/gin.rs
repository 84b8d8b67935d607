//! GIN support for shapes. The index holds the cells that cover each shape. It finds the shapes that
//! may intersect the query, and every operator is then tested on the row.

use geoprefix_core::shape::{Prepared, gin};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use super::{predicate_of, refuse};
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;
use crate::pg::memory::array;
use crate::predicate::{Kind, Operand, Syntax};
use crate::types::ShapeArg;

/// A shape being indexed is not about to be asked again, so it skips the cache.
#[pg_extern(sql = false)]
fn zshape_gin_extract_value(
    shape: Sql<ShapeArg<'_>>,
    count: Sql<Datum>,
    _nulls: Sql<Datum>,
) -> Sql<Datum> {
    let keys = gin::keys(&shape.with_bytes(Prepared::from_stored).or_raise());
    // SAFETY: GIN passes a place for the count.
    unsafe { *count.cast_mut_ptr() = keys.len() as i32 };
    Sql(array(&keys).into())
}

/// A range of keys is a partial match on its first, with its last as the extra data.
#[pg_extern(sql = false)]
fn zshape_gin_extract_query(
    query: Sql<Datum>,
    count: Sql<Datum>,
    strategy: i16,
    is_partial: Sql<Datum>,
    extra: Sql<Datum>,
    _nulls: Sql<Datum>,
    _search_mode: Sql<Datum>,
) -> Sql<Datum> {
    let kind = predicate_of(Kind::Shape, Syntax::Plain, strategy).operands[1];
    // SAFETY: GIN passes an operator's strategy with its right operand.
    let probes = match unsafe { Operand::from_datum(kind, query.0) } {
        Some(Operand::Key(key)) => gin::point_probes(key),
        Some(Operand::Shape(shape)) => gin::shape_probes(&shape.prepared()),
        Some(Operand::BBox(bbox)) => gin::box_probes(bbox),
        _ => refuse(strategy),
    };
    let (firsts, lasts): (Vec<i64>, Vec<i64>) =
        probes.iter().map(|p| (*p.start(), *p.end())).unzip();
    let partial: Vec<bool> = probes.iter().map(|probe| probe.start() < probe.end()).collect();
    let lasts = array(&lasts);
    let pointers: Vec<_> = (0..probes.len()).map(|i| lasts.wrapping_add(i)).collect();
    // SAFETY: GIN passes places for the count and the two arrays.
    unsafe {
        *count.cast_mut_ptr() = probes.len() as i32;
        *is_partial.cast_mut_ptr() = array(&partial);
        *extra.cast_mut_ptr() = array(&pointers);
    }
    Sql(array(&firsts).into())
}

#[pg_extern(sql = false)]
fn zshape_gin_compare_partial(_first: i64, key: i64, _strategy: i16, last: Sql<Datum>) -> i32 {
    // SAFETY: this is the extra data from `zshape_gin_extract_query`.
    i32::from(key > unsafe { *last.cast_mut_ptr::<i64>() })
}

/// GIN derives the two-valued form from this one.
#[pg_extern(sql = false)]
fn zshape_gin_triconsistent(
    found: Sql<Datum>,
    _strategy: i16,
    _query: Sql<Datum>,
    count: i32,
    _extra: Sql<Datum>,
    _keys: Sql<Datum>,
    _nulls: Sql<Datum>,
) -> i8 {
    // SAFETY: GIN passes one `GinTernaryValue` for each probe.
    let found = unsafe { std::slice::from_raw_parts(found.cast_mut_ptr::<u8>(), count as usize) };
    let any = found.iter().any(|&hit| u32::from(hit) != pg_sys::GIN_FALSE);
    (if any { pg_sys::GIN_MAYBE } else { pg_sys::GIN_FALSE }) as i8
}
