//! `key <@ shape` and `shape @> key`: the key is in a shape, or on its boundary.

use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Rect, Region};
use pgrx::prelude::*;

use super::bounds::bound;
use super::ranges::ranges;
use super::shape_operand::ShapeOperand;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, UNKNOWN_SELECTIVITY};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;
use crate::types::ShapeArg;

#[derive(Clone, PartialEq)]
pub struct InShape(ShapeOperand);

impl Predicate for InShape {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_in_shape", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zshape_holds_key", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zshape"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_shape" });

    fn decode(args: &[Value]) -> Self {
        Self(ShapeOperand::new(args[0].get()))
    }

    fn region(self) -> Box<dyn Region> {
        Box::new(self.0.prepared)
    }

    fn estimate(_: &[Option<Value>], _: &Density) -> f64 {
        UNKNOWN_SELECTIVITY
    }
}

#[pg_extern(sql = false)]
fn zkey_in_shape(key: Sql<Key>, shape: Sql<ShapeArg<'_>>) -> bool {
    let (x, y) = key.steps();
    let has_key = |bounds: Rect| {
        (bounds.west..=bounds.east).contains(&x) && (bounds.south..=bounds.north).contains(&y)
    };
    shape.prepared_if(has_key).is_some_and(|shape| shape.contains(key.0))
}

#[pg_extern(sql = false)]
fn zshape_holds_key(shape: Sql<ShapeArg<'_>>, key: Sql<Key>) -> bool {
    zkey_in_shape(key, shape)
}

#[pg_extern(sql = false)]
fn bound_of_shape(position: i32, shape: Sql<ShapeArg<'_>>) -> Option<Sql<Key>> {
    bound(position, InShape(ShapeOperand::new(shape.0)))
}

#[pg_extern(sql = false)]
fn zkey_ranges_shape(
    shape: Sql<ShapeArg<'_>>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(InShape(ShapeOperand::new(shape.0)), max_ranges)
}
