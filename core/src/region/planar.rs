//! Keys for planar coordinates, such as a floor plan's, and searches by radius among them.

use geo_types::Coord;

use super::interface::{Region, Relation};
use crate::{Error, ErrorKind, Key, Rect, Result};

const STEPS: f64 = (1u64 << 32) as f64;
/// Far above the relative rounding of the few operations below.
const ROUNDING: f64 = 1e-14;

/// A rectangle of the plane, scaled onto the whole key space. The scaling is a stored format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    low: Coord,
    size: Coord,
}

impl Extent {
    pub fn new(low: Coord, high: Coord) -> Result<Self> {
        let size = high - low;
        if [size.x, size.y].iter().all(|&side| side > 0.0 && side.is_finite()) {
            return Ok(Self { low, size });
        }
        Err(Error::new(
            ErrorKind::InvalidArgument,
            format!("extent {:?},{:?} is empty or not finite", low.x_y(), high.x_y()),
            "Give a box with a finite, nonzero width and height. Points may lie outside it.",
        ))
    }

    fn scale(self, point: Coord) -> Coord {
        let offset = point - self.low;
        Coord { x: offset.x / self.size.x * STEPS, y: offset.y / self.size.y * STEPS }
    }

    /// A point outside the extent takes the nearest key on its edge.
    pub fn key(self, point: Coord) -> Result<Key> {
        if point.x.is_nan() || point.y.is_nan() {
            let message = format!("point {:?} is not a number", point.x_y());
            return Err(Error::new(
                ErrorKind::OutOfRange,
                message,
                "Use NULL for an unknown point.",
            ));
        }
        let scaled = self.scale(point);
        Ok(Key::from_steps(scaled.x as u32, scaled.y as u32))
    }

    pub fn center(self) -> Coord {
        self.low + self.size / 2.0
    }
}

/// The keys that points within a radius can have. A key stands for many points, so one on the
/// rim is too close to tell.
#[derive(Clone, Copy, Debug)]
pub struct Disc {
    x: CenterInterval,
    y: CenterInterval,
    radius: f64,
}

/// The centre along one axis, in steps, widened by what rounding could hide.
#[derive(Clone, Copy, Debug)]
struct CenterInterval {
    low: f64,
    high: f64,
    side: f64,
}

impl CenterInterval {
    fn new(center: f64, side: f64) -> Self {
        let margin = 2.0 + center.abs() * ROUNDING;
        Self { low: center - margin, high: center + margin, side }
    }

    /// The least distance to a point in these steps. The first and last steps of the axis are
    /// unbounded, since points outside the extent are clamped to them.
    fn gap(self, first: u32, last: u32) -> f64 {
        let before = if first == 0 { 0.0 } else { f64::from(first) - self.high };
        let after = if last == u32::MAX { 0.0 } else { self.low - f64::from(last) };
        before.max(after).max(0.0) / STEPS * self.side
    }

    /// The greatest distance to a point in these steps.
    fn span(self, first: u32, last: u32) -> f64 {
        if first == 0 || last == u32::MAX {
            return f64::INFINITY;
        }
        (f64::from(last) + 1.0 - self.low).max(self.high - f64::from(first)) / STEPS * self.side
    }

    fn steps_within(self, radius: f64) -> (u32, u32) {
        let steps = radius / self.side * STEPS;
        ((self.low - steps) as u32, (self.high + steps + 1.0) as u32)
    }
}

impl Disc {
    /// `None` if the centre or radius is not finite, or so large that the arithmetic could
    /// overflow: no key can be ruled out.
    pub fn new(extent: Extent, center: Coord, radius: f64) -> Option<Self> {
        let scaled = extent.scale(center);
        let radius = radius * (1.0 + ROUNDING) + f64::MIN_POSITIVE;
        [scaled.x, scaled.y, radius].iter().all(|number| number.abs() < 1e300).then(|| Self {
            x: CenterInterval::new(scaled.x, extent.size.x),
            y: CenterInterval::new(scaled.y, extent.size.y),
            radius,
        })
    }
}

impl Region for Disc {
    fn contains(&self, key: Key) -> bool {
        self.test(key) != Relation::Outside
    }

    fn test(&self, key: Key) -> Relation {
        let (x, y) = key.steps();
        self.relate(Rect { west: x, south: y, east: x, north: y })
    }

    fn relate(&self, Rect { west, south, east, north }: Rect) -> Relation {
        // `new` widened the radius. A radius too small to be exact settles nothing.
        let narrowed = self.radius * (1.0 - 3.0 * ROUNDING) - 1e-290;
        if self.x.gap(west, east).hypot(self.y.gap(south, north)) > self.radius {
            Relation::Outside
        } else if self.x.span(west, east).hypot(self.y.span(south, north)) < narrowed {
            Relation::Inside
        } else {
            Relation::Border
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        let (west, east) = self.x.steps_within(self.radius);
        let (south, north) = self.y.steps_within(self.radius);
        rect.intersection(Rect { west, south, east, north })
    }
}
