//! Stores the density of a column of keys at `ANALYZE`, and reads it back for the planner.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use geoprefix_core::Key;
use geoprefix_core::postgis::UNPLACED;
use geoprefix_core::statistics::density::Density;
use lru::LruCache;
use pgrx::prelude::*;

use crate::pg::analyze::{Column, Slot};
use crate::pg::datum::Sql;
use crate::pg::expr::Expr;
use crate::pg::planner::{ColumnStatistics, Query, StatisticsVersion};

/// Each takes up to 80 kB.
const CACHED_COLUMNS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

thread_local! {
    /// Unpacking the keys would take longer than all the rest of planning.
    static CACHE: RefCell<LruCache<StatisticsVersion, Rc<Density>>> = RefCell::new(LruCache::new(CACHED_COLUMNS));
}

/// The kind of a slot whose values are `Density::keys`, and whose numbers are `Density::together`.
pub const KEYS: i16 = 27_541;

#[pg_extern(sql = false)]
fn zkey_analyze(column: Sql<Column<'_>>) -> bool {
    column.0.gather(|sample| {
        let Density { keys, together } =
            Density::from_sample(sample.map(|key| key.get()).collect());
        let values = keys.iter().map(|key| key.to_bigint()).collect();
        (!keys.is_empty()).then(|| Slot { kind: KEYS, values, numbers: together.into() })
    })
}

#[derive(Default)]
pub struct KeyStatistics {
    /// The size of the one table that the expression reads, if there is one.
    pub table_rows: Option<f64>,
    pub density: Rc<Density>,
    pub null_fraction: f64,
    pub correlation: f64,
}

impl KeyStatistics {
    /// The fraction of the rows that `zkey_postgis` could not place, since they are no points.
    pub fn unplaced(&self) -> f64 {
        let keys = &self.density.keys;
        let count = keys.len() - keys.partition_point(|&key| key < UNPLACED);
        (1.0 - self.null_fraction) * count as f64 / keys.len().max(1) as f64
    }

    /// With a nonzero `only_relation`, the columns of other relations count as constants.
    pub fn of<'q>(query: Query<'q>, key: Expr<'q>, only_relation: i32) -> Self {
        query.with_statistics(key, only_relation, |table_rows, stored| {
            let Some(stored) = stored else { return Self { table_rows, ..Self::default() } };
            let read = || Rc::new(read_density(&stored).unwrap_or_default());
            let density = match stored.version() {
                Some(version) => {
                    CACHE.with_borrow_mut(|cache| cache.get_or_insert(version, read).clone())
                }
                None => read(),
            };
            Self {
                table_rows,
                density,
                null_fraction: stored.null_fraction(),
                correlation: stored.correlation(),
            }
        })
    }
}

fn read_density(stored: &ColumnStatistics) -> Option<Density> {
    let Slot { values, numbers, .. } = stored.slot(KEYS)?;
    Some(Density {
        keys: values.into_iter().map(Key::from_bigint).collect(),
        together: numbers.try_into().ok()?,
    })
}
