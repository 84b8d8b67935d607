//! `key <@ box` and `box @> key`: the key is in a viewport.

use geoprefix_core::region::BBox;
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};
use pgrx::prelude::*;

use super::bounds::bound;
use super::ranges::ranges;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, UNKNOWN_SELECTIVITY};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;

#[derive(Clone, PartialEq)]
pub struct InBox(BBox);

impl Predicate for InBox {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_in_box", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zbox_holds_key", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zbox"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_box" });

    fn decode(args: &[Value]) -> Self {
        Self(args[0].get())
    }

    fn region(self) -> Box<dyn Region> {
        Box::new(self.0)
    }

    fn estimate(_: &[Option<Value>], _: &Density) -> f64 {
        UNKNOWN_SELECTIVITY
    }
}

#[pg_extern(sql = false)]
fn zkey_in_box(key: Sql<Key>, bbox: Sql<BBox>) -> bool {
    bbox.contains(key.0)
}

#[pg_extern(sql = false)]
fn zbox_holds_key(bbox: Sql<BBox>, key: Sql<Key>) -> bool {
    zkey_in_box(key, bbox)
}

#[pg_extern(sql = false)]
fn bound_of_box(position: i32, bbox: Sql<BBox>) -> Option<Sql<Key>> {
    bound(position, InBox(bbox.0))
}

#[pg_extern(sql = false)]
fn zkey_ranges_box(
    bbox: Sql<BBox>,
    max_ranges: i32,
) -> TableIterator<'static, (name!(lo, Sql<Key>), name!(hi, Sql<Key>))> {
    ranges(InBox(bbox.0), max_ranges)
}
