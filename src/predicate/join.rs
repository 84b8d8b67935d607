//! Reads a predicate as a way to join: one side's rows are built into a table that the other probes.

use geoprefix_core::Region;
use geoprefix_core::region::StoredCircle;
use geoprefix_core::search::gist::Envelope;
use serde::{Deserialize, Serialize};

use super::form::{Form, Reach};
use super::operand::{Kind, Operand};
use super::reading::{Use, read_predicate};
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Query;
use crate::pg::value::Value;

/// Metres by which a circle is widened. The distance to a shape is right to a millimetre.
const DOUBT: f64 = 0.01;

/// How a join finds the pairs that a predicate may be true for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinMethod {
    /// The probe is a key, and the build side's arguments make a region of this form.
    Regions(Form),
    /// The probe's bounding box must meet that of the build side's operand, which a radius may follow.
    /// The SQL predicate then tests each such pair.
    Boxes,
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
            (has_box && !matches!(reach, Some(Reach::AtLeast | Reach::Above)))
                .then_some(JoinReading { method: JoinMethod::Boxes, probe, build })
        })
    });
    by_regions.chain(by_boxes).collect()
}

/// The region of a build row. A shape is prepared for the join alone, and bypasses the cache.
pub fn region_to_keep(form: Form, args: &[Value]) -> Box<dyn Region> {
    match (form, Operand::of(args[0])) {
        (Form::Own { reach, .. }, Some(Operand::Shape(shape))) => {
            let meters = args.get(1).map_or(0.0, |meters| meters.get());
            reach.region(Operand::Shape(shape.uncached()), meters)
        }
        _ => form.region(args),
    }
}

/// What an operand must meet to pass a predicate with these arguments, for [`JoinMethod::Boxes`].
pub fn reach_of(args: &[Value]) -> Envelope {
    let widened = |center, meters: f64| {
        // PostgreSQL puts a limit of NaN above every distance.
        let meters = if meters.is_nan() { f64::INFINITY } else { meters + DOUBT };
        Envelope::of_circle(StoredCircle::new(center, meters))
    };
    match (Operand::of(args[0]).expect("the predicate is one of ours"), args.get(1)) {
        (Operand::Key(center), Some(meters)) => widened(center, meters.get()),
        (Operand::Circle(circle), _) if !circle.is_empty() => {
            widened(circle.center(), circle.meters())
        }
        (operand, _) => operand.envelope(),
    }
}
