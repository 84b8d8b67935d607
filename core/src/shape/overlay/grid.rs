//! Takes polygons to a grid of integers, and brings the result back valid.

use std::collections::HashMap;

use geo_types::{Coord, LineString, Polygon};
use i_overlay::i_float::int::point::IntPoint;

use crate::plane::overlay::{Ring, Rings};
use crate::plane::parts::{flat_map, rings};
use crate::shape::snap;
use crate::shape::validity::check_polygons;

/// A degree is 2^`bits` units. Up to 52 bits, longitude 1,000 is in the overlay's range, and any
/// coordinate of a degree or more lies exactly on the grid.
pub(super) const FINEST_BITS: i32 = 52;
/// Every point of this grid is an `f64`. Rounding to it moves a vertex by under 10 nanometres.
const EXACT_BITS: i32 = 43;

pub(super) struct Grid {
    scale: f64,
    /// The vertices that lay between its points. `None` if they are not to be given back.
    originals: Option<HashMap<(i64, i64), Coord>>,
}

/// Runs `work`, which makes valid polygons on the grid that it is given. `None` if that fails.
///
/// Converting them to degrees can close a gap as thin as a rounding error. A coarser grid then removes
/// that gap. As a last resort the input's own vertices stay on the grid too.
pub(super) fn on_grid(work: impl Fn(&mut Grid) -> Option<Vec<Rings<i64>>>) -> Option<Vec<Polygon>> {
    let attempt = |bits, originals| {
        let mut grid = Grid { scale: 2_f64.powi(bits), originals };
        let result = work(&mut grid)?;
        Some(flat_map(&result, |rings| [grid.in_degrees(rings)]))
    };
    for bits in [FINEST_BITS, EXACT_BITS, 40, 37] {
        let result = attempt(bits, Some(HashMap::new()))?;
        if check_polygons(&result).is_ok() {
            return Some(result);
        }
    }
    attempt(EXACT_BITS, None)
}

impl Grid {
    /// Whether a polygon that the overlay leaves alone comes back as it went in.
    pub fn keeps_vertices(&self) -> bool {
        self.originals.is_some()
    }

    pub fn ring(&mut self, ring: &LineString) -> Ring<i64> {
        flat_map(&ring.0[1..], |&vertex| {
            let vertex = snap(vertex);
            let [x, y] = [vertex.x, vertex.y].map(|degrees| (degrees * self.scale).round() as i64);
            let is_moved = self.position(x, y) != vertex;
            if let Some(originals) = self.originals.as_mut().filter(|_| is_moved) {
                originals.insert((x, y), vertex);
            }
            [IntPoint::new(x, y)]
        })
    }

    pub fn polygon(&mut self, polygon: &Polygon) -> Rings<i64> {
        rings(polygon).map(|ring| self.ring(ring)).collect()
    }

    fn position(&self, x: i64, y: i64) -> Coord {
        Coord { x: x as f64 / self.scale, y: y as f64 / self.scale }
    }

    fn in_degrees(&self, rings: &Rings<i64>) -> Polygon {
        let vertex = |&IntPoint { x, y }: &IntPoint<i64>| {
            let original = self.originals.as_ref().and_then(|originals| originals.get(&(x, y)));
            [original.copied().unwrap_or_else(|| self.position(x, y))]
        };
        let mut rings = flat_map(rings, |ring| [LineString(flat_map(ring, vertex))]);
        Polygon::new(rings.remove(0), rings)
    }
}
