//! `key <-> shape <= meters`, and `ORDER BY key <-> shape`.
//!
//! It differs from `zshape_dwithin` only for NaN, which PostgreSQL puts above every number.

use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};
use pgrx::prelude::*;

use super::Predicate;
use super::bounds::bound;
use super::shape_dwithin::ShapeDWithin;
use super::shape_operand::ShapeOperand;
use super::spelling::{KeyPlace, Spelling, Syntax};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;
use crate::types::ShapeArg;

#[derive(Clone, PartialEq)]
pub struct ShapeDistanceAtMost(ShapeDWithin);

impl Predicate for ShapeDistanceAtMost {
    const SYNTAX: Syntax = Syntax::DistanceAtMost {
        target: |shape| Some(Box::new(shape.get::<ShapeArg>().prepared().into_target()?)),
    };
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_shape_distance", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zshape_distance", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zshape", "float8"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_corridor_bound", symbol: "bound_of_corridor" });

    fn decode(args: &[Value]) -> Self {
        Self(ShapeDWithin::decode(args))
    }

    fn region(self) -> Box<dyn Region> {
        let meters = if self.0.meters.is_nan() { f64::INFINITY } else { self.0.meters };
        ShapeDWithin { meters, ..self.0 }.region()
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        ShapeDWithin::estimate(args, density)
    }
}

#[pg_extern(sql = false)]
fn zshape_distance(shape: Sql<ShapeArg<'_>>, key: Sql<Key>) -> Option<f64> {
    shape.prepared().distance_to(key.0)
}

#[pg_extern(sql = false)]
fn zkey_shape_distance(key: Sql<Key>, shape: Sql<ShapeArg<'_>>) -> Option<f64> {
    zshape_distance(shape, key)
}

#[pg_extern(sql = false)]
fn bound_of_corridor(position: i32, shape: Sql<ShapeArg<'_>>, meters: f64) -> Option<Sql<Key>> {
    bound(position, ShapeDistanceAtMost(ShapeDWithin { shape: ShapeOperand::new(shape.0), meters }))
}
