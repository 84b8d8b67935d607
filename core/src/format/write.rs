//! Writes GeoJSON, WKT and WKB. All three are nested lists of positions, so one walk serves them.
//!
//! `geozero`'s writers print numbers differently, and give an empty polygon one empty ring.

use std::io::Write;

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::wkb::{COLLECTION, LINE, MULTI_LINE, MULTI_POINT, MULTI_POLYGON, POINT, POLYGON};
use crate::interrupt;
use crate::plane::parts::{ONLY_GEOJSON, rings, type_name};

/// Compact GeoJSON, with the fewest digits that give each number back exactly.
///
/// ```
/// use geoprefix_core::format::to_geojson;
///
/// let point = geo_types::Point::new(7.0, 46.5);
/// assert_eq!(to_geojson(&point.into()), r#"{"type":"Point","coordinates":[7.0,46.5]}"#);
/// ```
pub fn to_geojson(geometry: &Geometry) -> String {
    text(Format::GeoJson, geometry)
}

/// GeoJSON for other software: a line or a ring with too few vertices repeats its first.
pub fn export_geojson(geometry: &Geometry) -> String {
    text(Format::ExportedGeoJson, geometry)
}

/// Compact WKT, with the fewest digits that give each number back exactly. A line or a ring with
/// too few vertices repeats its first.
///
/// ```
/// let point = geo_types::Point::new(7.0, 46.5);
/// assert_eq!(geoprefix_core::format::to_wkt(&point.into()), "POINT(7 46.5)");
/// ```
pub fn to_wkt(geometry: &Geometry) -> String {
    text(Format::Wkt, geometry)
}

/// Plain little-endian WKB, in two dimensions and with no SRID. A line or a ring with too few
/// vertices repeats its first.
///
/// ```
/// let point = geo_types::Point::new(7.25, 46.5);
/// assert_eq!(geoprefix_core::format::to_wkb(&point.into())[..5], [1, 1, 0, 0, 0]);
/// ```
pub fn to_wkb(geometry: &Geometry) -> Vec<u8> {
    bytes(Format::Wkb, geometry)
}

fn bytes(format: Format, geometry: &Geometry) -> Vec<u8> {
    let mut writer = Writer { format, bytes: Vec::new() };
    writer.geometry(geometry);
    writer.bytes
}

fn text(format: Format, geometry: &Geometry) -> String {
    String::from_utf8(bytes(format, geometry)).expect("only ASCII is written")
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// The only one that never repeats a vertex, so that a shape's text gives that shape back.
    GeoJson,
    ExportedGeoJson,
    Wkt,
    Wkb,
}

struct Writer {
    format: Format,
    bytes: Vec<u8>,
}

impl Writer {
    fn geometry(&mut self, geometry: &Geometry) {
        let name = type_name(geometry);
        match self.format {
            Format::Wkb => {}
            Format::Wkt => self.bytes.extend(name.bytes().map(|c| c.to_ascii_uppercase())),
            _ => {
                let is_collection = matches!(geometry, Geometry::GeometryCollection(_));
                let member = if is_collection { "geometries" } else { "coordinates" };
                self.put(r#"{"type":""#).put(name).put(r#"",""#).put(member).put(r#"":"#);
            }
        }
        match geometry {
            Geometry::Point(point) => self.point(&point.0),
            Geometry::LineString(line) => self.line(line),
            Geometry::Polygon(polygon) => self.polygon(polygon),
            Geometry::MultiPoint(all) => {
                self.wkb_header(MULTI_POINT).list(all, |w, p| w.point(&p.0))
            }
            Geometry::MultiLineString(all) => self.wkb_header(MULTI_LINE).list(all, Self::line),
            Geometry::MultiPolygon(all) => self.wkb_header(MULTI_POLYGON).list(all, Self::polygon),
            Geometry::GeometryCollection(all) => {
                self.wkb_header(COLLECTION).list(all, Self::geometry)
            }
            _ => unreachable!("{ONLY_GEOJSON}"),
        }
        if !matches!(self.format, Format::Wkt | Format::Wkb) {
            self.put("}");
        }
    }

    /// WKB alone gives the byte order and the type again for each part of a multi-part.
    fn wkb_header(&mut self, kind: u32) -> &mut Self {
        if self.format == Format::Wkb { self.put([1]).put(kind.to_le_bytes()) } else { self }
    }

    fn point(&mut self, point: &Coord) {
        match self.format {
            Format::Wkt => self.list([point], Self::position),
            _ => self.wkb_header(POINT).position(point),
        }
    }

    /// Other software refuses a line of one vertex, so that one is repeated.
    fn line(&mut self, line: &LineString) {
        let again = line.0.first().filter(|_| line.0.len() == 1 && self.format != Format::GeoJson);
        self.wkb_header(LINE).list(line.0.iter().chain(again), Self::position);
    }

    /// Other software demands four vertices in a ring, and a last that has the very bits of the
    /// first: to PostGIS, -0 doesn't close a ring that starts at 0.
    fn polygon(&mut self, polygon: &Polygon) {
        self.wkb_header(POLYGON).list(rings(polygon), |writer, ring| {
            if writer.format == Format::GeoJson {
                return writer.list(ring, Self::position);
            }
            let open = &ring.0[..ring.0.len() - 1];
            let closing = std::iter::repeat_n(&ring.0[0], 4 - open.len().min(3));
            writer.list(open.iter().chain(closing), Self::position);
        });
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        let (open, separator, close) = match self.format {
            // The count goes first, and is filled in when it is known.
            Format::Wkb => ("\0\0\0\0", None, ""),
            Format::Wkt => ("(", Some(b','), ")"),
            _ => ("[", Some(b','), "]"),
        };
        let (start, mut count) = (self.bytes.len(), 0_u32);
        self.put(open);
        for item in items {
            interrupt::check();
            self.bytes.extend(separator.filter(|_| count > 0));
            write(self, item);
            count += 1;
        }
        self.put(close);
        if self.format == Format::Wkb {
            self.bytes[start..start + 4].copy_from_slice(&count.to_le_bytes());
        } else if self.format == Format::Wkt && count == 0 {
            self.bytes.truncate(start);
            let follows_name = self.bytes.last().is_some_and(u8::is_ascii_alphabetic);
            self.put(if follows_name { " EMPTY" } else { "EMPTY" });
        }
    }

    fn position(&mut self, &Coord { x, y }: &Coord) {
        match self.format {
            Format::Wkb => self.put(x.to_le_bytes()).put(y.to_le_bytes()),
            Format::Wkt => self.wkt_number(x).put(" ").wkt_number(y),
            _ => self.put("[").json_number(x).put(",").json_number(y).put("]"),
        };
    }

    fn json_number(&mut self, number: f64) -> &mut Self {
        serde_json::to_writer(&mut self.bytes, &number).expect("writing to a vector cannot fail");
        self
    }

    fn wkt_number(&mut self, number: f64) -> &mut Self {
        // Unlike `Display`, `Debug` gives a tiny number an exponent and not hundreds of zeros.
        write!(self.bytes, "{number:?}").expect("writing to a vector cannot fail");
        if self.bytes.ends_with(b".0") {
            self.bytes.truncate(self.bytes.len() - 2);
        }
        self
    }

    #[inline]
    fn put(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.bytes.extend_from_slice(bytes.as_ref());
        self
    }
}
