//! Walks the points, lines and polygons of a stored shape where they lie, without copying a vertex.

use geo_types::Coord;

use super::codec::{HEADER_BYTES, damaged, digest_of};
use crate::format::{self, MAX_NESTING};
use crate::{Result, interrupt};

/// The stored vertices of a line or a ring.
#[derive(Clone, Copy)]
pub struct Path<'a>(&'a [[[u8; 8]; 2]]);

impl Path<'_> {
    /// In degrees, as they were written, so longitudes may run past ±180.
    #[inline]
    pub fn vertices(self) -> impl Iterator<Item = Coord> {
        let decode =
            |&[x, y]: &[_; 2]| Coord { x: f64::from_be_bytes(x), y: f64::from_be_bytes(y) };
        interrupt::checked(self.0).map(decode)
    }
}

pub enum Part<'a> {
    Point(Coord),
    Line(Path<'a>),
    Polygon(&'a [Path<'a>]),
}

/// Gives `visit` each part in order, however deep in collections it is.
pub fn for_each(stored: &[u8], visit: impl FnMut(Part)) -> Result<()> {
    digest_of(stored)?;
    Reader { bytes: &stored[HEADER_BYTES..], rings: Vec::new(), visit }.geometry(0)
}

struct Reader<'a, F> {
    bytes: &'a [u8],
    rings: Vec<Path<'a>>,
    visit: F,
}

impl<'a, F: FnMut(Part)> Reader<'a, F> {
    /// The next `count` items of `N` bytes each.
    fn take<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        let taken = self.bytes.split_off(..count.saturating_mul(N));
        Ok(taken.ok_or_else(|| damaged("it is cut short"))?.as_chunks().0)
    }

    fn count(&mut self) -> Result<usize> {
        Ok(u32::from_be_bytes(self.take(1)?[0]) as usize)
    }

    fn list(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.count()?).try_for_each(|_| {
            interrupt::check();
            read(self)
        })
    }

    fn path(&mut self, length: usize) -> Result<Path<'a>> {
        Ok(Path(self.take(length.saturating_mul(2))?.as_chunks().0))
    }

    fn geometry(&mut self, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(format::too_deep());
        }
        match self.take(1)?[0] {
            [1] => self.point(),
            [2] => self.line(),
            [3] => self.polygon(),
            [4] => self.list(Self::point),
            [5] => self.list(Self::line),
            [6] => self.list(Self::polygon),
            [7] => self.list(|reader| reader.geometry(depth + 1)),
            [kind] => Err(damaged(&format!("geometry type {kind} is unknown"))),
        }
    }

    fn point(&mut self) -> Result<()> {
        self.path(1)?.vertices().map(Part::Point).for_each(&mut self.visit);
        Ok(())
    }

    fn line(&mut self) -> Result<()> {
        let length = self.count()?;
        let line = self.path(length)?;
        (self.visit)(Part::Line(line));
        Ok(())
    }

    fn polygon(&mut self) -> Result<()> {
        self.rings.clear();
        self.list(|reader| {
            let length = reader.count()?;
            let ring = reader.path(length)?;
            reader.rings.push(ring);
            Ok(())
        })?;
        (self.visit)(Part::Polygon(&self.rings));
        Ok(())
    }
}
