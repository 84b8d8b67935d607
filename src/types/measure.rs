//! Measures of keys and shapes, and shapes that are built from them.

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use geoprefix_core::shape::Shape;
use geoprefix_core::shape::{edit, edit::LineBuilder, measure, validity};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::aggregate::State;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;
use crate::pg::remembered::Remembered;

#[pg_extern(sql = false)]
fn zkey_azimuth(from: Sql<Key>, to: Sql<Key>) -> Option<f64> {
    measure::azimuth(from.0, to.0)
}

#[pg_extern(sql = false)]
fn zkey_project(from: Sql<Key>, meters: f64, azimuth: f64) -> Sql<Key> {
    Sql(measure::project(from.0, meters, azimuth).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_length(shape: Sql<ShapeArg<'_>>) -> f64 {
    measure::length(&shape.decode())
}

#[pg_extern(sql = false)]
fn zshape_area(shape: Sql<ShapeArg<'_>>) -> f64 {
    measure::area(&shape.decode()).or_raise()
}

#[pg_extern(sql = false)]
fn zshape_centroid(shape: Sql<ShapeArg<'_>>) -> Option<Sql<Key>> {
    measure::centroid(&shape.decode()).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_points(shape: Sql<ShapeArg<'_>>) -> SetOfIterator<'static, Sql<Key>> {
    SetOfIterator::new(measure::points(&shape.decode()).or_raise().into_iter().map(Sql))
}

#[pg_extern(sql = false)]
fn zshape_type(shape: Sql<ShapeArg<'_>>) -> &'static str {
    measure::type_name(&shape.decode())
}

#[pg_extern(sql = false)]
fn zshape_simplify(shape: Sql<ShapeArg<'_>>, meters: f64) -> Sql<Shape> {
    Sql(edit::simplify(&shape.decode(), meters).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_geodesic(shape: Sql<ShapeArg<'_>>, meters: f64) -> Sql<Shape> {
    Sql(edit::along_geodesics(&shape.decode(), meters).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_clip(shape: Sql<ShapeArg<'_>>, bbox: Sql<BBox>) -> Sql<Shape> {
    Sql(edit::clip(&shape.decode(), bbox.0).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_is_valid(shape: Sql<ShapeArg<'_>>) -> bool {
    validity::first_defect(&shape.decode()).is_none()
}

#[pg_extern(sql = false)]
fn zshape_invalid_reason(shape: Sql<ShapeArg<'_>>) -> Option<String> {
    validity::first_defect(&shape.decode()).map(|defect| defect.to_string())
}

#[pg_extern(sql = false)]
fn zshape_line_add(
    mut state: State<'_, LineBuilder>,
    key: Option<Sql<Key>>,
) -> State<'_, LineBuilder> {
    if let Some(Sql(key)) = key {
        state.get_or_insert_with(LineBuilder::default).add(key).or_raise();
    }
    state
}

#[pg_extern(sql = false)]
fn zshape_line_final(state: State<'_, LineBuilder>) -> Option<Sql<Shape>> {
    state.get().map(|line| Sql(line.finish().or_raise()))
}

#[pg_extern(sql = false)]
fn zshape_closest(shape: Sql<ShapeArg<'_>>, key: Sql<Key>) -> Option<Sql<Key>> {
    shape.prepared().closest(key.0).map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_locate(line: Sql<ShapeArg<'_>>, key: Sql<Key>) -> Option<f64> {
    line.prepared().route(|| line.decode()).or_raise().locate(key.0)
}

/// A join passes the same few zones again and again, as in `zshape_boundary(shape) <-> k`.
#[pg_extern(sql = false)]
fn zshape_boundary(shape: Sql<ShapeArg<'_>>, call: pg_sys::FunctionCallInfo) -> Remembered<Shape> {
    // SAFETY: this is the function's only use of `fn_extra`.
    unsafe { Remembered::new(call, shape.identity(), || shape.decode().into_boundary()) }
}
