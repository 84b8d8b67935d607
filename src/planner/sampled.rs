//! Estimates a condition from samples of both its operands: a join, or a search of a column of
//! shapes or circles.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use geoprefix_core::Key;
use geoprefix_core::statistics::boxes::{Contact, Test};
use lru::LruCache;

use super::extents::Operand;
use crate::pg::catalog;
use crate::pg::datum::Stored;
use crate::pg::expr::Expr;
use crate::pg::planner::StatisticsVersion;
use crate::pg::planner::support::SelectivityQuestion;
use crate::predicate::BoxCondition;

const CACHED_JOINS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// All that a join's estimate depends on. The numbers are the bits of floats.
#[derive(PartialEq, Eq, Hash)]
struct Join {
    columns: [StatisticsVersion; 2],
    contact: Contact,
    meters: u64,
    searched_rows: u64,
    kept: Option<u64>,
}

thread_local! {
    /// The planner asks about a join several times, and applications repeat their queries.
    static CACHE: RefCell<LruCache<Join, f64>> = RefCell::new(LruCache::new(CACHED_JOINS));
}

/// `None` if an operand has no sample, or if the density of one column of keys is the better guide.
pub fn selectivity(question: &SelectivityQuestion<'_>) -> Option<f64> {
    let query = question.query;
    let condition = BoxCondition::read(&question.call)?;
    let is_scanned = |operand| {
        let used = query.relations_in(operand);
        if question.only_relation == 0 {
            !used.is_empty()
        } else {
            used.has(question.only_relation)
        }
    };
    let scanned: Vec<Expr> =
        condition.operands.into_iter().filter(|&side| is_scanned(side)).collect();
    match scanned[..] {
        [] => return None,
        [only] if catalog::type_name(only.base_type()) == Some(Key::SQL_NAME) => return None,
        _ => {}
    }
    from_samples(question, &condition)
        .or_else(|| from_samples(question, &condition.with_center_for_circle()?))
}

fn from_samples<'q>(
    question: &SelectivityQuestion<'q>,
    condition: &BoxCondition<'q>,
) -> Option<f64> {
    let query = question.query;
    let [left, right] = condition.operands;
    let mut sides = [Operand::of(query, left)?, Operand::of(query, right)?];
    let mut test = condition.test(query);

    let inner = question
        .semi_join_inner
        .map(|inner| condition.operands.map(|operand| query.relations_in(operand).overlaps(inner)));
    // The outer side of a semi-join is looked for in the inner. Otherwise the smaller sample is.
    let (is_swapped, inner_rows) = match inner {
        Some([true, false]) => (true, Some(query.relations_in(left).fewest_rows())),
        Some([false, true]) => (false, Some(query.relations_in(right).fewest_rows())),
        Some(_) => return None,
        None => (sides[0].sample.extents.len() > sides[1].sample.extents.len(), None),
    };
    if is_swapped {
        sides.reverse();
        test.contact = test.contact.commuted();
    }
    let [probing, searched] = &sides;
    let kept = inner_rows
        .filter(|_| !condition.is_negated)
        .map(|rows| (rows / searched.table_rows).min(1.0));
    let passing = cached(probing, searched, test, kept);
    let per_probe = match (kept, condition.is_negated) {
        (Some(_), _) => passing,
        (None, false) => passing * searched.sample.present,
        (None, true) => {
            let per_pair = (1.0 - passing) * searched.sample.present;
            1.0 - (1.0 - per_pair).powf(inner_rows.unwrap_or(1.0))
        }
    };
    Some(per_probe * probing.sample.present)
}

/// For a semi-join, `kept` is the fraction of the searched table that passes its filters.
fn cached(probing: &Operand, searched: &Operand, test: Test, kept: Option<f64>) -> f64 {
    let (probes, boxes, rows) =
        (&probing.sample.extents, &searched.sample.extents, searched.present_rows());
    let estimate = || match kept {
        Some(kept) => probes.semi_join_selectivity(boxes, test, rows, kept),
        None => probes.pair_selectivity(boxes, test, rows),
    };
    let Some(columns) = probing.version.zip(searched.version) else { return estimate() };
    let join = Join {
        columns: columns.into(),
        contact: test.contact,
        meters: test.meters.to_bits(),
        searched_rows: rows.to_bits(),
        kept: kept.map(f64::to_bits),
    };
    CACHE.with_borrow_mut(|cache| *cache.get_or_insert(join, estimate))
}
