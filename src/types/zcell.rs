//! `zcell`: a prefix of a key.

use std::ffi::{CStr, CString};

use geoprefix_core::region::BBox;
use geoprefix_core::{Cell, Key, KeyRange, format};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use crate::pg::datum::{Owned, Received, Sql, Stored};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::text::{c_string, from_server_encoding};

// SAFETY: its datum is of the type `zcell`, and it refers to nothing.
unsafe impl Stored for Cell {
    const SQL_NAME: &'static str = "zcell";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        Self::from_bigint(datum.value() as i64).or_raise()
    }

    fn into_datum(self) -> Datum {
        self.to_bigint().into()
    }
}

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
