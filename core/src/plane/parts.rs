//! Takes a geometry apart into points, lines and polygons, and puts it together again.

use geo_types::{Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use crate::{Result, interrupt};

pub const ONLY_GEOJSON: &str = "a shape has only GeoJSON's types";

/// The name that GeoJSON gives its type.
pub fn type_name(geometry: &Geometry) -> &'static str {
    match geometry {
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

/// The geometries within it that are no collections, or else itself.
pub fn members(geometry: &Geometry) -> Vec<&Geometry> {
    match geometry {
        Geometry::GeometryCollection(all) => flat_map(&all.0, members),
        member => vec![member],
    }
}

/// The lines of a line or a multi-line. Any other type has none.
pub fn lines(geometry: &Geometry) -> &[LineString] {
    match geometry {
        Geometry::LineString(line) => std::slice::from_ref(line),
        Geometry::MultiLineString(all) => &all.0,
        _ => &[],
    }
}

/// The polygons of a polygon or a multipolygon. Any other type has none.
pub fn polygons(geometry: &Geometry) -> &[Polygon] {
    match geometry {
        Geometry::Polygon(polygon) => std::slice::from_ref(polygon),
        Geometry::MultiPolygon(all) => &all.0,
        _ => &[],
    }
}

/// The exterior ring and then the holes, leaving out any that is empty.
pub fn rings(polygon: &Polygon) -> impl Iterator<Item = &LineString> + Clone {
    std::iter::once(polygon.exterior()).chain(polygon.interiors()).filter(|ring| !ring.0.is_empty())
}

/// Replaces each part of a geometry by any number of parts of the same kind.
pub trait Rewrite {
    fn line(&mut self, line: &LineString) -> Result<Vec<LineString>>;
    fn polygon(&mut self, polygon: &Polygon) -> Result<Vec<Polygon>>;

    fn point(&self, point: Point) -> Option<Point> {
        Some(point)
    }

    /// Keeps the type, except that a single part which vanishes or splits becomes a multi-part.
    fn apply(&mut self, geometry: &Geometry) -> Result<Geometry> {
        fn each<T>(all: &[T], mut new: impl FnMut(&T) -> Result<Vec<T>>) -> Result<Vec<T>> {
            let mut parts = Vec::new();
            for part in interrupt::checked(all) {
                parts.extend(new(part)?);
            }
            Ok(parts)
        }
        Ok(match geometry {
            Geometry::Point(point) => single_or(Vec::from_iter(self.point(*point)), MultiPoint),
            Geometry::LineString(line) => single_or(self.line(line)?, MultiLineString),
            Geometry::Polygon(polygon) => single_or(self.polygon(polygon)?, MultiPolygon),
            Geometry::MultiPoint(all) => MultiPoint(flat_map(&all.0, |p| self.point(*p))).into(),
            Geometry::MultiLineString(m) => MultiLineString(each(&m.0, |l| self.line(l))?).into(),
            Geometry::MultiPolygon(all) => MultiPolygon(each(&all.0, |p| self.polygon(p))?).into(),
            Geometry::GeometryCollection(all) => {
                collection(each(&all.0, |member| Ok(vec![self.apply(member)?]))?)
            }
            _ => unreachable!("{ONLY_GEOJSON}"),
        })
    }
}

/// Like the iterator's method, but it can be cancelled.
pub fn flat_map<'a, T, I: IntoIterator>(all: &'a [T], f: impl FnMut(&'a T) -> I) -> Vec<I::Item> {
    interrupt::checked(all).flat_map(f).collect()
}

pub fn collection(members: Vec<Geometry>) -> Geometry {
    Geometry::GeometryCollection(GeometryCollection(members))
}

/// The only part, or else a multi-part of them all.
pub fn single_or<T, M>(parts: Vec<T>, multi: fn(Vec<T>) -> M) -> Geometry
where
    Geometry: From<T> + From<M>,
{
    match <[T; 1]>::try_from(parts) {
        Ok([only]) => only.into(),
        Err(parts) => multi(parts).into(),
    }
}

/// A geometry's parts that are not empty, by dimension.
#[derive(Clone, Default)]
pub struct Parts {
    pub points: Vec<Point>,
    pub lines: Vec<LineString>,
    pub polygons: Vec<Polygon>,
}

impl Parts {
    pub fn of(geometry: Geometry) -> Self {
        let mut parts = Self::default();
        for_each_part(geometry, &mut |part| parts.add(part));
        parts
    }

    /// Takes a point, a line or a polygon.
    pub fn add(&mut self, part: Geometry) {
        match part {
            Geometry::Point(point) => self.points.push(point),
            Geometry::LineString(line) => self.lines.push(line),
            Geometry::Polygon(polygon) => self.polygons.push(polygon),
            _ => unreachable!("a part has no parts"),
        }
    }

    /// The simplest type that has them all. With none, it is an empty multipolygon.
    pub fn into_geometry(self) -> Geometry {
        let Self { points, lines, polygons } = self;
        let has_others = !points.is_empty() || !lines.is_empty();
        let kinds = [
            (!polygons.is_empty() || !has_others).then(|| single_or(polygons, MultiPolygon)),
            (!lines.is_empty()).then(|| single_or(lines, MultiLineString)),
            (!points.is_empty()).then(|| single_or(points, MultiPoint)),
        ];
        let kinds: Vec<_> = kinds.into_iter().flatten().collect();
        <[_; 1]>::try_from(kinds).map_or_else(collection, |[only]| only)
    }
}

/// Gives `visit` each point, line and polygon that is not empty, in order.
pub fn for_each_part(geometry: Geometry, visit: &mut impl FnMut(Geometry)) {
    fn each<T: Into<Geometry>>(all: Vec<T>, visit: &mut impl FnMut(Geometry)) {
        interrupt::checked(all).for_each(|part| for_each_part(part.into(), visit));
    }
    match geometry {
        Geometry::MultiPoint(all) => each(all.0, visit),
        Geometry::MultiLineString(all) => each(all.0, visit),
        Geometry::MultiPolygon(all) => each(all.0, visit),
        Geometry::GeometryCollection(all) => each(all.0, visit),
        Geometry::LineString(line) if line.0.is_empty() => {}
        Geometry::Polygon(polygon) if rings(&polygon).next().is_none() => {}
        part => visit(part),
    }
}
