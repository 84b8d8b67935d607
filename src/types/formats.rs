//! Keys and shapes to and from WKB, WKT and encoded polylines, and from PostGIS's types.

use geoprefix_core::shape::Shape;
use geoprefix_core::{Error, ErrorKind, Key, format, shape::measure};
use pgrx::AnyElement;
use pgrx::pg_sys::{FunctionCallInfo, Oid};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::argument::{self, Linkage};
use crate::pg::datum::Sql;
use crate::pg::error::{OrRaise, raise};
use crate::pg::text::{JsonbText, Text};

/// How closely a shape follows the great circles of the geography that it is made from.
const GEOGRAPHY_METERS: f64 = 1.0;

/// Both of PostGIS's types are sent as the same WKB, but its edges mean different things.
#[derive(Clone, Copy, PartialEq)]
enum PostgisType {
    Geometry,
    Geography,
}

impl PostgisType {
    /// Goes by the C function that reads the type, so its name and schema don't matter.
    fn of(type_oid: Oid) -> Option<Self> {
        match Linkage::of_type(type_oid).filter(is_postgis)?.symbol.as_str() {
            "LWGEOM_in" => Some(Self::Geometry),
            "geography_in" => Some(Self::Geography),
            _ => None,
        }
    }

    fn read(self, wkb: &[u8]) -> geoprefix_core::Result<Shape> {
        let shape = Shape::from_wkb(wkb)?;
        match self {
            Self::Geometry => Ok(shape),
            Self::Geography => measure::along_great_circles(&shape, GEOGRAPHY_METERS),
        }
    }
}

fn is_postgis(function: &Linkage) -> bool {
    function.library.starts_with("postgis")
}

#[pg_extern(sql = false)]
fn zshape_from_postgis(value: AnyElement) -> Sql<Shape> {
    let Some(kind) = PostgisType::of(value.oid()) else {
        let name = argument::shown_type(value.oid());
        let message = format!("type {name} is not PostGIS's geometry or geography");
        let hint = "Use zshape for GeoJSON or WKT, and zshape_from_wkb for WKB.";
        raise(Error::new(ErrorKind::InvalidArgument, message, hint))
    };
    Sql(argument::with_binary_form(&value, |wkb| kind.read(wkb)).or_raise())
}

/// A geography casts itself to `bytea` unasked, so this looks at where its bytes come from.
#[pg_extern(sql = false)]
fn zshape_from_wkb(wkb: &[u8], call: FunctionCallInfo) -> Sql<Shape> {
    // SAFETY: pgrx passes the call that is running.
    let source = unsafe { argument::conversion(call) }
        .filter(|&(function, _)| Linkage::of(function).is_some_and(|found| is_postgis(&found)))
        .and_then(|(_, type_oid)| PostgisType::of(type_oid));
    Sql(source.map_or_else(|| Shape::from_wkb(wkb), |kind| kind.read(wkb)).or_raise())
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
fn zkey_from_jsonb(json: Sql<JsonbText<'_>>) -> Sql<Key> {
    Sql(json.parse().or_raise())
}

#[pg_extern(sql = false)]
fn zkey_wkb(key: Sql<Key>) -> Vec<u8> {
    format::to_wkb(&key.0.into())
}

#[pg_extern(sql = false)]
fn zkey_wkt(key: Sql<Key>) -> Sql<String> {
    Sql(format::to_wkt(&key.0.into()))
}
