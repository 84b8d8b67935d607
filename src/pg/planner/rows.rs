//! Replaces the planner's estimates of a clause's selectivity and of a relation's rows.

use pgrx::pg_sys::{
    self, AppendRelInfo, JoinType, NodeTag, ParamPathInfo, Path, RelOptKind, SpecialJoinInfo,
};

use super::query::{Query, RelationSet};
use super::relation::{Clause, Relation};
use crate::pg::expr::Expr;
use crate::pg::node::items;

impl Clause<'_> {
    /// The clause itself, and every clause within it if it is an `OR`.
    pub fn parts(self) -> Vec<Self> {
        let (mut parts, mut pending) = (Vec::new(), vec![self.0.cast::<pg_sys::Node>()]);
        // SAFETY: `orclause` is null, or a tree of `BoolExpr`s and `RestrictInfo`s of this query.
        unsafe {
            while let Some(node) = pending.pop() {
                match node.as_ref().map(|node| node.type_) {
                    Some(NodeTag::T_RestrictInfo) => {
                        let part = Self::new(node.cast());
                        pending.push(part.info().orclause.cast());
                        parts.push(part);
                    }
                    Some(NodeTag::T_BoolExpr) => {
                        pending
                            .extend(items::<pg_sys::Node>((*node.cast::<pg_sys::BoolExpr>()).args));
                    }
                    _ => {}
                }
            }
        }
        parts
    }

    /// Has the planner work its selectivity out again.
    pub fn forget_selectivity(self) {
        self.set_selectivity(-1.0, -1.0);
    }

    /// Fills the planner's cache for a restriction or an inner join alone.
    pub fn set_inner_selectivity(self, inner: f64) {
        self.set_selectivity(inner, self.info().outer_selec);
    }

    /// Fills the planner's cache: for a restriction or an inner join, and for any other join.
    pub fn set_selectivity(self, inner: f64, outer: f64) {
        // SAFETY: the clause is valid, and no reference to it is held.
        unsafe {
            // Up to PostgreSQL 15, a value above 1 marks a clause as redundant.
            if (*self.0).norm_selec <= 1.0 {
                ((*self.0).norm_selec, (*self.0).outer_selec) = (inner, outer);
            }
        }
    }
}

impl RelationSet<'_> {
    pub fn is_empty(self) -> bool {
        // SAFETY: the set is valid.
        unsafe { pg_sys::bms_num_members(self.relids) == 0 }
    }

    /// Whether it has the relation at this position in the range table.
    pub fn has(self, position: i32) -> bool {
        // SAFETY: the set is valid.
        unsafe { pg_sys::bms_is_member(position, self.relids) }
    }

    pub fn overlaps(self, other: Self) -> bool {
        // SAFETY: both sets are valid.
        unsafe { pg_sys::bms_overlap(self.relids, other.relids) }
    }
}

impl<'q> Query<'q> {
    /// The relations whose columns `expr` uses.
    pub fn relations_in(self, expr: Expr<'q>) -> RelationSet<'q> {
        // SAFETY: both belong to this query.
        RelationSet { query: self, relids: unsafe { pg_sys::pull_varnos(self.0, expr.as_ptr()) } }
    }

    /// The inner side of the semi-join or anti-join that has this condition, if one does.
    pub fn semi_join_inner(self, clause: Clause<'q>) -> Option<RelationSet<'q>> {
        let used = clause.info().clause_relids;
        // SAFETY: the list holds valid `SpecialJoinInfo`s, the lowest joins first.
        unsafe {
            items::<SpecialJoinInfo>((*self.0).join_info_list)
                .map(|join| &*join)
                .filter(|join| matches!(join.jointype, JoinType::JOIN_SEMI | JoinType::JOIN_ANTI))
                .find(|join| {
                    pg_sys::bms_overlap(used, join.min_righthand)
                        && !pg_sys::bms_is_subset(used, join.syn_righthand)
                })
                .map(|join| RelationSet { query: self, relids: join.min_righthand })
        }
    }
}

impl<'q> Relation<'q> {
    /// Its position in the range table.
    pub fn position(self) -> i32 {
        self.info().relid as i32
    }

    /// Its join clauses, or none for a child, whose parent's are the ones that size a join.
    pub fn top_level_joins(self) -> Vec<Clause<'q>> {
        if self.info().reloptkind != RelOptKind::RELOPT_BASEREL {
            return Vec::new();
        }
        // SAFETY: this list holds `RestrictInfo`s.
        unsafe { Clause::list(self.info().joininfo) }
    }

    /// Brings its rows, and those of its paths, into line with its restrictions' selectivities.
    pub fn estimate_rows_again(self) {
        // SAFETY: the relation, its entry, its children and its paths belong to this query.
        unsafe {
            let (root, position) = (self.query.0, self.info().relid);
            if self.entry().inh {
                // Its paths were made from its children's, which had been corrected by then.
                let rows = items::<AppendRelInfo>((*root).append_rel_list)
                    .filter(|&link| (*link).parent_relid == position)
                    .map(|link| *(*root).simple_rel_array.add((*link).child_relid as usize))
                    .filter(|&child| !child.is_null() && !pg_sys::is_dummy_rel(child))
                    .map(|child| (*child).rows);
                (*self.rel).rows = pg_sys::clamp_row_est(rows.sum());
                return;
            }
            // A foreign table's wrapper makes its own estimate.
            if !self.info().fdwroutine.is_null() {
                return;
            }
            let rows = pg_sys::clamp_row_est(self.tuples() * self.selectivity(self.restrictions()));
            let factor = rows / self.rows().max(1.0);
            (*self.rel).rows = rows;
            for info in items::<ParamPathInfo>(self.info().ppilist) {
                (*info).ppi_rows = pg_sys::clamp_row_est((*info).ppi_rows * factor);
            }
            for path in self.all_paths() {
                (*path).rows = pg_sys::clamp_row_est((*path).rows * factor);
            }
        }
    }

    /// Estimates its parameterized paths again, where `known` has the selectivity of a join clause.
    pub fn estimate_parameterized_rows(self, known: impl Fn(Clause<'q>) -> Option<f64>) {
        // SAFETY: the lists hold what their names say, and all belong to this query.
        unsafe {
            for info in items::<ParamPathInfo>(self.info().ppilist) {
                let (mut others, mut selectivity) = (Clause::list((*info).ppi_clauses), None);
                others.retain(|&clause| {
                    let own = known(clause);
                    selectivity = own.map(|own| own * selectivity.unwrap_or(1.0)).or(selectivity);
                    own.is_none()
                });
                let Some(selectivity) = selectivity else { continue };
                let rows =
                    pg_sys::clamp_row_est(self.rows() * selectivity * self.selectivity(others));
                (*info).ppi_rows = rows;
                for path in self.all_paths().filter(|&path| (*path).param_info == info) {
                    (*path).rows = rows;
                }
            }
        }
    }

    pub(super) fn all_paths(self) -> impl Iterator<Item = *mut Path> {
        // SAFETY: both lists hold paths.
        unsafe { items(self.info().pathlist).chain(items(self.info().partial_pathlist)) }
    }
}
