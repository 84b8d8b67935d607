//! What a cursor does only for PostGIS: it looks for rows that have no place on the curve, and returns
//! rows in the order of PostGIS's own distances.

use geoprefix_core::postgis::{UNPLACED, WithUnplaced};
use geoprefix_core::search::{Entry, Goal};

use super::Cursor;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::Fetched;
use crate::predicate::nowhere;
use crate::scan::plan::ScanPlan;

impl Cursor<'_> {
    /// Whether the index may have an entry that `zkey_postgis` could not place. Most have none, and a
    /// join needs to find that out only once.
    pub(super) fn may_have_unplaced(&mut self, plan: &ScanPlan) -> bool {
        let is_one_group =
            plan.path.key_column == 0 && plan.scan_keys.iter().all(|key| key.column() > 0);
        if self.has_unplaced.is_none() && is_one_group && !self.stock.is_mirrored {
            let before = self.search.candidates();
            self.search.start(Box::new(WithUnplaced(nowhere())), Goal::All);
            self.fill(1, None);
            self.batch.clear();
            self.has_unplaced = Some(self.search.candidates() > before);
        }
        self.has_unplaced.unwrap_or(true)
    }

    /// Replaces the batch with the next rows by PostGIS's distances.
    pub(super) fn fill_in_postgis_order(&mut self, wanted: usize) {
        let mut ready = Vec::with_capacity(wanted);
        let mut has_all_rows = false;
        loop {
            let Self {
                reorder: Some(reorder), search, batch, rows, btree, recheck, counts, ..
            } = self
            else {
                return;
            };
            let distance = reorder.distance;
            let mut measure = |entry: Entry| {
                counts.heap_fetches += 1;
                let is_visible = rows.fetch(btree, entry.row()) == Fetched::Visible;
                counts.rechecks += u64::from(is_visible);
                // SAFETY: this runs only when the executor asks for a row, and one was fetched.
                unsafe {
                    (is_visible && recheck.is_none_or(|recheck| rows.passes(recheck)))
                        .then(|| rows.measure(distance))
                }
            };
            // The entries that were given out are still in the batch at first.
            let fresh = &batch[std::mem::take(&mut self.served).min(batch.len())..];
            let target = search.nearest().map(|(_, target)| target);
            for &entry in fresh.iter().filter(|entry| target.is_none() || entry.key != UNPLACED) {
                check_for_interrupts();
                reorder.add(entry, target.map(|target| target.bounds(entry.key)), &mut measure);
            }
            reorder.take(&mut ready, wanted, has_all_rows, measure);
            if !ready.is_empty() || has_all_rows {
                *batch = ready;
                return;
            }
            // One row more shows that the last is in its place.
            self.fill(wanted + 1, None);
            if self.batch.is_empty() {
                match self.next_search.take() {
                    Some((region, goal)) => self.search.start(region, goal),
                    None => has_all_rows = true,
                }
            }
        }
    }
}
