//! Row estimates for location predicates. A selectivity is the fraction of the rows that pass.

use geoprefix_core::{Key, Region, Relation};

use super::sampled;
use super::statistics::KeyStatistics;
use crate::pg::error::check_for_interrupts;
use crate::pg::expr::Expr;
use crate::pg::planner::Query;
use crate::pg::planner::support::SelectivityQuestion;
use crate::predicate::{Condition, Reading, UNKNOWN_SELECTIVITY, read_predicate};

/// With more than this share of values that are no points, the keys say too little of a column.
const MOSTLY_PLACED: f64 = 0.1;

pub fn of_call(question: &SelectivityQuestion<'_>) -> f64 {
    check_for_interrupts();
    let readings = read_predicate(question.query, &question.call);
    // This is the commonest case, and the density of the keys settles it.
    let has_constant_region =
        readings.iter().any(|reading| reading.args.iter().all(|arg| arg.is_constant()));
    let from_samples = if has_constant_region { None } else { sampled::selectivity(question) };
    let selectivity = from_samples.unwrap_or_else(|| from_density(question, readings));
    if selectivity.is_nan() { UNKNOWN_SELECTIVITY } else { selectivity.clamp(0.0, 1.0) }
}

/// Our estimate of a predicate that we were not asked about. `None` leaves the planner's own: for one
/// of PostGIS's, that is so unless an index has keys that say more than PostGIS's statistics do.
pub fn of_unasked(question: &SelectivityQuestion<'_>) -> Option<f64> {
    let query = question.query;
    let readings = read_predicate(query, &question.call);
    let knows_better = readings.iter().any(|reading| !reading.form.is_postgis())
        || readings.into_iter().any(|Reading { key, form, args }| {
            let statistics = KeyStatistics::of(query, key, question.only_relation);
            let condition = Condition::One(form, args).map(&mut |&arg| query.estimate(arg));
            let has_size = condition
                .constant_region()
                .map_or(form.has_distance(), |region| !is_vague(&*region));
            has_size
                && !statistics.density.keys.is_empty()
                && statistics.unplaced() <= MOSTLY_PLACED
        });
    knows_better.then(|| of_call(question))
}

/// Whether a region can't tell for any key, as for an operand in another SRID.
pub fn is_vague(region: &dyn Region) -> bool {
    [u64::MAX / 7, u64::MAX / 7 * 6]
        .into_iter()
        .all(|key| region.test(Key(key)) == Relation::Border)
}

/// Estimates from one column of keys alone.
fn from_density<'q>(question: &SelectivityQuestion<'q>, readings: Vec<Reading<'q>>) -> f64 {
    let query = question.query;
    // In a join, the larger table is the one that will be searched.
    let best = readings
        .into_iter()
        .filter(|reading| !reading.key.is_constant())
        .map(|reading| (KeyStatistics::of(query, reading.key, question.only_relation), reading))
        .max_by_key(|(statistics, _)| statistics.table_rows.map(|rows| rows as u64));
    let per_pair = best.map_or(UNKNOWN_SELECTIVITY, |(statistics, reading)| {
        of_condition(query, &statistics, &Condition::One(reading.form, reading.args))
    });
    // If matches were spread evenly, an outer row's would follow a Poisson distribution.
    question.semi_join_inner.map_or(per_pair, |inner| -(-per_pair * inner.fewest_rows()).exp_m1())
}

/// The fraction of a table's rows whose key meets `condition`.
pub fn of_condition<'q>(
    query: Query<'q>,
    statistics: &KeyStatistics,
    condition: &Condition<Expr<'q>>,
) -> f64 {
    let folded = condition.map(&mut |&arg| query.estimate(arg));
    (1.0 - statistics.null_fraction) * of_folded(query, statistics, &folded)
}

/// Every argument that the planner can work out has been made a constant.
fn of_folded<'q>(
    query: Query<'q>,
    statistics: &KeyStatistics,
    condition: &Condition<Expr<'q>>,
) -> f64 {
    let density = &*statistics.density;
    check_for_interrupts();
    if let Some(region) = condition.constant_region() {
        return density.selectivity(&*region);
    }
    let each = |member| of_folded(query, statistics, member);
    match condition {
        Condition::Or(members) => members.iter().map(each).sum::<f64>().min(1.0),
        Condition::And(members) => members.iter().map(each).fold(1.0, f64::min),
        Condition::AnyElement(form, array) => {
            (form.estimate(&[None], density) * query.array_length(*array)).min(1.0)
        }
        Condition::One(form, args) => {
            form.estimate(&args.iter().map(|arg| arg.value()).collect::<Vec<_>>(), density)
        }
    }
}
