//! Answers PostGIS's predicates from keys, wherever a key is enough to be sure.
//!
//! A key places a point only to within a centimetre, and PostGIS has roundings of its own. So each
//! [`region`] answers in three ways. `Inside` means that PostGIS says true of every point with that
//! key, and `Outside` that it says false or NULL. `Border` means that PostGIS must be asked.
//!
//! ```
//! use geoprefix_core::postgis::{Question, Space, Spheroid, key_of, region};
//! use geoprefix_core::{Key, Relation, format::to_wkb};
//!
//! let berlin = to_wkb(&geo_types::Point::new(13.4, 52.5).into());
//! let near = region(Question::DWithin, Space::Geography(Spheroid::WGS84), &berlin, 0, 1000.0);
//! assert_eq!(near.test(key_of(&berlin, 0)), Relation::Inside);
//! assert_eq!(near.test(Key::new(13.5, 52.5)?), Relation::Outside);
//! # Ok::<(), geoprefix_core::Error>(())
//! ```
//!
//! The margins were worked out from the source of PostGIS 3.3 and 3.6, whose functions they name.

mod boxes;
mod doubt;
mod ewkb;
mod figure;
mod globe;
mod order;
mod plane;
mod question;
mod shadows;
mod space_box;
mod spheroid;
mod unplaced;

pub use order::{Ordering, Slack};
pub use question::{Question, Space};
pub use spheroid::Spheroid;
pub use unplaced::{UNPLACED, WithUnplaced, key_of};

use crate::Region;
use crate::region::{Complement, Unknown};
use doubt::Nothing;
use ewkb::Operand;
use question::Reach;

/// The keys of the points for which PostGIS answers `question` with true.
///
/// `srid` is that of the column's points, and `distance` matters only to the last three questions.
/// Where PostGIS would raise an error, or its answer can't be foreseen, keys are `Border`. The region
/// knows nothing of [`UNPLACED`]: wrap a search's whole region in [`WithUnplaced`].
pub fn region(
    question: Question,
    space: Space,
    other_ewkb: &[u8],
    srid: i32,
    distance: f64,
) -> Box<dyn Region> {
    known_region(question, space, other_ewkb, srid, distance).unwrap_or_else(|| Box::new(Unknown))
}

fn known_region(
    question: Question,
    space: Space,
    other_ewkb: &[u8],
    srid: i32,
    distance: f64,
) -> Option<Box<dyn Region>> {
    use Question::*;
    let (other_srid, other) = ewkb::read(other_ewkb)?;
    // Mixed SRIDs are an error everywhere but in the box operators, which never look at them.
    let is_about_boxes = matches!(question, BoxOverlaps | BoxInside | BoxContains);
    if !space.has(question) || (other_srid != srid && !is_about_boxes) {
        return None;
    }
    // `LWGEOM_dwithin` refuses a negative tolerance before it looks at anything else.
    if question == DWithin && (distance.is_nan() || (distance < 0.0 && space == Space::Plane)) {
        return None;
    }
    if matches!(other, Operand::Empty) {
        // Predicates are false and distances NULL, but `ST_DistanceSpheroid` can give -1, and in
        // PostGIS 3.6 a point's box both holds an empty value's and lies within it.
        let is_never_true = !matches!(space, Space::GeometryOnSpheroid(_))
            && !matches!(question, BoxInside | BoxContains);
        return is_never_true.then(|| Box::new(Nothing) as _);
    }
    let near = |other, reach| match space {
        Space::Plane => plane::near(other, reach),
        _ => globe::near(space, other, reach),
    };
    // PostgreSQL puts NaN above every number, and no distance is infinite.
    let limit = if distance.is_nan() { f64::INFINITY } else { distance };
    match (question, space) {
        (BoxOverlaps | BoxInside, _) => Some(Box::new(boxes::overlapping(other.bounds()?))),
        (BoxContains, _) | (Contains | Covers, Space::Plane) => {
            Some(Box::new(boxes::containing(other.bounds()?)))
        }
        (Contains | Covers, _) => globe::covering(space, other),
        (Intersects | Within | CoveredBy, Space::Plane) => plane::touching(other),
        (Intersects | Within | CoveredBy, _) => near(other, Reach::UpTo(0.0)),
        (DWithin, _) => near(other, Reach::UpTo(limit)),
        (DistanceAtMost, _) => near(other, Reach::Compared(limit)),
        (DistanceAtLeast, _) => Some(Box::new(Complement(near(other, Reach::Compared(limit))?))),
    }
}

/// How to search in order of PostGIS's distance from an operand. `None` if keys can't bound that
/// distance, so that PostGIS must measure every row. No bound holds for [`UNPLACED`].
pub fn ordering(space: Space, other_ewkb: &[u8], srid: i32) -> Option<Ordering> {
    let (_, other) = ewkb::read(other_ewkb).filter(|(other_srid, _)| *other_srid == srid)?;
    match space {
        Space::Plane => plane::ordering(other),
        _ => globe::ordering(space, other),
    }
}
