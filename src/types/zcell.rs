//! `zcell`: a prefix of a key.

use std::ffi::{CStr, CString};

use geoprefix_core::region::{BBox, StoredCircle, cover};
use geoprefix_core::{Cell, Key, KeyRange, Region, format, in_range};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::call::ArrayOf;
use crate::pg::datum::{Received, Sql, stored_as};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::text::{c_string, from_server_encoding};

stored_as!(Cell, "zcell", i64, |bits| Cell::from_bigint(bits).or_raise(), Cell::to_bigint);

#[pg_extern(sql = false)]
fn zcell_in(text: &CStr) -> Sql<Cell> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zcell_out(cell: Sql<Cell>) -> CString {
    c_string(cell.0)
}

#[pg_extern(sql = false)]
fn zcell_recv(message: Sql<Received<'_>>) -> Sql<Cell> {
    Sql(Cell::from_bigint(i64::from_be_bytes(message.0.exactly("zcell"))).or_raise())
}

#[pg_extern(sql = false)]
fn zcell_new(key: Sql<Key>, bits: i32) -> Sql<Cell> {
    Sql(Cell::new(key.0, bits).or_raise())
}

#[pg_extern(sql = false)]
fn zcell_bits(cell: Sql<Cell>) -> i32 {
    cell.0.bits() as i32
}

#[pg_extern(sql = false)]
fn zcell_lo(cell: Sql<Cell>) -> Sql<Key> {
    Sql(cell.0.range().lo)
}

#[pg_extern(sql = false)]
fn zcell_hi(cell: Sql<Cell>) -> Sql<Key> {
    Sql(cell.0.range().hi)
}

#[pg_extern(sql = false)]
fn zcell_center(cell: Sql<Cell>) -> Sql<Key> {
    Sql(cell.0.center())
}

#[pg_extern(sql = false)]
fn zcell_box(cell: Sql<Cell>) -> Sql<BBox> {
    Sql(cell.0.rect().into())
}

#[pg_extern(sql = false)]
fn zcell_parent(cell: Sql<Cell>, bits: i32) -> Sql<Cell> {
    Sql(cell.0.parent(bits).or_raise())
}

#[pg_extern(sql = false)]
fn zcell_children(cell: Sql<Cell>, bits: i32) -> SetOfIterator<'static, Sql<Cell>> {
    SetOfIterator::new(cell.0.children(bits).or_raise().map(Sql))
}

#[pg_extern(sql = false)]
fn zcell_neighbors(cell: Sql<Cell>) -> SetOfIterator<'static, Sql<Cell>> {
    SetOfIterator::new(cell.0.neighbors().into_iter().map(Sql))
}

#[pg_extern(sql = false)]
fn zcell_geojson(cell: Sql<Cell>) -> Sql<Jsonb> {
    Sql(Jsonb(format::to_geojson(&cell.0.to_geometry())))
}

#[pg_extern(sql = false)]
fn zkey_range_cells(lo: Sql<Key>, hi: Sql<Key>) -> SetOfIterator<'static, Sql<Cell>> {
    SetOfIterator::new(Cell::tiling(KeyRange { lo: lo.0, hi: hi.0 }).map(Sql))
}

#[pg_extern(sql = false)]
fn zcell_in_cell(inner: Sql<Cell>, outer: Sql<Cell>) -> bool {
    outer.0.contains(inner.0)
}

#[pg_extern(sql = false)]
fn zcell_holds_cell(outer: Sql<Cell>, inner: Sql<Cell>) -> bool {
    outer.0.contains(inner.0)
}

/// The cells of one length that a region intersects. `region` is `None` if it is empty.
fn cells(region: Option<&dyn Region>, bits: i32) -> ArrayOf<Cell> {
    let bits = in_range("bits", bits, 0..=Cell::MAX_BITS).or_raise();
    ArrayOf(region.map_or_else(Vec::new, |region| cover::cells_of_length(region, bits).or_raise()))
}

#[pg_extern(sql = false)]
fn zcell_cover_circle(circle: Sql<StoredCircle>, bits: i32) -> ArrayOf<Cell> {
    cells(circle.0.region().as_ref().map(|circle| circle as &dyn Region), bits)
}

#[pg_extern(sql = false)]
fn zcell_cover_box(bbox: Sql<BBox>, bits: i32) -> ArrayOf<Cell> {
    cells(Some(&bbox.0), bits)
}

#[pg_extern(sql = false)]
fn zcell_cover_shape(shape: Sql<ShapeArg<'_>>, bits: i32) -> ArrayOf<Cell> {
    cells(Some(&*shape.prepared()), bits)
}
