//! Row estimates for location predicates.

use geoprefix_core::Key;
use geoprefix_core::region::Disc;
use pgrx::Internal;
use pgrx::pg_sys::{JoinType, NodeTag, PlannerInfo, SpecialJoinInfo};
use pgrx::prelude::*;

use super::clause;
use super::cost::fewest_rows;
use super::statistics::KeyStatistics;
use crate::compat;
use crate::condition::{Condition, Form, circle};
use crate::error::intact;
use crate::nodes::{Call, Expr, pointer};
use crate::shape;
use crate::types::extent_at;

unsafe extern "C-unwind" {
    /// Without pgrx's guard, since it runs the user's functions.
    fn estimate_expression_value(
        root: *mut PlannerInfo,
        node: *mut pg_sys::Node,
    ) -> *mut pg_sys::Node;
}

/// For a region of which nothing is known.
const UNKNOWN_SHARE: f64 = 0.001;
const UNKNOWN_METERS: f64 = 1000.0;
/// Paging starts near the centre, so a floor on the distance leaves most rows.
const BEYOND_SHARE: f64 = 0.9;

/// The share of a table's rows whose key meets `condition`.
///
/// # Safety
/// `condition` was read from a clause of the query that `root` plans.
pub unsafe fn condition_share(
    root: *mut PlannerInfo,
    statistics: &KeyStatistics,
    condition: &Condition<Expr>,
) -> f64 {
    // SAFETY: the caller's promise; folding keeps an expression's type.
    unsafe {
        let fold =
            &mut |arg: &Expr| Expr::new(intact(|| estimate_expression_value(root, arg.as_ptr())));
        (1.0 - statistics.null_share) * folded_share(root, statistics, &condition.map(fold))
    }
}

/// # Safety
/// As for [`condition_share`].
unsafe fn folded_share(
    root: *mut PlannerInfo,
    statistics: &KeyStatistics,
    condition: &Condition<Expr>,
) -> f64 {
    // SAFETY: the caller's promise: constants have the types of their forms.
    unsafe {
        if let Some(region) = condition.constant_region() {
            return statistics.density.selectivity(&*region);
        }
        let share = |member| folded_share(root, statistics, member);
        match condition {
            Condition::Any(members) => members.iter().map(share).sum::<f64>().min(1.0),
            Condition::All(members) => members.iter().map(share).fold(1.0, f64::min),
            Condition::AnyElement(_, array) => {
                (UNKNOWN_SHARE * compat::array_length(root, array.as_ptr())).min(1.0)
            }
            Condition::One(Form::Disc, args) => {
                let [radius, extent] = [1, 2].map(|i| args[i].constant().flatten());
                let disc = radius.zip(extent).and_then(|(radius, extent)| {
                    let extent = extent_at(extent);
                    Disc::new(extent, extent.center(), f64::from_bits(radius.value() as u64))
                });
                disc.map_or(UNKNOWN_SHARE, |disc| statistics.density.selectivity_near_a_row(&disc))
            }
            Condition::One(Form::Box | Form::Cell | Form::Shape, _) => UNKNOWN_SHARE,
            Condition::One(Form::AtLeast, _) => BEYOND_SHARE,
            Condition::One(Form::Circle | Form::AtMost, args) => {
                let known = args[1].constant().flatten();
                let meters = known.map_or(UNKNOWN_METERS, |m| f64::from_bits(m.value() as u64));
                // People search where the data is, so take its middle latitude.
                let keys = &statistics.density.keys;
                let center =
                    keys.get(keys.len() / 2).copied().unwrap_or(Key::from_bigint(i64::MAX / 2));
                statistics.density.selectivity_near_a_row(&*circle(center, meters))
            }
        }
    }
}

/// # Safety
/// `call` and `join` belong to the query that `root` plans.
unsafe fn call_share(
    root: *mut PlannerInfo,
    call: &Call,
    only_table: i32,
    join: Option<&SpecialJoinInfo>,
) -> f64 {
    // SAFETY: the caller's promise.
    unsafe {
        // In a join, the larger table is the one that will be searched.
        let readings = clause::readings(call).into_iter().filter(|r| r.key.constant().is_none());
        let best = readings
            .map(|reading| (KeyStatistics::of(root, reading.key, only_table), reading))
            .max_by_key(|(statistics, _)| statistics.table_rows.map(|rows| rows as u64));
        let share = best.map_or(UNKNOWN_SHARE, |(statistics, reading)| {
            condition_share(root, &statistics, &Condition::One(reading.form, reading.args))
        });
        let share = match join {
            // These ask for the share of outer rows with any match at all.
            Some(join) if matches!(join.jointype, JoinType::JOIN_SEMI | JoinType::JOIN_ANTI) => {
                -(-share * fewest_rows(root, join.min_righthand).unwrap_or(1.0)).exp_m1()
            }
            _ => share,
        };
        if share.is_nan() { UNKNOWN_SHARE } else { share.clamp(0.0, 1.0) }
    }
}

/// # Safety
/// `args` is an operator's list of arguments.
unsafe fn operator_call(operator: pg_sys::Oid, args: Internal) -> Call {
    // SAFETY: the caller's promise.
    unsafe { Call { function: pg_sys::get_opcode(operator), args: Expr::list(pointer(args)) } }
}

#[pg_extern(sql = false)]
fn geoprefix_restrict(root: Internal, operator: pg_sys::Oid, args: Internal, table: i32) -> f64 {
    // SAFETY: only the planner can pass `internal`, and it does so as for any estimator.
    unsafe { call_share(pointer(root), &operator_call(operator, args), table, None) }
}

#[pg_extern(sql = false)]
fn geoprefix_join(
    root: Internal,
    operator: pg_sys::Oid,
    args: Internal,
    _kind: i16,
    join: Internal,
) -> f64 {
    // SAFETY: only the planner can pass `internal`, and it does so as for any estimator.
    unsafe { call_share(pointer(root), &operator_call(operator, args), 0, join.get()) }
}

/// Answers with a null pointer, not SQL's NULL, to a request that it doesn't handle.
#[pg_extern(sql = false)]
fn geoprefix_support(request: Internal) -> Internal {
    let request: *mut pg_sys::Node = pointer(request);
    // SAFETY: the planner passes a request node, whose tag says which.
    let answer = unsafe {
        match (*request).type_ {
            NodeTag::T_SupportRequestSelectivity => {
                let asked = &mut *request.cast::<pg_sys::SupportRequestSelectivity>();
                let call = Call { function: asked.funcid, args: Expr::list(asked.args) };
                let join = asked.sjinfo.as_ref().filter(|_| asked.is_join);
                asked.selectivity = call_share(asked.root, &call, asked.varRelid, join);
                request
            }
            NodeTag::T_SupportRequestIndexCondition => {
                shape::index_condition(&mut *request.cast()).unwrap_or_default().cast()
            }
            _ => std::ptr::null_mut(),
        }
    };
    Some(pg_sys::Datum::from(answer)).into()
}
