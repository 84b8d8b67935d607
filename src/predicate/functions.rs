//! The SQL functions that test or measure a key. Those between two regions are with their types.

use geoprefix_core::region::{BBox, StoredCircle, geodesy};
use geoprefix_core::{Cell, Key, Rect, Region};
use pgrx::pg_sys::{BOX, Point};
use pgrx::prelude::*;

use crate::pg::datum::{Sql, point_distance};
use crate::types::ShapeArg;
use crate::types::planar::extent;

#[pg_extern(sql = false)]
fn zkey_dwithin(a: Sql<Key>, b: Sql<Key>, meters: f64) -> bool {
    geodesy::within(a.0, b.0, meters)
}

#[pg_extern(sql = false)]
fn zkey_distance(a: Sql<Key>, b: Sql<Key>) -> f64 {
    geodesy::distance(a.0, b.0)
}

#[pg_extern(sql = false)]
fn zkey_in_box(key: Sql<Key>, bbox: Sql<BBox>) -> bool {
    bbox.contains(key.0)
}

#[pg_extern(sql = false)]
fn zbox_holds_key(bbox: Sql<BBox>, key: Sql<Key>) -> bool {
    zkey_in_box(key, bbox)
}

#[pg_extern(sql = false)]
fn zkey_in_cell(key: Sql<Key>, cell: Sql<Cell>) -> bool {
    cell.range().contains(key.0)
}

#[pg_extern(sql = false)]
fn zcell_holds_key(cell: Sql<Cell>, key: Sql<Key>) -> bool {
    zkey_in_cell(key, cell)
}

#[pg_extern(sql = false)]
fn zkey_in_circle(key: Sql<Key>, circle: Sql<StoredCircle>) -> bool {
    circle.0.contains(key.0)
}

#[pg_extern(sql = false)]
fn zcircle_holds_key(circle: Sql<StoredCircle>, key: Sql<Key>) -> bool {
    zkey_in_circle(key, circle)
}

#[pg_extern(sql = false)]
fn zkey_in_shape(key: Sql<Key>, shape: Sql<ShapeArg<'_>>) -> bool {
    let (x, y) = key.steps();
    let has_key = |bounds: Rect| {
        (bounds.west..=bounds.east).contains(&x) && (bounds.south..=bounds.north).contains(&y)
    };
    shape.prepared_if(has_key).is_some_and(|shape| shape.contains(key.0))
}

#[pg_extern(sql = false)]
fn zshape_holds_key(shape: Sql<ShapeArg<'_>>, key: Sql<Key>) -> bool {
    zkey_in_shape(key, shape)
}

#[pg_extern(sql = false)]
fn zshape_distance(shape: Sql<ShapeArg<'_>>, key: Sql<Key>) -> Option<f64> {
    shape.prepared().distance_to(key.0)
}

#[pg_extern(sql = false)]
fn zkey_shape_distance(key: Sql<Key>, shape: Sql<ShapeArg<'_>>) -> Option<f64> {
    zshape_distance(shape, key)
}

/// NULL for an empty shape, as the comparison of its distance is.
#[pg_extern(sql = false)]
fn zshape_dwithin(shape: Sql<ShapeArg<'_>>, key: Sql<Key>, meters: f64) -> Option<bool> {
    let shape = shape.prepared();
    (shape.edge_count() > 0).then(|| shape.is_within(key.0, meters))
}

/// `zshape_dwithin` with two operands, which is all that an index condition can have.
#[pg_extern(sql = false)]
fn zshape_in_reach(shape: Sql<ShapeArg<'_>>, circle: Sql<StoredCircle>) -> Option<bool> {
    zshape_dwithin(shape, Sql(circle.center()), circle.meters())
}

/// Uses PostgreSQL's own distance, and its rule that NaN is above every number.
#[pg_extern(sql = false)]
fn zkey_planar_dwithin(point: Point, center: Point, radius: f64, corners: BOX) -> bool {
    // A bad extent is an error with or without the index.
    extent(corners);
    let distance = point_distance(point, center);
    radius.is_nan() || distance <= radius
}
