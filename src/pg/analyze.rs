//! Adds a summary of our own to the statistics that `ANALYZE` gathers for a column.

use pgrx::pg_sys::{self, Datum, VacAttrStats};

use super::datum::{Borrowed, Stored, Within};
use super::error::{guard, intact};
use super::memory;

/// What one slot of `pg_statistic` holds.
pub struct Slot {
    pub values: Vec<i64>,
    pub numbers: Vec<f32>,
}

pub trait Summary {
    /// The slot's kind, from the range that PostgreSQL leaves to extensions.
    const KIND: i16;
    type Sampled<'a>: Stored<Memory: Within<'a>>;

    /// `sample` has the sampled values that are not NULL, in a scattered order, so its start is a
    /// fair sample too. `None` stores nothing.
    fn summarize<'a>(sample: impl Iterator<Item = Self::Sampled<'a>>) -> Option<Slot>;
}

/// The argument of a type's `ANALYZE` function.
pub struct Column<'call>(&'call mut VacAttrStats);

// SAFETY: its datum is of the type `internal`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for Column<'a> {
    const SQL_NAME: &'static str = "internal";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: `ANALYZE` passes a `VacAttrStats`.
        Self(unsafe { &mut *datum.cast_mut_ptr() })
    }
}

/// What the standard analysis set up, to be run before ours.
#[derive(Clone, Copy)]
struct Standard {
    compute: pg_sys::AnalyzeAttrComputeStatsFunc,
    data: *mut std::ffi::c_void,
}

impl Column<'_> {
    /// Asks for the standard statistics and then `S`. False if the column can't be analysed.
    pub fn gather<S: Summary>(self) -> bool {
        // SAFETY: the column is valid, and `ANALYZE` keeps the current context until it is done.
        unsafe {
            let sampled = super::catalog::type_name(pg_sys::getBaseType(self.0.attrtypid));
            assert_eq!(sampled, Some(S::Sampled::SQL_NAME), "the column has another type");
            if !pg_sys::std_typanalyze(self.0) {
                return false;
            }
        }
        let standard = Standard { compute: self.0.compute_stats, data: self.0.extra_data };
        self.0.extra_data = memory::array(&[standard]).cast();
        self.0.compute_stats = Some(compute::<S>);
        true
    }
}

unsafe extern "C-unwind" fn compute<S: Summary>(
    column: *mut VacAttrStats,
    fetch: pg_sys::AnalyzeAttrFetchFunc,
    sampled: i32,
    total: f64,
) {
    // SAFETY: `gather` set `extra_data`, and checked the type that `fetch` gives for each row.
    unsafe {
        guard(|| {
            let standard = (*column).extra_data.cast::<Standard>();
            let (Some(compute_standard), Some(fetch_row)) = ((*standard).compute, fetch) else {
                return;
            };
            (*column).extra_data = (*standard).data;
            intact(|| compute_standard(column, fetch, sampled, total));
            (*column).extra_data = standard.cast();

            let value = |row| {
                let mut is_null = false;
                let datum = intact(|| fetch_row(column, row, &mut is_null));
                (!is_null).then(|| S::Sampled::from_datum(datum))
            };
            if let Some(slot) = S::summarize(scattered(sampled).filter_map(value)) {
                store(&mut *column, S::KIND, &slot);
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
fn store(column: &mut VacAttrStats, kind: i16, slot: &Slot) {
    let Some(free) = column.stakind.iter().position(|&kind| kind == 0) else { return };
    column.stakind[free] = kind;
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
