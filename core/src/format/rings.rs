//! Lists a polygon's rings, and a path's vertices, in the order in which they are written.

use geo_types::{Coord, LineString};

pub(crate) use crate::plane::parts::rings;

/// A line's vertices for other software, which refuses a line of one. That one is repeated.
pub(super) fn exported_line(line: &LineString) -> impl Iterator<Item = &Coord> + Clone {
    line.0.iter().chain(line.0.first().filter(|_| line.0.len() == 1))
}

/// A ring's vertices for other software, which demands four, and a last that has the very bits of
/// the first: to PostGIS, -0 doesn't close a ring that starts at 0.
pub(super) fn exported_ring(ring: &LineString) -> impl Iterator<Item = &Coord> + Clone {
    let open = &ring.0[..ring.0.len().saturating_sub(1)];
    let closing = 4_usize.saturating_sub(open.len()).max(1);
    open.iter().chain(ring.0.first().into_iter().cycle().take(closing))
}
