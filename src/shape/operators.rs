//! The predicates on shapes. A box takes part as the shape with the same keys.

use geoprefix_core::region::BBox;
use geoprefix_core::shape::Prepared;
use geoprefix_core::{Key, Region};
use pgrx::prelude::*;

use super::Ready;
use crate::types::Sql;

fn box_shape(bbox: BBox) -> Prepared {
    Prepared::new(&bbox.into())
}

#[pg_extern(sql = false)]
fn zkey_in_shape(key: Sql<Key>, shape: Sql<Ready>) -> bool {
    shape.0.0.contains(key.0)
}

#[pg_extern(sql = false)]
fn zshape_holds_key(shape: Sql<Ready>, key: Sql<Key>) -> bool {
    zkey_in_shape(key, shape)
}

#[pg_extern(sql = false)]
fn zshape_meets_shape(a: Sql<Ready>, b: Sql<Ready>) -> bool {
    a.0.0.intersects(&b.0.0)
}

#[pg_extern(sql = false)]
fn zshape_holds_shape(outer: Sql<Ready>, inner: Sql<Ready>) -> bool {
    outer.0.0.covers(&inner.0.0)
}

#[pg_extern(sql = false)]
fn zshape_in_shape(inner: Sql<Ready>, outer: Sql<Ready>) -> bool {
    zshape_holds_shape(outer, inner)
}

#[pg_extern(sql = false)]
fn zshape_meets_box(shape: Sql<Ready>, bbox: Sql<BBox>) -> bool {
    shape.0.0.intersects_box(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_meets_shape(bbox: Sql<BBox>, shape: Sql<Ready>) -> bool {
    zshape_meets_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zshape_holds_box(shape: Sql<Ready>, bbox: Sql<BBox>) -> bool {
    shape.0.0.covers(&box_shape(bbox.0))
}

#[pg_extern(sql = false)]
fn zbox_in_shape(bbox: Sql<BBox>, shape: Sql<Ready>) -> bool {
    zshape_holds_box(shape, bbox)
}

#[pg_extern(sql = false)]
fn zbox_holds_shape(bbox: Sql<BBox>, shape: Sql<Ready>) -> bool {
    box_shape(bbox.0).covers(&shape.0.0)
}

#[pg_extern(sql = false)]
fn zshape_in_box(shape: Sql<Ready>, bbox: Sql<BBox>) -> bool {
    zbox_holds_shape(bbox, shape)
}
