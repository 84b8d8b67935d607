//! GeoJSON.
//!
//! The `geojson` crate refuses much that exporters write: a type in lower case, a feature with no
//! properties, an empty point. So objects are read here, a level at a time. Members that aren't
//! needed are skipped unparsed, and memory stays close to the size of the text.

use std::collections::BTreeMap;
use std::fmt;

use geo::CoordsIter;
use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, SeqAccess};
use serde_json::value::RawValue;

use super::{Fault, MAX_NESTING, check_crs, check_vertex, empty, polygon_of, too_deep};
use crate::error::excerpt;
use crate::interrupt;

type Parsed<T> = Result<T, Fault>;

pub fn to_geojson(geometry: &Geometry) -> String {
    geojson::GeometryValue::from(geometry).to_string()
}

pub(super) fn parse(text: &str) -> Parsed<Geometry> {
    Object::read(text)?.geometry(0)
}

/// A JSON object's members as text, under names in lower case. Null counts as missing.
pub(crate) struct Object<'a>(BTreeMap<String, &'a str>);

impl<'a> Object<'a> {
    fn members(json: &'a str) -> Parsed<Self> {
        interrupt::check();
        let members: BTreeMap<String, Option<&RawValue>> = read(json)?;
        let present = |(name, value): (String, Option<&'a RawValue>)| {
            Some((name.to_ascii_lowercase(), value?.get()))
        };
        Ok(Self(members.into_iter().filter_map(present).collect()))
    }

    /// Refuses an object whose `crs` is not WGS84.
    pub fn read(json: &'a str) -> Parsed<Self> {
        let object = Self::members(json)?;
        if let Some(crs) = object.get("crs") {
            let name =
                Self::members(crs).ok().and_then(|crs| crs.property(&["name", "code", "href"]));
            check_crs(&as_text(name.unwrap_or(crs)))?;
        }
        Ok(object)
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).copied()
    }

    fn require(&self, name: &str) -> Parsed<&'a str> {
        self.get(name).ok_or_else(|| Fault::syntax(format!("the member \"{name}\" is missing")))
    }

    fn property(&self, names: &[&str]) -> Option<&'a str> {
        let properties = Self::members(self.get("properties")?).ok()?;
        names.iter().find_map(|name| properties.get(name))
    }

    pub fn kind(&self) -> Parsed<String> {
        Ok(as_text(self.require("type")?).to_ascii_lowercase())
    }

    /// Reads each feature of a collection. A fault says which, by position and any id or name.
    pub fn features<T>(&self, convert: impl Fn(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let label = |i: usize, json| {
            let feature = Self::members(json).ok();
            let name = feature.and_then(|f| f.get("id").or_else(|| f.property(&["name"])));
            let name = name.map_or_else(String::new, |name| format!(" ({})", excerpt(name)));
            format!("feature {}{name}", i + 1)
        };
        let one =
            |(i, json)| Self::read(json).and_then(&convert).map_err(|f| f.located(&label(i, json)));
        self.items("features")?.enumerate().map(one).collect()
    }

    fn items(&self, name: &str) -> Parsed<impl Iterator<Item = &'a str> + use<'a>> {
        let items: Vec<Option<&RawValue>> = read(self.require(name)?)?;
        Ok(items.into_iter().flatten().map(RawValue::get))
    }

    pub fn geometry(&self, depth: usize) -> Parsed<Geometry> {
        if depth > MAX_NESTING {
            return Err(too_deep().into());
        }
        let inner = |json| Self::read(json)?.geometry(depth + 1);
        let collection = |parts| Geometry::GeometryCollection(GeometryCollection(parts));
        let geometry: Geometry = match self.kind()?.as_str() {
            "feature" => return self.get("geometry").map_or(Ok(empty()), inner),
            "featurecollection" => return self.features(|f| f.geometry(depth + 1)).map(collection),
            "geometrycollection" => {
                return self.items("geometries")?.map(inner).collect::<Parsed<_>>().map(collection);
            }
            "point" if self.coordinates::<[(); 0]>().is_ok() => empty(),
            "point" => Point(self.coordinates::<Position>()?.0).into(),
            "multipoint" => MultiPoint::from(line(self.coordinates()?).0).into(),
            "linestring" => line(self.coordinates()?).into(),
            "multilinestring" => MultiLineString(each(self.coordinates()?, line)).into(),
            "polygon" => polygon(self.coordinates()?).into(),
            "multipolygon" => MultiPolygon(each(self.coordinates()?, polygon)).into(),
            _ => {
                return Err(Fault::syntax(format!(
                    "{} is not a GeoJSON type",
                    self.require("type")?
                )));
            }
        };
        geometry.coords_iter().try_for_each(|vertex| check_vertex(vertex).map(drop))?;
        Ok(geometry)
    }

    fn coordinates<T: Deserialize<'a>>(&self) -> Parsed<T> {
        serde_json::from_str(self.require("coordinates")?).map_err(|cause| {
            Fault::syntax(format!("the coordinates are not this type's positions ({cause})"))
        })
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Parsed<T> {
    serde_json::from_str(json).map_err(Fault::syntax)
}

/// A string's content, or any other value as it is written.
pub(crate) fn as_text(json: &str) -> String {
    let content = serde_json::from_str(json).ok().filter(|text: &String| !text.contains('\0'));
    content.unwrap_or_else(|| json.to_owned())
}

fn each<T, U>(items: Vec<T>, convert: impl Fn(T) -> U) -> Vec<U> {
    items.into_iter().map(convert).collect()
}

fn line(positions: Vec<Position>) -> LineString {
    LineString(each(positions, |position| position.0))
}

fn polygon(rings: Vec<Vec<Position>>) -> Polygon {
    polygon_of(each(rings, line))
}

/// Two numbers. Whatever follows them is dropped.
struct Position(Coord);

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Coord::zero()))
    }
}

impl<'de> de::Visitor<'de> for Position {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a position [lon, lat]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<Self, A::Error> {
        interrupt::check();
        let mut number =
            |i| numbers.next_element()?.ok_or_else(|| de::Error::invalid_length(i, &self));
        let position = Self(Coord { x: number(0)?, y: number(1)? });
        while numbers.next_element::<IgnoredAny>()?.is_some() {}
        Ok(position)
    }
}
