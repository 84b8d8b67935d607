//! Predicates and distances of `geography`, whose edges are great circles, and `ST_DistanceSpheroid`.

use std::rc::Rc;

use geo_types::{Coord, Geometry, GeometryCollection, LineString, MultiLineString, MultiPolygon};
use geo_types::{Point, Polygon};

use super::doubt::{Between, Nothing, doubted};
use super::ewkb::{Operand, Parts, is_on_the_map, rings};
use super::order::{Ordering, Slack};
use super::question::{Reach, Space};
use super::shadows::{Shadowed, Shadows};
use super::space_box::{Vector, chord, direction};
use super::spheroid::Spheroid;
use crate::curve::longitude::{short_way, whole_turns};
use crate::region::geodesy::Origin;
use crate::region::{Circle, Complement, Intersection};
use crate::shape::{Corridor, Prepared, Shape, edit, validity};
use crate::{Key, Region, Target, interrupt};

/// No degree is longer on WGS84.
const METERS_PER_DEGREE: f64 = 111_700.0;
/// Metres from a point to its key's position. A step is at most 9.4 by 4.7 mm, so its diagonal is
/// under 10.5 mm. The 0.1 mm on top is for PostGIS: `sphere_distance` and PROJ's geodesic are good
/// to 1e-7 m, `geography_distance` rounds to 1e-8 m, and points within 5e-14 radians count as equal.
const KEY_ERROR: f64 = 0.0106;
/// Metres by which PostGIS can misplace the end of an edge. `edge_point_in_cone` compares cosines,
/// with an error of up to 1e-15. For a short edge that is 4.5e-8 radians, or 0.3 m.
const EDGE_ERROR: f64 = 1.0;
/// Metres by which our straight edges may stray from the great circles, at the least.
const DIVISION_ERROR: f64 = 0.25;
/// Degrees. Towards 180, an edge's plane is ill defined, and at last PostGIS raises an error.
const LONGEST_EDGE: f64 = 70.0;
/// Metres. For a point 90° from all of an edge, `edge_distance_to_point` has no direction to go by,
/// and can fall short by half the edge. That still leaves 55°, which is more than this.
const HORIZON: f64 = 5e6;
/// Degrees of radius. PostGIS counts crossings on the way to a place outside the polygon's box in
/// space. A cap under 35.26° can't reach all three coordinate planes, so `gbox_check_poles` leaves
/// the box within a half-space, that place exists, and the polygon is the smaller side of its ring.
const LARGEST_CAP: f64 = 35.0;

/// The keys within a distance of the operand.
pub(super) fn near(space: Space, other: Operand, reach: Reach) -> Option<Box<dyn Region>> {
    let (spheroid, limit) = (spheroid_of(space, &other)?, reach.limit());
    // No two places are this far apart. Asking would do harm: with a limit past about 2e45,
    // `circ_tree_distance_tree` measures between two points that it has never set.
    if limit > 4.0 * spheroid.a {
        return Some(Box::new(Complement(Nothing)));
    }
    let parts = match other {
        Operand::Empty => return None,
        Operand::Point(point) => return Some(Box::new(circles(spheroid, point, limit)?)),
        Operand::Parts(parts) => parts,
    };
    let region = near_parts(spheroid, &parts, reach)?;
    if parts.polygons.is_empty() || limit < 0.0 {
        return Some(region);
    }
    let shadows = shadows(&parts, limit)?;
    Some(if shadows.is_empty() { region } else { Box::new(Shadowed(shadows, region)) })
}

fn shadows(parts: &Parts, meters: f64) -> Option<Shadows> {
    let shadows = Shadows::new(parts, Cap::around(parts)?.center, meters)?;
    Some(if has_sound_tree(parts) { shadows } else { shadows.everywhere() })
}

/// Whether each circle in PostGIS's tree of the operand holds those below it. If not, PostGIS may
/// overlook an edge or a point, and give too long a distance.
///
/// `sphere_project` misplaces a circle's centre when it starts from a pole or passes over one. Neither
/// can happen between two meridians that are less than half a turn apart, away from their ends.
fn has_sound_tree(parts: &Parts) -> bool {
    let is_one_edge = parts.points.is_empty() && parts.vertices().nth(2).is_none();
    let first = parts.vertices().next().unwrap_or_default();
    let offsets = parts.vertices().map(|vertex| short_way(vertex.x - first.x));
    let (west, east) = offsets.fold((0f64, 0f64), |(west, east), x| (west.min(x), east.max(x)));
    is_one_edge || (east - west <= 170.0 && parts.vertices().all(|vertex| vertex.y.abs() <= 89.0))
}

/// The same, if PostGIS were always right about which side of an edge a point is on.
fn near_parts(spheroid: Spheroid, parts: &Parts, reach: Reach) -> Option<Box<dyn Region>> {
    let limit = reach.limit();
    // A wide corridor's border is 1% of its width anyway, so its edges need be no finer.
    let tolerance = (limit * 1e-3).clamp(DIVISION_ERROR, 1e3);
    let slack = slack_of_parts(spheroid, parts, tolerance);
    let (under, over) = (slack.surely_under(limit), slack.surely_over(limit));
    let Some(shape) = straightened(parts, tolerance) else {
        let cap = Cap::around(parts)?;
        let meters = cap.degrees * METERS_PER_DEGREE + KEY_ERROR + over.max(0.0);
        return Some(Box::new(doubted(Circle::new(cap.center.try_into().ok()?, meters)?)));
    };
    let prepared = Rc::new(Prepared::new(&shape));
    let sure: Option<Box<dyn Region>> =
        match (Corridor::new(prepared.clone(), under), shape.geometry()) {
            _ if !has_sound_tree(parts) => None,
            (Some(corridor), _) => Some(Box::new(corridor)),
            (None, Geometry::MultiPolygon(polygons)) if reach.admits_zero() => {
                let outline = MultiLineString(polygons.iter().flat_map(rings).cloned().collect());
                let outline = Prepared::new(&Shape::new(outline.into()).ok()?);
                let clear_of_edges = Complement(Corridor::new(outline.into(), slack.meters)?);
                Some(Box::new(Intersection(vec![
                    Box::new(prepared.clone()),
                    Box::new(clear_of_edges),
                ])))
            }
            _ => None,
        };
    Some(Box::new(Between { sure, possible: Corridor::new(prepared, over) }))
}

/// `ST_Covers(column, other)`. A point covers nothing but points that equal it.
pub(super) fn covering(space: Space, other: Operand) -> Option<Box<dyn Region>> {
    let spheroid = spheroid_of(space, &other)?;
    let vertex = match other {
        Operand::Empty => return None,
        Operand::Point(point) => point,
        Operand::Parts(parts) => parts.vertices().next()?,
    };
    Some(Box::new(circles(spheroid, vertex, 0.0)?))
}

pub(super) fn ordering(space: Space, other: Operand) -> Option<Ordering> {
    let spheroid = spheroid_of(space, &other)?;
    match other {
        Operand::Empty => None,
        Operand::Point(point) => {
            let (center, slack) = slack_of_point(spheroid, point)?;
            Some(Ordering { target: Box::new(Origin::new(center)), slack })
        }
        Operand::Parts(parts) => {
            has_sound_tree(&parts).then_some(())?;
            let prepared = Rc::new(Prepared::new(&straightened(&parts, DIVISION_ERROR)?));
            let slack = slack_of_parts(spheroid, &parts, DIVISION_ERROR);
            let mut target: Box<dyn Target> = Box::new(prepared.into_target()?);
            if !parts.polygons.is_empty() {
                target = Box::new(Shadowed(shadows(&parts, 0.0)?, target));
            }
            Some(Ordering { target, slack })
        }
    }
}

/// The spheroid, if PostGIS measures this operand on it in a way that we can foresee.
fn spheroid_of(space: Space, other: &Operand) -> Option<Spheroid> {
    let (Space::Geography(spheroid) | Space::GeometryOnSpheroid(spheroid)) = space else {
        return None;
    };
    let is_regular = match other {
        Operand::Empty => false,
        Operand::Point(point) => is_on_the_map(*point),
        Operand::Parts(parts) => {
            // `geometry_distance_spheroid` refuses collections, and reads a polygon's flat box as if
            // it were a box in space.
            let is_misread = matches!(space, Space::GeometryOnSpheroid(_))
                && (parts.is_collection || !parts.polygons.is_empty());
            let mut edges = interrupt::checked(parts.paths().flat_map(LineString::lines));
            !is_misread
                && parts.vertices().all(is_on_the_map)
                && edges.all(|edge| is_short(edge.start, edge.end))
        }
    };
    (is_regular && spheroid.is_earthlike()).then_some(spheroid)
}

fn is_short(a: Coord, b: Coord) -> bool {
    short_way(b.x - a.x).abs() + (b.y - a.y).abs() <= LONGEST_EDGE
        || degrees_between(direction(a), direction(b)) <= LONGEST_EDGE
}

/// The key that stands for a point, and the slack of distances from it.
fn slack_of_point(spheroid: Spheroid, point: Coord) -> Option<(Key, Slack)> {
    let center = Key::try_from(point).ok()?;
    let moved = center.position() - point;
    let meters = KEY_ERROR + (moved.x * moved.x + moved.y * moved.y).sqrt() * METERS_PER_DEGREE;
    let stretch = spheroid.stretch_from(Spheroid::WGS84);
    Some((center, Slack { meters, stretch, horizon: f64::INFINITY, doubts_zero: false }))
}

fn circles(spheroid: Spheroid, point: Coord, limit: f64) -> Option<Between<Circle, Circle>> {
    let (center, slack) = slack_of_point(spheroid, point)?;
    Some(Between {
        sure: Circle::new(center, slack.surely_under(limit)),
        possible: Circle::new(center, slack.surely_over(limit)),
    })
}

/// PostGIS finds the nearest point on a sphere, and then measures to it on the spheroid. That is no
/// shorter than the true distance, and no longer than the sphere's at its greatest stretch.
fn slack_of_parts(spheroid: Spheroid, parts: &Parts, tolerance: f64) -> Slack {
    let least = spheroid.stretch_from(Spheroid::WGS84).0;
    let greatest = spheroid.stretch_from(Spheroid::SPHERE).1
        * Spheroid::SPHERE.stretch_from(Spheroid::WGS84).1;
    let division_error = if parts.paths().next().is_some() { tolerance } else { 0.0 };
    Slack {
        meters: KEY_ERROR + EDGE_ERROR + division_error,
        stretch: (least, greatest),
        horizon: HORIZON,
        doubts_zero: !parts.polygons.is_empty(),
    }
}

/// The operand with straight edges. `None` for polygons that PostGIS may read in another way.
///
/// Once it has cached a tree, PostGIS counts crossings over all rings together, and before that it
/// takes the polygons one by one. So here a multipolygon must be valid as a whole.
fn straightened(parts: &Parts, tolerance: f64) -> Option<Shape> {
    let divide = |geometry| edit::along_great_circles(&Shape::new(geometry).ok()?, tolerance).ok();
    if parts.polygons.is_empty() {
        let points = parts.points.iter().map(|&point| Point(point).into());
        let members = points.chain(parts.lines.iter().map(|line| line.clone().into())).collect();
        return divide(Geometry::GeometryCollection(GeometryCollection(members)));
    }
    let cap = Cap::around(parts)?;
    if parts.is_collection || cap.center.y.abs() + cap.degrees > 89.0 {
        return None;
    }
    // Rings are divided as lines, which mends nothing. Clear of the poles, the cap is under 180° wide,
    // so each longitude has one value near its centre's.
    let ring = |ring: &LineString| {
        interrupt::check();
        let divided = divide(ring.clone().into())?;
        let Geometry::LineString(line) = divided.geometry() else { return None };
        let unwrapped = |v: &Coord| Coord { x: v.x - whole_turns(v.x - cap.center.x), y: v.y };
        let mut vertices: Vec<_> = line.coords().map(unwrapped).collect();
        *vertices.last_mut()? = *vertices.first()?;
        Some(LineString(vertices))
    };
    let polygon = |polygon: &Polygon| {
        let holes = polygon.interiors().iter().map(ring).collect::<Option<_>>()?;
        Some(Polygon::new(ring(polygon.exterior())?, holes))
    };
    let polygons = parts.polygons.iter().map(polygon).collect::<Option<_>>()?;
    let shape = Shape::new(MultiPolygon(polygons).into()).ok()?;
    validity::first_defect(&shape).is_none().then_some(shape)
}

/// A circle on the sphere that holds every vertex. It is convex, so it holds the edges too, and all
/// that they enclose.
struct Cap {
    center: Coord,
    degrees: f64,
}

impl Cap {
    /// `None` if it would be larger than [`LARGEST_CAP`].
    fn around(parts: &Parts) -> Option<Self> {
        let (mut min, mut max) = ([1.0f64; 3], [-1.0f64; 3]);
        for vertex in parts.vertices().map(direction) {
            (min, max) = (
                [0, 1, 2].map(|i| min[i].min(vertex[i])),
                [0, 1, 2].map(|i| max[i].max(vertex[i])),
            );
        }
        let [x, y, z] = [0, 1, 2].map(|i| min[i] + max[i]);
        let center = Coord { x: y.atan2(x).to_degrees(), y: z.atan2(x.hypot(y)).to_degrees() };
        let middle = direction(center);
        let angles = parts.vertices().map(|vertex| degrees_between(middle, direction(vertex)));
        let degrees = angles.fold(0.0, f64::max);
        (degrees <= LARGEST_CAP).then_some(Self { center, degrees })
    }
}

fn degrees_between(a: Vector, b: Vector) -> f64 {
    2.0 * (0.5 * chord(a, b)).min(1.0).asin().to_degrees()
}
