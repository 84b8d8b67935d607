//! One input of the join, with what is computed from each of its rows.

use super::table::Probe;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{Arguments, Input, RowExpr, ScanNode, Values};
use crate::pg::expr::Expr;
use crate::predicate::{HeldShape, JoinMethod};

pub struct Side<'q> {
    pub input: Input<'q>,
    /// See [`JoinPlan`](super::plan::JoinPlan).
    guards: Option<RowExpr<'q>>,
    arguments: Arguments<'q>,
}

impl<'q> Side<'q> {
    /// The guards and the arguments use only the columns of `input`.
    pub fn new(
        node: &ScanNode<'q>,
        input: Input<'q>,
        guards: &[Expr<'q>],
        arguments: &[Expr<'q>],
    ) -> Self {
        let guards = RowExpr::on_own_rows(node, guards);
        Self { input, guards, arguments: Arguments::compile(node, arguments) }
    }

    /// Lends `read` the arguments of the current row, or `None` if it fails a guard. This runs only
    /// when the executor asks for a row.
    #[inline]
    pub fn with_arguments<T>(&mut self, read: impl FnOnce(Option<&Values<'_>>) -> T) -> T {
        check_for_interrupts();
        self.input.show();
        // SAFETY: the guards read only this side, which has just been shown.
        if self.guards.is_some_and(|guards| !unsafe { self.input.pair_passes(guards) }) {
            return read(None);
        }
        self.arguments.evaluate(|values| read(Some(values)))
    }

    /// Prepares the shape of the current row, which has been a candidate and so has no NULL argument.
    pub fn prepare_shape(&mut self) -> HeldShape {
        self.arguments.evaluate(|values| HeldShape::new(&Vec::from_iter(values.all().flatten())))
    }

    /// What the current row of a probe side is looked up by.
    #[inline]
    pub fn read_probe(&mut self, method: JoinMethod) -> Probe {
        self.with_arguments(|values| Probe::new(method, values.and_then(|values| values.get(0))))
    }
}
