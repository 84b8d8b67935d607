//! A box between two meridians and two parallels.

use serde::{Deserialize, Serialize};

use super::{Region, Relation};
use crate::{Key, Rect};

/// Inclusive bounds in steps. It crosses the antimeridian when `west > east`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BBox {
    west: u32,
    south: u32,
    east: u32,
    north: u32,
}

impl BBox {
    /// Reaches so many steps each way from a key, round the globe and up to the poles.
    pub(crate) fn around(center: Key, lon_steps: f64, lat_steps: f64) -> Self {
        let (x, y) = center.steps();
        let (dx, dy) = (lon_steps as u32, lat_steps as u32);
        let (west, east) = if dx < i32::MAX as u32 {
            (x.wrapping_sub(dx), x.wrapping_add(dx))
        } else {
            (0, u32::MAX)
        };
        Self { west, south: y.saturating_sub(dy), east, north: y.saturating_add(dy) }
    }

    /// One rectangle, or two if the box crosses the antimeridian.
    pub(crate) fn parts(self) -> impl Iterator<Item = Rect> {
        let Self { west, south, east, north } = self;
        let crosses = west > east;
        let first = Rect { west, south, east: if crosses { u32::MAX } else { east }, north };
        std::iter::once(first).chain(crosses.then_some(Rect { west: 0, south, east, north }))
    }
}

impl Region for BBox {
    fn contains(&self, key: Key) -> bool {
        let (x, y) = key.steps();
        x.wrapping_sub(self.west) <= self.east.wrapping_sub(self.west)
            && (self.south..=self.north).contains(&y)
    }

    fn relate(&self, rect: Rect) -> Relation {
        let relate = |part: Rect| match part.intersection(rect) {
            None => Relation::Outside,
            Some(common) if common == rect => Relation::Inside,
            Some(_) => Relation::Border,
        };
        self.parts().map(relate).fold(Relation::Outside, Relation::max)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.parts().filter_map(|part| part.intersection(rect)).reduce(Rect::hull)
    }
}
