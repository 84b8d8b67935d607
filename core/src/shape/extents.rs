//! Reads how far each path of a stored shape extends, without building its geometry.

use geo_types::{Coord, Rect};

use super::codec::{HEADER_BYTES, damaged, digest_of};
use super::flatten::snap;
use crate::curve::axis::{LAT, LON};
use crate::format::{self, MAX_NESTING};
use crate::{Result, interrupt};

/// Gives `visit` the bounding box, in degrees, of each point, line and ring. Longitudes may run
/// past ±180, as they were written.
pub(crate) fn path_extents(stored: &[u8], visit: impl FnMut(Rect)) -> Result<()> {
    digest_of(stored)?;
    Reader { bytes: &stored[HEADER_BYTES..], visit }.geometry(0)
}

/// A rectangle that has the step of every point of a stored shape, found in one pass over its
/// bytes. `None` for an empty shape.
pub fn stored_bounds(stored: &[u8]) -> Result<Option<crate::Rect>> {
    let mut found: Option<crate::Rect> = None;
    path_extents(stored, |extent| {
        let (min, max) = (extent.min(), extent.max());
        // A path that reaches the antimeridian may go on at the other side of the map.
        let wraps = min.x <= -180.0 || max.x >= 180.0;
        let (west, east) = if wraps { (0, u32::MAX) } else { (LON.step(min.x), LON.step(max.x)) };
        // The extra step allows for rounding where such a path is cut.
        let (south, north) = (LAT.step(min.y).saturating_sub(1), LAT.step(max.y).saturating_add(1));
        let path = crate::Rect { west, south, east, north };
        found = Some(found.map_or(path, |found| found.hull(path)));
    })?;
    Ok(found)
}

struct Reader<'a, F> {
    bytes: &'a [u8],
    visit: F,
}

impl<'a, F: FnMut(Rect)> Reader<'a, F> {
    /// The next `count` items of `N` bytes each.
    fn take<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        let split = self.bytes.split_at_checked(count.saturating_mul(N));
        let (taken, rest) = split.ok_or_else(|| damaged("it is cut short"))?;
        self.bytes = rest;
        Ok(taken.as_chunks().0)
    }

    fn count(&mut self) -> Result<usize> {
        Ok(u32::from_be_bytes(self.take(1)?[0]) as usize)
    }

    fn list(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        interrupt::checked(0..self.count()?).try_for_each(|_| read(self))
    }

    fn geometry(&mut self, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(format::too_deep());
        }
        match self.take(1)?[0] {
            [1] => self.path(1),
            [2] => self.line(),
            [3 | 5] => self.list(Self::line),
            [4] => self.list(|reader| reader.path(1)),
            [6] => self.list(|reader| reader.list(Self::line)),
            [7] => self.list(|reader| reader.geometry(depth + 1)),
            [kind] => Err(damaged(&format!("geometry type {kind} is unknown"))),
        }
    }

    fn line(&mut self) -> Result<()> {
        let length = self.count()?;
        self.path(length)
    }

    fn path(&mut self, length: usize) -> Result<()> {
        let mut min = Coord { x: f64::INFINITY, y: f64::INFINITY };
        let mut max = -min;
        for &[x, y] in self.take::<8>(length.saturating_mul(2))?.as_chunks().0 {
            let (x, y) = (f64::from_be_bytes(x), f64::from_be_bytes(y));
            min = Coord { x: min.x.min(x), y: min.y.min(y) };
            max = Coord { x: max.x.max(x), y: max.y.max(y) };
        }
        if length > 0 {
            (self.visit)(Rect::new(snap(min), snap(max)));
        }
        Ok(())
    }
}
