//! Reads GeoJSON.
//!
//! The `geojson` crate refuses much that exporters write: a type in lower case, a feature with no
//! properties, an empty point. So objects are read here, a level at a time. Members that aren't
//! needed are skipped, and take no memory.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use super::fault::{Fault, Parsed};
use super::limits::{MAX_NESTING, MAX_NUMBERS, too_deep};
use super::object::{Object, as_text};
use super::tally::Tally;
use crate::error::excerpt;
use crate::format::json::{Reader, Token};
use crate::format::text;

impl<'a> Object<'a> {
    /// The `type`, in lower case.
    pub fn kind(&self) -> Parsed<String> {
        let kind = as_text(self.require("type")?);
        Ok(kind.chars().take(32).map(|c| c.to_ascii_lowercase()).collect())
    }

    /// Reads each feature of a collection. A fault says which, by position and any id or name.
    pub fn features<T>(&self, mut convert: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut number = 0;
        self.items("features", |json| {
            number += 1;
            let converted = Self::read(json).and_then(&mut convert);
            converted.map_err(|f| f.located(&Self::members(json).unwrap_or_default().label(number)))
        })
    }

    /// Names a feature in an error, by its position and any id or name.
    pub(super) fn label(&self, number: usize) -> String {
        let name = self.get("id").or_else(|| self.property(&["name"]));
        let name = name.map_or_else(String::new, |name| format!(" ({})", excerpt(name)));
        format!("feature {number}{name}")
    }

    /// Converts the text of each item of an array, except for nulls.
    fn items<T>(
        &self,
        name: &str,
        mut convert: impl FnMut(&'a str) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut reader = Reader::new(self.require(name)?);
        if reader.token()? != Token::BeginArray {
            return Err(Fault::unexpected(&format!("an array of {name}"), reader.here()));
        }
        let mut items = Vec::new();
        loop {
            match reader.token()? {
                Token::EndArray => return Ok(items),
                Token::Null => {}
                first => {
                    let start = reader.here();
                    reader.skip(first)?;
                    items.push(convert(reader.since(start))?);
                }
            }
        }
    }

    pub fn geometry(&self) -> Parsed<Geometry> {
        self.nested_geometry(&mut Tally::default(), 0)
    }

    fn nested_geometry(&self, tally: &mut Tally, depth: usize) -> Parsed<Geometry> {
        if depth > MAX_NESTING {
            return Err(too_deep().into());
        }
        let mut inner = |json| Self::read(json)?.nested_geometry(tally, depth + 1);
        let parts = match self.kind()?.as_str() {
            "feature" => match self.get("geometry") {
                Some(json) => return inner(json),
                None => Vec::new(),
            },
            "featurecollection" => self.features(|f| f.nested_geometry(tally, depth + 1))?,
            "geometrycollection" => self.items("geometries", inner)?,
            kind => return self.simple_geometry(kind, tally),
        };
        Ok(Geometry::GeometryCollection(GeometryCollection(tally.list(parts)?)))
    }

    fn simple_geometry(&self, kind: &str, tally: &mut Tally) -> Parsed<Geometry> {
        let read: fn(&mut Coordinates) -> Parsed<Geometry> = match kind {
            "point" => |c| match c.point()? {
                Some(point) => Ok(point.into()),
                None => Ok(Geometry::GeometryCollection(GeometryCollection(c.tally.list(vec![])?))),
            },
            "multipoint" => |c| Ok(MultiPoint(c.list(Coordinates::point)?).into()),
            "linestring" => |c| Ok(c.line()?.into()),
            "multilinestring" => |c| Ok(MultiLineString(c.list(|c| c.line().map(Some))?).into()),
            "polygon" => |c| Ok(c.polygon()?.into()),
            "multipolygon" => |c| Ok(MultiPolygon(c.list(|c| c.polygon().map(Some))?).into()),
            _ => {
                let kind = excerpt(self.require("type")?);
                return Err(Fault::Syntax(format!("{kind} is not a GeoJSON type")));
            }
        };
        let reader = Reader::new(self.require("coordinates")?);
        let mut coordinates = Coordinates { reader, tally, last_length: 0 };
        if coordinates.reader.token()? != Token::BeginArray {
            return Err(coordinates.misplaced());
        }
        read(&mut coordinates)
    }
}

/// Reads a `coordinates` member. Each method starts after its array's opening bracket.
struct Coordinates<'a, 'b> {
    reader: Reader<'a>,
    tally: &'b mut Tally,
    /// How many numbers the last position had.
    last_length: usize,
}

impl Coordinates<'_, '_> {
    fn misplaced(&self) -> Fault {
        Fault::unexpected("this type's arrays of positions [lon, lat]", self.reader.here())
    }

    /// An array of arrays. Those for which `read` gives `None` are left out.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Parsed<Option<T>>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            match self.reader.token()? {
                Token::EndArray => return Ok(self.tally.list(items)?),
                Token::BeginArray => items.extend(read(self)?),
                _ => return Err(self.misplaced()),
            }
        }
    }

    /// `None` for `[]`. An altitude and a measure are dropped.
    fn point(&mut self) -> Parsed<Option<Point>> {
        let start = self.reader.here();
        let malformed = || Fault::unexpected("a position of two to four numbers", start);
        let mut lon_lat = [0.0; 2];
        let mut length = 0;
        loop {
            match self.reader.token()? {
                Token::EndArray if length == 0 => return Ok(None),
                Token::EndArray if length >= 2 => break,
                Token::Number(number) if length < 2 => {
                    lon_lat[length] = text::number(number).ok_or_else(malformed)?;
                }
                // Some exporters quote their numbers.
                Token::String(quoted) if length < 2 => {
                    let number = text::number(text::trim(&as_text(quoted)));
                    lon_lat[length] = number.ok_or_else(malformed)?;
                }
                // An array here is a vertex behind a misplaced bracket.
                Token::BeginArray => return Err(malformed()),
                other if (2..MAX_NUMBERS).contains(&length) => self.reader.skip(other)?,
                _ => return Err(malformed()),
            }
            length += 1;
        }
        self.last_length = length;
        Ok(Some(Point(self.tally.vertex(Coord::from(lon_lat))?)))
    }

    fn line(&mut self) -> Parsed<LineString> {
        let start = self.reader.here();
        let vertices = self.list(|this| match this.point()? {
            Some(point) => Ok(Some(point.0)),
            None => Err(this.misplaced()),
        })?;
        // `[[1, 2, 3, 4]]` is two positions that have run together.
        if vertices.len() == 1 && self.last_length == MAX_NUMBERS {
            return Err(Fault::unexpected("brackets around each position", start));
        }
        Ok(LineString(vertices))
    }

    fn polygon(&mut self) -> Parsed<Polygon> {
        let rings = self.list(|this| this.line().map(Some))?;
        Ok(self.tally.polygon(rings)?)
    }
}
