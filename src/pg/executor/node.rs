//! A custom scan's node while the executor sets it up.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, ScanState};

use crate::pg::expr::Expr;

pub struct ScanNode<'q> {
    pub(super) scan: *mut ScanState,
    flags: u32,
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
        unsafe { (*self.scan).ss_currentRelation }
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
    pub fn may_turn_round(&self) -> bool {
        self.flags & pg_sys::EXEC_FLAG_BACKWARD != 0
    }

    /// Whether it runs under `EXPLAIN ANALYZE`.
    pub fn is_instrumented(&self) -> bool {
        // SAFETY: the query's state is valid.
        unsafe { (*self.query()).es_instrument != 0 }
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

    /// Replaces the plan's filters.
    pub fn set_filters(&self, clauses: &[Expr<'q>]) {
        // SAFETY: the node is valid.
        unsafe { (*self.scan).ps.qual = self.compile(clauses) }
    }

    fn compile(&self, clauses: &[Expr<'q>]) -> *mut pg_sys::ExprState {
        // SAFETY: the clauses belong to the node's plan.
        unsafe { pg_sys::ExecInitQual(Expr::to_list(clauses.iter().copied()), self.plan_state()) }
    }
}
