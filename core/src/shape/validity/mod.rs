//! Validity as the OGC's Simple Features define it.

mod sweep;

use geo_types::{LineString, Polygon};

pub use self::sweep::Defect;
use self::sweep::{Ring, TOO_FEW_POINTS, nest};
use crate::interrupt;
use crate::plane::parts::{lines, members, polygons, rings};
use crate::shape::Shape;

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
