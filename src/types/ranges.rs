//! `zkey_ranges`: the pre-filter, for users to join on by hand.

use geoprefix_core::region::BBox;
use geoprefix_core::{Key, Region, cover, in_range};
use pgrx::prelude::*;

use super::Sql;
use crate::condition::circle;
use crate::error::OrRaise;
use crate::shape::Ready;

fn ranges(region: &dyn Region, max_ranges: i32) -> Vec<(Sql<Key>, Sql<Key>)> {
    let max_ranges = in_range("max_ranges", max_ranges, 1..=10_000).or_raise();
    let ranges = cover::ranges(region, max_ranges as usize);
    ranges.into_iter().map(|range| (Sql(range.lo), Sql(range.hi))).collect()
}

#[pg_extern(sql = false)]
fn zkey_ranges_circle(
    center: Sql<Key>,
    meters: f64,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    TableIterator::new(ranges(&*circle(center.0, meters), max_ranges))
}

#[pg_extern(sql = false)]
fn zkey_ranges_box(
    bbox: Sql<BBox>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    TableIterator::new(ranges(&bbox.0, max_ranges))
}

#[pg_extern(sql = false)]
fn zkey_ranges_shape(
    shape: Sql<Ready>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    TableIterator::new(ranges(&shape.0.0, max_ranges))
}
