//! A running scan: picks a walk at each start, and yields rows.

use geoprefix_core::Key;
use pgrx::pg_sys::{self, Datum};

use super::arguments::Arguments;
use super::cursor::{Entry, IndexCursor, block_of};
use super::parallel::Shared;
use super::plan::{Order, ScanPlan, Test};
use super::prefetch;
use super::rows::{Rows, is_serializable};
use super::walk::Walk;
use crate::condition::everywhere;
use crate::error::check_for_interrupts;
use crate::types::Stored;

/// Matches are gathered in batches that double from the first size, so that a LIMIT wastes little.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 16_384;
/// A smaller batch seldom has two rows on one page.
const SORTED_BATCH: usize = 512;

pub struct Search {
    index: pg_sys::Relation,
    /// The table, if its rows lie in heap pages.
    heap: Option<pg_sys::Relation>,
    cursor: IndexCursor,
    rows: Rows,
    may_turn_round: bool,
    /// Nothing until the first row is asked for, when parameters have their values.
    walk: Option<Walk>,
    batch: Vec<Entry>,
    served: usize,
    batch_size: usize,
    matches: u64,
    pub shared: Option<Shared>,
    pub workers_counts: [u64; 5],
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
                heap: Some(table)
                    .filter(|_| (*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine()),
                cursor: IndexCursor::begin(
                    table,
                    index,
                    (*state).es_snapshot,
                    &plan.method,
                    &plan.keys,
                    (*state).es_instrument != 0,
                ),
                rows: Rows::begin(scan, plan.method.index_only.clone()),
                may_turn_round,
                walk: None,
                batch: Vec::new(),
                served: 0,
                batch_size: FIRST_BATCH,
                matches: 0,
                shared: None,
                workers_counts: [0; 5],
            }
        }
    }

    /// Uses the cursor, so the search can't go on afterwards.
    pub fn mark_dead_entries(&mut self) {
        self.rows.mark_dead_entries(&mut self.cursor);
    }

    pub fn restart(&mut self) {
        (self.walk, self.served, self.batch_size) = (None, 0, FIRST_BATCH);
        self.batch.clear();
    }

    pub fn stop(&mut self) {
        self.restart();
        self.walk = Some(Walk::empty());
    }

    /// Ranges, candidates, matches, heap fetches, and candidates that later columns rejected.
    pub fn counts(&self) -> [u64; 5] {
        let own = [
            self.cursor.ranges,
            self.cursor.candidates,
            self.matches,
            self.rows.heap_fetches,
            self.cursor.rejected,
        ];
        std::array::from_fn(|i| own[i] + self.workers_counts[i])
    }

    pub fn has_started(&self) -> bool {
        self.walk.is_some()
    }

    /// Puts the next row in the scan's slot, if that takes no work. It neither raises nor panics.
    #[inline]
    pub fn next_if_ready(&mut self) -> bool {
        let ready = self.batch.get(self.served).filter(|entry| entry.all_visible);
        let Some(entry) = ready.filter(|_| !self.rows.output_owns_memory()) else { return false };
        // SAFETY: only an index-only scan reads visibility, and entries wait in a batch only when
        // the cursor reads ahead, for which no column but the key may be needed.
        unsafe { self.rows.store_key(entry) };
        self.served += 1;
        true
    }

    /// Puts the next row in the scan's slot.
    ///
    /// # Safety
    /// `plan` is the one given to [`Self::begin`], and `args` have been evaluated for this start.
    #[inline]
    pub unsafe fn next(&mut self, plan: &ScanPlan, args: &Arguments, onward: bool) -> bool {
        // SAFETY: the caller's promise. Unless the cursor reads ahead, a batch is its last entry.
        unsafe {
            if self.walk.is_none() {
                self.walk = Some(self.start(plan, args).unwrap_or_else(Walk::empty));
            }
            while self.served < self.batch.len() || self.gather(plan.method.order, onward) {
                let rest = &self.batch[self.served..];
                if self.served.is_multiple_of(prefetch::GROUP)
                    && let Some(heap) = self.heap.filter(|_| rest.len() > 1)
                {
                    prefetch::warm(heap, rest);
                }
                self.served += 1;
                if self.rows.load(&self.cursor, &rest[0]) {
                    return true;
                }
                check_for_interrupts();
            }
            false
        }
    }

    fn gather(&mut self, order: Order, onward: bool) -> bool {
        let Some(walk) = &mut self.walk else { return false };
        // Finding the next nearest is too dear to do before it is asked for.
        let size =
            if self.cursor.reads_ahead && order != Order::Nearest { self.batch_size } else { 1 };
        self.batch.clear();
        self.batch.extend(std::iter::from_fn(|| walk.next(&mut self.cursor, onward)).take(size));
        if order == Order::Any
            && self.batch.len() >= SORTED_BATCH
            && self.batch.iter().any(|e| !e.all_visible)
        {
            self.batch.sort_unstable_by_key(|entry| block_of(entry.row));
        }
        (self.served, self.batch_size) = (0, (2 * self.batch_size).min(LARGEST_BATCH));
        self.matches += self.batch.len() as u64;
        !self.batch.is_empty()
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
                // A copy, since an outer row's value is gone by the time dead entries are marked.
                let plain = |value: Datum| match how.length {
                    _ if how.by_value => value,
                    -1 => pg_sys::pg_detoast_datum_copy(value.cast_mut_ptr()).into(),
                    length => pgrx::PgMemoryContexts::CurrentMemoryContext
                        .copy_ptr_into(value.cast_mut_ptr::<u8>(), length as usize)
                        .into(),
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
        let needs_the_entry = method.index_only.as_ref().is_some_and(|columns| {
            // A lock taken long after the map was read could miss a conflict.
            is_serializable() || columns.iter().any(|&(column, _)| column != method.key_column)
        });
        self.cursor.reads_ahead = center.is_some() || !(needs_the_entry || self.may_turn_round);

        let walk = match (center, self.shared) {
            (_, Some(shared)) => Walk::shared(region, shared),
            (Some(center), _) => {
                // SAFETY: a setting, in kilobytes.
                let memory = unsafe { pg_sys::work_mem } as usize * 1024;
                Walk::nearest(region, center, memory, &mut self.cursor)
            }
            // With a NULL centre every distance is NULL, and any order will do.
            _ if in_order && !self.may_turn_round => Walk::sweep(region, ascending),
            _ => Walk::fixed(region, ascending, method.entries),
        };
        Some(walk.then_null_keys(plan.condition.is_none()))
    }

    pub fn end(mut self) {
        self.mark_dead_entries();
        self.rows.end();
        self.cursor.end();
        // SAFETY: `begin` opened it. The lock is kept to the end of the transaction.
        unsafe { pg_sys::index_close(self.index, pg_sys::NoLock as i32) }
    }
}
