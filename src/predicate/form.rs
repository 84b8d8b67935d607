//! What a predicate means for a key, once its other arguments are known.

use geoprefix_core::postgis::{Question, Slack};
use geoprefix_core::region::{Complement, Disc, Intersection, Union, Unknown};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region, Target};
use pgrx::pg_sys;
use serde::{Deserialize, Serialize};

use super::operand::{Kind, Operand};
use super::postgis::{PostgisForm, Surface};
use super::ranges::QUESTIONS;
use crate::pg::catalog::Declared;
use crate::pg::expr::Expr;
use crate::pg::planner::Query;
use crate::pg::value::Value;
use crate::types::planar::{coord, extent};

/// The selectivity of a region of which nothing is known.
pub const UNKNOWN_SELECTIVITY: f64 = 0.001;
/// What PostGIS assumes. Going by that keeps our paths comparable with those of its index.
const POSTGIS_SELECTIVITY: f64 = 0.0001;
const METERS_PER_DEGREE: f64 = 111_195.0;
/// The radius that is assumed when the planner can't tell.
pub(super) const UNKNOWN_METERS: f64 = 1000.0;

/// A predicate as a key sees it. It can be kept in a plan.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// Its arguments are the other operand, then the radius or the limit if there is one, and on a
    /// plane the extent.
    Own {
        other: Kind,
        reach: Reach,
    },
    Postgis(PostgisForm),
}

/// How a search can find rows in the order of a distance.
pub struct NearestFirst {
    pub target: Box<dyn Target>,
    /// How far the query's distance may be from the target's, if it is not the very same.
    pub slack: Option<Slack>,
}

/// How near the key must be to the other operand.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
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
        let reach = match self {
            Self::Own { reach, .. } => reach,
            Self::Postgis(form) => return form.region(args),
        };
        let Some(other) = Operand::of(args[0]) else {
            let disc = Disc::new(extent(args[2].get()), coord(args[0].get()), args[1].get());
            return disc.map_or_else(|| Box::new(Unknown) as _, |disc| Box::new(disc) as _);
        };
        reach.region(other, args.get(1).map_or(0.0, |&meters| meters.get()))
    }

    pub fn is_postgis(self) -> bool {
        matches!(self, Self::Postgis(_))
    }

    /// Whether it has a radius or a limit.
    pub fn has_distance(self) -> bool {
        match self {
            Self::Own { reach, .. } => reach != Reach::Inside,
            Self::Postgis(form) => form.distance_at().is_some(),
        }
    }

    /// Whether its region may find a key too close to tell.
    pub fn may_be_in_doubt(self) -> bool {
        matches!(self, Self::Postgis(_) | Self::Own { other: Kind::PlanePoint, .. })
    }

    /// The same, but true also where the distance equals the limit. For PostGIS's distances that is
    /// too close to tell in any case.
    pub fn or_equal(self) -> Self {
        match self {
            Self::Own { other, reach: Reach::Below } => Self::Own { other, reach: Reach::AtMost },
            Self::Own { other, reach: Reach::Above } => Self::Own { other, reach: Reach::AtLeast },
            _ => self,
        }
    }

    /// For a distance. `None` if the keys say nothing of it, as when every distance is NULL.
    pub fn nearest_first(self, args: &[Value]) -> Option<NearestFirst> {
        Some(match self {
            Self::Own { .. } => {
                NearestFirst { target: Operand::of(args[0])?.target()?, slack: None }
            }
            Self::Postgis(form) => {
                let ordering = form.ordering(args)?;
                NearestFirst { target: ordering.target, slack: Some(ordering.slack) }
            }
        })
    }

    /// The function that gives the ends of its ranges at run time, and the arguments that follow the
    /// position of an end.
    pub fn bounds<'q>(
        self,
        query: Query<'q>,
        args: &[Expr<'q>],
    ) -> Option<(Declared, Vec<Expr<'q>>)> {
        let form = match self {
            Self::Own { other, reach } => {
                return Some((Self::own_bounds(other, reach)?, args.to_vec()));
            }
            Self::Postgis(form) => form,
        };
        let question = QUESTIONS.iter().position(|&question| question == form.question)?;
        let is_on_globe = match form.surface {
            Surface::GeometryOnWgs84 | Surface::GeometryOnGiven => return None,
            surface => surface != Surface::Plane,
        };
        let args = vec![
            query.integer(question as i32),
            query.constant(pg_sys::BOOLOID, is_on_globe),
            query.integer(form.srid),
            args[0].as_bytes()?,
            form.distance_at()
                .map_or_else(|| query.constant(pg_sys::FLOAT8OID, 0.0), |at| args[at]),
        ];
        Some((Declared { name: c"geoprefix_postgis_bound", symbol: "bound_of_postgis" }, args))
    }

    pub(super) fn own_bounds(other: Kind, reach: Reach) -> Option<Declared> {
        let (name, symbol) = match (other, reach) {
            // All but a circle touches nearly every partition.
            (_, Reach::AtLeast | Reach::Above) => return None,
            (Kind::Key, _) => (c"geoprefix_bound", "bound_of_circle"),
            (Kind::BBox, _) => (c"geoprefix_bound", "bound_of_box"),
            (Kind::Cell, _) => (c"geoprefix_bound", "bound_of_cell"),
            (Kind::Circle, _) => (c"geoprefix_bound", "bound_of_zcircle"),
            (Kind::PlanePoint, _) => (c"geoprefix_bound", "bound_of_disc"),
            (Kind::Shape, Reach::Inside) => (c"geoprefix_bound", "bound_of_shape"),
            (Kind::Shape, _) => (c"geoprefix_corridor_bound", "bound_of_corridor"),
            (Kind::Geometry | Kind::Geography, _) => return None,
        };
        Some(Declared { name, symbol })
    }

    /// Its selectivity when some arguments are unknown, as in a join. Those are `None`.
    pub fn estimate(self, args: &[Option<Value>], density: &Density) -> f64 {
        let number = |at: usize| args.get(at).copied().flatten().map(Value::get::<f64>);
        let (other, reach, radius) = match self {
            Self::Own { other, reach } => (other, reach, number(1)),
            Self::Postgis(form) => {
                let Some(at) = form.distance_at() else { return POSTGIS_SELECTIVITY };
                let unit = if form.surface == Surface::Plane { METERS_PER_DEGREE } else { 1.0 };
                let is_beyond = form.question == Question::DistanceAtLeast;
                let reach = if is_beyond { Reach::AtLeast } else { Reach::Radius };
                (Kind::Key, reach, number(at).map(|distance| distance * unit))
            }
        };
        let in_circle = || {
            // People search where the data is, so take its middle latitude.
            let middle = density.keys.get(density.keys.len() / 2).copied();
            let center = Operand::Key(middle.unwrap_or(Key::from_bigint(i64::MAX / 2)));
            let circle = Reach::Radius.region(center, radius.unwrap_or(UNKNOWN_METERS));
            density.selectivity_near_a_row(&*circle)
        };
        match (other, reach) {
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

pub fn nowhere() -> Box<dyn Region> {
    Box::new(Union::new(Vec::new()))
}

pub fn everywhere() -> Box<dyn Region> {
    Box::new(Intersection(Vec::new()))
}
