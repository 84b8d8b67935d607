//! Reads a clause as a test that the B-tree itself can make on one of its columns.

use pgrx::pg_sys::{self, BoolExprType, Oid};

use super::table::{Column, Table};
use crate::nodes::Expr;
use crate::scan::plan::{Comparison, IndexKey, Test};

const EQUAL: i32 = pg_sys::BTEqualStrategyNumber as i32;

pub fn key_of(table: Table, columns: &[Column], clause: Expr) -> Option<IndexKey<Expr>> {
    let on = |(column, info)| Some(IndexKey { column, test: test_of(table, info, clause)? });
    columns.iter().enumerate().find_map(on)
}

fn test_of(table: Table, column: &Column, clause: Expr) -> Option<Test<Expr>> {
    let compare = |operator: Oid, collation: Oid, value: Expr, is_array: bool| {
        let same_order = column.collation == Oid::INVALID || column.collation == collation;
        // SAFETY: these look up the catalogs and write to locals.
        unsafe {
            if !same_order || !pg_sys::op_in_opfamily(operator, column.family) {
                return None;
            }
            let (mut strategy, mut left, mut right) = (0, Oid::INVALID, Oid::INVALID);
            let family = column.family;
            pg_sys::get_op_opfamily_properties(
                operator,
                family,
                false,
                &mut strategy,
                &mut left,
                &mut right,
            );
            let how = Comparison {
                function: pg_sys::get_opcode(operator).to_u32(),
                strategy: strategy as u16,
                value_type: right.to_u32(),
                collation: collation.to_u32(),
                is_array,
                length: pg_sys::get_typlen(value.base_type()),
                by_value: pg_sys::get_typbyval(value.base_type()),
            };
            let usable = table.is_fixed(value) && (strategy == EQUAL || !is_array);
            usable.then_some(Test::Compare(how, value))
        }
    };

    if let Some(operator) = clause.view::<pg_sys::OpExpr>() {
        let [left, right] = clause.call()?.args.try_into().ok()?;
        if left.same_as(column.expr) {
            return compare(operator.opno, operator.inputcollid, right, false);
        } else if right.same_as(column.expr) {
            // SAFETY: a catalog look-up. With no commutator it gives an OID that no family has.
            let commutator = unsafe { pg_sys::get_commutator(operator.opno) };
            return compare(commutator, operator.inputcollid, left, false);
        }
    } else if let Some(any) = clause.view::<pg_sys::ScalarArrayOpExpr>() {
        let [left, array] = clause.any_call()?.args.try_into().ok()?;
        if left.same_as(column.expr) {
            return compare(any.opno, any.inputcollid, array, true);
        }
    } else if let Some(test) = clause.view::<pg_sys::NullTest>() {
        // SAFETY: the child of a valid node is valid.
        if !test.argisrow && unsafe { Expr::new(test.arg) }.same_as(column.expr) {
            let is_null = test.nulltesttype == pg_sys::NullTestType::IS_NULL;
            return Some(if is_null { Test::IsNull } else { Test::IsNotNull });
        }
    }

    // The planner has shortened `flag = true` to `flag`, and `flag = false` to `NOT flag`.
    let negated = clause.operands(BoolExprType::NOT_EXPR).map(|operands| operands[0]);
    if !negated.unwrap_or(clause).same_as(column.expr) {
        return None;
    }
    let equal = pg_sys::BooleanEqualOperator.into();
    compare(equal, Oid::INVALID, Expr::boolean(negated.is_none()), false)
}
