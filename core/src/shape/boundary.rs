//! The outline of a shape, to measure the distance to a zone's edge from inside it.

use geo_types::{Geometry, GeometryCollection, LineString, MultiLineString, Polygon};

use super::value::Shape;
use crate::interrupt;

impl Shape {
    /// Turns each polygon into its rings. Points and lines have no inside, and stay as they are.
    ///
    /// ```
    /// use geoprefix_core::shape::Shape;
    ///
    /// let triangle: Shape = "POLYGON((0 0, 4 0, 0 4, 0 0))".parse()?;
    /// assert_eq!(triangle.into_boundary(), "LINESTRING(0 0, 4 0, 0 4, 0 0)".parse()?);
    /// # Ok::<(), geoprefix_core::Error>(())
    /// ```
    pub fn into_boundary(self) -> Self {
        Self(boundary(self.0))
    }
}

fn boundary(geometry: Geometry) -> Geometry {
    match geometry {
        Geometry::Polygon(polygon) if polygon.interiors().is_empty() => {
            polygon.into_inner().0.into()
        }
        Geometry::Polygon(polygon) => rings([polygon]),
        Geometry::MultiPolygon(polygons) => rings(polygons),
        Geometry::GeometryCollection(parts) => Geometry::GeometryCollection(GeometryCollection(
            interrupt::checked(parts).map(boundary).collect(),
        )),
        other => other,
    }
}

fn rings(polygons: impl IntoIterator<Item = Polygon>) -> Geometry {
    let rings = polygons.into_iter().map(Polygon::into_inner);
    let rings = rings.flat_map(|(exterior, holes)| std::iter::once(exterior).chain(holes));
    let has_vertices = |ring: &LineString| !ring.0.is_empty();
    MultiLineString(interrupt::checked(rings).filter(has_vertices).collect()).into()
}
