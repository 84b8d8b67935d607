//! The limits on a geometry's size, and the errors for passing them.

use crate::{Error, ErrorKind};

pub const MAX_VERTICES: usize = 4_000_000;
/// How deep collections may be nested.
pub const MAX_NESTING: usize = 32;

/// The numbers in one position: a longitude, a latitude, an altitude and a measure.
pub(super) const MAX_NUMBERS: usize = 4;

pub(crate) fn too_many_vertices() -> Error {
    Error::new(
        ErrorKind::LimitExceeded,
        format!("geometry has more than {MAX_VERTICES} vertices"),
        "Simplify it, or store its parts in separate rows.",
    )
}

pub(crate) fn too_deep() -> Error {
    Error::new(
        ErrorKind::LimitExceeded,
        format!("geometry is nested more than {MAX_NESTING} levels deep"),
        "Put all the parts in one collection.",
    )
}
