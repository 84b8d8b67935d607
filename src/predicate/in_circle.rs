//! `key <@ circle` and `circle @> key`: `zkey_dwithin`, with the centre and radius in one value.

use geoprefix_core::region::StoredCircle;
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};
use pgrx::prelude::*;

use super::bounds::bound;
use super::dwithin::DWithin;
use super::ranges::ranges;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, nowhere};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;

#[derive(Clone, PartialEq)]
pub struct InCircle(StoredCircle);

impl Predicate for InCircle {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_in_circle", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zcircle_holds_key", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zcircle"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_zcircle" });

    fn decode(args: &[Value]) -> Self {
        Self(args[0].get())
    }

    fn region(self) -> Box<dyn Region> {
        self.0.region().map_or_else(nowhere, |circle| Box::new(circle))
    }

    /// Neither the centre nor the radius is known.
    fn estimate(_: &[Option<Value>], density: &Density) -> f64 {
        DWithin::estimate(&[None, None], density)
    }
}

#[pg_extern(sql = false)]
fn zkey_in_circle(key: Sql<Key>, circle: Sql<StoredCircle>) -> bool {
    circle.0.contains(key.0)
}

#[pg_extern(sql = false)]
fn zcircle_holds_key(circle: Sql<StoredCircle>, key: Sql<Key>) -> bool {
    zkey_in_circle(key, circle)
}

#[pg_extern(sql = false)]
fn bound_of_zcircle(position: i32, circle: Sql<StoredCircle>) -> Option<Sql<Key>> {
    bound(position, InCircle(circle.0))
}

#[pg_extern(sql = false)]
fn zkey_ranges_zcircle(
    circle: Sql<StoredCircle>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(InCircle(circle.0), max_ranges)
}
