//! Lays a polygon that was drawn on the globe onto the plane of longitude and latitude.
//!
//! With its longitudes unwrapped, a ring either closes, or ends one turn from its start because it
//! goes round the poles' axis. Think of the plane as repeating every 360°. The first kind is then a
//! row of copies, and the second an endless border from west to east, as the poles themselves are.
//! Most polygons need only one copy. The others are cut from that pattern, between -180 and 180.

use geo_types::{Coord, LineString, Polygon};

use crate::plane::clip::HalfPlane;
use crate::plane::short_way::{MAX_LONGITUDE, Unwrapper};
use crate::shape::{ring_area, validity::assemble};
use crate::{Error, ErrorKind, Result, curve::longitude, interrupt};

/// Square metres, rounded up so that the equator encloses the north.
const HEMISPHERE: f64 = 2.550_328_11e14;
/// The most degrees of longitude that a ring may span, which bounds the number of its copies.
const WIDEST_RING: f64 = 720.0;

/// Takes the exterior ring and then the holes, as closed lists of places that are joined the short
/// way. Each ring encloses the smaller side of the globe.
pub(super) fn polygons(rings: Vec<Vec<Coord>>) -> Result<Vec<Polygon>> {
    let rings: Vec<Ring> = interrupt::checked(rings).map(Ring::new).collect::<Result<_>>()?;
    let Some(exterior) = rings.first() else { return Ok(vec![Polygon::empty()]) };
    let is_flat = exterior.east - exterior.west <= 360.0
        && exterior.west.abs().max(exterior.east.abs()) <= MAX_LONGITUDE;
    let moved_inside = |ring: &Ring| {
        let by = ring.offset_into(exterior).filter(|_| is_flat && ring.poles == [false; 2])?;
        Some(LineString(moved(&ring.path, by).collect()))
    };
    Ok(match interrupt::checked(&rings).map(moved_inside).collect::<Option<Vec<_>>>() {
        Some(mut flat) => vec![Polygon::new(flat.remove(0), flat)],
        None => cut_from_pattern(&rings),
    })
}

pub(super) fn is_pole(vertex: Coord) -> bool {
    vertex.y.abs() == 90.0
}

struct Ring {
    /// Unwrapped. If it goes round the axis, it does so eastwards.
    path: Vec<Coord>,
    west: f64,
    east: f64,
    /// Whether it encloses the south pole, and the north pole.
    poles: [bool; 2],
}

impl Ring {
    fn new(places: Vec<Coord>) -> Result<Self> {
        let mut unwrapper = Unwrapper::default();
        let mut path: Vec<_> = interrupt::checked(places).map(|v| unwrapper.place(v)).collect();
        let start = path[0];
        let mut turns = ((path[path.len() - 1].x - start.x) / 360.0).round();
        if turns != 0.0 && close_along_pole(&mut path, turns) {
            turns = 0.0;
        }
        let longitudes = || interrupt::checked(&path).map(|vertex| vertex.x);
        let (west, east) =
            (longitudes().fold(f64::MAX, f64::min), longitudes().fold(f64::MIN, f64::max));
        if turns.abs() > 1.0 || east - west > WIDEST_RING {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("ring at ({},{}) winds round the globe too often", start.x, start.y),
                "Divide the polygon into parts that each go round at most once.",
            ));
        }
        if turns < 0.0 {
            path.reverse();
        }
        let poles = if turns == 0.0 {
            [ring_area(&path) > HEMISPHERE; 2]
        } else {
            let (first, last) = (path[0], path[path.len() - 1]);
            let over_the_top = [Coord { y: 90.0, ..last }, Coord { y: 90.0, ..first }, first];
            let is_north = ring_area(&[&path[..], &over_the_top].concat()) <= HEMISPHERE;
            [!is_north, is_north]
        };
        Ok(Self { path, west, east, poles })
    }

    /// The whole turns, in degrees, that bring it within the longitudes of another ring.
    fn offset_into(&self, outer: &Self) -> Option<f64> {
        let by = 360.0 * ((outer.west - self.west) / 360.0).ceil();
        (self.east + by <= outer.east).then_some(by)
    }

    /// The offset of each copy that reaches the longitudes from -180 to 180, from west to east.
    fn offsets(&self) -> impl Iterator<Item = f64> {
        longitude::turns_into([self.west, self.east], [-180.0, 180.0])
    }
}

/// A ring that touches a pole can make up for its `turns` there, since the pole is a line on the
/// plane. Returns whether it has.
fn close_along_pole(path: &mut Vec<Coord>, turns: f64) -> bool {
    let touches = interrupt::checked(1..path.len() - 1).filter(|&i| is_pole(path[i]));
    let Some(mut leaving) = touches.last() else { return false };
    if !is_pole(path[leaving - 1]) {
        path.insert(leaving, path[leaving]);
        leaving += 1;
    }
    let rest = path.split_off(leaving);
    path.extend(moved(&rest[..rest.len() - 1], -360.0 * turns));
    path.push(path[0]);
    true
}

fn cut_from_pattern(rings: &[Ring]) -> Vec<Polygon> {
    let (mut closed, mut borders) = (Vec::new(), Vec::<Vec<Coord>>::new());
    for ring in interrupt::checked(rings) {
        if ring.poles[0] == ring.poles[1] {
            closed.extend(ring.offsets().map(|by| LineString(moved(&ring.path, by).collect())));
        } else {
            // One copy ends where the next starts. Both ends of the border lie beyond ±180.
            let offsets: Vec<f64> = ring.offsets().collect();
            let copies =
                offsets.iter().flat_map(|&by| moved(&ring.path[..ring.path.len() - 1], by));
            let end = moved(&ring.path[..1], offsets[offsets.len() - 1] + 360.0);
            borders.push(copies.chain(end).collect());
        }
    }
    for (pole, y) in [-90.0, 90.0].into_iter().enumerate() {
        if rings.iter().filter(|ring| ring.poles[pole]).count() % 2 == 1 {
            borders.push(vec![Coord { x: -360.0, y }, Coord { x: 360.0, y }]);
        }
    }
    // By the even-odd rule, it doesn't matter which two borders are joined into a ring.
    for [out, back] in interrupt::checked(borders.as_chunks().0) {
        closed.push(out.iter().chain(back.iter().rev()).chain(&out[..1]).copied().collect());
    }
    assemble(HalfPlane::West(180.0).cut_rings(HalfPlane::East(-180.0).cut_rings(closed)))
}

fn moved(path: &[Coord], by: f64) -> impl Iterator<Item = Coord> {
    interrupt::checked(path)
        .map(move |&vertex| Coord { x: longitude::turn(vertex.x, by), ..vertex })
}
