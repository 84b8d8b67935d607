//! Stores a sample of the bounding boxes of a column of shapes, circles, boxes or cells at `ANALYZE`,
//! and reads any operand back as such a sample.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use geoprefix_core::Key;
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::statistics::boxes::{BoxSample, Outline};
use lru::LruCache;
use pgrx::prelude::*;

use crate::pg::analyze::{Column, Slot};
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;
use crate::pg::expr::Expr;
use crate::pg::planner::{ColumnStatistics, Query, StatisticsVersion};
use crate::pg::value::Value;
use crate::predicate;

/// Enough for a search that matches 0.1% of the table to find ten.
const KEPT_BOXES: usize = 10_000;
/// A shape is read whole to find its box, so `ANALYZE` settles for fewer boxes after so many bytes.
const MAX_BYTES_READ: usize = 256 << 20;
/// Each takes up to 450 kB.
const CACHED_COLUMNS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

thread_local! {
    static CACHE: RefCell<LruCache<StatisticsVersion, Option<Rc<Sample>>>> = RefCell::new(LruCache::new(CACHED_COLUMNS));
}

/// The kinds of slot: for values that may fill their boxes, and for circles.
const BOXES: i16 = 27_542;
const CIRCLES: i16 = 27_543;

/// The slot has two values for each box, which are the halves of its stored form. Its one number is
/// the fraction of the boxes that are not empty.
fn to_slot(kind: i16, sample: &mut dyn Iterator<Item = Value<'_>>) -> Option<Slot> {
    let within_budget = sample.scan(0, |bytes_read, value| match predicate::Operand::of(value)? {
        predicate::Operand::Shape(shape) => (*bytes_read < MAX_BYTES_READ).then(|| {
            shape.with_bytes(|stored| {
                *bytes_read += stored.len();
                Envelope::of_stored_shape(stored).or_raise()
            })
        }),
        other => Some(other.envelope()),
    });
    let boxes: Vec<_> = within_budget.take(KEPT_BOXES).collect();
    let filled = boxes.iter().filter(|envelope| !envelope.is_empty()).count();
    let halves = |envelope: &Envelope| {
        let bits = i128::from_be_bytes(envelope.to_bytes());
        [(bits >> 64) as i64, bits as i64]
    };
    (!boxes.is_empty()).then(|| Slot {
        kind,
        values: boxes.iter().flat_map(halves).collect(),
        numbers: vec![filled as f32 / boxes.len() as f32],
    })
}

#[pg_extern(sql = false)]
fn zshape_analyze(column: Sql<Column<'_>>) -> bool {
    column.0.gather(|sample| to_slot(BOXES, sample))
}

#[pg_extern(sql = false)]
fn zcircle_analyze(column: Sql<Column<'_>>) -> bool {
    column.0.gather(|sample| to_slot(CIRCLES, sample))
}

#[pg_extern(sql = false)]
fn zbox_analyze(column: Sql<Column<'_>>) -> bool {
    column.0.gather(|sample| to_slot(BOXES, sample))
}

#[pg_extern(sql = false)]
fn zcell_analyze(column: Sql<Column<'_>>) -> bool {
    column.0.gather(|sample| to_slot(BOXES, sample))
}

pub struct Sample {
    pub extents: BoxSample,
    /// The fraction of the rows that are neither NULL nor empty.
    pub present: f64,
}

impl Sample {
    fn read(stored: &ColumnStatistics) -> Option<Self> {
        let not_null = 1.0 - stored.null_fraction();
        if let Some(slot) = stored.slot(super::statistics::KEYS) {
            let keys = slot.values.into_iter().map(|key| Key::from_bigint(key).into());
            return Some(Self { extents: BoxSample::new(keys, Outline::Box), present: not_null });
        }
        let (slot, outline) = match stored.slot(BOXES) {
            Some(slot) => (slot, Outline::Box),
            None => (stored.slot(CIRCLES)?, Outline::Ellipse),
        };
        let boxes = slot.values.as_chunks().0.iter().map(|&[high, low]| {
            Envelope::from_bytes((i128::from(high) << 64 | i128::from(low as u64)).to_be_bytes())
        });
        let present = not_null * f64::from(*slot.numbers.first()?);
        Some(Self { extents: BoxSample::new(boxes, outline), present })
    }
}

/// What is known of one operand of a condition.
pub struct Operand {
    pub sample: Rc<Sample>,
    pub table_rows: f64,
    /// `None` if the sample has no lasting name, as for a constant.
    pub version: Option<StatisticsVersion>,
}

impl Operand {
    /// `None` unless it is a constant or has statistics.
    pub fn of<'q>(query: Query<'q>, expr: Expr<'q>) -> Option<Self> {
        Self::of_column(query, expr).or_else(|| Self::of_constant(query.estimate(expr)))
    }

    /// The rows that are neither NULL nor empty.
    pub fn present_rows(&self) -> f64 {
        (self.table_rows * self.sample.present).round()
    }

    fn of_column<'q>(query: Query<'q>, expr: Expr<'q>) -> Option<Self> {
        query.with_statistics(expr, 0, |table_rows, stored| {
            let stored = stored?;
            let (version, read) = (stored.version(), || Sample::read(&stored).map(Rc::new));
            let sample = match version {
                Some(version) => {
                    CACHE.with_borrow_mut(|cache| cache.get_or_insert(version, read).clone())
                }
                None => read(),
            }?;
            let table_rows = table_rows.unwrap_or(0.0).max(sample.extents.len() as f64);
            Some(Self { sample, table_rows, version })
        })
    }

    fn of_constant(expr: Expr<'_>) -> Option<Self> {
        let operand = predicate::Operand::of(expr.value()?)?;
        let is_round = matches!(operand, predicate::Operand::Circle(_));
        let (envelope, outline) =
            (operand.envelope(), if is_round { Outline::Ellipse } else { Outline::Box });
        let sample =
            Sample { extents: BoxSample::new([envelope].into_iter(), outline), present: 1.0 };
        Some(Self { sample: Rc::new(sample), table_rows: 1.0, version: None })
    }
}
