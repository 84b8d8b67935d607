//! `zbox`: a map viewport.

use std::ffi::{CStr, CString};

use geoprefix_core::region::BBox;
use geoprefix_core::tile::Tile;
use geoprefix_core::{Key, format};
use pgrx::prelude::*;

use crate::pg::datum::{Received, Sql, stored_as};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::text::{c_string, from_server_encoding};

stored_as!(BBox, "zbox", [u8; 16], |bytes| BBox::from_bytes(bytes).or_raise(), BBox::to_bytes);

#[pg_extern(sql = false)]
fn zbox_in(text: &CStr) -> Sql<BBox> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zbox_out(bbox: Sql<BBox>) -> CString {
    c_string(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_recv(message: Sql<Received<'_>>) -> Sql<BBox> {
    Sql(BBox::from_bytes(message.0.exactly("zbox")).or_raise())
}

#[pg_extern(sql = false)]
fn zbox_new(west: f64, south: f64, east: f64, north: f64) -> Sql<BBox> {
    Sql(BBox::new(west, south, east, north).or_raise())
}

#[pg_extern(sql = false)]
fn zbox_tile(zoom: i32, x: i32, y: i32) -> Option<Sql<BBox>> {
    Tile::new(zoom, x, y).map(Tile::keys).or_raise().map(Sql)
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
    Sql(Jsonb(format::to_geojson(&bbox.0.to_geometry())))
}
