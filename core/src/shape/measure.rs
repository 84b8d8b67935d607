//! Measures shapes and keys on WGS84: lengths, areas, centres and directions.
//!
//! Every measure takes edges to be straight in longitude and latitude, as the predicates do.
//! [`along_geodesics`](super::edit::along_geodesics) makes such a shape from one whose edges are
//! meant as geodesics.

use geo::{BoundingRect, Centroid, CoordsIter};
use geo_types::{Coord, Geometry, LineString, Point, Polygon};
use geographiclib_rs::{DirectGeodesic, InverseGeodesic};

use super::overlay::{area_union, on_map};
use super::validity::check_polygons;
use super::{Shape, edge_length, ring_area, snap};
use crate::plane::clip::HalfPlane;
use crate::plane::overlay::MAX_PIECES;
use crate::plane::parts::{self, Rewrite, flat_map, members, polygons, rings};
use crate::region::geodesy::WGS84;
use crate::search::summary::Extent;
use crate::{Error, ErrorKind, Key, Result, interrupt};

/// The name that GeoJSON gives its type.
pub fn type_name(shape: &Shape) -> &'static str {
    parts::type_name(shape.geometry())
}

/// The key of each vertex, in order. A ring gives its first vertex again at its end.
pub fn points(shape: &Shape) -> Result<Vec<Key>> {
    interrupt::checked(shape.geometry().coords_iter()).map(Key::try_from).collect()
}

/// The metres along the shape's lines. Points and polygons count nothing.
///
/// ```
/// let line = "LINESTRING(179 0, 181 0)".parse()?;
/// assert_eq!(geoprefix_core::shape::measure::length(&line).round(), 222_639.0);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn length(shape: &Shape) -> f64 {
    let lines = flat_map(&members(shape.geometry()), |member| parts::lines(member));
    let edges = interrupt::checked(interrupt::checked(lines).flat_map(LineString::lines));
    edges.fold(0.0, |meters, edge| meters + edge_length(snap(edge.start), snap(edge.end)))
}

/// The square metres of the places that the shape's polygons contain. Each polygon is filled by the
/// even-odd rule, and a place counts once, however many polygons or turns of the globe cover it.
pub fn area(shape: &Shape) -> Result<f64> {
    let members = members(shape.geometry());
    let all = flat_map(&members, |member| polygons(member));
    let vertices = interrupt::checked(all.iter().flat_map(|polygon| polygon.coords_iter()));
    let (west, east) = vertices.fold((f64::MAX, f64::MIN), |(w, e), v| (w.min(v.x), e.max(v.x)));
    let overlaps_itself = east - west > 360.0;
    if !overlaps_itself && check_polygons(all.iter().copied()).is_ok() {
        let areas = interrupt::checked(members).map(|member| valid_area(polygons(member)));
        return Ok(areas.fold(0.0, |total, area| total + area));
    }
    let pieces = flat_map(&all, |&polygon| [polygon.clone()]);
    let pieces = if overlaps_itself { on_map(pieces) } else { pieces };
    if overlaps_itself && check_polygons(&pieces).is_ok() {
        return Ok(valid_area(&pieces));
    }
    let too_intricate = |error| Error {
        message: "polygons that touch or overlap are too intricate to be measured".into(),
        hint: format!(
            "Measure the parts one by one, or make the shape valid: see zshape_invalid_reason. \
             The limit is {MAX_PIECES} edges and crossings, or fewer if long edges lie side by side."
        ),
        ..error
    };
    union_area(&pieces).map_err(too_intricate)
}

/// The area of polygons that may overlap. Those with too many edges for one overlay are first cut in
/// two along the parallel of their median vertex, for as long as that makes both halves smaller.
fn union_area(polygons: &[Polygon]) -> Result<f64> {
    let size = |polygons: &[Polygon]| polygons.iter().map(Polygon::coords_count).sum::<usize>();
    if size(polygons) > MAX_PIECES / 2 {
        let mut lats = flat_map(polygons, |polygon| polygon.coords_iter().map(|vertex| vertex.y));
        let middle = *lats.select_nth_unstable_by(size(polygons) / 2, f64::total_cmp).1;
        let halves = [HalfPlane::North(middle), HalfPlane::South(middle)].map(|half| {
            flat_map(polygons, |polygon| {
                let mut cut = half.cut_rings(rings(polygon).cloned().collect());
                cut.pop().map(|first| Polygon::new(first, cut))
            })
        });
        if halves.iter().all(|half| size(half) < size(polygons) * 3 / 4) {
            return halves.iter().map(|half| union_area(half)).sum();
        }
    }
    Ok(valid_area(&area_union(polygons)?))
}

/// The area of polygons that do not overlap, less their holes.
fn valid_area(polygons: &[Polygon]) -> f64 {
    let area = |ring: &LineString| {
        interrupt::check();
        ring_area(&ring.0)
    };
    let each = |p: &Polygon| area(p.exterior()) - p.interiors().iter().map(area).sum::<f64>();
    polygons.iter().fold(0.0, |total, polygon| total + each(polygon).max(0.0))
}

/// The centre of its polygons, or else of its lines, or else of its points. `None` if it is empty.
///
/// Parts on both sides of the antimeridian are first brought together, if that makes it narrower.
pub fn centroid(shape: &Shape) -> Result<Option<Key>> {
    let gathered = gathered(shape)?;
    let Some(bounds) = gathered.bounding_rect() else { return Ok(None) };
    // The signed areas of an invalid polygon can cancel out, and put the quotient anywhere.
    let (min, max) = (bounds.min(), bounds.max());
    let center = match gathered.centroid() {
        Some(Point(Coord { x, y })) if x.is_finite() && y.is_finite() => {
            Coord { x: x.clamp(min.x, max.x), y: y.clamp(min.y, max.y) }
        }
        _ => bounds.center(),
    };
    center.try_into().map(Some)
}

/// Its geometry, with parts on both sides of the antimeridian brought together if that is narrower.
pub(super) fn gathered(shape: &Shape) -> Result<Geometry> {
    let mut extent = Extent::default();
    extent.add_stored_shape(&shape.to_stored())?;
    let middle = extent.finish().map_or(0.0, |bbox| {
        let (west, east) = (bbox.southwest().position().x, bbox.northeast().position().x);
        (west + east) / 2.0 + if west > east { 180.0 } else { 0.0 }
    });
    Gather { middle }.apply(shape.geometry())
}

/// Moves each part by whole turns, to within half a turn of a meridian.
struct Gather {
    middle: f64,
}

impl Gather {
    fn offset(&self, lon: f64) -> Coord {
        Coord { x: 360.0 * ((self.middle - lon) / 360.0).round_ties_even(), y: 0.0 }
    }

    /// A function that moves any path as far as `guide` has to go.
    fn moved(&self, guide: &LineString) -> impl Fn(&LineString) -> LineString {
        let offset = self.offset(guide.bounding_rect().map_or(0.0, |bounds| bounds.center().x));
        move |path| LineString(flat_map(&path.0, |&vertex| [vertex + offset]))
    }
}

impl Rewrite for Gather {
    fn point(&self, point: Point) -> Option<Point> {
        Some(Point(point.0 + self.offset(point.x())))
    }

    fn line(&mut self, line: &LineString) -> Result<Vec<LineString>> {
        Ok(vec![self.moved(line)(line)])
    }

    fn polygon(&mut self, polygon: &Polygon) -> Result<Vec<Polygon>> {
        let moved = self.moved(polygon.exterior());
        let holes = flat_map(polygon.interiors(), |hole| [moved(hole)]);
        Ok(vec![Polygon::new(moved(polygon.exterior()), holes)])
    }
}

/// The direction in which the geodesic leaves `from`, in degrees clockwise from north, from 0 up to
/// but not including 360. `None` if the two are the same place.
pub fn azimuth(from: Key, to: Key) -> Option<f64> {
    let (a, b) = (from.position(), to.position());
    let (meters, degrees, _arrival, _arc): (f64, f64, f64, f64) = WGS84.inverse(a.y, a.x, b.y, b.x);
    (meters > 0.0).then_some((degrees + 360.0) % 360.0)
}

/// Where a geodesic ends that leaves `from` at an azimuth. A negative distance goes backwards.
pub fn project(from: Key, meters: f64, azimuth: f64) -> Result<Key> {
    for (name, value) in [("distance", meters), ("azimuth", azimuth)] {
        if !value.is_finite() {
            let message = format!("{name} {value} is not a finite number");
            let hint = "Give metres, and then degrees clockwise from north.";
            return Err(Error::new(ErrorKind::InvalidArgument, message, hint));
        }
    }
    if meters == 0.0 {
        return Ok(from);
    }
    let start = from.position();
    let (lat, lon) = WGS84.direct(start.y, start.x, azimuth, meters);
    Key::new(lon, lat)
}
