//! What the planner tells the executor.

use pgrx::pg_sys;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Nothing is promised, so the heap may be visited in page order.
    Any,
    Forward,
    Backward,
    Nearest,
}

/// What is settled when a path is made.
#[derive(Serialize, Deserialize)]
pub struct Method {
    pub index: u32,
    pub key_column: usize,
    /// The key column is `DESC`.
    pub descending: bool,
    pub order: Order,
    /// Pairs of index column and table column, both from 0, when those are all that is needed.
    pub index_only: Option<Vec<(usize, usize)>>,
    /// The index entries expected in the region.
    pub entries: u32,
}

/// Numbers that stand for expressions are positions in `custom_exprs`. That list has the arguments
/// first, then the clauses that gave the region, then those that gave index keys.
#[derive(Serialize, Deserialize)]
pub struct ScanPlan {
    pub method: Method,
    pub condition: Option<Condition<usize>>,
    pub keys: Vec<IndexKey<usize>>,
    pub center: Option<usize>,
    pub region_clauses: usize,
    pub key_clauses: usize,
    /// Every clause, with row security first.
    pub security_order: Vec<ClausePlace>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ClausePlace {
    /// A position in the plan's own filters.
    Filter(usize),
    /// A position in `custom_exprs`.
    Indexed(usize),
}

/// A test that the B-tree makes itself.
#[derive(Serialize, Deserialize)]
pub struct IndexKey<Arg> {
    pub column: usize,
    pub test: Test<Arg>,
}

#[derive(Serialize, Deserialize)]
pub enum Test<Arg> {
    IsNull,
    IsNotNull,
    Compare(Comparison, Arg),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Comparison {
    pub function: u32,
    pub strategy: u16,
    pub value_type: u32,
    pub collation: u32,
    pub is_array: bool,
    /// The `typlen` and `typbyval` of the value, which for a list is an array.
    pub length: i16,
    pub by_value: bool,
}

impl<Arg> Test<Arg> {
    /// Whether it leaves one value of the column, or a list of them.
    pub fn pins(&self) -> bool {
        match self {
            Self::IsNull => true,
            Self::IsNotNull => false,
            Self::Compare(how, _) => u32::from(how.strategy) == pg_sys::BTEqualStrategyNumber,
        }
    }

    pub fn array(&self) -> Option<&Arg> {
        match self {
            Self::Compare(how, value) if how.is_array => Some(value),
            _ => None,
        }
    }
}

impl<Arg> IndexKey<Arg> {
    pub fn map<New>(&self, change: impl FnOnce(&Arg) -> New) -> IndexKey<New> {
        let test = match &self.test {
            Test::IsNull => Test::IsNull,
            Test::IsNotNull => Test::IsNotNull,
            Test::Compare(how, value) => Test::Compare(*how, change(value)),
        };
        IndexKey { column: self.column, test }
    }
}
