//! Reads a clause as a region that a key must lie in.

use geoprefix_core::Key;
use pgrx::pg_sys::Oid;

use crate::pg::catalog;
use crate::pg::datum::Stored;
use crate::pg::error::check_for_interrupts;
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Relation;
use crate::predicate::{Condition, read_predicate};

/// `AND` and `OR` nested deeper than this are left to the filter, which bounds our recursion.
const MAX_DEPTH: u32 = 16;

pub struct Matched<'q> {
    pub condition: Condition<Expr<'q>>,
    /// The clause is true for every key that is certainly in the region, so it needn't be a filter.
    pub is_exact: bool,
}

/// A region that `key` must lie in for `clause` to be true, known before `table` is scanned.
pub fn region_of<'q>(table: Relation<'q>, key: Expr<'q>, clause: Expr<'q>) -> Option<Matched<'q>> {
    region_at_depth(table, key, clause, 0)
}

fn region_at_depth<'q>(
    table: Relation<'q>,
    key: Expr<'q>,
    clause: Expr<'q>,
    depth: u32,
) -> Option<Matched<'q>> {
    check_for_interrupts();
    if depth > MAX_DEPTH {
        return None;
    }
    let usable = |call: &Call<'q>| {
        read_predicate(table.query, call).into_iter().find(|reading| {
            reading.key.same_as(key) && reading.args.iter().all(|&arg| table.is_fixed(arg))
        })
    };
    let nested = |operand| region_at_depth(table, key, operand, depth + 1);
    let conditions = |matches: Vec<Matched<'q>>| matches.into_iter().map(|m| m.condition).collect();

    Some(if let Some(arms) = clause.as_or() {
        // An arm with no region could match anywhere.
        let arms: Vec<_> = arms.into_iter().map(nested).collect::<Option<_>>()?;
        let is_exact = arms.iter().all(|arm| arm.is_exact);
        Matched { condition: Condition::Or(conditions(arms)), is_exact }
    } else if let Some(terms) = clause.as_and() {
        // A term with no region is left to the filter.
        let matches: Vec<_> = terms.iter().copied().filter_map(nested).collect();
        let is_exact = matches.len() == terms.len() && matches.iter().all(|term| term.is_exact);
        Matched { condition: Condition::and(conditions(matches))?, is_exact }
    } else if let Some(leading) = clause.as_leading_comparison() {
        // `(a, b) > (x, y)` implies `a >= x`.
        let reading = usable(&leading)?;
        Matched {
            condition: Condition::One(reading.form.or_equal(), reading.args),
            is_exact: false,
        }
    } else if let Some(call) = clause.as_any_call() {
        // Only a predicate whose one argument is the array.
        let reading =
            usable(&call).filter(|r| r.args.len() == 1 && r.args[0].same_as(call.args[1]))?;
        Matched { condition: Condition::AnyElement(reading.form, call.args[1]), is_exact: true }
    } else {
        let reading = usable(&clause.as_call()?)?;
        Matched { condition: Condition::One(reading.form, reading.args), is_exact: true }
    })
}

pub fn is_key_type(type_oid: Oid) -> bool {
    catalog::type_name(type_oid) == Some(Key::SQL_NAME)
}

/// The key of `table` in a clause's first location predicate.
pub fn first_key<'q>(table: Relation<'q>, clause: Expr<'q>) -> Option<Expr<'q>> {
    let mut pending = vec![clause];
    while let Some(clause) = pending.pop() {
        pending.extend(clause.as_and().or_else(|| clause.as_or()).into_iter().flatten().rev());
        let readings = clause
            .as_call()
            .or_else(|| clause.as_any_call())
            .into_iter()
            .flat_map(|call| read_predicate(table.query, &call));
        if let Some(key) = readings
            .map(|reading| reading.key)
            .find(|&key| !table.is_fixed(key) && is_key_type(key.base_type()))
        {
            return Some(key);
        }
    }
    None
}
