//! Stores a column's density at `ANALYZE`, and reads it back for the planner.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use geoprefix_core::Key;
use geoprefix_core::density::Density;
use lru::LruCache;
use pgrx::prelude::*;
use pgrx::{Internal, PgMemoryContexts};

use crate::nodes::Expr;
use crate::types::Stored;

/// Our slot in `pg_statistic`, from the range left to extensions. Its values are `Density::keys`
/// and its numbers `Density::together`.
const DENSITY_KIND: i16 = 27_541;
/// Each takes up to 80 kB.
const CACHED_COLUMNS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

/// One version of one row of `pg_statistic`.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    table: pg_sys::Oid,
    column: i16,
    with_children: bool,
    transaction: u32,
    place: (u32, u16),
}

thread_local! {
    /// Unpacking the keys would take longer than all the rest of planning.
    static CACHE: RefCell<LruCache<Version, Rc<Density>>> = RefCell::new(LruCache::new(CACHED_COLUMNS));
}

/// What the standard analysis set up, to be run before ours.
struct Standard {
    compute: pg_sys::AnalyzeAttrComputeStatsFunc,
    data: *mut std::ffi::c_void,
}

#[pg_extern(sql = false)]
fn zkey_analyze(mut column: Internal) -> bool {
    // SAFETY: `ANALYZE` passes a `VacAttrStats`, and keeps the current context until it is done.
    unsafe {
        let Some(column) = column.get_mut::<pg_sys::VacAttrStats>() else { return false };
        if !pg_sys::std_typanalyze(column) {
            return false;
        }
        let standard = pg_sys::palloc(size_of::<Standard>()).cast::<Standard>();
        standard.write(Standard { compute: column.compute_stats, data: column.extra_data });
        column.extra_data = standard.cast();
        column.compute_stats = Some(compute);
    }
    true
}

#[pg_guard]
unsafe extern "C-unwind" fn compute(
    column: *mut pg_sys::VacAttrStats,
    fetch: pg_sys::AnalyzeAttrFetchFunc,
    sampled: i32,
    total: f64,
) {
    // SAFETY: `zkey_analyze` set `extra_data`; `fetch` gives a `zkey` for each sampled row; the
    // results are allocated in the context that `ANALYZE` reads them from.
    unsafe {
        let standard = (*column).extra_data.cast::<Standard>();
        let (Some(compute_standard), Some(fetch_row)) = ((*standard).compute, fetch) else {
            return;
        };
        (*column).extra_data = (*standard).data;
        pg_sys::ffi::pg_guard_ffi_boundary(|| compute_standard(column, fetch, sampled, total));
        (*column).extra_data = standard.cast();

        let key = |row| {
            let mut is_null = false;
            let datum = pg_sys::ffi::pg_guard_ffi_boundary(|| fetch_row(column, row, &mut is_null));
            (!is_null).then(|| Key::from_datum(datum))
        };
        let density = Density::from_sample((0..sampled).filter_map(key).collect());
        let column = &mut *column;
        let free_slot = column.stakind.iter().position(|&kind| kind == 0);
        let Some(slot) = free_slot.filter(|_| !density.keys.is_empty()) else { return };

        let mut results = PgMemoryContexts::For(column.anl_context);
        let mut keys: Vec<_> = density.keys.into_iter().map(Key::into_datum).collect();
        let mut together = density.together;
        column.stakind[slot] = DENSITY_KIND;
        column.numvalues[slot] = keys.len() as i32;
        column.stavalues[slot] = results.copy_ptr_into(keys.as_mut_ptr(), size_of_val(&keys[..]));
        column.numnumbers[slot] = together.len() as i32;
        column.stanumbers[slot] =
            results.copy_ptr_into(together.as_mut_ptr(), size_of_val(&together));
    }
}

#[derive(Default)]
pub struct KeyStatistics {
    /// The size of the one table that the expression reads, if there is one.
    pub table_rows: Option<f64>,
    pub density: Rc<Density>,
    pub null_share: f64,
    pub correlation: f64,
}

impl KeyStatistics {
    /// With a nonzero `only_table`, the columns of other tables count as constants.
    ///
    /// # Safety
    /// `key` is an expression of the query that `root` plans.
    pub unsafe fn of(root: *mut pg_sys::PlannerInfo, key: Expr, only_table: i32) -> Self {
        let mut variable = pg_sys::VariableStatData::default();
        // SAFETY: the tuple is a row of `pg_statistic`, valid until it is released below.
        unsafe {
            pg_sys::examine_variable(root, key.as_ptr(), only_table, &mut variable);
            let table_rows = variable.rel.as_ref().map(|rel| rel.tuples.max(rel.rows));
            let (tuple, Some(release)) = (variable.statsTuple, variable.freefunc) else {
                return Self { table_rows, ..Self::default() };
            };
            if tuple.is_null() {
                return Self { table_rows, ..Self::default() };
            }
            let row = &*pg_sys::GETSTRUCT(tuple).cast::<pg_sys::FormData_pg_statistic>();
            let read = || Rc::new(read_density(tuple));
            // `CREATE STATISTICS` keeps its rows inside an array, where they have no version.
            let density = if pgrx::itemptr::item_pointer_is_valid(&raw const (*tuple).t_self) {
                let version = Version {
                    table: row.starelid,
                    column: row.staattnum,
                    with_children: row.stainherit,
                    transaction: (*(*tuple).t_data).t_choice.t_heap.t_xmin.into_inner(),
                    place: pgrx::itemptr::item_pointer_get_both((*tuple).t_self),
                };
                CACHE.with_borrow_mut(|cache| cache.get_or_insert(version, read).clone())
            } else {
                read()
            };
            let correlation = read_slot(tuple, pg_sys::STATISTIC_KIND_CORRELATION as i16, false)
                .and_then(|(numbers, _)| numbers.first().copied());
            let null_share = row.stanullfrac.into();
            pg_sys::ffi::pg_guard_ffi_boundary(|| release(tuple));
            Self { table_rows, density, null_share, correlation: correlation.unwrap_or(0.0).into() }
        }
    }
}

/// # Safety
/// `tuple` is a row of `pg_statistic`.
unsafe fn read_density(tuple: pg_sys::HeapTuple) -> Density {
    // SAFETY: the caller's promise.
    unsafe { read_slot(tuple, DENSITY_KIND, true) }
        .and_then(|(numbers, keys)| Some(Density { keys, together: numbers.try_into().ok()? }))
        .unwrap_or_default()
}

/// # Safety
/// `tuple` is a row of `pg_statistic`. A slot of `kind` has numbers, and keys if `with_keys`.
unsafe fn read_slot(
    tuple: pg_sys::HeapTuple,
    kind: i16,
    with_keys: bool,
) -> Option<(Vec<f32>, Vec<Key>)> {
    let mut slot = pg_sys::AttStatsSlot::default();
    let parts =
        pg_sys::ATTSTATSSLOT_NUMBERS | if with_keys { pg_sys::ATTSTATSSLOT_VALUES } else { 0 };
    // SAFETY: a slot that was found has as many numbers and values as it says.
    unsafe {
        if !pg_sys::get_attstatsslot(
            &mut slot,
            tuple,
            kind.into(),
            pg_sys::Oid::INVALID,
            parts as i32,
        ) {
            return None;
        }
        let numbers = (0..slot.nnumbers as usize).map(|i| *slot.numbers.add(i)).collect();
        let keys =
            (0..slot.nvalues as usize).map(|i| Key::from_datum(*slot.values.add(i))).collect();
        pg_sys::free_attstatsslot(&mut slot);
        Some((numbers, keys))
    }
}
