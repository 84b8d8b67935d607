//! `zbox`: a map viewport.

use std::ffi::{CStr, CString};

use geoprefix_core::region::BBox;
use geoprefix_core::{Key, Region, geometry};
use pgrx::Internal;
use pgrx::prelude::*;

use super::datum::{Jsonb, Sql, c_string, from_server_encoding, received_exactly};
use crate::error::OrRaise;

#[pg_extern(sql = false)]
fn zbox_in(text: &CStr) -> Sql<BBox> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zbox_out(bbox: Sql<BBox>) -> CString {
    c_string(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_recv(message: Internal) -> Sql<BBox> {
    Sql(BBox::from_bytes(received_exactly(message, "zbox")).or_raise())
}

#[pg_extern(sql = false)]
fn zbox_new(west: f64, south: f64, east: f64, north: f64) -> Sql<BBox> {
    Sql(BBox::new(west, south, east, north).or_raise())
}

#[pg_extern(sql = false)]
fn zbox_tile(zoom: i32, x: i32, y: i32) -> Option<Sql<BBox>> {
    BBox::tile(zoom, x, y).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zbox_southwest(bbox: Sql<BBox>) -> Sql<Key> {
    Sql(bbox.0.southwest())
}

#[pg_extern(sql = false)]
fn zbox_northeast(bbox: Sql<BBox>) -> Sql<Key> {
    Sql(bbox.0.northeast())
}

#[pg_extern(sql = false)]
fn zbox_geojson(bbox: Sql<BBox>) -> Sql<Jsonb> {
    Sql(Jsonb(geometry::to_geojson(&bbox.0.to_geometry())))
}

#[pg_extern(sql = false)]
fn zkey_in_box(key: Sql<Key>, bbox: Sql<BBox>) -> bool {
    bbox.0.contains(key.0)
}

#[pg_extern(sql = false)]
fn zbox_holds_key(bbox: Sql<BBox>, key: Sql<Key>) -> bool {
    zkey_in_box(key, bbox)
}
