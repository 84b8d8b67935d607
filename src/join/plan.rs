//! What the planner tells the join.

use serde::{Deserialize, Serialize};

use crate::pg::planner::JoinKind;
use crate::predicate::JoinMethod;

/// The node's inputs are the probe side and then the build side.
///
/// Its expressions are the probe's operand, the build side's arguments, and then the join's
/// conditions. Those start with each side's *guards*: the conditions on that side alone which a nested
/// loop would test before the spatial one. A row that fails them matches nothing, and its arguments,
/// which might raise an error, are not computed. The rest are in the order in which to test them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct JoinPlan {
    pub kind: JoinKind,
    /// The outer side, whose rows `kind` is about, is the one that is built into the table.
    pub builds_outer: bool,
    pub method: JoinMethod,
    pub first_condition: usize,
    /// How many guards the probe side has, and how many the build side.
    pub guards: [usize; 2],
    /// The position of the condition that the table serves.
    pub spatial_condition: usize,
}

impl JoinPlan {
    /// Whether the probe side's rows that have no match are returned.
    pub fn keeps_probe_rows(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Anti) && !self.builds_outer
    }

    /// Whether the build side's rows that have no match are returned.
    pub fn keeps_build_rows(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Anti) && self.builds_outer
    }

    /// Whether an outer row's first match settles it.
    pub fn needs_one_match(&self) -> bool {
        matches!(self.kind, JoinKind::Semi | JoinKind::Anti)
    }

    /// The kind as `EXPLAIN` names it for a hash join, where *right* means that the outer side is built.
    pub fn kind_name(&self) -> &'static std::ffi::CStr {
        match (self.kind, self.builds_outer) {
            (JoinKind::Inner, _) => c"Inner",
            (JoinKind::Left, false) => c"Left",
            (JoinKind::Left, true) => c"Right",
            (JoinKind::Semi, false) => c"Semi",
            (JoinKind::Semi, true) => c"Right Semi",
            (JoinKind::Anti, false) => c"Anti",
            (JoinKind::Anti, true) => c"Right Anti",
        }
    }
}
