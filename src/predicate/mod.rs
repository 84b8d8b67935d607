//! The predicates that put a key in a region, which a B-tree can therefore serve.
//!
//! Each has one file, which holds its SQL functions and implements [`Predicate`], and one line in
//! [`TABLE`]. Recognition, estimation, pruning, `zkey_ranges` and the scan all go through those, so
//! no code outside this folder names a particular predicate.

mod bounds;
mod condition;
mod contact;
mod distance_at_least;
mod distance_at_most;
mod dwithin;
mod in_box;
mod in_cell;
mod in_circle;
mod in_shape;
mod planar_dwithin;
mod ranges;
mod shape_distance_at_least;
mod shape_distance_at_most;
mod shape_dwithin;
mod shape_operand;
mod spelling;
#[cfg(any(test, feature = "pg_test"))]
mod tests;

use geoprefix_core::region::{Intersection, Union};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Region, Target};
use serde::{Deserialize, Serialize};

pub use bounds::RUN_TIME_RANGES;
pub use condition::Condition;
pub use contact::BoxCondition;
pub use spelling::{Reading, compares_distance, is_call, read_distance, read_predicate};
use spelling::{Spelling, Syntax};

use crate::pg::catalog::Declared;
use crate::pg::value::Value;

/// The selectivity of a region of which nothing is known.
pub const UNKNOWN_SELECTIVITY: f64 = 0.001;

const TABLE: &[Entry] = &[
    Entry::of::<dwithin::DWithin>(),
    Entry::of::<distance_at_most::DistanceAtMost>(),
    Entry::of::<distance_at_least::DistanceAtLeast>(),
    Entry::of::<in_box::InBox>(),
    Entry::of::<in_cell::InCell>(),
    Entry::of::<in_circle::InCircle>(),
    Entry::of::<in_shape::InShape>(),
    Entry::of::<planar_dwithin::PlanarDWithin>(),
    Entry::of::<shape_dwithin::ShapeDWithin>(),
    Entry::of::<shape_distance_at_most::ShapeDistanceAtMost>(),
    Entry::of::<shape_distance_at_least::ShapeDistanceAtLeast>(),
];

/// A predicate's arguments, apart from the key. Nothing has a default, so that a new predicate
/// can't inherit a wrong answer. Every predicate is strict: it is not true if an argument is NULL.
trait Predicate: Sized + 'static {
    const SYNTAX: Syntax;
    /// The functions that it answers to, and where the key and the arguments are in each.
    const SPELLINGS: &'static [Spelling];
    /// The SQL types of the arguments, in the order that the spellings give them.
    const ARGUMENT_TYPES: &'static [&'static str];
    /// It is true for every key in the region. Otherwise it is kept as a filter too.
    const IS_EXACT: bool;
    /// The function that prunes partitions at run time. It takes a position and then the
    /// arguments, and calls [`bounds::bound`] for a region that holds this one.
    const BOUNDS: Option<Declared>;

    fn decode(args: &[Value]) -> Self;

    /// A region that holds every key for which the predicate is true.
    fn region(self) -> Box<dyn Region>;

    /// Its selectivity when some arguments are unknown, as in a join. Those are `None`.
    fn estimate(args: &[Option<Value>], density: &Density) -> f64;
}

/// A [`Predicate`] with its type erased.
struct Entry {
    syntax: Syntax,
    spellings: &'static [Spelling],
    #[allow(dead_code)] // Only the test against `pg_proc` reads it.
    argument_types: &'static [&'static str],
    is_exact: bool,
    bounds: Option<Declared>,
    region: fn(&[Value]) -> Box<dyn Region>,
    estimate: fn(&[Option<Value>], &Density) -> f64,
}

impl Entry {
    const fn of<P: Predicate>() -> Self {
        Self {
            syntax: P::SYNTAX,
            spellings: P::SPELLINGS,
            argument_types: P::ARGUMENT_TYPES,
            is_exact: P::IS_EXACT,
            bounds: P::BOUNDS,
            region: |args| P::decode(args).region(),
            estimate: P::estimate,
        }
    }
}

/// Names one predicate, by its place in the table. It can be kept in a plan.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form(usize);

impl Form {
    fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len()).map(Self)
    }

    fn entry(self) -> &'static Entry {
        &TABLE[self.0]
    }

    /// The function that prunes partitions at run time, if there is one.
    pub fn bounds(self) -> Option<Declared> {
        self.entry().bounds
    }

    /// Its selectivity when some arguments are unknown. Those are `None`.
    pub fn estimate(self, args: &[Option<Value>], density: &Density) -> f64 {
        (self.entry().estimate)(args, density)
    }

    /// What a nearest-first search measures from, for a form that [`read_distance`] gave.
    pub fn target(self, argument: Value) -> Option<Box<dyn Target>> {
        match self.entry().syntax {
            Syntax::DistanceAtMost { target } => target(argument),
            _ => unreachable!("the form is not a distance"),
        }
    }
}

pub fn nowhere() -> Box<dyn Region> {
    Box::new(Union::new(Vec::new()))
}

pub fn everywhere() -> Box<dyn Region> {
    Box::new(Intersection(Vec::new()))
}
