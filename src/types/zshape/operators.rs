//! Whether shapes intersect or contain one another. A box takes part as the shape with the same keys.

use geoprefix_core::region::BBox;
use pgrx::prelude::*;

use super::PreparedShape;
use crate::pg::datum::Sql;

#[pg_extern(sql = false)]
fn zshape_meets_shape(a: Sql<PreparedShape>, b: Sql<PreparedShape>) -> bool {
    a.intersects(&b)
}

#[pg_extern(sql = false)]
fn zshape_holds_shape(outer: Sql<PreparedShape>, inner: Sql<PreparedShape>) -> bool {
    outer.covers(&inner)
}

#[pg_extern(sql = false)]
fn zshape_in_shape(inner: Sql<PreparedShape>, outer: Sql<PreparedShape>) -> bool {
    zshape_holds_shape(outer, inner)
}

#[pg_extern(sql = false)]
fn zshape_meets_box(shape: Sql<PreparedShape>, bbox: Sql<BBox>) -> bool {
    shape.intersects_box(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_meets_shape(bbox: Sql<BBox>, shape: Sql<PreparedShape>) -> bool {
    zshape_meets_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zshape_holds_box(shape: Sql<PreparedShape>, bbox: Sql<BBox>) -> bool {
    shape.covers_box(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_in_shape(bbox: Sql<BBox>, shape: Sql<PreparedShape>) -> bool {
    zshape_holds_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zbox_holds_shape(bbox: Sql<BBox>, shape: Sql<PreparedShape>) -> bool {
    shape.is_within_box(bbox.0)
}

#[pg_extern(sql = false)]
fn zshape_in_box(shape: Sql<PreparedShape>, bbox: Sql<BBox>) -> bool {
    zbox_holds_shape(bbox, shape)
}
