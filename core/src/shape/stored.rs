//! The binary and the stored form of a shape, and the one walker that reads them.
//!
//! Binary: a version byte, then a geometry. Stored: the version, a digest of the geometry's bytes,
//! then those bytes. A geometry is a type byte, numbered as in WKB, and its contents. A list is a
//! `u32` count and its items, and a position is two `f64`s. All are big-endian.
//!
//! [`for_each`] lends each point, line and polygon where it lies, and copies nothing. Bounds, edges
//! and tiles are all made that way. [`decode`] builds a geometry from the same parts.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon, Rect};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use sha2::{Digest as _, Sha256};

use crate::curve::axis::SLACK;
use crate::curve::rect::bounds;
use crate::format::{self, MAX_NESTING, Tally};
use crate::interrupt::{self, Steps};
use crate::plane::parts::rings;
use crate::{Error, ErrorKind, Result};

const VERSION: u8 = 1;
pub const HEADER_BYTES: usize = 1 + size_of::<Digest>();

/// Identifies a shape by a truncated SHA-256 of its content, so that a cache needn't read the rest.
pub type Digest = [u8; 16];

#[cold]
fn damaged(cause: &str) -> Error {
    let hint = "Send the shape as text, or read it with the release that wrote it.";
    Error::new(ErrorKind::DamagedBinary, "damaged binary form of a zshape", hint).because(cause)
}

#[inline]
pub(super) fn after_version(bytes: &[u8]) -> Result<&[u8]> {
    match bytes {
        [VERSION, rest @ ..] => Ok(rest),
        [version, ..] => Err(damaged(&format!("format version {version} is unknown"))),
        [] => Err(damaged("it is empty")),
    }
}

/// `header` is the start of a stored shape.
#[inline]
pub fn digest_of(header: &[u8]) -> Result<Digest> {
    Ok(Walker::new(after_version(header)?).take(1)?[0])
}

/// The geometry's bytes in a stored shape.
#[inline]
pub(super) fn after_header(stored: &[u8]) -> Result<&[u8]> {
    digest_of(stored).map(|_| &stored[HEADER_BYTES..])
}

pub(super) fn to_wire(geometry: &Geometry) -> Vec<u8> {
    let mut writer = Writer(vec![VERSION]);
    writer.geometry(geometry);
    writer.0
}

/// The stored form, with the digest left as zeros.
pub(super) fn without_digest(geometry: &Geometry) -> Vec<u8> {
    let mut writer = Writer(vec![VERSION]);
    writer.put(Digest::default()).geometry(geometry);
    writer.0
}

pub(super) fn to_stored(geometry: &Geometry) -> Vec<u8> {
    let (mut bytes, mut hasher) = (without_digest(geometry), Sha256::new());
    for chunk in bytes[HEADER_BYTES..].chunks(1 << 16) {
        interrupt::check();
        hasher.update(chunk);
    }
    bytes[1..HEADER_BYTES].copy_from_slice(&hasher.finalize()[..size_of::<Digest>()]);
    bytes
}

struct Writer(Vec<u8>);

impl Writer {
    fn geometry(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.kind(1).position(&point.0),
            Geometry::LineString(line) => self.kind(2).line(line),
            Geometry::Polygon(polygon) => self.kind(3).polygon(polygon),
            Geometry::MultiPoint(all) => self.kind(4).list(&all.0, |w, point| w.position(&point.0)),
            Geometry::MultiLineString(all) => self.kind(5).list(&all.0, Self::line),
            Geometry::MultiPolygon(all) => self.kind(6).list(&all.0, Self::polygon),
            Geometry::GeometryCollection(all) => self.kind(7).list(&all.0, Self::geometry),
            Geometry::Line(line) => self.kind(2).line(&line.into()),
            Geometry::Rect(rect) => self.kind(3).polygon(&rect.to_polygon()),
            Geometry::Triangle(triangle) => self.kind(3).polygon(&triangle.to_polygon()),
        }
    }

    fn put<const N: usize>(&mut self, bytes: [u8; N]) -> &mut Self {
        self.0.extend_from_slice(&bytes);
        self
    }

    fn kind(&mut self, kind: u8) -> &mut Self {
        self.put([kind])
    }

    fn count(&mut self, count: usize) {
        self.put((count as u32).to_be_bytes());
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.count(items.len());
        for item in items {
            interrupt::check();
            write(self, item);
        }
    }

    fn position(&mut self, position: &Coord) {
        self.put(position.x.to_be_bytes()).put(position.y.to_be_bytes());
    }

    fn line(&mut self, line: &LineString) {
        self.list(&line.0, Self::position);
    }

    fn polygon(&mut self, polygon: &Polygon) {
        self.count(rings(polygon).count());
        rings(polygon).for_each(|ring| self.line(ring));
    }
}

/// Undoes rounding past the globe's limits. Tiny values become zero, since their products would
/// underflow in the exact tests.
#[inline]
pub(crate) fn snap(vertex: Coord) -> Coord {
    let snap = |degrees: f64, limit: f64| match degrees.abs() {
        size if size < 1e-100 => 0.0,
        size if size <= limit + SLACK => degrees.clamp(-limit, limit),
        _ => degrees,
    };
    Coord { x: snap(vertex.x, 180.0), y: snap(vertex.y, 90.0) }
}

/// The stored vertices of a line or a ring, or the one vertex of a point.
#[derive(Clone, Copy)]
pub struct Path<'a>(&'a [[[u8; 8]; 2]]);

#[inline]
fn vertex(&[x, y]: &[[u8; 8]; 2]) -> Coord {
    Coord { x: f64::from_be_bytes(x), y: f64::from_be_bytes(y) }
}

/// Whether a vertex is within ±180 and ±90, as nearly all are.
#[inline]
pub(super) fn is_on_map(vertex: Coord) -> bool {
    vertex.x.abs() <= 180.0 && vertex.y.abs() <= 90.0
}

impl Path<'_> {
    /// In degrees, as they were written, so longitudes may run past ±180.
    #[inline]
    pub fn vertices(self) -> impl Iterator<Item = Coord> {
        interrupt::checked(self.0).map(vertex)
    }

    #[inline]
    pub(super) fn is_on_map(self) -> bool {
        self.0.iter().map(vertex).all(is_on_map)
    }

    /// The box of its vertices, once they are [snapped](snap). `None` if it has none.
    #[inline]
    fn bounds(self) -> Option<Rect> {
        // The longest path takes milliseconds, so one check will do.
        if self.0.len() > interrupt::STEPS_PER_CHECK {
            interrupt::check();
        }
        let all = bounds(self.0.iter().map(vertex))?;
        Some(Rect::new(snap(all.min()), snap(all.max())))
    }
}

/// The rings of a polygon, starting with the exterior. These bytes are whole paths, each after its
/// count.
#[derive(Clone)]
pub struct Rings<'a>(&'a [u8]);

impl<'a> Iterator for Rings<'a> {
    type Item = Path<'a>;

    #[inline]
    fn next(&mut self) -> Option<Path<'a>> {
        let (count, rest) = self.0.split_first_chunk()?;
        let ring = rest.as_chunks().0.as_chunks().0.get(..u32::from_be_bytes(*count) as usize)?;
        self.0 = &rest[size_of_val(ring)..];
        Some(Path(ring))
    }
}

pub enum Part<'a> {
    Point(Coord),
    Line(Path<'a>),
    Polygon(Rings<'a>),
}

/// Gives `visit` each part of a stored shape in order, however deep in collections it is.
#[inline]
pub fn for_each(stored: &[u8], mut visit: impl FnMut(Part)) -> Result<()> {
    try_for_each(stored, |part| {
        visit(part);
        Ok(())
    })
}

/// Like [`for_each`], but stops at the first error.
#[inline]
pub fn try_for_each(stored: &[u8], mut visit: impl FnMut(Part) -> Result<()>) -> Result<()> {
    let mut walker = Walker::new(after_header(stored)?);
    walker.parts(0, &mut visit)?;
    walker.finish(())
}

/// Gives `visit` the bounding box, in degrees, of each point, line and ring. Longitudes may run
/// past ±180, as they were written.
pub(crate) fn path_bounds(stored: &[u8], mut visit: impl FnMut(Rect)) -> Result<()> {
    for_each(stored, |part| match part {
        Part::Point(point) => visit(Rect::new(snap(point), snap(point))),
        Part::Line(line) => line.bounds().into_iter().for_each(&mut visit),
        Part::Polygon(rings) => rings.filter_map(Path::bounds).for_each(&mut visit),
    })
}

/// A rectangle that has the step of every point of a stored shape, found in one pass over its
/// bytes. `None` for an empty shape.
pub fn stored_bounds(stored: &[u8]) -> Result<Option<crate::Rect>> {
    let mut found: Option<crate::Rect> = None;
    path_bounds(stored, |degrees| {
        let mut path = crate::Rect::of_degrees(degrees);
        // A path that reaches the antimeridian may go on at the other side of the map.
        if degrees.min().x <= -180.0 || degrees.max().x >= 180.0 {
            (path.west, path.east) = (0, u32::MAX);
        }
        // The extra step allows for rounding where such a path is cut.
        (path.south, path.north) = (path.south.saturating_sub(1), path.north.saturating_add(1));
        found = Some(found.map_or(path, |found| found.hull(path)));
    })?;
    Ok(found)
}

/// Builds the geometry that has these bytes, and checks its limits and its coordinates.
pub(super) fn decode(bytes: &[u8]) -> Result<Geometry> {
    let mut walker = Walker::new(bytes);
    let geometry = walker.geometry(0)?;
    walker.finish(geometry)
}

struct Walker<'a> {
    /// What has not been read yet.
    bytes: &'a [u8],
    steps: Steps,
    tally: Tally,
}

impl<'a> Walker<'a> {
    #[inline]
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, steps: Steps::default(), tally: Tally::default() }
    }

    fn finish<T>(self, result: T) -> Result<T> {
        if self.bytes.is_empty() { Ok(result) } else { Err(damaged("bytes follow its end")) }
    }

    /// The next `count` items of `N` bytes each.
    #[inline]
    fn take<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        let taken = self.bytes.split_off(..count.saturating_mul(N));
        Ok(taken.ok_or_else(|| damaged("it is cut short"))?.as_chunks().0)
    }

    /// The type of the next geometry, from 1 to 7.
    #[inline]
    fn kind(&mut self, depth: usize) -> Result<u8> {
        if depth > MAX_NESTING {
            return Err(format::too_deep());
        }
        match self.take(1)?[0] {
            [kind @ 1..=7] => Ok(kind),
            [kind] => Err(damaged(&format!("geometry type {kind} is unknown"))),
        }
    }

    #[inline]
    fn list(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..u32::from_be_bytes(self.take(1)?[0])).try_for_each(|_| {
            self.steps.count();
            read(self)
        })
    }

    #[inline]
    fn point(&mut self) -> Result<Coord> {
        Ok(vertex(&self.take(2)?.as_chunks().0[0]))
    }

    #[inline]
    fn path(&mut self) -> Result<Path<'a>> {
        let count = u32::from_be_bytes(self.take(1)?[0]) as usize;
        Ok(Path(self.take(count.saturating_mul(2))?.as_chunks().0))
    }

    #[inline]
    fn rings(&mut self) -> Result<Rings<'a>> {
        let start = self.bytes;
        self.list(|walker| walker.path().map(drop))?;
        Ok(Rings(&start[size_of::<u32>()..start.len() - self.bytes.len()]))
    }

    fn parts(&mut self, depth: usize, visit: &mut impl FnMut(Part) -> Result<()>) -> Result<()> {
        let kind = self.kind(depth)?;
        let mut item = |walker: &mut Self| match kind {
            1 | 4 => visit(Part::Point(walker.point()?)),
            2 | 5 => visit(Part::Line(walker.path()?)),
            3 | 6 => visit(Part::Polygon(walker.rings()?)),
            _ => walker.parts(depth + 1, visit),
        };
        // Types 4 to 6 are lists of types 1 to 3, and 7 is a list of geometries.
        if kind <= 3 { item(self) } else { self.list(item) }
    }

    fn geometry(&mut self, depth: usize) -> Result<Geometry> {
        let point =
            |walker: &mut Self| walker.point().and_then(|v| walker.tally.vertex(v)).map(Point);
        let line = |walker: &mut Self| walker.path().and_then(|path| walker.copy(path));
        Ok(match self.kind(depth)? {
            1 => point(self)?.into(),
            2 => line(self)?.into(),
            3 => self.polygon()?.into(),
            4 => MultiPoint(self.collect(point)?).into(),
            5 => MultiLineString(self.collect(line)?).into(),
            6 => MultiPolygon(self.collect(Self::polygon)?).into(),
            _ => {
                let parts = self.collect(|walker| walker.geometry(depth + 1))?;
                Geometry::GeometryCollection(GeometryCollection(parts))
            }
        })
    }

    fn collect<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.list(|walker| read(walker).map(|item| items.push(item)))?;
        items.shrink_to_fit();
        self.tally.list(items)
    }

    fn copy(&mut self, path: Path) -> Result<LineString> {
        let mut vertices = interrupt::vec_with_room(path.0.len().min(format::MAX_VERTICES));
        for vertex in path.vertices() {
            vertices.push(self.tally.vertex(vertex)?);
        }
        self.tally.list(vertices).map(LineString)
    }

    fn polygon(&mut self) -> Result<Polygon> {
        let rings = interrupt::checked(self.rings()?).map(|ring| self.copy(ring));
        let rings = rings.collect::<Result<_>>().and_then(|rings| self.tally.list(rings))?;
        self.tally.polygon(rings)
    }
}
