//! Divides a join that is too large for memory into batches, by ranges of the curve.
//!
//! Each probe row goes to exactly one batch, by its middle, so no pair is found twice. Each build row
//! then goes to every batch that has a probe row near it, so no pair is lost.
//!
//! ```
//! use geoprefix_core::search::join::{Batches, Sample};
//! use geoprefix_core::{Key, region::BBox};
//!
//! let (berlin, lima) = (Key::new(13.4, 52.5)?, Key::new(-77.0, -12.0)?);
//! let mut sample = Sample::default();
//! sample.add(berlin.into(), 100_000);
//! sample.add(lima.into(), 100_000);
//!
//! let mut batches = Batches::new(sample, 2);
//! assert_eq!([batches.place(lima.into()), batches.place(berlin.into())], [0, 1]);
//! let europe = BBox::new(-10.0, 35.0, 30.0, 70.0)?;
//! assert_eq!(batches.into_router().batches_of(europe.into()), [1]);
//! # Ok::<(), geoprefix_core::Error>(())
//! ```

use super::boxes::{BoxTable, middle};
use super::candidates::Candidates;
use crate::Key;
use crate::search::gist::Envelope;

/// Enough for each of the most batches to be cut from several.
const MOST_KEYS: usize = 8192;

/// Where the build side's bytes lie: one key for each so many of them.
pub struct Sample {
    keys: Vec<Key>,
    bytes_per_key: usize,
    /// The bytes that no key stands for yet.
    pending: usize,
}

impl Default for Sample {
    fn default() -> Self {
        Self { keys: Vec::new(), bytes_per_key: 1024, pending: 0 }
    }
}

impl Sample {
    /// An empty envelope counts for nothing, since its row goes to no batch.
    pub fn add(&mut self, envelope: Envelope, bytes: usize) {
        self.pending += if envelope.is_empty() { 0 } else { bytes };
        while self.pending >= self.bytes_per_key {
            self.pending -= self.bytes_per_key;
            self.keys.push(middle(envelope));
            if self.keys.len() == MOST_KEYS {
                self.keys.sort_unstable();
                self.keys = self.keys.iter().copied().step_by(2).collect();
                self.bytes_per_key *= 2;
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.keys.len() * self.bytes_per_key + self.pending
    }
}

/// The curve in pieces, of which each batch has a run.
pub struct Batches {
    /// The first key of each piece.
    starts: Vec<Key>,
    batches: Vec<usize>,
    /// For each piece, what contains the probe rows that were placed in it.
    reach: Vec<Envelope>,
}

impl Batches {
    /// Makes `count` batches that have about as much of the sample each.
    pub fn new(Sample { mut keys, .. }: Sample, count: usize) -> Self {
        keys.sort_unstable();
        let (mut starts, mut batches) = (vec![Key(0)], vec![0]);
        for (position, pair) in keys.windows(2).enumerate() {
            // The curve jumps at the edges of large cells, so pieces that end there are compact.
            if let Some(bit) = (pair[0].0 ^ pair[1].0).checked_ilog2() {
                starts.push(Key(pair[1].0 >> bit << bit));
                batches.push((position + 1) * count / keys.len());
            }
        }
        Self { reach: vec![Envelope::EMPTY; starts.len()], starts, batches }
    }

    /// Chooses a probe row's batch. One with an empty envelope can match nothing, and goes to the first.
    pub fn place(&mut self, probe: Envelope) -> usize {
        if probe.is_empty() {
            return 0;
        }
        let key = middle(probe);
        let piece = self.starts.partition_point(|&start| start <= key) - 1;
        self.reach[piece] = self.reach[piece].union(probe);
        self.batches[piece]
    }

    /// This comes when every probe row has been placed.
    pub fn into_router(self) -> Router {
        let pieces = BoxTable::new(self.reach);
        Router { pieces, batches: self.batches, found: Candidates::default() }
    }
}

/// Tells which batches need a build row.
pub struct Router {
    pieces: BoxTable,
    batches: Vec<usize>,
    found: Candidates,
}

impl Router {
    /// The batches that may have a probe row which intersects `build`, each once.
    pub fn batches_of(&mut self, build: Envelope) -> Vec<usize> {
        self.pieces.look_up(build, &mut self.found);
        let mut batches: Vec<_> = (&mut self.found).map(|(piece, _)| self.batches[piece]).collect();
        batches.sort_unstable();
        batches.dedup();
        batches
    }
}
