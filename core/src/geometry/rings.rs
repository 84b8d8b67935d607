//! Lists a polygon's rings in the order in which they are written.

use geo_types::{LineString, Polygon};

/// The exterior ring and then the holes, leaving out any that is empty.
pub(crate) fn rings(polygon: &Polygon) -> impl Iterator<Item = &LineString> + Clone {
    std::iter::once(polygon.exterior()).chain(polygon.interiors()).filter(|ring| !ring.0.is_empty())
}
