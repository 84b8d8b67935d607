//! Searches a GiST index. These functions run for every key of every page that a scan reads, so
//! each prepares its operand once.

use geoprefix_core::Key;
use geoprefix_core::search::gist::{DistanceBound, Envelope, Search, Verdict};
use geoprefix_core::statistics::boxes::Contact::{Covers, Intersects, Within};
use pgrx::pg_sys::{Datum, FunctionCallInfo};
use pgrx::prelude::*;

use super::predicate_of;
use crate::pg::datum::Sql;
use crate::pg::gist::{Out, ScannedEntry, kept_for_scan};
use crate::predicate::{Identity, Kind, Operand, Predicate, Syntax};

/// One condition of a scan. A scan that restarts may put a new operand at the old one's address, so
/// the operand is recognised by its contents.
struct Condition {
    predicate: &'static Predicate,
    last: Option<(Identity, Search)>,
}

#[cold]
fn search(predicate: &Predicate, operand: Operand) -> Search {
    match (predicate.operands[0], predicate.contact, operand) {
        (_, Covers, _) => Search::covers(operand.envelope()),
        (Kind::Shape, Intersects, Operand::BBox(bbox)) => Search::intersects_box(bbox),
        (Kind::Shape, Within, Operand::BBox(bbox)) => Search::within_box(bbox),
        (_, Intersects, Operand::Shape(shape)) => {
            Search::intersects(shape.prepared(), shape.envelope())
        }
        (_, Within, Operand::Shape(shape)) => Search::within(shape.prepared(), shape.envelope()),
        (_, _, Operand::Circle(circle)) => Search::near(circle.center(), circle.meters()),
        _ => Search::candidates(operand.envelope()),
    }
}

/// # Safety
/// These are the arguments of a `consistent` function for an index of this kind of value.
#[inline]
unsafe fn is_consistent(
    indexed: Kind,
    entry: ScannedEntry<'_>,
    operand: Datum,
    strategy: i16,
    recheck: Out<'_, bool>,
    call: FunctionCallInfo,
) -> bool {
    // SAFETY: GiST passes an operator's strategy with its right operand. Each of a scan's
    // conditions has its own `fn_extra`, so the strategy never changes.
    let (_, search) = unsafe {
        let new =
            || Condition { predicate: predicate_of(indexed, Syntax::Plain, strategy), last: None };
        let Condition { predicate, last } = kept_for_scan(call, new);
        let kind = predicate.operands[1];
        let identity = kind.identity(operand);
        last.take_if(|(known, _)| *known != identity);
        last.get_or_insert_with(|| {
            (
                identity,
                search(predicate, Operand::from_datum(kind, operand).expect("it is on the globe")),
            )
        })
    };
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
    strategy: i16,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> bool {
    // SAFETY: this is the `consistent` function for shapes.
    unsafe { is_consistent(Kind::Shape, entry.0, operand.0, strategy, recheck.0, call) }
}

#[pg_extern(sql = false)]
fn zcircle_gist_consistent(
    entry: Sql<ScannedEntry<'_>>,
    operand: Sql<Datum>,
    strategy: i16,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> bool {
    // SAFETY: this is the `consistent` function for circles.
    unsafe { is_consistent(Kind::Circle, entry.0, operand.0, strategy, recheck.0, call) }
}

/// A lower bound, so the executor measures each row and puts them in order. An empty shape comes
/// out of the index at infinity, and its distance of NULL then sorts with those of NULL shapes.
#[pg_extern(sql = false)]
fn zshape_gist_distance(
    entry: Sql<ScannedEntry<'_>>,
    from: Sql<Key>,
    strategy: i16,
    _operand_type: Sql<Datum>,
    recheck: Sql<Out<'_, bool>>,
    call: FunctionCallInfo,
) -> f64 {
    recheck.0.set(true);
    let new = || {
        predicate_of(Kind::Shape, Syntax::Distance, strategy);
        (from.0, DistanceBound::new(from.0))
    };
    // SAFETY: this is the function's only use of `fn_extra`.
    let kept = unsafe { kept_for_scan(call, new) };
    if kept.0 != from.0 {
        *kept = new();
    }
    kept.1.to(Envelope::from_bytes(entry.key()))
}
