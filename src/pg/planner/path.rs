//! Paths: the ways to scan a relation, among which the planner chooses by cost.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, List, NodeTag};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Direction;
use super::index::Index;
use super::query::{Query, RelationSet};
use super::relation::{Clause, Relation};
use crate::pg::error::guard;
use crate::pg::executor::{CustomScan, scan_methods};
use crate::pg::expr::Expr;
use crate::pg::node::{self, items, list_of};
use crate::pg::{catalog, compat};

/// An order of rows: a list of PostgreSQL's `PathKey`s.
#[derive(Clone, Copy)]
pub struct PathKeys<'q>(pub(super) *mut List, PhantomData<&'q List>);

impl PathKeys<'_> {
    pub const UNORDERED: Self = Self(null_mut(), PhantomData);
}

impl<'q> Query<'q> {
    /// The first thing that the query wants its rows sorted by.
    pub fn first_sort_key(self) -> PathKeys<'q> {
        // SAFETY: the list holds this query's pathkeys.
        let first = unsafe { items::<pg_sys::PathKey>((*self.0).query_pathkeys) }.next();
        PathKeys(list_of(first), PhantomData)
    }
}

impl<'q> Index<'q> {
    /// The order in which a scan returns rows, if the query has any use for it.
    pub fn useful_order(self, direction: Direction) -> Option<PathKeys<'q>> {
        let (root, rel) = (self.table.query.0, self.table.rel);
        // SAFETY: all belong to this query.
        let useful = unsafe {
            if !pg_sys::has_useful_pathkeys(root, rel) {
                return None;
            }
            let pathkeys = pg_sys::build_index_pathkeys(root, self.index, direction.to_pg());
            pg_sys::truncate_useless_pathkeys(root, rel, pathkeys)
        };
        (!useful.is_null()).then_some(PathKeys(useful, PhantomData))
    }
}

/// The join clauses that a scan can apply inside a nested loop: PostgreSQL's `ParamPathInfo`.
#[derive(Clone, Copy)]
pub struct JoinParameters<'q> {
    table: Relation<'q>,
    pub(super) info: *mut pg_sys::ParamPathInfo,
}

impl<'q> JoinParameters<'q> {
    pub fn clauses(self) -> Vec<Clause<'q>> {
        // SAFETY: the list holds this query's `RestrictInfo`s.
        unsafe { Clause::list((*self.info).ppi_clauses) }
    }

    /// The rows expected for each outer row.
    pub fn rows(self) -> f64 {
        // SAFETY: it is valid while the query is planned.
        unsafe { (*self.info).ppi_rows }
    }

    pub fn outer_relations(self) -> RelationSet<'q> {
        // SAFETY: it is valid while the query is planned.
        self.table.set(unsafe { (*self.info).ppi_req_outer })
    }
}

/// What a path promises.
pub struct NewPath<'q> {
    /// For each process, if the scan is parallel.
    pub rows: f64,
    pub startup_cost: f64,
    pub total_cost: f64,
    pub order: PathKeys<'q>,
    pub parameters: Option<JoinParameters<'q>>,
    /// The workers that share the scan, or 0 if one process does all of it.
    pub workers: i32,
    pub is_parallel_safe: bool,
    pub can_scroll_backward: bool,
}

/// A kind of custom path. A value is what is settled when the path is made. It holds no
/// expressions, so there is nothing to translate when the planner moves a path to a partition.
pub trait CustomPath: Serialize + DeserializeOwned {
    type Scan: CustomScan;

    /// Called for the path that won. `clauses` are in the order that puts row security first.
    fn plan<'q>(
        self,
        table: Relation<'q>,
        order: PathKeys<'q>,
        clauses: &[Clause<'q>],
    ) -> PlannedScan<'q, Self::Scan>;
}

pub struct PlannedScan<'q, Scan> {
    pub scan: Scan,
    /// The expressions that the scan uses. The planner rewrites them for the executor.
    pub expressions: Vec<Expr<'q>>,
    /// What the executor tests on each row that the scan returns.
    pub filters: Vec<Expr<'q>>,
}

impl<'q> Relation<'q> {
    /// What a scan can use when it is run once for each row of `outer`. `None` if that is empty.
    pub fn parameters(self, outer: RelationSet<'q>) -> Option<JoinParameters<'q>> {
        // SAFETY: all belong to this query.
        let info =
            unsafe { pg_sys::get_baserel_parampathinfo(self.query.0, self.rel, outer.relids) };
        (!info.is_null()).then_some(JoinParameters { table: self, info })
    }

    /// The expressions of this relation alone that `order` starts with, if it starts with a
    /// `float8` ascending with NULLs last. There may be several, known to be equal.
    pub fn ascending_float_keys(self, order: PathKeys<'q>) -> Vec<Expr<'q>> {
        // SAFETY: the pathkeys and their classes belong to this query.
        unsafe {
            let Some(first) = items::<pg_sys::PathKey>(order.0).next().map(|key| &*key) else {
                return Vec::new();
            };
            let by_value = catalog::btree_family(pg_sys::FLOAT8OID);
            if !compat::is_ascending(first) || first.pk_nulls_first || first.pk_opfamily != by_value
            {
                return Vec::new();
            }
            compat::class_members(first.pk_eclass, self.info())
                .into_iter()
                .filter(|&member| pg_sys::bms_equal((*member).em_relids, self.info().relids))
                .map(|member| Expr::new((*member).em_expr))
                .collect()
        }
    }

    pub fn add_path<P: CustomPath>(self, kind: &P, new: NewPath<'q>) {
        // SAFETY: the relation is valid, and these methods unpack a `P` for a base relation.
        unsafe {
            let methods = const {
                &pg_sys::CustomPathMethods {
                    CustomName: P::Scan::NAME.as_ptr(),
                    PlanCustomPath: Some(plan::<P>),
                    ReparameterizeCustomPathByChild: None,
                }
            };
            new.add_to(self.rel, methods, node::pack(kind));
        }
    }

    /// The rows that the query's `LIMIT` and `OFFSET` take, if they come from this relation alone.
    pub fn limit(self) -> Option<u32> {
        // SAFETY: the query and both sets are valid.
        unsafe {
            let root = &*self.query.0;
            let is_alone = pg_sys::bms_equal(root.all_baserels, self.info().relids);
            (is_alone && root.limit_tuples > 0.0).then_some(root.limit_tuples as u32)
        }
    }

    /// The `ressortgroupref` of the one thing that the query is ordered by, if nothing needs its
    /// value once a scan of this relation has returned rows in that order.
    pub fn unneeded_sort_column(self) -> Option<u32> {
        // SAFETY: the query and its lists are valid.
        unsafe {
            let (root, query) = (&*self.query.0, &*(*self.query.0).parse);
            let is_plain = pg_sys::bms_equal(root.all_baserels, self.info().relids)
                && [query.groupClause, query.groupingSets, query.distinctClause]
                    .iter()
                    .all(|list| list.is_null())
                && !(query.hasAggs || query.hasWindowFuncs || query.hasTargetSRFs)
                && query.limitOption != pg_sys::LimitOption::LIMIT_OPTION_WITH_TIES;
            let mut order = items::<pg_sys::SortGroupClause>(query.sortClause);
            let only = order.next().filter(|_| is_plain && order.next().is_none())?;
            // A column that is selected may be junk to an outer query, whose labels the scan can take on.
            let column = pg_sys::get_sortgroupclause_tle(only, root.processed_tlist);
            (*column).resjunk.then_some((*only).tleSortGroupRef)
        }
    }
}

impl NewPath<'_> {
    /// # Safety
    /// `rel` belongs to the path's query, and `methods` can make a plan for it from `private`.
    pub(super) unsafe fn add_to(
        self,
        rel: *mut pg_sys::RelOptInfo,
        methods: &'static pg_sys::CustomPathMethods,
        private: *mut List,
    ) {
        let backward =
            if self.can_scroll_backward { pg_sys::CUSTOMPATH_SUPPORT_BACKWARD_SCAN } else { 0 };
        // SAFETY: the node is a `CustomPath`, which starts with a `Path`. The planner takes it over.
        unsafe {
            let custom = node::make::<pg_sys::CustomPath>(NodeTag::T_CustomPath);
            (*custom).methods = methods;
            (*custom).custom_private = private;
            (*custom).flags = compat::SUPPORT_PROJECTION | backward;
            let path = &mut (*custom).path;
            path.pathtype = NodeTag::T_CustomScan;
            path.parent = rel;
            path.pathtarget = (*rel).reltarget;
            path.param_info = self.parameters.map_or(null_mut(), |parameters| parameters.info);
            path.pathkeys = self.order.0;
            path.rows = pg_sys::clamp_row_est(self.rows);
            (path.startup_cost, path.total_cost) = (self.startup_cost, self.total_cost);
            path.parallel_workers = self.workers;
            path.parallel_aware = self.workers > 0;
            path.parallel_safe = self.is_parallel_safe && (*rel).consider_parallel;
            if self.workers > 0 {
                pg_sys::add_partial_path(rel, custom.cast());
            } else {
                pg_sys::add_path(rel, custom.cast());
            }
        }
    }
}

impl<Scan: CustomScan> PlannedScan<'_, Scan> {
    /// `table` is the scanned table's position in the range table, or 0 for a join.
    ///
    /// # Safety
    /// `path` and `targets` are what the planner passed to `PlanCustomPath`.
    pub(super) unsafe fn into_node(
        self,
        table: pg_sys::Index,
        path: *mut pg_sys::CustomPath,
        targets: *mut List,
    ) -> *mut pg_sys::CustomScan {
        // SAFETY: the caller's promise, and the node is a `CustomScan`.
        unsafe {
            let node = node::make::<pg_sys::CustomScan>(NodeTag::T_CustomScan);
            (*node).methods = scan_methods::<Scan>();
            (*node).flags = (*path).flags;
            (*node).custom_private = node::pack(&self.scan);
            (*node).custom_exprs = Expr::to_list(self.expressions);
            (*node).scan.scanrelid = table;
            (*node).scan.plan.targetlist = targets;
            (*node).scan.plan.qual = Expr::to_list(self.filters);
            node
        }
    }
}

unsafe extern "C-unwind" fn plan<P: CustomPath>(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
    path: *mut pg_sys::CustomPath,
    targets: *mut List,
    clauses: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: the planner passes a path that `add_path` made for `rel`, and its `RestrictInfo`s.
    unsafe {
        guard(|| {
            let kind: P = node::unpack((*path).custom_private);
            let table = Relation { query: Query::new(root), rel };
            let order = PathKeys((*path).path.pathkeys, PhantomData);
            kind.plan(table, order, &Clause::list(clauses))
                .into_node((*rel).relid, path, targets)
                .cast()
        })
    }
}
