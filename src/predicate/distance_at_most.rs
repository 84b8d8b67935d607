//! `key <-> center <= meters`, and `ORDER BY key <-> center`.
//!
//! It differs from `zkey_dwithin` only for NaN, which PostgreSQL puts above every number.

use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region, region::geodesy};
use pgrx::prelude::*;

use super::bounds::bound;
use super::dwithin::DWithin;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, everywhere};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;

#[derive(Clone, PartialEq)]
pub struct DistanceAtMost(DWithin);

impl Predicate for DistanceAtMost {
    const SYNTAX: Syntax = Syntax::DistanceAtMost {
        target: |center| Some(Box::new(geodesy::Origin::new(center.get()))),
    };
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_distance", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zkey_distance", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zkey", "float8"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_circle" });

    fn decode(args: &[Value]) -> Self {
        Self(DWithin::decode(args))
    }

    fn region(self) -> Box<dyn Region> {
        if self.0.meters.is_nan() { everywhere() } else { self.0.region() }
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        DWithin::estimate(args, density)
    }
}

#[pg_extern(sql = false)]
fn zkey_distance(a: Sql<Key>, b: Sql<Key>) -> f64 {
    geodesy::distance(a.0, b.0)
}

#[pg_extern(sql = false)]
fn bound_of_circle(position: i32, center: Sql<Key>, meters: f64) -> Option<Sql<Key>> {
    bound(position, DistanceAtMost(DWithin { center: center.0, meters }))
}
