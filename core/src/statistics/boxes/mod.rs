//! Selectivity estimates from samples of bounding boxes: for columns of shapes and circles, and for
//! joins. A key counts as a box with no size.
//!
//! Some boxes of one side, the *probes*, are each looked for in the other side's sample. Where that
//! finds too few to go by, the search is widened, and its count is scaled down by the area.
//!
//! ```
//! use geoprefix_core::statistics::boxes::{Contact, BoxSample, Outline, Test};
//! use geoprefix_core::Key;
//!
//! let row = |count: i32| {
//!     let keys = (0..count).map(|lon| Key::new(lon.into(), 10.0).unwrap().into());
//!     BoxSample::new(keys, Outline::Box)
//! };
//! let within_a_kilometre = Test { contact: Contact::Intersects, meters: 1000.0 };
//! assert_eq!(row(100).pair_selectivity(&row(50), within_a_kilometre, 50.0), 0.01);
//! ```

mod footprint;

use std::cell::Cell;

pub use footprint::{Contact, Outline, Test};
use footprint::{Footprint, Probe};

use crate::interrupt;
use crate::packed_tree::PackedTree;
use crate::search::gist::Envelope;

/// The probes of a first attempt, and of a second if what is sought turns out to be rare.
const PROBES: [usize; 2] = [128, 1024];
/// A count below this is too noisy to estimate from.
const RELIABLE_COUNT: f64 = 8.0;
/// A search for many matches reads only one box in 64, or in 8.
const STRIDES: [usize; 3] = [64, 8, 1];

/// A sample of a column's bounding boxes, or the one box of a constant.
pub struct BoxSample {
    /// In Z-order, so that evenly spaced ones are a stratified sample.
    boxes: Vec<Footprint>,
    outline: Outline,
    /// One for each of [`STRIDES`].
    trees: [PackedTree<Footprint>; 3],
}

impl BoxSample {
    /// Leaves out the boxes that are empty.
    pub fn new(sample: impl Iterator<Item = Envelope>, outline: Outline) -> Self {
        let mut boxes: Vec<_> = sample.filter_map(Footprint::new).collect();
        boxes.sort_by_cached_key(|footprint| footprint.center());
        let thinned = |stride| boxes.iter().copied().skip(stride / 2).step_by(stride).collect();
        let trees = STRIDES.map(|stride| PackedTree::in_order(thinned(stride)));
        Self { boxes, outline, trees }
    }

    pub fn len(&self) -> usize {
        self.boxes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.boxes.is_empty()
    }

    /// The fraction of the pairs of a value of `self` and one of `other` that pass. `other` was
    /// sampled from `other_rows` values. It is best for `self` to be the smaller sample.
    pub fn pair_selectivity(&self, other: &Self, test: Test, other_rows: f64) -> f64 {
        if self.is_empty() || other.is_empty() || test.meters < 0.0 {
            return 0.0;
        }
        let total = |probes: usize, widening: f64| -> f64 {
            let count = |probe| other.count(probe, widening, f64::INFINITY);
            self.probes(other, test, probes).map(count).sum()
        };
        let [few, many] = PROBES.map(|probes| probes.min(self.len()));
        let reliable = RELIABLE_COUNT * (few as f64).sqrt();
        let (mut probes, mut found) = (few, total(few, 1.0));
        if found < reliable && many > few {
            (probes, found) = (many, total(many, 1.0));
        }
        let mut per_probe = found / probes as f64;
        let is_whole = probes == self.len() && other.len() as f64 >= other_rows;
        if found < RELIABLE_COUNT && !is_whole {
            let wider = [2.0, 8.0, 64.0].into_iter().map(|by| (total(few, by), by * by));
            let smoothed = wider
                .filter(|&(count, _)| count >= RELIABLE_COUNT)
                .map(|(count, area)| count / area / few as f64)
                .next();
            let most = (found + 1.0) / probes as f64;
            per_probe = smoothed.unwrap_or(0.0).clamp(per_probe / 2.0, most);
        }
        let itself = if std::ptr::eq(self, other) { 1.0 / other_rows.max(1.0) } else { 0.0 };
        (per_probe / other.len() as f64 + itself).min(1.0)
    }

    /// The fraction of the values of `self` that pass with any row of `inner`, as in `EXISTS`.
    /// `inner` was sampled from `inner_rows` values, and its filters keep the fraction `kept`.
    pub fn semi_join_selectivity(
        &self,
        inner: &Self,
        test: Test,
        inner_rows: f64,
        kept: f64,
    ) -> f64 {
        if self.is_empty() || inner.is_empty() || test.meters < 0.0 {
            return 0.0;
        }
        let rows_per_box = (inner_rows / inner.len() as f64).max(1.0);
        let misses_itself = if std::ptr::eq(self, inner) { 1.0 - kept } else { 1.0 };
        let mut selectivity = 0.0;
        for probes in PROBES.map(|probes| probes.min(self.len())) {
            let misses = |probe| misses_itself * inner.chance_of_none(probe, rows_per_box, kept);
            let unmatched: f64 = self.probes(inner, test, probes).map(misses).sum();
            let matched = probes as f64 - unmatched;
            // A sample can't show that all rows match, or that none do.
            selectivity = matched.clamp(0.5, probes as f64 - 0.5) / probes as f64;
            if matched.min(unmatched) >= RELIABLE_COUNT || probes == self.len() {
                break;
            }
        }
        selectivity
    }

    /// `count` evenly spaced boxes, ready to be looked for in `other`.
    fn probes(&self, other: &Self, test: Test, count: usize) -> impl Iterator<Item = Probe> {
        interrupt::checked(0..count).map(move |i| {
            let position = (2 * i + 1) * self.len() / (2 * count);
            let itself = std::ptr::eq(self, other).then_some(position);
            Probe::new(self.boxes[position], [self.outline, other.outline], test, itself)
        })
    }

    /// The probability that no row matches, of those that pass the filters.
    fn chance_of_none(&self, probe: Probe, rows_per_box: f64, kept: f64) -> f64 {
        /// With so many matches expected, it is all but certain that there is one.
        const CERTAIN: f64 = 10.0;
        let kept_per_box = rows_per_box * kept;
        let found = self.count(probe, 1.0, CERTAIN / kept_per_box);
        let none_sampled = (1.0 - kept).powf(found);
        if rows_per_box < 1.1 || none_sampled == 0.0 {
            return none_sampled;
        }
        // The rows that were not sampled follow a Poisson distribution. Its mean comes from a search
        // that is wide enough to expect some boxes, and narrowed again if it runs into a cluster.
        let mut widening = if found >= RELIABLE_COUNT { 1.0 } else { (3.0 * kept_per_box).sqrt() };
        let mut nearby = found;
        while widening > 1.0 {
            let count = self.count(probe, widening, 2.0 * RELIABLE_COUNT);
            if count < 2.0 * RELIABLE_COUNT {
                nearby = count / (widening * widening);
                break;
            }
            widening /= 2.0;
        }
        none_sampled * (-nearby * (kept_per_box - kept)).exp()
    }

    /// About how many boxes match, apart from the probe itself. Counting may stop at `enough`.
    fn count(&self, probe: Probe, widening: f64, enough: f64) -> f64 {
        let mut found = 0.0;
        for (tree, stride) in self.trees.iter().zip(STRIDES) {
            let is_own = probe.itself.is_some_and(|position| position % stride == stride / 2);
            let own = usize::from(is_own);
            let needed = (enough / stride as f64).max(RELIABLE_COUNT.min(enough)).ceil();
            let limit = (needed as usize).saturating_add(own);
            let count = Cell::new(0);
            tree.search(
                |group| count.get() < limit && probe.may_match(group, widening as f32),
                |&other| {
                    count.set(count.get() + usize::from(probe.matches(other, widening as f32)))
                },
            );
            let count = count.get().saturating_sub(own) as f64;
            found = count * self.len() as f64 / tree.items().len().max(1) as f64;
            if count >= RELIABLE_COUNT.min(enough) {
                break;
            }
        }
        found
    }
}
