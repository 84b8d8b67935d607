//! The binary and the stored form of a shape.
//!
//! Binary: a version byte, then a geometry. Stored: the version, a digest of the geometry's bytes,
//! then those bytes. A geometry is a type byte, numbered as in WKB, and its contents. A list is a
//! `u32` count and its items, and a position is two `f64`s. All are big-endian.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use sha2::{Digest as _, Sha256};

use super::value::Shape;
use crate::format::{self, MAX_NESTING, Tally};
use crate::{Error, ErrorKind, Result, interrupt};

const VERSION: u8 = 1;
pub const HEADER_BYTES: usize = 1 + size_of::<Digest>();

/// Identifies a shape by a truncated SHA-256 of its content, so that a cache needn't read the rest.
pub type Digest = [u8; 16];

pub(super) fn damaged(cause: &str) -> Error {
    let hint = "Send the shape as text, or read it with the release that wrote it.";
    Error::new(ErrorKind::DamagedBinary, "damaged binary form of a zshape", hint).because(cause)
}

fn after_version(bytes: &[u8]) -> Result<&[u8]> {
    match bytes {
        [VERSION, rest @ ..] => Ok(rest),
        [version, ..] => Err(damaged(&format!("format version {version} is unknown"))),
        [] => Err(damaged("it is empty")),
    }
}

/// `header` is the start of a stored shape.
#[inline]
pub fn digest_of(header: &[u8]) -> Result<Digest> {
    Reader::new(after_version(header)?).take()
}

/// The geometry's bytes in a stored shape. `None` if the header is damaged.
#[inline]
pub(super) fn stored_geometry(stored: &[u8]) -> Option<&[u8]> {
    stored.strip_prefix(&[VERSION])?.get(size_of::<Digest>()..)
}

impl Shape {
    /// Refuses a geometry that is past the limits or has a coordinate out of range.
    pub fn new(geometry: Geometry) -> Result<Self> {
        // Going through the stored form checks the limits and settles one form for each shape.
        Self::from_wire(&to_wire(&geometry))
    }

    pub fn to_wire(&self) -> Vec<u8> {
        to_wire(&self.0)
    }

    pub fn from_wire(bytes: &[u8]) -> Result<Self> {
        Reader::new(after_version(bytes)?).shape()
    }

    pub fn to_stored(&self) -> Vec<u8> {
        let mut writer = Writer(vec![0; HEADER_BYTES]);
        writer.geometry(&self.0);
        let mut bytes = writer.0;
        let mut hasher = Sha256::new();
        for chunk in bytes[HEADER_BYTES..].chunks(1 << 16) {
            interrupt::check();
            hasher.update(chunk);
        }
        bytes[0] = VERSION;
        bytes[1..HEADER_BYTES].copy_from_slice(&hasher.finalize()[..size_of::<Digest>()]);
        bytes
    }

    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(after_version(bytes)?);
        let _: Digest = reader.take()?;
        reader.shape()
    }
}

fn to_wire(geometry: &Geometry) -> Vec<u8> {
    let mut writer = Writer(vec![VERSION]);
    writer.geometry(geometry);
    writer.0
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
        self.count(format::rings(polygon).count());
        format::rings(polygon).for_each(|ring| self.line(ring));
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    tally: Tally,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, tally: Tally::default() }
    }

    fn shape(mut self) -> Result<Shape> {
        let geometry = self.geometry(0)?;
        if self.bytes.is_empty() {
            Ok(Shape(geometry))
        } else {
            Err(damaged("bytes follow its end"))
        }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) =
            self.bytes.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        self.bytes = rest;
        Ok(*taken)
    }

    fn geometry(&mut self, depth: usize) -> Result<Geometry> {
        if depth > MAX_NESTING {
            return Err(format::too_deep());
        }
        Ok(match self.take()? {
            [1] => Point(self.position()?).into(),
            [2] => self.line()?.into(),
            [3] => self.polygon()?.into(),
            [4] => MultiPoint(self.list(|reader| reader.position().map(Point))?).into(),
            [5] => MultiLineString(self.list(Self::line)?).into(),
            [6] => MultiPolygon(self.list(Self::polygon)?).into(),
            [7] => {
                let parts = self.list(|reader| reader.geometry(depth + 1))?;
                Geometry::GeometryCollection(GeometryCollection(parts))
            }
            [kind] => return Err(damaged(&format!("geometry type {kind} is unknown"))),
        })
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let length = u32::from_be_bytes(self.take()?) as usize;
        // A damaged count is not trusted with a large allocation.
        let mut items = Vec::with_capacity(length.min(1024));
        for _ in 0..length {
            interrupt::check();
            items.push(read(self)?);
        }
        self.tally.list(items)
    }

    fn position(&mut self) -> Result<Coord> {
        let (x, y) = (f64::from_be_bytes(self.take()?), f64::from_be_bytes(self.take()?));
        self.tally.vertex(Coord { x, y })
    }

    fn line(&mut self) -> Result<LineString> {
        self.list(Self::position).map(LineString)
    }

    fn polygon(&mut self) -> Result<Polygon> {
        let rings = self.list(Self::line)?;
        self.tally.polygon(rings)
    }
}
