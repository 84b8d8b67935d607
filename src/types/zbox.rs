//! `zbox`: a map viewport.

use std::ffi::{CStr, CString};

use geoprefix_core::region::BBox;
use geoprefix_core::tile::Tile;
use geoprefix_core::{Key, format};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use crate::pg::datum::{Owned, Received, Sql, Stored};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::memory;
use crate::pg::text::{c_string, from_server_encoding};

// SAFETY: its datum is of the type `zbox`, and it refers to nothing.
unsafe impl Stored for BBox {
    const SQL_NAME: &'static str = "zbox";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zbox` points to 16 bytes.
        Self::from_bytes(unsafe { *datum.cast_mut_ptr() }).or_raise()
    }

    fn into_datum(self) -> Datum {
        memory::array(&self.to_bytes()).into()
    }
}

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
