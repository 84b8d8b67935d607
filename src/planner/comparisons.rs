//! Estimates the predicates that the planner doesn't ask us about.
//!
//! For `a <-> b <= 500`, PostgreSQL asks the estimator of `<=`, which knows nothing of distances and
//! says a third. For `ST_DWithin` it asks PostGIS, whose statistics are far coarser than a sample of
//! keys. So our estimate is put where the planner caches a clause's selectivity, and the row counts
//! that it has already worked out are corrected.

use super::clause::first_key;
use super::selectivity::of_unasked;
use crate::pg::expr::Call;
use crate::pg::planner::support::SelectivityQuestion;
use crate::pg::planner::{Clause, Relation};
use crate::predicate::needs_estimate;

fn as_unasked(clause: Clause<'_>) -> Option<Call<'_>> {
    clause.expr().as_call().filter(|call| !clause.is_pseudoconstant() && needs_estimate(call))
}

/// Runs before any join is estimated, and before our own paths are priced.
pub fn estimate(relation: Relation<'_>) {
    let query = relation.query;
    let ask = |clause, semi_join_inner| {
        let call = as_unasked(clause)?;
        of_unasked(&SelectivityQuestion { query, call, only_relation: 0, semi_join_inner })
    };
    let mut is_restricted = false;
    for restriction in relation.restrictions() {
        let parts = restriction.parts();
        let estimates: Vec<_> =
            parts.iter().filter_map(|&part| Some((part, ask(part, None)?))).collect();
        // A parent may have no index of its own, and its rows are its children's.
        is_restricted |=
            relation.is_parent() && parts.iter().any(|&part| as_unasked(part).is_some());
        if estimates.is_empty() {
            continue;
        }
        is_restricted = true;
        parts.into_iter().for_each(Clause::forget_selectivity);
        for (comparison, selectivity) in estimates {
            comparison.set_selectivity(selectivity, selectivity);
        }
    }
    if is_restricted {
        relation.estimate_rows_again();
    }
    for clause in relation.top_level_joins().into_iter().flat_map(Clause::parts) {
        if let Some(per_pair) = ask(clause, None) {
            let semi_join =
                query.semi_join_inner(clause).and_then(|inner| ask(clause, Some(inner)));
            clause.set_selectivity(per_pair, semi_join.unwrap_or(per_pair));
        }
    }
}

/// Corrects the estimate of a window of time on a table that is also searched by place. Any other
/// query is left as PostgreSQL would plan it.
pub fn estimate_window(table: Relation<'_>) {
    let clauses = [table.restrictions(), table.movable_joins()].concat();
    let has_region = || clauses.iter().any(|clause| first_key(table, clause.expr()).is_some());
    if clauses.len() >= 3
        && has_region()
        && let Some(window) = table.window_in(&clauses)
    {
        table.price_window_scans(&window);
        let joins = table.top_level_joins();
        if window.clauses.iter().all(|clause| joins.contains(clause)) {
            window.clauses[0].set_inner_selectivity(window.selectivity);
            window.clauses[1].set_inner_selectivity(1.0);
        }
    }
}

/// Corrects the paths that take a row from another relation. For those, PostgreSQL ignores its cache.
pub fn estimate_parameterized(relation: Relation<'_>) {
    let (query, only_relation) = (relation.query, relation.position());
    relation.estimate_parameterized_rows(|clause| {
        let call = as_unasked(clause)?;
        of_unasked(&SelectivityQuestion { query, call, only_relation, semi_join_inner: None })
    });
}
