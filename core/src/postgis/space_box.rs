//! The box in space that PostGIS keeps for a `geography`, and the place outside it that it picks.

use std::array::from_fn;
use std::f64::consts::PI;

use geo_types::{Coord, Polygon};

use super::ewkb::rings;
use crate::interrupt;

/// Coordinates in space, with the earth as the unit sphere.
pub(super) type Vector = [f64; 3];

/// How far a side of PostGIS's box can be from ours, each being a few operations in double precision.
const SIDE_ERROR: f64 = 4e-15;
/// Outside places that are closer than this count as one.
pub(super) const PLACE_ERROR: f64 = 1e-13;

pub(super) fn direction(place: Coord) -> Vector {
    let (sin_lon, cos_lon) = place.x.to_radians().sin_cos();
    let (sin_lat, cos_lat) = place.y.to_radians().sin_cos();
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

pub(super) fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(super) fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

pub(super) fn minus(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[i] - b[i])
}

pub(super) fn chord(a: Vector, b: Vector) -> f64 {
    dot(minus(a, b), minus(a, b)).sqrt()
}

pub(super) fn unit(vector: Vector) -> Vector {
    let length = dot(vector, vector).sqrt();
    vector.map(|coordinate| coordinate / length)
}

/// The edges of all rings, except between repeated vertices.
pub(super) fn arcs(polygons: &[Polygon]) -> impl Iterator<Item = (Vector, Vector)> {
    interrupt::checked(polygons.iter().flat_map(rings).flat_map(|ring| ring.lines()))
        .map(|edge| (direction(edge.start), direction(edge.end)))
        .filter(|(a, b)| a != b)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct SpaceBox {
    pub min: Vector,
    pub max: Vector,
}

impl SpaceBox {
    /// The box of a polygon's edges, which may bulge past their ends.
    pub fn of_edges(polygon: &Polygon) -> Self {
        let first = direction(polygon.exterior()[0]);
        arcs(std::slice::from_ref(polygon)).fold(Self { min: first, max: first }, |all, (a, b)| {
            let normal = unit(cross(a, minus(b, a)));
            let (leaving, arriving) = (cross(normal, a), cross(normal, b));
            let turn = from_fn(|i| match leaving[i] * arriving[i] < 0.0 {
                true => a[i].hypot(leaving[i]).copysign(leaving[i]),
                false => b[i],
            });
            all.hull(Self { min: b, max: b }).hull(Self { min: turn, max: turn })
        })
    }

    /// The least and the most that PostGIS's box can be for a polygon whose edges have this one.
    pub fn of_polygon(self) -> [Self; 2] {
        [-SIDE_ERROR, SIDE_ERROR].map(|error| self.grown(error).with_axes())
    }

    /// `gbox_check_poles`: a box that an axis runs through reaches to where that leaves the earth.
    fn with_axes(mut self) -> Self {
        for axis in [2, 1, 0] {
            if (0..3).all(|i| i == axis || (self.min[i] < 0.0 && self.max[i] > 0.0)) {
                let (is_above, is_below) = (self.min[axis] > 0.0, self.max[axis] < 0.0);
                self.min[axis] = if is_above { self.min[axis] } else { -1.0 };
                self.max[axis] = if is_below { self.max[axis] } else { 1.0 };
            }
        }
        self
    }

    /// As it is stored with a value: rounded outwards to single precision.
    pub fn stored(self) -> Self {
        let down = super::boxes::float_below;
        Self {
            min: self.min.map(|side| down(side).into()),
            max: self.max.map(|side| (-down(-side)).into()),
        }
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            min: from_fn(|i| self.min[i].min(other.min[i])),
            max: from_fn(|i| self.max[i].max(other.max[i])),
        }
    }

    pub fn grown(self, by: f64) -> Self {
        Self { min: self.min.map(|side| side - by), max: self.max.map(|side| side + by) }
    }

    pub fn contains(self, point: Vector) -> bool {
        (0..3).all(|i| self.min[i] <= point[i] && point[i] <= self.max[i])
    }

    /// Each bit of `corner` chooses the upper side on one axis.
    pub fn corner(self, corner: usize) -> Vector {
        from_fn(|i| if corner >> i & 1 == 0 { self.min[i] } else { self.max[i] })
    }

    /// `gbox_pt_outside`: the box grows by a minute of arc, then by two, and so on, until the place
    /// under one of its corners is not in the box itself.
    fn outside_place(self) -> Option<Vector> {
        let growths = std::iter::successors(Some(PI / 180.0 / 60.0), |by| Some(2.0 * by));
        growths.take_while(|&by| by < PI).find_map(|by| {
            let grown = Self {
                min: self.min.map(|side| if side > -1.0 { side - by } else { side }),
                max: self.max.map(|side| if side < 1.0 { side + by } else { side }),
            };
            let corners = [0b000, 0b010, 0b100, 0b001, 0b011, 0b101, 0b110, 0b111];
            corners.into_iter().map(|i| unit(grown.corner(i))).find(|&place| !self.contains(place))
        })
    }
}

/// The outside place of each box that takes every side from one of these two. There is just one,
/// unless a side is at a round number such as sin 30°, where the last bit decides how it is stored.
pub(super) fn outside_places([least, most]: [SpaceBox; 2]) -> Option<Vec<Vector>> {
    let (mins, maxes) =
        (SpaceBox { min: least.min, max: most.min }, SpaceBox { min: least.max, max: most.max });
    let mut places: Vec<Vector> = Vec::new();
    for sides in 0..64 {
        let place = SpaceBox { min: mins.corner(sides), max: maxes.corner(sides >> 3) };
        let place = place.outside_place()?;
        if places.iter().all(|&known| chord(known, place) > PLACE_ERROR) {
            places.push(place);
        }
    }
    Some(places)
}
