//! Skips the partitions that a region doesn't touch, by showing PostgreSQL's own pruning a few
//! ranges of the key.
//!
//! The ranges are shown to the pruning alone. They never reach a partition's scan, so they cost
//! nothing per row, leave estimates alone, and are not sent to a shard.

use geoprefix_core::cover;
use geoprefix_core::region::Intersection;
use pgrx::pg_sys::{self, BoolExprType, List, NodeTag, Oid, RelOptInfo};

use super::clause;
use super::table::{Clause, Table};
use crate::condition::{Condition, Form};
use crate::nodes::{self, Expr, items, list_of};
use crate::types::{RUN_TIME_RANGES, Stored};
use crate::{catalog, compat};

const PLAN_TIME_RANGES: usize = 16;

/// The `zkey` type, if `rel` is partitioned by ranges of one.
///
/// # Safety
/// `rel` belongs to the query being planned.
unsafe fn partition_key_type(rel: &RelOptInfo) -> Option<Oid> {
    // SAFETY: a scheme has at least one key column.
    unsafe {
        let scheme = rel.part_scheme.as_ref().filter(|scheme| scheme.strategy as u8 == b'r')?;
        Some(*scheme.partopcintype).filter(|&key_type| catalog::is_zkey(key_type))
    }
}

/// Empties a partition as it is added to the query, if a constant region misses it. That is before
/// a foreign table's server is asked anything.
///
/// # Safety
/// `rel` is being built for the table `oid`, in the query that `root` plans.
pub unsafe fn at_plan_time(root: *mut pg_sys::PlannerInfo, rel: *mut RelOptInfo, oid: Oid) {
    // SAFETY: a child's link and its parent are set up before it. A partitioned table has no FDW,
    // so its `fdw_private` is free to keep the answer for the next partition.
    unsafe {
        let link = *(*root).append_rel_array.add((*rel).relid as usize);
        let Some(link) = link.as_ref() else { return };
        let parent = *(*root).simple_rel_array.add(link.parent_relid as usize);
        if !parent.is_null() && pg_sys::is_dummy_rel(parent) {
            // Otherwise an UPDATE or a DELETE would keep it as a target.
            return pg_sys::mark_dummy_rel(rel);
        }
        let Some(key_type) = parent.as_ref().and_then(|parent| partition_key_type(parent)) else {
            return;
        };
        if (*parent).fdw_private.is_null() {
            let mut missed = pg_sys::lappend_oid(std::ptr::null_mut(), Oid::INVALID);
            for partition in
                missed_partitions(Table::new(root, parent), link.parent_reloid, key_type)
            {
                missed = pg_sys::lappend_oid(missed, partition);
            }
            (*parent).fdw_private = missed.cast();
        }
        if pg_sys::list_member_oid((*parent).fdw_private.cast(), oid) {
            pg_sys::mark_dummy_rel(rel);
        }
    }
}

/// # Safety
/// `parent` is the table `oid`, which is partitioned by ranges of `key_type` and is being expanded.
unsafe fn missed_partitions(parent: Table, oid: Oid, key_type: Oid) -> Vec<Oid> {
    // SAFETY: the caller's promise. The planner holds the table's lock, and its directory gives
    // the same partitions in the same order throughout.
    unsafe {
        let rel = parent.rel();
        let Some(&key) = Expr::list(*(*rel).partexprs).first() else { return Vec::new() };
        let region =
            |c: &Clause| clause::region_of(parent, key, c.expr())?.condition.constant_region();
        let regions = Intersection(parent.restrictions().iter().filter_map(region).collect());
        if regions.0.is_empty() {
            return Vec::new();
        }
        let ranges = cover::ranges(&regions, PLAN_TIME_RANGES).into_iter();
        let ranges =
            ranges.map(|r| [r.lo, r.hi].map(|end| Expr::by_value(key_type, end.into_datum())));
        let shown = list_of([within_any(key, key_type, ranges).as_ptr::<()>()]);
        let restrictions = std::mem::replace(&mut (*rel).baserestrictinfo, shown);
        let touched = pg_sys::prune_append_rel_partitions(rel);
        (*rel).baserestrictinfo = restrictions;

        let table = pg_sys::table_open(oid, pg_sys::NoLock as i32);
        let directory = (*(*parent.root()).glob).partition_directory;
        let partitions = &*pg_sys::PartitionDirectoryLookup(directory, table);
        pg_sys::table_close(table, pg_sys::NoLock as i32);
        let missed = (0..partitions.nparts).filter(|&i| !pg_sys::bms_is_member(i, touched));
        missed.map(|i| *partitions.oids.add(i as usize)).collect()
    }
}

/// Adds ranges computed from parameters and outer rows. The partitions have their clauses by now,
/// and the parent's are read again only to prune.
///
/// # Safety
/// `table` is a partitioned table whose paths have been made.
pub unsafe fn at_run_time(table: Table) {
    // SAFETY: the caller's promise; the lists hold `RestrictInfo`s and `ParamPathInfo`s.
    unsafe {
        let rel = &mut *table.rel();
        let Some(key_type) = key_type_at_any_level(rel) else { return };
        let extend = |list: &mut *mut List| {
            for known in Clause::list(*list) {
                if let Some(ranges) = run_time_ranges(table, key_type, known.expr()) {
                    let info = nodes::make::<pg_sys::RestrictInfo>(NodeTag::T_RestrictInfo);
                    (*info).clause = ranges.as_ptr();
                    (*info).clause_relids = known.info().clause_relids;
                    (*info).required_relids = known.info().required_relids;
                    *list = pg_sys::lappend(pg_sys::list_copy(*list), info.cast());
                }
            }
        };
        extend(&mut rel.baserestrictinfo);
        items::<pg_sys::ParamPathInfo>(rel.ppilist)
            .for_each(|join| extend(&mut (*join).ppi_clauses));
    }
}

/// # Safety
/// `rel` belongs to the query being planned.
unsafe fn key_type_at_any_level(rel: &RelOptInfo) -> Option<Oid> {
    // SAFETY: `part_rels` is null or has `nparts` entries, null for those pruned.
    unsafe {
        let count = if rel.part_rels.is_null() { 0 } else { rel.nparts.max(0) as usize };
        let mut children = (0..count).filter_map(|i| (*rel.part_rels.add(i)).as_ref());
        partition_key_type(rel).or_else(|| children.find_map(|child| key_type_at_any_level(child)))
    }
}

fn run_time_ranges(table: Table, key_type: Oid, clause: Expr) -> Option<Expr> {
    let key = clause::first_key(table, clause)?;
    let condition = clause::region_of(table, key, clause)?.condition;
    let mut is_constant = true;
    condition.map(&mut |arg| is_constant &= arg.constant().is_some());
    if is_constant {
        return None;
    }
    // SAFETY: the query is being planned. The ranges depend on what this user may call.
    unsafe { (*(*table.root()).glob).dependsOnRole = true };
    condition_ranges(&condition, key, key_type)
}

fn condition_ranges(condition: &Condition<Expr>, key: Expr, key_type: Oid) -> Option<Expr> {
    let each = |member| condition_ranges(member, key, key_type);
    match condition {
        Condition::Any(members) => {
            let arms = members.iter().map(each).collect::<Option<_>>()?;
            Some(Expr::joined(BoolExprType::OR_EXPR, arms))
        }
        Condition::All(members) => {
            Some(Expr::joined(BoolExprType::AND_EXPR, members.iter().filter_map(each).collect()))
        }
        Condition::One(Form::AtLeast, _) | Condition::AnyElement(..) => None,
        // Pruning runs before a plan's subqueries are ready.
        Condition::One(_, args) if args.iter().any(|arg| arg.has_subplan()) => None,
        Condition::One(_, args) => {
            let types = [pg_sys::INT4OID].into_iter().chain(args.iter().map(|arg| arg.base_type()));
            let types: Vec<Oid> = types.collect();
            let function =
                catalog::sibling(catalog::input_of(key_type), c"geoprefix_bound", &types)
                    .filter(|&function| compat::may_execute(function))?;
            let bound = |position: usize| {
                // SAFETY: the function was found by these arguments' types.
                unsafe {
                    let position = Expr::by_value(pg_sys::INT4OID, position.into());
                    Expr::calling(function, &[&[position], &args[..]].concat())
                }
            };
            let ranges = (0..RUN_TIME_RANGES).map(|i| [bound(2 * i), bound(2 * i + 1)]);
            Some(within_any(key, key_type, ranges))
        }
    }
}

/// `key BETWEEN lo AND hi OR …`
fn within_any(key: Expr, key_type: Oid, ranges: impl Iterator<Item = [Expr; 2]>) -> Expr {
    let family = catalog::btree_family(key_type);
    let strategies = [pg_sys::BTGreaterEqualStrategyNumber, pg_sys::BTLessEqualStrategyNumber];
    // SAFETY: the key's own family has both operators, which compare two keys.
    unsafe {
        let [from, to] =
            strategies.map(|s| pg_sys::get_opfamily_member(family, key_type, key_type, s as i16));
        let between = |[lo, hi]: [Expr; 2]| {
            let ends = vec![Expr::comparing(from, key, lo), Expr::comparing(to, key, hi)];
            Expr::joined(BoolExprType::AND_EXPR, ends)
        };
        Expr::joined(BoolExprType::OR_EXPR, ranges.map(between).collect())
    }
}
