//! Validity as the OGC's Simple Features define it, and how a changed shape keeps it.

mod sweep;

use std::collections::HashMap;

use geo_types::{Coord, Geometry, LineString, MultiPolygon, Polygon};
use i_overlay::i_float::int::point::IntPoint;

pub use self::sweep::Defect;
use self::sweep::{Ring, TOO_FEW_POINTS, nest};
use crate::plane::overlay::{self, Collinear, MAX_PIECES};
use crate::plane::parts::{collection, flat_map, lines, members, polygons, rings, single_or};
use crate::shape::{Shape, snap};
use crate::{Error, ErrorKind, interrupt};

/// `None` if the shape is valid. The members of a collection are checked one by one.
///
/// ```
/// let bow_tie = "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))".parse()?;
/// let defect = geoprefix_core::shape::validity::first_defect(&bow_tie).unwrap();
/// assert_eq!(defect.to_string(), "self-intersection at (1,1)");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn first_defect(shape: &Shape) -> Option<Defect> {
    interrupt::checked(members(shape.geometry())).find_map(|member| {
        let in_lines = interrupt::checked(lines(member)).find_map(line_defect);
        in_lines.or_else(|| check_polygons(polygons(member)).err())
    })
}

fn line_defect(line: &LineString) -> Option<Defect> {
    let at = *line.0.first()?;
    let stays = interrupt::checked(&line.0).all(|&vertex| vertex == at);
    stays.then_some(Defect { reason: TOO_FEW_POINTS, at })
}

/// Checks polygons as the parts of one multipolygon.
pub(super) fn check_polygons<'a>(
    polygons: impl IntoIterator<Item = &'a Polygon>,
) -> Result<(), Defect> {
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

/// Sorts rings into outer rings and their holes. Rings that cross have no such order, and stay in
/// one polygon, where the even-odd rule still gives them the right meaning.
pub(super) fn assemble(mut rings: Vec<LineString>) -> Vec<Polygon> {
    if rings.len() < 2 {
        return rings.into_iter().map(|ring| Polygon::new(ring, Vec::new())).collect();
    }
    let separate = rings.iter().enumerate().map(|(polygon, path)| Ring { path, polygon });
    let Ok(places) = nest(&separate.collect::<Vec<_>>()) else {
        return vec![Polygon::new(rings.remove(0), rings)];
    };
    let mut holes: Vec<_> = rings.iter().map(|_| Vec::new()).collect();
    let mut outer_rings = Vec::new();
    for (number, (ring, place)) in interrupt::checked(rings.into_iter().zip(places)).enumerate() {
        match place.parent {
            Some(parent) if place.depth % 2 == 1 => holes[parent].push(ring),
            _ => outer_rings.push((number, ring)),
        }
    }
    let polygon = |(number, ring)| Polygon::new(ring, std::mem::take(&mut holes[number]));
    interrupt::checked(outer_rings).map(polygon).collect()
}

/// Repairs each polygon or multipolygon of `after` that is invalid, unless the one of `before` that
/// it was made from is invalid too.
pub(super) fn keep_valid(before: &Geometry, after: Geometry) -> crate::Result<Geometry> {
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
            members.collect::<Result<_, _>>().map(collection)
        }
        (_, after) => Ok(after),
    }
}

/// Valid polygons over the union of polygons, each of which is filled by the even-odd rule.
///
/// The overlay's result is valid on its grid, but converting it to degrees can close a gap as thin
/// as a rounding error. A coarser grid then removes that gap. As a last resort the vertices stay on
/// a grid whose every point is an `f64`, which moves them by under 10 nanometres.
pub(super) fn repair(polygons: &[Polygon]) -> crate::Result<Vec<Polygon>> {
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
