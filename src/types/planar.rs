//! Keys for `point`s on a plane.

use geo_types::Coord;
use geoprefix_core::Key;
use geoprefix_core::region::Extent;
use pgrx::pg_sys::{BOX, Point};
use pgrx::prelude::*;

use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

pub fn coord(point: Point) -> Coord {
    Coord { x: point.x, y: point.y }
}

/// Raises an error if the box is empty or not finite.
pub fn extent(corners: BOX) -> Extent {
    Extent::new(coord(corners.low), coord(corners.high)).or_raise()
}

#[pg_extern(sql = false)]
fn zkey_planar(point: Point, corners: BOX) -> Sql<Key> {
    Sql(extent(corners).key(coord(point)).or_raise())
}
