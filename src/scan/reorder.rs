//! Puts a nearest-first search's rows in the order of PostGIS's own distances.
//!
//! The search gives rows in the order of their keys' distances, and PostGIS's distance of each lies
//! between two bounds. A row whose bounds overlap no other's is in its right place already. Only the
//! others are measured by PostGIS, and wait in a queue until nothing can come before them.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use geoprefix_core::postgis::Slack;
use geoprefix_core::region::geodesy::DistanceBounds;
use geoprefix_core::search::Entry;

use crate::pg::error::check_for_interrupts;
use crate::pg::executor::RowExpr;

/// What PostGIS says of a row: nothing if the query doesn't want it, or its distance, which may be NULL.
pub type Measured = Option<Option<f64>>;

pub struct Reorder<'q> {
    /// The query's own expression for the distance.
    pub distance: RowExpr<'q>,
    /// `None` while the keys say nothing of the rows' distances.
    pub slack: Option<Slack>,
    /// Rows in the order of their keys' distances.
    bounded: VecDeque<(Entry, DistanceBounds)>,
    measured: BinaryHeap<Waiting>,
}

struct Waiting {
    distance: Option<f64>,
    entry: Entry,
}

impl<'q> Reorder<'q> {
    pub fn new(distance: RowExpr<'q>) -> Self {
        Self { distance, slack: None, bounded: VecDeque::new(), measured: BinaryHeap::new() }
    }

    pub fn clear(&mut self) {
        self.bounded.clear();
        self.measured.clear();
    }

    /// Takes a row that is at least as far as the last, if `bounds` are given. Rows without them must
    /// come first.
    pub fn add(
        &mut self,
        entry: Entry,
        bounds: Option<DistanceBounds>,
        measure: impl FnOnce(Entry) -> Measured,
    ) {
        match self.slack.zip(bounds) {
            Some((slack, bounds)) => self.bounded.push_back((entry, slack.widen(bounds))),
            None => self.wait(entry, measure(entry)),
        }
    }

    fn wait(&mut self, entry: Entry, measured: Measured) {
        // It has passed the predicates, so it is no longer in doubt.
        let entry = Entry::new(entry.key, entry.row(), 0);
        self.measured.extend(measured.map(|distance| Waiting { distance, entry }));
    }

    /// Gives out up to `wanted` rows that nothing can come before.
    pub fn take(
        &mut self,
        batch: &mut Vec<Entry>,
        wanted: usize,
        has_all_rows: bool,
        mut measure: impl FnMut(Entry) -> Measured,
    ) {
        while batch.len() < wanted {
            check_for_interrupts();
            // No row from this position on is nearer, nor any that is still to come.
            let floor = |at: usize| self.bounded.get(at).map(|(_, bounds)| bounds.least);
            let first_waiting = self.measured.peek().map(|waiting| waiting.distance);
            let waits_within = |limit: f64| first_waiting.flatten().is_some_and(|d| d <= limit);
            if first_waiting.is_some() && floor(0).map_or(has_all_rows, waits_within) {
                batch.extend(self.measured.pop().map(|waiting| waiting.entry));
                continue;
            }
            let Some(next) = floor(1).or(has_all_rows.then_some(f64::INFINITY)) else { return };
            let Some((entry, bounds)) = self.bounded.pop_front() else { return };
            if bounds.greatest <= next && !waits_within(bounds.greatest) {
                batch.push(entry);
            } else {
                self.wait(entry, measure(entry));
            }
        }
    }
}

/// The nearest is the greatest, since that is what the heap gives first. PostgreSQL puts NaN after
/// every number, and NULL after that.
impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        let class =
            |waiting: &Self| waiting.distance.map_or(2, |distance| u8::from(distance.is_nan()));
        let by_number = other.distance.partial_cmp(&self.distance).unwrap_or(Ordering::Equal);
        class(other).cmp(&class(self)).then(by_number)
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Waiting {}
