//! Adds lines to a node's part of `EXPLAIN`.

use std::ffi::CStr;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, ExplainState, List};

use crate::pg::expr::Expr;

pub struct Explain<'a> {
    output: *mut ExplainState,
    /// What is needed to print the names in the node's expressions.
    names: *mut List,
    call: PhantomData<&'a mut ExplainState>,
}

impl Explain<'_> {
    /// # Safety
    /// The arguments are those of `ExplainCustomScan`, and the result is used only in that call.
    pub(super) unsafe fn new(
        node: *mut pg_sys::Plan,
        ancestors: *mut List,
        output: *mut ExplainState,
    ) -> Self {
        // SAFETY: the caller's promise.
        let names =
            unsafe { pg_sys::set_deparse_context_plan((*output).deparse_cxt, node, ancestors) };
        Self { output, names, call: PhantomData }
    }

    pub fn is_analyze(&self) -> bool {
        // SAFETY: the output is valid.
        unsafe { (*self.output).analyze }
    }

    pub fn relation_name(&self, label: &CStr, relation: pg_sys::Oid) {
        // SAFETY: the output is valid, and the name is null or a C string.
        unsafe {
            let name = pg_sys::get_rel_name(relation);
            if !name.is_null() {
                pg_sys::ExplainPropertyText(label.as_ptr(), name, self.output);
            }
        }
    }

    /// Shows the node's expressions joined by AND, or nothing if there are none.
    pub fn expressions(&self, label: &CStr, exprs: &[Expr]) {
        // SAFETY: the output is valid.
        self.deparse(label, exprs, unsafe { (*self.output).verbose });
    }

    /// The same, and each column is shown with its table's name.
    pub fn join_conditions(&self, label: &CStr, exprs: &[Expr]) {
        self.deparse(label, exprs, true);
    }

    fn deparse(&self, label: &CStr, exprs: &[Expr], with_tables: bool) {
        if exprs.is_empty() {
            return;
        }
        // SAFETY: the output and the expressions are valid.
        unsafe {
            let all = pg_sys::make_ands_explicit(Expr::to_list(exprs.iter().copied()));
            let text = pg_sys::deparse_expression(all.cast(), self.names, with_tables, false);
            pg_sys::ExplainPropertyText(label.as_ptr(), text, self.output);
        }
    }

    pub fn text(&self, label: &CStr, value: &CStr) {
        // SAFETY: the output is valid.
        unsafe { pg_sys::ExplainPropertyText(label.as_ptr(), value.as_ptr(), self.output) }
    }

    pub fn kilobytes(&self, label: &CStr, bytes: u64) {
        let (unit, value) = (c"kB".as_ptr(), bytes.div_ceil(1024));
        // SAFETY: the output is valid.
        unsafe { pg_sys::ExplainPropertyUInteger(label.as_ptr(), unit, value, self.output) }
    }

    pub fn flag(&self, label: &CStr, value: bool) {
        // SAFETY: the output is valid.
        unsafe { pg_sys::ExplainPropertyBool(label.as_ptr(), value, self.output) }
    }

    pub fn count(&self, label: &CStr, value: u64) {
        // SAFETY: the output is valid, and the unit is optional.
        unsafe {
            pg_sys::ExplainPropertyUInteger(label.as_ptr(), std::ptr::null(), value, self.output)
        }
    }
}
