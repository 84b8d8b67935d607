//! The operators `&&`, `@` and `~`, which compare boxes in single precision.
//!
//! PostGIS rounds each side of a box outwards to a float, the box of a point included. Floats are up
//! to 1.7 m apart, so the margins here are counted in floats. Each allows one more for either box,
//! in case the box that is stored with a value is a float wider than its coordinates call for.

use geo_types::Coord;

use super::doubt::Between;
use crate::curve::axis::{Axis, LAT, LON};
use crate::{Key, Rect, Region, Relation};

/// The keys of a rectangle.
pub(super) struct Block(pub Rect);

impl Region for Block {
    #[inline]
    fn contains(&self, key: Key) -> bool {
        let (Rect { west, south, east, north }, (x, y)) = (self.0, key.steps());
        (west <= x) & (x <= east) & (south <= y) & (y <= north)
    }

    fn relate(&self, rect: Rect) -> Relation {
        match self.trim(rect) {
            None => Relation::Outside,
            Some(common) if common == rect => Relation::Inside,
            Some(_) => Relation::Border,
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.0.intersection(rect)
    }
}

impl Block {
    /// The keys that points from `min` to `max` can have.
    pub fn touching(min: Coord, max: Coord) -> Option<Self> {
        Self::new(min, max, |axis, low, high| {
            (low <= high).then(|| (axis.step(low), axis.step(high)))
        })
    }

    /// The keys that only points from `min` to `max` have.
    fn within(min: Coord, max: Coord) -> Option<Self> {
        Self::new(min, max, |axis, low, high| {
            let first = (axis.unbounded_step(low) + 1).max(0);
            let last = (axis.unbounded_step(high) - 1).min(u32::MAX.into());
            (first <= last).then_some((first as u32, last as u32))
        })
    }

    fn new(
        min: Coord,
        max: Coord,
        steps: fn(Axis, f64, f64) -> Option<(u32, u32)>,
    ) -> Option<Self> {
        let ((west, east), (south, north)) = (steps(LON, min.x, max.x)?, steps(LAT, min.y, max.y)?);
        Some(Self(Rect { west, south, east, north }))
    }
}

/// The greatest float that is not more than the value.
pub(super) fn float_below(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) > value { nearest.next_down() } else { nearest }
}

/// Rounds down to floats, and then moves by so many floats, upwards if positive.
fn floor(corner: Coord, floats: i32) -> Coord {
    let round = |value: f64| {
        let step = if floats > 0 { f32::next_up } else { f32::next_down };
        f64::from((0..floats.abs()).fold(float_below(value), |float, _| step(float)))
    };
    Coord { x: round(corner.x), y: round(corner.y) }
}

/// Likewise, but rounds up.
fn ceil(corner: Coord, floats: i32) -> Coord {
    -floor(-corner, -floats)
}

/// For `&&` and `@`. A point's box reaches one float from it, and each stored box may add another.
/// So the boxes can't meet from three floats outside, and can't stick out from one float inside.
pub(super) fn overlapping(bounds: geo_types::Rect) -> Between<Block, Block> {
    let (min, max) = (bounds.min(), bounds.max());
    Between {
        sure: Block::within(floor(min, 1), ceil(max, -1)),
        possible: Block::touching(floor(min, -3), ceil(max, 3)),
    }
}

/// For `~`: a point's box holds another only if the point is within two floats of all its sides.
/// `ST_Contains` and `ST_Covers` begin with the same test, and are false if it fails.
pub(super) fn containing(bounds: geo_types::Rect) -> Between<Block, Block> {
    Between {
        sure: None,
        possible: Block::touching(ceil(bounds.max(), -2), floor(bounds.min(), 2)),
    }
}
