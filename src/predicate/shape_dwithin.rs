//! `zshape_dwithin(shape, key, meters)`: the key is within a distance of a shape.

use geoprefix_core::shape::Corridor;
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};
use pgrx::prelude::*;

use super::dwithin::DWithin;
use super::ranges::ranges;
use super::shape_distance_at_most::ShapeDistanceAtMost;
use super::shape_operand::ShapeOperand;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, UNKNOWN_SELECTIVITY, nowhere};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;
use crate::types::ShapeArg;

#[derive(Clone, PartialEq)]
pub struct ShapeDWithin {
    pub shape: ShapeOperand,
    pub meters: f64,
}

impl Predicate for ShapeDWithin {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] =
        &[Spelling { symbol: "zshape_dwithin", key: KeyPlace::At(1), arguments: &[0, 2] }];
    const ARGUMENT_TYPES: &[&str] = &["zshape", "float8"];
    const IS_EXACT: bool = true;
    /// Those of `key <-> shape <= meters`, which differs only in matching more for NaN.
    const BOUNDS: Option<Declared> = ShapeDistanceAtMost::BOUNDS;

    fn decode(args: &[Value]) -> Self {
        Self { shape: ShapeOperand::new(args[0].get()), meters: args[1].get() }
    }

    fn region(self) -> Box<dyn Region> {
        Corridor::new(self.shape.prepared, self.meters)
            .map_or_else(nowhere, |corridor| Box::new(corridor))
    }

    /// A corridor holds at least a circle of its radius, and at least its shape.
    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        DWithin::estimate(&[None, args[1]], density).max(UNKNOWN_SELECTIVITY)
    }
}

/// NULL for an empty shape, as the comparison of its distance is.
#[pg_extern(sql = false)]
fn zshape_dwithin(shape: Sql<ShapeArg<'_>>, key: Sql<Key>, meters: f64) -> Option<bool> {
    let shape = shape.prepared();
    (shape.edge_count() > 0).then(|| shape.is_within(key.0, meters))
}

#[pg_extern(sql = false)]
fn zshape_ranges(
    shape: Sql<ShapeArg<'_>>,
    meters: f64,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(ShapeDWithin { shape: ShapeOperand::new(shape.0), meters }, max_ranges)
}
