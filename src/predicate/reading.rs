//! Recognises the predicates in a query's expressions.

use geoprefix_core::statistics::boxes::{Contact, Test};
use pgrx::pg_sys;

use super::form::{Form, Reach, UNKNOWN_METERS};
use super::operand::Kind;
use super::{Predicate, Syntax, postgis};
use crate::pg::catalog::{self, Declared};
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Query;
use crate::pg::value::Value;

const PLANAR_KEY: Declared = Declared { name: c"zkey_planar", symbol: "zkey_planar" };

/// A use of a predicate. The limit of a comparison counts as its last argument.
pub(super) struct Use<'q> {
    pub predicate: &'static Predicate,
    pub call: Call<'q>,
    /// `None` for a distance that is not compared.
    pub reach: Option<Reach>,
}

/// One way to read an expression: `key` lies in the region that `form` makes of `args`.
pub struct Reading<'q> {
    pub key: Expr<'q>,
    pub form: Form,
    pub args: Vec<Expr<'q>>,
}

impl<'q> Use<'q> {
    /// A comparison of two distances has two uses, and any other call one at most.
    pub fn all_in(call: &Call<'q>) -> Vec<Self> {
        use Reach::{Above, AtLeast, AtMost, Below};
        let [on_left, on_right] = match call.function.to_u32() {
            pg_sys::F_FLOAT8LE => [AtMost, AtLeast],
            pg_sys::F_FLOAT8LT => [Below, Above],
            pg_sys::F_FLOAT8GE => [AtLeast, AtMost],
            pg_sys::F_FLOAT8GT => [Above, Below],
            _ => return Vec::from_iter(Self::of_boolean(call)),
        };
        let [left, right] = [call.args[0], call.args[1]];
        let sides = [(left, on_left, right), (right, on_right, left)].into_iter();
        sides
            .filter_map(|(side, reach, limit)| Self::of_distance(side, Some((reach, limit))))
            .collect()
    }

    fn of_boolean(call: &Call<'q>) -> Option<Self> {
        let predicate = Predicate::of(call)?;
        let reach = match predicate.syntax {
            Syntax::Plain => Reach::Inside,
            Syntax::Radius => Reach::Radius,
            Syntax::Distance => return None,
        };
        Some(Self { predicate, call: call.clone(), reach: Some(reach) })
    }

    fn of_distance(expr: Expr<'q>, compared: Option<(Reach, Expr<'q>)>) -> Option<Self> {
        let mut call = expr.as_call()?;
        let predicate = Predicate::of(&call).filter(|found| found.syntax == Syntax::Distance)?;
        let (reach, limit) = compared.unzip();
        call.args.extend(limit);
        Some(Self { predicate, call, reach })
    }

    /// One for each operand that is a key, or has one.
    fn readings(self, query: Query<'q>) -> impl Iterator<Item = Reading<'q>> {
        // A scan may compile the arguments twice: for its region, and to recheck a row.
        let sides = if self.call.args.iter().any(|arg| arg.has_hashed_subplan()) { 0 } else { 2 };
        (0..sides).filter_map(move |side| {
            let (Self { predicate, call, reach }, mut args) = (&self, self.call.args.clone());
            let operand = args.remove(side);
            let key = match predicate.operands[side] {
                Kind::Key => operand,
                Kind::PlanePoint => {
                    let of = [operand, args[2]];
                    Expr::function_call(
                        PLANAR_KEY.find(call.function, &of.map(Expr::base_type))?,
                        &of,
                    )
                }
                Kind::Geometry | Kind::Geography => {
                    let (key, form, args) = postgis::read(query, predicate, call, *reach, side)?;
                    return Some(Reading { key, form: Form::Postgis(form), args });
                }
                _ => return None,
            };
            Some(Reading {
                key,
                form: Form::Own {
                    other: predicate.operands[1 - side],
                    reach: reach.unwrap_or(Reach::AtMost),
                },
                args,
            })
        })
    }
}

/// Every reading of a call as a predicate on a key. There are two where the key and the centre can
/// trade places, and none for a call that is no such predicate.
pub fn read_predicate<'q>(query: Query<'q>, call: &Call<'q>) -> Vec<Reading<'q>> {
    Use::all_in(call).into_iter().flat_map(|found| found.readings(query)).collect()
}

/// Every reading of an expression as the distance from a key.
pub fn read_distance<'q>(query: Query<'q>, expr: Expr<'q>) -> impl Iterator<Item = Reading<'q>> {
    Use::of_distance(expr, None).into_iter().flat_map(move |found| found.readings(query))
}

/// Whether a call is a predicate that the planner won't ask us to estimate: a comparison such as
/// `a <-> b <= 500`, or one of PostGIS's.
pub fn needs_estimate(call: &Call<'_>) -> bool {
    let is_unasked =
        |found: &Use| found.predicate.syntax == Syntax::Distance || found.predicate.is_postgis();
    Use::all_in(call).iter().any(is_unasked)
}

/// Whether a clause is one call of a function of this extension, as opposed to an AND, an OR, a
/// comparison or an ANY.
pub fn is_call(clause: Expr) -> bool {
    clause.as_call().is_some_and(|call| catalog::symbol(call.function).is_some())
}

/// A predicate as a test of two bounding boxes, which samples of them can estimate.
pub struct BoxCondition<'q> {
    pub operands: [Expr<'q>; 2],
    contact: Contact,
    meters: Option<Expr<'q>>,
    /// The predicate is true where the test fails, as in `a <-> b > meters`.
    pub is_negated: bool,
}

impl<'q> BoxCondition<'q> {
    pub fn read(call: &Call<'q>) -> Option<Self> {
        let Use { predicate, call, reach } = Use::all_in(call).into_iter().next()?;
        (predicate.operands[0] != Kind::PlanePoint && !predicate.is_postgis()).then(|| Self {
            operands: [call.args[0], call.args[1]],
            contact: predicate.contact,
            meters: call.args.get(2).copied(),
            is_negated: matches!(reach, Some(Reach::AtLeast | Reach::Above)),
        })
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
}
