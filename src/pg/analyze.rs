//! Adds a summary of our own to the statistics that `ANALYZE` gathers for a column.

use pgrx::pg_sys::{self, VacAttrStats};

use super::datum::internal_argument;
use super::error::{guard, intact};
use super::memory;
use super::value::{Type, Value};

/// What one slot of `pg_statistic` holds.
pub struct Slot {
    /// From the range that PostgreSQL leaves to extensions.
    pub kind: i16,
    pub values: Vec<i64>,
    pub numbers: Vec<f32>,
}

/// Makes a slot of the sampled values that are not NULL. They come in a scattered order, so their start
/// is a fair sample too. `None` stores nothing.
pub type Summarize = fn(&mut dyn Iterator<Item = Value<'_>>) -> Option<Slot>;

/// The argument of a type's `ANALYZE` function.
pub struct Column<'call>(&'call mut VacAttrStats);

internal_argument!(Column);

/// What the standard analysis set up, and what is to be run after it.
#[derive(Clone, Copy)]
struct Standard {
    compute: pg_sys::AnalyzeAttrComputeStatsFunc,
    data: *mut std::ffi::c_void,
    ours: Summarize,
}

impl Column<'_> {
    /// Asks for the standard statistics and then ours. False if the column can't be analysed.
    pub fn gather(self, ours: Summarize) -> bool {
        // SAFETY: the column is valid, and `ANALYZE` keeps the current context until it is done.
        if !unsafe { pg_sys::std_typanalyze(self.0) } {
            return false;
        }
        let standard = Standard { compute: self.0.compute_stats, data: self.0.extra_data, ours };
        self.0.extra_data = memory::array(&[standard]).cast();
        self.0.compute_stats = Some(compute);
        true
    }
}

unsafe extern "C-unwind" fn compute(
    column: *mut VacAttrStats,
    fetch: pg_sys::AnalyzeAttrFetchFunc,
    sampled: i32,
    total: f64,
) {
    // SAFETY: `gather` set `extra_data`, and `fetch` gives values of the column's type.
    unsafe {
        guard(|| {
            let standard = (*column).extra_data.cast::<Standard>();
            let (Some(compute_standard), Some(fetch_row)) = ((*standard).compute, fetch) else {
                return;
            };
            (*column).extra_data = (*standard).data;
            intact(|| compute_standard(column, fetch, sampled, total));
            (*column).extra_data = standard.cast();

            let of_type = Type::new(pg_sys::getBaseType((*column).attrtypid));
            let value = |row| {
                let mut is_null = false;
                let datum = intact(|| fetch_row(column, row, &mut is_null));
                (!is_null).then(|| Value::new(datum, of_type))
            };
            if let Some(slot) = ((*standard).ours)(&mut scattered(sampled).filter_map(value)) {
                store(&mut *column, &slot);
            }
        });
    }
}

/// Every number below `count` once, in steps of about the golden ratio, which spread most evenly.
fn scattered(count: i32) -> impl Iterator<Item = i32> {
    fn gcd(a: i64, b: i64) -> i64 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let count = i64::from(count);
    let step = (count * 618 / 1000..count).find(|&step| gcd(step, count) == 1).unwrap_or(1);
    (0..count).map(move |i| (i * step % count) as i32)
}

/// Fills the first free slot. Its values are stored as `bigint`s.
fn store(column: &mut VacAttrStats, slot: &Slot) {
    let Some(free) = column.stakind.iter().position(|&kind| kind == 0) else { return };
    column.stakind[free] = slot.kind;
    column.statypid[free] = pg_sys::INT8OID;
    (column.statyplen[free], column.statypbyval[free]) = (8, true);
    column.statypalign[free] = pg_sys::TYPALIGN_DOUBLE as _;
    column.numvalues[free] = slot.values.len() as i32;
    column.numnumbers[free] = slot.numbers.len() as i32;
    // SAFETY: `ANALYZE` reads the results from this context.
    unsafe {
        memory::in_context(column.anl_context, || {
            column.stavalues[free] = memory::array(&slot.values).cast();
            column.stanumbers[free] = memory::array(&slot.numbers);
        });
    }
}
