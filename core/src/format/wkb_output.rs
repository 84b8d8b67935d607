//! Writes WKB.

use std::io;

use geo_types::{Coord, Geometry, LineString, Polygon};
use geozero::GeomProcessor;
use geozero::error::Result;
use geozero::wkb::{WkbDialect, WkbWriter};

use super::rings::{exported_line, exported_ring, rings};
use crate::interrupt;

/// Plain little-endian WKB, in two dimensions and with no SRID. A line or a ring with too few
/// vertices repeats its first.
///
/// ```
/// let point = geo_types::Point::new(7.25, 46.5);
/// assert_eq!(geoprefix_core::format::to_wkb(&point.into())[..5], [1, 1, 0, 0, 0]);
/// ```
pub fn to_wkb(geometry: &Geometry) -> Vec<u8> {
    let mut buffer = Buffer(Vec::new());
    write(&mut WkbWriter::new(&mut buffer, WkbDialect::Wkb), geometry)
        .expect("writing to a vector cannot fail");
    buffer.0
}

/// A vector that grows through [`memory`].
struct Buffer(Vec<u8>);

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `geozero`'s own walk gives an empty polygon one empty ring, and cannot be cancelled.
fn write(out: &mut impl GeomProcessor, geometry: &Geometry) -> Result<()> {
    match geometry {
        Geometry::Point(point) => {
            out.point_begin(0)?;
            out.xy(point.x(), point.y(), 0)?;
            out.point_end(0)
        }
        Geometry::LineString(path) => line(out, path),
        Geometry::Polygon(area) => polygon(out, area),
        Geometry::MultiPoint(all) => {
            out.multipoint_begin(all.0.len(), 0)?;
            interrupt::checked(all).try_for_each(|point| out.xy(point.x(), point.y(), 0))?;
            out.multipoint_end(0)
        }
        Geometry::MultiLineString(all) => {
            out.multilinestring_begin(all.0.len(), 0)?;
            interrupt::checked(all).try_for_each(|path| line(out, path))?;
            out.multilinestring_end(0)
        }
        Geometry::MultiPolygon(all) => {
            out.multipolygon_begin(all.0.len(), 0)?;
            interrupt::checked(all).try_for_each(|area| polygon(out, area))?;
            out.multipolygon_end(0)
        }
        Geometry::GeometryCollection(all) => {
            out.geometrycollection_begin(all.0.len(), 0)?;
            interrupt::checked(all).try_for_each(|part| write(out, part))?;
            out.geometrycollection_end(0)
        }
        Geometry::Line(segment) => line(out, &segment.into()),
        Geometry::Rect(rect) => polygon(out, &rect.to_polygon()),
        Geometry::Triangle(triangle) => polygon(out, &triangle.to_polygon()),
    }
}

fn line(out: &mut impl GeomProcessor, path: &LineString) -> Result<()> {
    vertices(out, exported_line(path))
}

fn vertices<'a>(
    out: &mut impl GeomProcessor,
    path: impl Iterator<Item = &'a Coord> + Clone,
) -> Result<()> {
    out.linestring_begin(false, path.clone().count(), 0)?;
    interrupt::checked(path).try_for_each(|vertex| out.xy(vertex.x, vertex.y, 0))?;
    out.linestring_end(false, 0)
}

fn polygon(out: &mut impl GeomProcessor, area: &Polygon) -> Result<()> {
    out.polygon_begin(false, rings(area).count(), 0)?;
    interrupt::checked(rings(area)).try_for_each(|ring| vertices(out, exported_ring(ring)))?;
    out.polygon_end(false, 0)
}
