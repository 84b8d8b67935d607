//! Shapes in and out.

use std::ffi::CStr;

use geoprefix_core::region::BBox;
use geoprefix_core::shape::{self, Budget, Shape};
use geoprefix_core::{Cell, Key, format, search::summary};
use pgrx::prelude::*;

use super::ShapeArg;
use crate::pg::datum::{Received, Sql};
use crate::pg::error::OrRaise;
use crate::pg::jsonb::Jsonb;
use crate::pg::text::{LongOutput, Text, from_server_encoding};

#[pg_extern(sql = false)]
fn zshape_in(text: &CStr) -> Sql<Shape> {
    Sql(from_server_encoding(text).parse().or_raise())
}

#[pg_extern(sql = false)]
fn zshape_out(shape: Sql<ShapeArg<'_>>) -> Sql<LongOutput> {
    Sql(LongOutput(format::to_geojson(shape.decode().geometry())))
}

#[pg_extern(sql = false)]
fn zshape_recv(message: Sql<Received<'_>>) -> Sql<Shape> {
    Sql(Shape::from_wire(message.bytes).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_send(shape: Sql<ShapeArg<'_>>) -> Vec<u8> {
    shape.decode().to_wire()
}

/// Serves `json` too, which is stored as text.
#[pg_extern(sql = false)]
fn zshape_from_text(text: Sql<Text<'_>>) -> Sql<Shape> {
    Sql(text.parse().or_raise())
}

#[pg_extern(sql = false)]
fn zshape_from_jsonb(json: Sql<Jsonb>) -> Sql<Shape> {
    zshape_from_text(Sql(Text(&json.0.0)))
}

#[pg_extern(sql = false)]
fn zshape_from_key(key: Sql<Key>) -> Sql<Shape> {
    Sql(key.0.into())
}

#[pg_extern(sql = false)]
fn zshape_from_box(bbox: Sql<BBox>) -> Sql<Shape> {
    Sql(bbox.0.into())
}

#[pg_extern(sql = false)]
fn zshape_from_cell(cell: Sql<Cell>) -> Sql<Shape> {
    zshape_from_box(Sql(cell.0.rect().into()))
}

#[pg_extern(sql = false)]
fn zshape_geojson(shape: Sql<ShapeArg<'_>>) -> Sql<Jsonb> {
    Sql(Jsonb(format::export_geojson(shape.decode().geometry())))
}

#[pg_extern(sql = false)]
fn zshape_box(shape: Sql<ShapeArg<'_>>) -> Option<Sql<BBox>> {
    shape.with_bytes(summary::shape_box).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_cover(
    shape: Sql<ShapeArg<'_>>,
    max_cells: i32,
    min_bits: i32,
    max_bits: i32,
    bit_step: i32,
) -> TableIterator<'static, (name!(cell, Sql<Cell>), name!(interior, bool))> {
    let budget = Budget::new(max_cells, min_bits, max_bits, bit_step).or_raise();
    let cover = shape.prepared().cover(budget).or_raise();
    TableIterator::new(cover.into_iter().map(|found| (Sql(found.cell), found.interior)))
}

#[pg_extern(sql = false)]
#[allow(clippy::type_complexity)] // pgrx must see the columns in the signature.
fn zshape_features_text(
    text: Sql<Text<'_>>,
) -> TableIterator<
    'static,
    (
        name!(id, Option<Sql<String>>),
        name!(properties, Option<Sql<Jsonb>>),
        name!(shape, Sql<Shape>),
    ),
> {
    let features = shape::features(&text).or_raise().into_iter();
    TableIterator::new(
        features.map(|f| (f.id.map(Sql), f.properties.map(Jsonb).map(Sql), Sql(f.shape))),
    )
}

#[pg_extern(sql = false)]
#[allow(clippy::type_complexity)] // pgrx must see the columns in the signature.
fn zshape_features_jsonb(
    json: Sql<Jsonb>,
) -> TableIterator<
    'static,
    (
        name!(id, Option<Sql<String>>),
        name!(properties, Option<Sql<Jsonb>>),
        name!(shape, Sql<Shape>),
    ),
> {
    zshape_features_text(Sql(Text(&json.0.0)))
}
