//! `zcircle`: a centre and a radius.

use std::ffi::{CStr, CString};

use geoprefix_core::Key;
use geoprefix_core::region::{BBox, StoredCircle};
use geoprefix_core::shape::Shape;
use pgrx::prelude::*;

use crate::pg::datum::{Received, Sql, stored_as};
use crate::pg::error::OrRaise;
use crate::pg::text::{c_string, from_server_encoding};

stored_as!(StoredCircle, "zcircle", [u8; 16], StoredCircle::from_stored, StoredCircle::to_stored);

#[pg_extern(sql = false)]
fn zcircle_in(text: &CStr) -> Sql<StoredCircle> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zcircle_out(circle: Sql<StoredCircle>) -> CString {
    c_string(circle.0)
}

#[pg_extern(sql = false)]
fn zcircle_recv(message: Sql<Received<'_>>) -> Sql<StoredCircle> {
    Sql(StoredCircle::from_wire(message.0.exactly("zcircle")))
}

#[pg_extern(sql = false)]
fn zcircle_send(circle: Sql<StoredCircle>) -> Vec<u8> {
    circle.0.to_wire().to_vec()
}

#[pg_extern(sql = false)]
fn zcircle_new(center: Sql<Key>, meters: f64) -> Sql<StoredCircle> {
    Sql(StoredCircle::new(center.0, meters))
}

#[pg_extern(sql = false)]
fn zcircle_center(circle: Sql<StoredCircle>) -> Sql<Key> {
    Sql(circle.0.center())
}

#[pg_extern(sql = false)]
fn zcircle_radius(circle: Sql<StoredCircle>) -> f64 {
    circle.0.meters()
}

#[pg_extern(sql = false)]
fn zcircle_box(circle: Sql<StoredCircle>) -> Option<Sql<BBox>> {
    circle.0.bbox().map(Sql)
}

#[pg_extern(sql = false)]
fn zcircle_polygon(circle: Sql<StoredCircle>, segments: i32) -> Sql<Shape> {
    Sql(circle.0.to_polygon(segments).and_then(|polygon| Shape::new(polygon.into())).or_raise())
}

#[pg_extern(sql = false)]
fn zcircle_meets_box(circle: Sql<StoredCircle>, bbox: Sql<BBox>) -> bool {
    circle.0.intersects_box(bbox.0)
}

#[pg_extern(sql = false)]
fn zbox_meets_circle(bbox: Sql<BBox>, circle: Sql<StoredCircle>) -> bool {
    zcircle_meets_box(circle, bbox)
}
