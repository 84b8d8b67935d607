//! Searches a GiST index. These functions run for every key of every page that a scan reads, so
//! each prepares its operand once.

use geoprefix_core::Key;
use geoprefix_core::region::{BBox, StoredCircle};
use geoprefix_core::search::gist::{DistanceBound, Envelope, Search, Verdict};
use pgrx::pg_sys::{Datum, FunctionCallInfo};
use pgrx::prelude::*;

use super::strategy::Strategy;
use crate::pg::datum::{Sql, Stored};
use crate::pg::gist::{Out, ScannedEntry, once_per_argument};
use crate::types::{ShapeArg, ShapeIdentity};

/// Tells one operand from another, without decoding or fetching it.
#[derive(PartialEq)]
enum Identity {
    Key(Key),
    BoxOrCircle([u8; 16]),
    Shape(ShapeIdentity),
}

impl Identity {
    /// # Safety
    /// `operand` is the right operand of the operator that has this strategy.
    #[inline]
    unsafe fn new(strategy: Strategy, operand: Datum) -> Self {
        use Strategy::*;
        // SAFETY: the caller's promise, and these are the types in the classes' declarations.
        unsafe {
            match strategy {
                CoversKey | DistanceToKey => Self::Key(Key::from_datum(operand)),
                IntersectsBox | CoversBox | WithinBox | IntersectsCircle => {
                    Self::BoxOrCircle(Stored::from_datum(operand))
                }
                IntersectsShape | CoversShape | WithinShape => {
                    Self::Shape(ShapeArg::from_datum(operand).identity())
                }
            }
        }
    }
}

/// # Safety
/// `operand` is the right operand of the operator that has this strategy.
#[cold]
unsafe fn search_of_shapes(strategy: Strategy, operand: Datum) -> Search {
    // SAFETY: the caller's promise, and these are the types in the class's declaration.
    unsafe {
        let shape = || ShapeArg::from_datum(operand).prepared();
        let envelope = || ShapeArg::from_datum(operand).envelope();
        match strategy {
            Strategy::CoversKey => Search::candidates(Key::from_datum(operand).into()),
            Strategy::IntersectsShape => Search::intersects(shape(), envelope()),
            Strategy::CoversShape => Search::covers(envelope()),
            Strategy::WithinShape => Search::within(shape(), envelope()),
            Strategy::IntersectsBox => Search::intersects_box(BBox::from_datum(operand)),
            Strategy::CoversBox => Search::covers(BBox::from_datum(operand).into()),
            Strategy::WithinBox => Search::within_box(BBox::from_datum(operand)),
            Strategy::IntersectsCircle => {
                let circle = StoredCircle::from_datum(operand);
                Search::near(circle.center(), circle.meters())
            }
            Strategy::DistanceToKey => strategy.refuse(),
        }
    }
}

/// # Safety
/// `operand` is the right operand of the operator that has this strategy.
#[cold]
unsafe fn search_of_circles(strategy: Strategy, operand: Datum) -> Search {
    // SAFETY: the caller's promise, and these are the types in the class's declaration.
    Search::candidates(unsafe {
        match strategy {
            Strategy::CoversKey => Key::from_datum(operand).into(),
            Strategy::IntersectsBox => BBox::from_datum(operand).into(),
            _ => strategy.refuse(),
        }
    })
}

#[inline]
fn is_consistent(search: &Search, entry: &ScannedEntry<'_>, recheck: Out<'_, bool>) -> bool {
    let key = Envelope::from_bytes(entry.key());
    if !entry.is_leaf() {
        return search.may_match(key);
    }
    let verdict = search.leaf(key);
    recheck.set(verdict == Verdict::Maybe);
    verdict != Verdict::No
}

#[pg_extern(sql = false)]
fn zshape_gist_consistent(
    entry: Sql<ScannedEntry<'_>>,
    operand: Sql<Datum>,
    strategy: Sql<Strategy>,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> bool {
    // SAFETY: GiST passes an operator's strategy with its right operand. Each of a scan's
    // conditions has its own `fn_extra`, so the strategy never changes.
    let search = unsafe {
        let identity = Identity::new(strategy.0, operand.0);
        once_per_argument(call, identity, || search_of_shapes(strategy.0, operand.0))
    };
    is_consistent(search, &entry, recheck.0)
}

#[pg_extern(sql = false)]
fn zcircle_gist_consistent(
    entry: Sql<ScannedEntry<'_>>,
    operand: Sql<Datum>,
    strategy: Sql<Strategy>,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> bool {
    if !matches!(strategy.0, Strategy::CoversKey | Strategy::IntersectsBox) {
        strategy.refuse();
    }
    // SAFETY: as in `zshape_gist_consistent`.
    let search = unsafe {
        let identity = Identity::new(strategy.0, operand.0);
        once_per_argument(call, identity, || search_of_circles(strategy.0, operand.0))
    };
    is_consistent(search, &entry, recheck.0)
}

/// A lower bound, so the executor measures each row and puts them in order. An empty shape comes
/// out of the index at infinity, and its distance of NULL then sorts with those of NULL shapes.
#[pg_extern(sql = false)]
fn zshape_gist_distance(
    entry: Sql<ScannedEntry<'_>>,
    from: Sql<Key>,
    strategy: Sql<Strategy>,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> f64 {
    if strategy.0 != Strategy::DistanceToKey {
        strategy.refuse();
    }
    recheck.0.set(true);
    // SAFETY: this is the function's only use of `fn_extra`.
    let bound = unsafe { once_per_argument(call, from.0, || DistanceBound::new(from.0)) };
    bound.to(Envelope::from_bytes(entry.key()))
}
