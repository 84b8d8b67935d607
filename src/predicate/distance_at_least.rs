//! `key <-> center >= meters`, which lets a later page of a nearest-first query skip the ground
//! that earlier pages covered.

use geoprefix_core::region::{Circle, Complement};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};

use super::distance_at_most::DistanceAtMost;
use super::spelling::{Spelling, Syntax};
use super::{Predicate, everywhere, nowhere};
use crate::pg::catalog::Declared;
use crate::pg::value::Value;

pub struct DistanceAtLeast {
    center: Key,
    meters: f64,
}

impl Predicate for DistanceAtLeast {
    const SYNTAX: Syntax = Syntax::DistanceAtLeast;
    const SPELLINGS: &[Spelling] = DistanceAtMost::SPELLINGS;
    const ARGUMENT_TYPES: &[&str] = &["zkey", "float8"];
    const IS_EXACT: bool = true;
    /// All but a circle touches nearly every partition.
    const BOUNDS: Option<Declared> = None;

    fn decode(args: &[Value]) -> Self {
        Self { center: args[0].get(), meters: args[1].get() }
    }

    fn region(self) -> Box<dyn Region> {
        // PostgreSQL puts NaN above every number.
        if self.meters.is_nan() {
            return nowhere();
        }
        let nearer = Circle::new(self.center, self.meters.next_down());
        nearer.map_or_else(everywhere, |nearer| Box::new(Complement(nearer)))
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        1.0 - DistanceAtMost::estimate(args, density)
    }
}
