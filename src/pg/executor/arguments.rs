//! The values of a scan's arguments, computed afresh at each start.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, ExprContext, ExprState};

use super::node::ScanNode;
use crate::pg::error::intact;
use crate::pg::expr::Expr;
use crate::pg::memory;
use crate::pg::value::{Type, Value};

struct Argument {
    compiled: *mut ExprState,
    of_type: Type,
    /// Its position in the node's slot, if it is just a column.
    column: Option<usize>,
    value: Option<Datum>,
}

pub struct Arguments<'q> {
    arguments: Vec<Argument>,
    /// Holds the values from one start to the next.
    context: *mut ExprContext,
    query: PhantomData<&'q ExprContext>,
}

impl<'q> Arguments<'q> {
    /// The expressions use no column of the scanned table. A join's may use those of the node's slot.
    pub fn compile(node: &ScanNode<'q>, exprs: &[Expr<'q>]) -> Self {
        // SAFETY: the expressions belong to the node's plan. The executor frees the context.
        unsafe {
            let context = pg_sys::CreateExprContext(node.query());
            (*context).ecxt_scantuple = (*node.scan).ss_ScanTupleSlot;
            let compile = |expr: &Expr| Argument {
                compiled: pg_sys::ExecInitExpr(expr.as_ptr(), node.plan_state()),
                of_type: Type::new(expr.base_type()),
                column: expr
                    .view::<pg_sys::Var>()
                    .map(|var| (var.varattno as usize).wrapping_sub(1)),
                value: None,
            };
            Self { arguments: exprs.iter().map(compile).collect(), context, query: PhantomData }
        }
    }

    /// Computes the values, which may run the user's functions, and lends them to `read`. Whatever
    /// that allocates in PostgreSQL's memory lasts until the next start.
    #[inline]
    pub fn evaluate<T>(&mut self, read: impl FnOnce(&Values<'_>) -> T) -> T {
        let context = self.context;
        // SAFETY: the expressions were compiled for this node, and no old value is still borrowed.
        // The slot has as many values as it says. The closure under `intact` owns nothing.
        unsafe {
            let scratch = (*context).ecxt_per_tuple_memory;
            memory::reset(scratch);
            memory::in_context(scratch, || {
                let row = &*(*context).ecxt_scantuple;
                match &mut self.arguments[..] {
                    // A join's probe is mostly this, and running it would take longer than its look-up.
                    [Argument { column: Some(at), value, .. }] if *at < row.tts_nvalid as usize => {
                        *value = (!*row.tts_isnull.add(*at)).then(|| *row.tts_values.add(*at));
                    }
                    all => intact(|| {
                        for Argument { compiled, value, .. } in all {
                            let mut is_null = true;
                            let run = (**compiled).evalfunc;
                            let datum = run.map(|run| run(*compiled, context, &mut is_null));
                            *value = datum.filter(|_| !is_null);
                        }
                    }),
                }
                read(&Values(&self.arguments))
            })
        }
    }
}

/// The arguments' values at one start.
pub struct Values<'a>(&'a [Argument]);

impl<'a> Values<'a> {
    pub fn all(&self) -> impl Iterator<Item = Option<Value<'a>>> {
        (0..self.0.len()).map(|position| self.get(position))
    }

    /// `None` is NULL.
    #[inline]
    pub fn get(&self, position: usize) -> Option<Value<'a>> {
        let argument = &self.0[position];
        // SAFETY: the value has its expression's type, and lasts while the arguments are borrowed.
        argument.value.map(|datum| unsafe { Value::new(datum, argument.of_type) })
    }
}
