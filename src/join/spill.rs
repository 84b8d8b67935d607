//! Keeps both sides in temporary files, when the build side is too large for memory.
//!
//! The sides are divided into batches by ranges of the curve, and each batch is joined by itself. A
//! batch may still be too large, as when all the regions overlap. Its build rows are then taken a
//! tableful at a time, and its probe rows are read once for each of those *passes*.

use geoprefix_core::search::gist::Envelope;
use geoprefix_core::search::join::{Batches, Sample};

use super::table::BuildRow;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{KeptRow, Spool};

/// Each batch has two open files, with a page of buffer each. These take up to a quarter of the
/// memory, but fewer batches than the least would cost far more in passes.
const BYTES_PER_BATCH: usize = 2 * 8192;
const FEWEST_ALLOWED: usize = 32;
const MOST_ALLOWED: usize = 1024;
/// A row near a batch's border is in several, so batches are planned to be only so full.
const FILL: f64 = 0.7;

#[derive(Default)]
struct Batch<'q> {
    /// Each row's note is its number.
    build: Spool<'q, 1>,
    probe: Spool<'q, 0>,
}

#[derive(Default)]
pub struct Spill<'q> {
    /// The whole build side. Each row's note is its number, and then its envelope.
    all: Spool<'q, 3>,
    sample: Sample,
    /// Those that have yet to be joined. The last is the current one.
    batches: Vec<Batch<'q>>,
    has_begun_batch: bool,
}

impl<'q> Spill<'q> {
    pub fn add_build_rows(&mut self, rows: Vec<BuildRow>) {
        for BuildRow { row, number, envelope, bytes, .. } in rows {
            check_for_interrupts();
            let bits = u128::from_be_bytes(envelope.to_bytes());
            self.all.write([number, (bits >> 64) as u64, bits as u64], &row);
            self.sample.add(envelope, bytes);
        }
    }

    /// Divides both sides into batches, and returns how many there are. `next_probe_row` copies the
    /// next such row and gives its envelope. `capacity` is that of a table.
    pub fn divide(
        &mut self,
        capacity: usize,
        mut next_probe_row: impl FnMut(&mut KeptRow) -> Option<Envelope>,
    ) -> usize {
        let wanted = (self.sample.bytes() as f64 / (FILL * capacity as f64)).ceil() as usize;
        let allowed = (capacity / 2 / BYTES_PER_BATCH).clamp(FEWEST_ALLOWED, MOST_ALLOWED);
        let count = wanted.clamp(1, allowed);
        self.batches.resize_with(count, Batch::default);

        let mut places = Batches::new(std::mem::take(&mut self.sample), count);
        let mut row = KeptRow::default();
        while let Some(envelope) = next_probe_row(&mut row) {
            self.batches[places.place(envelope)].probe.write([], &row);
        }
        let mut router = places.into_router();
        self.all.rewind();
        while let Some([number, high, low]) = self.all.read(&mut row) {
            check_for_interrupts();
            let bits = u128::from(high) << 64 | u128::from(low);
            for batch in router.batches_of(Envelope::from_bytes(bits.to_be_bytes())) {
                self.batches[batch].build.write([number], &row);
            }
        }
        self.all.rewind();
        count
    }

    /// Starts the next pass, and says whether it is the first of its batch. `None` if there are no more.
    pub fn next_pass(&mut self) -> Option<bool> {
        let is_first = !self.has_begun_batch || self.is_last_pass();
        if is_first {
            if std::mem::replace(&mut self.has_begun_batch, true) {
                self.batches.pop()?.end();
            }
            self.batches.last_mut()?.build.rewind();
        }
        self.batches.last_mut()?.probe.rewind();
        Some(is_first)
    }

    /// Whether all the build rows of the current batch have been read.
    pub fn is_last_pass(&self) -> bool {
        self.batches.last().is_none_or(|batch| batch.build.is_at_end())
    }

    /// Reads the current batch's next build row, and returns its number.
    pub fn next_build_row(&mut self, row: &mut KeptRow) -> Option<u64> {
        self.batches.last_mut()?.build.read(row).map(|[number]| number)
    }

    /// Reads the next probe row of this pass. False at its end.
    #[inline]
    pub fn next_probe_row(&mut self, row: &mut KeptRow) -> bool {
        self.batches.last_mut().is_some_and(|batch| batch.probe.read(row).is_some())
    }

    /// Reads the next of all the build rows, whatever their batches, and returns its number.
    pub fn next_of_all(&mut self, row: &mut KeptRow) -> Option<u64> {
        self.all.read(row).map(|[number, ..]| number)
    }

    pub fn end(mut self) {
        self.all.end();
        self.batches.into_iter().for_each(Batch::end);
    }
}

impl Batch<'_> {
    fn end(mut self) {
        self.build.end();
        self.probe.end();
    }
}
