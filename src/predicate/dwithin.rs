//! `zkey_dwithin(key, center, meters)`: the key is within a distance of a centre.

use geoprefix_core::region::Circle;
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region, region::geodesy};
use pgrx::prelude::*;

use super::ranges::ranges;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, nowhere};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;

/// The radius that is assumed when the planner can't tell.
pub(super) const UNKNOWN_METERS: f64 = 1000.0;

#[derive(Clone, PartialEq)]
pub struct DWithin {
    pub center: Key,
    pub meters: f64,
}

impl Predicate for DWithin {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_dwithin", key: KeyPlace::At(0), arguments: &[1, 2] },
        Spelling { symbol: "zkey_dwithin", key: KeyPlace::At(1), arguments: &[0, 2] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zkey", "float8"];
    const IS_EXACT: bool = true;
    /// Those of `key <-> center <= meters`, which differs only in matching more for NaN.
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_circle" });

    fn decode(args: &[Value]) -> Self {
        Self { center: args[0].get(), meters: args[1].get() }
    }

    fn region(self) -> Box<dyn Region> {
        Circle::new(self.center, self.meters).map_or_else(nowhere, |circle| Box::new(circle))
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        let meters = args[1].map_or(UNKNOWN_METERS, Value::get);
        // People search where the data is, so take its middle latitude.
        let middle = density.keys.get(density.keys.len() / 2).copied();
        let center = middle.unwrap_or(Key::from_bigint(i64::MAX / 2));
        density.selectivity_near_a_row(&*Self { center, meters }.region())
    }
}

#[pg_extern(sql = false)]
fn zkey_dwithin(a: Sql<Key>, b: Sql<Key>, meters: f64) -> bool {
    geodesy::within(a.0, b.0, meters)
}

#[pg_extern(sql = false)]
fn zkey_ranges_circle(
    center: Sql<Key>,
    meters: f64,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(DWithin { center: center.0, meters }, max_ranges)
}
