//! Shapes that are made from others: overlays, buffers, repairs, hulls, and places along a line.

use std::rc::Rc;

use geoprefix_core::Key;
use geoprefix_core::shape::edit::{self, Collector, LineBuilder};
use geoprefix_core::shape::overlay::{self, Union, Zone};
use geoprefix_core::shape::{Prepared, Shape};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::aggregate::State;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

impl Zone for ShapeArg<'_> {
    fn shape(&self) -> Shape {
        self.decode()
    }

    fn prepared(&self) -> Rc<Prepared> {
        ShapeArg::prepared(*self)
    }
}

#[pg_extern(sql = false)]
fn zshape_intersection(shape: Sql<ShapeArg<'_>>, zone: Sql<ShapeArg<'_>>) -> Sql<Shape> {
    Sql(overlay::intersection(shape.decode(), &zone.0).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_difference(shape: Sql<ShapeArg<'_>>, zone: Sql<ShapeArg<'_>>) -> Sql<Shape> {
    Sql(overlay::difference(shape.decode(), &zone.0).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_union(a: Sql<ShapeArg<'_>>, b: Sql<ShapeArg<'_>>) -> Sql<Shape> {
    let mut union = Union::default();
    [a, b].into_iter().try_for_each(|shape| union.add(shape.decode())).or_raise();
    Sql(union.finish().or_raise())
}

#[pg_extern(sql = false)]
fn zshape_union_add<'call>(
    mut state: State<'call, Union>,
    shape: Option<Sql<ShapeArg<'call>>>,
) -> State<'call, Union> {
    if let Some(shape) = shape {
        state.get_or_insert_with(Union::default).add(shape.decode()).or_raise();
    }
    state
}

#[pg_extern(sql = false)]
fn zshape_union_final(state: State<'_, Union>) -> Option<Sql<Shape>> {
    state.get().map(|union| Sql(union.finish().or_raise()))
}

#[pg_extern(sql = false)]
fn zshape_buffer(shape: Sql<ShapeArg<'_>>, meters: f64) -> Sql<Shape> {
    Sql(edit::buffer(shape.decode(), meters).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_make_valid(shape: Sql<ShapeArg<'_>>) -> Sql<Shape> {
    Sql(overlay::make_valid(shape.decode()).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_convex_hull(shape: Sql<ShapeArg<'_>>) -> Sql<Shape> {
    Sql(edit::convex_hull(&shape.decode()).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_parts(shape: Sql<ShapeArg<'_>>) -> SetOfIterator<'static, Sql<Shape>> {
    SetOfIterator::new(edit::parts(shape.decode()).into_iter().map(Sql))
}

#[pg_extern(sql = false)]
fn zshape_collect_add_key(
    state: State<'_, Collector>,
    key: Option<Sql<Key>>,
) -> State<'_, Collector> {
    collect(state, key.map(|key| key.0.into()))
}

#[pg_extern(sql = false)]
fn zshape_collect_add_shape<'call>(
    state: State<'call, Collector>,
    shape: Option<Sql<ShapeArg<'call>>>,
) -> State<'call, Collector> {
    collect(state, shape.map(|shape| shape.decode()))
}

fn collect(mut state: State<'_, Collector>, shape: Option<Shape>) -> State<'_, Collector> {
    if let Some(shape) = shape {
        state.get_or_insert_with(Collector::default).add(shape).or_raise();
    }
    state
}

#[pg_extern(sql = false)]
fn zshape_collect_final(state: State<'_, Collector>) -> Option<Sql<Shape>> {
    state.get().map(|parts| Sql(parts.finish().or_raise()))
}

#[pg_extern(sql = false)]
fn zshape_line_between(a: Sql<Key>, b: Sql<Key>) -> Sql<Shape> {
    let mut line = LineBuilder::default();
    [a, b].into_iter().try_for_each(|key| line.add(key.0)).or_raise();
    Sql(line.finish().or_raise())
}

#[pg_extern(sql = false)]
fn zshape_interpolate(line: Sql<ShapeArg<'_>>, meters: f64) -> Option<Sql<Key>> {
    line.0.prepared().route(|| line.decode()).or_raise().interpolate(meters).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_substring(line: Sql<ShapeArg<'_>>, from: f64, to: f64) -> Sql<Shape> {
    Sql(line.0.prepared().route(|| line.decode()).or_raise().substring(from, to).or_raise())
}
