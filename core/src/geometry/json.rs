//! GeoJSON.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use serde_json::Value;

use super::{Fault, MAX_NESTING, check_crs, check_vertex, empty, polygon_of, too_deep};
use crate::error::excerpt;
use crate::interrupt;

type Parsed<T> = Result<T, Fault>;

pub fn to_geojson(geometry: &Geometry) -> String {
    geojson::GeometryValue::from(geometry).to_string()
}

pub(super) fn parse(text: &str) -> Parsed<Geometry> {
    match serde_json::from_str(text) {
        Ok(value) => object(&value, 0),
        // serde_json gives this error no kind of its own.
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep().into()),
        Err(error) => Err(Fault::syntax(error)),
    }
}

/// Walks the JSON itself, since `geojson` refuses much that exporters write: a type in lower case,
/// a feature with no properties, an empty point.
fn object(value: &Value, depth: usize) -> Parsed<Geometry> {
    if value.is_null() {
        return Ok(empty());
    }
    if depth > MAX_NESTING {
        return Err(too_deep().into());
    }
    check_crs_value(member(value, "crs").unwrap_or(&Value::Null))?;
    let name = member(value, "type")?.as_str().unwrap_or_default();
    let collection = |parts| Geometry::GeometryCollection(GeometryCollection(parts));
    let coordinates = || member(value, "coordinates");
    Ok(match name.to_ascii_lowercase().as_str() {
        "point" if coordinates()?.as_array().is_some_and(Vec::is_empty) => empty(),
        "point" => Point(position(coordinates()?)?).into(),
        "multipoint" => MultiPoint::from(each(coordinates()?, position)?).into(),
        "linestring" => line(coordinates()?)?.into(),
        "multilinestring" => MultiLineString(each(coordinates()?, line)?).into(),
        "polygon" => polygon(coordinates()?)?.into(),
        "multipolygon" => MultiPolygon(each(coordinates()?, polygon)?).into(),
        "geometrycollection" => {
            collection(each(member(value, "geometries")?, |part| object(part, depth + 1))?)
        }
        "feature" => object(member(value, "geometry").unwrap_or(&Value::Null), depth + 1)?,
        "featurecollection" => collection(features(member(value, "features")?, depth + 1)?),
        _ => return Err(Fault::syntax(format!("\"{name}\" is not a GeoJSON type"))),
    })
}

fn member<'a>(object: &'a Value, name: &str) -> Parsed<&'a Value> {
    let in_any_case = || object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    object
        .get(name)
        .or_else(|| in_any_case().map(|(_, value)| value))
        .ok_or_else(|| Fault::syntax(format!("an object with \"{name}\" is missing")))
}

pub(crate) fn check_crs_value(crs: &Value) -> crate::Result<()> {
    let name = ["name", "code", "href"].iter().find_map(|key| crs.get("properties")?.get(key));
    match name.unwrap_or(crs) {
        Value::Null => Ok(()),
        Value::String(name) => check_crs(name),
        other => check_crs(&other.to_string()),
    }
}

/// Its position, from 1, and its id or name if it has one.
pub(crate) fn feature_label(index: usize, feature: &Value) -> String {
    let names = [&feature["id"], &feature["properties"]["name"]];
    let name = names.iter().find(|name| !name.is_null()).map(|name| excerpt(&name.to_string()));
    format!("feature {}{}", index + 1, name.map_or_else(String::new, |name| format!(" ({name})")))
}

fn features(array: &Value, depth: usize) -> Parsed<Vec<Geometry>> {
    let mut count = 0;
    each(array, |feature| {
        count += 1;
        object(feature, depth).map_err(|fault| fault.located(&feature_label(count - 1, feature)))
    })
}

fn each<T>(array: &Value, read: impl FnMut(&Value) -> Parsed<T>) -> Parsed<Vec<T>> {
    interrupt::check();
    array.as_array().ok_or_else(|| unexpected(array, "an array"))?.iter().map(read).collect()
}

fn position(value: &Value) -> Parsed<Coord> {
    let (Some(x), Some(y)) = (value[0].as_f64(), value[1].as_f64()) else {
        return Err(unexpected(value, "a position [lon, lat]"));
    };
    Ok(check_vertex(Coord { x, y })?)
}

fn line(value: &Value) -> Parsed<LineString> {
    each(value, position).map(LineString)
}

fn polygon(value: &Value) -> Parsed<Polygon> {
    each(value, line).map(polygon_of)
}

fn unexpected(value: &Value, expected: &str) -> Fault {
    Fault::syntax(format!("expected {expected}, found {}", excerpt(&value.to_string())))
}
