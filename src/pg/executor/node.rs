//! A custom scan's node while the executor sets it up.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, ScanState};

use crate::pg::compat;
use crate::pg::expr::Expr;
use crate::pg::node::{items, list_of};

pub struct ScanNode<'q> {
    pub(super) scan: *mut ScanState,
    pub(super) flags: u32,
    query: PhantomData<&'q ScanState>,
}

impl<'q> ScanNode<'q> {
    /// # Safety
    /// `scan` is a custom scan that is being initialised, with its table open, and lasts for `'q`.
    pub(super) unsafe fn new(scan: *mut ScanState, flags: i32) -> Self {
        Self { scan, flags: flags as u32, query: PhantomData }
    }

    pub(super) fn plan_state(&self) -> *mut pg_sys::PlanState {
        self.scan.cast()
    }

    pub(super) fn query(&self) -> *mut pg_sys::EState {
        // SAFETY: the node is valid.
        unsafe { (*self.scan).ps.state }
    }

    pub(super) fn plan(&self) -> &'q pg_sys::CustomScan {
        // SAFETY: the node is valid, and the executor doesn't change a plan.
        unsafe { &*(*self.scan).ps.plan.cast() }
    }

    pub(super) fn table(&self) -> pg_sys::Relation {
        // SAFETY: the node is valid.
        let table = unsafe { (*self.scan).ss_currentRelation };
        assert!(!table.is_null(), "the node no longer returns its table's rows");
        table
    }

    /// The expressions that the plan was given, as the planner rewrote them.
    pub fn expressions(&self) -> Vec<Expr<'q>> {
        // SAFETY: the list holds the plan's expressions.
        unsafe { Expr::list(self.plan().custom_exprs) }
    }

    /// The filters that the plan was given.
    pub fn filters(&self) -> Vec<Expr<'q>> {
        // SAFETY: the list holds the plan's expressions.
        unsafe { Expr::list(self.plan().scan.plan.qual) }
    }

    /// Whether the plan will be explained and not run. Its indexes may then be hypothetical.
    pub fn is_explain_only(&self) -> bool {
        self.flags & pg_sys::EXEC_FLAG_EXPLAIN_ONLY != 0
    }

    /// Whether a scrolling cursor may ask for rows in reverse.
    pub fn can_scroll(&self) -> bool {
        self.flags & pg_sys::EXEC_FLAG_BACKWARD != 0
    }

    /// Whether this copy of the node is for EvalPlanQual, which tests a row again if another
    /// transaction changed it while this one waited for its lock. The row goes straight to the filter.
    pub fn is_rechecking(&self) -> bool {
        // SAFETY: the query's state is valid.
        unsafe { !(*self.query()).es_epq_active.is_null() }
    }

    /// Raises an error unless the user may call every function in these clauses.
    pub fn check_privileges(&self, clauses: &[Expr<'q>]) {
        self.compile(clauses);
    }

    /// Raises an error unless the user may call every aggregate and function in the columns that
    /// the scan computes itself.
    pub fn check_column_privileges(&self) {
        // SAFETY: the list holds the plan's `TargetEntry`s. What is compiled is never run.
        unsafe {
            for entry in items::<pg_sys::TargetEntry>(self.plan().custom_scan_tlist) {
                let column = Expr::new((*entry).expr);
                let inputs = match column.view::<pg_sys::Aggref>() {
                    Some(call) if !compat::may_execute(call.aggfnoid) => {
                        let (refusal, kind) = (
                            pg_sys::AclResult::ACLCHECK_NO_PRIV,
                            pg_sys::ObjectType::OBJECT_AGGREGATE,
                        );
                        return pg_sys::aclcheck_error(
                            refusal,
                            kind,
                            pg_sys::get_func_name(call.aggfnoid),
                        );
                    }
                    Some(call) => items::<pg_sys::TargetEntry>(call.args)
                        .map(|arg| Expr::new((*arg).expr))
                        .collect(),
                    None => vec![column],
                };
                for input in
                    inputs.into_iter().filter(|input| input.view::<pg_sys::Var>().is_none())
                {
                    pg_sys::ExecInitExpr(input.as_ptr(), self.plan_state());
                }
            }
        }
    }

    /// Returns NULL in place of a column that exists only to be sorted by, so it is never computed.
    /// `reference` is its `ressortgroupref`. The node has a projection, and its rows are set up.
    ///
    /// A scan's column is marked as junk only if the scan's output is the query's own, so that no
    /// other column is computed from it. The planner must know that no node sorts by it.
    pub(super) fn omit_sort_column(&self, reference: u32) {
        // SAFETY: the list holds the plan's `TargetEntry`s, and the new one has the same types.
        unsafe {
            let state = &mut *self.plan_state();
            let omitted =
                items::<pg_sys::TargetEntry>(self.plan().scan.plan.targetlist).map(|entry| {
                    if !(*entry).resjunk || (*entry).ressortgroupref != reference {
                        return entry;
                    }
                    let null = pg_sys::makeNullConst(
                        pg_sys::exprType((*entry).expr.cast()),
                        -1,
                        pg_sys::Oid::INVALID,
                    );
                    pg_sys::makeTargetEntry(null.cast(), (*entry).resno, std::ptr::null_mut(), true)
                });
            let (context, result) = (state.ps_ExprContext, state.ps_ResultTupleSlot);
            let input = (*(*self.scan).ss_ScanTupleSlot).tts_tupleDescriptor;
            state.ps_ProjInfo =
                pg_sys::ExecBuildProjectionInfo(list_of(omitted), context, result, state, input);
        }
    }

    /// Replaces the plan's filters.
    pub fn set_filters(&self, clauses: &[Expr<'q>]) {
        // SAFETY: the node is valid.
        unsafe { (*self.scan).ps.qual = self.compile(clauses) }
    }

    pub(super) fn compile(&self, clauses: &[Expr<'q>]) -> *mut pg_sys::ExprState {
        // SAFETY: the clauses belong to the node's plan.
        unsafe { pg_sys::ExecInitQual(Expr::to_list(clauses.iter().copied()), self.plan_state()) }
    }
}
