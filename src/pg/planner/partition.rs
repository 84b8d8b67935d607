//! Lets PostgreSQL's own partition pruning see clauses that the query doesn't have.
//!
//! Such a clause must be implied by the query's own. It is shown to the pruning alone, and never
//! reaches a partition's scan, so it costs nothing per row, leaves estimates alone, and is not sent
//! to a foreign server.

use pgrx::pg_sys::{self, List, Oid};

use super::query::Query;
use super::relation::{Clause, Relation};
use crate::pg::compat;
use crate::pg::expr::Expr;
use crate::pg::node::{items, list_of};

/// The `location` that marks a clause as shown to the pruning. Any negative number means "nowhere
/// in the query's text", and a copy of the clause for a partition keeps it.
const SHOWN: i32 = -27_541;

impl Query<'_> {
    /// Whether pruning while planning could make a subquery keep the answer of its first run.
    ///
    /// A subquery's "init plans", the subqueries that use none of its rows, hang on its top node, which is told
    /// when their parameters change. If that node is an `Append` with one child left, PostgreSQL
    /// removes it and moves them to the child, which is not told.
    pub fn may_lose_rescans(self) -> bool {
        // SAFETY: every level of the query is valid while a lower one is planned.
        let parent = |level: &&pg_sys::PlannerInfo| unsafe { level.parent_root.as_ref() };
        // SAFETY: as above.
        std::iter::successors(unsafe { self.0.as_ref() }, parent)
            .any(|level| !level.parent_root.is_null() && !level.init_plans.is_null())
    }
}

impl<'q> Relation<'q> {
    /// Puts a `Limit` that limits nothing on each of a result's paths that is an `Append` with one
    /// child. PostgreSQL keeps that node, so it [loses no rescans](Query::may_lose_rescans).
    pub fn keep_top_node(self) {
        use pg_sys::NodeTag::{T_AppendPath, T_MergeAppendPath, T_ProjectionPath};
        // SAFETY: each path's tag says what it is, and the new paths belong to the same relation.
        unsafe {
            let kept = |path: *mut pg_sys::Path| {
                let mut top = path;
                while (*top).type_ == T_ProjectionPath {
                    top = (*top.cast::<pg_sys::ProjectionPath>()).subpath;
                }
                let children = match (*top).type_ {
                    T_AppendPath => (*top.cast::<pg_sys::AppendPath>()).subpaths,
                    T_MergeAppendPath => (*top.cast::<pg_sys::MergeAppendPath>()).subpaths,
                    _ => return path,
                };
                if items::<pg_sys::Path>(children).count() != 1 {
                    return path;
                }
                let (none, count) = (std::ptr::null_mut(), pg_sys::LimitOption::LIMIT_OPTION_COUNT);
                pg_sys::create_limit_path(self.query.0, self.rel, path, none, none, count, 0, 0)
                    .cast()
            };
            (*self.rel).pathlist = list_of(items((*self.rel).pathlist).map(kept));
        }
    }

    /// The type of the partition key's first column, if the table is partitioned by range.
    pub fn range_key_type(self) -> Option<Oid> {
        // SAFETY: a scheme has at least one key column.
        unsafe {
            let scheme =
                self.info().part_scheme.as_ref().filter(|scheme| scheme.strategy as u8 == b'r')?;
            Some(*scheme.partopcintype)
        }
    }

    /// The partitions that have not been pruned.
    pub fn partitions(self) -> impl Iterator<Item = Relation<'q>> {
        let (all, count) = (self.info().part_rels, self.info().nparts.max(0) as usize);
        // SAFETY: `part_rels` is null or has `nparts` entries, null for those pruned.
        let each = (0..if all.is_null() { 0 } else { count }).map(move |i| unsafe { *all.add(i) });
        each.filter(|rel| !rel.is_null()).map(move |rel| Relation { rel, ..self })
    }

    /// Adds what `implied` makes of each restriction and join clause, for pruning at run time.
    ///
    /// This is for a parent whose paths have been made. Its partitions have their own copies of the
    /// clauses by then, and its `Append` node applies none: it reads them again only to prune.
    pub fn add_pruning_clauses(self, implied: impl Fn(Expr<'q>) -> Option<Expr<'q>>) {
        // SAFETY: the lists hold `RestrictInfo`s and `ParamPathInfo`s. A list may be shared, so it
        // is copied before it grows.
        unsafe {
            let extended = |list: *mut List| {
                let mut added = Vec::new();
                for known in Clause::list(list) {
                    let (level, required) =
                        (known.info().security_level, known.info().required_relids);
                    let terms = implied(known.expr()).map_or(Vec::new(), terms_of);
                    added.extend(terms.into_iter().map(|term| {
                        compat::implied_clause(self.query.0, term.as_ptr(), level, required)
                    }));
                }
                if added.is_empty() { list } else { pg_sys::list_concat_copy(list, list_of(added)) }
            };
            (*self.rel).baserestrictinfo = extended((*self.rel).baserestrictinfo);
            for join in items::<pg_sys::ParamPathInfo>((*self.rel).ppilist) {
                (*join).ppi_clauses = extended((*join).ppi_clauses);
            }
        }
    }
}

/// The terms of nested ANDs, which the planner keeps as separate clauses.
fn terms_of(clause: Expr<'_>) -> Vec<Expr<'_>> {
    clause.as_and().map_or(vec![clause], |terms| terms.into_iter().flat_map(terms_of).collect())
}

/// The constant on the right of the first operator under any ANDs and ORs, which carries the mark.
/// The operator itself may be rebuilt when the clause is copied.
fn first_constant(clause: Expr<'_>) -> Option<*mut pg_sys::Const> {
    let mut expr = clause;
    while let Some(operands) = expr.as_and().or_else(|| expr.as_or()) {
        expr = *operands.first()?;
    }
    expr.as_call()?.args.pop().filter(|last| last.is_constant()).map(Expr::as_ptr)
}

/// A table that is being added to the query. Its partitions have not been opened or locked yet.
///
/// The planner prunes a table by its restrictions right after adding it, and copies a parent's
/// restrictions to each child right after adding that. So a clause that only the pruning should see
/// is put among the restrictions just before it is needed, and taken out before the next child
/// could get a copy. One may be left with a parent, whose `Append` node applies no clause.
pub struct NewTable<'q> {
    pub table: Relation<'q>,
    /// The table whose restrictions the pruning will get: the parent, if there is one.
    pub restricted: Relation<'q>,
}

impl<'q> NewTable<'q> {
    /// Also takes back what was shown for the parent or for an earlier child.
    ///
    /// # Safety
    /// The planner is building `table`, and has not yet given it any clause.
    pub(super) unsafe fn new(table: Relation<'q>) -> Option<Self> {
        if table.info().reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL {
            return Some(Self { table, restricted: table });
        }
        // SAFETY: a child's link and its parent are set up before it.
        unsafe {
            let root = &*table.query.0;
            let link = root
                .append_rel_array
                .as_ref()
                .and_then(|_| (*root.append_rel_array.add(table.info().relid as usize)).as_ref())?;
            let parent = *root.simple_rel_array.add(link.parent_relid as usize);
            let restricted =
                Relation { rel: Some(parent).filter(|parent| !parent.is_null())?, ..table };
            let is_shown = |clause: &Clause| {
                first_constant(clause.expr()).is_some_and(|first| (*first).location == SHOWN)
            };
            let clauses = restricted.restrictions();
            if clauses.iter().any(is_shown) {
                (*parent).baserestrictinfo =
                    list_of(clauses.into_iter().filter(|c| !is_shown(c)).map(|c| c.0));
            }
            Some(Self { table, restricted })
        }
    }

    /// Clauses that every row of [`Self::restricted`] must pass to matter to the query.
    pub fn known_clauses(&self) -> Vec<Expr<'q>> {
        if self.table.rel != self.restricted.rel {
            return self.restricted.restrictions().into_iter().map(Clause::expr).collect();
        }
        // SAFETY: the query's join tree and the table's entry are valid. The planner has made each
        // of their conditions a list of clauses.
        unsafe {
            let (root, relid) = (&*self.table.query.0, self.table.info().relid);
            let mut found =
                clauses_above((*root.parse).jointree.cast(), relid, Vec::new()).unwrap_or_default();
            let policies = items::<List>(self.table.entry().securityQuals);
            found.extend(policies.flat_map(|clauses| Expr::list(clauses)));
            found
        }
    }

    /// Replaces conditions under the ANDs and ORs of one of [`Self::known_clauses`], in the query
    /// itself. What `restated` gives must be true for exactly the same rows.
    pub fn restate_within(
        &self,
        clause: Expr<'q>,
        restated: &impl Fn(Expr<'q>) -> Option<Expr<'q>>,
    ) {
        let mut pending = vec![clause];
        while let Some(clause) = pending.pop() {
            let Some(operands) = clause.as_and().or_else(|| clause.as_or()) else { continue };
            for (position, operand) in operands.into_iter().enumerate() {
                match restated(operand) {
                    // SAFETY: the clause is a `BoolExpr` with an operand at this position, and the
                    // planner works on its own copy of the query.
                    Some(new) => unsafe {
                        let operands = (*clause.as_ptr::<pg_sys::BoolExpr>()).args;
                        (*(*operands).elements.add(position)).ptr_value = new.as_ptr();
                    },
                    None => pending.push(operand),
                }
            }
        }
    }

    /// Shows the table's pruning a new clause, made of comparisons of [`Self::restricted`]'s columns.
    ///
    /// # Panics
    /// If a term of the clause doesn't start by comparing with a constant.
    pub fn show_to_pruning(&self, clause: Expr<'q>) {
        let rel = self.restricted.rel;
        for term in terms_of(clause) {
            // SAFETY: a node's location is only for messages. The list is copied, as it may be shared.
            unsafe {
                (*first_constant(term).expect("the clause compares")).location = SHOWN;
                let shown =
                    compat::implied_clause(self.table.query.0, term.as_ptr(), 0, (*rel).relids);
                (*rel).baserestrictinfo =
                    pg_sys::list_concat_copy((*rel).baserestrictinfo, list_of([shown]));
            }
        }
    }
}

/// The clauses of a join tree that restrict the table `relid`, or `None` if it isn't in the tree.
/// `above` are those of the enclosing nodes.
///
/// # Safety
/// `node` is part of the join tree of a query being planned, which lasts for `'q`.
unsafe fn clauses_above<'q>(
    node: *mut pg_sys::Node,
    relid: pg_sys::Index,
    above: Vec<Expr<'q>>,
) -> Option<Vec<Expr<'q>>> {
    use pg_sys::JoinType::{JOIN_ANTI, JOIN_INNER, JOIN_LEFT, JOIN_SEMI};
    // SAFETY: the caller's promise, and each node's tag says what it is.
    unsafe {
        pg_sys::check_stack_depth();
        let with = |quals: *mut pg_sys::Node| [&above[..], &Expr::list(quals.cast())].concat();
        match (*node).type_ {
            pg_sys::NodeTag::T_RangeTblRef => {
                ((*node.cast::<pg_sys::RangeTblRef>()).rtindex as u32 == relid).then_some(above)
            }
            pg_sys::NodeTag::T_FromExpr => {
                let from = &*node.cast::<pg_sys::FromExpr>();
                items(from.fromlist).find_map(|item| clauses_above(item, relid, with(from.quals)))
            }
            pg_sys::NodeTag::T_JoinExpr => {
                let join = &*node.cast::<pg_sys::JoinExpr>();
                // An outer join keeps its left rows whatever ON says, and a clause above it also
                // sees the NULLs that stand in for missing right rows.
                let (left, right) = match join.jointype {
                    JOIN_INNER | JOIN_SEMI => (with(join.quals), with(join.quals)),
                    JOIN_LEFT | JOIN_ANTI => (above.clone(), Expr::list(join.quals.cast())),
                    _ => (Vec::new(), Vec::new()),
                };
                clauses_above(join.larg, relid, left)
                    .or_else(|| clauses_above(join.rarg, relid, right))
            }
            _ => None,
        }
    }
}
