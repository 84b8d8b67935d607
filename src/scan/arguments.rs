//! The values of a scan's arguments, computed afresh at each start.
//!
//! Arguments may call the user's functions. pgrx would catch their errors and drop a custom
//! SQLSTATE and other fields, so they run outside any guard, in frames that own nothing.

use pgrx::pg_sys::{self, Datum, ExprContext, ExprState};

use crate::nodes::Expr;

unsafe extern "C-unwind" {
    fn MemoryContextReset(context: pg_sys::MemoryContext);
}

pub struct Arguments {
    compiled: Vec<(*mut ExprState, Option<Datum>)>,
    /// Holds the values from one start to the next.
    context: *mut ExprContext,
}

impl Arguments {
    /// # Safety
    /// `node` is being initialised, and `exprs` belong to its plan.
    pub unsafe fn compile(node: &mut pg_sys::PlanState, exprs: &[Expr]) -> Self {
        // SAFETY: the caller's promise. The executor frees the context with the query.
        unsafe {
            let context = pg_sys::CreateExprContext(node.state);
            let compile = |arg: &Expr| (pg_sys::ExecInitExpr(arg.as_ptr(), node), None);
            Self { compiled: exprs.iter().map(compile).collect(), context }
        }
    }

    /// # Safety
    /// Nothing uses the old values any more, and no calling frame has a guard or owns anything.
    pub unsafe fn evaluate(&mut self) {
        // SAFETY: the caller's promise, and the expressions were compiled for this node.
        unsafe {
            MemoryContextReset(self.memory());
            for (expr, value) in &mut self.compiled {
                *value = evaluate(*expr, self.context);
            }
        }
    }

    /// `None` is NULL.
    pub fn value(&self, position: usize) -> Option<Datum> {
        self.compiled[position].1
    }

    /// For what should live as long as the values do.
    pub fn memory(&self) -> pg_sys::MemoryContext {
        // SAFETY: the context lasts as long as the query.
        unsafe { (*self.context).ecxt_per_tuple_memory }
    }
}

/// `ExecEvalExprSwitchContext`, with no guard.
///
/// # Safety
/// `expr` is compiled for `context`'s query, and no calling frame has a guard or owns anything.
unsafe fn evaluate(expr: *mut ExprState, context: *mut ExprContext) -> Option<Datum> {
    let mut is_null = false;
    // SAFETY: the caller's promise. If an error skips the switch back, its handler sets a context.
    unsafe {
        let run = (*expr).evalfunc?;
        let outer = pg_sys::CurrentMemoryContext;
        pg_sys::CurrentMemoryContext = (*context).ecxt_per_tuple_memory;
        let value = run(expr, context, &mut is_null);
        pg_sys::CurrentMemoryContext = outer;
        (!is_null).then_some(value)
    }
}
