//! Reads a clause as a scan key: a test that a B-tree can make itself, on one of its columns.

use pgrx::pg_sys::{self, Oid};
use serde::{Deserialize, Serialize};

use super::index::IndexColumn;
use super::relation::Relation;
use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::time_bin::{BinBound, End};

/// `Arg` stands for the value compared with: an expression while planning, and the position of an
/// argument in the plan.
#[derive(Serialize, Deserialize)]
pub struct ScanKey<Arg> {
    pub(in crate::pg) column: usize,
    pub(in crate::pg) check: Check<Arg>,
}

#[derive(Serialize, Deserialize)]
pub enum Check<Arg> {
    IsNull,
    IsNotNull,
    /// With a bound, the column is compared with the value's bin.
    Compare(Comparison, Arg, Option<BinBound<Arg>>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Comparison {
    pub(in crate::pg) function: Oid,
    pub(in crate::pg) strategy: u16,
    /// The type that the operator takes on its right.
    pub(in crate::pg) operand_type: Oid,
    pub(in crate::pg) collation: Oid,
    /// The value is an array, of which any element may match.
    pub(in crate::pg) is_list: bool,
    pub(in crate::pg) value_type: Oid,
}

impl Comparison {
    /// A time with no zone is compared with one that has a zone by placing it in the session's. When the
    /// clocks go forward, 02:30 and 03:30 then become equal, and both come after 03:00. That spoils the
    /// sorting of a list, and a search of such a column, though not a test of each entry.
    fn keeps_order(&self, column: &IndexColumn, is_searched: bool) -> bool {
        let [stored, given] =
            [column.input_type, self.operand_type].map(|of| of == pg_sys::TIMESTAMPTZOID);
        let is_range_of_dates = column.input_type == pg_sys::DATEOID
            && u32::from(self.strategy) != pg_sys::BTEqualStrategyNumber;
        stored == given || (!self.is_list && (stored || !is_searched || is_range_of_dates))
    }
}

impl<'q> ScanKey<Expr<'q>> {
    /// `None` unless the clause tests one of the columns against what is fixed for a whole scan.
    pub fn read(
        table: Relation<'q>,
        (columns, key_column): (&[IndexColumn<'q>], usize),
        clause: Expr<'q>,
    ) -> Option<Self> {
        let on = |(column, info): (usize, &IndexColumn<'q>)| {
            let check = check_of(table, info, clause)?;
            let is_sound = |how: &Comparison| how.keeps_order(info, column < key_column);
            (!matches!(&check, Check::Compare(how, ..) if !is_sound(how)))
                .then_some(Self { column, check })
        };
        columns.iter().enumerate().find_map(on)
    }

    /// The tests that a clause implies for a column that is a bin of a time, as `seen < x` does for
    /// `date_trunc('day', seen)`. The clause itself must still be tested.
    pub fn for_bin(
        table: Relation<'q>,
        (column, info): (usize, &IndexColumn<'q>),
        clause: Expr<'q>,
    ) -> Vec<Self> {
        let on_time = |(time, bound): (Expr<'q>, BinBound<Expr<'q>>)| match check_of(
            table,
            &IndexColumn::of_time(time),
            clause,
        )? {
            Check::Compare(how, limit, _) if !how.is_list => Some((how, limit, bound)),
            _ => None,
        };
        // A timestamp serves as its own bin where it can't be searched for the limit itself.
        let as_own_bin = || {
            (info.input_type == pg_sys::TIMESTAMPOID).then_some(())?;
            on_time((info.expr, BinBound::NO_STEPS))
                .filter(|(how, ..)| !how.keeps_order(info, true))
        };
        let found = BinBound::all_in(info.expr).into_iter().find_map(on_time).or_else(as_own_bin);
        let Some((how, limit, bound)) = found else {
            return Vec::new();
        };
        let ends: &[End] = match u32::from(how.strategy) {
            pg_sys::BTLessStrategyNumber => &[End::Below],
            pg_sys::BTLessEqualStrategyNumber => &[End::AtMost],
            pg_sys::BTEqualStrategyNumber => &[End::AtLeast, End::AtMost],
            _ => &[End::AtLeast],
        };
        let key = |&end: &End| {
            let strategy = match end {
                End::AtLeast => pg_sys::BTGreaterEqualStrategyNumber,
                End::AtMost | End::Below => pg_sys::BTLessEqualStrategyNumber,
            };
            let operator =
                catalog::family_operator(info.family, info.input_type, info.input_type, strategy)?;
            let how = comparison(info, operator, Oid::INVALID, limit, false)?;
            let mut bound = bound.clone();
            bound.end = end;
            Some(Self { column, check: Check::Compare(how, limit, Some(bound)) })
        };
        // The limit is computed a second time for the bin.
        let is_usable = info.family == catalog::btree_family(info.input_type)
            && limit.is_repeatable()
            && [pg_sys::DATEOID, pg_sys::TIMESTAMPOID, pg_sys::TIMESTAMPTZOID]
                .contains(&how.value_type);
        ends.iter().filter(|_| is_usable).filter_map(key).collect()
    }
}

impl<Arg> ScanKey<Arg> {
    pub fn column(&self) -> usize {
        self.column
    }

    /// Whether it leaves one value of the column, or a list of them.
    pub fn pins(&self) -> bool {
        match &self.check {
            Check::IsNull => true,
            Check::IsNotNull => false,
            Check::Compare(how, ..) => u32::from(how.strategy) == pg_sys::BTEqualStrategyNumber,
        }
    }

    /// The array of `column = ANY (array)`.
    pub fn list(&self) -> Option<&Arg> {
        match &self.check {
            Check::Compare(how, value, _) if how.is_list => Some(value),
            _ => None,
        }
    }

    pub fn map<New>(&self, mut change: impl FnMut(&Arg) -> New) -> ScanKey<New> {
        let check = match &self.check {
            Check::IsNull => Check::IsNull,
            Check::IsNotNull => Check::IsNotNull,
            Check::Compare(how, value, bin) => {
                Check::Compare(*how, change(value), bin.as_ref().map(|bin| bin.map(change)))
            }
        };
        ScanKey { column: self.column, check }
    }
}

pub(super) fn check_of<'q>(
    table: Relation<'q>,
    column: &IndexColumn<'q>,
    clause: Expr<'q>,
) -> Option<Check<Expr<'q>>> {
    let compare = |operator, collation, value, is_list| {
        let how = comparison(column, operator, collation, value, is_list)?;
        table.is_fixed(value).then_some(Check::Compare(how, value, None))
    };

    if let Some(operator) = clause.view::<pg_sys::OpExpr>() {
        let [left, right] = clause.as_call()?.args.try_into().ok()?;
        if left.same_as(column.expr) {
            return compare(operator.opno, operator.inputcollid, right, false);
        } else if right.same_as(column.expr) {
            return compare(catalog::commutator(operator.opno), operator.inputcollid, left, false);
        }
    } else if let Some(any) = clause.view::<pg_sys::ScalarArrayOpExpr>() {
        let [left, array] = clause.as_any_call()?.args.try_into().ok()?;
        if left.same_as(column.expr) {
            return compare(any.opno, any.inputcollid, array, true);
        }
    } else if let Some(test) = clause.view::<pg_sys::NullTest>() {
        // SAFETY: the child of a valid node is valid.
        if !test.argisrow && unsafe { Expr::new(test.arg) }.same_as(column.expr) {
            let is_null = test.nulltesttype == pg_sys::NullTestType::IS_NULL;
            return Some(if is_null { Check::IsNull } else { Check::IsNotNull });
        }
    }

    // The planner has shortened `flag = true` to `flag`, and `flag = false` to `NOT flag`.
    let negated = clause.as_not();
    if !negated.unwrap_or(clause).same_as(column.expr) {
        return None;
    }
    // SAFETY: this makes a fresh constant.
    let wanted = unsafe { Expr::new(pg_sys::makeBoolConst(negated.is_none(), false)) };
    compare(pg_sys::BooleanEqualOperator.into(), Oid::INVALID, wanted, false)
}

/// `None` unless the operator orders values as the column does. A list must be compared by `=`.
fn comparison(
    column: &IndexColumn,
    operator: Oid,
    collation: Oid,
    value: Expr,
    is_list: bool,
) -> Option<Comparison> {
    let same_order = column.collation == Oid::INVALID || column.collation == collation;
    let (mut strategy, mut left, mut right) = (0, Oid::INVALID, Oid::INVALID);
    // SAFETY: these look up the catalogs and write to locals.
    unsafe {
        if !same_order || !pg_sys::op_in_opfamily(operator, column.family) {
            return None;
        }
        pg_sys::get_op_opfamily_properties(
            operator,
            column.family,
            false,
            &mut strategy,
            &mut left,
            &mut right,
        );
    }
    let can_sort = |of| catalog::order_function(column.family, of, right) != Oid::INVALID;
    let serves_list =
        || strategy as u32 == pg_sys::BTEqualStrategyNumber && can_sort(left) && can_sort(right);
    (!is_list || serves_list()).then(|| Comparison {
        function: catalog::operator_function(operator),
        strategy: strategy as u16,
        operand_type: right,
        collation,
        is_list,
        value_type: value.base_type(),
    })
}
