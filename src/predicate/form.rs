//! What a predicate means for a key, once its other arguments are known.

use geoprefix_core::region::{Complement, Disc, Intersection, Union, Unknown};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region, Target};
use serde::{Deserialize, Serialize};

use super::operand::{Kind, Operand};
use crate::pg::catalog::Declared;
use crate::pg::value::Value;
use crate::types::planar::{coord, extent};

/// The selectivity of a region of which nothing is known.
pub const UNKNOWN_SELECTIVITY: f64 = 0.001;
/// The radius that is assumed when the planner can't tell.
pub(super) const UNKNOWN_METERS: f64 = 1000.0;

/// A predicate as a key sees it. It can be kept in a plan.
///
/// Its arguments are the other operand, then the radius or the limit if there is one, and on a plane
/// the extent.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub(super) other: Kind,
    pub(super) reach: Reach,
}

/// How near the key must be to the other operand.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Reach {
    Inside,
    /// As in `zkey_dwithin`, where a radius of NaN matches nothing.
    Radius,
    /// The distance is `<=`, `<`, `>=` or `>` a limit. PostgreSQL puts NaN above every number.
    AtMost,
    Below,
    AtLeast,
    Above,
}

impl Form {
    /// The keys for which the predicate is true, or too close to tell.
    pub(super) fn region(self, args: &[Value]) -> Box<dyn Region> {
        let Some(other) = Operand::of(args[0]) else {
            let disc = Disc::new(extent(args[2].get()), coord(args[0].get()), args[1].get());
            return disc.map_or_else(|| Box::new(Unknown) as _, |disc| Box::new(disc) as _);
        };
        self.reach.region(other, args.get(1).map_or(0.0, |&meters| meters.get()))
    }

    /// Whether its region may find a key too close to tell.
    pub(super) fn may_be_in_doubt(self) -> bool {
        self.other == Kind::PlanePoint
    }

    /// The same, but true also where the distance equals the limit.
    pub fn or_equal(self) -> Self {
        match self.reach {
            Reach::Below => Self { reach: Reach::AtMost, ..self },
            Reach::Above => Self { reach: Reach::AtLeast, ..self },
            _ => self,
        }
    }

    /// What a nearest-first search measures from. `None` if every distance is NULL.
    pub fn target(self, argument: Value) -> Option<Box<dyn Target>> {
        Operand::of(argument)?.target()
    }

    /// The function that prunes partitions at run time. It takes a position and then the arguments.
    pub fn bounds(self) -> Option<Declared> {
        let (name, symbol) = match (self.other, self.reach) {
            // All but a circle touches nearly every partition.
            (_, Reach::AtLeast | Reach::Above) => return None,
            (Kind::Key, _) => (c"geoprefix_bound", "bound_of_circle"),
            (Kind::BBox, _) => (c"geoprefix_bound", "bound_of_box"),
            (Kind::Cell, _) => (c"geoprefix_bound", "bound_of_cell"),
            (Kind::Circle, _) => (c"geoprefix_bound", "bound_of_zcircle"),
            (Kind::PlanePoint, _) => (c"geoprefix_bound", "bound_of_disc"),
            (Kind::Shape, Reach::Inside) => (c"geoprefix_bound", "bound_of_shape"),
            (Kind::Shape, _) => (c"geoprefix_corridor_bound", "bound_of_corridor"),
        };
        Some(Declared { name, symbol })
    }

    /// Its selectivity when some arguments are unknown, as in a join. Those are `None`.
    pub fn estimate(self, args: &[Option<Value>], density: &Density) -> f64 {
        let radius = args.get(1).copied().flatten().map(Value::get::<f64>);
        let in_circle = || {
            // People search where the data is, so take its middle latitude.
            let middle = density.keys.get(density.keys.len() / 2).copied();
            let center = Operand::Key(middle.unwrap_or(Key::from_bigint(i64::MAX / 2)));
            let circle = Reach::Radius.region(center, radius.unwrap_or(UNKNOWN_METERS));
            density.selectivity_near_a_row(&*circle)
        };
        match (self.other, self.reach) {
            (Kind::PlanePoint, _) => {
                let plane = args[2].map(|corners| extent(corners.get()));
                let disc =
                    plane.zip(radius).and_then(|(plane, r)| Disc::new(plane, plane.center(), r));
                disc.map_or(UNKNOWN_SELECTIVITY, |disc| density.selectivity_near_a_row(&disc))
            }
            (_, Reach::AtLeast | Reach::Above) => 1.0 - in_circle(),
            (Kind::Key | Kind::Circle, _) => in_circle(),
            (_, Reach::Inside) => UNKNOWN_SELECTIVITY,
            // A corridor holds at least a circle of its radius, and at least its shape.
            _ => in_circle().max(UNKNOWN_SELECTIVITY),
        }
    }
}

impl Reach {
    pub(super) fn region(self, other: Operand, meters: f64) -> Box<dyn Region> {
        let beyond = |meters| {
            // The distance to an empty shape is NULL.
            let is_empty =
                matches!(other, Operand::Shape(shape) if shape.prepared().edge_count() == 0);
            let nearer = || other.region_within(meters).unwrap_or_else(nowhere);
            (!is_empty).then(|| Box::new(Complement(nearer())) as _)
        };
        let region = match self {
            Self::Inside => other.region(),
            Self::AtMost | Self::Below if meters.is_nan() => other.region_within(f64::INFINITY),
            _ if meters.is_nan() => None,
            Self::Radius | Self::AtMost => other.region_within(meters),
            Self::Below => other.region_within(meters.next_down()),
            Self::AtLeast => beyond(meters.next_down()),
            Self::Above => beyond(meters),
        };
        region.unwrap_or_else(nowhere)
    }
}

pub(super) fn nowhere() -> Box<dyn Region> {
    Box::new(Union::new(Vec::new()))
}

pub fn everywhere() -> Box<dyn Region> {
    Box::new(Intersection(Vec::new()))
}
