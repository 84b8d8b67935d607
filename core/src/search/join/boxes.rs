//! Finds the bounding boxes that intersect another, for a join of shapes with shapes.

use super::candidates::Candidates;
use crate::Key;
use crate::packed_tree::{Item, PackedTree};
use crate::search::gist::Envelope;

impl Item for (Envelope, u32) {
    type Bounds = Envelope;

    fn bounds(&self) -> Envelope {
        self.0
    }

    fn union(a: Envelope, b: Envelope) -> Envelope {
        a.union(b)
    }
}

/// The key in the middle of an envelope that is not empty.
pub(super) fn middle(envelope: Envelope) -> Key {
    envelope.center_and_size().expect("it is not empty").0
}

/// Envelopes, which are numbered in the order that they were given.
pub struct BoxTable(PackedTree<(Envelope, u32)>);

impl BoxTable {
    pub fn new(envelopes: impl IntoIterator<Item = Envelope>) -> Self {
        let items = envelopes.into_iter().zip(0..).filter(|(envelope, _)| !envelope.is_empty());
        Self(PackedTree::new(items.collect(), |(envelope, _)| {
            let (x, y) = middle(*envelope).steps();
            let middle = (f64::from(x), f64::from(y));
            geo_types::Rect::new(middle, middle)
        }))
    }

    /// Finds those that intersect `probe`. None of them is sure to match.
    pub fn look_up(&self, probe: Envelope, found: &mut Candidates) {
        found.clear();
        let visit = |&(envelope, number): &(Envelope, u32)| {
            found.rows.extend(envelope.intersects(probe).then_some(number));
        };
        self.0.search(|bounds| bounds.intersects(probe), visit);
    }
}
