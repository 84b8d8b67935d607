//! Measures of keys and shapes, and shapes that are built from them.

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use geoprefix_core::shape::Shape;
use geoprefix_core::shape::measure::{self, LineBuilder};
use pgrx::prelude::*;

use crate::pg::aggregate::State;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

#[pg_extern(sql = false)]
fn zkey_azimuth(from: Sql<Key>, to: Sql<Key>) -> Option<f64> {
    measure::azimuth(from.0, to.0)
}

#[pg_extern(sql = false)]
fn zkey_project(from: Sql<Key>, meters: f64, azimuth: f64) -> Sql<Key> {
    Sql(measure::project(from.0, meters, azimuth).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_length(shape: Sql<Shape>) -> f64 {
    measure::length(&shape)
}

#[pg_extern(sql = false)]
fn zshape_area(shape: Sql<Shape>) -> f64 {
    measure::area(&shape)
}

#[pg_extern(sql = false)]
fn zshape_centroid(shape: Sql<Shape>) -> Option<Sql<Key>> {
    measure::centroid(&shape).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_points(shape: Sql<Shape>) -> SetOfIterator<'static, Sql<Key>> {
    SetOfIterator::new(measure::points(&shape).or_raise().into_iter().map(Sql))
}

#[pg_extern(sql = false)]
fn zshape_type(shape: Sql<Shape>) -> &'static str {
    measure::type_name(&shape)
}

#[pg_extern(sql = false)]
fn zshape_simplify(shape: Sql<Shape>, meters: f64) -> Sql<Shape> {
    Sql(measure::simplify(&shape, meters).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_geodesic(shape: Sql<Shape>, meters: f64) -> Sql<Shape> {
    Sql(measure::along_geodesics(&shape, meters).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_clip(shape: Sql<Shape>, bbox: Sql<BBox>) -> Sql<Shape> {
    Sql(measure::clip(&shape, bbox.0).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_is_valid(shape: Sql<Shape>) -> bool {
    measure::first_defect(&shape).is_none()
}

#[pg_extern(sql = false)]
fn zshape_invalid_reason(shape: Sql<Shape>) -> Option<String> {
    measure::first_defect(&shape).map(|defect| defect.to_string())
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
