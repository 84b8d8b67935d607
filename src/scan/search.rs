//! A running scan: picks a walk at each start, and yields rows.

use geoprefix_core::Key;
use pgrx::pg_sys::{self, Datum};

use super::arguments::Arguments;
use super::cursor::IndexCursor;
use super::plan::{Order, ScanPlan, Test};
use super::rows::Rows;
use super::walk::Walk;
use crate::condition::everywhere;
use crate::types::Stored;

pub struct Search {
    index: pg_sys::Relation,
    pub cursor: IndexCursor,
    pub rows: Rows,
    may_turn_round: bool,
    /// Nothing until the first row is asked for, when parameters have their values.
    walk: Option<Walk>,
    pub matches: u64,
}

impl Search {
    /// # Safety
    /// `scan` is being initialised for `plan`, and its slot is as
    /// [`Rows::begin`] asks.
    pub unsafe fn begin(
        scan: &mut pg_sys::ScanState,
        plan: &ScanPlan,
        may_turn_round: bool,
    ) -> Self {
        // SAFETY: the caller's promise. The index takes the table's lock, as in any index scan.
        unsafe {
            let (state, table) = (scan.ps.state, scan.ss_currentRelation);
            let position = (*scan.ps.plan.cast::<pg_sys::Scan>()).scanrelid;
            let lock = (*pg_sys::exec_rt_fetch(position, state)).rellockmode;
            let index = pg_sys::index_open(plan.method.index.into(), lock);
            Self {
                index,
                cursor: IndexCursor::begin(
                    table,
                    index,
                    (*state).es_snapshot,
                    &plan.method,
                    &plan.keys,
                ),
                rows: Rows::begin(scan, plan.method.index_only.clone()),
                may_turn_round,
                walk: None,
                matches: 0,
            }
        }
    }

    pub fn restart(&mut self) {
        self.walk = None;
    }

    pub fn has_started(&self) -> bool {
        self.walk.is_some()
    }

    /// Puts the next row in the scan's slot.
    ///
    /// # Safety
    /// `plan` is the one given to [`Self::begin`], and `args` have been evaluated for this start.
    #[inline]
    pub unsafe fn next(&mut self, plan: &ScanPlan, args: &Arguments, onward: bool) -> bool {
        // SAFETY: the caller's promise, and each entry is loaded as soon as it is found.
        unsafe {
            if self.walk.is_none() {
                self.walk = Some(self.start(plan, args).unwrap_or_else(Walk::empty));
            }
            let Some(walk) = &mut self.walk else { return false };
            while let Some(found) = walk.next(&mut self.cursor, onward) {
                self.matches += 1;
                if self.rows.load(&self.cursor, found) {
                    return true;
                }
            }
            false
        }
    }

    /// Nothing if a column is compared with NULL.
    ///
    /// # Safety
    /// As for [`Self::next`].
    #[cold]
    unsafe fn start(&mut self, plan: &ScanPlan, args: &Arguments) -> Option<Walk> {
        // SAFETY: the planner checked each argument's type. What detoasting allocates lives as long
        // as the values. If an error skips the switch back, its handler sets a context.
        let (region, center) = unsafe {
            let outer = pg_sys::MemoryContextSwitchTo(args.memory());
            let value = |&position: &usize| args.value(position);
            let has_values = plan.keys.iter().enumerate().all(|(i, key)| {
                let Test::Compare(how, arg) = &key.test else { return true };
                let plain = |value: Datum| match how.may_be_toasted {
                    true => pg_sys::pg_detoast_datum(value.cast_mut_ptr()).into(),
                    false => value,
                };
                value(arg).map(|value| self.cursor.set_value(i, plain(value))).is_some()
            });
            let region = plan.condition.as_ref().map_or_else(everywhere, |c| c.region(&value));
            let center = plan.center.as_ref().and_then(value).map(|key| Key::from_datum(key));
            pg_sys::MemoryContextSwitchTo(outer);
            has_values.then_some((region, center))?
        };

        let method = &plan.method;
        let ascending = (method.order == Order::Backward) == method.descending;
        let in_order = plan.keys.iter().all(|key| key.test.array().is_none());
        let walk = match center {
            Some(center) => {
                // SAFETY: a setting, in kilobytes.
                let memory = unsafe { pg_sys::work_mem } as usize * 1024;
                Walk::nearest(region, center, memory, &mut self.cursor)
            }
            // With a NULL centre every distance is NULL, and any order will do.
            None if in_order && !self.may_turn_round => Walk::sweep(region, ascending),
            None => Walk::fixed(region, ascending, method.entries),
        };
        Some(walk.then_null_keys(plan.condition.is_none()))
    }

    pub fn end(self) {
        self.rows.end();
        self.cursor.end();
        // SAFETY: `begin` opened it. The lock is kept to the end of the transaction.
        unsafe { pg_sys::index_close(self.index, pg_sys::NoLock as i32) }
    }
}
