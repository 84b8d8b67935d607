//! How two shapes lie, and how far apart. A box takes part as the shape with the same keys.

use std::rc::Rc;

use geoprefix_core::Region;
use geoprefix_core::region::BBox;
use geoprefix_core::shape::Prepared;
use pgrx::prelude::*;

use super::ShapeArg;
use crate::pg::datum::Sql;

/// Each question here is false for shapes whose bounds are apart.
fn bounds_intersect(a: ShapeArg, b: ShapeArg) -> bool {
    a.bounds().zip(b.bounds()).is_some_and(|(a, b)| a.intersection(b).is_some())
}

fn prepared_near(shape: ShapeArg, bbox: BBox) -> Option<Rc<Prepared>> {
    shape.prepared_if(|bounds| bbox.trim(bounds).is_some())
}

#[pg_extern(sql = false)]
fn zshape_meets_shape(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>) -> bool {
    bounds_intersect(a.0, b.0) && a.prepared().intersects(&b.prepared())
}

#[pg_extern(sql = false)]
fn zshape_holds_shape(outer: Sql<ShapeArg<'_>>, inner: Sql<ShapeArg<'_>>) -> bool {
    bounds_intersect(outer.0, inner.0) && outer.prepared().covers(&inner.prepared())
}

#[pg_extern(sql = false)]
fn zshape_in_shape(inner: Sql<ShapeArg<'_>>, outer: Sql<ShapeArg<'_>>) -> bool {
    zshape_holds_shape(outer, inner)
}

#[pg_extern(sql = false)]
fn zshape_overlaps(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>) -> bool {
    bounds_intersect(a.0, b.0) && a.prepared().overlaps(&b.prepared())
}

#[pg_extern(sql = false)]
fn zshape_touches(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>) -> bool {
    bounds_intersect(a.0, b.0) && a.prepared().touches(&b.prepared())
}

#[pg_extern(sql = false)]
fn zshape_separation(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>) -> Option<f64> {
    a.prepared().separation(&b.prepared())
}

/// NULL for an empty shape, as the comparison of its separation is.
#[pg_extern(sql = false)]
fn zshape_within_distance(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>, meters: f64) -> Option<bool> {
    let (a, b) = (a.prepared(), b.prepared());
    (a.edge_count() > 0 && b.edge_count() > 0).then(|| a.is_near(&b, meters))
}

/// A box that every shape within the distance intersects, which an index can search for.
#[pg_extern(sql = false)]
fn box_within_distance(shape: Sql<ShapeArg<'_>>, meters: f64) -> Option<Sql<BBox>> {
    shape.envelope().widened(meters).to_box().map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_meets_box(shape: Sql<ShapeArg<'_>>, bbox: Sql<BBox>) -> bool {
    prepared_near(shape.0, bbox.0).is_some_and(|shape| shape.intersects_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zbox_meets_shape(bbox: Sql<BBox>, shape: Sql<ShapeArg<'_>>) -> bool {
    zshape_meets_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zshape_holds_box(shape: Sql<ShapeArg<'_>>, bbox: Sql<BBox>) -> bool {
    prepared_near(shape.0, bbox.0).is_some_and(|shape| shape.covers_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zbox_in_shape(bbox: Sql<BBox>, shape: Sql<ShapeArg<'_>>) -> bool {
    zshape_holds_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zbox_holds_shape(bbox: Sql<BBox>, shape: Sql<ShapeArg<'_>>) -> bool {
    prepared_near(shape.0, bbox.0).is_some_and(|shape| shape.is_within_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zshape_in_box(shape: Sql<ShapeArg<'_>>, bbox: Sql<BBox>) -> bool {
    zbox_holds_shape(bbox, shape)
}
