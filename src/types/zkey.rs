//! `zkey`: a place, stored as a `bigint` that sorts along the curve.

use std::ffi::{CStr, CString};

use geoprefix_core::{Key, curve::geohash, format, in_range};
use pgrx::prelude::*;

use crate::pg::datum::{Received, Sql, stored_as};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::text::{c_string, from_server_encoding};

stored_as!(Key, "zkey", i64, Key::from_bigint, Key::to_bigint);

#[pg_extern(sql = false)]
fn zkey_in(text: &CStr) -> Sql<Key> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_out(key: Sql<Key>) -> CString {
    c_string(key.0)
}

#[pg_extern(sql = false)]
fn zkey_recv(message: Sql<Received<'_>>) -> i64 {
    i64::from_be_bytes(message.0.exactly("zkey"))
}

#[pg_extern(sql = false)]
fn zkey_new(lon: f64, lat: f64) -> Sql<Key> {
    Sql(Key::new(lon, lat).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_lon(key: Sql<Key>) -> f64 {
    key.0.position().x
}

#[pg_extern(sql = false)]
fn zkey_lat(key: Sql<Key>) -> f64 {
    key.0.position().y
}

#[pg_extern(sql = false)]
fn zkey_from_point(point: pg_sys::Point) -> Sql<Key> {
    zkey_new(point.x, point.y)
}

#[pg_extern(sql = false)]
fn zkey_to_point(key: Sql<Key>) -> pg_sys::Point {
    let (x, y) = key.0.position().x_y();
    pg_sys::Point { x, y }
}

#[pg_extern(sql = false)]
fn zkey_geohash(key: Sql<Key>, chars: i32) -> String {
    geohash::encode(key.0, in_range("geohash length", chars, 1..=12).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_geohash(text: Sql<String>) -> Sql<Key> {
    Sql(geohash::decode(&text.0).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_geojson(key: Sql<Key>) -> Sql<Jsonb> {
    Sql(Jsonb(format::to_geojson(&key.0.into())))
}
