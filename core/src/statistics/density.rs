//! Selectivity estimates: the fraction of a table's keys that lie in a region, from a sample.
//!
//! A large region is estimated by counting the sampled keys in it. A small one contains too few, so
//! a count over a larger cell is scaled down. The scaling follows the data's correlation integral,
//! the probability that two rows are in the same cell, whose slope against the cell's size (on
//! logarithmic axes) is the correlation dimension.

use crate::postgis::UNPLACED;
use crate::region::cover::{self, Piece};
use crate::{Key, KeyRange, Region, interrupt};

/// Levels of cells, two bits apart: level 0 is the world and level 32 a single key.
pub const LEVELS: usize = 33;
/// Enough for a region with 0.1% of the table to contain ten.
const KEPT_KEYS: usize = 10_000;
/// A count below this is too noisy to estimate from.
const RELIABLE_COUNT: usize = 4;
const TESTS_PER_PIECE: usize = 100;
const WORLD_AREA: f64 = u64::MAX as f64;

/// How a column's keys are distributed.
///
/// ```
/// use geoprefix_core::{Key, statistics::density::Density, region::BBox};
///
/// let sample = (0..100).map(|lon| Key::new(lon.into(), 10.0).unwrap()).collect();
/// let first_quarter = BBox::new(-0.5, 0.0, 24.5, 20.0)?;
/// assert_eq!(Density::from_sample(sample).selectivity(&first_quarter), 0.25);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Density {
    /// Quantiles of the sample: sorted, and evenly spaced in rank.
    pub keys: Vec<Key>,
    /// For each level, the probability that two rows are in the same cell. It tells how the data
    /// clusters at scales too fine for `keys`.
    pub together: [f32; LEVELS],
}

impl Default for Density {
    /// For a table with no statistics: clustered about as much as people are.
    fn default() -> Self {
        Self { keys: Vec::new(), together: std::array::from_fn(|level| 0.4f32.powi(level as i32)) }
    }
}

impl Density {
    pub fn from_sample(mut sample: Vec<Key>) -> Self {
        interrupt::sort_by(&mut sample, Ord::cmp);
        let ordered_pairs = |keys: &[Key]| (keys.len() * keys.len().saturating_sub(1)) as f32;
        // The rows that are no points share one key, which says nothing of how the points cluster.
        let placed = &sample[..sample.partition_point(|&key| key < UNPLACED)];
        let mut together = [1.0; LEVELS];
        for level in 1..LEVELS {
            interrupt::check();
            let cells = placed.chunk_by(|a, b| (a.0 ^ b.0) >> (64 - 2 * level) == 0);
            let pairs: f32 = cells.map(ordered_pairs).sum();
            together[level] = if pairs >= 2.0 * RELIABLE_COUNT as f32 {
                pairs / ordered_pairs(&sample)
            } else {
                together[level - 1] / 4.0
            };
        }
        let stride = sample.len().div_ceil(KEPT_KEYS).max(1);
        let keys: Vec<_> = sample.into_iter().skip(stride / 2).step_by(stride).collect();
        Self { keys, together }
    }

    /// The estimated fraction of the keys that lie in `region`.
    pub fn selectivity(&self, region: &dyn Region) -> f64 {
        let pieces = cover::pieces(region, 4);
        let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else { return 0.0 };
        let area = area(&pieces);
        if self.keys.is_empty() {
            return self.pair_probability(area);
        }
        let total = self.keys.len() as f64;
        // Most regions are small, so each piece is looked for among the few keys that span them
        // all.
        let spanned = within(&self.keys, KeyRange { lo: first.range.lo, hi: last.range.hi });
        let hits: usize = pieces.iter().map(|piece| hits(spanned, region, piece)).sum();
        if hits >= RELIABLE_COUNT {
            return (hits as f64 / total).min(1.0);
        }
        // Count in a larger cell, and scale down as the data does on average.
        let key = first.range.lo.0;
        let at = self.keys.partition_point(|sample| sample.0 < key);
        let beside =
            &self.keys[at.saturating_sub(RELIABLE_COUNT)..self.keys.len().min(at + RELIABLE_COUNT)];
        let mut differing: Vec<u32> =
            beside.iter().map(|s| 64 - (s.0 ^ key).leading_zeros()).collect();
        differing.sort_unstable();
        let free_bits = differing
            .get(RELIABLE_COUNT - 1)
            .map_or(64, |&bits| bits.max(area.log2().ceil() as u32));
        let nearby = differing.partition_point(|&bits| bits <= free_bits) as f64;
        let shrink =
            self.pair_probability(area) / self.pair_probability(f64::from(free_bits).exp2());
        (nearby * shrink).clamp(hits as f64 / 2.0, hits as f64 + 1.0) / total
    }

    /// The selectivity of a region of this size around a typical row, as in a join, where the
    /// centre is not known.
    pub fn selectivity_near_a_row(&self, region: &dyn Region) -> f64 {
        self.pair_probability(area(&cover::pieces(region, 4)))
    }

    /// The probability that two rows are in the same cell of `area` keys, by a power law between
    /// the two nearest levels.
    fn pair_probability(&self, area: f64) -> f64 {
        let level = ((WORLD_AREA / area).log2() / 2.0).clamp(0.0, 31.999);
        let [coarse, fine] = [0, 1].map(|i| f64::from(self.together[level as usize + i]));
        coarse * (fine / coarse).powf(level.fract())
    }
}

fn within(keys: &[Key], range: KeyRange) -> &[Key] {
    let from = &keys[keys.partition_point(|&key| key < range.lo)..];
    if from.first().is_none_or(|&key| key > range.hi) {
        return &[];
    }
    &from[..from.partition_point(|&key| key <= range.hi)]
}

/// How many of `keys` are in both the piece and the region, extrapolated if there are many.
fn hits(keys: &[Key], region: &dyn Region, piece: &Piece) -> usize {
    let keys = within(keys, piece.range);
    let tested = keys.iter().step_by(keys.len() / TESTS_PER_PIECE + 1);
    let is_hit = |key| {
        interrupt::check();
        region.contains(key)
    };
    let hits = tested.clone().filter(|&&key| piece.interior || is_hit(key)).count();
    hits * keys.len() / tested.count().max(1)
}

/// The region's approximate size in keys. A circle fills about 0.8 of its bounding box.
fn area(pieces: &[Piece]) -> f64 {
    pieces.iter().map(|piece| piece.rect.area() * if piece.interior { 1.0 } else { 0.8 }).sum()
}
