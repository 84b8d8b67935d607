//! `zcell_cover`: the cells of one length that a region intersects, to pick partitions or shards.

use geoprefix_core::region::{BBox, StoredCircle};
use geoprefix_core::{Cell, Region, in_range, region::cover};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::array::ArrayOf;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

/// `region` is `None` if it is empty.
fn cells(region: Option<&dyn Region>, bits: i32) -> ArrayOf<Cell> {
    let bits = in_range("bits", bits, 0..=Cell::MAX_BITS).or_raise();
    ArrayOf(region.map_or_else(Vec::new, |region| cover::cells_of_length(region, bits).or_raise()))
}

#[pg_extern(sql = false)]
fn zcell_cover_circle(circle: Sql<StoredCircle>, bits: i32) -> ArrayOf<Cell> {
    cells(circle.0.region().as_ref().map(|circle| circle as &dyn Region), bits)
}

#[pg_extern(sql = false)]
fn zcell_cover_box(bbox: Sql<BBox>, bits: i32) -> ArrayOf<Cell> {
    cells(Some(&bbox.0), bits)
}

#[pg_extern(sql = false)]
fn zcell_cover_shape(shape: Sql<ShapeArg<'_>>, bits: i32) -> ArrayOf<Cell> {
    cells(Some(&*shape.prepared()), bits)
}
