//! A box as a centre and a size, and a rough test of two of them on a flat map.

use super::{Contact, Outline, Test};
use crate::Key;
use crate::search::gist::Envelope;

/// A step of latitude on a sphere of the Earth's size. One of longitude is twice that at the equator.
const METERS_PER_STEP: f64 = 20_015_000.0 / u32::MAX as f64;

/// Both arrays hold steps of longitude, and then of latitude.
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

    /// Whether any box may match that is no larger than `largest`, and whose centre is within
    /// `spread` of that one's.
    #[inline]
    pub fn may_match(&self, largest: Footprint, spread: [f32; 2], widening: f32) -> bool {
        let offset = self.footprint.offset(largest);
        let is_near = |axis: usize| {
            let room = self.footprint.half_size[axis] + largest.half_size[axis] + self.reach[axis];
            offset[axis] <= spread[axis] + room * widening
        };
        is_near(0) & is_near(1)
    }

    /// The centres of the boxes that match lie in a rectangle with rounded corners (a Minkowski
    /// sum), which `widening` scales up.
    #[inline]
    pub fn matches(&self, other: Footprint, widening: f32) -> bool {
        if !self.may_match(other, [0.0; 2], widening) {
            return false;
        }
        let offset = self.footprint.offset(other);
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
