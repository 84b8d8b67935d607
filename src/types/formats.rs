//! Keys and shapes to and from WKB, WKT and encoded polylines.

use geoprefix_core::shape::Shape;
use geoprefix_core::{Key, geometry};
use pgrx::prelude::*;

use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;
use crate::pg::text::{JsonbText, Text};

#[pg_extern(sql = false)]
fn zshape_from_wkb(wkb: &[u8]) -> Sql<Shape> {
    Sql(Shape::from_wkb(wkb).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_wkb(shape: Sql<Shape>) -> Vec<u8> {
    geometry::to_wkb(shape.0.geometry())
}

#[pg_extern(sql = false)]
fn zshape_wkt(shape: Sql<Shape>) -> Sql<String> {
    Sql(geometry::to_wkt(shape.0.geometry()))
}

#[pg_extern(sql = false)]
fn zshape_from_polyline(polyline: Sql<Text<'_>>, precision: i32) -> Sql<Shape> {
    Sql(Shape::from_polyline(&polyline, precision).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_polyline(shape: Sql<Shape>, precision: i32) -> Sql<String> {
    Sql(geometry::to_polyline(shape.0.geometry(), precision).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_shape(shape: Sql<Shape>) -> Sql<Key> {
    Sql(shape.0.to_key().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_wkb(wkb: &[u8]) -> Sql<Key> {
    zkey_from_shape(zshape_from_wkb(wkb))
}

#[pg_extern(sql = false)]
fn zkey_from_jsonb(json: Sql<JsonbText<'_>>) -> Sql<Key> {
    Sql(json.parse().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_wkb(key: Sql<Key>) -> Vec<u8> {
    geometry::to_wkb(&key.0.into())
}

#[pg_extern(sql = false)]
fn zkey_wkt(key: Sql<Key>) -> Sql<String> {
    Sql(geometry::to_wkt(&key.0.into()))
}
