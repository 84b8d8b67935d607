//! Reads a predicate as a way to join: one side's rows are built into a table that the other probes.

use std::rc::Rc;

use geoprefix_core::Region;
use geoprefix_core::region::StoredCircle;
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::shape::{Prepared, SmallPolygon};
use geoprefix_core::statistics::boxes::Contact;
use serde::{Deserialize, Serialize};

use super::form::{Form, Reach};
use super::operand::{Kind, Operand};
use super::reading::{Use, read_predicate};
use super::{Detail, Predicate, Syntax};
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Query;
use crate::pg::value::Value;
use crate::types::ShapeArg;

/// Metres by which a circle is widened. The distance to a shape is right to a millimetre.
const DOUBT: f64 = 0.01;

/// How a join finds the pairs that a predicate may be true for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinMethod {
    /// The probe is a key, and the build side's arguments make a region of this form.
    Regions(Form),
    /// The probe's bounding box must meet that of the build side's operand, which a radius may follow.
    /// Each such pair is then tested: as two prepared shapes if it is that, or else by the SQL predicate.
    Boxes(Option<ShapeTest>),
}

/// A predicate between the probe's shape and the build side's.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShapeTest {
    Intersects,
    Covers,
    Within,
    Overlaps,
    Touches,
    /// Within the radius that follows the build side's shape.
    Near,
}

/// A shape that the join has prepared for itself, and holds for as long as its row.
pub struct HeldShape {
    shape: Rc<Prepared>,
    meters: f64,
}

impl HeldShape {
    pub fn new(args: &[Value]) -> Self {
        let shape = args[0].get::<ShapeArg>().uncached().prepared();
        Self { shape, meters: args.get(1).map_or(0.0, |meters| meters.get()) }
    }
}

impl ShapeTest {
    fn of(predicate: &Predicate, probe_side: usize) -> Option<Self> {
        let contact =
            if probe_side == 0 { predicate.contact } else { predicate.contact.commuted() };
        (predicate.operands == [Kind::Shape; 2]).then_some(())?;
        Some(match (predicate.syntax, predicate.detail, contact) {
            (Syntax::Distance, ..) => return None,
            (Syntax::Radius, ..) => Self::Near,
            (_, Detail::Overlaps, _) => Self::Overlaps,
            (_, Detail::Touches, _) => Self::Touches,
            (.., Contact::Intersects) => Self::Intersects,
            (.., Contact::Covers) => Self::Covers,
            (.., Contact::Within) => Self::Within,
        })
    }

    pub fn passes(self, probe: &HeldShape, build: &HeldShape) -> bool {
        let (probe, HeldShape { shape: build, meters }) = (&probe.shape, build);
        match self {
            Self::Intersects => probe.intersects(build),
            Self::Covers => probe.covers(build),
            Self::Within => build.covers(probe),
            Self::Overlaps => probe.overlaps(build),
            Self::Touches => probe.touches(build),
            Self::Near => probe.is_near(build, *meters),
        }
    }
}

pub struct JoinReading<'q> {
    pub method: JoinMethod,
    pub probe: Expr<'q>,
    pub build: Vec<Expr<'q>>,
}

/// Every way to join by a call, whichever relations its arguments use.
pub fn read_join<'q>(query: Query<'q>, call: &Call<'q>) -> Vec<JoinReading<'q>> {
    // A planar key can't be made of every point that the predicate takes.
    let by_regions = read_predicate(query, call)
        .into_iter()
        .filter(|reading| !matches!(reading.form, Form::Own { other: Kind::PlanePoint, .. }))
        .map(|reading| JoinReading {
            method: JoinMethod::Regions(reading.form),
            probe: reading.key,
            build: reading.args,
        });
    let by_boxes = Use::all_in(call).into_iter().flat_map(|Use { predicate, call, reach }| {
        (0..2).filter_map(move |side| {
            let has_box =
                matches!(predicate.operands[side], Kind::Shape | Kind::BBox | Kind::Circle);
            let mut build = call.args.clone();
            let probe = build.remove(side);
            let method = JoinMethod::Boxes(ShapeTest::of(predicate, side));
            (has_box && !matches!(reach, Some(Reach::AtLeast | Reach::Above)))
                .then_some(JoinReading { method, probe, build })
        })
    });
    by_regions.chain(by_boxes).collect()
}

/// The region of a build row. A shape is prepared for the join alone, and bypasses the cache.
pub fn region_to_keep(form: Form, args: &[Value]) -> Box<dyn Region> {
    match (form, Operand::of(args[0])) {
        (Form::Own { reach, .. }, Some(Operand::Shape(shape))) => {
            if reach == Reach::Inside
                && let Some(small) = shape.with_bytes(SmallPolygon::from_stored)
            {
                return Box::new(small);
            }
            let meters = args.get(1).map_or(0.0, |meters| meters.get());
            reach.region(Operand::Shape(shape.uncached()), meters)
        }
        _ => form.region(args),
    }
}

/// What an operand must meet to pass a predicate with these arguments, for [`JoinMethod::Boxes`].
pub fn reach_of(args: &[Value]) -> Envelope {
    // PostgreSQL puts a limit of NaN above every distance.
    let reach = |meters: f64| if meters.is_nan() { f64::INFINITY } else { meters + DOUBT };
    let circle = |center, meters| Envelope::of_circle(StoredCircle::new(center, reach(meters)));
    match (Operand::of(args[0]).expect("the predicate is one of ours"), args.get(1)) {
        (Operand::Key(center), Some(meters)) => circle(center, meters.get()),
        (Operand::Circle(own), _) if !own.is_empty() => circle(own.center(), own.meters()),
        (operand, Some(meters)) => operand.envelope().widened(reach(meters.get())),
        (operand, None) => operand.envelope(),
    }
}
