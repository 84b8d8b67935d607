//! Whether shapes intersect or contain one another. A box takes part as the shape with the same keys.

use std::rc::Rc;

use geoprefix_core::Region;
use geoprefix_core::region::BBox;
use geoprefix_core::shape::Prepared;
use pgrx::prelude::*;

use super::LazyShape;
use crate::pg::datum::Sql;

/// Each question here is false for shapes whose bounds are apart.
fn bounds_intersect(a: &LazyShape, b: &LazyShape) -> bool {
    a.bounds().zip(b.bounds()).is_some_and(|(a, b)| a.intersection(b).is_some())
}

fn prepared_near(shape: &LazyShape, bbox: BBox) -> Option<Rc<Prepared>> {
    shape.prepared_if(|bounds| bbox.trim(bounds).is_some())
}

#[pg_extern(sql = false)]
fn zshape_meets_shape(a: Sql<LazyShape<'_>>, b: Sql<LazyShape<'_>>) -> bool {
    bounds_intersect(&a, &b) && a.prepared().intersects(&b.prepared())
}

#[pg_extern(sql = false)]
fn zshape_holds_shape(outer: Sql<LazyShape<'_>>, inner: Sql<LazyShape<'_>>) -> bool {
    bounds_intersect(&outer, &inner) && outer.prepared().covers(&inner.prepared())
}

#[pg_extern(sql = false)]
fn zshape_in_shape(inner: Sql<LazyShape<'_>>, outer: Sql<LazyShape<'_>>) -> bool {
    zshape_holds_shape(outer, inner)
}

#[pg_extern(sql = false)]
fn zshape_meets_box(shape: Sql<LazyShape<'_>>, bbox: Sql<BBox>) -> bool {
    prepared_near(&shape, bbox.0).is_some_and(|shape| shape.intersects_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zbox_meets_shape(bbox: Sql<BBox>, shape: Sql<LazyShape<'_>>) -> bool {
    zshape_meets_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zshape_holds_box(shape: Sql<LazyShape<'_>>, bbox: Sql<BBox>) -> bool {
    prepared_near(&shape, bbox.0).is_some_and(|shape| shape.covers_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zbox_in_shape(bbox: Sql<BBox>, shape: Sql<LazyShape<'_>>) -> bool {
    zshape_holds_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zbox_holds_shape(bbox: Sql<BBox>, shape: Sql<LazyShape<'_>>) -> bool {
    prepared_near(&shape, bbox.0).is_some_and(|shape| shape.is_within_box(bbox.0))
}

#[pg_extern(sql = false)]
fn zshape_in_box(shape: Sql<LazyShape<'_>>, bbox: Sql<BBox>) -> bool {
    zbox_holds_shape(bbox, shape)
}
