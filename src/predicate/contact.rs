//! Reads a condition as a test of two bounding boxes, which samples of them can estimate.

use geoprefix_core::statistics::extents::{Contact, Test};

use super::dwithin::UNKNOWN_METERS;
use super::spelling::Comparison;
use crate::pg::catalog;
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Query;
use crate::pg::value::Value;

/// A condition on two keys, boxes, cells, circles or shapes.
pub struct BoxCondition<'q> {
    pub operands: [Expr<'q>; 2],
    contact: Contact,
    meters: Option<Expr<'q>>,
    /// The condition is true where the test fails, as in `a <-> b > meters`.
    pub is_negated: bool,
}

impl<'q> BoxCondition<'q> {
    pub fn read(call: &Call<'q>) -> Option<Self> {
        let Some(Comparison { lesser, greater, .. }) = Comparison::read(call) else {
            return Self::of_boolean(call);
        };
        Self::of_distance(lesser, greater, false)
            .or_else(|| Self::of_distance(greater, lesser, true))
    }

    /// How the first operand must lie against the second.
    pub fn test(&self, query: Query<'q>) -> Test {
        let guess = |meters| query.estimate(meters).value().map_or(UNKNOWN_METERS, Value::get);
        Test { contact: self.contact, meters: self.meters.map_or(0.0, guess) }
    }

    /// Restates an operand `zcircle(center, meters)` as a distance from its centre, which may have
    /// statistics where the circle has none. `None` if there is no such operand.
    pub fn with_center_for_circle(mut self) -> Option<Self> {
        let (side, [center, meters]) =
            self.operands.iter().enumerate().find_map(|(side, operand)| {
                let call = operand.as_call()?;
                let is_circle = catalog::symbol(call.function) == Some("zcircle_new");
                Some((side, call.args.try_into().ok().filter(|_| is_circle)?))
            })?;
        (self.operands[side], self.meters) = (center, Some(meters));
        Some(self)
    }

    fn of_distance(distance: Expr<'q>, meters: Expr<'q>, is_negated: bool) -> Option<Self> {
        let call = distance.as_call()?;
        let ("zkey_distance" | "zkey_shape_distance" | "zshape_distance") =
            catalog::symbol(call.function)?
        else {
            return None;
        };
        let operands = call.args.try_into().ok()?;
        Some(Self { operands, contact: Contact::Intersects, meters: Some(meters), is_negated })
    }

    fn of_boolean(call: &Call<'q>) -> Option<Self> {
        let contact = match catalog::symbol(call.function)? {
            "zshape_holds_shape" | "zshape_holds_box" | "zbox_holds_shape" => Contact::Covers,
            "zshape_in_shape" | "zshape_in_box" | "zbox_in_shape" => Contact::Within,
            "zkey_dwithin" | "zshape_dwithin" | "zshape_in_reach" => Contact::Intersects,
            "zkey_in_shape" | "zshape_holds_key" | "zkey_in_circle" | "zcircle_holds_key" => {
                Contact::Intersects
            }
            "zkey_in_box" | "zbox_holds_key" | "zkey_in_cell" | "zcell_holds_key" => {
                Contact::Intersects
            }
            "zshape_meets_shape" | "zshape_meets_box" | "zbox_meets_shape" => Contact::Intersects,
            "zcircle_meets_box" | "zbox_meets_circle" => Contact::Intersects,
            _ => return None,
        };
        let (operands, meters) = (*call.args.first_chunk()?, call.args.get(2).copied());
        Some(Self { operands, contact, meters, is_negated: false })
    }
}
