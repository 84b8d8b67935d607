//! The band of places within a distance of a path, to 1% of that distance.
//!
//! Where the distance is small beside that to the pole, one ring goes out along the path's right side and
//! back along its left, round each outer corner. It winds round just what is near enough, however it
//! crosses itself (Guibas, Ramshaw and Stolfi's convolution). Elsewhere the band is a row of circles.
//! A polygon with no holes needs only the outer side of that ring, which winds round the polygon too.

use std::f64::consts::{PI, TAU};

use geo::Winding;
use geo_types::{Coord, LineString, Polygon};

use super::greatest_gap;
use crate::plane::overlay::Allowance;
use crate::region::StoredCircle;
use crate::region::geodesy::{EQUATORIAL_RADIUS, Parallel};
use crate::shape::edge_length;
use crate::shape::overlay::wound_area;
use crate::shape::validity::check_polygons;
use crate::{Error, ErrorKind, Result, interrupt};

/// A side of an arc of so many to the turn is 0.5% short in its middle.
const SIDES_PER_TURN: f64 = 32.0;
/// The most that the map's scale may change over the distance. A step at a fixed bearing then errs by 0.2%.
const MOST_DISTORTION: f64 = 0.1;
/// The most that it may change along one edge of a ring, which then strays by 0.1%.
const EDGE_DISTORTION: f64 = 0.05;
/// The most, as a share of the distance, that distortion may move a mitre.
const MITRE_ERROR: f64 = 0.001;
/// At an inner corner the ring steps in this far, so that no rounding can make it cancel an outer one.
const NOTCH: f64 = 0.97;
/// Circles this share of their radius apart leave dents of 0.3%.
const CIRCLE_SPACING: f64 = 0.15;
/// Near a pole an edge curls, and may stray this share of the radius from the way between two circles.
const MOST_BULGE: f64 = 0.001;
const CIRCLE_SIDES: i32 = 64;
/// A ring is made for at most so many vertices, and is not divided further below the second number.
const MOST_VERTICES: usize = 4000;
const FEW_VERTICES: usize = 8;

/// The polygons overlap, and may run past ±180.
pub(super) struct Bands {
    meters: f64,
    /// Up to this latitude a ring is used. It is negative if the distance is too long for any.
    flat_until: f64,
    /// The vertices that the next ring will go round.
    run: Vec<Coord>,
    last_center: Option<Coord>,
    polygons: Vec<Polygon>,
}

impl Bands {
    pub fn new(meters: f64) -> Self {
        let flat_until = (MOST_DISTORTION * EQUATORIAL_RADIUS / meters - 1.0).atan().to_degrees();
        Self { meters, flat_until, run: Vec::new(), last_center: None, polygons: Vec::new() }
    }

    pub fn into_polygons(self) -> Vec<Polygon> {
        self.polygons
    }

    pub fn add(&mut self, path: &[Coord]) -> Result<()> {
        // A path of one vertex is an edge of no length.
        for pair in path.windows(path.len().clamp(1, 2)) {
            self.add_edge(pair[0], pair[pair.len() - 1])?;
        }
        self.end_run()
    }

    /// What a closed path encloses, together with its band, as valid polygons. `None` if the path
    /// crosses itself, or if one ring can't follow it.
    pub fn around(&self, mut path: Vec<Coord>) -> Option<Vec<Polygon>> {
        path.dedup();
        let can_follow =
            |edge: &[Coord]| edge[0].y.abs() <= self.flat_until && is_undistorted(edge[0], edge[1]);
        (path.len() <= MOST_VERTICES && path.windows(2).all(can_follow)).then_some(())?;
        let mut outline = Polygon::new(LineString(path), Vec::new());
        check_polygons([&outline]).ok()?;
        outline.exterior_mut(|ring| ring.make_ccw_winding());
        let path = &outline.exterior().0;
        let ring = self.right_side(Vec::new(), path.iter().chain([path.get(1)?]).collect());
        wound_area(&ring, Allowance::Linear)
    }

    fn add_edge(&mut self, a: Coord, b: Coord) -> Result<()> {
        interrupt::check();
        let is_flat = a.y.abs().max(b.y.abs()) <= self.flat_until;
        if is_flat && is_undistorted(a, b) {
            self.run.extend(self.run.is_empty().then_some(a));
            self.run.extend((a != b).then_some(b));
            if self.run.len() >= MOST_VERTICES { self.end_run() } else { Ok(()) }
        } else if !is_flat
            && edge_length(a, b) <= CIRCLE_SPACING * self.meters
            && greatest_gap(a, b) <= MOST_BULGE * self.meters
        {
            self.end_run()?;
            [a, b].into_iter().try_for_each(|center| self.add_circle(center))
        } else {
            let middle = (a + b) / 2.0;
            self.add_edge(a, middle)?;
            self.add_edge(middle, b)
        }
    }

    fn add_circle(&mut self, center: Coord) -> Result<()> {
        if self.last_center.replace(center) != Some(center) {
            let circle = StoredCircle::new(center.try_into()?, self.meters);
            self.polygons.push(circle.to_polygon(CIRCLE_SIDES)?);
        }
        Ok(())
    }

    fn end_run(&mut self) -> Result<()> {
        let run = std::mem::take(&mut self.run);
        if run.is_empty() { Ok(()) } else { self.add_ring(&run) }
    }

    /// A ring that crosses itself much is quicker to fill in halves.
    fn add_ring(&mut self, run: &[Coord]) -> Result<()> {
        let is_short = run.len() <= FEW_VERTICES;
        let allowance = if is_short { Allowance::Full } else { Allowance::Linear };
        match wound_area(&self.ring_round(run), allowance) {
            Some(area) => self.polygons.extend(area),
            None if is_short => {
                let message = format!("cannot draw a buffer at ({},{})", run[0].x, run[0].y);
                return Err(Error::new(ErrorKind::LimitExceeded, message, "Simplify the shape."));
            }
            None => {
                self.add_ring(&run[..=run.len() / 2])?;
                self.add_ring(&run[run.len() / 2..])?;
            }
        }
        Ok(())
    }

    fn ring_round(&self, run: &[Coord]) -> LineString {
        let mut ring = Vec::new();
        if let [only] = *run {
            Corner::at(only, self.meters).add_arc(0.0, TAU, &mut ring);
            ring.pop();
        }
        let there_and_back = run.iter().chain(run.iter().rev().skip(1)).chain(run.get(1));
        self.right_side(ring, there_and_back.collect())
    }

    /// Continues a ring along the right side of a path that ends by repeating its first edge.
    fn right_side(&self, mut ring: Vec<Coord>, path: Vec<&Coord>) -> LineString {
        for vertices in interrupt::checked(path.windows(3)) {
            Corner::at(*vertices[1], self.meters).add_turn(*vertices[0], *vertices[2], &mut ring);
        }
        ring.push(ring[0]);
        LineString(ring)
    }
}

fn is_undistorted(a: Coord, b: Coord) -> bool {
    distortion(a.y.abs().max(b.y.abs())) * (b.y - a.y).abs().to_radians() <= EDGE_DISTORTION
}

/// At most how much the map's scale changes over one radian of ground.
fn distortion(lat: f64) -> f64 {
    1.0 + lat.abs().to_radians().tan()
}

/// A vertex of the path. Angles here are radians anticlockwise from east, on the ground.
struct Corner {
    at: Coord,
    parallel: Parallel,
    meters: f64,
}

impl Corner {
    fn at(at: Coord, meters: f64) -> Self {
        Self { at, parallel: Parallel::at(at.y), meters }
    }

    /// Where a step of some share of the distance ends, by the scale half way along it.
    fn step(&self, angle: f64, share: f64) -> Coord {
        let (north, east) = angle.sin_cos();
        let y = (share * self.meters * north / self.parallel.meridian_radius).to_degrees();
        let x =
            (share * self.meters * east / Parallel::at(self.at.y + y / 2.0).radius).to_degrees();
        self.at + Coord { x, y }
    }

    fn add_arc(&self, from: f64, turn: f64, ring: &mut Vec<Coord>) {
        let sides = (turn * SIDES_PER_TURN / TAU).ceil();
        let angles = (0..=sides as u32).map(|i| from + turn * f64::from(i) / sides.max(1.0));
        ring.extend(angles.map(|angle| self.step(angle, 1.0)));
    }

    /// Adds what joins the right side of the edge that arrives to that of the edge that leaves.
    fn add_turn(&self, before: Coord, after: Coord, ring: &mut Vec<Coord>) {
        let on_ground = |Coord { x, y }| Coord {
            x: f64::to_radians(x) * self.parallel.radius,
            y: f64::to_radians(y) * self.parallel.meridian_radius,
        };
        let (a, b) = (on_ground(self.at - before), on_ground(after - self.at));
        // Adding zero turns -0 into 0, so that turning back is a turn to the left.
        let turn = (a.x * b.y - a.y * b.x + 0.0).atan2(a.x * b.x + a.y * b.y);
        let right = a.y.atan2(a.x) - PI / 2.0;
        if turn >= 0.0 {
            return self.add_arc(right, turn, ring);
        }
        // If both edges are long enough, their sides just end where they cross.
        let overlap = self.meters * (-turn / 2.0).tan();
        let is_mitred = 2.0 * overlap <= a.x.hypot(a.y).min(b.x.hypot(b.y)).min(2.0 * self.meters)
            && overlap * distortion(self.at.y) <= MITRE_ERROR * EQUATORIAL_RADIUS;
        if is_mitred {
            ring.push(self.step(right + turn / 2.0, 1.0 / (turn / 2.0).cos()));
        } else {
            let steps = [(right, 1.0), (right, NOTCH), (right + turn, NOTCH), (right + turn, 1.0)];
            ring.extend(steps.map(|(angle, share)| self.step(angle, share)));
        }
    }
}
