//! One search: what a start or a restart of the scan has to find.

use geoprefix_core::region::cover::{self, Piece};
use geoprefix_core::{Region, Target};

use super::plan::ScanPlan;
use crate::pg::executor::Values;
use crate::predicate::everywhere;

/// Pieces for parallel workers to take in turn: many, since the rows may lie in a few.
const SHARED_PIECES: usize = 256;

pub struct Search {
    pub region: Box<dyn Region>,
    /// What rows are ordered by the distance from. It is also `None` when that is NULL, since every
    /// distance is then NULL and any order will do.
    pub target: Option<Box<dyn Target>>,
    /// In a parallel scan each process makes the same pieces, and searches those that it claims.
    pub shared_pieces: Option<Vec<Piece>>,
    /// An ordering by distance with no region also owes the rows whose key is NULL, at its end.
    pub owes_null_keys: bool,
}

impl Search {
    pub fn new(plan: &ScanPlan, values: &Values, is_shared: bool) -> Self {
        let value = |&position: &usize| values.get(position);
        let region =
            plan.condition.as_ref().map_or_else(everywhere, |condition| condition.region(&value));
        Self {
            shared_pieces: is_shared.then(|| cover::pieces(&*region, SHARED_PIECES)),
            region,
            target: plan.nearest_to.and_then(|to| to.form.target(value(&to.argument)?)),
            owes_null_keys: plan.condition.is_none() && plan.nearest_to.is_some(),
        }
    }
}
