//! Everything within a distance of a shape, as a polygon.
//!
//! That is the shape's own area, and a [band](super::band) round each of its paths. A negative distance
//! takes those bands away from the area instead.

use geo_types::{Coord, LineString, Point, Polygon};

use super::band::Bands;
use super::simplify::Simplify;
use crate::plane::parts::{Parts, flat_map, rings};
use crate::shape::overlay::{area_difference, area_union, on_map};
use crate::shape::{Shape, snap};
use crate::{Error, ErrorKind, Result, interrupt};

/// A distance under this counts as none, and one over the other reaches everywhere.
const LEAST_METERS: f64 = 0.001;
const MOST_METERS: f64 = 2.1e7;
/// Paths are first simplified by this share of the distance.
const TOLERANCE: f64 = 0.0015;

/// Its boundary is within 1% of `meters` from the shape, on the ellipsoid.
///
/// ```
/// use geoprefix_core::shape::{Prepared, edit::buffer};
/// use geoprefix_core::{Key, Region};
///
/// let corridor = Prepared::new(&buffer("LINESTRING(179 0, 180 0)".parse()?, 2000.0)?);
/// assert!(corridor.contains(Key::new(-179.99, 0.0)?) && !corridor.contains(Key::new(179.5, 0.1)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn buffer(shape: Shape, meters: f64) -> Result<Shape> {
    if meters.is_nan() {
        let hint = "Give a number of metres, which may be negative to shrink a polygon.";
        return Err(Error::new(ErrorKind::InvalidArgument, "distance NaN is out of range", hint));
    }
    let Parts { points, lines, polygons } = Parts::of(shape.0);
    let (reach, polygons) = (meters.abs().min(MOST_METERS), on_map(polygons));
    let area = if reach < LEAST_METERS {
        area_union(&polygons)?
    } else if meters < 0.0 {
        let area = area_union(&polygons)?;
        area_difference(&area, &bands_round(&boundary(&area), reach)?)?
    } else {
        grown(&points, &lines, polygons, reach)?
    };
    Shape::new(Parts { polygons: area, ..Parts::default() }.into_geometry())
}

fn grown(
    points: &[Point],
    lines: &[LineString],
    polygons: Vec<Polygon>,
    meters: f64,
) -> Result<Vec<Polygon>> {
    let (bands, is_one_polygon) = (Bands::new(meters), polygons.len() == 1);
    let (mut areas, mut others) = (Vec::new(), Vec::new());
    for polygon in interrupt::checked(polygons) {
        let outline = polygon.interiors().is_empty().then(|| polygon.exterior());
        match outline.and_then(|outline| bands.around(simplified(outline, meters))) {
            Some(area) => areas.extend(area),
            None => others.push(polygon),
        }
    }
    let is_on_map = |ring: &LineString| ring.0.iter().all(|vertex| vertex.x.abs() < 179.999);
    let is_all = is_one_polygon && others.is_empty() && points.is_empty() && lines.is_empty();
    if is_all && areas.iter().flat_map(rings).all(is_on_map) {
        return Ok(areas);
    }
    let points = flat_map(points, |point| [LineString(vec![point.0])]);
    let bands = bands_round(others.iter().flat_map(rings).chain(lines).chain(&points), meters)?;
    area_union(&[on_map(areas), others, bands].concat())
}

fn bands_round<'a>(
    paths: impl IntoIterator<Item = &'a LineString>,
    meters: f64,
) -> Result<Vec<Polygon>> {
    let mut bands = Bands::new(meters);
    for path in paths {
        bands.add(&simplified(path, meters))?;
    }
    Ok(on_map(bands.into_polygons()))
}

/// The path without the vertices that make little difference at this distance.
fn simplified(path: &LineString, meters: f64) -> Vec<Coord> {
    // Simplifying checks only vertices, which say little of an edge whose scale changes much.
    let scale = |vertex: &Coord| 90.0 - vertex.y.abs();
    let is_even = |a: &Coord, b: &Coord| scale(a).max(scale(b)) <= 1.2 * scale(a).min(scale(b));
    let (path, mut kept) = (flat_map(&path.0, |&vertex| [snap(vertex)]), Vec::new());
    for stretch in interrupt::checked(path.chunk_by(is_even)) {
        kept.extend(Simplify { meters: TOLERANCE * meters }.path(&stretch.to_vec().into()));
    }
    kept
}

/// The boundary on the globe of valid polygons on the map. An edge along a pole is none of it, and nor
/// is the antimeridian where the polygons lie on both its sides.
fn boundary(polygons: &[Polygon]) -> Vec<LineString> {
    let (mut paths, mut seam_ends) = (Vec::new(), Vec::new());
    for ring in polygons.iter().flat_map(rings) {
        let mut path = Vec::new();
        for edge in interrupt::checked(ring.lines()) {
            let (a, b) = (edge.start, edge.end);
            let is_on_seam = a.x == b.x && a.x.abs() == 180.0;
            if is_on_seam {
                seam_ends.extend([a.y, b.y]);
            }
            if is_on_seam || (a.y == b.y && a.y.abs() == 90.0) {
                paths.push(LineString(std::mem::take(&mut path)));
            } else {
                path.extend(path.is_empty().then_some(a).into_iter().chain([b]));
            }
        }
        paths.push(LineString(path));
    }
    // Going north, each end changes whether just one side of the antimeridian is covered.
    interrupt::sort_by(&mut seam_ends, f64::total_cmp);
    let one_sided =
        seam_ends.as_chunks().0.iter().filter(|[south, north]| north - south > SEAM_ROUNDING);
    paths.extend(one_sided.map(|ends| ends.iter().map(|&y| Coord { x: 180.0, y }).collect()));
    paths
}

/// Degrees by which the two sides of a cut may differ.
const SEAM_ROUNDING: f64 = 1e-9;
