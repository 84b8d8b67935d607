//! Tests or measures a row ahead of the executor.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, ScanState};

use super::node::ScanNode;
use crate::pg::error::intact;
use crate::pg::expr::Expr;
use crate::pg::memory;
use crate::pg::node::items;

/// A filter or another expression of a node whose state lasts for `'q`.
#[derive(Clone, Copy)]
pub struct RowExpr<'q> {
    scan: *mut ScanState,
    /// `None` stands for the node's own filter.
    compiled: Option<*mut pg_sys::ExprState>,
    query: PhantomData<&'q ScanState>,
}

impl<'q> RowExpr<'q> {
    /// `None` if the plan has no filter.
    pub fn own_filter(node: &ScanNode<'q>) -> Option<Self> {
        let has_filter = !node.plan().scan.plan.qual.is_null();
        has_filter.then_some(Self { scan: node.scan, compiled: None, query: PhantomData })
    }

    /// Compiles some of the plan's clauses, joined by AND, for the rows of the node's own slot. `None`
    /// if there are none.
    pub fn on_own_rows(node: &ScanNode<'q>, clauses: &[Expr<'q>]) -> Option<Self> {
        let compiled = Some(node.compile(clauses));
        (!clauses.is_empty()).then_some(Self { scan: node.scan, compiled, query: PhantomData })
    }

    /// Compiles some of the plan's clauses, joined by AND, for the table's own rows, whatever the node
    /// returns. One expression of any type will do too.
    pub fn on_table_rows(node: &ScanNode<'q>, clauses: &[Expr<'q>]) -> Self {
        // SAFETY: the clauses belong to the node's plan, and only a copy is changed. If the node makes
        // its own columns, each column in a clause is a position in the list of those.
        unsafe {
            let copy = pg_sys::copyObjectImpl(Expr::to_list(clauses.iter().copied()).cast()).cast();
            let own_columns: Vec<_> =
                items::<pg_sys::TargetEntry>(node.plan().custom_scan_tlist).collect();
            let mut pending = if own_columns.is_empty() { Vec::new() } else { Expr::list(copy) };
            while let Some(expr) = pending.pop() {
                pending.extend(expr.children());
                if let Some(position) =
                    expr.view::<pg_sys::Var>().map(|var| var.varattno as usize - 1)
                {
                    let column = Expr::new((*own_columns[position]).expr).view::<pg_sys::Var>();
                    *expr.as_ptr::<pg_sys::Var>() = *column.expect("a clause reads only the table");
                }
            }
            let state = node.plan_state();
            let was_fixed = std::mem::take(&mut (*state).scanopsfixed);
            let compiled = Some(match clauses {
                [_] => pg_sys::ExecInitExpr(Expr::list(copy)[0].as_ptr(), state),
                _ => pg_sys::ExecInitQual(copy, state),
            });
            (*state).scanopsfixed = was_fixed;
            Self { scan: node.scan, compiled, query: PhantomData }
        }
    }

    /// Whether testing a row twice with the node's own filter must give the same answer.
    pub fn is_repeatable(self) -> bool {
        // SAFETY: the node and its plan are valid.
        unsafe { Expr::list((*(*self.scan).ps.plan).qual) }.into_iter().all(Expr::is_repeatable)
    }

    /// `None` is NULL.
    ///
    /// # Safety
    /// The executor is asking the node for a row, so its last one is no longer in use. `row` holds
    /// a row of the kind that the clauses were compiled for.
    pub(super) unsafe fn evaluate(self, row: *mut pg_sys::TupleTableSlot) -> Option<pg_sys::Datum> {
        // SAFETY: the caller's promise. The closure under `intact` owns nothing.
        unsafe {
            let filter = self.compiled.unwrap_or((*self.scan).ps.qual);
            let context = (*self.scan).ps.ps_ExprContext;
            let Some(run) = filter.as_ref().and_then(|filter| filter.evalfunc) else {
                return Some(true.into());
            };
            (*context).ecxt_scantuple = row;
            let scratch = (*context).ecxt_per_tuple_memory;
            memory::reset(scratch);
            let mut is_null = false;
            let value =
                memory::in_context(scratch, || intact(|| run(filter, context, &mut is_null)));
            (!is_null).then_some(value)
        }
    }
}
