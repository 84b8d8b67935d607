//! Writes WKT.

use std::io::Write;

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::rings::{exported_line, exported_ring, rings};
use crate::interrupt;

/// Compact WKT, with the fewest digits that give each number back exactly. A line or a ring with
/// too few vertices repeats its first.
///
/// ```
/// let point = geo_types::Point::new(7.0, 46.5);
/// assert_eq!(geoprefix_core::format::to_wkt(&point.into()), "POINT(7 46.5)");
/// ```
pub fn to_wkt(geometry: &Geometry) -> String {
    let mut writer = Writer(Vec::new());
    writer.geometry(geometry);
    String::from_utf8(writer.0).expect("only ASCII is written")
}

struct Writer(Vec<u8>);

impl Writer {
    fn geometry(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.text("POINT").point(&point.0),
            Geometry::LineString(line) => self.text("LINESTRING").line(line),
            Geometry::Polygon(polygon) => self.text("POLYGON").polygon(polygon),
            Geometry::MultiPoint(all) => self.text("MULTIPOINT").list(all, |w, p| w.point(&p.0)),
            Geometry::MultiLineString(all) => self.text("MULTILINESTRING").list(all, Self::line),
            Geometry::MultiPolygon(all) => self.text("MULTIPOLYGON").list(all, Self::polygon),
            Geometry::GeometryCollection(all) => {
                self.text("GEOMETRYCOLLECTION").list(all, Self::geometry);
            }
            Geometry::Line(line) => self.text("LINESTRING").line(&line.into()),
            Geometry::Rect(rect) => self.text("POLYGON").polygon(&rect.to_polygon()),
            Geometry::Triangle(triangle) => self.text("POLYGON").polygon(&triangle.to_polygon()),
        }
    }

    /// Items in parentheses, or `EMPTY`.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        let mut is_empty = true;
        for item in items {
            interrupt::check();
            write(self.text(if is_empty { "(" } else { "," }), item);
            is_empty = false;
        }
        let follows_name = self.0.last().is_some_and(u8::is_ascii_alphabetic);
        self.text(match (is_empty, follows_name) {
            (false, _) => ")",
            (true, true) => " EMPTY",
            (true, false) => "EMPTY",
        });
    }

    fn polygon(&mut self, polygon: &Polygon) {
        self.list(rings(polygon), |writer, ring| writer.list(exported_ring(ring), Self::position));
    }

    fn line(&mut self, line: &LineString) {
        self.list(exported_line(line), Self::position);
    }

    fn point(&mut self, point: &Coord) {
        self.list([point], Self::position);
    }

    fn position(&mut self, position: &Coord) {
        self.number(position.x).text(" ").number(position.y);
    }

    fn number(&mut self, number: f64) -> &mut Self {
        // Unlike `Display`, `Debug` gives a tiny number an exponent and not hundreds of zeros.
        write!(self.0, "{number:?}").expect("writing to a vector cannot fail");
        if self.0.ends_with(b".0") {
            self.0.truncate(self.0.len() - 2);
        }
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend(text.bytes());
        self
    }
}
