//! A packed R-tree, which counts the boxes that match a probe.

use super::footprint::{Footprint, Probe};

const FANOUT: usize = 4;

/// What bounds a run of boxes.
#[derive(Clone, Copy)]
struct Node {
    /// It lies amid their centres, and has the greatest width and height of any.
    largest: Footprint,
    /// How far their centres are from its own.
    spread: [f32; 2],
}

pub(super) struct Tree {
    boxes: Vec<Footprint>,
    /// From the lowest. Node `n` bounds the [`FANOUT`] items from `n * FANOUT` on in the level below.
    levels: Vec<Vec<Node>>,
}

impl Tree {
    /// `boxes` are in Z-order.
    pub fn new(boxes: Vec<Footprint>) -> Self {
        let runs = std::iter::successors(Some(FANOUT), |run| Some(run * FANOUT));
        let levels = runs
            .take_while(|&run| run < boxes.len())
            .map(|run| boxes.chunks(run).map(Node::new).collect())
            .collect();
        Self { boxes, levels }
    }

    pub fn len(&self) -> usize {
        self.boxes.len()
    }

    /// Counting may stop at `limit`.
    pub fn count(&self, probe: &Probe, widening: f32, limit: usize) -> usize {
        self.count_from(self.levels.len(), 0, probe, widening, limit)
    }

    /// Counts under the siblings that start at `first`. The boxes are at height 0.
    fn count_from(
        &self,
        height: usize,
        first: usize,
        probe: &Probe,
        widening: f32,
        limit: usize,
    ) -> usize {
        let Some(below) = height.checked_sub(1) else {
            let boxes = self.boxes[first..].iter().take(FANOUT);
            return boxes.filter(|&&footprint| probe.matches(footprint, widening)).count();
        };
        let mut found = 0;
        for (position, node) in (first..first + FANOUT).zip(&self.levels[below][first..]) {
            if found < limit && probe.may_match(node.largest, node.spread, widening) {
                found += self.count_from(below, position * FANOUT, probe, widening, limit - found);
            }
        }
        found
    }
}

impl Node {
    fn new(boxes: &[Footprint]) -> Self {
        let mut node = Self { largest: boxes[0], spread: [0.0; 2] };
        for axis in 0..2 {
            let (mut low, mut high, mut half_size) = (u32::MAX, 0, 0.0f32);
            for footprint in boxes {
                low = low.min(footprint.middle[axis]);
                high = high.max(footprint.middle[axis]);
                half_size = half_size.max(footprint.half_size[axis]);
            }
            node.largest.middle[axis] = low.midpoint(high);
            node.largest.half_size[axis] = half_size;
            // The excess allows for rounding.
            node.spread[axis] = (high - low) as f32 * 0.501 + 1.0;
        }
        node
    }
}
