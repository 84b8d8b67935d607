//! A box as a centre and a size, and a rough test of two of them on a flat map.

use crate::curve::longitude::Longitudes;
use crate::packed_tree::Item;
use crate::search::gist::Envelope;
use crate::{Key, Rect};

/// A step of latitude on a sphere of the Earth's size. One of longitude is twice that at the equator.
const METERS_PER_STEP: f64 = 20_015_000.0 / u32::MAX as f64;

/// How a probe must lie against a box of the other side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contact {
    Intersects,
    Covers,
    Within,
}

/// A condition on two values, as far as their boxes can tell.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub contact: Contact,
    /// Values that are this far apart still intersect.
    pub meters: f64,
}

impl Contact {
    /// The same contact, with its operands swapped.
    pub fn commuted(self) -> Self {
        match self {
            Self::Intersects => Self::Intersects,
            Self::Covers => Self::Within,
            Self::Within => Self::Covers,
        }
    }
}

/// How much of its box a value is taken to fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outline {
    Box,
    Ellipse,
}

/// Both arrays are in steps of longitude, and then of latitude.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub middle: [u32; 2],
    pub half_size: [f32; 2],
}

impl Footprint {
    /// `None` if the envelope is empty.
    pub fn new(envelope: Envelope) -> Option<Self> {
        let (center, size) = envelope.center_and_size()?;
        Some(Self {
            middle: center.steps().into(),
            half_size: size.map(|steps| steps as f32 / 2.0),
        })
    }

    pub fn center(self) -> Key {
        Key::from_steps(self.middle[0], self.middle[1])
    }

    /// The steps between the centres on each axis, the short way round.
    fn offset(self, other: Self) -> [f32; 2] {
        let east = self.middle[0].wrapping_sub(other.middle[0]) as i32;
        [east.unsigned_abs() as f32, self.middle[1].abs_diff(other.middle[1]) as f32]
    }
}

/// What bounds a group of boxes.
#[derive(Clone, Copy)]
pub(super) struct Group {
    centers: Rect,
    /// The greatest of any, on each axis.
    half_size: [f32; 2],
}

impl Item for Footprint {
    type Bounds = Group;

    fn bounds(&self) -> Group {
        let [x, y] = self.middle;
        Group { centers: Rect { west: x, south: y, east: x, north: y }, half_size: self.half_size }
    }

    fn union(a: Group, b: Group) -> Group {
        let half_size = [0, 1].map(|axis| a.half_size[axis].max(b.half_size[axis]));
        Group { centers: a.centers.hull(b.centers), half_size }
    }
}

/// A box of one side, and what is asked of the other side's.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    footprint: Footprint,
    /// Its own, and the other side's.
    outlines: [Outline; 2],
    contact: Contact,
    /// The test's distance, in steps on each axis.
    reach: [f32; 2],
    /// Its position in the sample that is searched, in a self-join.
    pub itself: Option<usize>,
}

impl Probe {
    pub fn new(
        footprint: Footprint,
        outlines: [Outline; 2],
        test: Test,
        itself: Option<usize>,
    ) -> Self {
        let north = test.meters.min(1e9) / METERS_PER_STEP;
        let east = north / 2.0 / footprint.center().position().y.to_radians().cos().max(1e-9);
        Self {
            footprint,
            outlines,
            contact: test.contact,
            reach: [east as f32, north as f32],
            itself,
        }
    }

    /// Whether any box of the group may match.
    #[inline]
    pub fn may_match(&self, group: &Group, widening: f32) -> bool {
        let (Rect { west, south, east, north }, [x, y]) = (group.centers, self.footprint.middle);
        let gap = [Longitudes { west, east }.gap(x), y.abs_diff(y.max(south).min(north))];
        self.is_near(gap.map(|steps| steps as f32), group.half_size, widening)
    }

    /// Whether a box of this size reaches the probe on both axes, from a centre this far away.
    #[inline]
    fn is_near(&self, offset: [f32; 2], half_size: [f32; 2], widening: f32) -> bool {
        let room =
            |axis: usize| self.footprint.half_size[axis] + half_size[axis] + self.reach[axis];
        (offset[0] <= room(0) * widening) & (offset[1] <= room(1) * widening)
    }

    /// The centres of the boxes that match lie in a rectangle with rounded corners (a Minkowski
    /// sum), which `widening` scales up.
    #[inline]
    pub fn matches(&self, other: Footprint, widening: f32) -> bool {
        let offset = self.footprint.offset(other);
        if !self.is_near(offset, other.half_size, widening) {
            return false;
        }
        let signs = match self.contact {
            Contact::Intersects => [1.0, 1.0],
            Contact::Covers => [1.0, -1.0],
            Contact::Within => [-1.0, 1.0],
        };
        let into_corner = |axis: usize| {
            let (mut straight, mut round) = (0.0, self.reach[axis]);
            for (side, footprint) in [self.footprint, other].iter().enumerate() {
                match self.outlines[side] {
                    Outline::Box => straight += signs[side] * footprint.half_size[axis],
                    Outline::Ellipse => round += footprint.half_size[axis],
                }
            }
            let beyond = offset[axis] / widening - straight;
            if beyond <= 0.0 { 0.0 } else { beyond / round }
        };
        into_corner(0).powi(2) + into_corner(1).powi(2) <= 1.0
    }
}
