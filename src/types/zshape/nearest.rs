//! Where a shape is nearest to a key. The distance itself is with the predicates.

use geoprefix_core::Key;
use geoprefix_core::shape::{Route, Shape};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use super::PreparedShape;
use crate::pg::datum::{Owned, Sql, Stored};
use crate::pg::error::OrRaise;

/// A `zshape` argument that is a line. Its route is cached with the prepared shape.
pub struct Line(PreparedShape);

impl Line {
    fn route(&self) -> &Route {
        self.0.route(|| unreachable!("the route was made with the line")).or_raise()
    }
}

// SAFETY: its datum is of the type `zshape`, and it refers to nothing.
unsafe impl Stored for Line {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: both types are read from a `zshape`, which the caller says that this is.
        let (shape, read) =
            unsafe { (PreparedShape::from_datum(datum), || Shape::from_datum(datum)) };
        shape.route(read).or_raise();
        Self(shape)
    }
}

#[pg_extern(sql = false)]
fn zshape_closest(shape: Sql<PreparedShape>, key: Sql<Key>) -> Option<Sql<Key>> {
    shape.closest(key.0).map(Sql)
}

#[pg_extern(sql = false)]
fn zshape_locate(line: Sql<Line>, key: Sql<Key>) -> Option<f64> {
    line.route().locate(key.0)
}

#[pg_extern(sql = false)]
fn zshape_boundary(shape: Sql<Shape>) -> Sql<Shape> {
    Sql(shape.0.into_boundary())
}
