//! Writes GeoJSON.

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::rings::{exported_line, exported_ring, rings};
use crate::interrupt;

/// Compact GeoJSON, with the fewest digits that give each number back exactly.
///
/// ```
/// use geoprefix_core::format::to_geojson;
///
/// let point = geo_types::Point::new(7.0, 46.5);
/// assert_eq!(to_geojson(&point.into()), r#"{"type":"Point","coordinates":[7.0,46.5]}"#);
/// ```
pub fn to_geojson(geometry: &Geometry) -> String {
    Writer { bytes: Vec::new(), is_export: false }.finish(geometry)
}

/// GeoJSON for other software: a line or a ring with too few vertices repeats its first.
pub fn export_geojson(geometry: &Geometry) -> String {
    Writer { bytes: Vec::new(), is_export: true }.finish(geometry)
}

struct Writer {
    bytes: Vec<u8>,
    is_export: bool,
}

impl Writer {
    fn finish(mut self, geometry: &Geometry) -> String {
        self.geometry(geometry);
        String::from_utf8(self.bytes).expect("only ASCII is written")
    }

    fn geometry(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.begin("Point").position(&point.0),
            Geometry::LineString(line) => self.begin("LineString").line(line),
            Geometry::Polygon(polygon) => self.begin("Polygon").polygon(polygon),
            Geometry::MultiPoint(all) => {
                self.begin("MultiPoint").array(all, |w, p| w.position(&p.0))
            }
            Geometry::MultiLineString(all) => self.begin("MultiLineString").array(all, Self::line),
            Geometry::MultiPolygon(all) => self.begin("MultiPolygon").array(all, Self::polygon),
            Geometry::GeometryCollection(all) => {
                self.text(r#"{"type":"GeometryCollection","geometries":"#)
                    .array(all, Self::geometry);
            }
            Geometry::Line(line) => self.begin("LineString").line(&line.into()),
            Geometry::Rect(rect) => self.begin("Polygon").polygon(&rect.to_polygon()),
            Geometry::Triangle(triangle) => self.begin("Polygon").polygon(&triangle.to_polygon()),
        }
        self.text("}");
    }

    fn begin(&mut self, kind: &str) -> &mut Self {
        self.text(r#"{"type":""#).text(kind).text(r#"","coordinates":"#)
    }

    fn array<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.text("[");
        for (index, item) in items.into_iter().enumerate() {
            interrupt::check();
            if index > 0 {
                self.text(",");
            }
            write(self, item);
        }
        self.text("]");
    }

    fn polygon(&mut self, polygon: &Polygon) {
        self.array(rings(polygon), |writer, ring| {
            if writer.is_export {
                writer.array(exported_ring(ring), Self::position)
            } else {
                writer.line(ring)
            }
        });
    }

    fn line(&mut self, line: &LineString) {
        if self.is_export {
            self.array(exported_line(line), Self::position);
        } else {
            self.array(line, Self::position);
        }
    }

    fn position(&mut self, position: &Coord) {
        self.text("[").number(position.x).text(",").number(position.y).text("]");
    }

    fn number(&mut self, number: f64) -> &mut Self {
        serde_json::to_writer(&mut self.bytes, &number).expect("writing to a vector cannot fail");
        self
    }

    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }
}
