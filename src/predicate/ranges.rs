//! The SQL functions that give a region's ranges of keys.
//!
//! `zkey_ranges` gives users the pre-filter, to join on by hand. `geoprefix_bound` is for the planner:
//! PostgreSQL prunes partitions at run time only by comparisons of the key with an expression, so it
//! is shown `key BETWEEN geoprefix_bound(0, …) AND geoprefix_bound(1, …) OR …`.

use std::any::Any;
use std::cell::Cell;

use geoprefix_core::postgis::{Question, Space, Spheroid, WithUnplaced};
use geoprefix_core::region::{BBox, Disc, StoredCircle, Union, cover};
use geoprefix_core::{Key, KeyRange, Region, in_range};
use pgrx::pg_sys::{BOX, Point};
use pgrx::prelude::*;

use super::form::{Reach, everywhere};
use super::operand::Operand;
use super::postgis::Asked;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;
use crate::types::ShapeArg;
use crate::types::planar::{coord, extent};

/// Enough to keep apart the four sides of a crossing of the curve's seams.
pub const RUN_TIME_RANGES: usize = 8;

type Ranges = TableIterator<'static, (Sql<Key>, Sql<Key>)>;

fn ranges(operand: Operand, reach: Reach, meters: f64, max_ranges: i32) -> Ranges {
    let max_ranges = in_range("max_ranges", max_ranges, 1..=10_000).or_raise();
    let ranges = cover::ranges(&*reach.region(operand, meters), max_ranges as usize);
    TableIterator::new(ranges.into_iter().map(|range| (Sql(range.lo), Sql(range.hi))))
}

#[pg_extern(sql = false)]
fn zkey_ranges_circle(
    center: Sql<Key>,
    meters: f64,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(Operand::Key(center.0), Reach::Radius, meters, max_ranges)
}

#[pg_extern(sql = false)]
fn zkey_ranges_box(
    bbox: Sql<BBox>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(Operand::BBox(bbox.0), Reach::Inside, 0.0, max_ranges)
}

#[pg_extern(sql = false)]
fn zkey_ranges_zcircle(
    circle: Sql<StoredCircle>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(Operand::Circle(circle.0), Reach::Inside, 0.0, max_ranges)
}

#[pg_extern(sql = false)]
fn zkey_ranges_shape(
    shape: Sql<ShapeArg<'_>>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(Operand::Shape(shape.0), Reach::Inside, 0.0, max_ranges)
}

#[pg_extern(sql = false)]
fn zshape_ranges(
    shape: Sql<ShapeArg<'_>>,
    meters: f64,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(Operand::Shape(shape.0), Reach::Radius, meters, max_ranges)
}

/// The ranges of one region, and a value that tells that region from every other.
struct Cover {
    name: Box<dyn Any>,
    ranges: Vec<KeyRange>,
}

thread_local! {
    /// Pruning asks for every end of one region in turn.
    static LAST: Cell<Option<Cover>> = const { Cell::new(None) };
}

/// Even positions are starts and odd ones ends. Past the last it is NULL, which matches nothing.
fn bound<Name: PartialEq + 'static>(
    position: i32,
    name: Name,
    region: impl FnOnce() -> Box<dyn Region>,
) -> Option<Sql<Key>> {
    let position = usize::try_from(position).ok()?;
    let last = LAST.take().filter(|last| last.name.downcast_ref() == Some(&name));
    let cover = last.unwrap_or_else(|| Cover {
        ranges: cover::ranges(&*region(), RUN_TIME_RANGES),
        name: Box::new(name),
    });
    let range = cover.ranges.get(position / 2).copied();
    LAST.set(Some(cover));
    range.map(|range| Sql(if position % 2 == 0 { range.lo } else { range.hi }))
}

/// `<=` differs from a radius only in matching more for NaN, so this serves both.
#[pg_extern(sql = false)]
fn bound_of_circle(position: i32, center: Sql<Key>, meters: f64) -> Option<Sql<Key>> {
    bound(position, (center.0, meters), || Reach::AtMost.region(Operand::Key(center.0), meters))
}

#[pg_extern(sql = false)]
fn bound_of_corridor(position: i32, shape: Sql<ShapeArg<'_>>, meters: f64) -> Option<Sql<Key>> {
    bound(position, (shape.identity(), meters), || {
        Reach::AtMost.region(Operand::Shape(shape.0), meters)
    })
}

#[pg_extern(sql = false)]
fn bound_of_box(position: i32, bbox: Sql<BBox>) -> Option<Sql<Key>> {
    bound(position, bbox.0, || Box::new(bbox.0))
}

#[pg_extern(sql = false)]
fn bound_of_cell(position: i32, cell: Sql<geoprefix_core::Cell>) -> Option<Sql<Key>> {
    bound_of_box(position, Sql(cell.rect().into()))
}

#[pg_extern(sql = false)]
fn bound_of_zcircle(position: i32, circle: Sql<StoredCircle>) -> Option<Sql<Key>> {
    bound(position, circle.0, || Reach::Inside.region(Operand::Circle(circle.0), 0.0))
}

#[pg_extern(sql = false)]
fn bound_of_shape(position: i32, shape: Sql<ShapeArg<'_>>) -> Option<Sql<Key>> {
    bound(position, shape.identity(), || Box::new(shape.prepared()))
}

#[pg_extern(sql = false)]
fn bound_of_disc(position: i32, center: Point, radius: f64, corners: BOX) -> Option<Sql<Key>> {
    let (plane, center) = (extent(corners), coord(center));
    let disc = || Disc::new(plane, center, radius).map_or_else(everywhere, |disc| Box::new(disc));
    bound(position, (plane, center, radius), disc)
}

/// The questions that [`bound_of_postgis`] takes, by their positions here.
pub(super) const QUESTIONS: [Question; 10] = [
    Question::BoxOverlaps,
    Question::BoxInside,
    Question::BoxContains,
    Question::Intersects,
    Question::Within,
    Question::CoveredBy,
    Question::Contains,
    Question::Covers,
    Question::DWithin,
    Question::DistanceAtMost,
];

/// On the globe, the ranges serve both the sphere and the spheroid.
#[pg_extern(sql = false)]
fn bound_of_postgis(
    position: i32,
    question: i32,
    on_globe: bool,
    srid: i32,
    other: &[u8],
    distance: f64,
) -> Option<Sql<Key>> {
    let question = QUESTIONS
        [in_range("question", question, 0..=QUESTIONS.len() as u32 - 1).or_raise() as usize];
    let globes = [Spheroid::WGS84, Spheroid::SPHERE].map(Space::Geography);
    let spaces = if on_globe { &globes[..] } else { &[Space::Plane] };
    let asked: Vec<_> =
        spaces.iter().map(|&space| Asked { question, space, srid, distance }).collect();
    let regions = || Union::new(asked.iter().map(|asked| asked.region(other)).collect());
    bound(position, (asked.clone(), other.to_vec()), || Box::new(WithUnplaced(Box::new(regions()))))
}
