//! GeoJSON.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use serde_json::Value;

use super::{Fault, MAX_NESTING, check_crs, empty, too_deep};
use crate::error::excerpt;
use crate::{axis, interrupt};

type Parsed<T> = Result<T, Fault>;

pub fn to_geojson(geometry: &Geometry) -> String {
    geojson::GeometryValue::from(geometry).to_string()
}

pub(super) fn parse(text: &str) -> Parsed<Geometry> {
    object(&serde_json::from_str(text).map_err(Fault::syntax)?, 0)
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
    check_crs_member(value)?;
    let name = member(value, "type")?.as_str().unwrap_or_default();
    let parts = |key| each(member(value, key)?, |part| object(part, depth + 1));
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
            Geometry::GeometryCollection(GeometryCollection(parts("geometries")?))
        }
        "feature" => object(member(value, "geometry").unwrap_or(&Value::Null), depth + 1)?,
        "featurecollection" => Geometry::GeometryCollection(GeometryCollection(parts("features")?)),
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

fn check_crs_member(object: &Value) -> Parsed<()> {
    let Some(crs) = member(object, "crs").ok().filter(|crs| !crs.is_null()) else { return Ok(()) };
    let name = ["name", "code", "href"].iter().find_map(|key| crs.get("properties")?.get(key));
    let name = name.unwrap_or(crs);
    Ok(check_crs(&name.as_str().map_or_else(|| name.to_string(), str::to_owned))?)
}

fn each<T>(array: &Value, read: impl FnMut(&Value) -> Parsed<T>) -> Parsed<Vec<T>> {
    interrupt::check();
    array.as_array().ok_or_else(|| unexpected(array, "an array"))?.iter().map(read).collect()
}

fn position(value: &Value) -> Parsed<Coord> {
    let (Some(x), Some(y)) = (value[0].as_f64(), value[1].as_f64()) else {
        return Err(unexpected(value, "a position [lon, lat]"));
    };
    axis::check_lon_lat(x, y)?;
    Ok(Coord { x, y })
}

fn line(value: &Value) -> Parsed<LineString> {
    each(value, position).map(LineString)
}

fn polygon(value: &Value) -> Parsed<Polygon> {
    let mut rings = each(value, line)?.into_iter();
    Ok(Polygon::new(rings.next().unwrap_or_else(LineString::empty), rings.collect()))
}

fn unexpected(value: &Value, expected: &str) -> Fault {
    Fault::syntax(format!("expected {expected}, found {}", excerpt(&value.to_string())))
}
