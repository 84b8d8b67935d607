//! Keys and shapes to and from WKB, WKT and encoded polylines, and from PostGIS's types.

use geoprefix_core::shape::Shape;
use geoprefix_core::{Error, ErrorKind, Key, format, shape::edit};
use pgrx::AnyElement;
use pgrx::pg_sys::FunctionCallInfo;
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::datum::Sql;
use crate::pg::error::{OrRaise, raise};
use crate::pg::jsonb::Jsonb;
use crate::pg::text::Text;
use crate::pg::{call, catalog};

/// How closely a shape follows the great circles of the geography that it is made from.
const GEOGRAPHY_METERS: f64 = 1.0;

/// Both of PostGIS's types are sent as the same WKB, but a geography's edges are great circles.
fn from_postgis(wkb: &[u8], type_name: Option<&str>) -> Shape {
    let shape = Shape::from_wkb(wkb).or_raise();
    match type_name {
        Some("geography") => edit::along_great_circles(&shape, GEOGRAPHY_METERS).or_raise(),
        _ => shape,
    }
}

#[pg_extern(sql = false)]
fn zshape_from_postgis(any: AnyElement) -> Sql<Shape> {
    let value = call::value(&any);
    if !matches!(value.type_name(), Some("geometry" | "geography")) {
        let name = call::shown_type(any.oid());
        let message = format!("type {name} is not PostGIS's geometry or geography");
        let hint = "Use zshape for GeoJSON or WKT, and zshape_from_wkb for WKB.";
        raise(Error::new(ErrorKind::InvalidArgument, message, hint))
    }
    Sql(value.with_binary_form(|wkb| from_postgis(wkb, value.type_name())))
}

/// A geography casts itself to `bytea` unasked, so this looks at where its bytes come from.
#[pg_extern(sql = false)]
fn zshape_from_wkb(wkb: &[u8], call: FunctionCallInfo) -> Sql<Shape> {
    // SAFETY: pgrx passes the call that is running.
    let source = unsafe { call::conversion(call) }
        .filter(|&(function, _)| catalog::postgis_symbol(function).is_some())
        .and_then(|(_, type_oid)| catalog::type_name(type_oid));
    Sql(from_postgis(wkb, source))
}

#[pg_extern(sql = false)]
fn zshape_wkb(shape: Sql<ShapeArg<'_>>) -> Vec<u8> {
    format::to_wkb(shape.decode().geometry())
}

#[pg_extern(sql = false)]
fn zshape_wkt(shape: Sql<ShapeArg<'_>>) -> Sql<String> {
    Sql(format::to_wkt(shape.decode().geometry()))
}

#[pg_extern(sql = false)]
fn zshape_from_polyline(polyline: Sql<Text<'_>>, precision: i32) -> Sql<Shape> {
    Sql(Shape::from_polyline(&polyline, precision).or_raise())
}

#[pg_extern(sql = false)]
fn zshape_polyline(shape: Sql<ShapeArg<'_>>, precision: i32) -> Sql<String> {
    Sql(format::to_polyline(shape.decode().geometry(), precision).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_shape(shape: Sql<ShapeArg<'_>>) -> Sql<Key> {
    Sql(shape.decode().to_key().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_wkb(wkb: &[u8]) -> Sql<Key> {
    Sql(Shape::from_wkb(wkb).and_then(|shape| shape.to_key()).or_raise())
}

#[pg_extern(sql = false)]
fn zkey_from_jsonb(json: Sql<Jsonb>) -> Sql<Key> {
    Sql(json.0.0.parse().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_wkb(key: Sql<Key>) -> Vec<u8> {
    format::to_wkb(&key.0.into())
}

#[pg_extern(sql = false)]
fn zkey_wkt(key: Sql<Key>) -> Sql<String> {
    Sql(format::to_wkt(&key.0.into()))
}
