//! Takes a geometry apart into points, lines and polygons, and puts it together again.

use geo::CoordsIter;
use geo_types::{Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use crate::shape::Shape;
use crate::{Key, Result, interrupt};

const ONLY_GEOJSON: &str = "a shape has only GeoJSON's types";

/// The name that GeoJSON gives its type.
pub fn type_name(shape: &Shape) -> &'static str {
    match shape.geometry() {
        Geometry::Point(_) => "Point",
        Geometry::MultiPoint(_) => "MultiPoint",
        Geometry::LineString(_) => "LineString",
        Geometry::MultiLineString(_) => "MultiLineString",
        Geometry::Polygon(_) => "Polygon",
        Geometry::MultiPolygon(_) => "MultiPolygon",
        Geometry::GeometryCollection(_) => "GeometryCollection",
        _ => unreachable!("{ONLY_GEOJSON}"),
    }
}

/// The key of each vertex, in order. A ring gives its first vertex again at its end.
pub fn points(shape: &Shape) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for vertex in interrupt::checked(shape.geometry().coords_iter()) {
        keys.push(vertex.try_into()?);
    }
    Ok(keys)
}

/// A geometry that is no collection. A single line or polygon is a list of one.
#[derive(Clone, Copy)]
pub(super) enum Member<'a> {
    Points,
    Lines(&'a [LineString]),
    Polygons(&'a [Polygon]),
}

pub(super) fn for_each_member<'a>(geometry: &'a Geometry, visit: &mut impl FnMut(Member<'a>)) {
    use std::slice::from_ref;
    match geometry {
        Geometry::Point(_) | Geometry::MultiPoint(_) => visit(Member::Points),
        Geometry::LineString(line) => visit(Member::Lines(from_ref(line))),
        Geometry::MultiLineString(all) => visit(Member::Lines(&all.0)),
        Geometry::Polygon(polygon) => visit(Member::Polygons(from_ref(polygon))),
        Geometry::MultiPolygon(all) => visit(Member::Polygons(&all.0)),
        Geometry::GeometryCollection(all) => {
            interrupt::checked(all).for_each(|member| for_each_member(member, visit));
        }
        _ => unreachable!("{ONLY_GEOJSON}"),
    }
}

/// Replaces each part of a geometry by any number of parts of the same kind.
pub(super) trait Rewrite {
    fn point(&self, point: Point) -> Option<Point>;
    fn line(&self, line: &LineString) -> Vec<LineString>;
    fn polygon(&self, polygon: &Polygon) -> Vec<Polygon>;

    /// Keeps the type, except that a single part which vanishes or splits becomes a multi-part.
    fn apply(&self, geometry: &Geometry) -> Geometry {
        match geometry {
            Geometry::Point(point) => single_or(Vec::from_iter(self.point(*point)), MultiPoint),
            Geometry::LineString(line) => single_or(self.line(line), MultiLineString),
            Geometry::Polygon(polygon) => single_or(self.polygon(polygon), MultiPolygon),
            Geometry::MultiPoint(all) => MultiPoint(flat_map(&all.0, |p| self.point(*p))).into(),
            Geometry::MultiLineString(all) => {
                MultiLineString(flat_map(&all.0, |line| self.line(line))).into()
            }
            Geometry::MultiPolygon(all) => {
                MultiPolygon(flat_map(&all.0, |polygon| self.polygon(polygon))).into()
            }
            Geometry::GeometryCollection(all) => {
                let members = flat_map(&all.0, |member| [self.apply(member)]);
                Geometry::GeometryCollection(GeometryCollection(members))
            }
            _ => unreachable!("{ONLY_GEOJSON}"),
        }
    }
}

pub(super) fn flat_map<T, I: IntoIterator>(items: &[T], each: impl FnMut(&T) -> I) -> Vec<I::Item> {
    interrupt::checked(items).flat_map(each).collect()
}

pub(super) fn single_or<T, M>(parts: Vec<T>, multi: fn(Vec<T>) -> M) -> Geometry
where
    Geometry: From<T> + From<M>,
{
    match <[T; 1]>::try_from(parts) {
        Ok([only]) => only.into(),
        Err(parts) => multi(parts).into(),
    }
}
