//! The binary and the stored form of a shape.
//!
//! Binary: a version byte, then a geometry. Stored: the version, a digest of the geometry's bytes,
//! then those bytes. A geometry is a type byte, numbered as in WKB, and its contents. A list is a
//! `u32` count and its items, and a position is two `f64`s. All are big-endian.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use sha2::{Digest as _, Sha256};

use super::Shape;
use crate::geometry::{self, MAX_NESTING, MAX_VERTICES};
use crate::{Error, ErrorKind, Result, interrupt};

const VERSION: u8 = 1;
pub const HEADER_BYTES: usize = 1 + size_of::<Digest>();

/// Names a shape by its content, so that a cache needn't read the rest.
pub type Digest = [u8; 16];

fn damaged(cause: &str) -> Error {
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
pub fn digest_of(header: &[u8]) -> Result<Digest> {
    Reader::new(after_version(header)?).take()
}

impl Shape {
    pub fn to_wire(&self) -> Vec<u8> {
        to_wire(&self.0)
    }

    pub fn from_wire(bytes: &[u8]) -> Result<Self> {
        Reader::new(after_version(bytes)?).shape()
    }

    pub fn to_stored(&self) -> Vec<u8> {
        let mut bytes = self.to_wire();
        let digest = Sha256::digest(&bytes[1..]);
        bytes.splice(1..1, digest[..size_of::<Digest>()].iter().copied());
        bytes
    }

    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(after_version(bytes)?);
        let _: Digest = reader.take()?;
        reader.shape()
    }
}

pub(super) fn to_wire(geometry: &Geometry) -> Vec<u8> {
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

    fn kind(&mut self, kind: u8) -> &mut Self {
        self.0.push(kind);
        self
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.0.extend((items.len() as u32).to_be_bytes());
        items.iter().for_each(|item| write(self, item));
    }

    fn position(&mut self, position: &Coord) {
        self.0.extend(position.x.to_be_bytes());
        self.0.extend(position.y.to_be_bytes());
    }

    fn line(&mut self, line: &LineString) {
        self.list(&line.0, Self::position);
    }

    fn polygon(&mut self, polygon: &Polygon) {
        let rings: Vec<_> = super::flatten::rings(polygon).collect();
        self.list(&rings, |writer, ring| writer.line(ring));
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// Empty parts count too, since they take memory.
    vertices: usize,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, vertices: 0 }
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

    fn count(&mut self, vertices: usize) -> Result<()> {
        self.vertices += vertices;
        if self.vertices > MAX_VERTICES { Err(geometry::too_many_vertices()) } else { Ok(()) }
    }

    fn geometry(&mut self, depth: usize) -> Result<Geometry> {
        if depth > MAX_NESTING {
            return Err(geometry::too_deep());
        }
        Ok(match self.take()? {
            [1] => Point(self.position()?).into(),
            [2] => self.line()?.into(),
            [3] => self.polygon()?.into(),
            [4] => MultiPoint::from(self.list(Self::position)?).into(),
            [5] => MultiLineString(self.list(Self::line)?).into(),
            [6] => MultiPolygon(self.list(Self::polygon)?).into(),
            [7] => {
                let parts = self.list(|reader| reader.geometry(depth + 1))?;
                Geometry::GeometryCollection(GeometryCollection(parts))
            }
            [kind] => return Err(damaged(&format!("geometry type {kind} is unknown"))),
        })
    }

    /// The count is not trusted with an allocation.
    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        interrupt::check();
        let length = u32::from_be_bytes(self.take()?);
        self.count(usize::from(length == 0))?;
        (0..length).map(|_| read(self)).collect()
    }

    fn position(&mut self) -> Result<Coord> {
        self.count(1)?;
        let (x, y) = (f64::from_be_bytes(self.take()?), f64::from_be_bytes(self.take()?));
        geometry::check_vertex(Coord { x, y })
    }

    fn line(&mut self) -> Result<LineString> {
        self.list(Self::position).map(LineString)
    }

    fn polygon(&mut self) -> Result<Polygon> {
        let mut rings = self.list(Self::line)?;
        rings.retain(|ring| !ring.0.is_empty());
        self.count(rings.iter().filter(|ring| !ring.is_closed()).count())?;
        Ok(geometry::polygon_of(rings))
    }
}
