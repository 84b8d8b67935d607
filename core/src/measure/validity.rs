//! Validity as the OGC's Simple Features define it.

use std::fmt;

use geo_types::{LineString, Polygon};

pub use super::nesting::Defect;
use super::nesting::{Ring, TOO_FEW_POINTS, nest};
use super::parts::{Member, for_each_member};
use crate::geometry::rings;
use crate::shape::Shape;
use crate::{interrupt, memory};

/// `None` if the shape is valid. The members of a collection are checked one by one.
///
/// ```
/// let bow_tie = "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))".parse()?;
/// let defect = geoprefix_core::measure::first_defect(&bow_tie).unwrap();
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
    let all = memory::collect(
        numbered.flat_map(|(polygon, each)| rings(each).map(move |path| Ring { path, polygon })),
    );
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

impl fmt::Display for Defect {
    /// The place is in the text form of a key, to 7 decimals.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        let [lon, lat] = [self.at.x, self.at.y].map(|degrees| (degrees * 1e7).round() / 1e7 + 0.0);
        write!(f, "{} at ({lon},{lat})", self.reason)
    }
}
