//! Reads a clause as a region that a key must lie in.

use pgrx::pg_sys::{self, BoolExprType};

use super::table::Table;
use crate::catalog::{self, Function};
use crate::condition::{Condition, Form};
use crate::nodes::{Call, Expr};

/// `AND` and `OR` nested deeper than this are left to the filter, which bounds our recursion.
const MAX_DEPTH: u32 = 16;

/// One way to read a predicate: `key` lies in the region that `form` makes of `args`.
pub struct Reading {
    pub key: Expr,
    pub form: Form,
    pub args: Vec<Expr>,
    /// The predicate is true for every key in the region, and not just for no others.
    pub exact: bool,
}

pub struct Matched {
    pub condition: Condition<Expr>,
    pub exact: bool,
}

/// The readings of a call: two where the key and the centre can trade places.
pub fn readings(call: &Call) -> Vec<Reading> {
    match (Function::identify(call.function), &call.args[..]) {
        (Some(Function::Within(Form::Circle)), &[a, b, meters]) => {
            either_way([a, b], Form::Circle, meters, true)
        }
        (Some(Function::Within(Form::Disc)), &[a, b, radius, extent]) => {
            let types = [pg_sys::POINTOID, pg_sys::BOXOID];
            let planar = catalog::sibling(call.function, c"zkey_planar", &types);
            let reading = |(point, center)| {
                // SAFETY: the predicate's arguments have the same types.
                let key = unsafe { Expr::calling(planar?, &[point, extent]) };
                Some(Reading {
                    key,
                    form: Form::Disc,
                    args: vec![center, radius, extent],
                    exact: false,
                })
            };
            [(a, b), (b, a)].into_iter().filter_map(reading).collect()
        }
        (Some(Function::Within(form)), &[key, region])
        | (Some(Function::Holds(form)), &[region, key]) => {
            vec![Reading { key, form, args: vec![region], exact: true }]
        }
        (None, &[left, right]) => compared_distance(call.function, left, right),
        _ => Vec::new(),
    }
}

fn either_way([a, b]: [Expr; 2], form: Form, meters: Expr, exact: bool) -> Vec<Reading> {
    let reading = |(key, center)| Reading { key, form, args: vec![center, meters], exact };
    [(a, b), (b, a)].map(reading).into()
}

/// The two ends of `a <-> b` or `zkey_distance(a, b)`.
pub fn distance_ends(expr: Expr) -> Option<[Expr; 2]> {
    let call =
        expr.call().filter(|c| Function::identify(c.function) == Some(Function::Distance))?;
    call.args.try_into().ok()
}

fn compared_distance(comparison: pg_sys::Oid, left: Expr, right: Expr) -> Vec<Reading> {
    let (lesser, greater, exact) = match comparison.to_u32() {
        pg_sys::F_FLOAT8LE => (left, right, true),
        pg_sys::F_FLOAT8LT => (left, right, false),
        pg_sys::F_FLOAT8GE => (right, left, true),
        pg_sys::F_FLOAT8GT => (right, left, false),
        _ => return Vec::new(),
    };
    [(lesser, Form::AtMost, greater), (greater, Form::AtLeast, lesser)]
        .into_iter()
        .filter_map(|(distance, form, meters)| {
            Some(either_way(distance_ends(distance)?, form, meters, exact))
        })
        .flatten()
        .collect()
}

/// `(a, b) > (x, y)` implies `a >= x`.
fn leading_comparison(rows: &pg_sys::RowCompareExpr) -> Call {
    // SAFETY: a row comparison has at least one operator and one expression on each side.
    unsafe {
        let function = pg_sys::get_opcode((*(*rows.opnos).elements).oid_value);
        Call { function, args: vec![Expr::list(rows.largs)[0], Expr::list(rows.rargs)[0]] }
    }
}

/// A region that `key` must lie in for `clause` to be true, known before `table` is scanned.
pub fn region_of(table: Table, key: Expr, clause: Expr) -> Option<Matched> {
    region_at_depth(table, key, clause, 0)
}

fn region_at_depth(table: Table, key: Expr, clause: Expr, depth: u32) -> Option<Matched> {
    if depth > MAX_DEPTH {
        return None;
    }
    let usable = |call: &Call| {
        readings(call).into_iter().find(|reading| {
            reading.key.same_as(key) && reading.args.iter().all(|&arg| table.is_fixed(arg))
        })
    };
    let each = |operands: Vec<Expr>| -> (Vec<Option<Condition<Expr>>>, bool) {
        let matches =
            operands.into_iter().map(|operand| region_at_depth(table, key, operand, depth + 1));
        let matches: Vec<_> = matches.collect();
        let exact = matches.iter().all(|found| found.as_ref().is_some_and(|found| found.exact));
        (matches.into_iter().map(|found| Some(found?.condition)).collect(), exact)
    };

    let (condition, exact) = if let Some(arms) = clause.operands(BoolExprType::OR_EXPR) {
        let (arms, exact) = each(arms);
        (Condition::Any(arms.into_iter().collect::<Option<_>>()?), exact)
    } else if let Some(terms) = clause.operands(BoolExprType::AND_EXPR) {
        let (terms, exact) = each(terms);
        (Condition::all(terms.into_iter().flatten().collect())?, exact)
    } else if let Some(rows) = clause.view::<pg_sys::RowCompareExpr>() {
        let reading = usable(&leading_comparison(rows))?;
        (Condition::One(reading.form, reading.args), false)
    } else if let Some(call) = clause.any_call() {
        // Only a form whose one argument is the array.
        let reading = usable(&call).filter(|r| r.args.len() == 1 && r.key.same_as(call.args[0]))?;
        (Condition::AnyElement(reading.form, call.args[1]), reading.exact)
    } else {
        let reading = usable(&clause.call()?)?;
        (Condition::One(reading.form, reading.args), reading.exact)
    };
    Some(Matched { condition, exact })
}

/// The key of `table` in a clause's first location predicate.
pub fn first_key(table: Table, clause: Expr) -> Option<Expr> {
    let mut pending = vec![clause];
    while let Some(clause) = pending.pop() {
        let kinds = [BoolExprType::AND_EXPR, BoolExprType::OR_EXPR];
        pending.extend(kinds.into_iter().filter_map(|kind| clause.operands(kind)).flatten().rev());
        let mut keys = clause.call().into_iter().flat_map(|call| readings(&call)).map(|r| r.key);
        if let Some(key) = keys.find(|&key| !table.is_fixed(key)) {
            return Some(key);
        }
    }
    None
}

/// Whether `clause` is one call of a location predicate.
pub fn is_predicate(clause: Expr) -> bool {
    clause.call().is_some_and(|call| Function::identify(call.function).is_some())
}
