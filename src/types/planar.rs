//! Keys for `point`s on a plane.

use geo_types::Coord;
use geoprefix_core::Key;
use geoprefix_core::region::Extent;
use pgrx::pg_sys::{BOX, Datum, Point};
use pgrx::prelude::*;

use super::Sql;
use crate::error::OrRaise;

pub(super) fn coord(point: Point) -> Coord {
    Coord { x: point.x, y: point.y }
}

pub(super) fn extent(corners: BOX) -> Extent {
    Extent::new(coord(corners.low), coord(corners.high)).or_raise()
}

/// # Safety
/// `datum` is a `point`.
pub unsafe fn coord_at(datum: Datum) -> Coord {
    // SAFETY: the caller's promise.
    coord(unsafe { *datum.cast_mut_ptr() })
}

/// # Safety
/// `datum` is a `box`.
pub unsafe fn extent_at(datum: Datum) -> Extent {
    // SAFETY: the caller's promise.
    extent(unsafe { *datum.cast_mut_ptr() })
}

#[pg_extern(sql = false)]
fn zkey_planar(point: Point, corners: BOX) -> Sql<Key> {
    Sql(extent(corners).key(coord(point)).or_raise())
}

/// Uses PostgreSQL's own distance, and its rule that NaN is above every number.
#[pg_extern(sql = false)]
fn zkey_planar_dwithin(point: Point, center: Point, radius: f64, corners: BOX) -> bool {
    extent(corners);
    let ends = [&point, &center].map(|end| Some(std::ptr::from_ref(end).into()));
    // SAFETY: `point_distance` takes two pointers to points, and returns a double.
    let distance = unsafe { pgrx::direct_function_call::<f64>(pg_sys::point_distance, &ends) };
    radius.is_nan() || distance.is_some_and(|distance| distance <= radius)
}
