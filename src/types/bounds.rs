//! `geoprefix_bound`: one end of one of a region's ranges, for run-time partition pruning.

use std::cell::RefCell;

use geoprefix_core::region::BBox;
use geoprefix_core::shape::Digest;
use geoprefix_core::{Cell, Key, KeyRange, Region, cover};
use pgrx::pg_sys::{BOX, Point};
use pgrx::prelude::*;

use super::Sql;
use super::planar::{coord, extent};
use crate::condition::{at_most, disc};
use crate::shape::Ready;

/// Enough to keep apart the four sides of a crossing of the curve's seams.
pub const RUN_TIME_RANGES: usize = 8;

#[derive(PartialEq)]
enum Asked {
    Circle(Key, f64),
    Box(BBox),
    Shape(Digest),
    Disc([f64; 7]),
}

thread_local! {
    /// Pruning asks for every end of one region in turn.
    static LAST: RefCell<Option<(Asked, Vec<KeyRange>)>> = const { RefCell::new(None) };
}

/// Even positions are starts and odd ones ends. Past the last it is NULL, which matches nothing.
fn bound(
    position: i32,
    asked: Asked,
    region: impl FnOnce() -> Box<dyn Region>,
) -> Option<Sql<Key>> {
    LAST.with_borrow_mut(|last| {
        last.take_if(|(known, _)| *known != asked);
        let (_, ranges) =
            last.get_or_insert_with(|| (asked, cover::ranges(&*region(), RUN_TIME_RANGES)));
        let range = ranges.get(usize::try_from(position).ok()? / 2)?;
        Some(Sql(if position % 2 == 0 { range.lo } else { range.hi }))
    })
}

#[pg_extern(sql = false)]
fn bound_of_circle(position: i32, center: Sql<Key>, meters: f64) -> Option<Sql<Key>> {
    bound(position, Asked::Circle(center.0, meters), || at_most(center.0, meters))
}

#[pg_extern(sql = false)]
fn bound_of_box(position: i32, bbox: Sql<BBox>) -> Option<Sql<Key>> {
    bound(position, Asked::Box(bbox.0), || Box::new(bbox.0))
}

#[pg_extern(sql = false)]
fn bound_of_cell(position: i32, cell: Sql<Cell>) -> Option<Sql<Key>> {
    bound_of_box(position, Sql(cell.0.rect().into()))
}

#[pg_extern(sql = false)]
fn bound_of_shape(position: i32, shape: Sql<Ready>) -> Option<Sql<Key>> {
    let Ready(shape, digest) = shape.0;
    bound(position, Asked::Shape(digest), || Box::new(shape))
}

#[pg_extern(sql = false)]
fn bound_of_disc(position: i32, center: Point, radius: f64, corners: BOX) -> Option<Sql<Key>> {
    let BOX { low, high } = corners;
    let asked = Asked::Disc([center.x, center.y, radius, low.x, low.y, high.x, high.y]);
    bound(position, asked, || disc(extent(corners), coord(center), radius))
}
