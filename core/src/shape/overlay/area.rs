//! The union, the intersection and the difference of the areas that polygons cover.

use geo::Winding;
use geo_types::{Coord, LineString, Polygon, Rect};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay_rule::OverlayRule;

use super::grid::{Grid, on_grid};
use super::merge::{UNITING, combine, merge};
use crate::curve::longitude;
use crate::curve::rect::bounds;
use crate::plane::clip::{HalfPlane, Window};
use crate::plane::overlay::{Allowance, MAX_PIECES, Operation, Rings};
use crate::plane::parts::{flat_map, rings};
use crate::shape::snap;
use crate::shape::validity::{assemble, check_polygons};
use crate::{Error, ErrorKind, Result, interrupt};

/// Valid polygons over all that these cover on the plane. Longitudes stay as they were written.
pub fn union(polygons: &[Polygon]) -> Result<Vec<Polygon>> {
    on_grid(|grid| merged(grid, polygons)).ok_or_else(|| too_intricate(polygons))
}

pub(super) fn intersection(a: &[Polygon], b: &[Polygon]) -> Result<Vec<Polygon>> {
    // Trimming leaves each within its own bounds, so they can still meet only where both bounds do.
    let b = trimmed(b, bounds_of(a));
    overlay(&trimmed(a, bounds_of(&b)), &b, OverlayRule::Intersect)
}

pub fn difference(a: &[Polygon], b: &[Polygon]) -> Result<Vec<Polygon>> {
    overlay(a, &trimmed(b, bounds_of(a)), OverlayRule::Difference)
}

/// Valid polygons over all that a ring winds round. `None` if that is more than the allowance.
pub fn wound_area(ring: &LineString, allowance: Allowance) -> Option<Vec<Polygon>> {
    on_grid(|grid| Operation { allowance, ..UNITING }.run(&[&grid.ring(ring)], &[]))
}

fn overlay(a: &[Polygon], b: &[Polygon], rule: OverlayRule) -> Result<Vec<Polygon>> {
    on_grid(|grid| combine(merged(grid, a)?, merged(grid, b)?, rule))
        .ok_or_else(|| too_intricate(a.iter().chain(b)))
}

/// Valid and disjoint polygons on the grid. Those that are valid already need no overlay.
fn merged(grid: &mut Grid, polygons: &[Polygon]) -> Option<Vec<Rings<i64>>> {
    let mut pieces = Vec::new();
    for polygon in polygons {
        let mut on_grid = grid.polygon(polygon);
        if grid.keeps_vertices() && check_polygons([polygon]).is_ok() {
            for (number, (ring, path)) in on_grid.iter_mut().zip(rings(polygon)).enumerate() {
                if path.is_ccw() != (number == 0) {
                    ring.reverse();
                }
            }
            pieces.extend((!on_grid.is_empty()).then_some(on_grid));
        } else {
            let filling = Operation { fill: FillRule::EvenOdd, ..UNITING };
            pieces.extend(filling.run(&Vec::from_iter(&on_grid), &[])?);
        }
    }
    merge(pieces)
}

fn too_intricate<'a>(polygons: impl IntoIterator<Item = &'a Polygon>) -> Error {
    let count: usize = polygons.into_iter().flat_map(rings).map(|ring| ring.0.len()).sum();
    let message = format!("result with {count} vertices is too intricate to be made valid");
    let hint = format!(
        "Simplify the shape, or divide it. The limit for polygons that meet is {MAX_PIECES} edges and \
         crossings, or fewer if long edges lie side by side."
    );
    Error::new(ErrorKind::LimitExceeded, message, hint)
}

fn vertices(ring: &LineString) -> impl Iterator<Item = Coord> {
    interrupt::checked(&ring.0).copied().map(snap)
}

fn bounds_of(polygons: &[Polygon]) -> Option<Rect> {
    bounds(polygons.iter().flat_map(rings).flat_map(vertices))
}

/// Polygons that cover the same within a box, with most vertices outside it left out.
fn trimmed(polygons: &[Polygon], within: Option<Rect>) -> Vec<Polygon> {
    let Some(window) = within.map(|rect| Window { min: rect.min(), max: rect.max() }) else {
        return Vec::new();
    };
    flat_map(polygons, |polygon| {
        let shortened = rings(polygon).map(|ring| window.shorten_outside(vertices(ring)));
        let may_enter =
            |ring: &Vec<_>| ring.iter().fold(!0, |all, &v| all & window.outcode(v)) == 0;
        let mut kept: Vec<_> = shortened.filter(may_enter).map(LineString).collect();
        (!kept.is_empty()).then(|| Polygon::new(kept.remove(0), kept))
    })
}

/// Cuts each polygon that runs past ±180 at the antimeridian, and moves its pieces onto the map.
pub fn on_map(polygons: Vec<Polygon>) -> Vec<Polygon> {
    let mut moved = Vec::with_capacity(polygons.len());
    for polygon in interrupt::checked(polygons) {
        let Some(span) = bounds_of(std::slice::from_ref(&polygon)) else { continue };
        let span = [span.min().x, span.max().x];
        if span.iter().all(|lon| lon.abs() <= 180.0) {
            moved.push(polygon);
            continue;
        }
        for by in longitude::turns_into(span, [-180.0, 180.0]) {
            let turn = |vertex: Coord| Coord { x: longitude::turn(vertex.x, by), ..vertex };
            let turned = rings(&polygon).map(|ring| vertices(ring).map(turn).collect()).collect();
            moved.extend(assemble(
                HalfPlane::West(180.0).cut_rings(HalfPlane::East(-180.0).cut_rings(turned)),
            ));
        }
    }
    moved
}
