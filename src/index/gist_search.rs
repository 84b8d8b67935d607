//! Searches a GiST index. These functions run for every key of every page that a scan reads, so
//! each prepares its operand once, and answers for most keys on a short path that can't fail.

use geoprefix_core::Key;
use geoprefix_core::search::gist::{DistanceBound, Envelope, Search, Verdict};
use geoprefix_core::shape::{Digest, HEADER_BYTES};
use geoprefix_core::statistics::boxes::Contact::{Covers, Intersects, Within};
use pgrx::pg_sys::{Datum, FunctionCallInfo};

use super::predicate_of;
use crate::pg::datum::{Sql, Stored};
use crate::pg::gist::{
    Glimpse, Out, ScannedEntry, Strategy, already_kept, guarded, kept_for_scan, unguarded_extern,
};
use crate::predicate::{Identity, Kind, Operand, Predicate, Syntax};

/// One condition of a scan. A scan that restarts may put a new operand at the old one's address, so
/// the operand is recognised by its contents.
struct Condition {
    predicate: &'static Predicate,
    last: Option<LastOperand>,
}

struct LastOperand {
    identity: Identity,
    mark: Option<Mark>,
    search: Search,
}

/// An [`Identity`] that can be read with no risk of an error. Within one scan, operands that have
/// the same mark are equal.
#[derive(Clone, Copy, PartialEq)]
struct Mark {
    bits: u128,
    is_toast_pointer: bool,
}

impl Mark {
    /// `None` for a shape that would have to be decompressed.
    ///
    /// # Safety
    /// `operand` is of this kind.
    #[inline(always)]
    unsafe fn of(kind: Kind, operand: Datum) -> Option<Self> {
        let mark =
            |bytes, is_toast_pointer| Self { bits: u128::from_ne_bytes(bytes), is_toast_pointer };
        // SAFETY: the caller's promise. A box and a circle have 16 bytes each.
        unsafe {
            match kind {
                Kind::Key | Kind::Cell => {
                    Some(mark((operand.value() as u128).to_ne_bytes(), false))
                }
                Kind::BBox | Kind::Circle => Some(mark(Stored::from_datum(operand), false)),
                Kind::Shape => match Glimpse::of(operand) {
                    Glimpse::Plain(stored) => {
                        let digest: &Digest = stored.get(..HEADER_BYTES)?.last_chunk()?;
                        Some(mark(*digest, false))
                    }
                    Glimpse::OnDisk(pointer) => Some(mark(pointer, true)),
                    Glimpse::Hidden => None,
                },
                Kind::PlanePoint | Kind::Geometry | Kind::Geography => None,
            }
        }
    }
}

impl Condition {
    /// The search for this operand, if its mark shows that it is the last one.
    ///
    /// # Safety
    /// `operand` is the predicate's right operand.
    #[inline(always)]
    unsafe fn known_search(&self, operand: Datum) -> Option<&Search> {
        let last = self.last.as_ref()?;
        // SAFETY: the caller's promise.
        (last.mark? == unsafe { Mark::of(self.predicate.operands[1], operand) }?)
            .then_some(&last.search)
    }

    /// The search for any operand. This may raise an error.
    ///
    /// # Safety
    /// `operand` is the predicate's right operand.
    unsafe fn search(&mut self, operand: Datum) -> &Search {
        let kind = self.predicate.operands[1];
        // SAFETY: the caller's promise.
        unsafe {
            let (identity, mark) = (kind.identity(operand), Mark::of(kind, operand));
            self.last.take_if(|last| last.identity != identity);
            let last = self.last.get_or_insert_with(|| {
                let operand = Operand::from_datum(kind, operand).expect("it is on the globe");
                LastOperand { identity, mark, search: search(self.predicate, operand) }
            });
            last.mark = mark;
            &last.search
        }
    }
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

/// Most keys are out of the operand's reach, which takes a few comparisons to see.
///
/// # Safety
/// These are the arguments of a `consistent` function for an index of this kind of value.
#[inline(always)]
unsafe fn is_consistent(
    indexed: Kind,
    entry: ScannedEntry<'_>,
    operand: Datum,
    strategy: Strategy,
    recheck: Out<'_, bool>,
    call: FunctionCallInfo,
) -> bool {
    // SAFETY: GiST passes an operator's strategy with its right operand. Each of a scan's
    // conditions has its own `fn_extra`, so the strategy never changes.
    unsafe {
        let known = already_kept::<Condition>(call).and_then(|kept| kept.known_search(operand));
        known.is_none_or(|search| search.reaches(Envelope::from_bytes(entry.key())))
            && passes_full_test(indexed, entry, operand, strategy, recheck, call)
    }
}

/// # Safety
/// The same as for [`is_consistent`].
#[inline(never)]
unsafe fn passes_full_test(
    indexed: Kind,
    entry: ScannedEntry<'_>,
    operand: Datum,
    strategy: Strategy,
    recheck: Out<'_, bool>,
    call: FunctionCallInfo,
) -> bool {
    let new =
        || Condition { predicate: predicate_of(indexed, Syntax::Plain, strategy.0), last: None };
    let test = || {
        // SAFETY: the caller's promise.
        let search = unsafe {
            let known = already_kept::<Condition>(call).and_then(|kept| kept.known_search(operand));
            known.unwrap_or_else(|| kept_for_scan(call, new).search(operand))
        };
        let key = Envelope::from_bytes(entry.key());
        if !entry.is_leaf() {
            return search.may_match(key);
        }
        let verdict = search.leaf(key);
        recheck.set(verdict == Verdict::Maybe);
        verdict != Verdict::No
    };
    // SAFETY: the callers own only their arguments, which need no dropping.
    unsafe { guarded(test) }
}

unguarded_extern! {
    fn zshape_gist_consistent(
        call: FunctionCallInfo,
        entry: Sql<ScannedEntry<'_>>,
        operand: Sql<Datum>,
        strategy: Sql<Strategy>,
        _operand_type: Sql<Datum>,
        recheck: Sql<Out<'_, bool>>,
    ) -> bool {
        // SAFETY: this is the `consistent` function for shapes.
        unsafe { is_consistent(Kind::Shape, entry.0, operand.0, strategy.0, recheck.0, call) }
    }
}

unguarded_extern! {
    fn zcircle_gist_consistent(
        call: FunctionCallInfo,
        entry: Sql<ScannedEntry<'_>>,
        operand: Sql<Datum>,
        strategy: Sql<Strategy>,
        _operand_type: Sql<Datum>,
        recheck: Sql<Out<'_, bool>>,
    ) -> bool {
        // SAFETY: this is the `consistent` function for circles.
        unsafe { is_consistent(Kind::Circle, entry.0, operand.0, strategy.0, recheck.0, call) }
    }
}

/// What a nearest-first scan keeps: the key that it measures from.
type Measuring = (Key, DistanceBound);

/// # Safety
/// `call` is the running call of the `distance` function.
#[cold]
unsafe fn start_measuring<'call>(
    from: Key,
    strategy: Strategy,
    call: FunctionCallInfo,
) -> &'call DistanceBound {
    // SAFETY: the function keeps nothing else in `fn_extra`, and owns nothing that needs dropping.
    unsafe {
        guarded(|| {
            predicate_of(Kind::Shape, Syntax::Distance, strategy.0);
            let new = (from, DistanceBound::new(from));
            let kept: &mut Measuring = kept_for_scan(call, || new);
            *kept = new;
            &kept.1
        })
    }
}

unguarded_extern! {
    /// A lower bound, so the executor measures each row and puts them in order. An empty shape comes
    /// out of the index at infinity, and its distance of NULL then sorts with those of NULL shapes.
    fn zshape_gist_distance(
        call: FunctionCallInfo,
        entry: Sql<ScannedEntry<'_>>,
        from: Sql<Key>,
        strategy: Sql<Strategy>,
        _operand_type: Sql<Datum>,
        recheck: Sql<Out<'_, bool>>,
    ) -> f64 {
        recheck.0.set(true);
        // SAFETY: this is the `distance` function, and these are its only uses of `fn_extra`.
        let bound = unsafe {
            match already_kept::<Measuring>(call) {
                Some((known, bound)) if *known == from.0 => bound,
                _ => start_measuring(from.0, strategy.0, call),
            }
        };
        bound.to(Envelope::from_bytes(entry.key()))
    }
}
