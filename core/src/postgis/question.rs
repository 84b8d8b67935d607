//! What a PostGIS condition asks, and on what surface.

use serde::{Deserialize, Serialize};

use super::spheroid::Spheroid;

/// Where PostGIS measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    /// `geometry`, in degrees.
    Plane,
    Geography(Spheroid),
    /// `ST_DistanceSpheroid`.
    GeometryOnSpheroid(Spheroid),
}

/// What is asked of the column's point, against the other operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Question {
    /// `column && other`
    BoxOverlaps,
    /// `column @ other`
    BoxInside,
    /// `column ~ other`
    BoxContains,
    Intersects,
    /// Also `ST_Contains(other, column)`.
    Within,
    /// Also `ST_Covers(other, column)`.
    CoveredBy,
    /// `ST_Contains(column, other)`
    Contains,
    /// `ST_Covers(column, other)`
    Covers,
    DWithin,
    /// A distance compared by `<` or `<=`.
    DistanceAtMost,
    /// A distance compared by `>` or `>=`.
    DistanceAtLeast,
}

impl Space {
    /// Whether the question is one that we know PostGIS's way of answering here.
    pub(super) fn has(self, question: Question) -> bool {
        use Question::*;
        match question {
            DistanceAtMost | DistanceAtLeast => true,
            Intersects | CoveredBy | Covers | DWithin => {
                !matches!(self, Self::GeometryOnSpheroid(_))
            }
            BoxOverlaps | BoxInside | BoxContains | Within | Contains => self == Self::Plane,
        }
    }
}

/// A limit on a distance. It is never NaN.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// A distance that equals the limit passes.
    UpTo(f64),
    /// It may pass or fail, so it is `Border`.
    Compared(f64),
}

impl Reach {
    pub fn limit(self) -> f64 {
        let (Self::UpTo(limit) | Self::Compared(limit)) = self;
        limit
    }

    /// Whether a point within a polygon surely passes, its distance being exactly zero.
    pub fn admits_zero(self) -> bool {
        match self {
            Self::UpTo(limit) => limit >= 0.0,
            Self::Compared(limit) => limit > 0.0,
        }
    }
}
