//! The rules that every reader applies as it builds a geometry.

use geo_types::{Coord, LineString, Polygon};

use super::limits::{MAX_VERTICES, too_many_vertices};
use crate::{Error, ErrorKind, Result, curve::axis, interrupt};

/// A vertex may be one turn past the antimeridian.
pub(crate) const MAX_LONGITUDE: f64 = 540.0;

/// Counts vertices as they are read, so that a geometry is refused as soon as it has too many.
/// An empty part counts as one, since it takes memory too.
#[derive(Default)]
pub(crate) struct Tally(usize);

impl Tally {
    #[inline]
    fn count(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > MAX_VERTICES { Err(too_many_vertices()) } else { Ok(()) }
    }

    /// Refuses a vertex that is out of range.
    #[inline]
    pub fn vertex(&mut self, vertex: Coord) -> Result<Coord> {
        self.count()?;
        axis::check_lon_lat(vertex.x, vertex.y)?;
        if vertex.x.abs() > MAX_LONGITUDE {
            let message = format!("longitude {:?} is out of range", vertex.x);
            return Err(Error::new(ErrorKind::OutOfRange, message, axis::PROJECTED_HINT));
        }
        Ok(vertex)
    }

    /// Takes each finished list of vertices, rings or parts.
    pub fn list<T>(&mut self, items: Vec<T>) -> Result<Vec<T>> {
        if items.is_empty() {
            self.count()?;
        }
        Ok(items)
    }

    /// Drops empty rings, and closes open ones.
    pub fn polygon(&mut self, mut rings: Vec<LineString>) -> Result<Polygon> {
        rings.retain(|ring| !ring.0.is_empty());
        for ring in &mut rings {
            interrupt::check();
            if !ring.is_closed() {
                self.count()?;
                let first = ring.0[0];
                ring.0.push(first);
            }
        }
        let exterior = if rings.is_empty() { LineString::empty() } else { rings.remove(0) };
        // Most polygons have no holes, and need not keep the list's memory.
        Ok(Polygon::new(exterior, if rings.is_empty() { Vec::new() } else { rings }))
    }
}
