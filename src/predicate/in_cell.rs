//! `key <@ cell` and `cell @> key`: the key starts with a prefix.

use geoprefix_core::region::BBox;
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Cell, Key, Region};
use pgrx::prelude::*;

use super::bounds::bound;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, UNKNOWN_SELECTIVITY};
use crate::pg::catalog::Declared;
use crate::pg::datum::Sql;
use crate::pg::value::Value;

#[derive(Clone, PartialEq)]
pub struct InCell(Cell);

impl Predicate for InCell {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling { symbol: "zkey_in_cell", key: KeyPlace::At(0), arguments: &[1] },
        Spelling { symbol: "zcell_holds_key", key: KeyPlace::At(1), arguments: &[0] },
    ];
    const ARGUMENT_TYPES: &[&str] = &["zcell"];
    const IS_EXACT: bool = true;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_cell" });

    fn decode(args: &[Value]) -> Self {
        Self(args[0].get())
    }

    fn region(self) -> Box<dyn Region> {
        Box::new(BBox::from(self.0.rect()))
    }

    fn estimate(_: &[Option<Value>], _: &Density) -> f64 {
        UNKNOWN_SELECTIVITY
    }
}

#[pg_extern(sql = false)]
fn zkey_in_cell(key: Sql<Key>, cell: Sql<Cell>) -> bool {
    cell.range().contains(key.0)
}

#[pg_extern(sql = false)]
fn zcell_holds_key(cell: Sql<Cell>, key: Sql<Key>) -> bool {
    zkey_in_cell(key, cell)
}

#[pg_extern(sql = false)]
fn bound_of_cell(position: i32, cell: Sql<Cell>) -> Option<Sql<Key>> {
    bound(position, InCell(cell.0))
}
