//! What a key says about an operator: GiST calls this consistency.

use std::rc::Rc;

use super::envelope::Envelope;
use crate::Relation::{Inside, Outside};
use crate::region::{BBox, Circle, StoredCircle};
use crate::shape::Prepared;
use crate::{Key, Region, Relation};

/// Whether a row passes, as far as its key can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    No,
    /// The operator has to be tested on the row.
    Maybe,
    Yes,
}

/// A condition on the indexed values, ready to be tested against many keys.
pub struct Search {
    /// Whatever matches has a point in this.
    reach: Envelope,
    test: Test,
}

/// What is asked of a key that intersects the search's reach.
#[expect(clippy::large_enum_variant, reason = "a scan has one, and a box would cost an allocation")]
enum Test {
    Recheck,
    Covers,
    IntersectsBox,
    WithinBox,
    Intersects(Rc<Prepared>),
    Within(Rc<Prepared>),
    /// A shape with no point in `outer` is too far away. One with a point in `inner` is not.
    Near {
        outer: Circle,
        inner: Option<Circle>,
    },
}

impl Search {
    /// Finds the values that may have a point in `reach`, and vouches for none. This is the only
    /// search that suits the keys of circles.
    pub fn candidates(reach: Envelope) -> Self {
        Self { reach, test: Test::Recheck }
    }

    /// The shapes that contain a box, or the shape that has this envelope.
    pub fn covers(inner: Envelope) -> Self {
        Self { reach: inner, test: Test::Covers }
    }

    pub fn intersects_box(bbox: BBox) -> Self {
        Self { reach: bbox.into(), test: Test::IntersectsBox }
    }

    pub fn within_box(bbox: BBox) -> Self {
        Self { reach: bbox.into(), test: Test::WithinBox }
    }

    /// `envelope` is that of `shape`.
    pub fn intersects(shape: Rc<Prepared>, envelope: Envelope) -> Self {
        Self { reach: envelope, test: Test::Intersects(shape) }
    }

    /// `envelope` is that of `shape`.
    pub fn within(shape: Rc<Prepared>, envelope: Envelope) -> Self {
        Self { reach: envelope, test: Test::Within(shape) }
    }

    /// The shapes within `meters` of `center`. A negative or NaN radius matches nothing.
    pub fn near(center: Key, meters: f64) -> Self {
        /// Metres. The distance to a shape is right to a millimetre.
        const DOUBT: f64 = 0.01;
        let Some(outer) = Circle::new(center, meters + DOUBT).filter(|_| meters >= 0.0) else {
            return Self::candidates(Envelope::EMPTY);
        };
        let inner = Circle::new(center, meters - DOUBT);
        let reach = Envelope::of_circle(StoredCircle::new(center, meters + DOUBT));
        Self { reach, test: Test::Near { outer, inner } }
    }

    /// If not, nothing that has this key or lies under it matches. It never panics.
    #[inline]
    pub fn reaches(&self, key: Envelope) -> bool {
        self.reach.intersects(key)
    }

    /// Whether any row under an inner page's key may match.
    #[inline]
    pub fn may_match(&self, key: Envelope) -> bool {
        self.reaches(key) && self.may_match_in_reach(key)
    }

    fn may_match_in_reach(&self, key: Envelope) -> bool {
        match &self.test {
            Test::Recheck | Test::IntersectsBox | Test::WithinBox => true,
            Test::Covers => self.reach.sides().iter().all(|&side| key.intersects(side)),
            Test::Intersects(shape) | Test::Within(shape) => !lies(key, Outside, &**shape),
            Test::Near { outer, .. } => !lies(key, Outside, outer),
        }
    }

    /// Whether the row that has this key matches.
    #[inline]
    pub fn leaf(&self, key: Envelope) -> Verdict {
        if self.may_match(key) { self.judge_candidate(key) } else { Verdict::No }
    }

    /// The shape has a vertex in each of the key's sides. So it intersects a region that contains
    /// any side, and is not within one that misses any.
    fn judge_candidate(&self, key: Envelope) -> Verdict {
        let any_side = |test: &dyn Fn(Envelope) -> bool| key.sides().into_iter().any(test);
        let is_proved = match &self.test {
            Test::WithinBox | Test::Within(_) if any_side(&|side| !self.may_match(side)) => {
                return Verdict::No;
            }
            Test::Recheck | Test::Covers | Test::Near { inner: None, .. } => false,
            Test::IntersectsBox => any_side(&|side| self.reach.covers(side)),
            Test::WithinBox => self.reach.covers(key),
            Test::Intersects(shape) => any_side(&|side| lies(side, Inside, &**shape)),
            Test::Within(shape) => lies(key, Inside, &**shape),
            Test::Near { inner: Some(inner), .. } => any_side(&|side| lies(side, Inside, inner)),
        };
        if is_proved { Verdict::Yes } else { Verdict::Maybe }
    }
}

/// Whether all of `key` has this relation to `region`. Shapes and circles answer for the whole
/// area between a rectangle's corners, not just for the keys in it.
fn lies(key: Envelope, relation: Relation, region: &impl Region) -> bool {
    key.all_parts(|part| region.relate(part) == relation)
}
