//! Validity as the OGC's Simple Features define it, and how a changed shape keeps it.

use std::collections::HashMap;
use std::fmt;

use geo_types::{Coord, Geometry, GeometryCollection, LineString, MultiPolygon, Polygon};
use i_overlay::i_float::int::point::IntPoint;

pub use super::nesting::Defect;
use super::nesting::{Ring, TOO_FEW_POINTS, nest};
use super::parts::{Member, flat_map, for_each_member, single_or};
use crate::format::overlay::{self, Collinear, MAX_PIECES};
use crate::format::rings;
use crate::shape::{Shape, snap};
use crate::{Error, ErrorKind, interrupt};

/// `None` if the shape is valid. The members of a collection are checked one by one.
///
/// ```
/// let bow_tie = "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))".parse()?;
/// let defect = geoprefix_core::shape::measure::first_defect(&bow_tie).unwrap();
/// assert_eq!(defect.to_string(), "self-intersection at (1,1)");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn first_defect(shape: &Shape) -> Option<Defect> {
    let mut found = None;
    for_each_member(shape.geometry(), &mut |member| {
        found = found.or_else(|| match member {
            Member::Points => None,
            Member::Lines(lines) => interrupt::checked(lines).find_map(line_defect),
            Member::Polygons(polygons) => check_polygons(polygons).err(),
        });
    });
    found
}

fn line_defect(line: &LineString) -> Option<Defect> {
    let at = *line.0.first()?;
    let stays = interrupt::checked(&line.0).all(|&vertex| vertex == at);
    stays.then_some(Defect { reason: TOO_FEW_POINTS, at })
}

fn check_polygons(polygons: &[Polygon]) -> Result<(), Defect> {
    let numbered = interrupt::checked(polygons).enumerate();
    let all: Vec<_> = numbered
        .flat_map(|(polygon, each)| rings(each).map(move |path| Ring { path, polygon }))
        .collect();
    let is_outer = |ring: usize| ring == 0 || all[ring - 1].polygon != all[ring].polygon;
    for (ring, place) in interrupt::checked(nest(&all)?).enumerate() {
        let is_own = |parent: usize| all[parent].polygon == all[ring].polygon;
        let reason = match (is_outer(ring), place.parent) {
            (true, Some(parent)) if is_outer(parent) => "polygon lies inside another",
            (true, _) => continue,
            (false, Some(parent)) if is_own(parent) && is_outer(parent) => continue,
            (false, Some(parent)) if is_own(parent) => "hole lies inside another hole",
            (false, _) => "hole lies outside its polygon",
        };
        return Err(Defect { reason, at: all[ring].path[0] });
    }
    Ok(())
}

/// Repairs each polygon or multipolygon of `after` that is invalid, unless the one of `before` that
/// it was made from is invalid too.
pub(super) fn keep_valid(before: &Geometry, after: Geometry) -> crate::Result<Geometry> {
    fn polygons(geometry: &Geometry) -> &[Polygon] {
        match geometry {
            Geometry::Polygon(polygon) => std::slice::from_ref(polygon),
            Geometry::MultiPolygon(all) => &all.0,
            _ => &[],
        }
    }
    let (old, new) = (polygons(before), polygons(&after));
    if old != new && check_polygons(new).is_err() && check_polygons(old).is_ok() {
        let repaired = repair(new)?;
        return Ok(match before {
            Geometry::Polygon(_) => single_or(repaired, MultiPolygon),
            _ => MultiPolygon(repaired).into(),
        });
    }
    match (before, after) {
        (Geometry::GeometryCollection(old), Geometry::GeometryCollection(new)) => {
            let members = interrupt::checked(old).zip(new).map(|(old, new)| keep_valid(old, new));
            Ok(Geometry::GeometryCollection(GeometryCollection(members.collect::<Result<_, _>>()?)))
        }
        (_, after) => Ok(after),
    }
}

/// Valid polygons over the same area.
///
/// The overlay's result is valid on its grid, but converting it to degrees can close a gap as thin
/// as a rounding error. A coarser grid then removes that gap. As a last resort the vertices stay on
/// a grid whose every point is an `f64`, which moves them by under 10 nanometres.
fn repair(polygons: &[Polygon]) -> crate::Result<Vec<Polygon>> {
    for bits in [52, 43, 40, 37] {
        let repaired = overlay_on_grid(polygons, bits, Vertices::Unchanged)?;
        if check_polygons(&repaired).is_ok() {
            return Ok(repaired);
        }
    }
    overlay_on_grid(polygons, 43, Vertices::Rounded)
}

#[derive(Clone, Copy, PartialEq)]
enum Vertices {
    Unchanged,
    Rounded,
}

/// A degree is 2^`bits` units of the grid. Up to 52 bits, longitude 540 is in the overlay's range.
fn overlay_on_grid(
    polygons: &[Polygon],
    bits: i32,
    vertices: Vertices,
) -> crate::Result<Vec<Polygon>> {
    let too_large = || {
        let count: usize = polygons.iter().flat_map(rings).map(|ring| ring.0.len()).sum();
        let message = format!("result with {count} vertices is too intricate to be made valid");
        let hint = format!(
            "Use a smaller box or a larger tolerance, or divide the shape. The limit is \
             {MAX_PIECES} edges and crossings, or fewer if long edges lie side by side."
        );
        Error::new(ErrorKind::LimitExceeded, message, hint)
    };
    let scale = 2_f64.powi(bits);
    let mut originals = HashMap::new();
    let mut to_grid = |&vertex: &Coord| {
        let vertex = snap(vertex);
        let [x, y] = [vertex.x, vertex.y].map(|degrees| (degrees * scale).round() as i64);
        if vertices == Vertices::Unchanged && originals.len() < MAX_PIECES {
            originals.insert((x, y), vertex);
        }
        [IntPoint::new(x, y)]
    };
    let on_grid = flat_map(polygons, |polygon| {
        [rings(polygon).map(|ring| flat_map(&ring.0[1..], &mut to_grid)).collect()]
    });
    let valid = overlay::valid_union(&on_grid, Collinear::Keep).ok_or_else(too_large)?;
    let to_degrees = |&IntPoint { x, y }: &IntPoint<i64>| {
        let crossing = Coord { x: x as f64 / scale, y: y as f64 / scale };
        [originals.get(&(x, y)).copied().unwrap_or(crossing)]
    };
    Ok(flat_map(&valid, |rings| {
        let mut rings = flat_map(rings, |ring| [LineString(flat_map(ring, to_degrees))]);
        [Polygon::new(rings.remove(0), rings)]
    }))
}

impl fmt::Display for Defect {
    /// The place is in the text form of a key, to 7 decimals.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        let [lon, lat] = [self.at.x, self.at.y].map(|degrees| (degrees * 1e7).round() / 1e7 + 0.0);
        write!(f, "{} at ({lon},{lat})", self.reason)
    }
}
