//! Reads GeoJSON.
//!
//! The `geojson` crate refuses much that exporters write: a type in lower case, a feature with no
//! properties, an empty point. So objects are read here, a level at a time. Members that aren't
//! needed are skipped, and take no memory.

use std::borrow::Cow;

use geo_types::{Coord, Geometry, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use super::fault::{Fault, Parsed};
use super::json::{self, Reader, Token};
use super::rules::{MAX_NESTING, MAX_NUMBERS, Tally, check_crs, too_deep};
use super::text;
use crate::error::excerpt;
use crate::plane::parts::collection;

/// The members that are ever looked at. The last three are found in `properties`.
const NAMES: [&str; 11] = [
    "type",
    "coordinates",
    "geometry",
    "geometries",
    "features",
    "properties",
    "id",
    "crs",
    "name",
    "code",
    "href",
];

/// The longest name above, in quotes, with every letter written as a `\u` escape.
const MAX_NAME_BYTES: usize = 2 + 6 * "coordinates".len();

#[derive(Clone, Copy, Default)]
struct Member<'a> {
    /// The value as it is written. Null counts as missing.
    json: Option<&'a str>,
    /// A name in another case, such as `Geometry`, counts only where the exact name is absent.
    is_exact: bool,
}

/// The members of a GeoJSON object, found without building anything from them.
#[derive(Clone, Default)]
pub(crate) struct Object<'a>([Member<'a>; NAMES.len()]);

impl<'a> Object<'a> {
    /// Refuses malformed JSON, and an object whose `crs` is not WGS84.
    pub fn read(json: &'a str) -> Parsed<Self> {
        Self::members(json)?.with_known_crs()
    }

    fn with_known_crs(self) -> Parsed<Self> {
        if let Some(crs) = self.get("crs") {
            let name =
                Self::members(crs).ok().and_then(|crs| crs.property(&["name", "code", "href"]));
            check_crs(&as_text(name.unwrap_or(crs)))?;
        }
        Ok(self)
    }

    fn members(json: &'a str) -> Parsed<Self> {
        let mut reader = Reader::new(json);
        if reader.token()? != Token::BeginObject {
            return Err(Fault::unexpected("an object", reader.here()));
        }
        let object = Self::rest_of(&mut reader, 0)?;
        reader.finish()?;
        Ok(object)
    }

    /// Reads from after the opening brace. `depth` counts the GeoJSON objects around this one.
    fn rest_of(reader: &mut Reader<'a>, depth: usize) -> Parsed<Self> {
        // One more level is allowed for the collection that is split into features.
        if depth > MAX_NESTING + 1 {
            return Err(too_deep().into());
        }
        let mut object = Self::default();
        while let Token::Name(name) = reader.token()? {
            let name = if name.len() <= MAX_NAME_BYTES { as_text(name) } else { "".into() };
            let index = NAMES.iter().position(|known| known.eq_ignore_ascii_case(&name));
            let first = reader.token()?;
            let start = reader.here();
            match index.map(|index| NAMES[index]) {
                Some(member @ ("geometry" | "geometries" | "features")) => {
                    Self::skip_parts(reader, member, first, depth + 1)?;
                }
                _ => _ = reader.rest_of_value(first)?,
            }
            let Some(index) = index else { continue };
            let json = (first != Token::Null).then(|| reader.since(start));
            let is_exact = name == NAMES[index];
            if is_exact || (json.is_some() && !object.0[index].is_exact) {
                object.0[index] = Member { json, is_exact };
            }
        }
        Ok(object)
    }

    /// Skips an object or an array of them, so that the first pass already finds one nested too
    /// deep.
    fn skip_parts(reader: &mut Reader<'a>, member: &str, first: Token, depth: usize) -> Parsed<()> {
        let skip_part = |reader: &mut Reader<'a>, first: Token| match first {
            Token::BeginObject => Self::rest_of(reader, depth).map(drop),
            _ => Ok(reader.rest_of_value(first).map(drop)?),
        };
        if first != Token::BeginArray {
            return skip_part(reader, first);
        }
        let mut number = 0;
        while let Some(first) = reader.item()? {
            number += 1;
            skip_part(reader, first).map_err(|fault| match (&fault, member) {
                (Fault::Syntax(_), "features") => fault.located(&format!("feature {number}")),
                _ => fault,
            })?;
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0[NAMES.iter().position(|&known| known == name).expect("a name in NAMES")].json
    }

    fn require(&self, name: &str) -> Parsed<&'a str> {
        self.get(name).ok_or_else(|| Fault::Syntax(format!("the member \"{name}\" is missing")))
    }

    fn property(&self, names: &[&str]) -> Option<&'a str> {
        let properties = Self::members(self.get("properties")?).ok()?;
        names.iter().find_map(|name| properties.get(name))
    }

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
    fn label(&self, number: usize) -> String {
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
        while let Some(first) = reader.item()? {
            items.push(convert(reader.rest_of_value(first)?)?);
        }
        Ok(items)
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
        Ok(collection(tally.list(parts)?))
    }

    fn simple_geometry(&self, kind: &str, tally: &mut Tally) -> Parsed<Geometry> {
        let read: fn(&mut Coordinates) -> Parsed<Geometry> = match kind {
            "point" => |c| match c.point()? {
                Some(point) => Ok(point.into()),
                None => Ok(collection(c.tally.list(vec![])?)),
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
                other if (2..MAX_NUMBERS).contains(&length) => {
                    _ = self.reader.rest_of_value(other)?
                }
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

/// A string's content, or any other value as it is written.
pub(crate) fn as_text(json: &str) -> Cow<'_, str> {
    json::unquote(json).unwrap_or(json.into())
}

/// Walks the objects of a file: one object, an array of them, or one on each line, with or without
/// the record separators of RFC 8142, or a comma after each. If there are several, a fault says which.
pub(crate) fn for_each_object<'a>(
    file: &'a str,
    mut visit: impl FnMut(Object<'a>) -> Parsed<()>,
) -> Parsed<()> {
    // This decides only how a fault is worded.
    let has_several = !file.starts_with('{')
        || file.split_once('\n').is_some_and(|(line, rest)| {
            let line = line.trim_end();
            line.ends_with('}') || (line.ends_with("},") && rest.starts_with('{'))
        });
    let mut number = 0;
    let mut read = |reader: &mut Reader<'a>, first: Token| {
        number += 1;
        let locate = |fault: Fault, object: &Object| {
            if has_several || number > 1 { fault.located(&object.label(number)) } else { fault }
        };
        if first != Token::BeginObject {
            return Err(Fault::unexpected("an object", reader.here()));
        }
        let object = Object::rest_of(reader, 0).map_err(|f| locate(f, &Object::default()))?;
        object.clone().with_known_crs().and_then(&mut visit).map_err(|f| locate(f, &object))
    };
    let mut reader = Reader::new(file);
    reader.next_record();
    loop {
        match reader.token()? {
            Token::BeginArray => {
                while let Some(first) = reader.item()? {
                    read(&mut reader, first)?;
                }
            }
            first => read(&mut reader, first)?,
        }
        if !reader.next_record() {
            return Ok(());
        }
    }
}
