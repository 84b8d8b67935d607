//! `key <-> shape >= meters`, which lets a later page of a nearest-first query skip the ground
//! that earlier pages covered.

use geoprefix_core::Region;
use geoprefix_core::region::Complement;
use geoprefix_core::shape::Corridor;
use geoprefix_core::statistics::density::Density;

use super::distance_at_least::DistanceAtLeast;
use super::shape_distance_at_most::ShapeDistanceAtMost;
use super::shape_operand::ShapeOperand;
use super::spelling::{Spelling, Syntax};
use super::{Predicate, everywhere, nowhere};
use crate::pg::catalog::Declared;
use crate::pg::value::Value;

pub struct ShapeDistanceAtLeast {
    shape: ShapeOperand,
    meters: f64,
}

impl Predicate for ShapeDistanceAtLeast {
    const SYNTAX: Syntax = Syntax::DistanceAtLeast;
    const SPELLINGS: &[Spelling] = ShapeDistanceAtMost::SPELLINGS;
    const ARGUMENT_TYPES: &[&str] = &["zshape", "float8"];
    const IS_EXACT: bool = true;
    /// All but a corridor touches nearly every partition.
    const BOUNDS: Option<Declared> = None;

    fn decode(args: &[Value]) -> Self {
        Self { shape: ShapeOperand::new(args[0].get()), meters: args[1].get() }
    }

    fn region(self) -> Box<dyn Region> {
        // PostgreSQL puts NaN above every number, and the distance to an empty shape is NULL.
        if self.meters.is_nan() || self.shape.prepared.edge_count() == 0 {
            return nowhere();
        }
        let nearer = Corridor::new(self.shape.prepared, self.meters.next_down());
        nearer.map_or_else(everywhere, |nearer| Box::new(Complement(nearer)))
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        DistanceAtLeast::estimate(&[None, args[1]], density)
    }
}
