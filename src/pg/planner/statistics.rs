//! Reads what `ANALYZE` stored about a column or an expression.

use std::marker::PhantomData;

use pgrx::itemptr;
use pgrx::pg_sys::{self, FormData_pg_statistic, Oid};

use super::query::Query;
use crate::pg::analyze::Slot;
use crate::pg::error::intact;
use crate::pg::expr::Expr;

/// One row of `pg_statistic`, lent for a moment.
pub struct ColumnStatistics<'a>(pg_sys::HeapTuple, PhantomData<&'a ()>);

/// Tells one version of a row of `pg_statistic` from every other, so it can be a cache's key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StatisticsVersion {
    table: Oid,
    column: i16,
    with_children: bool,
    transaction: u32,
    place: (u32, u16),
}

impl<'q> Query<'q> {
    /// Tells `read` the size of the one table that `expr` uses, if there is one, and lends it the
    /// statistics, if there are any. With a nonzero `only_relation`, the columns of other relations
    /// count as constants.
    pub fn with_statistics<T>(
        self,
        expr: Expr<'q>,
        only_relation: i32,
        read: impl FnOnce(Option<f64>, Option<ColumnStatistics<'_>>) -> T,
    ) -> T {
        let mut variable = pg_sys::VariableStatData::default();
        // SAFETY: the tuple is valid until it is released here, or by the handling of an error.
        unsafe {
            pg_sys::examine_variable(self.0, expr.as_ptr(), only_relation, &mut variable);
            let table_rows = variable.rel.as_ref().map(|rel| rel.tuples.max(rel.rows));
            let tuple = variable.statsTuple;
            let Some(release) = variable.freefunc.filter(|_| !tuple.is_null()) else {
                return read(table_rows, None);
            };
            let result = read(table_rows, Some(ColumnStatistics(tuple, PhantomData)));
            intact(|| release(tuple));
            result
        }
    }
}

impl ColumnStatistics<'_> {
    fn row(&self) -> &FormData_pg_statistic {
        // SAFETY: the tuple is a row of `pg_statistic`.
        unsafe { &*pg_sys::GETSTRUCT(self.0).cast() }
    }

    pub fn null_fraction(&self) -> f64 {
        self.row().stanullfrac.into()
    }

    /// How closely the table's order follows the column's, from -1 to 1.
    pub fn correlation(&self) -> f64 {
        let slot =
            self.read(pg_sys::STATISTIC_KIND_CORRELATION as i16, pg_sys::ATTSTATSSLOT_NUMBERS);
        slot.and_then(|slot| slot.numbers.first().copied()).unwrap_or(0.0).into()
    }

    /// The bounds of its histogram, for a type that is a 64-bit integer underneath.
    pub(super) fn histogram(&self) -> Option<Vec<i64>> {
        let kind = pg_sys::STATISTIC_KIND_HISTOGRAM as i16;
        self.read(kind, pg_sys::ATTSTATSSLOT_VALUES).map(|slot| slot.values)
    }

    /// `None` for the statistics of `CREATE STATISTICS`, which are kept inside an array.
    pub fn version(&self) -> Option<StatisticsVersion> {
        let row = self.row();
        // SAFETY: the tuple is valid, and one that has a place has a transaction too.
        unsafe {
            let tuple = &*self.0;
            itemptr::item_pointer_is_valid(&tuple.t_self).then(|| StatisticsVersion {
                table: row.starelid,
                column: row.staattnum,
                with_children: row.stainherit,
                transaction: (*tuple.t_data).t_choice.t_heap.t_xmin.into_inner(),
                place: itemptr::item_pointer_get_both(tuple.t_self),
            })
        }
    }

    /// The slot of this kind that [`crate::pg::analyze`] stored.
    pub fn slot(&self, kind: i16) -> Option<Slot> {
        self.read(kind, pg_sys::ATTSTATSSLOT_NUMBERS | pg_sys::ATTSTATSSLOT_VALUES)
    }

    fn read(&self, kind: i16, parts: u32) -> Option<Slot> {
        let mut slot = pg_sys::AttStatsSlot::default();
        // SAFETY: a slot that was found has as many numbers and values as it says.
        unsafe {
            if !pg_sys::get_attstatsslot(&mut slot, self.0, kind.into(), Oid::INVALID, parts as i32)
            {
                return None;
            }
            let numbers = (0..slot.nnumbers as usize).map(|i| *slot.numbers.add(i)).collect();
            let values =
                (0..slot.nvalues as usize).map(|i| (*slot.values.add(i)).value() as i64).collect();
            pg_sys::free_attstatsslot(&mut slot);
            Some(Slot { kind, values, numbers })
        }
    }
}
