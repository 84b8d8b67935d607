//! The predicates between two operands, such as `key <@ box`, `shape && shape` or `ST_DWithin`.
//!
//! [`TABLE`] has a row for each function. The scan, the join and the pruning [read](reading) a call as a
//! region of keys, GiST and GIN look their operators up by strategy number, and the estimates read a
//! call as a test of two bounding boxes. No code outside this folder names a particular predicate.

mod condition;
mod form;
mod functions;
mod join;
mod operand;
mod postgis;
mod ranges;
mod reading;
#[cfg(any(test, feature = "pg_test"))]
mod tests;

use geoprefix_core::statistics::boxes::Contact::{self, Covers, Intersects, Within};

pub use condition::Condition;
pub use form::{Form, NearestFirst, UNKNOWN_SELECTIVITY, everywhere, nowhere};
pub use join::{HeldShape, JoinMethod, JoinReading, reach_of, read_join, region_to_keep};
pub use operand::{Identity, Kind, Operand};
pub use ranges::RUN_TIME_RANGES;
pub use reading::{BoxCondition, Reading, is_call, needs_estimate, read_distance, read_predicate};

use crate::pg::catalog;
use crate::pg::expr::Call;
use Detail::{Boxes, Interiors, OnSphere, OnSpheroid, Overlaps, Touches};
use Kind::{BBox, Cell, Circle, Geography, Geometry, Key, PlanePoint, Shape};

/// One function. Each is strict: it is not true if an argument is NULL.
pub struct Predicate {
    /// The Rust function behind it, or for PostGIS's types the C function.
    symbol: &'static str,
    /// The types of its first two arguments.
    pub operands: [Kind; 2],
    /// How the first must lie against the second. For a key, all three mean the same.
    pub contact: Contact,
    pub syntax: Syntax,
    /// The number of its operator in GiST's and GIN's classes for the first operand, or 0.
    pub strategy: u16,
    detail: Detail,
}

/// How a function differs from the plain meaning of its row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    None,
    /// It compares bounding boxes.
    Boxes,
    /// A point on the other's boundary is not within it.
    Interiors,
    OnSphere,
    OnSpheroid,
    /// Only some of the shapes that intersect pass.
    Overlaps,
    Touches,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `f(a, b)`
    Plain,
    /// `f(a, b, radius)`, which is true if they come that close. On a plane, its extent follows.
    Radius,
    /// `f(a, b)` is their distance, which a query compares with a limit or orders by.
    Distance,
}

const TABLE: &[Predicate] = &[
    radius("zkey_dwithin", Key, Key),
    distance("zkey_distance", Key, Key),
    plain("zkey_in_box", Key, Intersects, BBox),
    plain("zbox_holds_key", BBox, Intersects, Key),
    plain("zkey_in_cell", Key, Intersects, Cell),
    plain("zcell_holds_key", Cell, Intersects, Key),
    plain("zkey_in_circle", Key, Intersects, Circle),
    plain("zcircle_holds_key", Circle, Intersects, Key).strategy(1),
    plain("zkey_in_shape", Key, Intersects, Shape),
    plain("zshape_holds_key", Shape, Intersects, Key).strategy(1),
    radius("zshape_dwithin", Shape, Key),
    distance("zkey_shape_distance", Key, Shape),
    distance("zshape_distance", Shape, Key).strategy(15),
    radius("zkey_planar_dwithin", PlanePoint, PlanePoint),
    plain("zshape_meets_shape", Shape, Intersects, Shape).strategy(2),
    plain("zshape_holds_shape", Shape, Covers, Shape).strategy(3),
    plain("zshape_in_shape", Shape, Within, Shape).strategy(4),
    plain("zshape_overlaps", Shape, Intersects, Shape).detail(Overlaps),
    plain("zshape_touches", Shape, Intersects, Shape).detail(Touches),
    radius("zshape_within_distance", Shape, Shape),
    distance("zshape_separation", Shape, Shape),
    plain("zshape_meets_box", Shape, Intersects, BBox).strategy(5),
    plain("zshape_holds_box", Shape, Covers, BBox).strategy(6),
    plain("zshape_in_box", Shape, Within, BBox).strategy(7),
    plain("zshape_in_reach", Shape, Intersects, Circle).strategy(8),
    plain("zbox_meets_shape", BBox, Intersects, Shape),
    plain("zbox_holds_shape", BBox, Covers, Shape),
    plain("zbox_in_shape", BBox, Within, Shape),
    plain("zcircle_meets_box", Circle, Intersects, BBox).strategy(5),
    plain("zbox_meets_circle", BBox, Intersects, Circle),
    plain("gserialized_overlaps_2d", Geometry, Intersects, Geometry).detail(Boxes),
    plain("gserialized_within_2d", Geometry, Within, Geometry).detail(Boxes),
    plain("gserialized_contains_2d", Geometry, Covers, Geometry).detail(Boxes),
    plain("ST_Intersects", Geometry, Intersects, Geometry),
    plain("within", Geometry, Within, Geometry).detail(Interiors),
    plain("contains", Geometry, Covers, Geometry).detail(Interiors),
    plain("coveredby", Geometry, Within, Geometry),
    plain("covers", Geometry, Covers, Geometry),
    radius("LWGEOM_dwithin", Geometry, Geometry),
    distance("ST_Distance", Geometry, Geometry),
    distance("LWGEOM_distance_ellipsoid", Geometry, Geometry).detail(OnSpheroid),
    plain("geography_intersects", Geography, Intersects, Geography),
    plain("geography_coveredby", Geography, Within, Geography),
    plain("geography_covers", Geography, Covers, Geography),
    radius("geography_dwithin", Geography, Geography),
    distance("geography_distance", Geography, Geography),
    distance("geography_distance_knn", Geography, Geography).detail(OnSphere),
];

const fn plain(symbol: &'static str, first: Kind, contact: Contact, second: Kind) -> Predicate {
    Predicate {
        symbol,
        operands: [first, second],
        contact,
        syntax: Syntax::Plain,
        strategy: 0,
        detail: Detail::None,
    }
}

const fn radius(symbol: &'static str, first: Kind, second: Kind) -> Predicate {
    Predicate { syntax: Syntax::Radius, ..plain(symbol, first, Intersects, second) }
}

const fn distance(symbol: &'static str, first: Kind, second: Kind) -> Predicate {
    Predicate { syntax: Syntax::Distance, ..plain(symbol, first, Intersects, second) }
}

impl Predicate {
    const fn strategy(self, strategy: u16) -> Self {
        Self { strategy, ..self }
    }

    const fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Whether its contact says all that it means.
    pub fn is_plain_contact(&self) -> bool {
        self.detail == Detail::None
    }

    pub fn is_postgis(&self) -> bool {
        matches!(self.operands[0], Geometry | Geography)
    }

    pub fn of(call: &Call<'_>) -> Option<&'static Self> {
        let own = catalog::symbol(call.function);
        let symbol = own
            .or_else(|| catalog::postgis_symbol(call.function))
            .filter(|_| call.args.len() >= 2)?;
        TABLE
            .iter()
            .find(|predicate| predicate.symbol == symbol && predicate.is_postgis() == own.is_none())
    }

    /// Those that an index of this kind of value can serve.
    pub fn indexed(kind: Kind) -> impl Iterator<Item = &'static Self> {
        TABLE
            .iter()
            .filter(move |predicate| predicate.strategy != 0 && predicate.operands[0] == kind)
    }
}
