//! A join that is being planned, and custom paths that take both its inputs whole.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, JoinType, List, NodeTag, Path, RelOptInfo};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::path::PlannedScan;
use super::query::{Cost, Query, RelationSet};
use super::relation::Clause;
use crate::pg::compat;
use crate::pg::error::guard;
use crate::pg::executor::CustomScan;
use crate::pg::expr::Expr;
use crate::pg::node::{self, items, list_of};

/// What a join returns. All but `Inner` are about the rows of its outer input.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    /// Each pair, and each row that is in none.
    Left,
    /// Each row that is in some pair, once.
    Semi,
    /// Each row that is in no pair.
    Anti,
}

/// One way to make a join from two relations.
#[derive(Clone, Copy)]
pub struct Join<'q> {
    pub query: Query<'q>,
    pub kind: JoinKind,
    output: *mut RelOptInfo,
    inputs: [*mut RelOptInfo; 2],
    clauses: *mut List,
}

/// A path that gives the rows of one input.
#[derive(Clone, Copy)]
pub struct InputPath<'q> {
    path: *mut Path,
    query: PhantomData<&'q Path>,
    /// For each process, if the path is partial.
    pub rows: f64,
    /// The average bytes in a row.
    pub width: f64,
    pub startup_cost: f64,
    pub total_cost: f64,
}

/// What a custom join costs, apart from computing its output's columns.
pub struct JoinCost {
    pub startup: f64,
    /// This leaves out returning the rows: [`Join::add_path`] adds `per_result_row` for each.
    pub total: f64,
    pub per_result_row: f64,
}

/// A kind of custom join. Like a scan's path, it holds no expressions.
pub trait JoinPath: Serialize + DeserializeOwned {
    type Scan: CustomScan;

    /// Called for the path that won, with its inputs in the order that they were given. `conditions`
    /// decide which rows match.
    fn plan<'q>(
        self,
        query: Query<'q>,
        inputs: [RelationSet<'q>; 2],
        conditions: &[Clause<'q>],
    ) -> PlannedScan<'q, Self::Scan>;
}

impl<'q> Join<'q> {
    /// `None` for a join that a custom node can't make. A right join is left out, since the planner
    /// offers each as a left join too.
    ///
    /// # Safety
    /// The arguments are those of `set_join_pathlist_hook`.
    pub(super) unsafe fn new(
        query: Query<'q>,
        output: *mut RelOptInfo,
        inputs: [*mut RelOptInfo; 2],
        kind: JoinType::Type,
        clauses: *mut List,
    ) -> Option<Self> {
        let kind = match kind {
            JoinType::JOIN_INNER => JoinKind::Inner,
            JoinType::JOIN_LEFT => JoinKind::Left,
            JoinType::JOIN_SEMI => JoinKind::Semi,
            JoinType::JOIN_ANTI => JoinKind::Anti,
            _ => return None,
        };
        // SAFETY: the caller's promise.
        let is_plain = unsafe {
            (*output).reloptkind == pg_sys::RelOptKind::RELOPT_JOINREL
                && (*output).lateral_relids.is_null()
                && !Clause::list(clauses).into_iter().any(Clause::is_pseudoconstant)
        };
        is_plain.then_some(Self { query, kind, output, inputs, clauses })
    }

    /// All its clauses, in no order.
    pub fn clauses(self) -> Vec<Clause<'q>> {
        // SAFETY: the list holds this join's `RestrictInfo`s.
        unsafe { Clause::list(self.clauses) }
    }

    /// The clauses that decide which rows match.
    pub fn conditions(self) -> Vec<Clause<'q>> {
        // SAFETY: the list holds this join's `RestrictInfo`s.
        unsafe { divide(self.query, self.kind, self.output, self.clauses) }.0
    }

    /// Whether the inputs have every column that the join needs. They lack a placeholder that it
    /// would have to compute. A row's identity in an inherited table can't pass through a custom node.
    pub fn has_plain_columns(self) -> bool {
        // SAFETY: each relation has a target, and the list holds `RestrictInfo`s.
        unsafe {
            let columns = |rel: *mut RelOptInfo| Expr::list((*(*rel).reltarget).exprs);
            let given = self.inputs.map(columns).concat();
            let clauses = Clause::list(self.clauses).into_iter().map(Clause::expr);
            let needed = columns_in(Expr::to_list(clauses.chain(columns(self.output))));
            let is_row_identity = |column: &Expr| {
                column.view::<pg_sys::Var>().is_some_and(|var| var.varno == pg_sys::ROWID_VAR)
            };
            needed.iter().all(|&column| find(&given, column).is_some())
                && !given.iter().any(is_row_identity)
        }
    }

    /// The relations of the outer input, and those of the inner.
    pub fn sides(self) -> [RelationSet<'q>; 2] {
        // SAFETY: both are valid.
        self.inputs.map(|rel| RelationSet { query: self.query, relids: unsafe { (*rel).relids } })
    }

    /// The cheapest way to get all of an input's rows, where 0 is the outer input and 1 the inner.
    pub fn whole(self, side: usize) -> Option<InputPath<'q>> {
        // SAFETY: an input has been planned before its joins are.
        unsafe { self.input((*self.inputs[side]).cheapest_total_path) }
    }

    /// The cheapest paths for a parallel join: one that shares this input's rows out among the
    /// processes, and one that gives each process all the rows of the other.
    pub fn shared(self, side: usize) -> Option<[InputPath<'q>; 2]> {
        // SAFETY: both lists hold paths, the cheapest first.
        unsafe {
            (*self.output).consider_parallel.then_some(())?;
            let part = items((*self.inputs[side]).partial_pathlist).next()?;
            let others = (*self.inputs[1 - side]).pathlist;
            let whole = pg_sys::get_cheapest_parallel_safe_total_inner(others);
            Some([self.input(part)?, self.input(whole)?])
        }
    }

    /// # Safety
    /// `path` is null or a path of this query.
    unsafe fn input(self, path: *mut Path) -> Option<InputPath<'q>> {
        // SAFETY: the caller's promise, and a path has a relation and a target.
        unsafe {
            let info = path.as_ref().filter(|info| info.param_info.is_null())?;
            Some(InputPath {
                path,
                query: PhantomData,
                rows: info.rows,
                width: (*info.pathtarget).width.into(),
                startup_cost: info.startup_cost,
                total_cost: info.total_cost,
            })
        }
    }

    /// The fraction of all pairs that pass a clause.
    pub fn selectivity(self, clause: Clause<'q>) -> f64 {
        let [outer, inner] = self.sides().map(|side| side.relids);
        let mut plain = pg_sys::SpecialJoinInfo {
            type_: NodeTag::T_SpecialJoinInfo,
            jointype: JoinType::JOIN_INNER,
            min_lefthand: outer,
            syn_lefthand: outer,
            min_righthand: inner,
            syn_righthand: inner,
            ..Default::default()
        };
        // SAFETY: all belong to this query, and the description is not kept.
        unsafe {
            pg_sys::clause_selectivity(self.query.0, clause.0.cast(), 0, plain.jointype, &mut plain)
        }
    }

    /// The same, as a nested loop that searches one input by this clause alone expects it. `None` if
    /// the planner has considered no such search.
    pub fn selectivity_in_nested_loop(self, clause: Clause<'q>) -> Option<f64> {
        // SAFETY: both inputs are valid. Their lists hold `ParamPathInfo`s, and those `RestrictInfo`s.
        unsafe {
            let searches = self.inputs.into_iter().flat_map(|rel| {
                items::<pg_sys::ParamPathInfo>((*rel).ppilist)
                    .filter(move |&search| Clause::list((*search).ppi_clauses) == [clause])
                    .map(move |search| (*search).ppi_rows / (*rel).rows.max(1.0))
            });
            searches.reduce(f64::min)
        }
    }

    /// The cost of testing a pair by all the clauses but one.
    pub fn cost_without(self, served: Clause<'q>) -> Cost {
        let mut cost = pg_sys::QualCost::default();
        // SAFETY: the list holds this query's `RestrictInfo`s.
        unsafe {
            let others = list_of(items(self.clauses).filter(|&clause| clause != served.0));
            pg_sys::cost_qual_eval(&mut cost, others, self.query.0);
        }
        cost.into()
    }

    /// Offers a path that reads `inputs`. If the first is partial, so is the join.
    pub fn add_path<P: JoinPath>(self, kind: &P, inputs: [InputPath<'q>; 2], cost: JoinCost) {
        let methods = const {
            &pg_sys::CustomPathMethods {
                CustomName: P::Scan::NAME.as_ptr(),
                PlanCustomPath: Some(plan::<P>),
                ReparameterizeCustomPathByChild: None,
            }
        };
        // SAFETY: the node is a `CustomPath`, which the planner takes over. It has finished with the
        // inputs' paths, so it won't free them. These methods unpack what is packed here.
        unsafe {
            let (rel, [first, second]) = (&*self.output, inputs.map(|input| &*input.path));
            let is_partial = items((*first.parent).partial_pathlist).any(|p| p == inputs[0].path);
            let share = if is_partial { first.rows / (*first.parent).rows.max(1.0) } else { 1.0 };
            let custom = node::make::<pg_sys::CustomPath>(NodeTag::T_CustomPath);
            (*custom).methods = methods;
            (*custom).custom_paths = list_of(inputs.map(|input| input.path));
            // The planner may change the target later, so its columns are kept as they are now.
            let private = [node::pack(&(self.kind, kind)), self.clauses, (*rel.reltarget).exprs];
            (*custom).custom_private = list_of(private);
            (*custom).flags = compat::SUPPORT_PROJECTION;
            let (path, output) = (&mut (*custom).path, Cost::from((*rel.reltarget).cost));
            (path.pathtype, path.parent) = (NodeTag::T_CustomScan, self.output);
            path.pathtarget = rel.reltarget;
            path.rows = pg_sys::clamp_row_est(rel.rows * share.min(1.0));
            path.startup_cost = cost.startup + output.startup;
            path.total_cost =
                cost.total + output.startup + path.rows * (output.per_row + cost.per_result_row);
            compat::inherit_disabled_nodes(path, [first, second]);
            path.parallel_safe =
                rel.consider_parallel && first.parallel_safe && second.parallel_safe;
            if !is_partial {
                pg_sys::add_path(self.output, custom.cast());
            } else if path.parallel_safe {
                (path.parallel_aware, path.parallel_workers) = (true, first.parallel_workers);
                pg_sys::add_partial_path(self.output, custom.cast());
            }
        }
    }
}

/// Divides a join's clauses into those that decide which rows match, and those that filter what an
/// outer join returns. Each list is in the order in which to test it: row security, then the cheapest.
///
/// # Safety
/// `clauses` holds the `RestrictInfo`s of the join that makes `output`.
unsafe fn divide<'q>(
    query: Query<'q>,
    kind: JoinKind,
    output: *mut RelOptInfo,
    clauses: *mut List,
) -> (Vec<Clause<'q>>, Vec<Clause<'q>>) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut clauses = Clause::list(clauses);
        clauses.sort_by_cached_key(|clause| {
            let mut cost = pg_sys::QualCost::default();
            pg_sys::cost_qual_eval_node(&mut cost, clause.0.cast(), query.0);
            (clause.info().security_level, cost.per_tuple.to_bits())
        });
        clauses.into_iter().partition(|clause| {
            // This is the opposite of `RINFO_IS_PUSHED_DOWN`.
            let is_own = !clause.info().is_pushed_down
                && pg_sys::bms_is_subset(clause.info().required_relids, (*output).relids);
            is_own || matches!(kind, JoinKind::Inner | JoinKind::Semi)
        })
    }
}

/// The columns and placeholders in a list of expressions: the nodes themselves, and not copies.
///
/// # Safety
/// The list is NIL or holds expressions, with no aggregate, that last for `'q`.
unsafe fn columns_in<'q>(exprs: *mut List) -> Vec<Expr<'q>> {
    let flags = pg_sys::PVC_INCLUDE_PLACEHOLDERS as i32;
    // SAFETY: the caller's promise.
    unsafe { Expr::list(pg_sys::pull_var_clause(exprs.cast(), flags)) }
}

/// The one of `columns` that is `wanted`, whichever outer joins may have made either NULL.
fn find<'q>(columns: &[Expr<'q>], wanted: Expr<'q>) -> Option<Expr<'q>> {
    let name = |column: Expr| match column.view::<pg_sys::PlaceHolderVar>() {
        Some(placeholder) => Some((None, i64::from(placeholder.phid))),
        None => column.view::<pg_sys::Var>().map(|var| (Some(var.varno), var.varattno.into())),
    };
    let wanted = name(wanted)?;
    columns.iter().copied().find(|&column| name(column) == Some(wanted))
}

/// A copy of some expressions, in which each column is as `columns` has it.
///
/// From PostgreSQL 16, a column names the outer joins below it. A join's own clauses and its output
/// differ in that, but a custom node has one list of columns, which both must match exactly.
///
/// # Safety
/// Every column of the expressions is among `columns`.
unsafe fn in_terms_of<'q>(columns: &[Expr<'q>], exprs: *mut List) -> *mut List {
    // SAFETY: only the copy is changed, and each node is replaced by one of its own type.
    unsafe {
        let copy = pg_sys::copyObjectImpl(exprs.cast()).cast();
        for used in columns_in(copy) {
            let listed = find(columns, used).expect("an input has the column");
            match listed.view::<pg_sys::Var>() {
                Some(var) => *used.as_ptr() = *var,
                None => *used.as_ptr() = *listed.as_ptr::<pg_sys::PlaceHolderVar>(),
            }
        }
        copy
    }
}

unsafe extern "C-unwind" fn plan<P: JoinPath>(
    root: *mut pg_sys::PlannerInfo,
    output: *mut RelOptInfo,
    path: *mut pg_sys::CustomPath,
    targets: *mut List,
    _restrictions: *mut List,
    children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: the planner passes a path that `add_path` made for `output`, and its inputs' plans.
    // `has_plain_columns` has seen that those give every column.
    unsafe {
        guard(|| {
            let query = Query::new(root);
            let private: Vec<*mut List> = items((*path).custom_private).collect();
            let (kind, own): (JoinKind, P) = node::unpack(private[0]);
            let (conditions, filters) = divide(query, kind, output, private[1]);
            let inputs: Vec<*mut Path> = items((*path).custom_paths).collect();
            let inputs =
                [0, 1].map(|i| RelationSet { query, relids: (*(*inputs[i]).parent).relids });
            let mut planned = own.plan(query, inputs, &conditions);
            planned.filters = filters.into_iter().map(Clause::expr).collect();

            let returned = columns_in(private[2]);
            let columns: Vec<_> = items::<pg_sys::Plan>(children)
                .flat_map(|child| items::<pg_sys::TargetEntry>((*child).targetlist))
                .map(|entry| Expr::new((*entry).expr))
                .map(|given| find(&returned, given).unwrap_or(given))
                .collect();
            let node = planned.into_node(0, path, targets);
            (*node).custom_plans = children;
            (*node).custom_exprs = in_terms_of(&columns, (*node).custom_exprs);
            (*node).scan.plan.qual = in_terms_of(&columns, (*node).scan.plan.qual);
            (*node).custom_scan_tlist = Expr::to_target_list(columns);
            node.cast()
        })
    }
}
