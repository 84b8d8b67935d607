//! Lets PostgreSQL's own partition pruning see clauses that the query doesn't have.
//!
//! Such a clause must be implied by the query's own. It is shown to the pruning alone, and never
//! reaches a partition's scan, so it costs nothing per row, leaves estimates alone, and is not sent
//! to a foreign server.

use pgrx::pg_sys::{self, List, Oid};

use super::relation::{Clause, Relation};
use crate::pg::compat;
use crate::pg::expr::Expr;
use crate::pg::node::{items, list_of};

/// The first column of a table's partition key.
#[derive(Clone, Copy)]
pub struct RangeKey<'q> {
    pub expr: Expr<'q>,
    pub input_type: Oid,
}

impl<'q> Relation<'q> {
    /// `None` unless the table is partitioned by range.
    pub fn range_key(self) -> Option<RangeKey<'q>> {
        let rel = self.info();
        // SAFETY: a relation with a scheme has at least one key column, with a list of expressions.
        unsafe {
            let scheme = rel.part_scheme.as_ref().filter(|scheme| scheme.strategy as u8 == b'r')?;
            let expr = *Expr::list(*rel.partexprs).first()?;
            Some(RangeKey { expr, input_type: *scheme.partopcintype })
        }
    }

    /// The partitions that have not been pruned.
    pub fn partitions(self) -> impl Iterator<Item = Relation<'q>> {
        let (all, count) = (self.info().part_rels, self.info().nparts.max(0) as usize);
        // SAFETY: `part_rels` is null or has `nparts` entries, null for those pruned.
        let each = (0..if all.is_null() { 0 } else { count }).map(move |i| unsafe { *all.add(i) });
        each.filter(|rel| !rel.is_null()).map(move |rel| Relation { rel, ..self })
    }

    /// Adds what `implied` makes of each restriction and join clause, for pruning at run time.
    ///
    /// This is for a parent whose paths have been made. Its partitions have their own copies of the
    /// clauses by then, and its `Append` node applies none: it reads them again only to prune.
    pub fn add_pruning_clauses(self, implied: impl Fn(Expr<'q>) -> Option<Expr<'q>>) {
        // SAFETY: the lists hold `RestrictInfo`s and `ParamPathInfo`s. A list may be shared, so it
        // is copied before it grows.
        unsafe {
            let extended = |list: *mut List| {
                let mut added = Vec::new();
                for known in Clause::list(list) {
                    let mut pending = Vec::from_iter(implied(known.expr()));
                    while let Some(clause) = pending.pop() {
                        match clause.as_and() {
                            Some(terms) => pending.extend(terms),
                            None => added.push(compat::implied_clause(
                                self.query.0,
                                clause.as_ptr(),
                                known.info(),
                            )),
                        }
                    }
                }
                if added.is_empty() { list } else { pg_sys::list_concat_copy(list, list_of(added)) }
            };
            (*self.rel).baserestrictinfo = extended((*self.rel).baserestrictinfo);
            for join in items::<pg_sys::ParamPathInfo>((*self.rel).ppilist) {
                (*join).ppi_clauses = extended((*join).ppi_clauses);
            }
        }
    }
}

/// A partition or other child that is being added to the query.
pub struct NewChild<'q> {
    child: Relation<'q>,
    oid: Oid,
    pub parent: Relation<'q>,
    parent_oid: Oid,
}

impl<'q> NewChild<'q> {
    /// # Safety
    /// `child` is being built for the table `oid`.
    pub(super) unsafe fn new(child: Relation<'q>, oid: Oid) -> Option<Self> {
        // SAFETY: a child's link and its parent are set up before it.
        unsafe {
            let root = &*child.query.0;
            let link = (*root.append_rel_array.add(child.info().relid as usize)).as_ref()?;
            let rel = *root.simple_rel_array.add(link.parent_relid as usize);
            let parent = Relation { rel, ..child };
            (!rel.is_null()).then_some(Self { child, oid, parent, parent_oid: link.parent_reloid })
        }
    }

    /// Empties the child if its parent has been emptied, or if the clause that `implied` gives
    /// rules it out. `implied` is asked once for each parent that is partitioned by range.
    pub fn prune(self, implied: impl FnOnce(RangeKey<'q>) -> Option<Expr<'q>>) {
        let parent = self.parent.rel;
        // SAFETY: both relations are valid. A partitioned table is never a foreign table, so nothing
        // else uses its `fdw_private`, which keeps the answer for the next partition. The list
        // starts with an invalid OID so that it is never null.
        unsafe {
            // A child of an emptied parent would otherwise stay a target of an UPDATE or a DELETE.
            let mut is_empty = pg_sys::is_dummy_rel(parent);
            if !is_empty && let Some(key) = self.parent.range_key() {
                if (*parent).fdw_private.is_null() {
                    let missed =
                        implied(key).map_or(Vec::new(), |clause| self.ruled_out_by(clause));
                    let first = pg_sys::lappend_oid(std::ptr::null_mut(), Oid::INVALID);
                    let list =
                        missed.into_iter().fold(first, |list, oid| pg_sys::lappend_oid(list, oid));
                    (*parent).fdw_private = list.cast();
                }
                is_empty = pg_sys::list_member_oid((*parent).fdw_private.cast(), self.oid);
            }
            if is_empty {
                pg_sys::mark_dummy_rel(self.child.rel);
            }
        }
    }

    /// The parent's partitions that can have no row that passes `clause`.
    fn ruled_out_by(&self, clause: Expr<'q>) -> Vec<Oid> {
        // SAFETY: the pruning only reads the relation, so it is given a shallow copy with the one
        // clause, and takes a bare expression as well as a `RestrictInfo`. The planner holds the
        // table's lock, and its directory gives the same partitions in the same order throughout.
        unsafe {
            let mut copy = std::ptr::read(self.parent.rel);
            copy.baserestrictinfo = Expr::to_list([clause]);
            let touched = pg_sys::prune_append_rel_partitions(&mut copy);

            let table = pg_sys::table_open(self.parent_oid, pg_sys::NoLock as i32);
            let directory = (*(*self.parent.query.0).glob).partition_directory;
            let partitions = &*pg_sys::PartitionDirectoryLookup(directory, table);
            pg_sys::table_close(table, pg_sys::NoLock as i32);
            let missed = (0..partitions.nparts).filter(|&i| !pg_sys::bms_is_member(i, touched));
            missed.map(|i| *partitions.oids.add(i as usize)).collect()
        }
    }
}
